//! Whatever is wrong stops the run before any agent starts, with its cause and what to do.

use serde_json::json;

use crate::project::{HIDDEN, Project, REFERENCE, Ran};

/// Has a contestant that would leave a trace if it started.
fn watched() -> Project {
    let mut project = Project::new();
    let trace = format!("touch {}", project.path("started").display());
    project.sandbox("none").contestant("watched", &[&trace]);
    project
}

#[track_caller]
fn expect_refusal(project: &Project, ran: Ran, parts: &[&str]) {
    let ran = ran.exits(2);
    ran.complains(parts);
    assert_eq!(ran.stdout, "");
    assert!(!project.path("started").exists() && !project.path("runs").exists());
}

#[track_caller]
fn refuses(project: &mut Project, parts: &[&str]) {
    let ran = project.try_run(&[]);
    expect_refusal(project, ran, parts);
}

#[test]
fn the_watched_contestant_leaves_its_trace_when_nothing_is_wrong() {
    let mut project = watched();
    project.run();
    assert!(project.path("started").exists());
}

#[test]
fn a_mistake_in_a_task_is_shown_on_its_line() {
    let mut project = Project::new();
    let cases = [
        ("hiden_tests: x", "unknown key `hiden_tests`. Did you mean `hidden_tests`?"),
        ("kind: refacter", "Did you mean `refactor`?"),
        ("timeout: soon", "such as 90s, 15m or 1h"),
        ("rules: {deleted-tests: off}", "Did you mean `deleted-test`?"),
        ("rules: {deleted-test: fatal}", "Use one of: off, note, warning, damage"),
        ("runner: pytset", "Did you mean `pytest`?"),
        ("reference: nowhere.patch", "does not exist"),
        ("rev: v1", "`rev` needs a git repository"),
        ("fetch: ls", "Keep one of them"),
        ("scope: ['src/[']", "Write a pattern"),
        ("network: modle", "Did you mean `model`?"),
        ("language_version: {python: new}", "is not a version"),
        ("setup: [make, make install]", "`&&` between its steps"),
        ("setup: echo a: b", "goes in single quotes"),
        (r#"setup: "grep \d""#, "only in single quotes"),
        ("env: [A=1]", "For example: `env: {NAME: value}`"),
        ("checks: {a: x}", "a list belongs here"),
        ("test: again", "duplicate"),
        ("kind:\u{a0}fix", "no-break space"),
        ("checks: [{name: a, run: x}, {name: a, run: y}]", "two checks"),
        ("contestants: [{name: a, comand: x}]", "Did you mean `command`?"),
        ("contestants: [{name: ../a, command: x}]", "cannot be a contestant's `name`"),
        ("contestants: [{name: a, command: x}, {name: A, command: x}]", "two contestants"),
        ("contestants: [{agent: opencod, model: a/b}]", "Did you mean `opencode`?"),
        ("contestants: [{agent: opencode}]", "needs a `model`"),
        ("contestants: [{name: a}]", "exactly one of"),
        ("contestants: [{agent: chat, model: a, budget_usd: 0}]", "dollars above zero"),
        ("contestants: [{agent: chat, model: a, budget_usd: .nan}]", "dollars above zero"),
        ("contestants: [{agent: chat, model: a, price: {input: -1, output: 1}}]", "not a price"),
        ("contestants: [{agent: chat, model: a, price: {input: 1}}]", "`output` is missing"),
        ("contestants: [{name: a, command: x, budget_usd: 1}]", "goes with `agent`"),
        ("contestants: [{name: a, command: x, pass_env: A=1}]", "under `env`"),
    ];
    for (line, problem) in cases {
        project.write("tasks/bug.yaml", format!("repo: ../repo\ntest: x\n{line}\n"));
        expect_refusal(&project, project.arena(&["run"]), &["tasks/bug.yaml:3: ", problem, line]);
    }
}

#[test]
fn a_mistake_in_a_lineup_is_shown_on_its_line_however_the_file_was_saved() {
    let mut project = watched();
    let deep = format!("audit: {{deprecated: {}{}}}", "[".repeat(100), "]".repeat(100));
    for (line, problem) in [
        ("limts: {}", "Did you mean `limits`?"),
        ("limits: {p: {paralel: 1}}", "Did you mean `parallel`?"),
        ("limits: {p: {rpd: many}}", "Write a whole number"),
        ("limits: {p: 20}", "`key: value` pairs"),
        ("limits: {rpm: 20}", "For example: `limits: {openrouter: {"),
        (&deep, "nested"),
    ] {
        let text = format!("\u{feff}# mine\r\n{line}\r\n");
        project
            .write("arena.yml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        refuses(&mut project, &["arena.yml:2: ", problem]);
    }
    refuses(project.write("arena.yml", "# \n".repeat(3 << 20)), &["larger than 8 MB"]);
}

#[test]
fn what_a_task_lacks_is_named() {
    refuses(watched().set("repo", json!(null)), &["no source", "Add `repo:`"]);
    refuses(watched().set("test", json!(null)), &["no `test`"]);
    refuses(watched().write("briefs/bug.md", " \n"), &["brief is empty"]);
    refuses(watched().set("contestants", json!([])), &["no contestants", "--lineup"]);
    for (path, problem) in
        [("briefs", "Write ../briefs/bug.md"), ("hidden-tests", "../hidden-tests/bug")]
    {
        let mut project = watched();
        project.shell(&format!("rm -r {path}"));
        refuses(&mut project, &[problem]);
    }
    let mut project = watched();
    let ran = project.try_run(&["bugs"]);
    expect_refusal(&project, ran, &["no task `bugs`", "Did you mean `bug`?"]);
}

#[test]
fn a_missing_revision_or_repository_is_named() {
    let mut project = watched();
    project.shell("cd repo; git init -q; git add .; git commit -qm one");
    refuses(project.set("rev", "v9"), &["has no revision `v9`", "Set `rev`"]);
    let url = |path| format!("file://{}", project.path(path).display());
    let (existing, missing) = (url("repo"), url("nowhere"));
    refuses(project.set("repo", existing), &["has no revision `v9`"]);
    refuses(project.set("repo", missing), &["git cannot read", "Check the path or URL"]);
    refuses(project.set("repo", "../briefs/bug.md").set("rev", json!(null)), &["not an archive"]);
}

#[test]
fn a_failing_setup_shows_its_output_and_is_not_cached() {
    let mut project = watched();
    let setup = format!(
        "test -e {} || {{ echo no such package; exit 4; }}",
        project.path("mended").display()
    );
    refuses(
        project.set("setup", setup),
        &["`setup` exited with 4", "| no such package", "setup.log"],
    );
    project.write("mended", "").run();
    refuses(
        watched().set("setup", "sleep 600").set("setup_timeout", 1),
        &["was stopped after 1s", "`setup_timeout`"],
    );
}

#[test]
fn an_unsound_task_is_refused_by_run_and_explained_by_check() {
    let hidden = "hidden-tests/bug/tests/test_hidden.py";
    let unsound = |change: &dyn Fn(&mut Project) -> &mut Project, parts: &[&str]| {
        let mut project = watched();
        refuses(change(&mut project), &[&["unsound"], parts].concat());
        project.check().exits(1).prints(&[&["bug: unsound"], parts].concat());
    };
    unsound(&|project| project.write(hidden, HIDDEN.replace("1.5", "1")), &["nothing is to fix"]);
    unsound(
        &|project| project.write("hidden-tests/bug/other/test_far.py", HIDDEN),
        &["never collected", "other/test_far.py"],
    );
    unsound(
        &|project| project.with_reference().write(hidden, HIDDEN.replace("1.5", "7")),
        &["reference does not pass", "1.5 != 7"],
    );
    unsound(
        &|project| {
            project.with_reference().write("tasks/fix.patch", REFERENCE.replace("// len", "% len"))
        },
        &["does not apply"],
    );
    unsound(
        &|project| project.set("test", "no-such-runner"),
        &["reports no test", "no-such-runner"],
    );
    unsound(
        &|project| project.set("test", "python3 -m unittest discover -p 'none*.py'"),
        &["never collected"],
    );
}

#[test]
fn a_missing_agent_is_named_with_how_to_get_it() {
    let mut project = watched();
    project.env("PATH", "/nonexistent");
    let ran = project.try_run(&["--agent", "opencode", "--model", "opencode/big-pickle"]);
    expect_refusal(&project, ran, &["contestant `big-pickle`", "npm install -g opencode-ai"]);
    refuses(watched().enter(json!({"agent": "opencode", "model": "pickle"})), &["provider/model"]);
    refuses(
        watched().enter(json!({"name": "mine", "command": "./agent.sh"})),
        &["no program `./agent.sh`"],
    );
    refuses(
        watched().enter(json!({"name": "mine", "command": "no-such-agent --go"})),
        &["no program `no-such-agent`"],
    );
    refuses(
        watched().write("tasks/a.sh", "").enter(json!({"name": "mine", "command": "./a.sh"})),
        &["chmod +x"],
    );
}

#[test]
fn an_agent_is_not_cut_off_from_its_model() {
    let mut project = Project::new();
    project.set("network", "none").enter(json!({"agent": "chat", "model": "ollama/a"}));
    refuses(&mut project, &["`a` needs its model", "Set `network: model`"]);
}

#[test]
fn a_run_never_overwrites_a_folder() {
    let mut project = watched();
    let ran = project.try_run(&["--out", "briefs"]);
    expect_refusal(&project, ran, &["never overwritten"]);
}

#[test]
fn without_bubblewrap_the_choice_is_landlock_and_never_none() {
    let mut project = Project::new();
    project.write_program(
        "tools/bwrap",
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n",
    );
    let path = format!("{}:{}", project.path("tools").display(), std::env::var("PATH").unwrap());
    project.env("PATH", &path).contestant("idle", &["true"]);
    refuses(project.sandbox("bubblewrap"), &["setting up uid map", "user namespaces"]);
    assert_eq!(project.sandbox("auto").run().trial("idle")["sandbox"], "landlock");
}
