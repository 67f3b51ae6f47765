//! A source's files as they travel: told apart by their content alone.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::WorkspaceError;
use super::capture::{self, IgnoreRules};
use super::source::SourceTree;
use crate::files::{self, FileError};

type Entries = Vec<(PathBuf, Metadata)>;

/// What the source tracks, and then what a plain folder's ignore rules cover.
fn entries(source: &SourceTree) -> Result<(Entries, Entries), FileError> {
    let mut rules = IgnoreRules::of(&source.folder);
    Ok(files::walk(&source.folder, |_, _| true)?.into_iter().partition(|(path, metadata)| {
        !(source.holds_ignored_files && rules.cover(path, metadata.is_dir()))
    }))
}

/// The same wherever the same files are tracked.
pub(super) fn digest_of(source: &SourceTree) -> Result<String, WorkspaceError> {
    let mut digest = Sha256::new();
    for (path, _) in entries(source)?.0.iter().filter(|(_, metadata)| !metadata.is_dir()) {
        if let Some(content) = capture::read_content(&source.folder, path)? {
            digest.update(path.as_os_str().as_bytes());
            digest.update([0, content.mode as u8]);
            digest.update(Sha256::digest(&content.bytes));
        }
    }
    Ok(hex::encode(digest.finalize()))
}
