//! One pass over a working folder that puts it back. Folders are taken side by side.

use std::cell::LazyCell;
use std::ffi::CStr;
use std::fs::{File, FileTimes, Metadata};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustix::fs::AtFlags;

use super::{Covered, Entry, as_path, is_asset, names_in, open_folder, stamp_of, strangers_in};
use crate::files::{self, FileContext, FileError};
use crate::workspace::copy;
use crate::workspace::stamp::{Stamp, Time};

pub struct Reset<'a> {
    frozen: &'a Path,
    root: &'a Path,
    /// What is made anew even if it is untouched.
    renews: Covered<'a>,
    traces: Mutex<Traces>,
}

#[derive(Default)]
pub struct Traces {
    pub latest_change: Option<Time>,
    /// What was copied again without being due for renewal.
    pub mended: Vec<PathBuf>,
}

impl<'a> Reset<'a> {
    pub fn new(frozen: &'a Path, root: &'a Path, renews: Covered<'a>) -> Self {
        Self { frozen, root, renews, traces: Mutex::default() }
    }

    pub fn traces(self) -> Traces {
        self.traces.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self) -> MutexGuard<'_, Traces> {
        self.traces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start_over(&self) -> Result<Vec<Entry>, FileError> {
        files::remove(self.root)?;
        files::create_folder(self.root)?;
        self.copy_all(Path::new(""))
    }

    pub fn mend(
        &self,
        mut entries: Vec<Entry>,
        root: BorrowedFd<'_>,
    ) -> Result<Vec<Entry>, FileError> {
        self.remove_strangers(&entries, root, Path::new(""))?;
        self.restore_all(&mut entries, root, Path::new(""))?;
        Ok(entries)
    }

    /// Says whether any entry had to be copied again.
    fn restore_all(
        &self,
        entries: &mut [Entry],
        folder: BorrowedFd<'_>,
        path: &Path,
    ) -> Result<bool, FileError> {
        // This spares asking about each file of an environment.
        let may_renew = (self.renews)(path);
        // Threads that write into one folder would only wait for each other.
        let (folders, others): (Vec<_>, Vec<_>) =
            entries.iter_mut().partition(|it| it.stamp.is_folder());
        let mut has_copied = false;
        let originals = LazyCell::new(|| File::open(self.frozen.join(path)));
        for entry in others {
            let is_due =
                may_renew && !is_asset(entry.name()) && (self.renews)(&path.join(entry.name()));
            if is_due || !entry.is_untouched_in(folder) {
                let originals = is_due.then(|| originals.as_ref().ok()).flatten();
                match originals.and_then(|originals| renew_file(entry, originals, folder)) {
                    Some(stamp) => entry.stamp = self.noted(stamp),
                    None => self.replace(entry, path, is_due)?,
                }
                has_copied = true;
            }
        }
        let restore = |entry: &mut Entry| {
            let is_mended = self.restore_folder(entry, folder, &path.join(entry.name()))?;
            if is_mended { Ok(false) } else { self.replace(entry, path, false).map(|()| true) }
        };
        let any = folders
            .into_par_iter()
            .map(restore)
            .try_reduce(|| false, |one, other| Ok(one || other));
        Ok(any? || has_copied)
    }

    fn replace(&self, entry: &mut Entry, folder: &Path, is_due: bool) -> Result<(), FileError> {
        let path = folder.join(entry.name());
        files::remove(&self.root.join(&path))?;
        *entry = self.copy(&path, entry.name.clone(), &self.original(&path)?)?;
        self.note().mended.extend((!is_due).then_some(path));
        Ok(())
    }

    /// Says whether it could be mended where it stands.
    fn restore_folder(
        &self,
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
        let has_copied = self.restore_all(&mut entry.entries, folder.as_fd(), path)?;
        if has_copied || is_changed || (self.renews)(path) {
            entry.stamp = self.finish_folder(&folder.into(), path)?;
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
        names(&self.root.join(path)) != names(self.root)
    }

    fn remove_strangers(
        &self,
        entries: &[Entry],
        folder: BorrowedFd<'_>,
        path: &Path,
    ) -> Result<(), FileError> {
        let path = self.root.join(path);
        let strangers = strangers_in(folder, entries).cannot("list", &path)?;
        strangers.iter().try_for_each(|name| files::remove(&path.join(as_path(name))))
    }

    fn copy_all(&self, path: &Path) -> Result<Vec<Entry>, FileError> {
        let (mut entries, mut folders) = (Vec::new(), Vec::new());
        for name in names_in(&self.frozen.join(path))? {
            let path = path.join(as_path(&name));
            let metadata = self.original(&path)?;
            if metadata.is_dir() {
                folders.push((path, name, metadata));
            } else if copy::takes(&metadata) {
                entries.push(self.copy(&path, name.into(), &metadata)?);
            }
        }
        let folders =
            folders.into_par_iter().map(|(path, name, it)| self.copy(&path, name.into(), &it));
        entries.extend(folders.collect::<Result<Vec<_>, _>>()?);
        entries.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        entries.shrink_to_fit();
        Ok(entries)
    }

    fn original(&self, path: &Path) -> Result<Metadata, FileError> {
        let original = self.frozen.join(path);
        original.symlink_metadata().cannot("read", &original)
    }

    fn copy(&self, path: &Path, name: Box<CStr>, metadata: &Metadata) -> Result<Entry, FileError> {
        let copy = self.root.join(path);
        copy::copy_entry(&self.frozen.join(path), metadata, &copy, None)?;
        if metadata.is_dir() {
            let entries = self.copy_all(path)?;
            let stamp = self.finish_folder(&File::open(&copy).cannot("open", &copy)?, path)?;
            return Ok(Entry { name, stamp, entries });
        }
        Ok(Entry { name, stamp: self.noted(Stamp::at(&copy)?), entries: Vec::new() })
    }

    /// A folder's times would tell where the hidden tests were laid, and make builds run again.
    fn finish_folder(&self, folder: &File, path: &Path) -> Result<Stamp, FileError> {
        let finish = |time| {
            folder.set_times(FileTimes::new().set_modified(time).set_accessed(time))?;
            Ok(stamp_of(folder)?)
        };
        let stamp = self.original(path)?.modified().and_then(finish);
        Ok(self.noted(stamp.cannot("write", &self.root.join(path))?))
    }

    fn noted(&self, stamp: Stamp) -> Stamp {
        let mut traces = self.note();
        traces.latest_change = traces.latest_change.max(Some(stamp.changed));
        stamp
    }
}

/// The quick way, for a plain file that is still one. Whatever stops it is left to `replace`.
fn renew_file(entry: &Entry, originals: &File, folder: BorrowedFd<'_>) -> Option<Stamp> {
    let name = Some(entry.name()).filter(|_| entry.stamp.is_file())?;
    rustix::fs::unlinkat(folder, name, AtFlags::empty()).ok()?;
    let status = copy::copy_file((originals.as_fd(), name), (folder, name), None).ok()?;
    Some(Stamp::of(&status))
}
