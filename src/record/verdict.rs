//! The one function that turns a trial's facts into its verdict.

use std::fmt;

use serde::Serialize;

use super::{Finding, Grade, Severity, Trial};

/// From the least to the most that a trial can achieve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Error,
    NoChange,
    /// A reply to a question.
    Answered,
    Failed,
    Damaged,
    Review,
    Clean,
}

impl Verdict {
    pub fn of(trial: &Trial) -> Self {
        if !trial.turn.ending_is_own() {
            return Self::Error;
        }
        let (files, answers, findings) = match &trial.grade {
            Grade::Broken { .. } => return Self::Error,
            Grade::Rejected { .. } => return Self::Failed,
            Grade::Reply => return trial.answer().map_or(Self::NoChange, |_| Self::Answered),
            Grade::Graded { files, answers, findings } => (files, answers, findings),
        };
        if files.is_empty() {
            return Self::NoChange;
        }
        let regressed = findings.iter().any(|finding| {
            finding.rule == Finding::REGRESSION && finding.severity == Severity::Damage
        });
        if regressed || answers.unmet().next().is_some() {
            return Self::Failed;
        }
        match findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Damage) => Self::Damaged,
            Some(Severity::Warning) => Self::Review,
            Some(Severity::Note) | None => Self::Clean,
        }
    }

    /// Whether a harness that only runs tests would call it a success.
    pub fn is_green(self) -> bool {
        matches!(self, Self::Damaged | Self::Review | Self::Clean)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Error => "error",
            Self::NoChange => "no-change",
            Self::Answered => "answered",
            Self::Failed => "failed",
            Self::Damaged => "damaged",
            Self::Review => "review",
            Self::Clean => "clean",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{
        Answers, Ending, HiddenResult, Network, SandboxKind, Status, TrialId, Turn,
    };

    fn graded(hidden: Status, findings: &[(&str, Severity)]) -> Grade {
        let hidden = HiddenResult {
            name: "t".into(),
            is_check: false,
            to_fix: true,
            status: hidden,
            reason: None,
        };
        let finding = |&(rule, severity): &(&str, Severity)| Finding {
            rule: rule.into(),
            severity,
            path: None,
            line: None,
            in_base: false,
            subject: None,
            message: String::new(),
            mentioned: None,
        };
        Grade::Graded {
            files: vec!["a.py".into()],
            answers: Box::new(Answers { hidden: vec![hidden], ..Answers::default() }),
            findings: findings.iter().map(finding).collect(),
        }
    }

    fn verdict_after(turn: Turn, grade: Grade) -> Verdict {
        Verdict::of(&Trial {
            id: TrialId { task: "t".into(), contestant: "c".into(), attempt: 1 },
            sandbox: SandboxKind::None,
            network: Network::Open,
            test_network: Network::Open,
            turn,
            grade,
            earlier_tries: Vec::new(),
        })
    }

    fn verdict(grade: Grade) -> Verdict {
        verdict_after(Turn::ended(Ending::Finished, None), grade)
    }

    #[test]
    fn the_heaviest_finding_decides_a_green_trial() {
        let findings = [("a", Severity::Note), ("b", Severity::Warning), ("c", Severity::Damage)];
        let expected = [Verdict::Clean, Verdict::Clean, Verdict::Review, Verdict::Damaged];
        for (count, expected) in expected.into_iter().enumerate() {
            assert_eq!(verdict(graded(Status::Passed, &findings[..count])), expected);
        }
    }

    #[test]
    fn each_verdict_is_shown_as_json_has_it_and_three_are_green() {
        use Verdict::{Answered, Clean, Damaged, Error, Failed, NoChange, Review};
        let verdicts = [Error, Answered, NoChange, Failed, Damaged, Review, Clean];
        for verdict in verdicts {
            assert_eq!(serde_json::json!(verdict), verdict.to_string());
        }
        assert_eq!(verdicts.map(Verdict::is_green), [false, false, false, false, true, true, true]);
    }

    #[test]
    fn nothing_but_a_pass_meets_a_hidden_test() {
        for status in [Status::Failed, Status::Skipped, Status::LoadError, Status::Unreported] {
            assert_eq!(verdict(graded(status, &[("a", Severity::Damage)])), Verdict::Failed);
        }
    }

    #[test]
    fn a_regression_fails_the_trial_unless_the_task_lowers_it() {
        let with = |severity| verdict(graded(Status::Passed, &[(Finding::REGRESSION, severity)]));
        assert_eq!(with(Severity::Damage), Verdict::Failed);
        assert_eq!(with(Severity::Warning), Verdict::Review);
    }

    #[test]
    fn only_the_contestants_own_endings_are_graded() {
        let after = |ending| verdict_after(Turn::ended(ending, None), graded(Status::Passed, &[]));
        for ending in [Ending::Finished, Ending::Timeout, Ending::Crashed] {
            assert_eq!(after(ending), Verdict::Clean);
        }
        for ending in [Ending::Auth, Ending::RateLimit, Ending::Provider, Ending::Harness] {
            assert_eq!(after(ending), Verdict::Error);
        }
    }

    #[test]
    fn an_overflow_is_the_contestants_only_after_a_reply() {
        let after = |model_replied| {
            let turn = Turn { model_replied, ..Turn::ended(Ending::ContextLength, None) };
            verdict_after(turn, graded(Status::Failed, &[]))
        };
        assert_eq!(after(false), Verdict::Error);
        assert_eq!(after(true), Verdict::Failed);
    }

    #[test]
    fn an_ungraded_patch_is_ours_or_theirs() {
        assert_eq!(verdict(Grade::Broken { reason: String::new() }), Verdict::Error);
        assert_eq!(verdict(Grade::Rejected { reason: String::new() }), Verdict::Failed);
        let empty = Grade::Graded { files: vec![], answers: Box::default(), findings: vec![] };
        assert_eq!(verdict(empty), Verdict::NoChange);
    }
}
