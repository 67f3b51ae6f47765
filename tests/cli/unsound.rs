//! Runs of several tasks, some of which cannot be graded.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, Project};

/// Beside `bug`, one task has nothing to fix and one cannot be set up.
fn three_tasks() -> Project {
    let mut project = Project::new();
    project.contestant("careful", &[FIX, ADD_TEST]).save_task();
    for (name, setup) in [("already-fixed", "true"), ("no-compiler", "echo gcc is gone; false")] {
        let mut task = project.task.clone();
        task["setup"] = json!(setup);
        project
            .write(&format!("tasks/{name}.yaml"), task.to_string())
            .write(&format!("briefs/{name}.md"), "Fix it.")
            .write(
                &format!("hidden-tests/{name}/tests/test_hidden.py"),
                HIDDEN.replace("1.5", "1"),
            );
    }
    project
}

#[test]
fn every_unsound_task_is_named_at_once() {
    let mut project = three_tasks();
    project.try_run(&["--out", "run"]).exits(2).complains(&[
        "nothing is to fix",
        "gcc is gone",
        "2 of the 3 tasks cannot be graded, for the reasons above: already-fixed, no-compiler.",
        "--skip-unsound",
    ]);
    let only_those = ["already-fixed", "no-compiler", "--skip-unsound", "--out", "run"];
    project.try_run(&only_those).exits(2).complains(&["none of the 2 tasks"]);
    assert!(!project.path("run").exists());
    project
        .check()
        .exits(2)
        .prints(&["Sound: 1 of 3 tasks.\nNot sound: already-fixed, no-compiler."]);
}

#[test]
fn a_run_that_skips_them_says_so_for_good() {
    const SAID: &str = "in no rate: 2 of 3 tasks (already-fixed, no-compiler).";
    let mut project = three_tasks();
    project.try_run(&["--skip-unsound"]).exits(0).prints(&["1 of 1 green", SAID]);
    project.arena(&["resume"]).exits(0).prints(&[SAID]);
    project.arena(&["regrade"]).exits(0);
    let report = project.report().0;
    assert_eq!([&report["state"], &report["missing"]], [&json!("complete"), &json!([])]);
    assert!(report["skipped_tasks"][1]["reason"].as_str().unwrap().contains("gcc is gone"));

    let exported = project.arena(&["export", "swebench", "--output", "p.jsonl"]).exits(0);
    exported.complains(&["the run skipped them: already-fixed, no-compiler."]);
    project.arena(&["export", "bundle", "--output", "b.tar.gz"]).exits(0);
    project.arena(&["report", "b.tar.gz", "--format", "html"]).exits(0).prints(&[SAID]);
    let root = project.path("").to_string_lossy().trim_end_matches('/').to_owned();
    assert!(!project.shell("tar xOf b.tar.gz b/manifest.json").contains(&root));
}
