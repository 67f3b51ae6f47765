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
            fails, or its edits to tests and fixtures break another.",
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
    let results = evidence.own().into_iter().flat_map(|own| &own.failures);
    let mut lines = Lines::in_patched_tree(evidence);
    let groups = failures::fold(results);
    groups.iter().map(|it| it.observe("in the suite as the patch leaves it", &mut lines)).collect()
}
