//! Copies files with their modes and times, which build tools read to see what is stale.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RawMode, Stat, Timespec, Timestamps};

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
    let copy = || -> io::Result<()> {
        if metadata.is_dir() {
            fs::create_dir(to)?;
            // A read-only source, such as a package store, must still give a tree that can be edited.
            fs::set_permissions(to, Permissions::from_mode(metadata.mode() & 0o777 | 0o700))
        } else if metadata.is_symlink() {
            symlink(fs::read_link(from)?, to)?;
            let time = Timespec { tv_sec: metadata.mtime(), tv_nsec: 0 };
            let times = Timestamps { last_access: time, last_modification: time };
            Ok(rustix::fs::utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?)
        } else if metadata.is_file() {
            copy_file((CWD, from), (CWD, to), modified).map(drop)
        } else {
            Ok(())
        }
    };
    copy().cannot("copy", from)
}

/// An open folder, and a path from there. A bare name spares the kernel the walk down to it.
pub type Place<'a> = (BorrowedFd<'a>, &'a Path);

/// Gives the status of the copy. One that is dated anew is also made writable.
pub fn copy_file(from: Place<'_>, to: Place<'_>, modified: Option<SystemTime>) -> io::Result<Stat> {
    let open = |(folder, path): Place<'_>, flags, mode| {
        rustix::fs::openat(folder, path, flags | OFlags::CLOEXEC, mode).map(File::from)
    };
    let original = open(from, OFlags::RDONLY, Mode::empty())?;
    let metadata = original.metadata()?;
    let rights = metadata.mode() & 0o777 | if modified.is_some() { 0o600 } else { 0 };
    let mode = Mode::from_raw_mode(RawMode::try_from(rights).unwrap_or_default());
    let mut copy = open(to, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?;
    // The kernel shares the blocks, on a file system that can.
    io::copy(&mut original.take(metadata.len()), &mut copy)?;
    copy.set_modified(modified.map_or_else(|| metadata.modified(), Ok)?)?;
    let status = rustix::fs::fstat(&copy)?;
    if Mode::from_raw_mode(status.st_mode) == mode {
        return Ok(status);
    }
    // The umask took some.
    rustix::fs::fchmod(&copy, mode)?;
    Ok(rustix::fs::fstat(&copy)?)
}
