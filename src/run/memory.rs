//! How many agents the machine's memory has room for.

use std::fs;
use std::path::Path;

/// Left for the test runs and for everything else.
const RESERVE_MB: u64 = 1024;
/// Each agent at work takes some of arena's threads and file descriptors, too.
const MOST_AGENTS: u64 = 64;

pub fn room_for_agents(each_mb: u64) -> usize {
    agents_within(available_mb(), each_mb)
}

fn agents_within(available_mb: Option<u64>, each_mb: u64) -> usize {
    let room = available_mb
        .map_or(MOST_AGENTS, |available| available.saturating_sub(RESERVE_MB) / each_mb.max(1));
    usize::try_from(room.clamp(1, MOST_AGENTS)).unwrap_or(1)
}

fn available_mb() -> Option<u64> {
    let free = fs::read_to_string("/proc/meminfo").ok().and_then(|info| {
        let kilobytes = info.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
        Some(kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()? >> 10)
    });
    free.into_iter().chain(group_limits_mb()).min()
}

/// In a container or a batch job, the machine's memory is not all ours.
fn group_limits_mb() -> Vec<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let read = |group: &Path| {
            fs::read_to_string(Path::new(root).join(group).join(file))
                .ok()?
                .trim()
                .parse::<u64>()
                .ok()
        };
        limits.extend(
            Path::new(group.trim_start_matches('/'))
                .ancestors()
                .filter_map(read)
                .map(|bytes| bytes >> 20),
        );
    }
    limits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_bounds_the_agents_and_one_always_runs() {
        assert_eq!(agents_within(Some(4000), 900), 3);
        assert_eq!(agents_within(Some(500), 900), 1);
        assert_eq!(agents_within(Some(1 << 20), 900), 64);
    }
}
