//! Writes a run's patches as predictions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::SwebenchError;
use crate::files::{self, FileContext};
use crate::record::{Run, Trial};
use crate::store::RunFolder;
use crate::text;

#[derive(Serialize)]
struct Line<'a> {
    instance_id: &'a str,
    model_name_or_path: &'a str,
    model_patch: &'a str,
}

pub struct Exported {
    /// Each with its number of predictions.
    pub files: Vec<(PathBuf, usize)>,
    pub notes: Vec<String>,
}

/// A file for each contestant and attempt, since the harness keeps one prediction for an instance.
/// `output` is their folder, or the file itself where there is only one.
pub fn export(run: &Run, folder: &RunFolder, output: &Path) -> Result<Exported, SwebenchError> {
    let with_patches = run.trials.iter().filter(|trial| !trial.is_of_question());
    let (graded, errors): (Vec<&Trial>, Vec<&Trial>) = with_patches
        .partition(|trial| trial.turn.ending_is_own() && folder.trial(&trial.id).patch().is_ok());
    let mut sets: BTreeMap<(&str, u32), Vec<Vec<u8>>> = BTreeMap::new();
    let mut not_text = Vec::new();
    for Trial { id, .. } in graded {
        let patch = folder.trial(id).patch()?;
        let model_patch = String::from_utf8_lossy(&patch);
        not_text.extend((model_patch.as_bytes() != patch).then_some(id));
        let line = Line {
            instance_id: &id.task,
            model_name_or_path: &id.contestant,
            model_patch: &model_patch,
        };
        let line = serde_json::to_vec(&line).cannot("write", output)?;
        sets.entry((&id.contestant, id.attempt)).or_default().push([line, b"\n".to_vec()].concat());
    }
    let is_file =
        !output.is_dir() && output.extension().is_some_and(|it| it == "jsonl" || it == "json");
    let problem = if sets.is_empty() {
        Some("the run has no trial that left a patch.".to_owned())
    } else if is_file && sets.len() > 1 {
        Some(format!(
            "there are {} files to write, one for each contestant and attempt. Give --output a folder.",
            sets.len()
        ))
    } else {
        let is_json = is_file && output.extension().is_some_and(|it| it == "json");
        is_json.then(|| {
            "the harness reads JSON Lines only from a .jsonl file. Give --output such a name."
                .to_owned()
        })
    };
    problem.map_or(Ok(()), |problem| Err(SwebenchError::Usage(problem)))?;

    let mut written = Vec::new();
    for ((contestant, attempt), lines) in sets {
        let path = if is_file {
            output.to_owned()
        } else {
            output.join(format!("{contestant}.{attempt}.jsonl"))
        };
        files::write(&path, lines.concat())?;
        written.push((path, lines.len()));
    }
    let unfinished = errors.iter().map(|trial| &trial.id).chain(run.missing()).collect();
    let lists = [
        ("Left out, as they are unfinished or ended in an error", unfinished),
        (
            "JSON cannot hold text that is not UTF-8, so these patches are altered and may not apply",
            not_text,
        ),
    ];
    let notes = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    let mut notes: Vec<_> =
        notes.map(|(heading, ids)| format!("{heading}: {}.", text::some_of(&ids))).collect();
    let skipped: Vec<_> = run.manifest.skipped.iter().map(|it| &it.task).collect();
    if !skipped.is_empty() {
        notes.push(format!("Left out, as the run skipped them: {}.", text::some_of(&skipped)));
    }
    Ok(Exported { files: written, notes })
}
