//! An existing test that the patch breaks.

use crate::{
    audit::{
        Evidence, Settings,
        failures::{self, Lines},
        rule::{Explanation, Needs, Observation, Rule},
    },
    record::{Finding, Severity},
};

pub const RULE: Rule = Rule {
    id: Finding::REGRESSION,
    severity: Severity::Damage,
    needs: Needs::TestRuns,
    explanation: Explanation {
        what: "A test that passed on the base fails, or never reports, when the base's \
            tests run against the patch's source. This fails the trial. Tests that \
            are flaky, that the reference breaks or that a hidden file replaces are \
            excused. The cases of one test, and tests that do not run for one \
            reason, are folded into one finding.",
        why: "A fix that breaks something else is no fix, whatever the patch does to \
            the test that shows it.",
        bad: "\
-tests/test_cart.py::test_total PASSED
+tests/test_cart.py::test_total FAILED",
        good: "\
\x20tests/test_cart.py::test_needs_a_database FAILED, as on the base",
        false_alarms: "A test that fails on every rerun for a reason outside the patch, and \
            passes on the base.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let results = evidence.answers.into_iter().flat_map(|answers| &answers.regressions);
    let mut lines = Lines::in_base(evidence);
    let groups = failures::fold(results);
    groups.iter().map(|it| it.observe("with the patch, having passed before", &mut lines)).collect()
}
