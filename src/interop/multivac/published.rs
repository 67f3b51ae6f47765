//! Holds what an evaluation published against what its own judgments give.

use std::collections::BTreeMap;

use super::Evaluation;
use super::evaluation::{ROUNDING, Row};
use crate::stats::panel::{EntryStanding, PanelSummary, mean};

/// `names` has the contestant's name for each of the file's keys.
pub fn compare(
    evaluation: &Evaluation,
    summary: &PanelSummary,
    names: &BTreeMap<&str, String>,
) -> String {
    if evaluation.rankings.is_empty() {
        return "It publishes no ranking to hold against its judgments.".to_owned();
    }
    let standing =
        |key: &str| summary.ranking.iter().find(|row| Some(&row.contestant) == names.get(key));
    let rows: Vec<_> =
        evaluation.rankings.iter().map(|(key, row)| (key, row, standing(key))).collect();
    let mut differences = Vec::new();
    for &(key, row, own) in &rows {
        let mut figures = figures_that_differ(row, own);
        let own_rank = own.and_then(|own| own.rank);
        // A tie has no order here, and a model with no score has no rank.
        let is_outscored = |other: &&EntryStanding| {
            other.rank.is_some()
                && other.mean.zip(own.and_then(|it| it.mean)).is_some_and(|(a, b)| a > b + ROUNDING)
        };
        let better = summary.ranking.iter().filter(is_outscored).count();
        let is_misplaced = match (row.rank, own_rank) {
            (Some(published), Some(_)) => published <= better,
            (None, None) => false,
            (Some(_), None) => row.score_count != Some(0),
            (None, Some(_)) => true,
        };
        // One wrong mean moves every rank below it, so only its own is named.
        let is_cause = !figures.is_empty()
            || rows.iter().all(|(_, row, own)| figures_that_differ(row, *own).is_empty());
        if is_misplaced && is_cause {
            let word =
                |rank: Option<usize>| rank.map_or("none".to_owned(), |rank| rank.to_string());
            figures.push(format!("rank {}, not {}", word(own_rank), word(row.rank)));
        }
        differences
            .extend((!figures.is_empty()).then(|| format!("{key} has {}", figures.join("; "))));
    }
    let is_listed = |own: &&EntryStanding| {
        rows.iter().any(|row| row.2.is_some_and(|it| it.contestant == own.contestant))
    };
    let unlisted = summary.ranking.iter().filter(|own| own.count > 0 && !is_listed(own));
    differences.extend(
        unlisted.map(|own| format!("{} has scores, and is not in the ranking", own.contestant)),
    );
    differences.extend(totals_that_differ(evaluation, summary));
    if differences.is_empty() {
        return "Its published ranking follows from its judgments.".to_owned();
    }
    format!(
        "Its published ranking differs from its own judgments, by which {}.",
        differences.join(", and ")
    )
}

fn figures_that_differ(row: &Row, own: Option<&EntryStanding>) -> Vec<String> {
    let of_own = |figure: fn(&EntryStanding) -> Option<f64>| own.and_then(figure).unwrap_or(0.0);
    let figures = [
        ("mean", row.average_score, of_own(|own| own.mean)),
        ("min", row.min_score, of_own(|own| own.min)),
        ("max", row.max_score, of_own(|own| own.max)),
    ];
    let differs = |(name, published, own): (&str, Option<f64>, f64)| {
        let published = published.filter(|published| (published - own).abs() > ROUNDING)?;
        Some(format!("{name} {own}, not {published}"))
    };
    let count = own.map_or(0, |own| own.count);
    let miscount = row.score_count.filter(|&published| published != count);
    let miscount = miscount.map(|published| format!("count {count}, not {published}"));
    figures.into_iter().filter_map(differs).chain(miscount).collect()
}

fn totals_that_differ(evaluation: &Evaluation, summary: &PanelSummary) -> Vec<String> {
    // Either reading of the average fits the exports that are known.
    let of_means = mean(&summary.ranking.iter().filter_map(|row| row.mean).collect::<Vec<_>>());
    let fits = |published: f64| {
        [summary.mean, of_means].iter().flatten().any(|it| (it - published).abs() <= ROUNDING)
    };
    let average = evaluation.avg_score.filter(|&published| !fits(published)).zip(summary.mean);
    let size = evaluation.matrix_size.filter(|&published| published != summary.count);
    let average = average.map(|(published, own)| format!("the average is {own}, not {published}"));
    let size =
        size.map(|published| format!("the matrix holds {} scores, not {published}", summary.count));
    average.into_iter().chain(size).collect()
}
