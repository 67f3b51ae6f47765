//! A task's trials as a table, best first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::phrases::{dollars, duration, hidden_cell, own_cell};
use super::section::Table;
use super::tally::{Facts, OwnCounts, cost_of};
use crate::record::{Run, Trial, Verdict};

pub struct Listing<'a> {
    pub task: &'a str,
    pub trials: Vec<&'a Trial>,
    has_attempts: bool,
}

impl<'a> Listing<'a> {
    /// One for each task, in the run's order.
    pub fn of(run: &'a Run) -> Vec<Self> {
        let has_attempts = run.manifest.trials.iter().any(|id| id.attempt > 1);
        let mut by_task: BTreeMap<&str, Vec<&Trial>> = BTreeMap::new();
        for trial in &run.trials {
            by_task.entry(&trial.id.task).or_default().push(trial);
        }
        let listing = |task: &'a str| {
            let mut trials = by_task.remove(task).unwrap_or_default();
            let lineup: Vec<&str> = trials.iter().map(|trial| &*trial.id.contestant).collect();
            trials.sort_by_cached_key(|trial| {
                let place = lineup.iter().position(|name| *name == trial.id.contestant);
                (Reverse(Verdict::of(trial)), place)
            });
            Self { task, trials, has_attempts }
        };
        run.manifest.tasks.iter().map(|task| task.name.as_str()).map(listing).collect()
    }

    pub fn label(&self, trial: &Trial) -> String {
        let attempt = self.has_attempts.then(|| format!("@{}", trial.id.attempt));
        format!("{}{}", trial.id.contestant, attempt.unwrap_or_default())
    }

    /// A row for each trial, in order. Its second column is the verdict.
    pub fn table(&self) -> Table {
        let row = |trial: &&Trial| {
            let (verdict, facts) = (Verdict::of(trial), Facts::of(trial));
            // An agent that never got to work has not scored zero.
            let answers =
                facts.answers.filter(|_| verdict != Verdict::Error || !facts.files.is_empty());
            let own = answers.and_then(|answers| answers.own.as_ref());
            let answer = trial.known_message().and(trial.answer());
            let retries = trial.earlier_tries.len();
            [
                Some(self.label(trial)),
                Some(verdict.to_string()),
                answers.and_then(hidden_cell),
                own.map(|own| own_cell(&OwnCounts::of(own))),
                answer.map(|answer| answer.split_whitespace().count().to_string()),
                facts.answers.map(|_| facts.files.len().to_string()),
                trial.turn.steps.map(|steps| steps.to_string()),
                trial.turn.tool_calls.map(|calls| calls.to_string()),
                (retries > 0).then(|| retries.to_string()),
                trial.turn.seconds.map(duration),
                cost_of(trial.turns()).map(dollars),
            ]
        };
        let header = [
            "contestant",
            "verdict",
            "hidden tests",
            "own tests",
            "words",
            "files",
            "steps",
            "tool calls",
            "retries",
            "time",
            "cost",
        ];
        Table::of_known(header, &self.trials.iter().map(row).collect::<Vec<_>>())
    }
}
