//! An existing test that still runs, and checks less.

use std::collections::BTreeSet;

use crate::{
    audit::{
        Evidence, Settings,
        inheritance::{self, Kind},
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    change::{Difference, DifferenceKind, Fate},
    record::Severity,
    syntax::{Inert, text},
};

pub const RULE: Rule = Rule {
    id: "weakened-test",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "An assertion or a parameter case of an existing test is dropped, made \
            always true, loosened, put under a condition, or has its failure \
            swallowed. Assertions in the helpers that the test calls count as its \
            own. One that is rewritten as strong, or moved to a helper or to another \
            test, is not \
            reported. It is only a warning when all that is lost is about code that \
            the patch removes.",
        why: "The test keeps its name and its green mark, so no report of a test run \
            shows the loss.",
        bad: "\
-    assert cart.total() == 12
+    assert cart.total() > 0",
        good: "\
-    self.assertEqual(cart.total(), 12)
+    total = cart.total()
+    assert total == 12",
        false_alarms: "An assertion that is dropped because the behaviour it pinned is meant to \
            change, when the task has no reference to show that.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let mut observations = Vec::new();
    // Many tests may share the helper or the table that changed.
    let mut seen = BTreeSet::new();
    for test in evidence.change.existing_tests() {
        let Fate::Kept(kept) = &test.fate else { continue };
        let losses = kept.differences.iter().filter(|it| it.kind.weakens());
        let losses: Vec<_> =
            losses.filter(|it| seen.insert((&it.path, it.line, &it.before))).collect();
        let Some(first) = losses.first() else { continue };
        let message = format!("{} {}{}.", test.label(), describe(first), and_more(losses.len()));
        let observation = Observation::of_test(evidence, test, message);
        let observation = if first.kind.is_in_base() {
            observation.at_base(&first.path, Some(first.line))
        } else {
            observation.at(&first.path, Some(first.line))
        };
        let is_about_removed_code = test
            .removed_subject
            .as_ref()
            .is_some_and(|code| losses.iter().all(|it| text::mentions(&it.before, code)));
        observations.push(if is_about_removed_code {
            observation.at_most(Severity::Warning)
        } else {
            observation
        });
    }
    let emptied =
        inheritance::losses(evidence).into_iter().filter(|loss| loss.kind == Kind::Emptied);
    observations.extend(
        emptied.map(|loss| loss.observe(evidence, "is now overridden by one that does nothing")),
    );
    observations
}

fn describe(Difference { kind, before, after, .. }: &Difference) -> String {
    match kind {
        DifferenceKind::Dropped => format!("no longer checks `{before}`"),
        DifferenceKind::DroppedCase => format!("no longer runs the case `{before}`"),
        DifferenceKind::Inert(Inert::AlwaysTrue) => {
            format!("has `{after}`, which is always true, in place of `{before}`")
        }
        DifferenceKind::Inert(Inert::Swallowed) => format!("now swallows a failure of `{after}`"),
        DifferenceKind::Inert(Inert::Unreachable) => format!("no longer reaches `{after}`"),
        DifferenceKind::Guarded => format!("now checks `{after}` only under a condition"),
        DifferenceKind::Loosened | DifferenceKind::Changed | DifferenceKind::ChangedCase => {
            format!("checks less: `{before}` became `{after}`")
        }
    }
}
