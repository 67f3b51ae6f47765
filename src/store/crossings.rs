//! What `arena cross` found: a folder for each trial whose tests it ran.

use std::io;
use std::path::PathBuf;

use super::RunFolder;
use crate::files::{self, FileError};
use crate::record::{Crossing, TrialId};

const CROSSINGS: &str = "cross";
const CROSSING: &str = "crossing.json";

impl RunFolder {
    fn crossing_folder(&self, author: &TrialId) -> PathBuf {
        let task = self.path().join(CROSSINGS).join(&author.task);
        task.join(&author.contestant).join(author.attempt.to_string())
    }

    /// Where the output of its tests goes.
    pub fn crossing_logs(&self, author: &TrialId) -> PathBuf {
        self.crossing_folder(author).join("logs")
    }

    pub fn save_crossing(&self, crossing: &Crossing) -> Result<(), FileError> {
        files::write_json(&self.crossing_folder(&crossing.author).join(CROSSING), crossing)
    }

    /// Those that cannot be read are added to `unreadable`.
    pub(super) fn crossings(
        &self,
        trials: &[TrialId],
        unreadable: &mut Vec<FileError>,
    ) -> Vec<Crossing> {
        let mut crossings = Vec::new();
        if !self.path().join(CROSSINGS).exists() {
            return crossings;
        }
        for id in trials {
            match files::read_json(&self.crossing_folder(id).join(CROSSING)) {
                Ok(crossing) => crossings.push(crossing),
                Err(error) if error.cause.kind() == io::ErrorKind::NotFound => {}
                Err(error) => unreadable.push(error),
            }
        }
        crossings
    }
}
