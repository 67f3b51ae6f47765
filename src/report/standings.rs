//! How each contestant did over a whole run, and how far that can be trusted.

mod comparison;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

pub use comparison::{Comparison, Outcome};

use super::tally::{Summary, cost_of};
use crate::record::{Run, Trial, Verdict};
use crate::stats::{self, Count, Interval};

#[derive(Serialize, JsonSchema)]
pub struct Standings<'a> {
    /// How many tasks have a trial that counts.
    pub tasks: usize,
    /// How often each contestant was to attempt each task.
    pub attempts: u32,
    /// How many agents could work at once, and so slow each other down.
    pub agents_at_once: usize,
    /// By clean rate, then by green rate.
    pub contestants: Vec<Standing<'a>>,
    /// Every pair that shares a task, once for each rate.
    pub comparisons: Vec<Comparison<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Standing<'a> {
    pub contestant: &'a str,
    #[serde(skip)]
    pub summary: Summary,
    pub green: Rate,
    pub clean: Rate,
    /// What its graded trials cost, over the clean ones. Null if any of those costs is unknown.
    pub cost_per_clean_usd: Option<f64>,
    /// Of its graded trials. Null if any of those costs is unknown.
    pub mean_cost_usd: Option<f64>,
    /// Of its graded trials, and the agent's time alone.
    pub median_seconds: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "`rate` is its name in the JSON")]
pub struct Rate {
    pub rate: Option<f64>,
    /// Wilson's, clustered by task where there are several.
    pub interval: Option<Interval>,
    /// For some values of k, up to the run's attempts.
    pub of_k: Vec<OfK>,
    #[serde(skip)]
    by_task: BTreeMap<String, Count>,
}

/// Means over the tasks that have at least `k` graded attempts.
#[derive(Serialize, JsonSchema)]
pub struct OfK {
    pub k: u32,
    pub tasks: u32,
    /// pass@k: the chance that one of k attempts succeeds.
    pub any: f64,
    /// pass^k: the chance that all k do.
    pub all: f64,
}

impl<'a> Standings<'a> {
    pub fn of(run: &'a Run) -> Self {
        let attempts = run.manifest.trials.iter().map(|id| id.attempt).max().unwrap_or(1);
        let mut graded: BTreeMap<&str, Vec<&Trial>> = BTreeMap::new();
        for trial in run.trials.iter().filter(|trial| trial.is_rated()) {
            graded.entry(&trial.id.contestant).or_default().push(trial);
        }
        let tasks: BTreeSet<_> = graded.values().flatten().map(|trial| &trial.id.task).collect();
        let standing = |(contestant, summary)| {
            let trials = graded.get(contestant).map_or(&[][..], Vec::as_slice);
            Standing::of(contestant, summary, trials, attempts)
        };
        let mut contestants: Vec<_> =
            Summary::by_contestant(&run.trials).into_iter().map(standing).collect();
        contestants.sort_by(|left, right| {
            let rates = |it: &Standing<'_>| (it.clean.rate, it.green.rate);
            rates(right).partial_cmp(&rates(left)).unwrap_or(std::cmp::Ordering::Equal)
        });
        Self {
            tasks: tasks.len(),
            attempts,
            agents_at_once: run.agents_at_once(),
            comparisons: comparison::of_all_pairs(&contestants, tasks.len()),
            contestants,
        }
    }

    /// Whether a contestant has several trials, so that its rates say more than a verdict does.
    pub fn has_rates(&self) -> bool {
        self.tasks > 1 || self.tasks == 1 && self.attempts > 1
    }
}

impl<'a> Standing<'a> {
    fn of(contestant: &'a str, summary: Summary, graded: &[&Trial], attempts: u32) -> Self {
        let turns = || graded.iter().map(|trial| &trial.turn);
        let cost = cost_of(turns()).filter(|_| turns().all(|turn| turn.usage.cost_usd.is_some()));
        let cost_over = |count: u32| cost.filter(|_| count > 0).map(|cost| cost / f64::from(count));
        let seconds: Vec<f64> = turns().filter_map(|turn| turn.seconds).collect();
        Self {
            contestant,
            green: Rate::of(graded, attempts, Verdict::is_green),
            clean: Rate::of(graded, attempts, |verdict| verdict == Verdict::Clean),
            cost_per_clean_usd: cost_over(summary.clean),
            mean_cost_usd: cost_over(summary.graded),
            median_seconds: stats::median(&seconds),
            summary,
        }
    }
}

impl Rate {
    fn of(graded: &[&Trial], attempts: u32, succeeds: fn(Verdict) -> bool) -> Self {
        let mut by_task: BTreeMap<String, Count> = BTreeMap::new();
        for trial in graded {
            let count = by_task.entry(trial.id.task.clone()).or_default();
            count.hits += u32::from(succeeds(Verdict::of(trial)));
            count.total += 1;
        }
        let counts: Vec<Count> = by_task.values().copied().collect();
        let usual = [1, 2, 3, 5, 10, 20, 50, 100].into_iter().filter(|&k| k < attempts);
        Self {
            rate: counts.iter().copied().sum::<Count>().rate(),
            interval: stats::clustered_wilson(&counts),
            of_k: usual.chain([attempts]).filter_map(|k| OfK::of(k, &counts)).collect(),
            by_task,
        }
    }
}

impl OfK {
    fn of(k: u32, by_task: &[Count]) -> Option<Self> {
        let (mut tasks, mut any, mut all) = (0, 0.0, 0.0);
        for &count in by_task.iter().filter(|count| count.total >= k) {
            tasks += 1;
            any += stats::pass_any_of(k, count)?;
            all += stats::pass_all_of(k, count)?;
        }
        let mean = |sum: f64| sum / f64::from(tasks);
        (tasks > 0).then(|| Self { k, tasks, any: mean(any), all: mean(all) })
    }
}
