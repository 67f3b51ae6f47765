//! A run as a plain folder. Each file has one writer, and is renamed into place when it is whole.

mod archive;
pub mod cache;
mod crossings;
#[cfg(test)]
mod formats;
mod frozen;
mod inputs;
mod jobs;
mod naming;
mod panel;
mod regrading;
mod trial;

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use serde::Deserialize;

pub use frozen::{FrozenTask, KeyPart, SOURCE_FILE};
pub use jobs::{JobArray, OpenArray};
pub use panel::{PanelFolder, basis_of};
pub use regrading::{Draft, is_work_in_progress, within_grades};
pub use trial::claim::Claim;
pub use trial::{Progress, SavedTurn, TrialFolder};

use crate::config::RUNS_FOLDER;
use crate::files::{self, FileContext, FileError};
use crate::record::{FORMAT, Manifest, Run, TaskRecord, Trial, TrialId};

pub const MANIFEST: &str = "manifest.json";
/// It marks a folder as an unpacked bundle.
pub const BUNDLE_INDEX: &str = "bundle.json";
const LOCK: &str = "run.lock";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} is not empty, and a run is never overwritten. Give --out a new folder.", .0.display())]
    Occupied(PathBuf),
    #[error(
        "{} holds a run, and a run is never overwritten. Go on with it by `arena resume`, or give \
         --out a new folder.",
        .0.display()
    )]
    HoldsRun(PathBuf),
    #[error(
        "another arena is already running in {}. Wait for it, or stop it; `arena report` shows how \
         far it is.",
        .0.display()
    )]
    InUse(PathBuf),
    #[error(
        "Slurm still has jobs that work on {}. Wait for them with `arena resume --executor slurm`, \
         or end them with `scancel {jobs}`.",
        path.display()
    )]
    JobsLive { path: PathBuf, jobs: String },
    #[error(
        "Slurm jobs may be working on this run, and arena cannot ask: {cause}\nIf none is, remove {}.",
        folder.display()
    )]
    JobsUnknown { folder: PathBuf, cause: crate::slurm::SlurmError },
    #[error(
        "the run in {} has not got as far as its first trial. If it was stopped, start it again \
         with `arena run`; the same --out will do.",
        .0.display()
    )]
    Unborn(PathBuf),
    #[error(
        "there is no run under {RUNS_FOLDER}/. Start one with `arena run`, or name a run's folder."
    )]
    NoRuns,
    #[error("{} is not a run: it has no {MANIFEST}. Name the folder that `arena run` printed.", .0.display())]
    NotARun(PathBuf),
    #[error("{} is in format {format}, and this arena reads up to {FORMAT}. Use a newer arena.", path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error("the run has no trial `{name}`. {advice}")]
    NoTrial { name: String, advice: String },
    #[error("`{name}` could be several trials. Name one of them:\n{candidates}")]
    ManyTrials { name: String, candidates: String },
    #[error("the trial {0} has no result yet. `arena resume` finishes a run that was stopped.")]
    NoRecord(TrialId),
    #[error(
        "a regrade has put only some of its grades in place in {}. If it is no longer running, \
         `arena resume` does the rest.",
        .0.display()
    )]
    HalfRegraded(PathBuf),
    #[error(
        "{} is not a run's own folder. If it is a bundle, `report`, `show`, `apply` and `regrade \
         --check` read it, and `arena run BUNDLE --lineup FILE` repeats it.",
        .0.display()
    )]
    NotOwn(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Clone)]
pub struct RunFolder(PathBuf);

/// The right to write to a run. It ends when it is dropped, or with the process.
pub struct RunLock {
    _file: File,
}

impl RunFolder {
    /// Refuses early what `create` would refuse. A run that was killed before it had a manifest has
    /// spent nothing, and leaves its folder vacant.
    pub fn expect_vacant(path: &Path) -> Result<(), StoreError> {
        if Self(path.to_owned()).is_live() {
            Err(StoreError::InUse(path.to_owned()))
        } else if path.join(MANIFEST).exists() && path.join("trials").exists() {
            Err(StoreError::HoldsRun(path.to_owned()))
        } else if !path.exists() || files::list(path)?.is_empty() || is_unborn(path) {
            Ok(())
        } else {
            Err(StoreError::Occupied(path.to_owned()))
        }
    }

    /// At `out`, or else under `runs/` with a name made of the time `started`.
    pub fn create(out: Option<&Path>, started: &str) -> Result<(Self, RunLock), StoreError> {
        if let Some(out) = out {
            return Self::claim(out);
        }
        let name = started.split('.').next().unwrap_or(started).replace('T', "-").replace(':', "");
        let mut path = Path::new(RUNS_FOLDER).join(&name);
        let mut number = 1;
        loop {
            match Self::claim(&path) {
                Err(StoreError::InUse(_) | StoreError::HoldsRun(_) | StoreError::Occupied(_)) => {}
                claimed => return claimed,
            }
            number += 1;
            path.set_file_name(format!("{name}-{number}"));
        }
    }

    fn claim(path: &Path) -> Result<(Self, RunLock), StoreError> {
        Self::expect_vacant(path)?;
        let folder = Self(path.to_owned());
        let lock = folder.lock()?;
        // Of two runs that start at once, the other may have come and gone meanwhile.
        if !is_unborn(path) {
            return Err(StoreError::HoldsRun(path.to_owned()));
        }
        files::remove(&path.join("tasks"))?;
        files::create_folder(&path.join("trials"))?;
        Ok((folder, lock))
    }

    /// A bundle is a stranger's: nothing may be written to it, and none of its commands started.
    pub fn expect_own(&self) -> Result<(), StoreError> {
        if self.0.join(BUNDLE_INDEX).exists() {
            Err(StoreError::NotOwn(self.0.clone()))
        } else {
            Ok(())
        }
    }

    pub fn lock(&self) -> Result<RunLock, StoreError> {
        let lock = self.lock_beside_jobs()?;
        self.expect_no_jobs().map(|()| lock)
    }

    /// Keeps out every other arena but those that Slurm runs.
    pub fn lock_beside_jobs(&self) -> Result<RunLock, StoreError> {
        self.expect_own()?;
        let path = self.0.join(LOCK);
        let file = files::open_lock(&path)?;
        // A report holds the lock for a moment, to learn whether anyone else does.
        for _ in 0..25 {
            match file.try_lock() {
                Ok(()) => {
                    self.draft().finish_swap()?;
                    return Ok(RunLock { _file: file });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(error)) => Err(error).cannot("lock", &path)?,
            }
        }
        Err(StoreError::InUse(self.0.clone()))
    }

    fn is_live(&self) -> bool {
        File::open(self.0.join(LOCK))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
            || self.has_live_jobs()
    }

    /// The run at `path`, or else the one under `runs/` that started last.
    pub fn find(path: Option<&Path>) -> Result<Self, StoreError> {
        if let Some(path) = path {
            return if path.join(MANIFEST).is_file() {
                Ok(Self(path.to_owned()))
            } else if path.is_file() {
                Err(StoreError::NotOwn(path.to_owned()))
            } else if is_unborn(path) {
                Err(StoreError::Unborn(path.to_owned()))
            } else {
                Err(StoreError::NotARun(path.to_owned()))
            };
        }
        let runs = files::list(Path::new(RUNS_FOLDER)).unwrap_or_default().into_iter().map(Self);
        let started = runs.filter_map(|run| Some((run.header().ok()?.started, run)));
        started
            .max_by(|left, right| left.0.cmp(&right.0))
            .map(|(_, run)| run)
            .ok_or(StoreError::NoRuns)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn trial(&self, id: &TrialId) -> TrialFolder {
        TrialFolder::new(&self.0, id)
    }

    pub fn task(&self, name: &str) -> FrozenTask {
        FrozenTask::new(&self.0, name)
    }

    pub fn save_manifest(&self, manifest: &Manifest) -> Result<(), FileError> {
        files::write_json(&self.0.join(MANIFEST), manifest)?;
        let folder = self.0.canonicalize().cannot("find", &self.0)?;
        sync_up_to(folder.parent().unwrap_or(&folder), &folder)
    }

    pub fn manifest(&self) -> Result<Manifest, StoreError> {
        if self.draft().is_being_swapped() {
            return Err(StoreError::HalfRegraded(self.0.clone()));
        }
        let path = self.0.join(MANIFEST);
        let manifest = files::read_json::<Manifest>(&path);
        let format = manifest.as_ref().map_or_else(|_| format_of(&path), |it| Ok(it.format))?;
        if format > FORMAT {
            return Err(StoreError::TooNew { path: self.0.clone(), format });
        }
        let manifest = manifest?;
        // A run may come from anywhere, and its names become paths.
        let names = manifest.trials.iter().flat_map(|id| [&id.task, &id.contestant]);
        let names = names.chain(manifest.tasks.iter().map(|task| &task.name));
        if let Some(name) =
            names.into_iter().find(|name| name.contains('/') || name.starts_with('.'))
        {
            Err(io::Error::other(format!("`{name}` cannot be a name"))).cannot("read", &path)?;
        }
        Ok(manifest)
    }

    /// The run, and the errors of the records that could not be read.
    pub fn load(&self) -> Result<(Run, Vec<FileError>), StoreError> {
        // Asked first, so that a run that ends meanwhile is not taken for one that was stopped.
        let is_live = self.is_live();
        let regrades = self.draft().latest_number();
        let manifest = self.manifest()?;
        let records: Vec<_> =
            manifest.trials.par_iter().map(|id| self.trial(id).record()).collect();
        let (mut unrecorded, mut unreadable) = (Vec::new(), Vec::new());
        let recorded = |(record, id): (Result<Option<Trial>, FileError>, &TrialId)| {
            let trial = record.map_err(|error| unreadable.push(error)).ok().flatten();
            if trial.is_none() {
                unrecorded.extend(self.trial(id).turns());
            }
            trial
        };
        let trials: Vec<_> =
            records.into_iter().zip(&manifest.trials).filter_map(recorded).collect();
        if self.draft().is_being_swapped() || self.draft().latest_number() != regrades {
            return self.load();
        }
        let crossings = self.crossings(&manifest.trials, &mut unreadable);
        let panel = |task: &TaskRecord| self.panel(&task.name).load(&trials, &mut unreadable);
        let panels = manifest.tasks.iter().filter_map(panel).collect();
        Ok((Run { manifest, trials, unrecorded, crossings, panels, is_live }, unreadable))
    }

    fn header(&self) -> Result<Header, FileError> {
        files::read_json(&self.0.join(MANIFEST))
    }
}

/// Whether the folder holds only what a run writes before its manifest.
fn is_unborn(path: &Path) -> bool {
    let is_early = |entry: &PathBuf| {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        [LOCK, "tasks"].contains(&&*name)
            || name.starts_with(".tmp")
            || name == "trials" && files::list(entry).is_ok_and(|trials| trials.is_empty())
    };
    path.join(LOCK).exists() && files::list(path).is_ok_and(|entries| entries.iter().all(is_early))
}

/// A file that was renamed into place outlasts a power cut only once the folders above it are synced.
fn sync_up_to(outermost: &Path, folder: &Path) -> Result<(), FileError> {
    for folder in folder.ancestors().take_while(|folder| folder.starts_with(outermost)) {
        // Some file systems cannot sync a folder, and a folder above the run may be closed to us.
        if let Err(error) = File::open(folder).and_then(|folder| folder.sync_all())
            && !matches!(
                error.kind(),
                io::ErrorKind::InvalidInput
                    | io::ErrorKind::Unsupported
                    | io::ErrorKind::PermissionDenied
            )
        {
            return Err(error).cannot("write", folder);
        }
    }
    Ok(())
}

/// Of a manifest or a bundle's index, even one that this version cannot read.
pub fn format_of(file: &Path) -> Result<u32, FileError> {
    files::read_json(file).map(|header: Header| header.format)
}

/// What a manifest of any format has.
#[derive(Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    started: String,
}
