//! Slurm's own commands, and what they print. None of them needs the accounting database.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::text;

/// Any other state may still lead to a process on a node.
const ENDED: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];
/// They would filter what a command sees, or reach a job from the one that arena itself runs in.
const FOREIGN_VARIABLES: [&str; 8] = [
    "SQUEUE_",
    "SCANCEL_",
    "SINFO_",
    "SBATCH_WAIT",
    "SBATCH_ARRAY_INX",
    "SBATCH_CLUSTERS",
    "SLURM_RESTART_COUNT",
    "SLURM_TMPDIR",
];
/// What `sbatch` says at `MaxJobCount`, and at the `MaxSubmitJobs` of a user, account or QOS.
const NO_ROOM: [&str; 5] = [
    "queue full",
    "temporarily unable to accept job",
    "Resource temporarily unavailable",
    "Unable to create job record",
    "SubmitJob",
];
const NO_ANSWER: [&str; 4] =
    ["Unable to contact slurm controller", "Socket timed out", "Zero Bytes", "retrying"];

#[derive(Debug, thiserror::Error)]
pub enum SlurmError {
    #[error(
        "cannot run Slurm's `{program}`: {cause}. Use a machine of the cluster that has it on the PATH."
    )]
    Missing { program: &'static str, cause: io::Error },
    #[error("Slurm's `{program}` failed:\n{said}")]
    Failed { program: &'static str, said: String },
}

impl SlurmError {
    /// Whether fewer jobs, or the same ones later, might be accepted.
    pub fn is_lack_of_room(&self) -> bool {
        self.says(&NO_ROOM)
    }

    /// If so, what was asked may have been done all the same.
    pub fn is_lack_of_answer(&self) -> bool {
        self.says(&NO_ANSWER) && !self.is_lack_of_room()
    }

    fn says(&self, signs: &[&str]) -> bool {
        matches!(self, Self::Failed { said, .. } if signs.iter().any(|sign| said.contains(sign)))
    }
}

/// One element of a job array.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub name: String,
    /// The id of the whole array.
    pub array: String,
    /// Unset where one line stands for several.
    pub index: Option<usize>,
    pub state: String,
    pub node: String,
    /// Why it is not running.
    pub reason: String,
}

impl Job {
    pub fn is_live(&self) -> bool {
        !ENDED.contains(&self.state.as_str())
    }

    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.splitn(6, '|').map(|field| field.trim().to_owned()).collect();
        let [name, array, index, state, node, reason] = fields.try_into().ok()?;
        Some(Self { name, array, index: index.parse().ok(), state, node, reason })
    }
}

/// The jobs of some arrays. Slurm forgets one some minutes after it has ended.
#[derive(Default)]
pub struct Queue(BTreeMap<(String, Option<usize>), Job>);

impl Queue {
    pub fn of(names: &[&str]) -> Result<Self, SlurmError> {
        if names.is_empty() {
            return Ok(Self::default());
        }
        let names = format!("--name={}", names.join(","));
        let format = "--format=%j|%F|%K|%T|%N|%r";
        let listing = ask("squeue", &["-h", "--all", "--array", "--states=all", format, &names])?;
        Ok(Self::parse(&listing))
    }

    fn parse(listing: &str) -> Self {
        let mut jobs: Vec<_> = listing.lines().filter_map(Job::parse).collect();
        // Of two lines for one place, a live one must be the one that is kept.
        jobs.sort_by_key(Job::is_live);
        Self(jobs.into_iter().map(|job| ((job.name.clone(), job.index), job)).collect())
    }

    pub fn job(&self, name: &str, index: usize) -> Option<&Job> {
        [Some(index), None].into_iter().find_map(|index| self.0.get(&(name.to_owned(), index)))
    }
}

/// The site's `slurm.conf`, as its controller has it.
pub struct Config(String);

impl Config {
    pub fn read() -> Result<Self, SlurmError> {
        ask("scontrol", &["show", "config"]).map(Self)
    }

    fn value(&self, key: &str) -> Option<&str> {
        let mut pairs = self.0.lines().filter_map(|line| line.split_once('='));
        pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    }

    /// How many jobs one array may have, when they are numbered from 0.
    pub fn largest_array(&self) -> usize {
        const SLURMS_DEFAULT: usize = 1001;
        let tasks = self.value("SchedulerParameters").and_then(|parameters| {
            parameters.split(',').find_map(|it| it.strip_prefix("max_array_tasks="))
        });
        let limits = [self.value("MaxArraySize"), tasks].into_iter().flatten();
        limits.filter_map(|limit| limit.parse().ok()).min().unwrap_or(SLURMS_DEFAULT)
    }

    pub fn archives_environments(&self) -> bool {
        self.value("AccountingStoreFlags").is_some_and(|flags| flags.contains("job_env"))
    }
}

/// The shortest time limit among these partitions, or that of the default one.
pub fn longest_job(partitions: Option<&str>) -> Option<Duration> {
    longest_job_in(&ask("sinfo", &["-h", "--all", "--format=%P|%l"]).ok()?, partitions)
}

fn longest_job_in(listing: &str, partitions: Option<&str>) -> Option<Duration> {
    let is_chosen = |name: &str| match partitions {
        Some(chosen) => chosen.split(',').any(|chosen| chosen == name.trim_end_matches('*')),
        None => name.ends_with('*'),
    };
    let rows = listing.lines().filter_map(|line| line.trim().split_once('|'));
    rows.filter(|(name, _)| is_chosen(name)).filter_map(|(_, limit)| time(limit)).min()
}

/// `[DAYS-][HOURS:]MINUTES:SECONDS`.
fn time(printed: &str) -> Option<Duration> {
    let (days, clock) = printed.split_once('-').unwrap_or(("0", printed));
    let mut parts = clock.split(':').map(|part| part.parse::<u32>().ok());
    let seconds = parts.try_fold(0, |sum: u64, part| Some(sum * 60 + u64::from(part?)))?;
    Some(Duration::from_secs(seconds) + Duration::from_hours(24) * days.parse().ok()?)
}

/// Gives the id of the new job.
pub fn submit(options: &[String], script: &str) -> Result<String, SlurmError> {
    const SBATCH: &str = "sbatch";
    let missing = |cause| SlurmError::Missing { program: SBATCH, cause };
    let mut sbatch = command(SBATCH);
    sbatch.args(options).arg("--parsable").stdin(Stdio::piped());
    let mut sbatch = sbatch.spawn().map_err(missing)?;
    // It does not read the script once it has refused an option, and says so below.
    let _ = sbatch.stdin.take().map(|mut input| input.write_all(script.as_bytes()));
    let mut said = String::new();
    let lines = sbatch.stderr.take().into_iter().flat_map(|errors| BufReader::new(errors).lines());
    for line in lines.map_while(Result::ok) {
        said.extend([&line, "\n"]);
        // Left alone it would ask for minutes, and always for as many jobs.
        if line.ends_with("retrying") {
            let _ = sbatch.kill();
            break;
        }
    }
    let output = sbatch.wait_with_output().map_err(missing)?;
    if !output.status.success() {
        let said = text::quoted_tail(said.as_bytes());
        return Err(SlurmError::Failed { program: SBATCH, said });
    }
    // A site's wrapper may print more, and `;CLUSTER` may follow the id.
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut ids =
        printed.lines().filter_map(|line| line.split(';').next()?.split_whitespace().last());
    Ok(ids.rfind(|id| id.parse::<u64>().is_ok()).unwrap_or_default().to_owned())
}

pub fn cancel(options: &[&str], jobs: &[&str]) -> Result<(), SlurmError> {
    if jobs.is_empty() {
        return Ok(());
    }
    ask("scancel", &[&["--quiet"], options, jobs].concat()).map(drop)
}

/// Whether Slurm says that it is ending this job. It knows before it signals any process.
pub fn is_ending(job: &str) -> bool {
    let states = ask("squeue", &["-h", "--all", "--states=all", "--format=%T", "--jobs", job]);
    let is_ending =
        |state: &str| ENDED.contains(&state) || ["COMPLETING", "PENDING"].contains(&state);
    states.is_ok_and(|states| is_ending(states.trim()))
}

fn ask(program: &'static str, arguments: &[&str]) -> Result<String, SlurmError> {
    let output = command(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| SlurmError::Missing { program, cause })?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(SlurmError::Failed { program, said: text::quoted_tail(&output.stderr) })
    }
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if FOREIGN_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            command.env_remove(name);
        }
    }
    // Ctrl-C must not cut a submission short, or arena would not know what to cancel.
    command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_live_until_slurm_says_that_it_has_ended() {
        let queue = Queue::parse(
            "a|7|0|TIMEOUT|n1|TimeLimit\na|7|1|COMPLETING|n2|None\nwarning\n\
             a|7|2-5%2|PENDING||ReqNodeNotAvail, a|b\na|7|6-9|CANCELLED||None\nb|8|0|NEW_STATE||",
        );
        let is_live = |name, index| queue.job(name, index).map(Job::is_live);
        assert_eq!([0, 1, 3].map(|index| is_live("a", index)), [false, true, true].map(Some));
        assert_eq!([is_live("b", 0), is_live("b", 1)], [Some(true), None]);
        assert_eq!(queue.job("a", 3).unwrap().reason, "ReqNodeNotAvail, a|b");
    }

    #[test]
    fn the_lower_of_a_sites_two_limits_bounds_an_array() {
        let largest = |config: &str| Config(config.to_owned()).largest_array();
        assert_eq!(largest("MaxArraySize  = 500\nSchedulerParameters = (null)"), 500);
        assert_eq!(largest("MaxArraySize = 500\nSchedulerParameters = a,max_array_tasks=9"), 9);
    }

    #[test]
    fn a_partitions_time_limit_is_read_in_each_of_its_forms() {
        let listing = "debug|30:00\nbatch*|1-02:00:00\nlong|infinite\n";
        let longest = |partitions| longest_job_in(listing, partitions);
        assert_eq!(longest(None), Some(Duration::from_hours(26)));
        assert_eq!(longest(Some("batch,debug")), Some(Duration::from_mins(30)));
        assert_eq!(longest(Some("long")), None);
    }

    #[test]
    fn a_limit_on_submitted_jobs_is_told_from_one_on_their_size() {
        let refusal = |reason: &str| SlurmError::Failed {
            program: "sbatch",
            said: format!(
                "sbatch: error: {reason}\nJob violates accounting/QOS policy (job submit limit, \
                 user's size and/or time limits)"
            ),
        };
        for reason in
            ["QOSMaxSubmitJobPerUserLimit", "AssocMaxSubmitJobLimit", "AssocGrpSubmitJobsLimit"]
        {
            assert!(refusal(reason).is_lack_of_room());
        }
        assert!(!refusal("QOSMaxWallDurationPerJobLimit").is_lack_of_room());
    }
}
