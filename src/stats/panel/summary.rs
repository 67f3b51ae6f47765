//! All that follows from one panel's judgments.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Score, alpha, area_under_curve, correlation_with_others, fewest_scores, grouped, leniencies,
    mean, means, rank_among, rank_intervals, to_hundredths,
};
use crate::record::{Grade, Judge, Judging, Ruling, Trial};

/// Means are to two places. Only valid scores are in any figure.
#[derive(Serialize, JsonSchema)]
pub struct PanelSummary {
    /// Of all scores.
    pub mean: Option<f64>,
    /// How many scores there are.
    pub count: usize,
    /// Judgments in which the judge gave no score that can be used.
    pub failed: usize,
    /// Judgments that `arena judge` has yet to get.
    pub pending: usize,
    /// Stored judgments whose entry, criteria or judge have changed since.
    pub stale: usize,
    /// The best first, and the unranked last.
    pub ranking: Vec<EntryStanding>,
    pub judges: Vec<JudgeStanding>,
    /// Krippendorff's alpha for interval data: 1 is full agreement, and 0 is chance.
    pub agreement: Option<f64>,
    /// The same, once each judge's leniency is taken off its scores.
    pub corrected_agreement: Option<f64>,
    /// For patches: how well the panel's mean foretells the hidden tests.
    pub discrimination: Option<Discrimination>,
}

/// One contestant's entries, over all of its attempts.
#[derive(Serialize, JsonSchema)]
pub struct EntryStanding {
    pub contestant: String,
    pub mean: Option<f64>,
    pub count: usize,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Equal means share one. Unset with too few scores, or with no answer.
    pub rank: Option<usize>,
    /// How many scores a rank takes.
    pub needed: usize,
    /// The best and the worst rank in 95% of panels resampled from these judges.
    pub rank_interval: Option<[usize; 2]>,
    /// The mean, once each judge's leniency is taken off its scores.
    pub corrected_mean: Option<f64>,
    pub corrected_rank: Option<usize>,
}

/// How one judge scored.
#[derive(Serialize, JsonSchema)]
pub struct JudgeStanding {
    pub judge: String,
    /// The contestants whose entries it does not judge, as its own model's.
    pub own: Vec<String>,
    pub mean: Option<f64>,
    pub count: usize,
    pub failed: usize,
    /// What it adds to a score, beside the average judge.
    pub leniency: Option<f64>,
    /// Pearson's, between its scores and the other judges' corrected mean.
    pub correlation: Option<f64>,
    /// For patches: how well its scores foretell the hidden tests.
    pub discrimination: Option<Discrimination>,
}

/// Scores held against the hidden tests and checks, which no judge saw.
#[derive(Serialize, JsonSchema)]
pub struct Discrimination {
    /// The chance that a patch that passes them scores above one that does not: 0.5 is a coin's.
    /// Unset without a patch of each kind.
    pub auc: Option<f64>,
    pub passing: usize,
    pub failing: usize,
}

/// A panel's valid scores, with its trials as the entries.
struct Matrix<'a> {
    judging: &'a Judging,
    trials: Vec<&'a Trial>,
    scores: Vec<Score>,
    leniency: Option<BTreeMap<usize, f64>>,
    /// The scores less their judges' leniency, where that is known.
    corrected: Vec<Score>,
}

impl PanelSummary {
    pub fn of(judging: &Judging, trials: &[Trial]) -> Self {
        let matrix = Matrix::of(judging, trials);
        let values: Vec<f64> = matrix.scores.iter().map(|score| score.value).collect();
        let judges = judging.panel.judges.iter().enumerate();
        let judges: Vec<_> = judges.map(|(index, judge)| matrix.judge(index, judge)).collect();
        let merits = means(matrix.corrected.iter().map(|it| (it.entry, it.value)));
        Self {
            mean: mean(&values).map(to_hundredths),
            count: values.len(),
            failed: judges.iter().map(|judge| judge.failed).sum(),
            pending: matrix.pending(),
            stale: judging.stale.iter().filter(|judgment| judgment.is_finished()).count(),
            ranking: matrix.ranking(),
            judges,
            agreement: alpha(&matrix.scores).map(to_hundredths),
            corrected_agreement: matrix
                .leniency
                .as_ref()
                .and_then(|_| alpha(&matrix.corrected))
                .map(to_hundredths),
            discrimination: matrix
                .discrimination(merits.into_iter().map(|(entry, it)| (entry, to_hundredths(it)))),
        }
    }
}

impl<'a> Matrix<'a> {
    fn of(judging: &'a Judging, trials: &'a [Trial]) -> Self {
        let trials = judging.entries(trials);
        let scores = judging.judgments.iter().filter_map(|judgment| {
            Some(Score {
                judge: judging.panel.judges.iter().position(|it| it.name == judgment.judge)?,
                entry: trials.iter().position(|trial| trial.id == judgment.entry)?,
                value: judgment.marks()?.score,
            })
        });
        let scores: Vec<Score> = scores.collect();
        let leniency = leniencies(&scores);
        let correct = |score: &Score| Score {
            value: score.value - leniency.as_ref().map_or(0.0, |all| all[&score.judge]),
            ..*score
        };
        let corrected = scores.iter().map(correct).collect();
        Self { judging, trials, scores, leniency, corrected }
    }

    fn pending(&self) -> usize {
        let judges = self.judging.panel.judges.iter().filter(|judge| judge.definition.is_some());
        let is_pending = |judge: &Judge, trial: &Trial| {
            let judgment = self.judging.judgment(&judge.name, &trial.id);
            trial.can_be_judged()
                && judge.may_judge(&trial.id)
                && judgment.is_none_or(|judgment| !judgment.is_finished())
        };
        judges.map(|judge| self.trials.iter().filter(|it| is_pending(judge, it)).count()).sum()
    }

    fn ranking(&self) -> Vec<EntryStanding> {
        // A contestant goes by the number of its first trial.
        let name = |entry: usize| &self.trials[entry].id.contestant;
        let first = |entry| (0..entry).find(|&other| name(other) == name(entry)).unwrap_or(entry);
        let pooled = |scores: &[Score]| -> Vec<Score> {
            scores.iter().map(|score| Score { entry: first(score.entry), ..*score }).collect()
        };
        let (scores, corrected) = (pooled(&self.scores), pooled(&self.corrected));
        let values = grouped(scores.iter().map(|it| (it.entry, it.value)));
        let merits = means(corrected.iter().map(|it| (it.entry, it.value)));

        let contestants = (0..self.trials.len()).filter(|&entry| first(entry) == entry);
        let mut rows: BTreeMap<usize, EntryStanding> = BTreeMap::new();
        for entry in contestants {
            let values = values.get(&entry).map_or(&[][..], Vec::as_slice);
            let merit = merits.get(&entry).filter(|_| self.leniency.is_some());
            let standing = EntryStanding {
                contestant: name(entry).clone(),
                mean: mean(values).map(to_hundredths),
                count: values.len(),
                min: values.iter().copied().reduce(f64::min),
                max: values.iter().copied().reduce(f64::max),
                rank: None,
                needed: self.needed(name(entry)),
                rank_interval: None,
                corrected_mean: merit.copied().map(to_hundredths),
                corrected_rank: None,
            };
            rows.insert(entry, standing);
        }

        let (mut ranked, unranked): (BTreeMap<_, _>, BTreeMap<_, _>) = rows
            .into_iter()
            .partition(|(entry, row)| row.count >= row.needed && self.trials[*entry].is_entry());
        let of_ranked = scores.into_iter().filter(|score| ranked.contains_key(&score.entry));
        let intervals = rank_intervals(&of_ranked.collect::<Vec<_>>());
        let rivals: Vec<_> = ranked.values().map(|row| (row.mean, row.corrected_mean)).collect();
        for (entry, row) in &mut ranked {
            row.rank = row.mean.map(|own| rank_among(own, rivals.iter().filter_map(|it| it.0)));
            row.corrected_rank =
                row.corrected_mean.map(|own| rank_among(own, rivals.iter().filter_map(|it| it.1)));
            row.rank_interval = intervals.get(entry).copied();
        }
        let best_first = |rows: BTreeMap<usize, EntryStanding>| {
            let mut rows: Vec<_> = rows.into_values().collect();
            rows.sort_by(|a, b| b.mean.unwrap_or(-1.0).total_cmp(&a.mean.unwrap_or(-1.0)));
            rows
        };
        [ranked, unranked].into_iter().flat_map(best_first).collect()
    }

    fn needed(&self, contestant: &str) -> usize {
        let panel = &self.judging.panel;
        let trials = self.trials.iter().filter(|trial| trial.id.contestant == contestant);
        let possible =
            trials.map(|trial| panel.judges.iter().filter(|it| it.may_judge(&trial.id)).count());
        panel.import.as_ref().map_or_else(|| fewest_scores(possible.sum()), |it| it.fewest_scores)
    }

    fn judge(&self, index: usize, judge: &Judge) -> JudgeStanding {
        let given = || self.scores.iter().filter(|score| score.judge == index);
        let values: Vec<f64> = given().map(|score| score.value).collect();
        let own = self.judging.judgments.iter().filter(|judgment| judgment.judge == judge.name);
        let leniency = self.leniency.as_ref().and_then(|all| all.get(&index));
        JudgeStanding {
            judge: judge.name.clone(),
            own: judge.own.clone(),
            mean: mean(&values).map(to_hundredths),
            count: values.len(),
            failed: own.filter(|judgment| matches!(judgment.ruling, Ruling::Failed { .. })).count(),
            leniency: leniency.copied().map(to_hundredths),
            correlation: correlation_with_others(&self.corrected, index).map(to_hundredths),
            discrimination: self.discrimination(given().map(|score| (score.entry, score.value))),
        }
    }

    fn discrimination(&self, scores: impl Iterator<Item = (usize, f64)>) -> Option<Discrimination> {
        let outcomes =
            scores.filter_map(|(entry, value)| Some((value, passes_hidden(self.trials[entry])?)));
        let outcomes: Vec<(f64, bool)> = outcomes.collect();
        let passing = outcomes.iter().filter(|(_, passes)| *passes).count();
        (!outcomes.is_empty()).then(|| Discrimination {
            auc: area_under_curve(&outcomes).map(to_hundredths),
            passing,
            failing: outcomes.len() - passing,
        })
    }
}

/// Unset where there are no hidden tests or checks to pass.
fn passes_hidden(trial: &Trial) -> Option<bool> {
    match &trial.grade {
        Grade::Graded { answers, .. } if !answers.hidden.is_empty() => {
            Some(answers.unmet().next().is_none())
        }
        Grade::Rejected { .. } => Some(false),
        _ => None,
    }
}
