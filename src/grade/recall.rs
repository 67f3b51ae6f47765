//! The latest test runs, for a patch that would run the same command on the same tree again.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::GradeError;
use super::bench::{Command, Tree};
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::suite::Results;
use crate::{digest, files};

const MOST_RUNS: usize = 24;
const LARGEST_LOG: u64 = 1 << 20;

/// A digest of all that goes into a run.
#[derive(PartialEq, Eq)]
pub struct Inputs(String);

impl Inputs {
    pub fn of(command: &Command, tree: Tree<'_>, only: Option<&BTreeSet<TestId>>) -> Self {
        let layers: Vec<Vec<_>> =
            tree.layers.iter().map(|edits| edits.iter().map(outcome).collect()).collect();
        Self(digest::sha256(format!("{:?}", (command, tree.base.folder(), layers, only))))
    }
}

fn outcome(edit: &FileEdit) -> impl Debug {
    (&edit.path, edit.after.as_ref().map(|after| (after.mode, digest::sha256(&after.bytes))))
}

struct Run {
    inputs: Inputs,
    /// The results and the output. It holds `None` for a run that speaks for no other.
    end: OnceLock<Option<(Results, Vec<u8>)>>,
}

/// The one that was last asked for comes first.
#[derive(Default)]
pub struct Recall(Mutex<VecDeque<Arc<Run>>>);

impl Recall {
    /// What `run` gives, and writes to `log`. If another patch has asked first, this waits for its
    /// answer and copies it.
    pub fn answer(
        &self,
        inputs: Inputs,
        log: &Path,
        run: impl Fn() -> Result<Results, GradeError>,
    ) -> Result<Results, GradeError> {
        let (shared, mut own) = (self.run_of(inputs), None);
        let end = shared.end.get_or_init(|| worth_keeping(own.insert(run()).as_ref().ok()?));
        match (own, end) {
            (Some(own), _) => own,
            (None, None) => run(),
            (None, Some((results, output))) => {
                files::write(log, output)?;
                let mut results = results.clone();
                log.clone_into(&mut results.log);
                Ok(results)
            }
        }
    }

    pub fn forget(&self) {
        self.runs().clear();
    }

    fn run_of(&self, inputs: Inputs) -> Arc<Run> {
        let mut runs = self.runs();
        let earlier = runs.iter().position(|run| run.inputs == inputs);
        let run = earlier.and_then(|place| runs.remove(place));
        let run = run.unwrap_or_else(|| Arc::new(Run { inputs, end: OnceLock::new() }));
        runs.push_front(Arc::clone(&run));
        runs.truncate(MOST_RUNS);
        run
    }

    fn runs(&self) -> MutexGuard<'_, VecDeque<Arc<Run>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A run that crashed or hung may have had the machine against it.
fn worth_keeping(results: &Results) -> Option<(Results, Vec<u8>)> {
    const CANNOT_START_OR_KILLED: i32 = 126;
    let has_ended_by_itself = results.abort.is_none()
        && results.stranded().is_empty()
        && results.exit_code.is_some_and(|code| code < CANNOT_START_OR_KILLED);
    results.log.metadata().ok().filter(|log| has_ended_by_itself && log.len() <= LARGEST_LOG)?;
    Some((results.clone(), files::read(&results.log).ok()?))
}
