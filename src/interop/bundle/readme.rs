//! The README in a bundle.

use super::Index;
use crate::config::{ArchiveLocation, Source};
use crate::record::{Run, TaskRecord};
use crate::text;

pub fn write(run: &Run, index: &Index, file_name: &str) -> String {
    let opening = include_str!("readme.md")
        .replace("{trials}", &text::counted(run.trials.len(), "trial"))
        .replace("{tasks}", &text::counted(run.manifest.tasks.len(), "task"))
        .replace("{version}", &run.manifest.version)
        .replace("{name}", &text::shell_word(file_name));
    let tasks = run.manifest.tasks.iter().map(|task| describe(task, index));
    opening + &tasks.collect::<String>()
}

fn describe(task: &TaskRecord, index: &Index) -> String {
    let source = match serde_json::from_value(task.definition["source"].clone()) {
        Ok(Source::Carried(carried)) => {
            let commit = carried.commit.map(|commit| format!(", from the commit {commit}"));
            format!("`{}`{}", carried.archive.display(), commit.unwrap_or_default())
        }
        Ok(Source::GitUrl { url, rev }) => format!("{url} at {rev}"),
        Ok(Source::Archive { location: ArchiveLocation::Url(url), sha256 }) => {
            format!("{url}, with the sha256 {}", sha256.unwrap_or_default())
        }
        Ok(Source::Image) => "the tree in its image".to_owned(),
        _ => "a question, with no source".to_owned(),
    };
    let image = task.definition["image"]["name"].as_str().map(|name| format!("Image: `{name}`"));
    let environment = task.environment.as_ref().map(|it| format!("Graded in: {}", it.summary()));
    let withheld = index.withheld.get(&task.name).map(|withheld| {
        format!(
            "Withheld: {}. `--env` and `--expose` supply your own",
            withheld.describe().join(", ")
        )
    });
    let details = image.into_iter().chain(environment).chain(withheld);
    let lines = details.map(|detail| format!("  - {detail}\n"));
    [format!("- `{}`: {source}\n", task.name)].into_iter().chain(lines).collect()
}
