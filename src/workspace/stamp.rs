//! What shows that a path was written to. A program can put back a file's size and modification
//! time, but not the time of its last change.

use std::path::Path;
use std::time::Duration;

use rustix::fs::{FileType, RawMode, Stat};

use crate::files::{self, FileContext, FileError};

/// Seconds and nanoseconds, by the file system's own clock.
pub type Time = (i64, i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    mode: RawMode,
    owner: (u32, u32),
    /// For a folder, this moves when an entry comes or goes, and not when one is written to.
    pub changed: Time,
}

impl Stamp {
    pub fn of(status: &Stat) -> Self {
        let nanoseconds = i64::try_from(status.st_ctime_nsec).unwrap_or_default();
        Self {
            inode: status.st_ino,
            mode: status.st_mode,
            owner: (status.st_uid, status.st_gid),
            changed: (status.st_ctime, nanoseconds),
        }
    }

    pub fn at(path: &Path) -> Result<Self, FileError> {
        rustix::fs::lstat(path).map(|status| Self::of(&status)).cannot("read", path)
    }

    pub fn is_folder(self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::Directory
    }

    pub fn is_file(self) -> bool {
        FileType::from_raw_mode(self.mode) == FileType::RegularFile
    }

    pub fn lets_owner_in(self) -> bool {
        self.mode & 0o500 == 0o500
    }

    pub fn differs_at_most_in_time(self, other: Self) -> bool {
        Self { changed: other.changed, ..self } == other
    }
}

/// A file system's clock moves in steps, and a write within the step of a copy would not show. This
/// writes to `clock` until its time of change is the later one.
pub fn wait_until_after(time: Time, clock: &Path) -> Result<(), FileError> {
    const LONGEST_STEP_MS: u64 = 2000;
    for tries in 0..LONGEST_STEP_MS {
        files::write(clock, "")?;
        if Stamp::at(clock)?.changed > time {
            break;
        }
        // Newer kernels read a finer clock for a file whose time has just been asked for.
        std::thread::sleep(Duration::from_millis(tries.min(1)));
    }
    Ok(())
}
