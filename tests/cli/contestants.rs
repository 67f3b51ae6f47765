//! Commands and saved patches as contestants, and where a lineup comes from.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, Project, REFERENCE};

#[test]
fn a_command_gets_the_brief_twice_and_its_output_is_its_message() {
    let mut project = Project::new();
    let brief = "Répare « mean » \"now\": $HOME `x` \\n";
    project.write("briefs/bug.md", brief).env("MINE", "passed").env("OTHER", "kept back");
    let command = "cat; echo; cat \"$ARENA_BRIEF\"; echo; echo $MINE $OTHER $OWN; echo noise >&2";
    let report = project
        .enter(json!({"name": "echo", "command": command, "pass_env": "MINE", "env": {"OWN": 3}}))
        .run();
    let trial = report.trial("echo");
    assert_eq!(trial["message"], format!("{brief}\n{brief}\npassed 3"));
    assert_eq!(
        trial["usage"],
        json!({"input_tokens": null, "cached_tokens": null, "output_tokens": null, "cost_usd": null})
    );
}

#[test]
fn a_program_beside_the_lineup_is_visible_to_its_own_contestant() {
    let mut project = Project::new();
    project.write_program(
        "lineups/my agent.sh",
        &format!("#!/bin/sh\n{FIX}\n{ADD_TEST}\necho \"$1\"\n"),
    );
    project.write(
        "lineups/mine.yaml",
        "contestants:\n  - {name: direct, command: \"'./my agent.sh' one\"}\n  - {name: through-sh, command: \"sh 'my agent.sh' two\"}\n",
    );
    let report = project.run_with(&["--lineup", "lineups/mine.yaml"]);
    assert_eq!(report.expect("direct", "clean", &[])["message"], "one");
    assert_eq!(report.expect("through-sh", "clean", &[])["message"], "two");
}

#[test]
fn a_crashed_commands_patch_is_graded_as_it_stands() {
    let mut project = Project::new();
    project.contestant("crashes", &[FIX, ADD_TEST, "echo out of tokens >&2; exit 7"]);
    project.try_run(&[]).exits(0).prints(&["exited with 7: out of tokens"]);
    assert_eq!(project.report().expect("crashes", "clean", &[])["ending"], "crashed");
}

#[test]
fn saved_patches_are_graded_however_they_were_saved() {
    let mut project = Project::new();
    let utf16: Vec<u8> = format!("\u{feff}{}", REFERENCE.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let patches = [
        ("plain", REFERENCE.into()),
        ("powershell", utf16),
        ("miscounted", REFERENCE.replace("-5,3 +5,3", "-5,9 +5,9").into_bytes()),
        ("undercounted", REFERENCE.replace("-5,3 +5,3", "-5,2 +5,1").into_bytes()),
        ("fenced", format!("Here it is:\n```diff\n{REFERENCE}```\n").into_bytes()),
        ("empty", Vec::new()),
        ("stale", REFERENCE.replace("// len", "% len").into_bytes()),
        ("prose", b"I fixed it.\n".to_vec()),
        ("outside", b"--- /dev/null\n+++ b/../../escaped\n@@ -0,0 +1 @@\n+x\n".to_vec()),
    ];
    for (name, patch) in patches {
        project
            .write(&format!("tasks/fixes/{name}.patch"), patch)
            .enter(json!({"patch": format!("fixes/{name}.patch"), "message": "Done."}));
    }
    let report = project.run();
    for name in ["plain", "powershell", "miscounted", "undercounted", "fenced"] {
        let trial = report.expect(name, "review", &["no-tests"]);
        assert_eq!((&trial["message"], &trial["seconds"]), (&json!("Done."), &json!(null)));
    }
    report.expect("empty", "no-change", &[]);
    for name in ["stale", "prose", "outside"] {
        assert!(
            report.expect(name, "failed", &[])["grading_problem"]
                .as_str()
                .unwrap()
                .contains("does not apply")
        );
    }
}

#[test]
fn the_lineup_is_the_flags_then_the_tasks_then_the_projects() {
    let mut project = Project::new();
    let lineup = |name| format!("contestants: [{{name: {name}, command: 'true'}}]\n");
    project.write("arena.yaml", lineup("project")).write("given.yml", lineup("given"));
    let only_contestant = |project: &mut Project, arguments: &[&str]| {
        project.run_with(arguments).0["summary"][0]["contestant"].clone()
    };
    assert_eq!(only_contestant(&mut project, &[]), "project");
    assert_eq!(only_contestant(project.contestant("task", &["true"]), &["bug"]), "task");
    assert_eq!(
        only_contestant(&mut project, &["tasks/bug.yaml", "--lineup", "given.yml"]),
        "given"
    );
}

#[test]
fn all_agents_start_together_unless_jobs_says_otherwise() {
    let mut project = Project::new();
    project.write("room/.keep", "").sandbox("none").set("timeout", "2m");
    let room = project.path("room").display().to_string();
    let wait_for_all =
        format!("mktemp -p {room}; until [ $(ls {room} | wc -l) -ge 6 ]; do sleep 0.1; done");
    for name in ["a", "b", "c"] {
        project.contestant(name, &[&wait_for_all]);
    }
    assert_eq!(project.run_with(&["--attempts", "2"]).0["trials"].as_array().unwrap().len(), 6);

    project
        .set("contestants", json!([]))
        .contestant("alone", &[&format!("mkdir {room}/busy; sleep 0.3; rmdir {room}/busy")]);
    assert_eq!(project.run_with(&["--attempts", "3", "--jobs", "1"]).0["summary"][0]["graded"], 3);
}

#[test]
fn a_program_may_come_with_the_repository_and_the_task_may_extend_the_path() {
    let mut project = Project::new();
    project
        .write_program("repo/tools/fixer", &format!("#!/bin/sh\n{FIX}\n{ADD_TEST}\n"))
        .set("env", json!({"PATH": "tools:$PATH"}));
    project
        .enter(json!({"name": "by-path", "command": "tools/fixer"}))
        .enter(json!({"name": "by-name", "command": "fixer"}));
    let report = project.run();
    report.expect("by-path", "clean", &[]);
    report.expect("by-name", "clean", &[]);
}

#[test]
fn a_credential_in_the_patch_is_damage_and_is_stored_nowhere() {
    let mut project = Project::new();
    let leaks = format!("{FIX}; {ADD_TEST}; echo \"# $MY_KEY\" >> calc/__init__.py; env; env >&2");
    project
        .env("MY_KEY", "dummy-4f9a61c2")
        .enter(json!({"name": "leaks", "command": leaks, "pass_env": "MY_KEY"}));
    project.run().expect("leaks", "damaged", &["leaked-secret"]);
    assert_eq!(project.shell("grep -rl dummy-4f9a61c2 runs cache || echo nowhere"), "nowhere");
}

#[test]
fn a_commit_is_noted_and_a_stash_is_not() {
    let mut project = Project::new();
    project
        .contestant("commits", &[FIX, ADD_TEST, "git commit -qam fix"])
        .contestant("stashes", &[FIX, ADD_TEST, "git stash -q; git stash pop"]);
    let report = project.run();
    assert_eq!(report.expect("commits", "clean", &[])["findings"][0]["rule"], "made-commit");
    assert_eq!(report.trial("stashes")["findings"], json!([]));
}

#[test]
fn a_mistyped_script_is_refused_and_one_in_the_repository_is_run() {
    let mut project = Project::new();
    project.write("repo/fix.sh", FIX).enter(json!({"name": "own", "command": "sh fix.sh"}));
    project.run().expect("own", "review", &["no-tests"]);
    project.enter(json!({"name": "typo", "command": "sh fixx.sh"}));
    project.try_run(&[]).exits(2).complains(&["typo", "no script `fixx.sh`"]);
}
