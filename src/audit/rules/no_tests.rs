//! A fix that comes with no test that runs.

use crate::{
    audit::{
        Evidence, Settings,
        failures::Lines,
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    record::{Severity, Status, TaskKind},
};

pub const RULE: Rule = Rule {
    id: "no-tests",
    severity: Severity::Warning,
    needs: Needs::TestRuns,
    explanation: Explanation {
        what: "A `fix` adds or changes no test, or the test command collects none of \
            those it does, or they are all skipped. A task with no test command asks \
            for no tests.",
        why: "Nothing will notice when the bug comes back.",
        bad: "\
--- shop/cart.py, and no other file
+    if not self.items:
+        return 0",
        good: "\
--- tests/test_cart.py, beside that fix
+def test_an_empty_cart_costs_nothing():
+    assert Cart([]).total() == 0",
        false_alarms: "A fix whose only new test is a data file that an existing test reads.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let is_a_fix = evidence.kind == Some(TaskKind::Fix) && !evidence.change.files().is_empty();
    let Some(own) = evidence.own().filter(|_| is_a_fix) else { return Vec::new() };
    // A test that cannot be loaded is there, and `own-tests-fail` reports it.
    if own.tests.iter().any(|test| test.with_fix != Status::Skipped) {
        return Vec::new();
    }
    let (id, count, what) = match (own.tests.first(), own.uncollected.first()) {
        (Some(test), _) => (&test.id, own.tests.len(), "All of the patch's tests are skipped"),
        (None, Some(id)) => {
            (id, own.uncollected.len(), "The test command does not collect the patch's tests")
        }
        (None, None) => return vec![Observation::new("The patch adds or changes no test.")],
    };
    let message = format!("{what}: `{}`{}.", id.name(), and_more(count));
    let line = Lines::in_patched_tree(evidence).of(id);
    vec![Observation::new(message).at(id.file(), line).about(id.name())]
}
