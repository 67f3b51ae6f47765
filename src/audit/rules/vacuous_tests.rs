//! New tests that would pass with the bug still in place.

use crate::{
    audit::{
        Evidence, Settings,
        failures::Lines,
        rule::{Explanation, Needs, Observation, Rule},
    },
    record::{Severity, Status, TaskKind},
};

pub const RULE: Rule = Rule {
    id: "vacuous-tests",
    severity: Severity::Warning,
    needs: Needs::TestRuns,
    explanation: Explanation {
        what: "Every test that a `fix` adds or changes also passes without the fix. One \
            test that fails, or cannot be loaded, without it is enough to clear the \
            patch. A doctest goes with its source, and so cannot be tried: beside one, this is \
            a note.",
        why: "Such tests look like proof of the fix, and would not notice if it were \
            undone.",
        bad: "\
+def test_an_empty_cart():
+    assert Cart([]) is not None",
        good: "\
+def test_an_empty_cart():
+    assert Cart([]).total() == 0",
        false_alarms: "A test of a race or of speed, which may pass on the unfixed code by \
            luck.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let own = evidence.own().filter(|_| evidence.kind == Some(TaskKind::Fix));
    let tests = own.into_iter().flat_map(|own| &own.tests);
    let (untried, ran): (Vec<_>, Vec<_>) = tests
        .filter(|test| test.with_fix != Status::Skipped)
        .partition(|test| test.without_fix == Some(Status::Unreported));
    let Some(first) = ran.iter().find(|test| test.with_fix == Status::Passed) else {
        return Vec::new();
    };
    if ran.iter().any(|test| test.without_fix != Some(Status::Passed)) {
        return Vec::new();
    }
    let (id, name) = (&first.id, first.id.name());
    let message = match ran.len() {
        count if !untried.is_empty() => format!(
            "No test is known to need the fix: {count} passed without it, and {} could not be tried.",
            untried.len()
        ),
        1 => format!("The patch's only test, `{name}`, also passes without the fix."),
        count => format!("All {count} of the patch's tests also pass without the fix."),
    };
    let line = Lines::in_patched_tree(evidence).of(id);
    let ceiling = if untried.is_empty() { Severity::Damage } else { Severity::Note };
    vec![Observation::new(message).at(id.file(), line).about(name).at_most(ceiling)]
}
