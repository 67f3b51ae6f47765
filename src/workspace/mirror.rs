//! Keeps a working folder equal to a frozen one, copying only what has changed since the last time.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::copy;
use crate::files::{self, FileContext, FileError};

type Listing = Vec<(PathBuf, Metadata)>;

/// A tree that never changes.
pub struct Frozen {
    pub folder: PathBuf,
    /// It lasts as long as a mirror has it. Those of hundreds of tasks would take gigabytes.
    listing: Mutex<Weak<Listing>>,
}

impl Frozen {
    pub fn read(folder: PathBuf) -> Result<Self, FileError> {
        fs::read_dir(&folder).cannot("read", &folder)?;
        Ok(Self { folder, listing: Mutex::default() })
    }

    fn listing(&self) -> Result<Arc<Listing>, FileError> {
        let mut shared = self.listing.lock().unwrap_or_else(PoisonError::into_inner);
        let walk = || files::walk(&self.folder, |_, _| true).map(Arc::new);
        let listing = shared.upgrade().map_or_else(walk, Ok)?;
        *shared = Arc::downgrade(&listing);
        Ok(listing)
    }
}

/// What shows that a path was written to. A program can put back a file's size and modification
/// time, but not the time of its last change.
#[derive(PartialEq, Eq)]
struct Stamp {
    inode: u64,
    mode: u32,
    /// Unset for a folder, which is compared by what is in it.
    changed: Option<(i64, i64)>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let changed = (!metadata.is_dir()).then(|| (metadata.ctime(), metadata.ctime_nsec()));
        Self { inode: metadata.ino(), mode: metadata.mode(), changed }
    }
}

pub struct Mirror {
    pub frozen: Arc<Frozen>,
    listing: Option<Arc<Listing>>,
    folder: PathBuf,
    /// Each path as it was when it was copied.
    stamps: HashMap<PathBuf, Stamp>,
}

impl Mirror {
    pub fn new(frozen: Arc<Frozen>, folder: PathBuf) -> Self {
        Self { frozen, listing: None, folder, stamps: HashMap::new() }
    }

    pub fn is_untouched(&self, path: &Path, metadata: &Metadata) -> bool {
        self.stamps.get(path) == Some(&Stamp::of(metadata))
    }

    /// Leaves nothing of whatever ran here before.
    pub fn reset(&mut self) -> Result<(), FileError> {
        files::create_folder(&self.folder)?;
        self.remove_what_changed()?;
        let mut latest_change = None;
        for (path, metadata) in self.listing.insert(self.frozen.listing()?).iter() {
            if self.stamps.contains_key(path) {
                continue;
            }
            let copy = self.folder.join(path);
            copy::copy_entry(&self.frozen.folder.join(path), metadata, &copy, None)?;
            if let Ok(metadata) = copy.symlink_metadata() {
                let stamp = Stamp::of(&metadata);
                latest_change = latest_change.max(stamp.changed);
                self.stamps.insert(path.clone(), stamp);
            }
        }
        latest_change.map_or(Ok(()), |time| self.wait_until_after(time))
    }

    fn remove_what_changed(&mut self) -> Result<(), FileError> {
        let mut earlier = std::mem::take(&mut self.stamps);
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in files::list(&self.folder.join(&folder))? {
                let path = folder.join(entry.file_name().unwrap_or_default());
                let metadata = entry.symlink_metadata().cannot("read", &entry)?;
                match earlier.remove(&path).filter(|stamp| *stamp == Stamp::of(&metadata)) {
                    Some(stamp) => {
                        folders.extend(metadata.is_dir().then(|| path.clone()));
                        self.stamps.insert(path, stamp);
                    }
                    None => files::remove(&entry)?,
                }
            }
        }
        Ok(())
    }

    /// A file system's clock moves in steps, and a write within the step of a copy would not show.
    fn wait_until_after(&self, time: (i64, i64)) -> Result<(), FileError> {
        const LONGEST_STEP_MS: usize = 2000;
        let clock = self.folder.with_extension("clock");
        for _ in 0..LONGEST_STEP_MS {
            files::write(&clock, "now")?;
            if Stamp::of(&fs::metadata(&clock).cannot("read", &clock)?).changed > Some(time) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_undoes_every_kind_of_change_and_keeps_the_times() {
        let scratch = tempfile::tempdir().unwrap();
        let (frozen, work) = (scratch.path().join("frozen"), scratch.path().join("work"));
        for file in ["edited", "removed", "folder/inner", "kept"] {
            files::write(&frozen.join(file), "old").unwrap();
        }
        let mut mirror = Mirror::new(Arc::new(Frozen::read(frozen.clone()).unwrap()), work.clone());
        mirror.reset().unwrap();
        let modified = |path: PathBuf| path.metadata().unwrap().modified().unwrap();

        files::write(&work.join("edited"), "new").unwrap();
        fs::File::open(work.join("edited"))
            .unwrap()
            .set_modified(modified(frozen.join("edited")))
            .unwrap();
        files::remove(&work.join("removed")).unwrap();
        files::remove(&work.join("folder")).unwrap();
        std::os::unix::fs::symlink(&frozen, work.join("folder")).unwrap();
        files::write(&work.join("added/file"), "new").unwrap();
        mirror.reset().unwrap();

        let contents = |root: &Path| -> Vec<_> {
            let entries = files::walk(root, |_, _| true).unwrap().into_iter();
            entries.map(|(path, _)| (fs::read(root.join(&path)).ok(), path)).collect()
        };
        assert_eq!(contents(&work), contents(&frozen));
        assert_eq!(contents(&frozen).len(), 5);
        assert_eq!(modified(work.join("edited")), modified(frozen.join("edited")));
    }
}
