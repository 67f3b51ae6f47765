//! Opens a bundle, as an archive or already unpacked, once its files match their checksums.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::trust::{self, Grants};
use super::{BundleError, FORMAT, Index, checksums};
use crate::config::Task;
use crate::files::{self, FileContext};
use crate::record::{Manifest, TaskKind, TaskRecord};
use crate::run::{self, Entry};
use crate::store::{self, BUNDLE_INDEX, RunFolder};
use crate::{text, workspace};

pub struct Bundle {
    folder: RunFolder,
    index: Index,
    manifest: Manifest,
    /// As the user gave it.
    path: PathBuf,
    _unpacked: Option<TempDir>,
}

pub fn is_bundle(path: &Path) -> bool {
    path.is_file() && workspace::is_archive(path) || path.join(BUNDLE_INDEX).exists()
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self, BundleError> {
        let refuse = |why: String| BundleError::NotABundle { path: path.to_owned(), why };
        let (root, unpacked) = if path.is_dir() {
            (path.to_owned(), None)
        } else {
            let scratch = tempfile::Builder::new().prefix("arena-bundle-").tempdir();
            let scratch = scratch.cannot("create a folder in", &std::env::temp_dir())?;
            let root = workspace::unpack(&files::read(path)?, "it", scratch.path());
            let root = root.map_err(|error| match error {
                workspace::WorkspaceError::Archive { cause, .. } => {
                    refuse(format!("it cannot be unpacked, and may be cut short ({cause})"))
                }
                workspace::WorkspaceError::ArchiveTooLarge { limit, .. } => {
                    refuse(format!("it would unpack to more than {limit}"))
                }
                other => refuse(other.to_string()),
            })?;
            (root, Some(scratch))
        };
        let root = root.canonicalize().cannot("find", &root)?;
        // A link among the hidden tests would be followed, on this machine.
        let entries = files::walk(&root, |_, _| true)?;
        if let Some((odd, _)) = entries.iter().find(|(_, it)| !it.is_file() && !it.is_dir()) {
            return Err(refuse(format!("{} in it is a link or a device", odd.display())));
        }
        if !root.join(BUNDLE_INDEX).is_file() {
            return Err(refuse(format!("it has no {BUNDLE_INDEX}")));
        }
        // First, since a later format may sum up its files in another way.
        let format = store::format_of(&root.join(BUNDLE_INDEX));
        if let Some(format) = format.ok().filter(|&format| format > FORMAT) {
            return Err(BundleError::TooNew { path: path.to_owned(), format });
        }
        let changes = checksums::changes(&root)?;
        if !changes.is_empty() {
            return Err(BundleError::Altered { path: path.to_owned(), changes });
        }
        let index: Index = files::read_json(&root.join(BUNDLE_INDEX))?;
        let folder = RunFolder::find(Some(&root))?;
        let (manifest, path) = (folder.manifest()?, path.canonicalize().cannot("find", path)?);
        for record in &manifest.tasks {
            trust::expect_safe_source(record)
                .map_err(|why| BundleError::Untrusted { task: record.name.clone(), why })?;
        }
        Ok(Self { folder, index, manifest, path, _unpacked: unpacked })
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    /// Where the answers are, which no sandbox may show.
    pub fn secrets(&self) -> [PathBuf; 2] {
        [self.path.clone(), self.folder.path().to_owned()]
    }

    /// The tasks that have patches to grade. Nothing of the bundle's lineups is ever read.
    pub fn graded_entries(&self, grants: &Grants) -> Result<Vec<Entry>, BundleError> {
        let graded = self.manifest.tasks.iter().filter(|task| task.kind != TaskKind::Question);
        let entry = |record| Ok(Entry { task: self.admit(record, grants)?, lineup: Vec::new() });
        graded.map(entry).collect()
    }

    /// The tasks with these names, or all of them, ready for a new run.
    pub fn tasks(&self, names: &[String], grants: &Grants) -> Result<Vec<Task>, BundleError> {
        let known: Vec<&str> = self.manifest.tasks.iter().map(|task| task.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let advice = text::suggestion(name, &known);
            return Err(BundleError::NoTask { name: name.clone(), advice });
        }
        let is_chosen = |record: &&TaskRecord| names.is_empty() || names.contains(&record.name);
        let ready = |record: &TaskRecord| {
            let frozen = self.folder.task(&record.name);
            let mut task = run::frozen_task(&self.admit(record, grants)?, record, &frozen)?;
            task.hold_to_image(None);
            Ok(task)
        };
        self.manifest.tasks.iter().filter(is_chosen).map(ready).collect()
    }

    fn admit(&self, record: &TaskRecord, grants: &Grants) -> Result<Task, BundleError> {
        let withheld = self.index.withheld.get(&record.name).cloned().unwrap_or_default();
        trust::admit(record, &self.folder, withheld, grants)
            .map_err(|why| BundleError::Untrusted { task: record.name.clone(), why })
    }
}
