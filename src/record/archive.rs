//! The files that a run keeps beside its records. They are large, so each is read when it is wanted.

use std::path::PathBuf;

use super::{TRAJECTORY_FILE, TrialId};

/// A file that is missing or unreadable is unset.
pub trait Archive: Sync {
    fn trial_file(&self, id: &TrialId, file: TrialFile<'_>) -> Option<Contents>;

    fn brief(&self, task: &str) -> Option<Contents>;

    /// As a patch against the base.
    fn reference(&self, task: &str) -> Option<Contents>;

    /// Where the run is now.
    fn location(&self) -> Option<PathBuf>;
}

pub enum Contents {
    Whole(Vec<u8>),
    /// Of a file that is too large to hold.
    Ends {
        head: Vec<u8>,
        left_out: u64,
        tail: Vec<u8>,
    },
}

#[derive(Clone, Copy)]
pub enum TrialFile<'a> {
    Patch,
    Trajectory,
    Stdout,
    Stderr,
    /// The output of the test run that has this label.
    Log(&'a str),
}

impl TrialFile<'_> {
    /// Within the trial's folder.
    pub fn path(self) -> String {
        match self {
            Self::Patch => "changes.patch".to_owned(),
            Self::Trajectory => TRAJECTORY_FILE.to_owned(),
            Self::Stdout => "transcript.txt".to_owned(),
            Self::Stderr => "agent.log".to_owned(),
            Self::Log(label) => format!("logs/{label}.log"),
        }
    }
}
