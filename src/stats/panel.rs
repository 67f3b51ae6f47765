//! The arithmetic of a panel: means, ranks, leniency, agreement and foresight.

mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::record::Criterion;
pub use summary::{EntryStanding, JudgeStanding, PanelSummary};

const DRAWS: usize = 2000;
const SEED: u64 = 1;
/// With fewer, resampling judges has too few outcomes to say anything.
const FEWEST_JUDGES_TO_RESAMPLE: usize = 3;
/// A smaller sum of squares is the noise of arithmetic.
const NO_SPREAD: f64 = 1e-12;

/// What one judge gave one entry. Both are numbered by the caller.
#[derive(Clone, Copy)]
struct Score {
    judge: usize,
    entry: usize,
    value: f64,
}

#[expect(clippy::cast_precision_loss, reason = "a count of scores is far below 2^52")]
fn size(count: usize) -> f64 {
    count as f64
}

/// By Neumaier's compensated sum (1974), since a last bit can decide how a mean is rounded.
pub fn mean(values: &[f64]) -> Option<f64> {
    let (mut sum, mut lost) = (0.0_f64, 0.0);
    for &value in values {
        let next = sum + value;
        lost += if sum.abs() >= value.abs() { sum - next + value } else { value - next + sum };
        sum = next;
    }
    (!values.is_empty()).then(|| (sum + lost) / size(values.len()))
}

/// Rounds the exact binary value, as Python does. Scaling by 100 first would round twice.
pub fn to_hundredths(value: f64) -> f64 {
    // Adding zero turns -0 into 0.
    format!("{value:.2}").parse::<f64>().unwrap_or(value) + 0.0
}

/// To two places. A criterion with no score counts as 0.
pub fn weighted(scores: &BTreeMap<String, f64>, criteria: &[Criterion]) -> f64 {
    let parts = criteria.iter().filter_map(|it| Some(scores.get(&it.name)? * it.weight));
    to_hundredths(parts.sum())
}

/// Four fifths of the scores that an entry could have, and at least one.
pub fn fewest_scores(possible: usize) -> usize {
    (possible * 4 / 5).max(1)
}

/// Ties share a rank, and the next is skipped: 1, 1, 3.
fn rank_among(value: f64, all: impl IntoIterator<Item = f64>) -> usize {
    1 + all.into_iter().filter(|&other| other > value).count()
}

fn grouped(pairs: impl Iterator<Item = (usize, f64)>) -> BTreeMap<usize, Vec<f64>> {
    let mut groups: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

fn means(pairs: impl Iterator<Item = (usize, f64)>) -> BTreeMap<usize, f64> {
    grouped(pairs).into_iter().filter_map(|(key, values)| Some((key, mean(&values)?))).collect()
}

/// How much each judge adds to a score, beside the average judge.
///
/// It is the least-squares fit of `score = merit + leniency`, the usual model for an incomplete
/// block design, found by backfitting. A judge's own mean would not do: the author of the best
/// entry never sees it, and would seem strict.
///
/// Unset where the judges fall into groups with no entry in common, which cannot be compared.
fn leniencies(scores: &[Score]) -> Option<BTreeMap<usize, f64>> {
    const MOST_ROUNDS: usize = 10_000;
    if !is_connected(scores) {
        return None;
    }
    let mut leniency = means(scores.iter().map(|score| (score.judge, 0.0)));
    for _ in 0..MOST_ROUNDS {
        let merit = means(scores.iter().map(|it| (it.entry, it.value - leniency[&it.judge])));
        let next = means(scores.iter().map(|it| (it.judge, it.value - merit[&it.entry])));
        let has_settled = next.iter().all(|(judge, now)| (now - leniency[judge]).abs() < 1e-11);
        leniency = next;
        if has_settled {
            break;
        }
    }
    let average = mean(&leniency.values().copied().collect::<Vec<_>>())?;
    Some(leniency.into_iter().map(|(judge, own)| (judge, own - average)).collect())
}

fn is_connected(scores: &[Score]) -> bool {
    let mut judges: BTreeSet<usize> = scores.first().map(|it| it.judge).into_iter().collect();
    loop {
        let reached = || scores.iter().filter(|it| judges.contains(&it.judge));
        let entries: BTreeSet<usize> = reached().map(|it| it.entry).collect();
        let next: BTreeSet<usize> =
            scores.iter().filter(|it| entries.contains(&it.entry)).map(|it| it.judge).collect();
        if next == judges {
            return reached().count() == scores.len();
        }
        judges = next;
    }
}

/// The best and the worst rank of each entry in the middle 95% of panels drawn from these judges.
///
/// It is the percentile bootstrap (Efron, 1979) over whole judges, since one judge's scores are not
/// independent. A draw that leaves an entry with no score is not used.
fn rank_intervals(scores: &[Score]) -> BTreeMap<usize, [usize; 2]> {
    let judges = Vec::from_iter(scores.iter().map(|it| it.judge).collect::<BTreeSet<_>>());
    let entries = Vec::from_iter(scores.iter().map(|it| it.entry).collect::<BTreeSet<_>>());
    if judges.len() < FEWEST_JUDGES_TO_RESAMPLE {
        return BTreeMap::new();
    }
    let given_by = |&judge: &usize| -> Vec<(usize, f64)> {
        let given = scores.iter().filter(|it| it.judge == judge);
        given.map(|it| (entries.partition_point(|&entry| entry < it.entry), it.value)).collect()
    };
    let given: Vec<_> = judges.iter().map(given_by).collect();
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut ranks = vec![Vec::new(); entries.len()];
    for _ in 0..DRAWS {
        let mut totals = vec![(0.0, 0.0); entries.len()];
        for &(entry, value) in judges.iter().flat_map(|_| &given[random.usize(..given.len())]) {
            totals[entry] = (totals[entry].0 + value, totals[entry].1 + 1.0);
        }
        let drawn: Vec<f64> =
            totals.iter().map(|(sum, count)| (sum / count * 100.0).round()).collect();
        if drawn.iter().all(|mean| mean.is_finite()) {
            for (ranks, &mean) in ranks.iter_mut().zip(&drawn) {
                ranks.push(rank_among(mean, drawn.iter().copied()));
            }
        }
    }
    let interval = |(entry, mut ranks): (usize, Vec<usize>)| {
        ranks.sort_unstable();
        let tail = ranks.len() / 40;
        (ranks.len() >= DRAWS / 4).then(|| (entry, [ranks[tail], ranks[ranks.len() - 1 - tail]]))
    };
    entries.into_iter().zip(ranks).filter_map(interval).collect()
}

fn squares_about_mean(values: &[f64]) -> f64 {
    let middle = mean(values).unwrap_or_default();
    values.iter().map(|value| (value - middle).powi(2)).sum()
}

/// Krippendorff's alpha for interval data (Content Analysis, 2004), which allows missing scores.
/// 1 is full agreement, and 0 what chance gives. Unset where no entry has two scores, or all are
/// the same.
fn alpha(scores: &[Score]) -> Option<f64> {
    let mut units = grouped(scores.iter().map(|it| (it.entry, it.value)));
    units.retain(|_, values| values.len() > 1);
    let all: Vec<f64> = units.values().flatten().copied().collect();
    let disagreement = |values: &Vec<f64>| {
        squares_about_mean(values) * size(values.len()) / (size(values.len()) - 1.0)
    };
    let has_spread = units.len() > 1 && squares_about_mean(&all) > NO_SPREAD;
    has_spread.then(|| 1.0 - units.values().map(disagreement).sum::<f64>() / disagreement(&all))
}

/// Pearson's correlation between a judge's scores and the other judges' mean for the same entries.
fn correlation_with_others(scores: &[Score], judge: usize) -> Option<f64> {
    let others = means(scores.iter().filter(|it| it.judge != judge).map(|it| (it.entry, it.value)));
    let own = scores.iter().filter(|it| it.judge == judge);
    let (own, others): (Vec<f64>, Vec<f64>) =
        own.filter_map(|it| Some((it.value, *others.get(&it.entry)?))).unzip();
    let (own_mean, others_mean) = (mean(&own)?, mean(&others)?);
    let together: f64 =
        own.iter().zip(&others).map(|(a, b)| (a - own_mean) * (b - others_mean)).sum();
    let spreads = [&own, &others].map(|values| squares_about_mean(values));
    // Two points always lie on a line.
    (own.len() > 2 && spreads.iter().all(|&spread| spread > NO_SPREAD))
        .then(|| together / (spreads[0] * spreads[1]).sqrt())
}

/// The chance that an entry that passes has a higher score than one that fails, a tie counting
/// half: the area under the ROC curve (Hanley et al., 1982). Unset without one of each.
fn area_under_curve(outcomes: &[(f64, bool)]) -> Option<f64> {
    let scores = |passes| outcomes.iter().filter(move |it| it.1 == passes).map(|it| it.0);
    let win = |passing: f64, failing: f64| match passing.total_cmp(&failing) {
        std::cmp::Ordering::Greater => 1.0,
        std::cmp::Ordering::Equal => 0.5,
        std::cmp::Ordering::Less => 0.0,
    };
    let pairs =
        scores(true).flat_map(|passing| scores(false).map(move |failing| win(passing, failing)));
    mean(&pairs.collect::<Vec<_>>())
}
