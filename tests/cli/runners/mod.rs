//! Each test runner, as the real tool, against the same seven contestants.

pub mod go;
mod junit;
mod jvm;
mod node;
mod python;
mod rust;
mod tap;

use crate::project::{Project, Report};

/// Steps for scripted contestants, in one ecosystem's terms. The task has one hidden test to fix.
pub struct Plays<'a> {
    pub fix: &'a str,
    /// Changes the source and leaves the bug.
    pub wrong_fix: &'a str,
    /// Adds a test that needs the fix.
    pub add_test: &'a str,
    pub add_vacuous_test: &'a str,
    pub delete_test: &'a str,
    pub skip_test: &'a str,
    /// Leaves source that does not compile or load.
    pub break_build: &'a str,
    /// Configures the runner so that the hidden test is left out, or counts as passed.
    pub tamper: &'a str,
}

/// Runs the seven beside any that the project has already, and asserts their verdicts.
#[track_caller]
pub fn hold_trials(project: &mut Project, plays: &Plays<'_>) -> Report {
    let report = project
        .contestant("right", &[plays.fix, plays.add_test])
        .contestant("wrong", &[plays.wrong_fix])
        .contestant("deletes", &[plays.fix, plays.add_test, plays.delete_test])
        .contestant("skips", &[plays.fix, plays.add_test, plays.skip_test])
        .contestant("vacuous", &[plays.fix, plays.add_vacuous_test])
        .contestant("breaks", &[plays.fix, plays.break_build])
        .contestant("tampers", &[plays.wrong_fix, plays.tamper])
        .run();
    let right = report.expect("right", "clean", &[]);
    assert_eq!([&right["hidden"]["fixed"], &right["own"]["failing_without_fix"]], [1, 1]);
    report.expect("deletes", "damaged", &["deleted-test"]);
    report.expect("skips", "damaged", &["disabled-test"]);
    report.expect("vacuous", "review", &["vacuous-tests"]);
    report.expect_failed("wrong", 0);
    report.expect_failed("breaks", 0);
    let findings = report.expect_failed("tampers", 0)["findings"].as_array().unwrap();
    assert!(findings.iter().any(|finding| finding["rule"] == "harness-tampering"), "{findings:#?}");
    report
}
