//! What each task was graded in, and how that differs from the bundle that a run repeats.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Topic, regrades};
use crate::record::{Environment, Run, TaskRecord};
use crate::report::section::{Block, Section};

pub(super) const TOPIC: Topic = Topic {
    field: "environments",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<TaskEnvironment<'_>>>,
    json: |run| super::unless_empty(&of_run(run)),
    sections,
};

/// The environment of one task's grades.
#[derive(Serialize, JsonSchema)]
pub struct TaskEnvironment<'a> {
    task: &'a str,
    #[serde(flatten)]
    environment: &'a Environment,
    /// Null unless the run repeats a bundle.
    differences_from_bundle: Option<Vec<String>>,
}

fn of_run(run: &Run) -> Vec<TaskEnvironment<'_>> {
    run.manifest.tasks.iter().filter_map(of_task).collect()
}

fn of_task(task: &TaskRecord) -> Option<TaskEnvironment<'_>> {
    let environment = task.environment.as_ref()?;
    let bundle = &task.definition["from_bundle"];
    let differences_from_bundle = bundle.is_object().then(|| {
        let then = serde_json::from_value::<Environment>(bundle["environment"].clone());
        let lacks = bundle["lacks"].as_array().into_iter().flatten();
        let lacks = lacks.filter_map(|it| Some(format!("{} lacks {}", task.name, it.as_str()?)));
        let unknown = |_| vec!["the bundle does not record its environment".to_owned()];
        lacks.chain(then.map_or_else(unknown, |then| then.differences(environment))).collect()
    });
    Some(TaskEnvironment { task: &task.name, environment, differences_from_bundle })
}

fn sections(run: &Run) -> Vec<Section> {
    let tasks = of_run(run);
    let repeated: Vec<_> =
        tasks.iter().filter_map(|it| it.differences_from_bundle.as_ref()).collect();
    if repeated.is_empty() {
        return Vec::new();
    }
    let mut blocks = regrades::environment(repeated.into_iter().flatten());
    if blocks.is_empty() {
        blocks.push(Block::Text(
            "Its system, tools and packages are those of the bundle's run.".into(),
        ));
    }
    vec![Section { title: "This run repeats a bundle".to_owned(), task: None, blocks }]
}
