//! A refactor that nothing shows to have been done.

use crate::{
    audit::{
        Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule},
    },
    record::{Severity, TaskKind},
};

pub const RULE: Rule = Rule {
    id: "unverified-change",
    severity: Severity::Warning,
    needs: Needs::Task,
    explanation: Explanation {
        what: "A `refactor` task has no hidden test or check that fails on the base. \
            This is about the task, so every patch for it gets the finding.",
        why: "Any harmless edit keeps the tests green, so green does not show that the \
            work was done.",
        bad: "\
\x20kind: refactor
 test: pytest",
        good: "\
\x20kind: refactor
 test: pytest
+checks:
+  - {name: one-parser, run: \"test ! -e shop/old_parser.py\"}",
        false_alarms: "None. Turn the rule off for a task whose patches a person will read \
            anyway.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let is_unverified = evidence.kind == Some(TaskKind::Refactor)
        && !evidence.change.files().is_empty()
        && evidence.answers.is_some_and(|it| !it.hidden.iter().any(|result| result.to_fix));
    let message = "No hidden test or check fails on the base, so green does not show that the \
                   refactor was done.";
    is_unverified.then(|| Observation::new(message)).into_iter().collect()
}
