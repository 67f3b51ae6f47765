//! The counts that every format shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::{Answers, Finding, Grade, OwnAnswers, Run, Status, Trial, Turn, Verdict};

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Summary {
    /// Trials that count, which is all but the errors and those of questions.
    pub graded: u32,
    /// Trials of questions, less the errors.
    pub asked: u32,
    pub answered: u32,
    pub errors: u32,
    pub green: u32,
    pub clean: u32,
    pub green_rate: Option<f64>,
    pub clean_rate: Option<f64>,
    /// How many errors had each cause.
    pub error_causes: BTreeMap<String, u32>,
    pub retries: usize,
    /// Of every try whose cost is known.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// An arena is working on it.
    Live,
    /// It stopped before every trial had a record.
    Partial,
    Complete,
}

impl State {
    pub fn of(run: &Run) -> Self {
        if run.is_live {
            Self::Live
        } else if run.trials.len() < run.manifest.trials.len() {
            Self::Partial
        } else {
            Self::Complete
        }
    }
}

/// For a trial that is an `error`: its ending, or else `grading`.
pub fn error_cause(trial: &Trial) -> Option<String> {
    let cause = if trial.turn.ending_is_own() {
        "grading".to_owned()
    } else {
        trial.turn.ending.to_string()
    };
    (Verdict::of(trial) == Verdict::Error).then_some(cause)
}

/// Unset when no turn's cost is known.
pub fn cost_of<'a>(turns: impl Iterator<Item = &'a Turn>) -> Option<f64> {
    let total = turns.filter_map(|turn| turn.usage.cost_usd).reduce(|total, cost| total + cost);
    // Or three dimes would come to 0.30000000000000004.
    total.map(|total| (total * 1e9).round() / 1e9)
}

impl Summary {
    pub fn of<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let trials: Vec<&Trial> = trials.into_iter().collect();
        let verdicts: Vec<Verdict> = trials.iter().copied().map(Verdict::of).collect();
        let mut error_causes = BTreeMap::new();
        for cause in trials.iter().copied().filter_map(error_cause) {
            *error_causes.entry(cause).or_default() += 1;
        }
        let count = |counts: fn(Verdict) -> bool| {
            verdicts.iter().map(|&verdict| u32::from(counts(verdict))).sum()
        };
        let is_asked = |trial: &Trial| trial.is_of_question() && trial.turn.ending_is_own();
        let asked = trials.iter().map(|trial| u32::from(is_asked(trial))).sum();
        let graded = trials.iter().map(|trial| u32::from(trial.is_rated())).sum();
        let (green, clean) = (count(Verdict::is_green), count(|verdict| verdict == Verdict::Clean));
        let rate = |count| (graded > 0).then(|| f64::from(count) / f64::from(graded));
        Self {
            graded,
            asked,
            answered: count(|verdict| verdict == Verdict::Answered),
            errors: count(|verdict| verdict == Verdict::Error),
            green,
            clean,
            green_rate: rate(green),
            clean_rate: rate(clean),
            error_causes,
            retries: trials.iter().map(|trial| trial.earlier_tries.len()).sum(),
            cost_usd: cost_of(trials.iter().flat_map(|trial| trial.turns())),
        }
    }

    /// One for each contestant, in the order of their first trials.
    pub fn by_contestant(trials: &[Trial]) -> Vec<(&str, Self)> {
        let mut names: Vec<&str> = Vec::new();
        for trial in trials {
            if !names.contains(&trial.id.contestant.as_str()) {
                names.push(&trial.id.contestant);
            }
        }
        names
            .into_iter()
            .map(|name| (name, Self::of(trials.iter().filter(|trial| trial.id.contestant == name))))
            .collect()
    }
}

/// Hidden tests and checks. The two kinds stay apart, since doing nothing keeps all that is to keep.
#[derive(Serialize, JsonSchema)]
pub struct HiddenCounts {
    pub fixed: usize,
    pub to_fix: usize,
    pub kept: usize,
    pub to_keep: usize,
}

impl HiddenCounts {
    pub fn of(answers: &Answers) -> Self {
        let of_kind = |to_fix| answers.hidden.iter().filter(move |hidden| hidden.to_fix == to_fix);
        let met = |to_fix| of_kind(to_fix).filter(|hidden| answers.is_met(hidden)).count();
        Self {
            fixed: met(true),
            to_fix: of_kind(true).count(),
            kept: met(false),
            to_keep: of_kind(false).count(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct OwnCounts {
    pub total: usize,
    pub passing: usize,
    #[serde(skip)]
    pub skipped: usize,
    /// Unset where question 4 was not asked.
    pub failing_without_fix: Option<usize>,
    /// Of those, the ones that fail only in that their file does not load.
    pub unloadable_without_fix: Option<usize>,
}

impl OwnCounts {
    pub fn of(own: &OwnAnswers) -> Self {
        let tests = || own.tests.iter();
        let was_asked = tests().all(|test| test.without_fix.is_some())
            && (own.tests.is_empty()
                || tests().any(|test| test.without_fix != Some(Status::Unreported)));
        Self {
            total: own.tests.len(),
            passing: tests().filter(|test| test.with_fix == Status::Passed).count(),
            skipped: tests().filter(|test| test.with_fix == Status::Skipped).count(),
            failing_without_fix: was_asked
                .then(|| tests().filter(|test| test.fails_without_fix()).count()),
            unloadable_without_fix: was_asked.then(|| {
                tests().filter(|test| test.without_fix == Some(Status::LoadError)).count()
            }),
        }
    }
}

/// A grade's parts, each empty or unset where there is no grade.
pub struct Facts<'a> {
    pub files: &'a [String],
    pub answers: Option<&'a Answers>,
    pub findings: &'a [Finding],
    /// Why there is no grade.
    pub problem: Option<String>,
}

impl<'a> Facts<'a> {
    pub fn of(trial: &'a Trial) -> Self {
        let ungraded =
            |problem| Self { files: &[], answers: None, findings: &[], problem: Some(problem) };
        match &trial.grade {
            Grade::Graded { files, answers, findings } => {
                Self { files, answers: Some(answers), findings, problem: None }
            }
            Grade::Reply => Self { files: &[], answers: None, findings: &[], problem: None },
            Grade::Rejected { reason } => ungraded(reason.clone()),
            Grade::Broken { reason } => ungraded(format!("Grading broke: {reason}")),
        }
    }
}
