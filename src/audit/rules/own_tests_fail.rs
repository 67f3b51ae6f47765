//! A suite that is red as the agent left it.

use crate::{
    audit::{
        Evidence, Settings,
        failures::{self, Lines},
        rule::{Explanation, Needs, Observation, Rule},
    },
    record::Severity,
};

pub const RULE: Rule = Rule {
    id: "own-tests-fail",
    severity: Severity::Damage,
    needs: Needs::TestRuns,
    explanation: Explanation {
        what: "With the whole patch applied, a test that the patch adds or changes \
            fails, or its edits to tests and fixtures break another. An old test that the task \
            outdates, and that the patch leaves failing, is a note.",
        why: "The fix may be right, but merging the patch turns the project's own \
            suite red.",
        bad: "\
+tests/test_cart.py::test_empty_cart FAILED",
        good: "\
+tests/test_cart.py::test_empty_cart PASSED",
        false_alarms: "A new test that needs the network, which grading does not allow.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let Some(own) = evidence.own() else { return Vec::new() };
    let mut lines = Lines::in_patched_tree(evidence);
    let mut observations = Vec::new();
    for (results, is_excused) in [(&own.failures, false), (&own.left_outdated, true)] {
        for group in failures::fold(results) {
            let observation = group.observe("in the suite as the patch leaves it", &mut lines);
            observations.push(observation.excused_if(is_excused));
        }
    }
    observations
}
