//! A patch as it is written: for each file, some lines around each change.

use std::path::{Path, PathBuf};

use super::FileMode;

/// Stands for the content of a binary file, which is not decoded.
pub const BINARY_PLACEHOLDER: &[u8] = b"\0binary content, as a patch left it\n";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "each comes from a header line of its own")]
pub struct FilePatch {
    /// Unset for a file that is created.
    pub old_path: Option<PathBuf>,
    /// Unset for a file that is deleted.
    pub new_path: Option<PathBuf>,
    /// Whether the file at `old_path` stays, though `new_path` differs.
    pub is_copy: bool,
    pub new_mode: Option<FileMode>,
    pub is_binary: bool,
    pub is_submodule: bool,
    /// Whether git wrote it, so that its paths and the length of its context can be trusted.
    pub is_from_git: bool,
    /// Which commit of a series it is part of. Renames and copies start from the commit before.
    pub step: usize,
    pub hunks: Vec<Hunk>,
}

impl FilePatch {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.old_path.iter().chain(&self.new_path).map(PathBuf::as_path)
    }

    /// The path that it leaves empty, by deleting or renaming the file.
    pub fn vacated_path(&self) -> Option<&Path> {
        self.old_path.as_deref().filter(|_| !self.is_copy && self.old_path != self.new_path)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hunk {
    /// How many lines of the old file come before it. Unset where the header has no numbers.
    pub lines_before: Option<usize>,
    /// What follows the second `@@`: usually the nearest line above that starts a definition.
    pub heading: String,
    /// Whether it has as many lines as its header says.
    pub has_true_counts: bool,
    pub lines: Vec<Line>,
}

impl Hunk {
    /// The lines of one side, which are those without the sign of the other.
    pub fn without(&self, sign: Sign) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(move |line| line.sign != sign).map(|line| line.bytes.as_slice())
    }

    /// How many unchanged lines it has before its first change, and after its last.
    pub fn context(&self) -> (usize, usize) {
        let is_kept = |line: &&Line| line.sign == Sign::Kept;
        let lines = self.lines.iter();
        (lines.clone().take_while(is_kept).count(), lines.rev().take_while(is_kept).count())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub sign: Sign,
    /// With its line end, unless it ends a file that has none.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Kept,
    Removed,
    Added,
}

/// Whether two lines are the same but for what mail and editors do to their ends.
pub fn is_alike(one: &[u8], other: &[u8]) -> bool {
    fn core(line: &[u8]) -> &[u8] {
        line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii_end()
    }
    core(one) == core(other)
}
