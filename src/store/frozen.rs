//! A task's own files as they were when the run started, which are the ones that `resume` uses.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::sync_up_to;
use crate::files::{self, FileContext, FileError};
use crate::patch::{FileEdit, FileMode};

/// In a task's folder, the source that came with a bundle.
pub const SOURCE_FILE: &str = "source.tar";

#[derive(Clone, Copy)]
pub enum KeyPart {
    HiddenTests,
    Reference,
}

pub struct FrozenTask {
    run: PathBuf,
    folder: PathBuf,
}

impl FrozenTask {
    pub(super) fn new(run: &Path, name: &str) -> Self {
        Self { run: run.to_owned(), folder: run.join("tasks").join(name) }
    }

    pub fn brief(&self) -> PathBuf {
        self.folder.join("brief.md")
    }

    /// A folder to lay over the base if there is one, and else the patch.
    pub fn key_part(&self, part: KeyPart) -> PathBuf {
        let tree = self.tree(part);
        if tree.is_dir() { tree } else { self.key_patch(part) }
    }

    /// Every part is kept as a patch, whose digest the manifest has.
    pub fn key_patch(&self, part: KeyPart) -> PathBuf {
        self.tree(part).with_extension("patch")
    }

    /// All that a regrade replaces.
    pub(super) fn key_paths(&self) -> Vec<PathBuf> {
        let parts = [KeyPart::HiddenTests, KeyPart::Reference];
        parts.into_iter().flat_map(|part| [self.tree(part), self.key_patch(part)]).collect()
    }

    fn tree(&self, part: KeyPart) -> PathBuf {
        self.folder.join(match part {
            KeyPart::HiddenTests => "hidden-tests",
            KeyPart::Reference => "reference",
        })
    }

    /// The patch of a contestant that is one.
    pub fn entry(&self, contestant: &str) -> PathBuf {
        self.folder.join("patches").join(format!("{contestant}.patch"))
    }

    pub fn save_brief(&self, brief: &str) -> Result<(), FileError> {
        self.save(&self.brief(), brief.as_bytes())
    }

    /// Gives the copy's full path.
    pub fn save_source(&self, archive: &Path) -> Result<PathBuf, FileError> {
        let copy = self.folder.join(SOURCE_FILE);
        self.save(&copy, &files::read(archive)?)?;
        copy.canonicalize().cannot("find", &copy)
    }

    pub fn save_entry(&self, contestant: &str, patch: &[u8]) -> Result<(), FileError> {
        self.save(&self.entry(contestant), patch)
    }

    pub fn save_key_part(
        &self,
        part: KeyPart,
        edits: &[FileEdit],
        patch: &[u8],
    ) -> Result<(), FileError> {
        let tree = self.tree(part);
        self.save(&self.key_patch(part), patch)?;
        // A hidden file that equals the base's makes its tests hidden ones, and no patch can say so.
        if edits.iter().all(|edit| edit.before != edit.after) {
            return Ok(());
        }
        for edit in edits {
            let (file, Some(content)) = (tree.join(&edit.path), &edit.after) else { continue };
            if content.mode == FileMode::Symlink {
                files::create_parent(&file)?;
                let target = OsStr::from_bytes(&content.bytes);
                std::os::unix::fs::symlink(target, &file).cannot("write", &file)?;
                continue;
            }
            self.save(&file, &content.bytes)?;
            if content.mode == FileMode::Executable {
                let mode = file.metadata().cannot("read", &file)?.permissions().mode() | 0o100;
                fs::set_permissions(&file, fs::Permissions::from_mode(mode))
                    .cannot("write", &file)?;
            }
        }
        Ok(())
    }

    fn save(&self, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
        files::write_whole(path, bytes)?;
        sync_up_to(&self.run, path.parent().unwrap_or(path))
    }
}
