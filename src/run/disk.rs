//! Stops a run when a disk fills up. Agents and tests fail in any way at all on a full disk, and
//! none of that may reach a verdict or a cached baseline.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::{files, sandbox};

const POLL: Duration = Duration::from_millis(50);
/// The run stops while there is still room for the agents' patches.
const RESERVE_BYTES: u64 = 32 << 20;
const RESERVE_FILES: u64 = 100;
/// So little could be filled and freed again between two looks.
const TIGHT_BYTES: u64 = 1 << 30;
const COMPLAINTS: [&str; 3] = ["no space left on device", "disk quota exceeded", "disk is full"];

#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "the disk that holds {} is full, or nearly. Free some space; `arena clean` empties the cache.",
    .0.display()
)]
pub struct DiskFull(PathBuf);

struct Watched {
    folder: PathBuf,
    last_tight: Option<Instant>,
}

static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());
static FULL: OnceLock<DiskFull> = OnceLock::new();

fn watched() -> MutexGuard<'static, Vec<Watched>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, every child is stopped when the disk of one of these folders fills up. They need
/// not exist yet.
pub fn watch(folders: &[&Path]) -> Result<(), DiskFull> {
    static WATCHER: Once = Once::new();
    let existing = folders.iter().filter_map(|folder| {
        std::path::absolute(folder).ok()?.ancestors().find(|path| path.is_dir()).map(Path::to_owned)
    });
    watched().extend(existing.map(|folder| Watched { folder, last_tight: None }));
    WATCHER.call_once(|| {
        std::thread::spawn(|| {
            while look().is_ok() {
                std::thread::sleep(POLL);
            }
        });
    });
    look()
}

/// Whether it was a full disk that interrupted the run.
pub fn full_disk() -> Option<&'static DiskFull> {
    FULL.get()
}

/// Whether the work that began at `since`, and logged into `logs`, had room throughout. If not, the
/// run is stopped.
pub fn had_room(since: Instant, logs: &Path) -> bool {
    let is_roomy = look().is_ok();
    let disks: Vec<_> =
        watched().iter().map(|disk| (disk.folder.clone(), disk.last_tight)).collect();
    let complains = |log: &PathBuf| {
        files::read_untrusted(log).is_some_and(|log| is_complaint(&String::from_utf8_lossy(&log)))
    };
    let ran_out = disks.iter().find(|(folder, last_tight)| {
        let was_tight = last_tight.is_some_and(|tight| tight >= since);
        is_over_quota(folder) || was_tight && files::list(logs).iter().flatten().any(complains)
    });
    ran_out.inspect(|(folder, _)| stop(folder)).is_none() && is_roomy
}

/// Stops the run if this error of arena's own comes from a full disk. By then the copy that failed
/// may be gone, and the disk may look roomy again.
pub fn heed(error: &str) {
    let free = |disk: &&Watched| Room::of(&disk.folder).map_or(u64::MAX, |room| room.bytes);
    if is_complaint(error)
        && let Some(fullest) = watched().iter().min_by_key(free)
    {
        stop(&fullest.folder);
    }
}

fn is_complaint(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    COMPLAINTS.iter().any(|complaint| text.contains(complaint))
}

fn look() -> Result<(), DiskFull> {
    for disk in &mut *watched() {
        let Some(room) = Room::of(&disk.folder) else { continue };
        if room.bytes < TIGHT_BYTES {
            disk.last_tight = Some(Instant::now());
        }
        if room.is_used_up {
            stop(&disk.folder);
        }
    }
    full_disk().cloned().map_or(Ok(()), Err)
}

fn stop(folder: &Path) {
    FULL.get_or_init(|| DiskFull(folder.to_owned()));
    sandbox::interrupt();
}

/// A user's quota does not show in the disk's free space.
fn is_over_quota(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; 8192]));
    written.is_err_and(|error| is_complaint(&error.to_string()))
}

struct Room {
    bytes: u64,
    is_used_up: bool,
}

impl Room {
    /// Some file systems give no size, and some no count of files.
    fn of(folder: &Path) -> Option<Self> {
        let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
        // Root's reserve does not count: a sandbox takes that privilege away.
        let [bytes, size] = [disk.f_bavail, disk.f_blocks].map(|n| n.saturating_mul(disk.f_frsize));
        let lacks_files = disk.f_favail < RESERVE_FILES.min(disk.f_files / 20);
        Some(Self { bytes, is_used_up: bytes < RESERVE_BYTES.min(size / 20) || lacks_files })
    }
}
