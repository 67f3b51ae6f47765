//! Reads the output of children, which may be a flood, without holding many floods in memory.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::files::{self, FileContext, FileError};

/// Of a log, this much of the end says why its program stopped.
const END: u64 = 1 << 20;

/// The right to hold a flood. Keep it as long as the log, and read no second one meanwhile.
pub struct Permit {
    _guard: Option<MutexGuard<'static, ()>>,
}

/// A log that is read whole only if someone asks for that.
pub struct Log {
    path: PathBuf,
    pub end: Vec<u8>,
    whole: OnceCell<Result<(Vec<u8>, Permit), FileError>>,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Ok(Self { path: path.to_owned(), end: end(path)?, whole: OnceCell::new() })
    }

    /// Empty if it cannot be read, which `close` then tells.
    pub fn whole(&self) -> &[u8] {
        if (self.end.len() as u64) < END {
            return &self.end;
        }
        self.whole.get_or_init(|| whole(&self.path)).as_ref().map_or(&[], |(bytes, _)| bytes)
    }

    pub fn close(self) -> Result<(), FileError> {
        self.whole.into_inner().transpose().map(drop)
    }
}

/// The whole log. For a long one, it waits until no other is held.
pub fn whole(path: &Path) -> Result<(Vec<u8>, Permit), FileError> {
    static FLOOD: Mutex<()> = Mutex::new(());
    let is_long = path.metadata().cannot("read", path)?.len() > END;
    let guard = is_long.then(|| FLOOD.lock().unwrap_or_else(PoisonError::into_inner));
    Ok((files::read(path)?, Permit { _guard: guard }))
}

pub fn end(path: &Path) -> Result<Vec<u8>, FileError> {
    end_after(path, 0)
}

/// The end of the log, with nothing of its first `skipped` bytes.
pub fn end_after(path: &Path, skipped: u64) -> Result<Vec<u8>, FileError> {
    let read = || -> io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(END).max(skipped)))?;
        let mut bytes = Vec::new();
        file.take(END).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().cannot("read", path)
}
