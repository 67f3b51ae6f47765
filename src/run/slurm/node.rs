//! A job's place on its node: what Slurm calls it, its own folder, and its memory.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::ClusterError;
use crate::files::{self, FileContext, FileError};
use crate::text;

const LOCK: &str = "job.lock";
/// Held while a job's folder is made, and while those of dead jobs are told from the others.
const SWEEP_LOCK: &str = "sweep.lock";

/// What Slurm tells a job about itself.
pub struct Allocation {
    pub node: String,
    /// As `squeue` shows it.
    pub job: String,
    pub index: usize,
    /// How often it has been requeued.
    pub restart: u32,
}

impl Allocation {
    pub fn from_env() -> Result<Self, ClusterError> {
        const INDEX: &str = "SLURM_ARRAY_TASK_ID";
        let read = |name| std::env::var(name).map_err(|_| ClusterError::NotAJob(name));
        let index = read(INDEX)?.parse().map_err(|_| ClusterError::NotAJob(INDEX))?;
        Ok(Self {
            node: read("SLURMD_NODENAME")?,
            job: format!("{}_{index}", read("SLURM_ARRAY_JOB_ID")?),
            index,
            restart: read("SLURM_RESTART_COUNT").ok().and_then(|it| it.parse().ok()).unwrap_or(0),
        })
    }
}

/// A folder that goes with the job. If the job is killed, the next one on the node removes it.
pub struct Scratch {
    pub path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn create(setting: Option<&str>, node: &str) -> Result<Self, ClusterError> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let root = root(setting, variable)?;
        Self::under(&root, node).map_err(|it| ClusterError::Scratch { problem: it.to_string() })
    }

    fn under(root: &Path, node: &str) -> Result<Self, FileError> {
        // With the node's name, a lock in it counts even if the disk is shared after all.
        let user = rustix::process::geteuid().as_raw();
        let all = root.join(format!("arena-{user}-{node}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&all).cannot("create", &all)?;
        if !all.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user) {
            return Err(std::io::Error::other("it is someone else's")).cannot("use", &all);
        }
        let all = all.canonicalize().cannot("find", &all)?;

        let sweeping = files::lock(&all.join(SWEEP_LOCK))?;
        let seize = |folder: PathBuf| {
            let lock = File::options().append(true).create(true).open(folder.join(LOCK)).ok()?;
            lock.try_lock().ok().map(|()| Self { path: folder, _lock: lock })
        };
        let dead: Vec<Self> = files::list(&all)?.into_iter().filter_map(seize).collect();
        let path = all.join(super::token());
        let own = Self { _lock: files::lock(&path.join(LOCK))?, path };
        drop((sweeping, dead));
        Ok(own)
    }

    /// The folder that holds those of the user's other jobs too.
    pub fn neighbourhood(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What is left is the next job's to remove.
        let _ = files::remove(&self.path);
    }
}

fn root(
    setting: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<PathBuf, ClusterError> {
    let Some(setting) = setting else {
        let mut offered = ["SLURM_TMPDIR", "TMPDIR"].into_iter().filter_map(variable);
        return Ok(offered.find(|it| Path::new(it).is_dir()).unwrap_or("/tmp".into()).into());
    };
    let mut unset = None;
    let root =
        text::pattern(r"\$(?:\{(\w+)\}|(\w+))").replace_all(setting, |it: &regex::Captures| {
            let (_, [name]) = it.extract();
            variable(name).unwrap_or_else(|| {
                unset = Some(format!("its jobs have no variable {name}"));
                String::new()
            })
        });
    let is_relative = !root.starts_with('/');
    match unset.or_else(|| is_relative.then(|| format!("`{root}` is not an absolute path"))) {
        Some(problem) => Err(ClusterError::Scratch { problem }),
        None => Ok(root.into_owned().into()),
    }
}

/// How many of the job's processes the kernel has killed for want of memory. It picks an agent or
/// a test before arena, and that would look like a crash of their own.
pub fn memory_kills() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    memory_kills_in(&groups, Path::new("/sys/fs/cgroup"))
}

fn memory_kills_in(groups: &str, root: &Path) -> u64 {
    let kills = |line: &str| {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (root.to_owned(), "memory.events", group),
            [_, "memory", group] => (root.join("memory"), "memory.oom_control", group),
            _ => return None,
        };
        // A group above the job's own counts other jobs too. Newer Slurms do not call it `job_N`.
        let is_of_job = |group: &&Path| {
            let name = group.to_string_lossy();
            name.contains("slurm") && name.contains("/job_") || name.contains("slurmstepd.scope/")
        };
        let own = Path::new(group.trim_start_matches('/')).ancestors();
        own.take_while(is_of_job).find_map(|group| {
            let events = fs::read_to_string(root.join(group).join(file)).ok()?;
            events.lines().find_map(|line| line.strip_prefix("oom_kill "))?.parse::<u64>().ok()
        })
    };
    groups.lines().filter_map(kills).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_removes_the_folders_of_dead_jobs_on_its_own_node_alone() {
        let root = tempfile::tempdir().unwrap();
        let [live, elsewhere] = ["n1", "n2"].map(|node| Scratch::under(root.path(), node).unwrap());
        let [dead, others] = [&live, &elsewhere].map(|job| job.neighbourhood().join("dead/file"));
        for file in [&dead, &others] {
            files::write(file, "").unwrap();
        }
        let next = Scratch::under(root.path(), "n1").unwrap().path.clone();
        assert!(live.path.exists() && others.exists() && !dead.exists() && !next.exists());
    }

    #[test]
    fn the_setting_may_name_variables_of_the_job() {
        let root = |setting| root(setting, |name| (name == "ID").then(|| "7".to_owned()));
        assert_eq!(root(Some("/local/$ID/${ID}x")).unwrap(), Path::new("/local/7/7x"));
        assert_eq!(root(None).unwrap(), Path::new("/tmp"));
        assert!(root(Some("/a/$OTHER")).unwrap_err().to_string().contains("no variable OTHER"));
        assert!(root(Some("here")).is_err());
    }

    #[test]
    fn kills_are_read_from_the_jobs_own_control_group_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, events) in [
            ("system.slice/memory.events", "oom_kill 50"),
            ("system.slice/slurmd.service/memory.events", "oom_kill 5"),
            ("system.slice/slurmstepd.scope/memory.events", "oom_kill 6"),
            ("system.slice/slurmstepd.scope/job_7/memory.events", "oom 9\noom_kill 2\n"),
            ("memory/slurm/uid_1/job_7/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n"),
        ] {
            files::write(&root.path().join(file), events).unwrap();
        }
        let kills = |groups| memory_kills_in(groups, root.path());
        assert_eq!(kills("0::/system.slice/slurmstepd.scope/job_7/step_batch/user"), 2);
        assert_eq!(kills("5:cpu:/slurm\n4:memory:/slurm/uid_1/job_7"), 3);
        for shared in ["other", "slurmd.service", "slurmstepd.scope/job_8/step_batch"] {
            assert_eq!(memory_kills_in(&format!("0::/system.slice/{shared}"), root.path()), 0);
        }
    }
}
