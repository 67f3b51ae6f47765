//! Which nodes a run's agents worked on, and how many at once. On a cluster `--jobs` is only a
//! ceiling, and it is the agents on one node that slow each other, so both are measured.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Topic;
use crate::record::{Run, Turn, most_at_once};
use crate::report::section::{Block, Cell, Section, Table};
use crate::text;

pub const TOPIC: Topic = Topic {
    field: "cluster",
    schema: schemars::SchemaGenerator::subschema_for::<Cluster>,
    json: |run| serde_json::to_value(of(run)?).ok(),
    sections,
};

/// Where the trials of a run on a cluster took place.
#[derive(Serialize, schemars::JsonSchema)]
pub struct Cluster {
    /// The most agents that worked at one moment, on all nodes together.
    most_at_once: usize,
    nodes: Vec<Node>,
}

/// One machine of the cluster.
#[derive(Serialize, schemars::JsonSchema)]
struct Node {
    name: String,
    /// How many trials had their graded try here.
    trials: usize,
    /// The most agents of this run that worked here at one moment.
    most_at_once: usize,
}

fn of(run: &Run) -> Option<Cluster> {
    let mut turns: BTreeMap<&str, Vec<&Turn>> = BTreeMap::new();
    for turn in run.turns() {
        if let Some(placement) = &turn.placement {
            turns.entry(&placement.node).or_default().push(turn);
        }
    }
    let node = |(name, turns): (&str, Vec<&Turn>)| {
        let graded = run.trials.iter().filter_map(|trial| trial.turn.placement.as_ref());
        Node {
            name: name.to_owned(),
            trials: graded.filter(|placement| placement.node == name).count(),
            most_at_once: most_at_once(turns),
        }
    };
    let nodes: Vec<Node> = turns.into_iter().map(node).collect();
    (!nodes.is_empty()).then(|| Cluster { most_at_once: most_at_once(run.turns()), nodes })
}

fn sections(run: &Run) -> Vec<Section> {
    const MOST_ROWS: usize = 12;
    let Some(Cluster { nodes, .. }) = of(run) else { return Vec::new() };
    let on_one = nodes.iter().map(|node| node.most_at_once).max().filter(|&most| most > 0);
    let on_one = on_one.map(|most| format!(", with up to {} on one", text::counted(most, "agent")));
    let (count, on_one) = (text::counted(nodes.len(), "node"), on_one.unwrap_or_default());
    let summary = format!("Trials ran as Slurm jobs on {count}{on_one}.");
    let row = |node: &Node| {
        let cells = [node.name.clone(), node.trials.to_string(), node.most_at_once.to_string()];
        cells.map(Cell::plain).into()
    };
    let header = ["node", "trials", "agents at once"].map(str::to_owned).into();
    let table = Block::Table(Table { header, rows: nodes.iter().map(row).collect() });
    let table = Some(table).filter(|_| (2..=MOST_ROWS).contains(&nodes.len()));
    let blocks = [Block::Text(summary)].into_iter().chain(table).collect();
    vec![Section { title: "Cluster".to_owned(), task: None, blocks }]
}
