//! Housekeeping in the cache: who is using what, what dead runs left behind, and freeing it.
//!
//! Each arena that uses the cache keeps a locked file under `live/`, which lists the entries that it
//! holds. The lock goes with the process, so a list that can be locked is a dead arena's.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::digest;
use crate::files::{self, FileContext, FileError};

/// The folders whose entries can be made again. An entry is `KEY`, with its `KEY.lock` and `KEY.draft`.
const SHELVES: [&str; 5] = ["bases", "kits", "repositories", "sources", SPARES];
pub const SPARES: &str = "spares";
/// The one entry that has a name, and no hash, for its key.
const LARGE_FILES: &str = "large-files";
const LIVE: &str = "live";
const TRASH: &str = "trash";
const KNOWN_RUNS: &str = "known-runs";
/// Held while a list under `live/` grows, and while those lists are acted on.
const HOLDS_LOCK: &str = "holds.lock";
/// A little more than a supervisor gives a child to end by itself.
const LONGEST_DEATH: Duration = Duration::from_secs(3);

/// This process's file under `live/`.
static HOLDS: Mutex<Option<File>> = Mutex::new(None);

/// Keeps `arena clean` from `CACHE/SHELF/KEY` until this process ends. It need not exist yet.
pub fn hold(entry: &Path) -> Result<(), FileError> {
    let Some(cache) = entry.ancestors().nth(2) else { return Ok(()) };
    let mut holds = HOLDS.lock().unwrap_or_else(PoisonError::into_inner);
    let _no_cleaning = files::lock(&cache.join(HOLDS_LOCK))?;
    let list = match &mut *holds {
        Some(list) => list,
        None => holds.insert(new_list(&cache.join(LIVE))?),
    };
    note_in(list, entry).cannot("write to", &cache.join(LIVE))
}

fn note_in(list: &mut File, entry: &Path) -> std::io::Result<()> {
    list.write_all(format!("{}\n", key_of(entry).unwrap_or_default()).as_bytes())
}

fn new_list(folder: &Path) -> Result<File, FileError> {
    files::create_folder(folder)?;
    // Process ids would not do: containers that share a cache have the same ones.
    let list =
        tempfile::Builder::new().prefix("").tempfile_in(folder).cannot("write to", folder)?;
    let (list, path) = list.keep().cannot("write to", folder)?;
    list.lock().cannot("lock", &path)?;
    Ok(list)
}

/// The keys that live processes hold. The lists of dead ones are removed. It needs `HOLDS_LOCK`.
fn held_keys(cache: &Path) -> Result<BTreeSet<String>, FileError> {
    let mut keys = BTreeSet::new();
    for list in listing(&cache.join(LIVE)) {
        if lock_if_free(&list).is_some() {
            files::remove(&list)?;
        } else {
            keys.extend(String::from_utf8_lossy(&files::read(&list)?).lines().map(str::to_owned));
        }
    }
    Ok(keys)
}

/// Unset for what arena did not put on a shelf.
fn key_of(entry: &Path) -> Option<&str> {
    let key = entry.file_stem()?.to_str()?;
    let is_hash = key.len() == 16 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_hash || key == LARGE_FILES).then_some(key)
}

fn entries(cache: &Path) -> impl Iterator<Item = PathBuf> {
    let all = SHELVES.into_iter().flat_map(|shelf| listing(&cache.join(shelf)));
    all.filter(|entry| key_of(entry).is_some())
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    files::list(folder).unwrap_or_default()
}

fn lock_if_free(path: &Path) -> Option<File> {
    let file = File::options().append(true).open(path).ok()?;
    file.try_lock().ok().map(|()| file)
}

/// Removes the workspaces and the half-made entries that dead runs left. What cannot be removed
/// now is no reason to refuse a run: whoever needs its place next tries again, and reports it.
pub fn sweep(cache: &Path) {
    if let Ok(_no_holding) = files::lock(&cache.join(HOLDS_LOCK)) {
        let _ = held_keys(cache);
    }
    let deadline = Instant::now() + LONGEST_DEATH;
    let remove_if_free = |folder: &Path, locks: &[PathBuf]| {
        if listing(folder).is_empty() {
            return;
        }
        let locks = locks.iter().filter(|lock| lock.exists()).map(|lock| lock_if_free(lock));
        if let Some(_locks) = locks.collect::<Option<Vec<File>>>() {
            // The agent of a run that was just killed may be writing its last.
            while is_worked_in(folder) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(20));
            }
            let _ = files::remove(folder);
        }
    };
    for entry in entries(cache) {
        if entry.extension() == Some(OsStr::new("draft")) {
            remove_if_free(&entry, &[entry.with_extension("lock")]);
        } else if entry.starts_with(cache.join("bases")) {
            for slot in listing(&entry).into_iter().filter(|path| path.is_dir()) {
                let lock = slot.with_extension("lock");
                if slot.ends_with("again") {
                    remove_if_free(&slot, &[lock]);
                } else if !listing(&slot.join("work")).is_empty() {
                    // The first `setup` runs in slot 0, under a lock of its own.
                    let _slot_lock = files::open_lock(&lock);
                    remove_if_free(&slot.join("work"), &[entry.join("prepare.lock"), lock]);
                }
            }
        }
    }
}

fn is_worked_in(folder: &Path) -> bool {
    let works_there = |process: &PathBuf| {
        fs::read_link(process.join("cwd")).is_ok_and(|current| current.starts_with(folder))
    };
    listing(Path::new("/proc")).iter().any(works_there)
}

pub struct Cleaned {
    pub bytes: u64,
    /// The entries that live runs are using.
    pub spared: usize,
}

/// Removes every entry that no live process holds. The daily counts and the known runs stay.
pub fn clean(cache: &Path) -> Result<Cleaned, FileError> {
    let _one_at_a_time = files::lock(&cache.join("clean.lock"))?;
    let mut cleaned = Cleaned { bytes: 0, spared: 0 };
    {
        let _no_holding = files::lock(&cache.join(HOLDS_LOCK))?;
        let mut held = held_keys(cache)?;
        let lent = known_runs(cache).into_iter().flat_map(super::jobs::cache_entries_of);
        held.extend(lent.filter_map(|entry| key_of(&entry).map(str::to_owned)));
        for entry in entries(cache).collect::<Vec<_>>() {
            if key_of(&entry).is_some_and(|key| held.contains(key)) {
                cleaned.spared += usize::from(entry.is_dir());
                continue;
            }
            if files::is_real_folder(&entry) {
                discard(&entry)?;
            } else {
                files::remove(&entry)?;
            }
        }
    }
    for trash in entries(cache).filter(|entry| entry.extension() == Some(OsStr::new(TRASH))) {
        cleaned.bytes += free(&trash)?;
    }
    Ok(cleaned)
}

/// A rename, since half of an entry would pass for a whole one after a kill. It stays on its shelf,
/// because a full disk has no room for a new folder.
fn discard(entry: &Path) -> Result<PathBuf, FileError> {
    let trash = entry.with_extension(TRASH);
    if trash != entry {
        files::remove(&trash)?;
        // A run may have taken a spare since it was listed.
        files::rename(entry, &trash)
            .or_else(|error| if entry.exists() { Err(error) } else { Ok(()) })?;
    }
    Ok(trash)
}

/// Removes all but the folders that were last written to, from a shelf whose entries no one holds.
pub fn keep_latest(shelf: &Path, most: usize) -> Result<(), FileError> {
    let mut entries = listing(shelf);
    entries.retain(|entry| key_of(entry).is_some());
    let age = |entry: &PathBuf| {
        let written = entry.symlink_metadata().and_then(|it| it.modified()).ok();
        Reverse(written.filter(|_| entry.extension().is_none()))
    };
    entries.sort_by_cached_key(age);
    entries.iter().skip(most).try_for_each(|entry| files::remove(&discard(entry)?))
}

/// Removes a folder, and says how many bytes it took.
fn free(folder: &Path) -> Result<u64, FileError> {
    let walk = walkdir::WalkDir::new(folder).into_iter().flatten();
    let bytes = walk.flat_map(|file| file.metadata()).map(|file| file.blocks() * 512).sum();
    files::remove(folder).map(|()| bytes)
}

/// Notes where a run is, so that later runs can hide it from their agents.
pub fn remember_run(cache: &Path, run: &Path) -> Result<(), FileError> {
    let run = run.canonicalize().cannot("find", run)?;
    let note = cache.join(KNOWN_RUNS).join(digest::sha256(run.as_os_str().as_bytes()));
    if note.exists() { Ok(()) } else { files::write_whole(&note, run.as_os_str().as_bytes()) }
}

/// The runs that were noted and are still there.
pub fn known_runs(cache: &Path) -> Vec<PathBuf> {
    let notes = listing(&cache.join(KNOWN_RUNS)).into_iter().flat_map(|note| files::read(&note));
    let runs = notes.map(|path| PathBuf::from(OsStr::from_bytes(&path)));
    runs.filter(|run| run.is_absolute() && run.join("trials").is_dir()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const USED: &str = "0123456789abcdef";
    const UNUSED: &str = "fedcba9876543210";

    fn cache_with(files: &[String]) -> tempfile::TempDir {
        let cache = tempfile::tempdir().unwrap();
        for file in files {
            files::write(&cache.path().join(file), "x").unwrap();
        }
        cache
    }

    fn remaining<'a>(cache: &Path, files: &'a [String]) -> Vec<&'a String> {
        files.iter().filter(|file| cache.join(file).exists()).collect()
    }

    #[test]
    fn cleaning_spares_what_is_held_and_what_is_not_an_entry() {
        let kept = [
            format!("bases/{USED}/0/frozen/a"),
            format!("bases/{USED}.lock"),
            "sources/notes/a".to_owned(),
            "quota/counts.json".to_owned(),
        ];
        let freed = [
            format!("bases/{UNUSED}/0/frozen/a"),
            format!("sources/{UNUSED}.lock"),
            format!("sources/{UNUSED}.draft/a"),
            format!("repositories/{UNUSED}.trash/a"),
        ];
        let all = [&kept[..], &freed].concat();
        let cache = cache_with(&all);
        let cache = cache.path();
        let mut live = new_list(&cache.join(LIVE)).unwrap();
        note_in(&mut live, &cache.join("bases").join(USED)).unwrap();
        files::write(&cache.join("live/dead"), UNUSED).unwrap();

        let cleaned = clean(cache).unwrap();
        assert_eq!(cleaned.spared, 1);
        assert_eq!(remaining(cache, &all), kept.iter().collect::<Vec<_>>());
        assert_eq!(listing(&cache.join("repositories")), [] as [PathBuf; 0]);
    }

    #[test]
    fn only_the_latest_entries_of_a_shelf_are_kept() {
        let all = [format!("{USED}/a"), format!("{UNUSED}/a"), format!("{USED}.trash/a")];
        let shelf = cache_with(&all);
        File::open(shelf.path().join(UNUSED)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        keep_latest(shelf.path(), 1).unwrap();
        assert_eq!(listing(shelf.path()), [shelf.path().join(USED)]);
    }

    #[test]
    fn a_sweep_removes_only_the_workspaces_that_no_one_has_locked() {
        let kept = [
            format!("bases/{USED}/0/frozen/workspace/a"),
            format!("bases/{USED}/1/work/workspace/a"),
            format!("bases/{USED}/baselines/key/baseline.json"),
            format!("bases/{UNUSED}/0/work/workspace/a"),
            format!("sources/{USED}.draft/a"),
        ];
        let left = [
            format!("bases/{USED}/0/work/workspace/a"),
            format!("bases/{USED}/again/0/work/a"),
            format!("sources/{UNUSED}.draft/a"),
        ];
        let all = [&kept[..], &left].concat();
        let cache = cache_with(&all);
        let _live = [
            format!("bases/{USED}/1.lock"),
            format!("bases/{UNUSED}/prepare.lock"),
            format!("sources/{USED}.lock"),
        ]
        .map(|lock| files::lock(&cache.path().join(lock)).unwrap());

        sweep(cache.path());
        assert_eq!(remaining(cache.path(), &all), kept.iter().collect::<Vec<_>>());
    }
}
