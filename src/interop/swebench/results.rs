//! Published results, in each of their shapes, and whose they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::SwebenchError;
use super::input::Model;
use super::instance::Record;
use crate::record::Published;
use crate::text;

/// What one file says of one model.
pub struct Results {
    pub file: PathBuf,
    pub model: Option<String>,
    pub by_instance: BTreeMap<String, Published>,
    /// Whether it names only what was resolved, so that all else was not.
    pub is_exhaustive: bool,
}

/// From a per-instance report, or from a prediction that carries its own result.
pub fn of_record(record: &Record) -> Result<Option<Published>, String> {
    let written = match record.get("resolved") {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(word)) => word.to_lowercase(),
        Some(other) => other.to_string(),
    };
    let resolved = match written.as_str() {
        "true" | "1" | "1.0" => true,
        "false" | "0" | "0.0" => false,
        _ => return Err(format!("`resolved` must be true or false, and is {written}.")),
    };
    let lists = ["FAIL_TO_PASS", "PASS_TO_PASS"].into_iter();
    let failures = lists.filter_map(|list| record.get("tests_status")?[list]["failure"].as_array());
    let is_broken = record.get("infra_failure") == Some(&Value::Bool(true));
    let applied = record.get("patch_successfully_applied").and_then(Value::as_bool);
    Ok(Some(Published {
        resolved,
        tested: applied.map(|applied| applied && !is_broken),
        failed: failures.flatten().filter_map(Value::as_str).map(str::to_owned).collect(),
    }))
}

impl Results {
    /// From the harness's summary of a run, or the leaderboard's `results.json`.
    pub fn of_summary(file: &Path, record: &Record) -> Option<Self> {
        let ids = |key: &str| Some(record.get(key)?.as_array()?.iter().filter_map(Value::as_str));
        let resolved = ids("resolved_ids").or_else(|| ids("resolved"))?;
        let untested = Published { tested: Some(false), ..Published::bare(false) };
        let mut by_instance = BTreeMap::new();
        for (key, published) in [
            ("unresolved_ids", &Published::bare(false)),
            ("empty_patch_ids", &Published::bare(false)),
            ("error_ids", &untested),
            ("infra_failure_ids", &untested),
            ("no_apply", &untested),
        ] {
            by_instance.extend(
                ids(key).into_iter().flatten().map(|id| (id.to_owned(), published.clone())),
            );
        }
        by_instance.extend(resolved.map(|id| (id.to_owned(), Published::bare(true))));
        let is_exhaustive = !record.contains_key("unresolved_ids");
        Some(Self { file: file.to_owned(), model: None, by_instance, is_exhaustive })
    }

    /// Gives each result to its prediction. Says which of them contradict an earlier one.
    pub fn assign(self, models: &mut [Model]) -> Result<Vec<String>, SwebenchError> {
        let place = self.owner(models)?;
        let model = &mut models[place];
        let mut contradicted = Vec::new();
        let mut results = self.by_instance;
        if self.is_exhaustive {
            for id in model.predictions.keys() {
                results.entry(id.clone()).or_default();
            }
        }
        for (id, new) in results {
            let Some(prediction) = model.predictions.get_mut(&id) else { continue };
            match &prediction.published {
                Some(old) if old.resolved != new.resolved => {
                    contradicted.push(format!("{id}/{}", model.name));
                }
                Some(old) if old.tested.is_some() && new.failed.is_empty() => continue,
                _ => {}
            }
            prediction.published = Some(new);
        }
        Ok(contradicted)
    }

    /// Reports and summaries do not name their model, but the harness puts it in their paths.
    fn owner(&self, models: &[Model]) -> Result<usize, SwebenchError> {
        let path = std::path::absolute(&self.file).unwrap_or_else(|_| self.file.clone());
        // The deepest part of the path that is a name, and then the longest name.
        let naming = |name: &str| {
            let starts = |part: &str| {
                part.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
            parts.iter().rposition(|part| starts(part)).map(|depth| (depth, name.len()))
        };
        let score = |model: &Model| {
            let files = || model.files.iter().filter_map(|file| std::path::absolute(file).ok());
            let nearness =
                files().map(|file| file.iter().zip(&path).take_while(|(a, b)| a == b).count());
            let by_file =
                files().filter_map(|file| naming(&file.file_stem()?.to_string_lossy())).max();
            let is_stated = self.model.as_ref() == Some(&model.given_name);
            let by_name = naming(&model.given_name.replace('/', "__")).max(naming(&model.name));
            (is_stated, by_name, by_file, nearness.max())
        };
        let scores: Vec<_> = models.iter().map(score).collect();
        let best = scores.iter().max();
        let mut owners = (0..models.len()).filter(|&place| Some(&scores[place]) == best);
        let names: Vec<&str> = models.iter().map(|model| model.name.as_str()).collect();
        let is_anothers = self.model.is_some() && best.is_some_and(|best| !best.0);
        let problem = match (owners.next(), owners.next()) {
            (None, _) => {
                "it holds results, and no file holds their predictions. Add that file.".to_owned()
            }
            (Some(_), _) if is_anothers => format!(
                "it holds results of {}, and the predictions are of {}. Add that model's, or leave this file out.",
                self.model.as_deref().unwrap_or_default(),
                text::some_of(&names)
            ),
            (Some(only), None) => return Ok(only),
            _ => format!(
                "it holds results, and could be those of {}. Name it for its model, as in {}.results.json, \
                 or put it in a folder of that name.",
                text::some_of(&names),
                names[0]
            ),
        };
        Err(SwebenchError::InFile { path: self.file.clone(), problem })
    }
}
