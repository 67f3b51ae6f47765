//! The standings as tables and sentences.

use super::comparison::MOST_COMPARED;
use super::comparison::Outcome;
use super::{Rate, Standing, Standings};
use crate::report::phrases::{UNKNOWN, causes, dollars, duration, percent};
use crate::report::section::{Block, Cell, Table};
use crate::text;

impl Standings<'_> {
    /// All that there is to say, for a format that draws no chart.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Table(self.table())];
        blocks.extend(self.attempts_table().map(Block::Table));
        let separations = self.separations();
        blocks.extend((!separations.is_empty()).then_some(Block::List(separations)));
        let cautions: Vec<_> = self.inseparable().into_iter().chain(self.snapshot()).collect();
        blocks.extend((!cautions.is_empty()).then(|| Block::Text(cautions.join(" "))));
        blocks.extend(self.method().map(Block::Note));
        blocks
    }

    pub fn table(&self) -> Table {
        let row = |standing: &Standing<'_>| {
            let summary = &standing.summary;
            [
                Some(standing.contestant.to_owned()),
                Some(summary.graded.to_string()),
                share(summary.green, &standing.green),
                range(&standing.green),
                share(summary.clean, &standing.clean),
                range(&standing.clean),
                (summary.retries > 0).then(|| summary.retries.to_string()),
                standing.median_seconds.map(duration),
                summary.cost_usd.map(dollars),
                standing.cost_per_clean_usd.map(dollars),
                Some(match summary.errors {
                    0 => "0".to_owned(),
                    errors => format!("{errors} ({})", causes(summary)),
                }),
            ]
        };
        let header = [
            "contestant",
            "graded",
            "green",
            "interval",
            "clean",
            "interval",
            "retries",
            "median time",
            "cost",
            "per clean fix",
            "errors",
        ];
        Table::of_known(header, &self.contestants.iter().map(row).collect::<Vec<_>>())
    }

    /// pass@k and pass^k, where k is the run's number of attempts.
    pub fn attempts_table(&self) -> Option<Table> {
        let k = self.attempts;
        let tasks_of = |standing: &Standing<'_>| {
            standing.green.of_k.iter().find(|of_k| of_k.k == k).map_or(0, |of_k| of_k.tasks)
        };
        let has_gaps = self.contestants.iter().any(|it| tasks_of(it) as usize != self.tasks);
        let row = |standing: &Standing<'_>| {
            let [green, clean] = [&standing.green, &standing.clean]
                .map(|rate| rate.of_k.iter().find(|of_k| of_k.k == k));
            let shares = [green, clean].into_iter().flat_map(|of_k| {
                [of_k.map(|of_k| of_k.any), of_k.map(|of_k| of_k.all)]
                    .map(|share| share.map_or(UNKNOWN.to_owned(), percent))
            });
            let tasks = has_gaps.then(|| tasks_of(standing).to_string());
            let cells = [standing.contestant.to_owned()].into_iter().chain(shares).chain(tasks);
            cells.map(Cell::plain).collect()
        };
        let measures = ["green pass@", "green pass^", "clean pass@", "clean pass^"];
        let header = ["contestant".to_owned()]
            .into_iter()
            .chain(measures.map(|measure| format!("{measure}{k}")))
            .chain(has_gaps.then(|| format!("tasks with {k} graded")));
        (k > 1).then(|| Table {
            header: header.collect(),
            rows: self.contestants.iter().map(row).collect(),
        })
    }

    /// A sentence for each contestant that the data puts ahead of others.
    pub fn separations(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (outcome, word) in [(Outcome::Clean, "clean"), (Outcome::Green, "green")] {
            for Standing { contestant, .. } in &self.contestants {
                let pairs = self.comparisons.iter().filter(|pair| pair.separated);
                let behind: Vec<_> = pairs
                    .filter(|pair| pair.rate == outcome && pair.ahead == *contestant)
                    .map(|pair| format!("`{}` ({})", pair.behind, p_value(pair.corrected_p_value)))
                    .collect();
                if !behind.is_empty() {
                    let behind = behind.join(", ");
                    sentences.push(format!("`{contestant}` is {word} more often than {behind}."));
                }
            }
        }
        sentences
    }

    /// What the data cannot tell apart.
    pub fn inseparable(&self) -> Option<String> {
        /// With fewer, a contestant that wins every task still has a p-value above 0.05.
        const FEWEST_TASKS: usize = 6;
        if self.contestants.len() > MOST_COMPARED {
            return Some(format!(
                "With more than {MOST_COMPARED} contestants, no pair is compared."
            ));
        }
        if self.comparisons.iter().all(|pair| pair.separated) {
            return None;
        }
        let whom = match (self.comparisons.iter().any(|pair| pair.separated), &*self.contestants) {
            (true, _) => "The data cannot separate them in any other way.".to_owned(),
            (false, [one, other]) => {
                format!("The data cannot separate `{}` and `{}`.", one.contestant, other.contestant)
            }
            (false, _) => "The data cannot separate any two contestants.".to_owned(),
        };
        Some(if (2..FEWEST_TASKS).contains(&self.tasks) {
            format!("{whom} That takes at least {FEWEST_TASKS} tasks.")
        } else {
            whom
        })
    }

    /// The warning that goes with a single attempt.
    pub fn snapshot(&self) -> Option<String> {
        let at = if self.tasks > 1 { " at each task" } else { "" };
        (self.attempts == 1 && !self.comparisons.is_empty())
            .then(|| format!("One attempt{at} is a snapshot, not a ranking."))
    }

    /// What to know about every time in the report.
    pub fn timing(&self) -> Option<String> {
        let has_times = self.contestants.iter().any(|it| it.median_seconds.is_some());
        has_times.then(|| match self.agents_at_once {
            1 => "Times were taken with one agent at a time.".to_owned(),
            agents => format!("Times were taken with up to {agents} agents at once."),
        })
    }

    /// How the intervals and the p-values were worked out.
    pub fn method(&self) -> Option<String> {
        let (intervals, test) = match self.tasks {
            0 => return None,
            1 => ("on this task alone".to_owned(), "Fisher's exact test"),
            tasks => (
                format!("clustered by task over {}", text::counted(tasks, "task")),
                "a sign test, paired by task",
            ),
        };
        let mut method = format!("Intervals are Wilson's, at 95%, {intervals}.");
        if !self.comparisons.is_empty() {
            method =
                format!("{method} Contestants are compared by {test}, with Holm's correction.");
        }
        if self.attempts > 1 {
            method +=
                " pass@k is the chance that one of k attempts succeeds, and pass^k that all do.";
        }
        Some(method)
    }
}

fn share(count: u32, rate: &Rate) -> Option<String> {
    rate.rate.map(|rate| format!("{count} ({})", percent(rate)))
}

fn range(rate: &Rate) -> Option<String> {
    let interval = rate.interval?;
    Some(format!("{}-{}", percent(interval.low).trim_end_matches('%'), percent(interval.high)))
}

fn p_value(value: f64) -> String {
    if value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {value:.3}") }
}
