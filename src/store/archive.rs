//! Reads a run's patches, logs and transcripts for a report, and keeps its page.

use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use super::{KeyPart, MANIFEST, RunFolder};
use crate::files::{self, FileError};
use crate::record::{Archive, Contents, Run, TrialFile, TrialId};

const PAGE: &str = "report.html";
/// The most that is read of a file, since any of them may be a flood.
const LARGEST_TEXT: u64 = 512 << 10;
const LARGEST_TO_PARSE: u64 = 4 << 20;

impl RunFolder {
    /// Gives the page's path.
    pub fn save_page(&self, page: impl files::Fill) -> Result<PathBuf, FileError> {
        let path = self.path().join(PAGE);
        files::stream_whole(&path, page).map(|()| path)
    }

    /// The page's path, if it was written after the manifest and every record.
    pub fn current_page(&self, run: &Run) -> Option<PathBuf> {
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let page = self.path().join(PAGE);
        let written = modified(&page).filter(|_| page.is_file())?;
        let records = run.trials.iter().map(|trial| self.trial(&trial.id).record_path());
        let mut sources = records.chain([self.path().join(MANIFEST)]);
        sources.all(|source| modified(&source).is_some_and(|time| time < written)).then_some(page)
    }

    /// A run may come from anywhere, and a link in it must not put the reader's files on a page.
    fn read_within(&self, path: &Path, largest: u64) -> Option<Contents> {
        let inside = path.strip_prefix(self.path()).ok()?;
        let is_within = inside.components().all(|part| matches!(part, Component::Normal(_)))
            && !files::leads_through_link(self.path(), inside);
        let file = is_within.then(|| files::open_untrusted(path))??;
        let length = file.metadata().ok()?.len();
        let read = |start, length| {
            let mut bytes = vec![0; usize::try_from(length).ok()?];
            file.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
        };
        if length <= largest {
            return read(0, length).map(Contents::Whole);
        }
        let end = LARGEST_TEXT / 2;
        let (head, tail) = (read(0, end)?, read(length - end, end)?);
        Some(Contents::Ends { head, left_out: length - 2 * end, tail })
    }
}

impl Archive for RunFolder {
    fn trial_file(&self, id: &TrialId, file: TrialFile<'_>) -> Option<Contents> {
        let largest = match file {
            TrialFile::Patch | TrialFile::Trajectory => LARGEST_TO_PARSE,
            TrialFile::Stdout | TrialFile::Stderr | TrialFile::Log(_) => LARGEST_TEXT,
        };
        self.read_within(&self.trial(id).path().join(file.path()), largest)
    }

    fn brief(&self, task: &str) -> Option<Contents> {
        self.read_within(&self.task(task).brief(), LARGEST_TEXT)
    }

    fn reference(&self, task: &str) -> Option<Contents> {
        let path = self.task(task).key_part(KeyPart::Reference).with_extension("patch");
        self.read_within(&path, LARGEST_TO_PARSE)
    }

    fn location(&self) -> Option<PathBuf> {
        self.path().canonicalize().ok()
    }
}
