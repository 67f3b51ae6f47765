//! The saved patches that did not apply as they are written.

use schemars::JsonSchema;
use serde::Serialize;

use super::Topic;
use crate::record::{Liberty, Run, TrialId};
use crate::report::section::{Block, Section};
use crate::text;

pub const TOPIC: Topic = Topic {
    field: "loosely_applied",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<LooselyApplied<'_>>>,
    json: |run| super::unless_empty(&LooselyApplied::of(run)),
    sections: |run| section(&LooselyApplied::of(run)).into_iter().collect(),
};

const MOST_LISTED: usize = 20;

/// A trial whose saved patch `git apply` would refuse or misread.
#[derive(Serialize, JsonSchema)]
pub struct LooselyApplied<'a> {
    #[serde(flatten)]
    id: &'a TrialId,
    liberties: &'a [Liberty],
}

impl<'a> LooselyApplied<'a> {
    fn of(run: &'a Run) -> Vec<Self> {
        let all =
            run.trials.iter().map(|trial| Self { id: &trial.id, liberties: &trial.turn.liberties });
        all.filter(|trial| !trial.liberties.is_empty()).collect()
    }
}

fn section(trials: &[LooselyApplied<'_>]) -> Option<Section> {
    let line =
        |trial: &LooselyApplied<'_>| format!("{}: {}.", trial.id, text::some_of(trial.liberties));
    let mut blocks = vec![Block::List(trials.iter().take(MOST_LISTED).map(line).collect())];
    let more = trials.len().saturating_sub(MOST_LISTED);
    blocks.extend((more > 0).then(|| Block::Note(format!("`--format json` lists {more} more."))));
    let title = "Patches that were applied loosely".to_owned();
    (!trials.is_empty()).then_some(Section { title, task: None, blocks })
}
