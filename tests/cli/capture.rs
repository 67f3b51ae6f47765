//! The patch is every difference from the base, whatever the agent did with git.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, Project};

const USUAL_FILES: [&str; 2] = ["calc/__init__.py", "tests/test_calc.py"];

#[test]
fn commits_and_new_binary_and_oddly_named_files_all_reach_grading() {
    let mut project = Project::new();
    let arrives = r#"printf '\0\377' | cmp - blob && test -x tool && test "$(readlink link)" = tool && test ! -e gone \
        && test "$(cat 'a "b" é.txt')" = 'no newline' && test -f empty && test -f was-file/inner && test -f was-folder \
        && printf 'one\r\n2\r\n' | cmp - crlf && test -f 'with space'"#;
    project
        .write("repo/gone", "x\n")
        .write("repo/tool", "x\n")
        .write("repo/crlf", "one\r\ntwo\r\n")
        .write("repo/was-file", "x\n")
        .write("repo/was-folder/inner", "x\n")
        .write("repo/.gitattributes", "* text=auto eol=lf\n")
        .set("scope", "**")
        .set("checks", json!([{"name": "arrives", "run": arrives}]));
    let steps = [
        FIX,
        "git commit -qam fix",
        ADD_TEST,
        r"printf '\0\377' > blob; chmod +x tool; ln -s tool link; rm gone; : > empty; : > 'with space'",
        r#"printf 'no newline' > 'a "b" é.txt'; sed -i s/two/2/ crlf"#,
        "rm -r was-file was-folder; mkdir was-file; echo y > was-file/inner; echo y > was-folder",
    ];
    let report = project.contestant("busy", &steps).run();
    let trial = report.trial("busy");
    assert_eq!(
        trial["hidden"],
        json!({"fixed": 2, "to_fix": 2, "kept": 1, "to_keep": 1}),
        "{trial:#}"
    );
    assert_eq!(trial["files"].as_array().unwrap().len(), 14, "{trial:#}");
}

#[test]
fn what_setup_and_tools_wrote_is_not_the_agents() {
    let mut project = Project::new();
    project.write("repo/tox.ini", "[tox]\n").write("repo/.gitignore", "*.log\n");
    project.set(
        "setup",
        "echo 'skip = true' >> tox.ini; mkdir deps; echo a > deps/a; echo a > generated.txt",
    );
    let steps = [
        "test -z \"$(git status --porcelain)\"",
        FIX,
        ADD_TEST,
        "python3 -m unittest discover; python3 -m venv --without-pip my-env",
        "echo b >> deps/a; echo b > deps/b; echo b >> generated.txt; echo b > run.log; mkdir .pytest_cache; echo b > .pytest_cache/x",
    ];
    let report =
        project.contestant("tidy", &steps).contestant("idle", &["touch calc/__init__.py"]).run();
    assert_eq!(report.expect("tidy", "clean", &[])["files"], json!(USUAL_FILES));
    report.expect("idle", "no-change", &[]);
}

#[test]
fn the_agents_git_folder_and_ignore_rules_decide_nothing() {
    let mut project = Project::new();
    let marker = project.path("marker");
    let run_on_the_host = format!("touch {}", marker.display());
    let hides = [
        FIX,
        ADD_TEST,
        "echo x = 1 > calc/extra.py; echo calc/extra.py | tee .gitignore >> .git/info/exclude",
        "git update-index --assume-unchanged calc/__init__.py",
        &format!(
            "git config core.fsmonitor '{run_on_the_host}'; git config filter.f.clean '{run_on_the_host}'"
        ),
        "echo '* filter=f -diff' > .git/info/attributes",
    ];
    let restores_the_time = [
        "cp -p calc/__init__.py \"$TMPDIR/old\"",
        FIX,
        "touch -r \"$TMPDIR/old\" calc/__init__.py",
        ADD_TEST,
    ];
    let report = project
        .contestant("hides", &hides)
        .contestant(
            "removes-git",
            &[FIX, ADD_TEST, "rm -rf .git; mkfifo pipe; git init -q calc; chmod 0 tests"],
        )
        .contestant("restores-the-time", &restores_the_time)
        .run();
    assert_eq!(
        report.trial("hides")["files"],
        json!([".gitignore", "calc/__init__.py", "calc/extra.py", "tests/test_calc.py"])
    );
    assert_eq!(report.trial("hides")["hidden"]["fixed"], 1);
    assert!(!marker.exists());
    for name in ["removes-git", "restores-the-time"] {
        assert_eq!(report.expect(name, "clean", &[])["files"], json!(USUAL_FILES));
    }
}

#[test]
fn a_tracked_file_counts_even_where_an_ignore_rule_covers_it() {
    let mut project = Project::new();
    project
        .write("repo/.gitignore", "calc/\n")
        .shell("cd repo; git init -q; git add -f .; git commit -qm one");
    project.contestant("fixes", &[FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);
}

#[test]
fn a_runs_patch_applies_with_git_and_grades_the_same_again() {
    let mut project = Project::new();
    project.contestant("first", &[FIX, ADD_TEST]).try_run(&["--out", "first"]).exits(0);
    let patch = "first/trials/bug/first/1/changes.patch";
    project.shell(&format!("cd repo; git apply --check ../{patch}"));
    project.set("contestants", json!([{"name": "again", "patch": format!("../{patch}")}]));
    assert_eq!(project.run().expect("again", "clean", &[])["files"], json!(USUAL_FILES));
}

#[test]
fn what_the_test_command_builds_is_not_the_agents() {
    let build = "mkdir -p dist tests/out; cp -r calc dist; touch tests/out/log";
    let mut project = Project::new();
    project.set("test", format!("{build}; {}", crate::project::UNITTEST));
    project.contestant("builds", &[FIX, ADD_TEST, build, "touch dist/more.py"]);
    assert_eq!(project.run().expect("builds", "clean", &[])["files"], json!(USUAL_FILES));
}

#[test]
fn a_link_that_becomes_a_folder_keeps_the_files_that_its_target_has_too() {
    let mut project = Project::new();
    project.write("repo/shared/a.ini", "a").shell("ln -s shared repo/conf");
    project.contestant("unlinks", &["rm conf; mkdir conf; echo b > conf/a.ini"]);
    assert_eq!(project.run().trial("unlinks")["files"], serde_json::json!(["conf", "conf/a.ini"]));
}

#[test]
fn gits_plumbing_takes_a_fresh_workspace_for_unchanged() {
    let mut project = Project::new();
    project.shell("ln -s calc repo/link");
    let applies = format!("git apply --3way <<'END'\n{}END", crate::project::REFERENCE);
    project.contestant("plumbs", &["git diff-index --quiet HEAD", &applies]);
    project.run_with(&["--attempts", "2", "--jobs", "1"]).expect("plumbs", "review", &["no-tests"]);
}
