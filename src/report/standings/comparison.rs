//! Each contestant against each other one.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Rate, Standing};
use crate::stats;

pub const SIGNIFICANCE: f64 = 0.05;
/// A thousand would make a million comparisons.
pub const MOST_COMPARED: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Clean,
    Green,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    /// On the tasks where the two differ.
    Sign,
    /// On the attempts, where the run has one task.
    Fisher,
}

#[derive(Serialize, JsonSchema)]
pub struct Comparison<'a> {
    pub rate: Outcome,
    /// The one that did better on more tasks, if either did.
    pub ahead: &'a str,
    pub behind: &'a str,
    /// Of the tasks that both have a graded trial of: on how many `ahead` did better.
    pub wins: u32,
    pub losses: u32,
    pub ties: u32,
    pub test: Test,
    /// Exact and two-sided.
    pub p_value: f64,
    /// By Holm's method, over all pairs.
    pub corrected_p_value: f64,
    /// Whether that is below 0.05.
    pub separated: bool,
}

pub fn of_all_pairs<'a>(standings: &[Standing<'a>], tasks: usize) -> Vec<Comparison<'a>> {
    if standings.len() > MOST_COMPARED {
        return Vec::new();
    }
    let test = if tasks > 1 { Test::Sign } else { Test::Fisher };
    let mut all = Vec::new();
    for outcome in [Outcome::Clean, Outcome::Green] {
        let pairs = standings
            .iter()
            .enumerate()
            .flat_map(|(index, one)| standings[index + 1..].iter().map(move |other| (one, other)));
        let mut family: Vec<_> =
            pairs.filter_map(|(one, other)| compare(one, other, outcome, test)).collect();
        let p_values: Vec<f64> = family.iter().map(|pair| pair.p_value).collect();
        for (pair, corrected) in family.iter_mut().zip(stats::holm(&p_values)) {
            (pair.corrected_p_value, pair.separated) = (corrected, corrected < SIGNIFICANCE);
        }
        all.extend(family);
    }
    all
}

impl Standing<'_> {
    fn rate_of(&self, outcome: Outcome) -> &Rate {
        match outcome {
            Outcome::Clean => &self.clean,
            Outcome::Green => &self.green,
        }
    }
}

/// Unset for two that share no task.
fn compare<'a>(
    one: &Standing<'a>,
    other: &Standing<'a>,
    outcome: Outcome,
    test: Test,
) -> Option<Comparison<'a>> {
    let (own, others) = (&one.rate_of(outcome).by_task, &other.rate_of(outcome).by_task);
    let shared: Vec<_> =
        own.iter().filter_map(|(task, &own)| Some((own, *others.get(task)?))).collect();
    let count = |wanted: Ordering| -> u32 {
        let order = shared.iter().map(|(own, other)| own.rate().partial_cmp(&other.rate()));
        order.map(|order| u32::from(order == Some(wanted))).sum()
    };
    let (wins, losses) = (count(Ordering::Greater), count(Ordering::Less));
    if losses > wins {
        return compare(other, one, outcome, test);
    }
    let &(own, others) = shared.first()?;
    let p_value = match test {
        Test::Sign => stats::sign_test(wins, losses),
        Test::Fisher => stats::fisher_exact(own, others),
    };
    Some(Comparison {
        rate: outcome,
        ahead: one.contestant,
        behind: other.contestant,
        wins,
        losses,
        ties: count(Ordering::Equal),
        test,
        p_value,
        corrected_p_value: p_value,
        separated: false,
    })
}
