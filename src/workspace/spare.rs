//! One clean workspace for each of the latest few bases, so that the next run need not copy first.

use std::path::{Path, PathBuf};

use super::mirror::{Covered, Mirror};
use super::stamp::{self, Stamp};
use crate::files::{self, FileError};
use crate::store::cache::{self, SPARES};
use crate::{digest, kernel};

/// Each takes as much disk as its base.
const MOST_SPARES: usize = 4;
/// In a spare, the file that was written after all else.
const SEAL: &str = "seal";

pub struct Spare(PathBuf);

impl Spare {
    /// The place for a copy of this frozen tree. No spare outlasts a restart of the machine, since
    /// it is never synced and a power cut may have left it hollow.
    pub fn of(frozen: &Path, cache: &Path) -> Option<Self> {
        let boot = files::read(Path::new("/proc/sys/kernel/random/boot_id")).ok()?;
        let key = digest::cache_key(&(boot, frozen, Stamp::at(frozen).ok()?));
        Some(Self(cache.join(SPARES).join(key)))
    }

    /// Moves it, if there is one, to the mirror's folder. Of all who try, one succeeds.
    pub fn hand_to(&self, mirror: &mut Mirror) -> Result<(), FileError> {
        files::rename(&self.0, mirror.folder())?;
        mirror.adopt(Stamp::at(&mirror.folder().join(SEAL))?.changed)
    }

    /// Renews the mirror's folder and moves it here, unless there is a spare already.
    pub fn take_from(&self, mirror: &mut Mirror, covered: Covered<'_>) -> Result<(), FileError> {
        if self.0.exists() || !kernel::stamps_every_write(mirror.folder()) {
            return Ok(());
        }
        mirror.renew(covered)?;
        let seal = mirror.folder().join(SEAL);
        files::write(&seal, "")?;
        stamp::wait_until_after(Stamp::at(&seal)?.changed, &seal)?;
        files::rename(mirror.folder(), &self.0)?;
        self.0.parent().map_or(Ok(()), |shelf| cache::keep_latest(shelf, MOST_SPARES))
    }
}
