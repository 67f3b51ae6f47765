//! Writes edits into a tree.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::files::{self, FileContext, FileError};
use crate::patch::{Content, FileEdit, FileMode};

/// The files get the current time, so that builds see them.
pub fn lay(root: &Path, edits: &[FileEdit]) -> Result<(), FileError> {
    edits.iter().try_for_each(|edit| clear(root, edit))?;
    let mut contents = edits.iter().filter_map(|edit| Some((&edit.path, edit.after.as_ref()?)));
    contents.try_for_each(|(path, content)| write(root, path, content))
}

/// The folders above `path`, outermost first.
fn folders_above(root: &Path, path: &Path) -> Vec<PathBuf> {
    let above = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    let mut folders: Vec<_> = above.map(|folder| root.join(folder)).collect();
    folders.reverse();
    folders
}

/// Removes a file with its bytecode, and the folders that a deletion empties, which Python would import.
fn clear(root: &Path, FileEdit { path, after, .. }: &FileEdit) -> Result<(), FileError> {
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
    for folder in [&bytecode].into_iter().chain(folders.iter().rev()).filter(|_| after.is_none()) {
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
