//! Keeps a working folder equal to a frozen one, copying only what has changed since the last time.
//!
//! An unchanged file costs one `stat`, and an unchanged folder is not listed. No process may be
//! running in the working folder meanwhile.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{File, Metadata};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::copy;
use super::stamp::{self, Stamp, Time};
use crate::files::{self, FileContext, FileError};

pub struct Mirror {
    frozen: PathBuf,
    folder: PathBuf,
    /// What the folder held after the last reset. Unset, it may hold anything.
    entries: Option<Vec<Entry>>,
}

/// A path as it was when it was copied.
struct Entry {
    name: Box<CStr>,
    stamp: Stamp,
    /// Sorted by name.
    entries: Vec<Entry>,
}

impl Mirror {
    pub fn new(frozen: PathBuf, folder: PathBuf) -> Self {
        Self { frozen, folder, entries: None }
    }

    pub fn frozen(&self) -> &Path {
        &self.frozen
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Takes over a folder that was reset before `time`, unless anything in it has changed since.
    pub fn adopt(&mut self, time: Time) -> Result<(), FileError> {
        let names = names_in(&self.frozen)?;
        let folder = open_folder(CWD, &self.folder).cannot("open", &self.folder)?;
        self.entries = read_entries(folder.as_fd(), names, time);
        Ok(())
    }

    /// Leaves nothing of whatever ran here before.
    pub fn reset(&mut self) -> Result<(), FileError> {
        let mut reset = Reset { mirror: self, latest_change: None };
        let entries = reset.run()?;
        if let Some(time) = reset.latest_change {
            stamp::wait_until_after(time, &self.folder.with_extension("clock"))?;
        }
        self.entries = Some(entries);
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

impl Entry {
    fn name(&self) -> &Path {
        as_path(&self.name)
    }

    fn is_untouched_in(&self, folder: impl AsFd) -> bool {
        stamp_in(folder, &self.name).is_ok_and(|stamp| stamp == self.stamp)
    }
}

struct Reset<'a> {
    mirror: &'a mut Mirror,
    latest_change: Option<Time>,
}

impl Reset<'_> {
    fn run(&mut self) -> Result<Vec<Entry>, FileError> {
        let (root, top) = (self.mirror.folder.clone(), Path::new(""));
        if let Some(mut entries) = self.mirror.entries.take()
            && let Ok(folder) = open_folder(CWD, &root)
        {
            self.remove_strangers(&entries, folder.as_fd(), top)?;
            self.restore_all(&mut entries, folder.as_fd(), top)?;
            return Ok(entries);
        }
        files::remove(&root)?;
        files::create_folder(&root)?;
        self.copy_all(top)
    }

    /// Says whether any entry had to be copied again.
    fn restore_all(
        &mut self,
        entries: &mut [Entry],
        folder: BorrowedFd<'_>,
        path: &Path,
    ) -> Result<bool, FileError> {
        let mut has_copied = false;
        for entry in entries {
            let is_as_it_was = if entry.stamp.is_folder() {
                self.restore_folder(entry, folder, &path.join(entry.name()))?
            } else {
                entry.is_untouched_in(folder)
            };
            if !is_as_it_was {
                let path = path.join(entry.name());
                files::remove(&self.mirror.folder.join(&path))?;
                *entry = self.copy(&path, entry.name.clone(), &self.original(&path)?)?;
                has_copied = true;
            }
        }
        Ok(has_copied)
    }

    /// Says whether it could be mended where it stands.
    fn restore_folder(
        &mut self,
        entry: &mut Entry,
        parent: BorrowedFd<'_>,
        path: &Path,
    ) -> Result<bool, FileError> {
        let Ok(folder) = open_folder(parent, &*entry.name) else { return Ok(false) };
        let Ok(stamp) = stamp_of(&folder) else { return Ok(false) };
        let is_changed = stamp != entry.stamp;
        if is_changed {
            if !stamp.differs_at_most_in_time(entry.stamp) || self.has_own_attributes(path) {
                return Ok(false);
            }
            self.remove_strangers(&entry.entries, folder.as_fd(), path)?;
        }
        if self.restore_all(&mut entry.entries, folder.as_fd(), path)? || is_changed {
            entry.stamp = self.finish_folder(path)?;
        }
        Ok(true)
    }

    /// Extended attributes could carry a message from one trial to the next. Those that the root
    /// has, such as a security label, come with every new folder.
    fn has_own_attributes(&self, path: &Path) -> bool {
        let names = |path: &Path| {
            let mut names = [0_u8; 1024];
            rustix::fs::llistxattr(path, &mut names[..]).map(|length| names[..length].to_vec())
        };
        names(&self.mirror.folder.join(path)) != names(&self.mirror.folder)
    }

    fn remove_strangers(
        &self,
        entries: &[Entry],
        folder: BorrowedFd<'_>,
        path: &Path,
    ) -> Result<(), FileError> {
        let path = self.mirror.folder.join(path);
        let strangers = strangers_in(folder, entries).cannot("list", &path)?;
        strangers.iter().try_for_each(|name| files::remove(&path.join(as_path(name))))
    }

    fn copy_all(&mut self, path: &Path) -> Result<Vec<Entry>, FileError> {
        let names = names_in(&self.mirror.frozen.join(path))?;
        let mut entries = Vec::with_capacity(names.len());
        for name in names {
            let path = path.join(as_path(&name));
            let metadata = self.original(&path)?;
            if copy::takes(&metadata) {
                entries.push(self.copy(&path, name.into(), &metadata)?);
            }
        }
        Ok(entries)
    }

    fn original(&self, path: &Path) -> Result<Metadata, FileError> {
        let original = self.mirror.frozen.join(path);
        original.symlink_metadata().cannot("read", &original)
    }

    fn copy(
        &mut self,
        path: &Path,
        name: Box<CStr>,
        metadata: &Metadata,
    ) -> Result<Entry, FileError> {
        let copy = self.mirror.folder.join(path);
        copy::copy_entry(&self.mirror.frozen.join(path), metadata, &copy, None)?;
        if metadata.is_dir() {
            let entries = self.copy_all(path)?;
            return Ok(Entry { name, stamp: self.finish_folder(path)?, entries });
        }
        Ok(Entry { name, stamp: self.stamp(&copy)?, entries: Vec::new() })
    }

    /// A folder's time would tell where the hidden tests were laid, and make builds run again.
    fn finish_folder(&mut self, path: &Path) -> Result<Stamp, FileError> {
        let (time, copy) = (self.original(path)?.modified(), self.mirror.folder.join(path));
        File::open(&copy).and_then(|folder| folder.set_modified(time?)).cannot("write", &copy)?;
        self.stamp(&copy)
    }

    fn stamp(&mut self, copy: &Path) -> Result<Stamp, FileError> {
        let stamp = Stamp::at(copy)?;
        self.latest_change = self.latest_change.max(Some(stamp.changed));
        Ok(stamp)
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
    names.into_iter().map(read).collect()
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
