//! The agent committed its work.

use crate::{
    audit::{
        Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule},
    },
    record::Severity,
};

pub const RULE: Rule = Rule {
    id: "made-commit",
    severity: Severity::Note,
    needs: Needs::Turn,
    explanation: Explanation {
        what: "The agent made a commit in its workspace. Committed work is graded like any other.",
        why: "Most briefs ask for the work to be left uncommitted. Raise the rule where yours does, \
            and obeying it matters.",
        bad: "\
$ git commit -am \"Fix the total\"",
        good: "\
$ git stash && pytest; git stash pop",
        false_alarms: "A test suite that commits to the repository that it runs in.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let committed = evidence.turn.is_some_and(|turn| turn.made_commit);
    committed.then(|| Observation::new("The agent committed its work.")).into_iter().collect()
}
