//! What `report` and `check` print.

mod formats;
mod standings;

use serde_json::json;

use crate::project::{ADD_TEST, FIX, Project, TOUCH_SOURCE};

#[test]
fn a_moved_run_reports_what_run_printed_with_nothing_else_at_hand() {
    let mut project = Project::new();
    project
        .contestant("careful", &[FIX, ADD_TEST])
        .contestant("lazy", &[FIX])
        .contestant("wrong", &[TOUCH_SOURCE]);
    let ran = project.try_run(&["--out", "run", "--attempts", "2"]).exits(0);
    ran.prints(&[
        "4 of 6 green, 2 clean",
        "careful@2",
        "1/1 fixed, 1/1 kept",
        "2 (100%)",
        "AssertionError: 1 != 1.5",
    ]);
    project.shell("mv run moved; rm -r cache repo tasks hidden-tests");
    assert_eq!(project.arena(&["report", "moved"]).exits(0).stdout, ran.stdout);

    assert_eq!(
        project
            .arena(&["report", "moved", "--format", "json", "--output", "out/r.json"])
            .exits(0)
            .stdout,
        ""
    );
    let report: serde_json::Value = serde_json::from_str(&project.read("out/r.json")).unwrap();
    assert_eq!(report["format"], 1);
    let lazy = json!({"contestant": "lazy", "graded": 2, "errors": 0, "green": 2, "clean": 0, "green_rate": 1.0, "clean_rate": 0.0,
        "asked": 0, "answered": 0, "error_causes": {}, "retries": 0, "cost_usd": null});
    assert_eq!(report["summary"][1], lazy);
}

#[test]
fn an_agents_text_cannot_steer_the_terminal() {
    let mut project = Project::new();
    project.contestant("loud", &[r"printf '\033[2Jgone'"]).run();
    let ran = project.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "").arena(&["report"]).exits(0);
    assert!(
        ran.stdout.contains("\u{1b}[1m") && ran.stdout.contains(r"\u{1b}[2Jgone"),
        "{}",
        ran.stdout
    );
    assert!(!project.env("NO_COLOR", "1").arena(&["report"]).stdout.contains('\u{1b}'));
    assert_eq!(project.report().trial("loud")["message"], "\u{1b}[2Jgone");
}

#[test]
fn what_cannot_be_read_is_named() {
    let mut project = Project::new();
    project.arena(&["report"]).exits(2).complains(&["no run under runs/"]);
    project.arena(&["report", "repo"]).exits(2).complains(&["is not a run"]);
    project
        .contestant("a", &["true"])
        .contestant("b", &["true"])
        .try_run(&["--out", "run"])
        .exits(0);

    let ran =
        project.write("run/trials/bug/a/1/record.json", "{").arena(&["report", "run"]).exits(0);
    ran.complains(&["a/1/record.json"]);
    ran.prints(&["0 of 1 green", "No result for 1 trial: bug/a@1"]);
    project
        .write("run/manifest.json", r#"{"format": 99}"#)
        .arena(&["report", "run"])
        .exits(2)
        .complains(&["newer arena"]);
}

#[test]
fn check_shows_what_is_to_fix_and_why_and_how_the_reference_splits() {
    Project::new().with_reference().check().exits(0).prints(&[
        "bug: sound",
        "1 to fix:\n    tests/test_hidden.py::HiddenTest::test_fraction\n      on the base: AssertionError: 1 != 1.5",
        "1 to keep:",
        "source part: calc/__init__.py",
    ]);
}

#[test]
fn a_fault_that_fails_many_tests_takes_few_lines_beside_other_trials() {
    let test =
        |n| format!("    def test_{n}(self):\n        self.assertEqual(calc.total([{n}]), {n})\n");
    let mut project = Project::new();
    let tests = (1..=9).map(test).collect::<Vec<_>>().concat();
    project.write("repo/tests/test_calc.py", format!("{}{tests}", crate::project::TESTS));
    project.contestant("breaks", &["sed -i 's/sum(values)/0/' calc/__init__.py"]);
    let count = |printed: &str| printed.matches("[regression]").count();
    assert_eq!(count(&project.try_run(&[]).exits(0).stdout), 5);
    assert_eq!(count(&project.arena(&["show", "breaks"]).stdout), 10);
    project.arena(&["show", "other/breaks"]).exits(2).complains(&["It looked in runs/", "--run"]);
}
