//! Replaces a run's grades all at once.
//!
//! New grades gather in `regrading/`, which is laid out as the run is and which no reader looks at.
//! Writing `swap.json` there decides the matter: from then on the run cannot be read until the swap
//! is done, and whoever next locks the run finishes it. Each of its steps can be taken twice.

use std::io;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{FrozenTask, MANIFEST, RunFolder, StoreError, TrialFolder, sync_up_to};
use crate::files::{self, FileContext, FileError};
use crate::record::{Manifest, Run, TaskRecord, TrialId};

const DRAFT_FOLDER: &str = "regrading";
const EARLIER_FOLDER: &str = "earlier-grades";
const SWAP: &str = "swap.json";
/// Beside a task's trials. No contestant's name starts with a dot.
const STAMP: &str = ".task.json";

pub struct Draft {
    run: PathBuf,
    folder: PathBuf,
}

/// Paths from the run's folder.
#[derive(Serialize, Deserialize)]
struct Swap {
    number: usize,
    outgoing: Vec<PathBuf>,
    incoming: Vec<PathBuf>,
}

/// Whether this path within a run is a lock, a draft or a cluster's bookkeeping, and no part of its results.
pub fn is_work_in_progress(path: &Path) -> bool {
    path.starts_with(DRAFT_FOLDER)
        || path.starts_with(RunFolder(PathBuf::new()).jobs_folder())
        || path == Path::new(super::LOCK)
        || !within_grades(path).starts_with("tasks")
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
}

/// A path within a run, as it was before any regrade set it aside.
pub fn within_grades(path: &Path) -> PathBuf {
    path.iter().skip(if path.starts_with(EARLIER_FOLDER) { 2 } else { 0 }).collect()
}

impl RunFolder {
    pub fn draft(&self) -> Draft {
        Draft { run: self.0.clone(), folder: self.0.join(DRAFT_FOLDER) }
    }

    /// For a reader that takes long, and must not write even a lock.
    pub fn load_at_rest(&self) -> Result<Run, StoreError> {
        let (run, _) = self.load()?;
        if run.is_live { Err(StoreError::InUse(self.0.clone())) } else { Ok(run) }
    }
}

impl Draft {
    pub fn task(&self, name: &str) -> FrozenTask {
        FrozenTask::new(&self.folder, name)
    }

    pub fn trial(&self, id: &TrialId) -> TrialFolder {
        TrialFolder::new(&self.folder, id)
    }

    /// Whether the run holds some old grades and some new ones.
    pub(super) fn is_being_swapped(&self) -> bool {
        self.folder.join(SWAP).exists()
    }

    /// The highest number under `earlier-grades`, which tells a reader that a swap came between.
    pub fn latest_number(&self) -> usize {
        let folders = files::list(&self.run.join(EARLIER_FOLDER)).unwrap_or_default();
        let number = |folder: &PathBuf| folder.file_name()?.to_str()?.parse::<u32>().ok();
        folders.iter().filter_map(number).max().unwrap_or(0) as usize
    }

    fn earlier(&self, number: usize) -> PathBuf {
        self.run.join(EARLIER_FOLDER).join(number.to_string())
    }

    pub fn clear_task(&self, name: &str) -> Result<(), FileError> {
        files::remove(&self.folder.join("tasks").join(name))
    }

    /// Keeps the grades of a regrade that was stopped only if they were made of this very task.
    pub fn begin(&self, task: &TaskRecord) -> Result<(), FileError> {
        let trials = self.folder.join("trials").join(&task.name);
        let stamp = trials.join(STAMP);
        let wanted = serde_json::json!([env!("CARGO_PKG_VERSION"), task]);
        if files::read_json::<serde_json::Value>(&stamp).is_ok_and(|stored| stored == wanted) {
            return Ok(());
        }
        files::remove(&stamp)?;
        files::remove(&trials)?;
        files::write_json(&stamp, &wanted)
    }

    /// Puts the new keys of these tasks, the new grades of these trials and the manifest in place.
    pub fn commit(
        &self,
        number: usize,
        manifest: &Manifest,
        tasks: &[&str],
        trials: &[&TrialId],
    ) -> Result<(), FileError> {
        let root = Path::new("");
        let keys = tasks.iter().flat_map(|name| FrozenTask::new(root, name).key_paths());
        let grades = trials.iter().flat_map(|id| TrialFolder::new(root, id).grade_paths());
        let paths: Vec<PathBuf> = keys.chain(grades).collect();
        let in_folder = |folder: &Path| {
            paths.iter().filter(|path| folder.join(path).exists()).cloned().collect()
        };
        let swap =
            Swap { number, outgoing: in_folder(&self.run), incoming: in_folder(&self.folder) };
        files::write_json(&self.folder.join(MANIFEST), manifest)?;
        self.sync()?;
        files::write_json(&self.folder.join(SWAP), &swap)?;
        sync_up_to(&self.run, &self.folder)?;
        self.finish_swap()
    }

    /// Does nothing unless a swap has been decided.
    pub(super) fn finish_swap(&self) -> Result<(), FileError> {
        if !self.is_being_swapped() {
            return Ok(());
        }
        let journal = self.folder.join(SWAP);
        let Swap { number, outgoing, incoming } = files::read_json(&journal)?;
        let leads_out =
            |path: &&PathBuf| path.components().any(|part| !matches!(part, Component::Normal(_)));
        if let Some(path) = outgoing.iter().chain(&incoming).find(leads_out) {
            let problem = format!("{} is not in the run", path.display());
            return Err(io::Error::other(problem)).cannot("read", &journal);
        }
        let earlier = self.earlier(number);
        // Copied, since a folder with no manifest would not be found as a run.
        if !earlier.join(MANIFEST).exists() {
            files::write_whole(&earlier.join(MANIFEST), files::read(&self.run.join(MANIFEST))?)?;
        }
        for path in outgoing.iter().filter(|path| !earlier.join(path).exists()) {
            files::rename(&self.run.join(path), &earlier.join(path))?;
        }
        self.sync()?;
        let incoming = incoming.iter().map(PathBuf::as_path).chain([Path::new(MANIFEST)]);
        for path in incoming.filter(|path| self.folder.join(path).exists()) {
            files::rename(&self.folder.join(path), &self.run.join(path))?;
        }
        self.sync()?;
        files::remove(&journal)
    }

    /// Throws away all that is left here.
    pub fn discard(&self) -> Result<(), FileError> {
        files::remove(&self.folder)
    }

    fn sync(&self) -> Result<(), FileError> {
        let folder = std::fs::File::open(&self.run);
        folder
            .and_then(|folder| crate::kernel::sync_file_system(&folder))
            .cannot("write", &self.run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_that_is_cut_short_after_any_move_is_finished_alike() {
        let moves = [
            ("gone", "earlier-grades/1/gone"),
            ("both", "earlier-grades/1/both"),
            ("regrading/both", "both"),
            ("regrading/added", "added"),
            ("regrading/manifest.json", MANIFEST),
        ];
        for done in 0..=moves.len() {
            let scratch = tempfile::tempdir().unwrap();
            let (run, at) = (RunFolder(scratch.path().to_owned()), |it| scratch.path().join(it));
            for file in ["gone", "both", MANIFEST] {
                files::write(&at(file), "old").unwrap();
            }
            for file in ["regrading/both", "regrading/added", "regrading/manifest.json"] {
                files::write(&at(file), "new").unwrap();
            }
            let swap =
                r#"{"number": 1, "outgoing": ["gone", "both"], "incoming": ["both", "added"]}"#;
            files::write(&at("regrading/swap.json"), swap).unwrap();
            if done > 0 {
                files::write(&at("earlier-grades/1/manifest.json"), "old").unwrap();
            }
            for (from, to) in &moves[..done] {
                files::rename(&at(from), &at(to)).unwrap();
            }
            assert!(run.manifest().unwrap_err().to_string().contains("arena resume"));

            run.lock().unwrap();
            let read = |folder: &Path| {
                ["gone", "both", "added", MANIFEST]
                    .map(|name| std::fs::read_to_string(folder.join(name)).unwrap_or_default())
            };
            assert_eq!(read(run.path()), ["", "new", "new", "new"]);
            assert_eq!(read(&run.draft().earlier(1)), ["old", "old", "", "old"]);
        }
    }
}
