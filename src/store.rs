//! A run as a plain folder. Each file has one writer, and is renamed into place when it is whole.

pub mod cache;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

use crate::config::RUNS_FOLDER;
use crate::files::{self, FileContext, FileError};
use crate::record::{FORMAT, Manifest, Run, Trial, TrialId, Turn};

const MANIFEST: &str = "manifest.json";
const RECORD: &str = "record.json";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} is not empty, and a run is never overwritten. Give --out a new folder.", .0.display())]
    Occupied(PathBuf),
    #[error(
        "there is no run under {RUNS_FOLDER}/. Start one with `arena run`, or name a run's folder."
    )]
    NoRuns,
    #[error("{} is not a run: it has no {MANIFEST}. Name the folder that `arena run` printed.", .0.display())]
    NotARun(PathBuf),
    #[error("{} is in format {format}, and this arena reads up to {FORMAT}. Use a newer arena.", path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error(transparent)]
    File(#[from] FileError),
}

/// The task's own files, as they were when the run started.
pub struct FrozenTask<'a> {
    pub name: &'a str,
    pub brief: &'a str,
    pub hidden_tests: &'a [u8],
    pub reference: Option<&'a [u8]>,
}

#[derive(Clone)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// Refuses early what `create` would refuse.
    pub fn expect_vacant(path: &Path) -> Result<(), StoreError> {
        let is_vacant = !path.exists() || files::list(path)?.is_empty();
        if is_vacant { Ok(()) } else { Err(StoreError::Occupied(path.to_owned())) }
    }

    /// At `out`, or else under `runs/` with a name made of the time `started`.
    pub fn create(out: Option<&Path>, started: &str) -> Result<Self, StoreError> {
        if let Some(out) = out {
            Self::expect_vacant(out)?;
            return Self::claim(out)?.ok_or_else(|| StoreError::Occupied(out.to_owned()));
        }
        let name = started.split('.').next().unwrap_or(started).replace('T', "-").replace(':', "");
        let mut path = Path::new(RUNS_FOLDER).join(&name);
        for number in 2.. {
            if let Some(folder) = Self::claim(&path)? {
                return Ok(folder);
            }
            path.set_file_name(format!("{name}-{number}"));
        }
        Err(StoreError::Occupied(path))
    }

    /// Of two runs that start at once, only one can create this folder.
    fn claim(path: &Path) -> Result<Option<Self>, FileError> {
        files::create_folder(path)?;
        match fs::create_dir(path.join("trials")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            created => created.cannot("create", path).map(|()| Some(Self(path.to_owned()))),
        }
    }

    /// The run at `path`, or else the one under `runs/` that started last.
    pub fn find(path: Option<&Path>) -> Result<Self, StoreError> {
        if let Some(path) = path {
            return if path.join(MANIFEST).is_file() {
                Ok(Self(path.to_owned()))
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

    /// Where a trial's transcript and logs go.
    pub fn trial_folder(&self, id: &TrialId) -> PathBuf {
        self.0.join("trials").join(&id.task).join(&id.contestant).join(id.attempt.to_string())
    }

    pub fn save_manifest(&self, manifest: &Manifest) -> Result<(), FileError> {
        files::write_json(&self.0.join(MANIFEST), manifest)
    }

    pub fn save_task(&self, task: &FrozenTask<'_>) -> Result<(), FileError> {
        let folder = self.0.join("tasks").join(task.name);
        files::write_whole(&folder.join("brief.md"), task.brief)?;
        files::write_whole(&folder.join("hidden-tests.patch"), task.hidden_tests)?;
        task.reference
            .map_or(Ok(()), |patch| files::write_whole(&folder.join("reference.patch"), patch))
    }

    pub fn save_patch(&self, id: &TrialId, patch: &[u8]) -> Result<(), FileError> {
        files::write_whole(&self.trial_folder(id).join("changes.patch"), patch)
    }

    /// With the patch, this is all that grading needs, so nothing paid for waits on it.
    pub fn save_turn(&self, id: &TrialId, turn: &Turn) -> Result<(), FileError> {
        files::write_json(&self.trial_folder(id).join("turn.json"), turn)
    }

    pub fn save_trial(&self, trial: &Trial) -> Result<(), FileError> {
        files::write_json(&self.trial_folder(&trial.id).join(RECORD), trial)
    }

    /// The run, and the errors of the records that could not be read.
    pub fn load(&self) -> Result<(Run, Vec<FileError>), StoreError> {
        let format = self.header()?.format;
        if format > FORMAT {
            return Err(StoreError::TooNew { path: self.0.clone(), format });
        }
        let manifest: Manifest = files::read_json(&self.0.join(MANIFEST))?;
        let (mut trials, mut unreadable) = (Vec::new(), Vec::new());
        for id in &manifest.trials {
            match files::read_json(&self.trial_folder(id).join(RECORD)) {
                Ok(trial) => trials.push(trial),
                Err(error) if error.cause.kind() == io::ErrorKind::NotFound => {}
                Err(error) => unreadable.push(error),
            }
        }
        Ok((Run { manifest, trials }, unreadable))
    }

    fn header(&self) -> Result<Header, FileError> {
        files::read_json(&self.0.join(MANIFEST))
    }
}

/// What a manifest of any format has.
#[derive(Deserialize)]
struct Header {
    format: u32,
    #[serde(default)]
    started: String,
}
