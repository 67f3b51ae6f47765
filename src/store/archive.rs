//! Reads a run's patches, logs and transcripts for a report, and keeps its page.

use std::path::{Path, PathBuf};

use super::{KeyPart, RunFolder};
use crate::files::{self, FileError};
use crate::record::{Archive, TrialFile, TrialId};

impl RunFolder {
    /// Gives the page's path.
    pub fn save_page(&self, page: &str) -> Result<PathBuf, FileError> {
        let path = self.path().join("report.html");
        files::write_whole(&path, page).map(|()| path)
    }

    /// A run may come from anywhere, and a link in it must not put the reader's files on a page.
    fn read_within(&self, path: &Path) -> Option<Vec<u8>> {
        let is_within = path.canonicalize().ok()?.starts_with(self.location()?);
        is_within.then(|| files::read_untrusted(path))?
    }
}

impl Archive for RunFolder {
    fn trial_file(&self, id: &TrialId, file: TrialFile<'_>) -> Option<Vec<u8>> {
        self.read_within(&self.trial(id).path().join(file.path()))
    }

    fn brief(&self, task: &str) -> Option<Vec<u8>> {
        self.read_within(&self.task(task).brief())
    }

    fn reference(&self, task: &str) -> Option<Vec<u8>> {
        self.read_within(&self.task(task).key_part(KeyPart::Reference).with_extension("patch"))
    }

    fn location(&self) -> Option<PathBuf> {
        self.path().canonicalize().ok()
    }
}
