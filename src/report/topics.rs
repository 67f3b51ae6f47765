//! What a run has to say beyond its trials: a file for each topic, which every format shows.

mod catches;
mod cluster;
pub mod combined;
pub mod crossed;
mod environments;
mod liberties;
pub mod panel;
mod published;
pub mod regrades;

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::section::Section;
use crate::record::{Run, Trial};

/// In the order of the report.
const TOPICS: &[Topic] = &[
    catches::TOPIC,
    combined::TOPIC,
    crossed::TOPIC,
    panel::TOPIC,
    published::TOPIC,
    liberties::TOPIC,
    regrades::TOPIC,
    cluster::TOPIC,
    environments::TOPIC,
];

struct Topic {
    /// Its field in the JSON report.
    field: &'static str,
    schema: fn(&mut SchemaGenerator) -> Schema,
    /// Unset where the run has nothing on it.
    json: fn(&Run) -> Option<Value>,
    sections: fn(&Run) -> Vec<Section>,
}

fn unless_empty(items: &[impl serde::Serialize]) -> Option<Value> {
    serde_json::to_value(items).ok().filter(|_| !items.is_empty())
}

pub fn sections(run: &Run) -> Vec<Section> {
    TOPICS.iter().flat_map(|topic| (topic.sections)(run)).collect()
}

/// What the topics say of one trial.
pub fn about(run: &Run, trial: &Trial) -> Vec<Section> {
    let sections = [combined::about, crossed::about, panel::about].map(|about| about(run, trial));
    sections.into_iter().flatten().collect()
}

pub fn json(run: &Run) -> serde_json::Map<String, Value> {
    TOPICS.iter().filter_map(|topic| Some((topic.field.to_owned(), (topic.json)(run)?))).collect()
}

/// Stands for the topics' fields in the report's schema.
pub enum Fields {}

impl JsonSchema for Fields {
    fn schema_name() -> Cow<'static, str> {
        "Topics".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let field = |topic: &Topic| (topic.field.to_owned(), (topic.schema)(generator).to_value());
        let fields: serde_json::Map<String, Value> = TOPICS.iter().map(field).collect();
        json_schema!({"type": "object", "properties": fields})
    }
}
