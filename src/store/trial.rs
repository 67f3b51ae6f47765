//! One trial's folder. Its files are written in an order that makes sense wherever a kill cuts it:
//! the patch, then the turn, then the record.

pub(super) mod claim;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::sync_up_to;
use crate::files::{self, FileContext, FileError};
use crate::record::{SandboxKind, TRAJECTORY_FILE, Trajectory, Trial, TrialId, Turn, Verdict};

const PATCH: &str = "changes.patch";
const TURN: &str = "turn.json";
const RECORD: &str = "record.json";
const LOGS: &str = "logs";
const TRIES: &str = "tries";
/// Under `TRIES`, where a try's files gather before they get their number.
const MOVING: &str = "moving";

/// With the patch, this is all that grading needs.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedTurn {
    #[serde(flatten)]
    pub turn: Turn,
    /// The agent's. A resume may grade in another.
    #[serde(default)]
    pub sandbox: Option<SandboxKind>,
}

/// How far a trial has come.
pub enum Progress {
    Unplayed,
    Ungraded(Box<SavedTurn>),
    Done,
}

pub struct TrialFolder {
    id: TrialId,
    run: PathBuf,
    path: PathBuf,
}

impl TrialFolder {
    pub(super) fn new(run: &Path, id: &TrialId) -> Self {
        let path = run.join("trials").join(&id.task).join(&id.contestant);
        Self { id: id.clone(), run: run.to_owned(), path: path.join(id.attempt.to_string()) }
    }

    /// Where the agent's output goes.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the test runs' output goes.
    pub fn logs(&self) -> PathBuf {
        self.path.join(LOGS)
    }

    /// Also makes the transcript last, since no turn may outlive the files that it speaks of.
    pub fn save_patch(&self, patch: &[u8]) -> Result<(), FileError> {
        files::write_whole(&self.path.join(PATCH), patch)?;
        for file in files::list(&self.path)?.iter().filter(|path| path.is_file()) {
            File::open(file).and_then(|file| file.sync_data()).cannot("write", file)?;
        }
        sync_up_to(&self.run, &self.path)
    }

    pub fn save_turn(&self, turn: &SavedTurn) -> Result<(), FileError> {
        files::write_json(&self.path.join(TURN), turn)?;
        sync_up_to(&self.path, &self.path)
    }

    pub fn save_record(&self, trial: &Trial) -> Result<(), FileError> {
        files::write_json(&self.record_path(), trial)?;
        sync_up_to(&self.path, &self.path)
    }

    pub fn patch(&self) -> Result<Vec<u8>, FileError> {
        files::read(&self.path.join(PATCH))
    }

    /// Unset where there is none, as for a saved patch.
    pub fn trajectory(&self) -> Option<Trajectory> {
        files::read_json(&self.path.join(TRAJECTORY_FILE)).ok()
    }

    pub fn has_patch(&self) -> bool {
        self.path.join(PATCH).is_file()
    }

    pub fn saved_turn(&self) -> Option<SavedTurn> {
        files::read_json(&self.path.join(TURN)).ok()
    }

    pub(super) fn record_path(&self) -> PathBuf {
        self.path.join(RECORD)
    }

    /// All that a regrade replaces.
    pub(super) fn grade_paths(&self) -> [PathBuf; 2] {
        [self.record_path(), self.logs()]
    }

    /// Unset where there is none yet.
    pub fn record(&self) -> Result<Option<Trial>, FileError> {
        let path = self.record_path();
        match files::read_json::<Trial>(&path) {
            Ok(trial) if trial.id == self.id => Ok(Some(trial)),
            Ok(other) => Err(io::Error::other(format!("it is the record of {}", other.id)))
                .cannot("read", &path),
            Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn progress(&self) -> Progress {
        let saved = match self.record() {
            Ok(Some(trial)) if Verdict::of(&trial) != Verdict::Error => return Progress::Done,
            Ok(Some(trial)) => Some(SavedTurn { turn: trial.turn, sandbox: Some(trial.sandbox) }),
            Ok(None) | Err(_) => self.saved_turn(),
        };
        let is_gradable = |saved: &SavedTurn| saved.turn.ending_is_own() && self.has_patch();
        saved
            .filter(is_gradable)
            .map_or(Progress::Unplayed, |saved| Progress::Ungraded(saved.into()))
    }

    /// The turn of each try that was set aside, oldest first.
    pub fn earlier_tries(&self) -> Vec<Turn> {
        self.try_folders().map(|folder| turn_in(&folder).unwrap_or_else(Turn::cut_off)).collect()
    }

    /// Every turn that was paid for, whether or not a record has it.
    pub fn turns(&self) -> Vec<Turn> {
        let latest = [self.path.join(TRIES).join(MOVING), self.path.clone()];
        self.try_folders().chain(latest).filter_map(|folder| turn_in(&folder)).collect()
    }

    fn try_folders(&self) -> impl Iterator<Item = PathBuf> {
        (1..).map(|number| self.try_folder(number)).take_while(|folder| folder.exists())
    }

    fn try_folder(&self, number: usize) -> PathBuf {
        self.path.join(TRIES).join(number.to_string())
    }

    /// Whether an agent began here, and was stopped before its turn was saved.
    pub fn was_cut_off(&self) -> bool {
        let signs =
            [self.path.join(TURN), self.path.join(RECORD), self.path.join(TRIES).join(MOVING)];
        !signs.iter().any(|sign| sign.exists()) && self.files_of_try().next().is_some()
    }

    fn files_of_try(&self) -> impl Iterator<Item = PathBuf> {
        let all = files::list(&self.path).unwrap_or_default().into_iter();
        all.filter(|path| ![TRIES, RECORD].iter().any(|name| path.ends_with(name)))
    }

    /// Removes what a grading that did not finish has left.
    pub fn clear_grading(&self) -> Result<(), FileError> {
        let is_draft = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".tmp"))
        };
        let mut left = self.files_of_try().filter(is_draft).chain([self.logs()]);
        left.try_for_each(|path| files::remove(&path))
    }

    /// Moves the latest try, if there is one, to `tries/N`. A move that a kill cut short is finished.
    pub fn set_try_aside(&self) -> Result<(), FileError> {
        let moving = self.path.join(TRIES).join(MOVING);
        let mut latest: Vec<PathBuf> = self.files_of_try().collect();
        if latest.is_empty() && !moving.exists() {
            // A record alone is that of a trial that was never started.
            return files::remove(&self.path.join(RECORD));
        }
        // Without these two, nothing claims that the rest is a whole try.
        latest.splice(..0, [RECORD, TURN].map(|name| self.path.join(name)));
        for path in latest.iter().filter(|path| path.symlink_metadata().is_ok()) {
            files::rename(path, &moving.join(path.file_name().unwrap_or_default()))?;
        }
        let numbered = self.try_folder(self.try_folders().count() + 1);
        files::rename(&moving, &numbered)?;
        sync_up_to(&self.path, &numbered)
    }
}

fn turn_in(folder: &Path) -> Option<Turn> {
    files::read_json(&folder.join(TURN)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Ending;

    fn played(run: &Path, ending: Ending) -> TrialFolder {
        let id = TrialId { task: "t".into(), contestant: "c".into(), attempt: 1 };
        let folder = TrialFolder::new(run, &id);
        folder.set_try_aside().unwrap();
        folder.save_patch(ending.to_string().as_bytes()).unwrap();
        folder.save_turn(&SavedTurn { turn: Turn::ended(ending, None), sandbox: None }).unwrap();
        folder
    }

    #[test]
    fn a_move_that_was_cut_short_is_finished_as_one_try() {
        let run = tempfile::tempdir().unwrap();
        let folder = played(run.path(), Ending::RateLimit);
        files::rename(&folder.path.join(TURN), &folder.path.join("tries/moving/turn.json"))
            .unwrap();
        assert!(matches!(folder.progress(), Progress::Unplayed));
        assert_eq!(folder.turns().len(), 1);

        played(run.path(), Ending::Provider);
        let folder = played(run.path(), Ending::Finished);
        let endings = folder.earlier_tries().into_iter().map(|turn| turn.ending);
        assert_eq!(endings.collect::<Vec<_>>(), [Ending::RateLimit, Ending::Provider]);
        assert_eq!(files::read(&folder.path.join("tries/1/changes.patch")).unwrap(), b"rate-limit");
        assert!(matches!(folder.progress(), Progress::Ungraded(_)));
    }
}
