//! A job's right to write to one trial of a run that other machines share.
//!
//! The job works in a copy of the trial's folder on its own disk. Each file that it publishes is
//! written to its outbox, inside its permit, and renamed from there. Once the outbox is taken away
//! the file server refuses that rename, so a job that was given up for dead can change nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{LOGS, PATCH, RECORD, SavedTurn, TRIES, TURN, TrialFolder};
use crate::files::{self, FileContext, FileError};
use crate::record::TRAJECTORY_FILE;
use crate::store::sync_up_to;

pub struct Claim {
    outbox: PathBuf,
    trial: TrialFolder,
}

impl Claim {
    pub(in crate::store) fn new(outbox: PathBuf, trial: TrialFolder) -> Self {
        Self { outbox, trial }
    }

    /// A file server that does not answer has taken nothing away.
    pub fn is_held(&self) -> bool {
        !File::open(&self.outbox).is_err_and(|error| is_gone(&error))
    }

    fn expect_held(&self) -> Result<(), FileError> {
        File::open(&self.outbox).map(drop).cannot("write to", &self.trial.path)
    }

    pub fn set_try_aside(&self) -> Result<(), FileError> {
        self.expect_held()?;
        self.trial.set_try_aside()
    }

    /// `if_lost` is all that will be known of the try, should its node die.
    pub fn announce_try(&self, if_lost: &SavedTurn) -> Result<(), FileError> {
        self.write_json(&self.trial.path.join(TURN), if_lost)
    }

    /// A new folder under `scratch`, with what a try or a grading needs of the trial's own.
    pub fn copy_in(&self, scratch: &Path) -> Result<TrialFolder, FileError> {
        let own = TrialFolder::new(scratch, &self.trial.id);
        files::remove(&own.path)?;
        for (turn, number) in self.trial.earlier_tries().iter().zip(1..) {
            files::write_json(&own.try_folder(number).join(TURN), turn)?;
        }
        for name in [PATCH, TRAJECTORY_FILE] {
            let file = self.trial.path.join(name);
            if file.exists() {
                files::write(&own.path.join(name), files::read(&file)?)?;
            }
        }
        Ok(own)
    }

    /// The turn goes last, as it does in any trial's folder.
    pub fn publish_try(&self, own: &TrialFolder) -> Result<(), FileError> {
        self.publish_files(own, |path| ![TRIES, TURN].iter().any(|name| path == Path::new(name)))?;
        self.publish_facts(own, TURN)
    }

    pub fn publish_record(&self, own: &TrialFolder) -> Result<(), FileError> {
        self.expect_held()?;
        self.trial.clear_grading()?;
        self.publish_files(own, |path| path.starts_with(LOGS))?;
        self.publish_facts(own, RECORD)
    }

    fn publish_files(
        &self,
        own: &TrialFolder,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<(), FileError> {
        for (path, metadata) in files::walk(&own.path, |path, _| is_wanted(path))? {
            if metadata.is_file() {
                self.write(&self.trial.path.join(&path), &files::read(&own.path.join(&path))?)?;
            }
        }
        Ok(())
    }

    /// Their messages name logs, which are no longer where the job wrote them.
    fn publish_facts(&self, own: &TrialFolder, name: &str) -> Result<(), FileError> {
        let [from, to] = [&own.path, &self.trial.path].map(|folder| {
            let quoted = serde_json::Value::from(folder.to_string_lossy()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        });
        let facts =
            String::from_utf8_lossy(&files::read(&own.path.join(name))?).replace(&from, &to);
        files::create_folder(&self.trial.path)?;
        sync_up_to(&self.trial.run, &self.trial.path)?;
        self.write(&self.trial.path.join(name), facts.as_bytes())?;
        sync_up_to(&self.trial.path, &self.trial.path)
    }

    pub fn write_json(&self, path: &Path, value: &impl serde::Serialize) -> Result<(), FileError> {
        self.write(path, &serde_json::to_vec_pretty(value).cannot("write", path)?)
    }

    /// Nothing here may create the outbox.
    fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
        let draft = self.outbox.join(format!("{:x}", fastrand::u64(..)));
        let write = || -> io::Result<()> {
            let mut file = File::create_new(&draft)?;
            file.write_all(bytes)?;
            file.sync_data()
        };
        write().cannot("write", path)?;
        files::rename(&draft, path)
    }

    /// After this, even a job that Slurm starts again does nothing.
    pub fn give_back(&self) -> Result<(), FileError> {
        self.outbox.parent().filter(|_| self.is_held()).map_or(Ok(()), withdraw)
    }
}

impl TrialFolder {
    /// NFS remembers that a file was missing, until its folder is opened again.
    pub fn refresh(&self) {
        let folders = self.path.ancestors().take_while(|folder| *folder != self.run);
        for folder in folders.collect::<Vec<_>>().into_iter().rev() {
            let _ = fs::read_dir(folder);
        }
    }
}

/// Removes a folder in one step, if it is still there.
pub(in crate::store) fn withdraw(folder: &Path) -> Result<(), FileError> {
    let trash = folder.with_file_name(format!(".gone-{:x}", fastrand::u64(..)));
    match fs::rename(folder, &trash) {
        Err(error) if is_gone(&error) => return Ok(()),
        renamed => renamed.cannot("remove", folder)?,
    }
    // NFS keeps a file that is still open. Under this name it means nothing.
    let _ = files::remove(&trash);
    Ok(())
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle)
}
