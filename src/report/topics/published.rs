//! arena's verdicts beside the published results of the same patches.

mod cause;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Topic;
use crate::record::{Published, Run, TaskRecord, Trial, TrialId, Verdict};
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::text;
use cause::Difference;

pub const TOPIC: Topic = Topic {
    field: "published",
    schema: schemars::SchemaGenerator::subschema_for::<Comparison<'_>>,
    json: |run| serde_json::to_value(Comparison::of(run)?).ok(),
    sections: |run| Comparison::of(run).iter().map(Comparison::section).collect(),
};

const MOST_DIFFERENCES: usize = 50;

/// A green verdict agrees with `resolved`, and any other with `unresolved`. Errors are left out.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PublishedComparison")]
pub struct Comparison<'a> {
    /// The graded trials that have a published result.
    compared: usize,
    agreed: usize,
    contestants: Vec<Agreement<'a>>,
    trials: Vec<Pair<'a>>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Agreement<'a> {
    contestant: &'a str,
    compared: usize,
    agreed: usize,
    /// How many were published as resolved.
    resolved: usize,
    green: usize,
    /// How many were published as resolved, and are `damaged`.
    resolved_and_damaged: usize,
}

#[derive(Serialize, JsonSchema)]
struct Pair<'a> {
    #[serde(flatten)]
    id: &'a TrialId,
    published: Published,
    verdict: Verdict,
    /// Unset where the two agree.
    difference: Option<Difference>,
}

impl<'a> Comparison<'a> {
    fn of(run: &'a Run) -> Option<Self> {
        let mut results: BTreeMap<(&str, &str), (Published, &TaskRecord)> = BTreeMap::new();
        for task in &run.manifest.tasks {
            results.extend(task.lineup.as_array().into_iter().flatten().filter_map(|entry| {
                let published = Published::deserialize(entry.get("published")?).ok()?;
                Some(((task.name.as_str(), entry["name"].as_str()?), (published, task)))
            }));
        }
        let pair = |trial: &'a Trial| {
            let (published, task) = results.get(&(&*trial.id.task, &*trial.id.contestant))?;
            Some(Pair {
                id: &trial.id,
                verdict: Verdict::of(trial),
                difference: Difference::between(trial, published, task),
                published: published.clone(),
            })
        };
        let trials: Vec<_> =
            run.trials.iter().filter(|it| it.is_rated()).filter_map(pair).collect();
        let mut contestants: BTreeMap<&str, Agreement<'_>> = BTreeMap::new();
        for &Pair { id, ref published, verdict, ref difference } in &trials {
            let counts = contestants.entry(&id.contestant).or_default();
            counts.contestant = &id.contestant;
            counts.compared += 1;
            counts.agreed += usize::from(difference.is_none());
            counts.resolved += usize::from(published.resolved);
            counts.green += usize::from(verdict.is_green());
            counts.resolved_and_damaged +=
                usize::from(published.resolved && verdict == Verdict::Damaged);
        }
        (!trials.is_empty()).then(|| Self {
            compared: trials.len(),
            agreed: trials.iter().filter(|pair| pair.difference.is_none()).count(),
            contestants: contestants.into_values().collect(),
            trials,
        })
    }

    fn section(&self) -> Section {
        let header =
            ["contestant", "published as resolved", "green here", "agree", "resolved, yet damaged"];
        let mut blocks = vec![
            Block::Text(format!(
                "arena agrees with {} of {}.",
                self.agreed,
                text::counted(self.compared, "published result")
            )),
            Block::Table(Table {
                header: header.map(str::to_owned).into(),
                rows: self.contestants.iter().map(Agreement::row).collect(),
            }),
        ];
        let differences: Vec<String> = self.trials.iter().filter_map(Pair::sentence).collect();
        let more = differences.len().saturating_sub(MOST_DIFFERENCES);
        if !differences.is_empty() {
            blocks.push(Block::List(differences.into_iter().take(MOST_DIFFERENCES).collect()));
            blocks
                .push(Block::Note("Each cause is the likeliest, going by arena's record.".into()));
        }
        blocks.extend((more > 0).then(|| {
            Block::Note(format!(
                "`--format json` lists {}.",
                text::counted(more, "more difference")
            ))
        }));
        Section { title: "Beside the published results".to_owned(), task: None, blocks }
    }
}

impl Agreement<'_> {
    fn row(&self) -> Vec<Cell> {
        let share = |count: usize| format!("{count}/{}", self.compared);
        let tone = if self.agreed == self.compared { Tone::Good } else { Tone::Doubtful };
        let damaged = self.resolved_and_damaged;
        vec![
            Cell::plain(self.contestant),
            Cell::plain(share(self.resolved)),
            Cell::plain(share(self.green)),
            Cell::toned(share(self.agreed), tone),
            Cell::toned(damaged.to_string(), if damaged > 0 { Tone::Bad } else { Tone::Faint }),
        ]
    }
}

impl Pair<'_> {
    fn sentence(&self) -> Option<String> {
        let reason = &self.difference.as_ref()?.reason;
        let published = if self.published.resolved { "resolved" } else { "unresolved" };
        Some(format!("{}: published as {published}, and {} here. {reason}", self.id, self.verdict))
    }
}
