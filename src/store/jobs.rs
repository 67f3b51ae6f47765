//! The job arrays that work on a run, under `slurm/NUMBER/`, and their permits.
//!
//! No lock can be trusted across machines, but making and renaming a folder can. So a job may write
//! to its trial only while its folder under `permits/` exists: see [`Claim`]. The job gives that
//! back when it is done, and whoever finds that Slurm has lost the job takes it away.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::trial::claim::{self, Claim};
use super::{RunFolder, StoreError};
use crate::files::{self, FileContext, FileError};
use crate::record::TrialId;
use crate::slurm::Queue;

const JOBS: &str = "slurm";
const ARRAY: &str = "array.json";
const ORDERS: &str = "orders.json";
const PERMITS: &str = "permits";
const NOTES: &str = "notes";
const LOGS: &str = "logs";

#[derive(Serialize, Deserialize)]
pub struct JobArray {
    /// Its jobs' name. Unlike their id, it is known before they are submitted.
    pub name: String,
    /// The run that its jobs write to. A copy of that folder has no jobs.
    pub run: PathBuf,
    /// By their jobs' indexes.
    pub trials: Vec<TrialId>,
    /// What its jobs read in the cache.
    pub cache_entries: BTreeSet<PathBuf>,
}

pub struct ArrayFolder(PathBuf);

/// An array with jobs that may still write.
pub struct OpenArray {
    pub folder: ArrayFolder,
    pub array: JobArray,
    pub permits: BTreeSet<usize>,
    /// Slurm's id for it. Empty until Slurm has given that.
    pub job: String,
}

impl RunFolder {
    /// Where the arrays are, and whatever else the jobs share.
    pub fn jobs_folder(&self) -> PathBuf {
        self.0.join(JOBS)
    }

    pub fn array(&self, number: u32) -> ArrayFolder {
        ArrayFolder(self.jobs_folder().join(number.to_string()))
    }

    /// The number of the latest array, or 0.
    pub fn last_array(&self) -> u32 {
        numbers_in(&self.jobs_folder()).unwrap_or_default().pop_last().unwrap_or(0)
    }

    /// Makes an array with all of its permits, or fails if another arena has taken that number.
    /// That keeps two from submitting one trial, where the run's lock does not reach from one
    /// machine to the other.
    pub fn open_array(
        &self,
        number: u32,
        array: JobArray,
        orders: &impl Serialize,
    ) -> Result<OpenArray, StoreError> {
        let draft = self.jobs_folder().join(format!(".{}", array.name));
        files::write_json(&draft.join(ARRAY), &array)?;
        files::write_json(&draft.join(ORDERS), orders)?;
        let permits: BTreeSet<usize> = (0..array.trials.len()).collect();
        let folders = permits.iter().map(|index| Path::new(PERMITS).join(index.to_string()));
        for folder in folders.chain([NOTES.into(), LOGS.into()]) {
            files::create_folder(&draft.join(folder))?;
        }
        let folder = self.array(number);
        if let Err(error) = files::rename(&draft, &folder.0) {
            files::remove(&draft)?;
            let is_taken = folder.0.exists();
            return Err(if is_taken { StoreError::InUse(self.0.clone()) } else { error.into() });
        }
        Ok(OpenArray { folder, array, permits, job: String::new() })
    }

    /// As the files have it, whatever has become of the jobs.
    pub(super) fn open_arrays(&self) -> Result<Vec<OpenArray>, FileError> {
        let mut open = Vec::new();
        for number in numbers_in(&self.jobs_folder()).unwrap_or_default() {
            let folder = self.array(number);
            let mut permits = folder.permits().unwrap_or_default();
            if !permits.is_empty() {
                let array = folder.array()?;
                permits.retain(|&index| index < array.trials.len());
                open.push(OpenArray { folder, array, permits, job: String::new() });
            }
        }
        Ok(open)
    }

    /// The arrays that Slurm still has jobs of. `on_lost` hears of each permit that has no job.
    fn live_arrays(
        &self,
        on_lost: impl Fn(&ArrayFolder, usize) -> Result<(), FileError>,
    ) -> Result<Vec<OpenArray>, StoreError> {
        let mut arrays = self.open_arrays()?;
        let here = self.0.canonicalize().cannot("find", &self.0)?;
        let own = arrays.iter().filter(|open| open.array.run == here);
        let queue = Queue::of(&own.map(|open| open.array.name.as_str()).collect::<Vec<_>>())
            .map_err(|cause| StoreError::JobsUnknown { folder: self.jobs_folder(), cause })?;
        for open in &mut arrays {
            for index in open.permits.clone() {
                if let Some(job) = queue.job(&open.array.name, index).filter(|job| job.is_live()) {
                    open.job.clone_from(&job.array);
                } else {
                    on_lost(&open.folder, index)?;
                    open.permits.remove(&index);
                }
            }
        }
        arrays.retain(|open| !open.permits.is_empty());
        Ok(arrays)
    }

    /// The arrays with live jobs. No other job can write after this, even if it only seemed dead.
    pub fn adopt_jobs(&self) -> Result<Vec<OpenArray>, StoreError> {
        self.live_arrays(ArrayFolder::revoke)
    }

    pub fn expect_no_jobs(&self) -> Result<(), StoreError> {
        let jobs: Vec<_> = self.adopt_jobs()?.into_iter().map(|open| open.job).collect();
        if jobs.is_empty() {
            return Ok(());
        }
        Err(StoreError::JobsLive { path: self.0.clone(), jobs: jobs.join(" ") })
    }

    /// Where Slurm cannot be asked, a permit is taken for a job.
    pub(super) fn has_live_jobs(&self) -> bool {
        match self.live_arrays(|_, _| Ok(())) {
            Ok(arrays) => !arrays.is_empty(),
            Err(error) => matches!(error, StoreError::JobsUnknown { .. }),
        }
    }
}

/// What the jobs of this run, if it has any, read in the cache.
pub(super) fn cache_entries_of(run: PathBuf) -> Vec<PathBuf> {
    let run = RunFolder(run);
    let arrays = run.live_arrays(|_, _| Ok(())).or_else(|_| run.open_arrays());
    arrays.into_iter().flatten().flat_map(|open| open.array.cache_entries).collect()
}

impl ArrayFolder {
    pub fn array(&self) -> Result<JobArray, FileError> {
        files::read_json(&self.0.join(ARRAY))
    }

    pub fn orders<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        files::read_json(&self.0.join(ORDERS))
    }

    /// Where Slurm writes each job's output, as `INDEX.log`.
    pub fn logs(&self) -> PathBuf {
        self.0.join(LOGS)
    }

    /// Where a job says how it is doing.
    pub fn note(&self, index: usize) -> PathBuf {
        self.0.join(NOTES).join(index.to_string())
    }

    /// The jobs that have written a note.
    pub fn begun(&self) -> BTreeSet<usize> {
        numbers_in(&self.0.join(NOTES)).unwrap_or_default()
    }

    pub fn permits(&self) -> Result<BTreeSet<usize>, FileError> {
        numbers_in(&self.0.join(PERMITS))
    }

    fn permit(&self, index: usize) -> PathBuf {
        self.0.join(PERMITS).join(index.to_string())
    }

    pub fn revoke(&self, index: usize) -> Result<(), FileError> {
        claim::withdraw(&self.permit(index))
    }

    /// For an array that Slurm did not take. Its number is free again.
    pub fn discard(self) -> Result<(), FileError> {
        claim::withdraw(&self.0)
    }

    /// Unset where the permit is gone, or Slurm has started this job again since. `restart` counts
    /// the times that it was requeued.
    pub fn claim(
        &self,
        run: &RunFolder,
        (index, id): (usize, &TrialId),
        restart: u32,
    ) -> Result<Option<Claim>, FileError> {
        let permit = self.permit(index);
        let outbox = permit.join(restart.to_string());
        match fs::create_dir(&outbox) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            created => created.cannot("create", &outbox)?,
        }
        let mut starts: BTreeSet<u32> = numbers_in(&permit)?;
        let is_latest = starts.pop_last() == Some(restart);
        for earlier in starts {
            claim::withdraw(&permit.join(earlier.to_string()))?;
        }
        Ok(is_latest.then(|| Claim::new(outbox, run.trial(id))))
    }
}

fn numbers_in<T: std::str::FromStr + Ord>(folder: &Path) -> Result<BTreeSet<T>, FileError> {
    let paths = files::list(folder)?;
    Ok(paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Ending, Turn};
    use crate::store::{Progress, SavedTurn};

    fn id() -> TrialId {
        TrialId { task: "t".into(), contestant: "c".into(), attempt: 1 }
    }

    fn open(run: &RunFolder, name: &str) -> Result<OpenArray, StoreError> {
        let (name, trials, cache_entries) = (name.to_owned(), vec![id()], BTreeSet::new());
        run.open_array(1, JobArray { name, run: "/elsewhere".into(), trials, cache_entries }, &())
    }

    fn play(claim: &Claim, patch: &str) -> Result<(), FileError> {
        let node = tempfile::tempdir().unwrap();
        let own = claim.copy_in(node.path())?;
        own.save_patch(patch.as_bytes())?;
        own.save_turn(&SavedTurn { turn: Turn::ended(Ending::Finished, None), sandbox: None })?;
        claim.publish_try(&own)
    }

    #[test]
    fn only_the_latest_start_of_a_job_can_write_and_only_while_it_has_its_permit() {
        let scratch = tempfile::tempdir().unwrap();
        let run = RunFolder(scratch.path().to_owned());
        let folder = open(&run, "a").unwrap().folder;
        let claim = |restart| folder.claim(&run, (0, &id()), restart).unwrap();

        let (first, third) = (claim(0).unwrap(), claim(2).unwrap());
        assert!(claim(1).is_none());
        play(&third, "third").unwrap();
        assert!(play(&first, "first").is_err() && first.set_try_aside().is_err());
        first.give_back().unwrap();
        assert!(!first.is_held() && third.is_held());

        // These jobs write to another folder, so Slurm is not even asked.
        run.expect_no_jobs().unwrap();
        assert!(play(&third, "late").is_err() && claim(3).is_none());
        assert_eq!(run.trial(&id()).patch().unwrap(), b"third");
        assert!(matches!(run.trial(&id()).progress(), Progress::Ungraded(_)));
    }

    #[test]
    fn of_two_arenas_that_saw_the_same_arrays_one_submits() {
        let scratch = tempfile::tempdir().unwrap();
        let run = RunFolder(scratch.path().to_owned());
        open(&run, "a").unwrap();
        assert!(matches!(open(&run, "b"), Err(StoreError::InUse(_))));
        assert_eq!(run.array(run.last_array()).array().unwrap().name, "a");
    }
}
