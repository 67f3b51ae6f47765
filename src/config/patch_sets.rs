//! Contestants that are a folder of patches, one for each task, and their published results.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::yaml::{Document, Spanned};
use super::{ConfigError, Contestant, Entrant};
use crate::record::Published;

const ENDINGS: [&str; 2] = ["patch", "diff"];

/// Reads each file of published results once, however many tasks there are.
#[derive(Default)]
pub struct PatchSets {
    results: BTreeMap<PathBuf, BTreeMap<String, WrittenResult>>,
}

struct WrittenResult(Published);

impl<'de> Deserialize<'de> for WrittenResult {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let published = match Value::deserialize(deserializer)? {
            Value::Bool(resolved) => Published::bare(resolved),
            Value::String(word) if word == "resolved" => Published::bare(true),
            Value::String(word) if word == "unresolved" => Published::bare(false),
            fields @ Value::Object(_) => {
                Published::deserialize(fields).map_err(D::Error::custom)?
            }
            other => {
                return Err(D::Error::custom(format!(
                    "{other} is not a published result. Write `resolved` or `unresolved`"
                )));
            }
        };
        Ok(Self(published))
    }
}

/// The file of `patch` or the folder of `patches`. `are_set` says which of those two keys are there.
pub(super) fn find_saved(
    document: &Document,
    written: &Spanned<String>,
    are_set: [bool; 2],
) -> Result<PathBuf, ConfigError> {
    let path = document.existing_path(if are_set[0] { "patch" } else { "patches" }, written)?;
    let problem = match (are_set, path.is_dir()) {
        ([true, true], _) => "a contestant has `patch` or `patches`. Keep one of them.",
        ([true, _], true) => "`patch` names a folder. For a patch for each task, write `patches`.",
        ([false, _], false) => {
            "`patches` names a file, and takes a folder with a TASK.patch for each task. For one \
             patch, write `patch`; for SWE-bench's predictions, run `arena import swebench`."
        }
        _ => return Ok(path),
    };
    Err(document.error_at(written, problem))
}

impl PatchSets {
    /// The contestant as it attempts this task. Unset if it is a folder with no patch for it.
    pub fn for_task(
        &mut self,
        mut contestant: Contestant,
        task: &str,
    ) -> Result<Option<Contestant>, ConfigError> {
        if let Entrant::Patch { path, .. } = &mut contestant.entrant
            && path.is_dir()
        {
            let files = ENDINGS.map(|ending| path.join(format!("{task}.{ending}")));
            let Some(file) = files.into_iter().find(|file| file.is_file()) else { return Ok(None) };
            *path = file;
        }
        if let Some(file) = contestant.published_in.take() {
            contestant.published = self.results_in(&file)?.get(task).map(|result| result.0.clone());
        }
        Ok(Some(contestant))
    }

    fn results_in(&mut self, file: &Path) -> Result<&BTreeMap<String, WrittenResult>, ConfigError> {
        Ok(match self.results.entry(file.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let document = Document::read(file)?;
                // Thousands of failed tests are more values than the YAML reader takes.
                let as_json =
                    serde_json::from_str(&document.lines().collect::<Vec<_>>().join("\n"));
                let results = as_json.or_else(|_| document.parse::<Option<_>>())?;
                new.insert(results.unwrap_or_default())
            }
        })
    }
}
