//! A run goes on from wherever it stopped, and nothing that was paid for is lost.

mod disk;
mod kills;

use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::project::{ADD_TEST, ARENA, FIX, Project, REFERENCE, Ran, TESTS, TOUCH_SOURCE};
use crate::retries::provider;

/// A step whose output, the final message, differs each time.
const SIGN: &str = "date +%s%N";

fn start(project: &Project, arguments: &[&str]) -> Child {
    let mut arena = project.command(ARENA);
    arena.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn wait_for(project: &Project, arena: &mut Child, paths: &[&str]) {
    while !paths.iter().all(|path| project.path(path).exists()) {
        assert_eq!(arena.try_wait().unwrap(), None, "it ended without {paths:?}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn signal(project: &Project, arena: Child, name: &str) -> Ran {
    project.shell(&format!("kill -{name} {}", arena.id()));
    arena.wait_with_output().unwrap().into()
}

/// Starts `runs/a`, and returns once `quick` has its record and `slow` waits for the file `go`.
fn stalled() -> (Project, Child) {
    let mut project = provider::project();
    let wait = format!(
        "cd {}; touch waiting; until test -e go; do sleep 0.05; done",
        project.path("").display()
    );
    let script = format!(
        "set -e; test ! -e calc/half; echo \"$API_KEY\" | tee calc/half; ({wait}); rm calc/half; {FIX}"
    );
    project
        .contestant("quick", &[FIX, SIGN])
        .enter(json!({"name": "slow", "command": script, "env": {"API_KEY": "dummy-secret"}}))
        .save_task();
    let mut arena = start(&project, &["run", "--sandbox", "none", "--out", "runs/a"]);
    wait_for(&project, &mut arena, &["waiting", "runs/a/trials/bug/quick/1/record.json"]);
    (project, arena)
}

#[test]
fn a_live_run_is_reported_and_guarded_and_after_ctrl_c_its_work_is_kept() {
    let (mut project, arena) = stalled();
    project
        .arena(&["report"])
        .exits(0)
        .prints(&["This run is live, with results for 1 of 2 trials"]);
    project.arena(&["resume"]).exits(2).complains(&["another arena is already running"]);
    project.arena(&["run", "--out", "runs/a"]).exits(2).complains(&["another arena"]);
    project.write("other.yaml", "contestants: [{name: other, command: 'true'}]");
    project.arena(&["run", "--lineup", "other.yaml", "--sandbox", "none", "--out", "b"]).exits(0);
    project.arena(&["clean"]).exits(0).prints(&["What a live run is using was kept."]);

    let ran = signal(&project, arena, "INT").exits(130);
    ran.complains(&["To go on with 1 unfinished trial: arena resume runs/a"]);
    ran.prints(&["This run is partial"]);
    let signed = project.report().trial("quick")["message"].clone();
    project.write("go", "").arena(&["resume"]).exits(0).complains(&["Sandbox: none"]);
    let report = project.report();
    assert_eq!(report.trial("quick")["message"], signed);
    assert_eq!(report.expect("slow", "clean", &[])["message"], "ARENA_MASKED_API_KEY");
    assert!(project.read("runs/a/trials/bug/slow/1/tries/1/changes.patch").contains("calc/half"));
    project.arena(&["resume"]).exits(0).complains(&["nothing to resume"]);

    project.arena(&["clean"]).exits(0).prints(&["Freed "]);
    assert_eq!(project.shell("find cache/bases cache/sources cache/live -mindepth 1"), "");
}

#[test]
fn after_a_kill_the_workspace_is_removed_and_the_transcript_is_masked_and_kept() {
    let (mut project, arena) = stalled();
    let transcript = "runs/a/trials/bug/slow/1/transcript.txt";
    while project.read(transcript).is_empty() {
        std::thread::sleep(Duration::from_millis(20));
    }
    signal(&project, arena, "KILL");
    assert_eq!(project.report().0["state"], "partial");
    assert_ne!(project.shell("find cache -name half"), "");
    project.arena(&["check", "--sandbox", "landlock"]).exits(0);
    assert_eq!(project.shell("find cache -name half"), "");

    project.shell("mv tasks/bug.yaml lineup.yaml; touch go");
    let ran = project.arena(&["resume"]).exits(2);
    ran.complains(&["`slow` had `API_KEY` under `env`", "Pass --lineup"]);
    let contestants = json!({"contestants": project.task["contestants"]}).to_string();
    project
        .write("lineup.yaml", contestants)
        .arena(&["resume", "--lineup", "lineup.yaml"])
        .exits(0);
    assert_eq!(project.read(&transcript.replace("/1/", "/1/tries/1/")), "ARENA_MASKED_API_KEY\n");
    assert_eq!(project.shell("grep -rl dummy-secret runs || true"), "");
}

#[test]
fn a_moved_run_is_mended_from_its_frozen_files_and_its_commit() {
    let mut project = Project::new();
    project.shell("cd repo; git init -q; git add .; git commit -qm bug");
    project
        .with_reference()
        // Equal to the base's, so that no patch of the hidden tests would hold it.
        .write("hidden-tests/bug/tests/test_calc.py", TESTS)
        .write("tasks/saved.patch", REFERENCE)
        .enter(json!({"patch": "saved.patch"}))
        .contestant("corrupt", &[FIX, ADD_TEST, SIGN])
        .contestant("broken", &[TOUCH_SOURCE, SIGN])
        .contestant("lost", &[FIX, "cat"]);
    let outcome = |project: &Project, run: &str| {
        let report = project.arena(&["report", run, "--format", "json"]).exits(0).stdout;
        let mut report: serde_json::Value = serde_json::from_str(&report).unwrap();
        report["trials"][3]["seconds"].take();
        report["trials"].take()
    };
    project.try_run(&["--out", "run"]).exits(0);
    let before = outcome(&project, "run");

    let record = "run/trials/bug/broken/1/record.json";
    let mut broken: serde_json::Value = serde_json::from_str(&project.read(record)).unwrap();
    broken["grade"] = json!({"broken": {"reason": "the sandbox did not start"}});
    project
        .write(record, broken.to_string())
        .write("run/trials/bug/corrupt/1/record.json", "{\0\0");
    project.shell(&format!(
        "(cd repo; {FIX}; git commit -qam fix); rm -r run/trials/bug/lost run/trials/bug/saved cache \
         tasks briefs hidden-tests; mkdir far; mv run far/moved"
    ));
    project.arena(&["report", "far/moved"]).exits(0).prints(&["1 error, not counted: grading"]);
    let mut resume = project.command(ARENA);
    let ran = Ran::from(
        resume.current_dir(project.path("far")).args(["resume", "moved"]).output().unwrap(),
    );
    ran.exits(0).complains(&["Mending a trial", "corrupt/1/record.json"]);
    assert_eq!(outcome(&project, "far/moved"), before);
}

#[test]
fn a_run_follows_its_project_and_refuses_another_base_or_other_frozen_files() {
    let mut project = Project::new();
    project.write_program("tasks/agent.sh", &format!("#!/bin/sh\n{FIX}\n"));
    project.enter(json!({"name": "mine", "command": "./agent.sh"})).run();
    project.shell("rm -r runs/*/trials/bug; mkdir new; mv repo tasks briefs hidden-tests runs new; cp -a new intact");
    let run = project.shell("echo new/runs/*");
    for (change, problem) in [
        ("echo >> repo/calc/__init__.py", "its base is now the tree"),
        ("echo more >> $(echo runs/*)/tasks/bug/brief.md", "brief.md has changed"),
        (
            "sed -i 's/2, 4/1, 5/' runs/*/tasks/bug/hidden-tests.patch",
            "hidden-tests.patch has changed",
        ),
    ] {
        project.shell(&format!("cd new; {change}"));
        project.arena(&["resume", &run]).exits(2).complains(&[problem]);
        project.shell("rm -r new; cp -a intact new");
    }
    project.arena(&["resume", &run]).exits(0).prints(&["1 of 1 green"]);
}

in_each_sandbox! { confining:
    fn an_earlier_run_is_hidden_wherever_it_was_put(project) {
        let shelf = project.path("shelf").display().to_string();
        let look = format!("cat {shelf}/note {shelf}/*/tasks/bug/* 2>/dev/null || true");
        project.write("shelf/note", "shown").set("expose", shelf.as_str()).contestant("looks", &[&look]);
        project.try_run(&["--out", "shelf/first"]).exits(0);
        project.shell("cp -r shelf/first shelf/copy");
        project.arena(&["report", "shelf/copy"]).exits(0);
        assert_eq!(project.run().trial("looks")["message"], "shown");
    }
}

#[test]
fn resuming_a_finished_run_writes_its_page_only_if_that_is_stale() {
    let mut project = Project::new();
    project.contestant("fixer", &[FIX]).try_run(&["--out", "run"]).exits(0);
    for (time, is_kept) in [("next hour", true), ("last hour", false)] {
        project
            .write("run/report.html", "old")
            .shell(&format!("touch -d '{time}' run/report.html"));
        project.arena(&["resume", "run"]).exits(0).prints(&["1 of 1 green"]);
        assert_eq!(project.read("run/report.html") == "old", is_kept);
    }
}
