//! Saved patches are graded again, and no earlier grade is lost.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::project::{ADD_TEST, ARENA, FIX, Project, TOUCH_SOURCE};

/// Right for the first hidden tests, and wrong for `STRICTER`.
pub const ROUNDS: &str = "sed -i 's|total(values) // len(values)|round(total(values) / len(values), 1)|' calc/__init__.py";
const STRICTER: &str = "\
import unittest

import calc


class StricterTest(unittest.TestCase):
    def test_quarter(self):
        self.assertEqual(calc.mean([0, 0, 0, 1]), 0.25)
";
const STRICTER_FILE: &str = "hidden-tests/bug/tests/test_stricter.py";

fn checksums(project: &Project) -> String {
    project.shell("find runs -type f | sort | xargs sha256sum")
}

pub fn edit_json(project: &mut Project, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&project.read(path)).unwrap();
    edit(&mut value);
    project.write(path, value.to_string());
}

#[test]
fn new_hidden_tests_and_rules_change_the_verdicts_and_the_earlier_ones_are_kept() {
    let mut project = Project::new();
    project
        .write_program("tasks/agent.sh", &format!("#!/bin/sh\n{FIX}\n"))
        .enter(json!({"name": "untested", "command": "./agent.sh"}))
        .contestant("rounds", &[ROUNDS, ADD_TEST])
        .contestant("late", &[ROUNDS, ADD_TEST])
        .run_with(&["--out", "runs/a"])
        .expect("rounds", "clean", &[]);
    project.shell("rm tasks/agent.sh runs/a/trials/bug/late/1/record.json");
    project.write(STRICTER_FILE, STRICTER).set("rules", json!({"no-tests": "off"})).save_task();

    project.arena(&["regrade"]).exits(3).prints(&[
        "Of 2 trials, 2 got another verdict",
        "New in bug: `hidden_tests`, `rules`",
        "rounds: new and failing: `tests/test_stricter.py::StricterTest::test_quarter`",
        "untested: finding gone: no-tests (warning)",
    ]);
    let earlier = "runs/a/earlier-grades/1";
    assert!(
        project.read(&format!("{earlier}/trials/bug/untested/1/record.json")).contains("no-tests")
    );
    assert!(!project.read(&format!("{earlier}/tasks/bug/hidden-tests.patch")).contains("quarter"));

    project.shell("rm -r hidden-tests tasks");
    project.arena(&["resume"]).exits(0).prints(&["Regraded at "]);
    let report = project.report();
    report.expect("untested", "clean", &[]);
    report.expect_failed("rounds", 1);
    report.expect_failed("late", 1);
    assert_eq!(report.0["regrades"][0]["tasks"][0]["changes"][1]["verdict_before"], "clean");
    let before = checksums(&project);
    project.arena(&["regrade", "--check"]).exits(0).prints(&["checks out. Confirmed: 3 grades"]);
    project.arena(&["regrade"]).exits(2).complains(&["bug.yaml, is gone", "--check"]);
    assert_eq!(checksums(&project), before);
}

#[test]
fn a_changed_brief_or_base_is_refused_and_a_broken_grading_replaces_nothing() {
    let mut project = Project::new();
    project.shell("cd repo; git init -q; git add .; git commit -qm bug");
    project
        .contestant("rounds", &[ROUNDS])
        .contestant("lost", &[FIX])
        .run_with(&["--out", "runs/a"]);
    let (before, brief) = (checksums(&project), project.read("briefs/bug.md"));
    project.write(STRICTER_FILE, STRICTER).write("briefs/bug.md", "Another.");
    project.arena(&["regrade"]).exits(2).complains(&["its brief has changed"]);
    project.write("briefs/bug.md", brief);
    let commit = project
        .shell("cd repo; git rev-parse HEAD; echo >> calc/__init__.py; git commit -qam more");
    project
        .arena(&["regrade"])
        .exits(2)
        .complains(&["base has changed", &format!("rev: {commit}")]);
    assert_eq!(checksums(&project), before);

    project.set("rev", commit).save_task().shell("mv runs/a/trials/bug/lost/1/changes.patch .");
    project.arena(&["regrade"]).exits(3).complains(&["grading bug/lost@1 broke", "stay"]);
    project.report().expect("rounds", "review", &["no-tests"]);
    project.arena(&["regrade", "--check"]).exits(3).prints(&["Confirmed: 1 grade.", "bug/lost@1"]);
    project.shell("mv changes.patch runs/a/trials/bug/lost/1");
    project.arena(&["regrade"]).exits(0);
    project.report().expect_failed("rounds", 1);
}

#[test]
fn a_check_minds_an_edited_record_and_not_a_reason_or_what_setup_made() {
    let mut project = Project::new();
    project
        .write("repo/stamp", "")
        .set("setup", "date +%N > stamp; mkdir -p lib/site-packages/six-1.$(cat stamp).dist-info")
        .contestant("wrong", &[TOUCH_SOURCE])
        .run_with(&["--out", "runs/a"]);
    let record = "runs/a/trials/bug/wrong/1/record.json";
    edit_json(&mut project, record, |record| {
        record["grade"]["graded"]["answers"]["hidden"][0]["reason"] = "in /tmp/x, after 2s".into();
    });
    project.shell("rm -r cache");
    let ran = project.arena(&["regrade", "--check"]).exits(0);
    ran.prints(&["`setup` left some of its files otherwise", "python package six: 1."]);

    edit_json(&mut project, record, |record| {
        record["grade"]["graded"]["answers"]["hidden"][0]["status"] = "passed".into();
    });
    let temporary = project.path("").display().to_string();
    let ran = project.env("TMPDIR", &temporary).arena(&["regrade", "--check"]).exits(1);
    ran.prints(&["does not check out", "wrong: now failing: `tests/test_hidden.py"]);
    project.shell("echo >> repo/calc/__init__.py");
    project.arena(&["regrade", "--check"]).exits(3).prints(&["its base is now the tree"]);
    project.shell("echo >> runs/a/tasks/bug/hidden-tests.patch");
    project.arena(&["regrade", "--check"]).exits(1).prints(&["hidden-tests.patch is not the file"]);
}

#[test]
fn a_killed_regrade_leaves_the_earlier_grades_and_the_next_goes_on() {
    let mut project = Project::new();
    project
        .sandbox("none")
        .contestant("first", &[ROUNDS])
        .contestant("second", &[FIX, "touch slow"]);
    project.run_with(&["--out", "runs/a"]);
    let before = project.report().0;
    let root = project.path("").display().to_string();
    let stall = format!(
        "echo >> {root}/count; test -e slow || exit 0; touch {root}/waiting; \
         until test -e {root}/go; do sleep 0.05; done"
    );
    project.write(STRICTER_FILE, STRICTER).set("checks", json!([{"name": "stall", "run": stall}]));
    let mut command = project.save_task().command(ARENA);
    let mut arena = command.args(["regrade", "-j1"]).stderr(Stdio::null()).spawn().unwrap();
    while !project.path("waiting").exists() {
        assert_eq!(arena.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    }
    arena.kill().unwrap();
    arena.wait().unwrap();
    assert_eq!(project.report().0, before);

    project.write("go", "").write("count", "").arena(&["regrade"]).exits(0);
    assert_eq!(project.read("count"), "\n", "only the trial that was cut off is graded again");
    project.report().expect_failed("first", 1);
    assert!(!project.path("runs/a/regrading").exists());
}

#[test]
fn a_test_that_fails_once_by_chance_is_no_difference_and_an_edited_ending_is() {
    let mut project = Project::new();
    let chance = format!("grep -q round calc/*.py && ! rm {}", project.path("bad-luck").display());
    project
        .sandbox("none")
        .set("checks", json!([{"name": "chance", "run": chance}]))
        .contestant("rounds", &[ROUNDS])
        .run_with(&["--out", "runs/a"]);
    let ran = project.write("bad-luck", "").arena(&["regrade", "--check"]).exits(0);
    ran.prints(&["bug/rounds@1 got its grade only at try 2"]);

    edit_json(&mut project, "runs/a/trials/bug/rounds/1/record.json", |record| {
        record["turn"]["ending"] = "provider".into();
    });
    let temporary = project.path("").display().to_string();
    let ran = project.env("TMPDIR", &temporary).arena(&["regrade", "--check"]).exits(1);
    ran.prints(&["its record has the ending `provider`, and its turn.json `finished`"]);
}
