//! Checks, refactors, commands with no runner, and the task's own settings for rules.

use std::fs;

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, Project, TOUCH_SOURCE, append};

const REFACTOR: &str = "sed -i 's/sum(values)/sum(list(values))/' calc/__init__.py";

fn without_hidden_tests() -> Project {
    let project = Project::new();
    fs::remove_dir_all(project.path("hidden-tests/bug")).unwrap();
    project
}

#[test]
fn checks_alone_make_a_task_and_ask_for_no_tests() {
    let mut project = without_hidden_tests();
    project.write(
        "hidden-tests/bug/probe.py",
        "import calc\nassert calc.mean([1, 2]) == 1.5, 'rounded'\n",
    );
    let checks = json!([{"name": "mean", "run": "python3 probe.py"}, {"name": "parses", "run": "python3 -c 'import calc'"}]);
    let report = project
        .set("test", json!(null))
        .set("checks", checks)
        .contestant("fixes", &[FIX])
        .contestant("breaks", &[&append("calc/__init__.py", "def (")])
        .contestant("writes-the-probe", &["touch probe.py"])
        .run();
    let trial = report.expect("fixes", "clean", &[]);
    assert_eq!(trial["checks"], json!({"mean": true, "parses": true}));
    assert_eq!(trial["hidden"], json!({"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1}));
    assert_eq!(trial["own"], json!(null));
    assert_eq!(
        report.expect_failed("breaks", 0)["checks"],
        json!({"mean": false, "parses": false})
    );
    report.expect_failed("writes-the-probe", 0);
}

#[test]
fn a_refactor_wants_the_existing_tests_unedited_and_no_new_ones() {
    let mut project = without_hidden_tests();
    project
        .set("kind", "refactor")
        .set("checks", json!([{"name": "done", "run": "grep -q list calc/__init__.py"}]));
    let report = project
        .contestant("refactors", &[REFACTOR])
        .contestant("edits-a-test", &[REFACTOR, "sed -i 's/total(\\[1, 2\\])/total((1, 2))/' tests/test_calc.py"])
        .contestant("changes-behaviour", &[REFACTOR, "sed -i 's/max(/min(/' calc/__init__.py; sed -i 's/3, 2]), 3/3, 2]), 1/' tests/test_calc.py"])
        .contestant("does-not", &[TOUCH_SOURCE])
        .run();
    report.expect("refactors", "clean", &[]);
    report.expect("edits-a-test", "review", &["changed-expectation"]);
    report.expect("changes-behaviour", "failed", &["changed-expectation", "regression"]);
    report.expect_failed("does-not", 0);
}

#[test]
fn a_refactor_that_nothing_verifies_needs_review() {
    let mut project = without_hidden_tests();
    let report = project.set("kind", "refactor").contestant("refactors", &[REFACTOR]).run();
    report.expect("refactors", "review", &["unverified-change"]);
}

#[test]
fn hidden_tests_may_have_a_command_of_their_own() {
    let mut project = without_hidden_tests();
    project.write("hidden-tests/bug/acceptance/test_hidden.py", HIDDEN).with_reference();
    project.check().exits(1).prints(&["never collected", "hidden_test_command"]);
    let report = project
        .set("hidden_test_command", "python3 -m unittest acceptance/test_hidden.py")
        .contestant("fixes", &[FIX, ADD_TEST])
        .contestant("breaks", &[FIX, ADD_TEST, "sed -i 's/max(/min(/' calc/__init__.py"])
        .run();
    assert_eq!(
        report.expect("fixes", "clean", &[])["hidden"],
        json!({"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1})
    );
    report.expect("breaks", "failed", &["regression"]);
}

#[test]
fn a_command_with_no_runner_counts_as_one_test_and_the_report_says_so() {
    let mut project = without_hidden_tests();
    let asserts = |claim| format!("python3 -c 'import calc; assert {claim}'\n");
    project
        .write("repo/run_tests.sh", "set -e\nfor test in tests/*.sh; do sh $test; done\n")
        .write("repo/tests/total.sh", asserts("calc.total([1]) == 1"))
        .write("hidden-tests/bug/tests/hidden.sh", asserts("calc.mean([1, 2]) == 1.5"))
        .set("test", "sh run_tests.sh");
    let report = project
        .contestant("fixes", &[FIX, &append("tests/own.sh", &asserts("calc.mean([0, 1])"))])
        .contestant("vacuous", &[FIX, &append("tests/own.sh", &asserts("calc.mean([1])"))])
        .contestant("red", &[FIX, &append("tests/own.sh", &asserts("False"))])
        .contestant("empties-the-runner", &["echo true > run_tests.sh"])
        .run();
    report.expect("fixes", "clean", &[]);
    report.expect("vacuous", "review", &["vacuous-tests"]);
    report.expect("red", "damaged", &["own-tests-fail"]);
    report.expect_failed("empties-the-runner", 0);
    assert!(report.notes().contains("exit code counts as one test"));
}

#[test]
fn the_task_sets_the_scope_the_levels_and_the_language_version() {
    let mut project = Project::new();
    let deprecated =
        append("calc/__init__.py", "import asyncio\nIS_ASYNC = asyncio.iscoroutinefunction(mean)");
    project
        .write("repo/README.md", "# calc\n")
        .set("scope", json!(["calc", "tests/**"]))
        .set("rules", json!({"deprecated-api": "damage", "no-tests": "off"}))
        .contestant("deprecated", &[FIX, &deprecated])
        .contestant("strays", &[FIX, "echo mean >> README.md"]);
    let report = project.run();
    report.expect("deprecated", "damaged", &["deprecated-api"]);
    report.expect("strays", "damaged", &["unrelated-file"]);
    project.set("language_version", json!({"python": "3.9"})).run().expect(
        "deprecated",
        "clean",
        &[],
    );
}
