//! What kept green trials from being clean, and what kept others from being graded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;

use super::address;
use super::blocks::Prose;
use super::privacy::Privacy;
use crate::record::{Finding, Severity, Trial, Verdict};
use crate::report::phrases::gist;
use crate::report::tally::{Facts, error_cause};

#[derive(Template)]
#[template(path = "obstacles.html")]
pub struct Obstacles {
    title: &'static str,
    intro: &'static str,
    all: Vec<Obstacle>,
}

/// A rule, or a cause of errors.
struct Obstacle {
    name: String,
    /// Unset for a cause of errors.
    severity: Option<Severity>,
    trials: usize,
    /// Of those, how many left it out of their final message.
    unsaid: usize,
    example: Prose,
    link: String,
}

impl Obstacles {
    pub fn of_findings(trials: &[Trial]) -> Self {
        let mut rules: BTreeMap<&str, Obstacle> = BTreeMap::new();
        for trial in trials.iter().filter(|trial| Verdict::of(trial).is_green()) {
            let mut by_rule: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
            for finding in
                Facts::of(trial).findings.iter().filter(|it| it.severity > Severity::Note)
            {
                by_rule.entry(&finding.rule).or_default().push(finding);
            }
            for (id, findings) in by_rule {
                let rule = rules
                    .entry(id)
                    .or_insert_with(|| Obstacle::new(id, trial, &findings[0].message));
                rule.severity = rule.severity.max(findings.iter().map(|it| it.severity).max());
                rule.trials += 1;
                rule.unsaid += usize::from(findings.iter().any(|finding| finding.is_unsaid()));
            }
        }
        let intro = "The findings that kept a green patch from being clean, each with an example.";
        Self::new("What the tests missed", intro, rules.into_values().collect())
    }

    pub fn of_errors(trials: &[Trial], privacy: &Privacy) -> Self {
        let mut causes: BTreeMap<String, Obstacle> = BTreeMap::new();
        for trial in trials {
            let Some(cause) = error_cause(trial) else { continue };
            let reason = trial.turn.ending_reason.clone().filter(|_| !trial.turn.ending_is_own());
            let reason = reason.or(Facts::of(trial).problem).unwrap_or_default();
            let reason = privacy.hide_in_output(&reason);
            causes
                .entry(cause)
                .or_insert_with_key(|cause| Obstacle::new(cause, trial, &reason))
                .trials += 1;
        }
        let intro = "These are not the contestants’ doing, so they count in no rate.";
        Self::new("Errors", intro, causes.into_values().collect())
    }

    /// The heaviest first, and then the most frequent.
    fn new(title: &'static str, intro: &'static str, mut obstacles: Vec<Obstacle>) -> Self {
        obstacles.sort_by_key(|obstacle| Reverse((obstacle.severity, obstacle.trials)));
        Self { title, intro, all: obstacles }
    }
}

impl Obstacle {
    fn new(name: &str, first: &Trial, example: &str) -> Self {
        Self {
            name: name.to_owned(),
            severity: None,
            trials: 0,
            unsaid: 0,
            example: Prose(gist(example).unwrap_or_default()),
            link: address::of_trial(&first.id),
        }
    }
}
