//! Copies files with their modes and times, which build tools read to see what is stale.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use crate::files::{self, FileContext, FileError};

/// Copies the entries, as `files::walk` gives them. With no `modified`, each keeps its own time.
pub fn copy_entries(
    from: &Path,
    entries: &[(PathBuf, Metadata)],
    to: &Path,
    modified: Option<SystemTime>,
) -> Result<(), FileError> {
    files::create_folder(to)?;
    entries.iter().try_for_each(|(path, metadata)| {
        copy_entry(&from.join(path), metadata, &to.join(path), modified)
    })
}

/// Sockets and pipes are left out.
pub fn takes(metadata: &Metadata) -> bool {
    metadata.is_dir() || metadata.is_symlink() || metadata.is_file()
}

/// Copies one file or link, or makes one empty folder.
pub fn copy_entry(
    from: &Path,
    metadata: &Metadata,
    to: &Path,
    modified: Option<SystemTime>,
) -> Result<(), FileError> {
    // A read-only source, such as a package store, must still give a tree that can be edited.
    let mode = |owner_rights: u32| {
        Permissions::from_mode(metadata.permissions().mode() & 0o777 | owner_rights)
    };
    let copy = || -> io::Result<()> {
        if metadata.is_dir() {
            fs::create_dir(to)?;
            fs::set_permissions(to, mode(0o700))
        } else if metadata.is_symlink() {
            symlink(fs::read_link(from)?, to)?;
            let time = Timespec { tv_sec: metadata.mtime(), tv_nsec: 0 };
            let times = Timestamps { last_access: time, last_modification: time };
            Ok(rustix::fs::utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?)
        } else if metadata.is_file() {
            let mut copy = File::create_new(to)?;
            // The kernel shares the blocks, on a file system that can.
            io::copy(&mut File::open(from)?, &mut copy)?;
            copy.set_permissions(mode(if modified.is_some() { 0o600 } else { 0 }))?;
            copy.set_modified(modified.map_or_else(|| metadata.modified(), Ok)?)
        } else {
            Ok(())
        }
    };
    copy().cannot("copy", from)
}
