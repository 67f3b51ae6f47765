//! Workspaces: private copies of the base, each lent to one agent or one test run at a time.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::mirror::Mirror;
use super::{Snapshot, WorkspaceError, capture};
use crate::files::{self, FileContext, FileError};
use crate::patch::{Content, FileEdit, FileMode};
use crate::sandbox::{Enclosure, Folders};

/// A numbered place in the cache for one workspace. Its lock keeps other runs out.
pub struct Slot {
    pub mirror: Mirror,
    pub enclosure: Enclosure,
    pub _lock: File,
}

impl Drop for Slot {
    fn drop(&mut self) {
        for folder in self.enclosure.host().all() {
            // What is left here is removed by the slot's next user.
            let _ = files::remove(folder);
        }
    }
}

/// The slots that this run holds and that are not in use.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Slot>>);

impl Pool {
    pub fn idle(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Workspace<'a> {
    /// Unset only while it is being given back.
    slot: Option<Slot>,
    pool: &'a Pool,
    snapshot: &'a Snapshot,
}

impl<'a> Workspace<'a> {
    pub(super) fn fresh(
        mut slot: Slot,
        pool: &'a Pool,
        snapshot: &'a Snapshot,
    ) -> Result<Self, FileError> {
        slot.mirror.reset()?;
        Ok(Self { slot: Some(slot), pool, snapshot })
    }

    fn slot(&self) -> &Slot {
        self.slot.as_ref().expect("a workspace holds its slot until it is dropped")
    }

    pub fn enclosure(&self) -> &Enclosure {
        &self.slot().enclosure
    }

    /// Writes the edits into the tree. The files get the current time, so that builds see them.
    pub fn lay(&self, edits: &[FileEdit]) -> Result<(), FileError> {
        let root = &self.enclosure().host().workspace;
        edits.iter().try_for_each(|edit| clear(root, &edit.path))?;
        let mut contents = edits.iter().filter_map(|edit| Some((&edit.path, edit.after.as_ref()?)));
        contents.try_for_each(|(path, content)| write(root, path, content))
    }

    /// Every difference from the base. No process may be running here.
    pub fn capture(&self) -> Result<Vec<FileEdit>, WorkspaceError> {
        let mirror = &self.slot().mirror;
        let in_mirror = Folders::under(Path::new("")).workspace;
        let is_untouched = |path: &Path, metadata: &fs::Metadata| {
            mirror.is_untouched(&in_mirror.join(path), metadata)
        };
        let root = &self.enclosure().host().workspace;
        if !files::is_real_folder(root) {
            // Only an agent with no sandbox can do this, and it has deleted every file.
            files::remove(root)?;
            files::create_folder(root)?;
        }
        capture::capture(root, &mirror.frozen.folder.join(&in_mirror), self.snapshot, is_untouched)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        self.pool.idle().extend(self.slot.take());
    }
}

/// The folders above `path`, outermost first.
fn folders_above(root: &Path, path: &Path) -> Vec<PathBuf> {
    let above = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let mut folders: Vec<_> = above.map(|folder| root.join(folder)).collect();
    folders.reverse();
    folders
}

/// Removes a file with its bytecode, and the folders that this empties, which Python would import.
fn clear(root: &Path, path: &Path) -> Result<(), FileError> {
    let folders = folders_above(root, path);
    if !folders.iter().all(|folder| files::is_real_folder(folder)) {
        return Ok(());
    }
    let file = root.join(path);
    files::remove(&file)?;
    let bytecode = file.with_file_name("__pycache__");
    if files::is_real_folder(&bytecode) {
        let prefix = [file.file_stem().unwrap_or_default().as_bytes(), b"."].concat();
        let is_compiled_from_it = |compiled: &&PathBuf| {
            compiled.file_name().is_some_and(|name| name.as_bytes().starts_with(&prefix))
        };
        files::list(&bytecode)?
            .iter()
            .filter(is_compiled_from_it)
            .try_for_each(|compiled| files::remove(compiled))?;
    }
    for folder in [&bytecode].into_iter().chain(folders.iter().rev()) {
        // It fails, as it should, on a folder that still holds something.
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

fn write(root: &Path, path: &Path, content: &Content) -> Result<(), FileError> {
    // An earlier edit may have put a link here, and it must not lead this one out of the tree.
    for folder in folders_above(root, path).iter().filter(|folder| !files::is_real_folder(folder)) {
        files::remove(folder)?;
        files::create_folder(folder)?;
    }
    let file = root.join(path);
    files::remove(&file)?;
    let with_mode = |mode| {
        fs::write(&file, &content.bytes)
            .and_then(|()| fs::set_permissions(&file, Permissions::from_mode(mode)))
    };
    let written = match content.mode {
        FileMode::Regular => with_mode(0o644),
        FileMode::Executable => with_mode(0o755),
        FileMode::Symlink => symlink(OsStr::from_bytes(&content.bytes), &file),
    };
    written.cannot("write", &file)
}
