//! How much memory and disk, and how many processes, one command may take before it is stopped.
//!
//! The supervisor measures them. Control groups are closed to most users, and the kernel's own
//! limits count each process alone, or do not bind root.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::{SandboxError, processes};

const MEMORY: &str = "ARENA_MEMORY_MB";
const PROCESSES: &str = "ARENA_PROCESSES";
const DISK: &str = "ARENA_DISK_MB";

const LEAST_MEMORY_MB: u64 = 4 << 10;
const MOST_PROCESSES: u64 = 4096;
const LEAST_DISK_MB: u64 = 2 << 10;
const MOST_DISK_MB: u64 = 32 << 10;

const BETWEEN_WALKS: Duration = Duration::from_secs(5);

/// What the user has set.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    memory_mb: Option<u64>,
    processes: Option<u64>,
    disk_mb: Option<u64>,
}

impl Limits {
    pub fn from_env() -> Result<Self, SandboxError> {
        let read = |name: &'static str| {
            let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
            let number = |value: String| match value.trim().parse() {
                Ok(0) => Ok(u64::MAX),
                Ok(number) => Ok(number),
                Err(_) => Err(SandboxError::Limit { name, value }),
            };
            value.map(number).transpose()
        };
        Ok(Self { memory_mb: read(MEMORY)?, processes: read(PROCESSES)?, disk_mb: read(DISK)? })
    }
}

/// Watches all that is below this process, and the folders that it may write to.
pub struct Gauge<'a> {
    memory_mb: u64,
    processes: u64,
    disk_mb: u64,
    folders: &'a [PathBuf],
    /// Since 1970, as a file's change time is.
    started: Duration,
    next_walk: Instant,
    free_at_last_walk_mb: u64,
}

impl<'a> Gauge<'a> {
    pub fn start(limits: Limits, folders: &'a [PathBuf]) -> Self {
        let machine = fs::read_to_string("/proc/meminfo").unwrap_or_default();
        let half_of_memory = kilobytes(&machine, "MemTotal:").unwrap_or(0) >> 11;
        let free_mb = free_mb(folders);
        Self {
            memory_mb: limits.memory_mb.unwrap_or(half_of_memory.max(LEAST_MEMORY_MB)),
            processes: limits.processes.unwrap_or(MOST_PROCESSES),
            disk_mb: limits.disk_mb.unwrap_or((free_mb / 2).clamp(LEAST_DISK_MB, MOST_DISK_MB)),
            folders,
            started: UNIX_EPOCH.elapsed().unwrap_or_default(),
            next_walk: Instant::now() + BETWEEN_WALKS,
            free_at_last_walk_mb: free_mb,
        }
    }

    /// Which limit has been passed, as a line for the command's log.
    pub fn excess(&mut self) -> Option<String> {
        let below = processes::descendants();
        let (what, variable) = if below.len() as u64 > self.processes {
            (format!("{} processes", self.processes), PROCESSES)
        } else if self.is_over_memory(&below) {
            (format!("{} MB of memory", self.memory_mb), MEMORY)
        } else if self.is_over_disk() {
            (format!("{} MB of disk", self.disk_mb), DISK)
        } else {
            return None;
        };
        Some(format!("arena: stopped for using more than {what}. Set {variable} to allow more."))
    }

    fn is_over_memory(&self, processes: &[Pid]) -> bool {
        let read = |pid: Pid, file: &str, fields: [&str; 2]| -> Option<u64> {
            let report = fs::read(format!("/proc/{pid}/{file}")).ok()?;
            fields.iter().map(|field| kilobytes(&String::from_utf8_lossy(&report), field)).sum()
        };
        // This figure is cheap, but counts a page once for each worker that shares it.
        let resident = |&pid: &Pid| read(pid, "status", ["RssAnon:", "RssShmem:"]);
        let share = |pid: &Pid| {
            read(*pid, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]).or_else(|| resident(pid))
        };
        let is_over = |kilobytes: u64| kilobytes >> 10 > self.memory_mb;
        is_over(processes.iter().filter_map(resident).sum())
            && is_over(processes.iter().filter_map(share).sum())
    }

    fn is_over_disk(&mut self) -> bool {
        let (started, free_mb) = (Instant::now(), free_mb(self.folders));
        let is_filling = self.free_at_last_walk_mb.saturating_sub(free_mb) > self.disk_mb / 4;
        if started < self.next_walk && !is_filling {
            return false;
        }
        let written_mb = self.written_bytes() >> 20;
        // A large tree is walked less often, so that walking takes little of a core.
        self.next_walk = started + BETWEEN_WALKS.max(started.elapsed() * 50);
        self.free_at_last_walk_mb = free_mb;
        written_mb > self.disk_mb
    }

    /// The size of the files that have changed since the start. Hard links count once.
    fn written_bytes(&self) -> u64 {
        const BLOCK: u64 = 512;
        let entries = self.folders.iter().flat_map(walkdir::WalkDir::new);
        let found = entries.filter_map(|entry| entry.ok()?.metadata().ok());
        let since = (self.started.as_secs().cast_signed(), i64::from(self.started.subsec_nanos()));
        let changed = found.filter(|file| (file.ctime(), file.ctime_nsec()) >= since);
        let sizes: BTreeMap<_, _> =
            changed.map(|file| (file.ino(), file.blocks() * BLOCK)).collect();
        sizes.values().sum()
    }
}

fn free_mb(folders: &[PathBuf]) -> u64 {
    let folder = folders.first().map_or(Path::new("/"), PathBuf::as_path);
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize) >> 20)
}

fn kilobytes(report: &str, field: &str) -> Option<u64> {
    let line = report.lines().find_map(|line| line.strip_prefix(field))?;
    line.trim_end_matches("kB").trim().parse().ok()
}
