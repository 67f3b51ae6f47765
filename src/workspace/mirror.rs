//! Keeps a working folder equal to a frozen one, copying only what has changed since the last time.
//!
//! An unchanged file costs one `stat`, and an unchanged folder is not listed. No process may be
//! running in the working folder meanwhile.

mod reset;

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::stamp::{self, Stamp, Time};
use crate::files::{self, FileContext, FileError};
use reset::{Reset, Traces};

pub struct Mirror {
    frozen: PathBuf,
    folder: PathBuf,
    /// What the folder held after the last reset. Unset, it may hold anything.
    entries: Option<Vec<Entry>>,
    /// Where a write may leave no stamp, every reset is a whole copy.
    trusts_stamps: bool,
    /// The paths that resets have copied again, which their times of birth give away.
    mended: BTreeSet<PathBuf>,
    /// Whether it has been unused since it was copied or renewed.
    is_new: bool,
}

/// Which paths an onlooker must not be able to tell apart by their age.
pub type Covered<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

/// A path as it was when it was copied.
struct Entry {
    name: Box<CStr>,
    stamp: Stamp,
    /// Sorted by name.
    entries: Vec<Entry>,
}

impl Mirror {
    pub fn new(frozen: PathBuf, folder: PathBuf, trusts_stamps: bool) -> Self {
        Self { frozen, folder, entries: None, trusts_stamps, mended: BTreeSet::new(), is_new: true }
    }

    pub fn frozen(&self) -> &Path {
        &self.frozen
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes over a folder that was renewed before `time`, unless anything in it has changed since.
    pub fn adopt(&mut self, time: Time) -> Result<(), FileError> {
        let names = names_in(&self.frozen)?;
        let folder = open_folder(CWD, &self.folder).cannot("open", &self.folder)?;
        self.entries = read_entries(folder.as_fd(), names, time).filter(|_| self.trusts_stamps);
        Ok(())
    }

    /// Leaves nothing of whatever ran here before, but for the age of what had to be mended.
    pub fn reset(&mut self) -> Result<(), FileError> {
        self.restore(&|_| false)
    }

    /// A reset after which the `covered` paths do not show which of them were ever written to. No
    /// call sets a time of birth, so that takes a new copy of every such file.
    pub fn renew(&mut self, covered: Covered<'_>) -> Result<(), FileError> {
        self.restore(if self.is_new { &|_| false } else { covered })?;
        // These are not renewed, so one that had to be made again would stand out.
        let is_kept =
            |path: &Path| is_asset(path) || files::is_real_folder(&self.frozen.join(path));
        if self.mended.iter().any(|path| covered(path) && is_kept(path)) {
            self.entries = None;
            self.reset()?;
        }
        self.mended.clear();
        self.is_new = true;
        Ok(())
    }

    /// From now on, it may have been read or written to.
    pub fn begin_use(&mut self) {
        self.is_new = false;
    }

    fn restore(&mut self, renews: Covered<'_>) -> Result<(), FileError> {
        let known = self.entries.take().zip(open_folder(CWD, &self.folder).ok());
        if known.is_none() {
            (self.mended, self.is_new) = (BTreeSet::new(), true);
        }
        let reset = Reset::new(&self.frozen, &self.folder, renews);
        let entries = match known {
            Some((entries, folder)) => reset.mend(entries, folder.as_fd())?,
            None => reset.start_over()?,
        };
        let Traces { latest_change, mended } = reset.traces();
        if let Some(time) = latest_change {
            stamp::wait_until_after(time, &self.folder.with_extension("clock"))?;
        }
        self.mended.extend(mended);
        self.entries = self.trusts_stamps.then_some(entries);
        Ok(())
    }

    /// The outermost paths below the folder `top` that may have been changed, added or removed,
    /// relative to it. A folder that `enters` refuses is among them, unexamined.
    pub fn suspects(&self, top: &Path, enters: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut search = Search { enters, suspects: Vec::new() };
        let entry = self.entries.iter().flatten().find(|entry| entry.name() == top);
        let examined = entry.and_then(|entry| {
            search.examine(entry, &open_folder(CWD, self.folder.join(top)).ok()?, Path::new(""))
        });
        examined.map_or_else(|| vec![PathBuf::new()], |()| search.suspects)
    }
}

/// Pictures, fonts and translations are much of a large repository, and seldom part of a fix.
fn is_asset(path: &Path) -> bool {
    const ENDINGS: &str = "gif ico jpeg jpg mo png po svg ttf webp woff woff2";
    path.extension().is_some_and(|ending| ENDINGS.split(' ').any(|asset| ending == asset))
}

impl Entry {
    fn name(&self) -> &Path {
        as_path(&self.name)
    }

    fn is_untouched_in(&self, folder: impl AsFd) -> bool {
        stamp_in(folder, &self.name).is_ok_and(|stamp| stamp == self.stamp)
    }
}

struct Search<'a> {
    enters: &'a dyn Fn(&Path) -> bool,
    suspects: Vec<PathBuf>,
}

impl Search<'_> {
    /// Unset, with nothing noted, where the folder cannot be read.
    fn examine(&mut self, entry: &Entry, folder: &OwnedFd, path: &Path) -> Option<()> {
        let stamp = stamp_of(folder).ok().filter(|stamp| stamp.lets_owner_in())?;
        if stamp != entry.stamp {
            let strangers = strangers_in(folder.as_fd(), &entry.entries).ok()?;
            self.suspects.extend(strangers.iter().map(|name| path.join(as_path(name))));
        }
        for entry in &entry.entries {
            if entry.stamp.is_folder() {
                let path = path.join(entry.name());
                let inner = (self.enters)(&path).then(|| open_folder(folder, &*entry.name).ok());
                if inner.flatten().and_then(|inner| self.examine(entry, &inner, &path)).is_none() {
                    self.suspects.push(path);
                }
            } else if !entry.is_untouched_in(folder) {
                self.suspects.push(path.join(entry.name()));
            }
        }
        Some(())
    }
}

/// Unset if one of them cannot be read, or was changed at `time` or later.
fn read_entries(folder: BorrowedFd<'_>, names: Vec<CString>, time: Time) -> Option<Vec<Entry>> {
    let read = |name: CString| {
        let stamp = stamp_in(folder, &name).ok().filter(|stamp| stamp.changed < time)?;
        let mut entries = Vec::new();
        if stamp.is_folder() {
            let inner = open_folder(folder, &name).ok()?;
            entries = read_entries(inner.as_fd(), list(inner.as_fd()).ok()?, time)?;
        }
        Some(Entry { name: name.into(), stamp, entries })
    };
    names.into_par_iter().map(read).collect()
}

fn open_folder(parent: impl AsFd, name: impl rustix::path::Arg) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}

fn stamp_of(file: impl AsFd) -> rustix::io::Result<Stamp> {
    rustix::fs::fstat(file).map(|status| Stamp::of(&status))
}

fn stamp_in(folder: impl AsFd, name: &CStr) -> rustix::io::Result<Stamp> {
    rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(|status| Stamp::of(&status))
}

/// Sorted.
fn list(folder: BorrowedFd<'_>) -> rustix::io::Result<Vec<CString>> {
    let entries = rustix::fs::Dir::read_from(folder)?;
    let mut names: Vec<CString> =
        entries.map(|entry| entry.map(|it| it.file_name().to_owned())).collect::<Result<_, _>>()?;
    names.retain(|name| ![c".", c".."].contains(&name.as_c_str()));
    names.sort_unstable();
    Ok(names)
}

/// The folder may be a link, as a base on loan is.
fn names_in(folder: &Path) -> Result<Vec<CString>, FileError> {
    File::open(folder).and_then(|folder| Ok(list(folder.as_fd())?)).cannot("list", folder)
}

fn strangers_in(folder: BorrowedFd<'_>, entries: &[Entry]) -> rustix::io::Result<Vec<CString>> {
    let mut names = list(folder)?;
    names.retain(|name| entries.binary_search_by(|entry| (*entry.name).cmp(name)).is_err());
    Ok(names)
}

fn as_path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}

#[cfg(test)]
mod tests;
