//! Workspaces: private copies of the base, each lent to one agent or one test run at a time.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::lay::lay;
use super::mirror::Mirror;
use super::spare::Spare;
use super::{Snapshot, WorkspaceError, capture};
use crate::files::{self, FileError};
use crate::patch::FileEdit;
use crate::sandbox::{Enclosure, Folders};

/// A numbered place in the cache for one workspace. Its lock keeps other runs out.
pub struct Slot {
    pub number: usize,
    pub mirror: Mirror,
    pub enclosure: Enclosure,
    pub _lock: File,
}

impl Drop for Slot {
    fn drop(&mut self) {
        // What is left here is removed by the slot's next user.
        let _ = files::remove(self.mirror.folder());
    }
}

/// The slots that this run holds and that are not in use.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Slot>>);

impl Pool {
    pub fn idle(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes the idle workspaces, side by side. The first becomes a spare, if `cache` is given.
    pub fn empty(&self, cache: Option<&Path>, snapshot: &Snapshot) {
        let mut slots = std::mem::take(&mut *self.idle());
        slots.sort_by_key(|slot| slot.number);
        std::thread::scope(|scope| {
            for (place, mut slot) in slots.into_iter().enumerate() {
                scope.spawn(move || {
                    let cache = cache.filter(|_| place == 0);
                    if let Some(spare) = cache.and_then(|it| Spare::of(slot.mirror.frozen(), it)) {
                        // It is only a saving.
                        let _ = spare.take_from(&mut slot.mirror, &tracked_in(snapshot));
                    }
                    drop(slot);
                });
            }
        });
    }
}

/// The source's own files and folders and their bytecode, by their paths in a slot.
fn tracked_in(snapshot: &Snapshot) -> impl Fn(&Path) -> bool + Sync {
    let workspace = Folders::under(Path::new("")).workspace;
    move |path| {
        let Ok(path) = path.strip_prefix(&workspace) else { return false };
        let bytecode = path.ancestors().take(2).find(|it| it.ends_with("__pycache__"));
        snapshot.tracks(bytecode.and_then(Path::parent).unwrap_or(path))
    }
}

/// Who a workspace is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// It must not learn which files the reference, the hidden tests or other trials wrote to.
    Agent,
    Tests,
    /// It is only to see which programs are there.
    Nobody,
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
        user: User,
    ) -> Result<Self, FileError> {
        match user {
            User::Agent => slot.mirror.renew(&tracked_in(snapshot))?,
            User::Tests | User::Nobody => slot.mirror.reset()?,
        }
        if user != User::Nobody {
            slot.mirror.begin_use();
        }
        Ok(Self { slot: Some(slot), pool, snapshot })
    }

    fn slot(&self) -> &Slot {
        self.slot.as_ref().expect("a workspace holds its slot until it is dropped")
    }

    pub fn enclosure(&self) -> &Enclosure {
        &self.slot().enclosure
    }

    pub fn lay(&self, edits: &[FileEdit]) -> Result<(), FileError> {
        lay(&self.enclosure().host().workspace, edits)
    }

    /// Read from the log of `HEAD` as text, since running git here would obey the agent's settings.
    pub fn holds_new_commit(&self) -> bool {
        let log = files::read_untrusted(&self.enclosure().host().workspace.join(".git/logs/HEAD"))
            .unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        log.lines().filter_map(|entry| entry.split_once('\t')).any(|(_, action)| {
            action.starts_with("commit") && !action.starts_with("commit (initial)")
        })
    }

    /// The new files, and the new folders that hold them.
    pub fn new_paths(&self) -> Result<BTreeSet<PathBuf>, WorkspaceError> {
        let edits = self.capture()?;
        if super::excess_of(&edits).is_some() {
            return Ok(BTreeSet::new());
        }
        let paths = edits.iter().flat_map(|edit| edit.path.ancestors());
        Ok(paths.filter(|path| !self.snapshot.tracks(path)).map(Path::to_owned).collect())
    }

    /// Every difference from the base. No process may be running here.
    pub fn capture(&self) -> Result<Vec<FileEdit>, WorkspaceError> {
        let mirror = &self.slot().mirror;
        let in_mirror = Folders::under(Path::new("")).workspace;
        let root = &self.enclosure().host().workspace;
        if !files::is_real_folder(root) {
            // Only an agent with no sandbox can do this, and it has deleted every file.
            files::remove(root)?;
            files::create_folder(root)?;
        }
        let suspects = mirror.suspects(&in_mirror, &|folder| self.snapshot.tracks(folder));
        capture::capture(root, &mirror.frozen().join(&in_mirror), self.snapshot, suspects)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        self.pool.idle().extend(self.slot.take());
    }
}
