//! Runs a plan's trials as Slurm job arrays. Each job is an arena that does one trial, and needs
//! nothing of the submitter once it is queued.

mod board;
mod job;
mod lanes;
mod node;
mod options;
mod orders;
mod submit;
mod watch;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub use job::work;

use super::notices::{Notices, spent_on};
use super::quota::DailyCounts;
use super::trial::Player;
use super::{Event, Observer, Outcome, Plan, RunError, Terms};
use crate::files::{FileContext, FileError};
use crate::record::{SandboxKind, TrialId};
use crate::slurm::{self, Config, SlurmError};
use crate::store::{Progress, RunFolder};
use board::Board;
use options::Options;
use orders::Orders;
use submit::Submitter;
use watch::Watch;

/// The hidden command that a job runs.
pub const JOB_COMMAND: &str = "slurm-job";

/// What the user asks of the cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Words for `sbatch`.
    pub sbatch: Vec<String>,
    /// A folder on each node's own disk. It may name variables of the job.
    pub scratch: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("--sbatch cannot have `{option}`: {why}.")]
    OwnOption { option: String, why: &'static str },
    #[error(
        "on a cluster, --budget-usd needs --jobs. The trials under way are never cut off, so with no \
         throttle they could pass the budget by any amount."
    )]
    BudgetWithoutThrottle,
    #[error("this cluster allows no job arrays: its MaxArraySize is 0.")]
    NoArrays,
    #[error("Slurm cannot write logs to {}, as it has a backslash. Move the run.", .0.display())]
    Backslash(PathBuf),
    #[error("{0}\nChange --sbatch, or ask the cluster's keepers what a job needs.")]
    Refused(SlurmError),
    #[error("{0}\nThe jobs may still be running. End them with `scancel {1}`.")]
    NotCancelled(SlurmError, String),
    #[error("`arena {JOB_COMMAND}` is for the jobs of --executor slurm, and {0} is not set.")]
    NotAJob(&'static str),
    #[error(
        "it has arena {own}, and the jobs were submitted by {submitter}. Keep the program as it is \
         while they are queued."
    )]
    OtherVersion { own: &'static str, submitter: String },
    #[error(
        "it does not see the task in the cache {}. Set ARENA_CACHE to a folder that every node has \
         at the same path.",
        .0.display()
    )]
    CacheUnseen(PathBuf),
    #[error("{problem}. Give --scratch a folder on each node's own disk.")]
    Scratch { problem: String },
    #[error(
        "it ran out of the memory that Slurm gave it. Ask for more, as with --sbatch '--mem=16G'."
    )]
    OutOfMemory,
    #[error(transparent)]
    Slurm(#[from] SlurmError),
}

pub enum ClusterEvent<'a> {
    Started {
        trials: &'a [TrialId],
        /// Those too that an earlier start has finished.
        all: &'a [TrialId],
        at_once: Option<usize>,
        sandbox: SandboxKind,
    },
    /// What a job says of its trial.
    Doing { trial: &'a TrialId, doing: &'a str, is_news: bool },
    /// How many jobs are at each stage.
    Queue { running: usize, queued: usize, unsubmitted: usize },
}

/// A cluster that takes jobs on the run's terms.
pub struct Cluster {
    config: Config,
    options: Options,
    /// The file that `resume` was given for the contestants' `env`.
    lineup: Option<PathBuf>,
}

impl Cluster {
    /// Finds out now, and not after hours of setting up, whether Slurm would refuse the jobs.
    pub fn reach(terms: &Terms, lineup: Option<PathBuf>) -> Result<Self, ClusterError> {
        let options = Options::new(&terms.slurm.sbatch)?;
        if terms.budget_usd.is_some() && terms.jobs.is_none() {
            return Err(ClusterError::BudgetWithoutThrottle);
        }
        let config = Config::read()?;
        if config.largest_array() == 0 {
            return Err(ClusterError::NoArrays);
        }
        match slurm::submit(&options.with(["--test-only".to_owned()]), "#!/bin/sh\n") {
            Err(refusal) if !refusal.is_lack_of_room() => Err(ClusterError::Refused(refusal)),
            _ => Ok(Self { config, options, lineup }),
        }
    }

    /// Submits the trials that no live job has, and waits for them all.
    pub fn execute(&self, plan: Plan, folder: &RunFolder, observer: &Observer) -> Outcome {
        self.try_execute(plan, folder, observer)
            .unwrap_or_else(|failure| Outcome { failure: Some(failure), ..Outcome::default() })
    }

    fn try_execute(
        &self,
        plan: Plan,
        folder: &RunFolder,
        observer: &Observer,
    ) -> Result<Outcome, RunError> {
        let path = folder.path().canonicalize().cannot("find", folder.path())?;
        let folder = &RunFolder::find(Some(&path))?;
        let last_array = folder.last_array();
        let adopted = folder.adopt_jobs()?;
        let taken: BTreeSet<&TrialId> = adopted
            .iter()
            .flat_map(|open| open.permits.iter().map(|&index| &open.array.trials[index]))
            .collect();
        for (id, player) in plan.players().filter(|(id, _)| !taken.contains(id)) {
            player.close_cut_off_try(&folder.trial(id))?;
        }
        // A job may have finished one while the tasks were being prepared.
        let mut free = plan.trial_ids();
        free.retain(|id| !taken.contains(id) && !is_done(folder, id));
        let trials: &Vec<_> = &taken.iter().copied().chain(&free).cloned().collect();
        let taken = taken.len();

        let orders = Orders::new(&plan, self.lineup.clone());
        let mut notices =
            Notices::new(&orders.terms, DailyCounts::in_cache(&orders.cache), observer);
        notices.state_terms(&plan, tell_costs(&plan, folder, &orders)?);
        let mut submitter = Submitter::new(self, &plan, folder, &orders, last_array)?;
        submitter.enqueue(free);
        for caveat in self.caveats(&plan).into_iter().chain(submitter.caveats()) {
            notices.note(&caveat);
        }
        let (all, at_once) = (&plan.all_trials, submitter.at_once());
        let started = ClusterEvent::Started { trials, all, at_once, sandbox: orders.sandbox };
        observer(Event::Cluster(started));
        if taken > 0 {
            notices.note(&format!(
                "Slurm still has jobs for {taken} of them, which go on with their own settings."
            ));
        }
        // It holds a listing of every base, and the wait may take days.
        drop(plan);
        Ok(Watch::new(folder, &orders, submitter, notices, observer).run(adopted))
    }

    fn caveats(&self, plan: &Plan) -> BTreeSet<String> {
        let saved_login = |(id, player): (&TrialId, &Player)| {
            Some(format!(
                "`{}` uses the login in {}. Jobs do not renew it, since two nodes that did so at \
                 once would log you out. For a run that outlasts it, use an API key.",
                id.contestant,
                player.agent()?.saved_login()?.display()
            ))
        };
        let archive = self.config.archives_environments().then(|| {
            "This cluster keeps each job's environment in its accounting database, and so any key \
             that is in yours. A key under a contestant's `env` is read from its file instead."
                .to_owned()
        });
        plan.players().filter_map(saved_login).chain(archive).collect()
    }
}

/// Gives what the run has cost so far, where it has a budget, and lets the jobs know.
fn tell_costs(plan: &Plan, folder: &RunFolder, orders: &Orders) -> Result<f64, FileError> {
    let (board, mut spent_usd) = (Board::of(folder, orders), 0.0);
    for id in plan.all_trials.iter().filter(|_| plan.terms.budget_usd.is_some()) {
        let cost = spent_on(&folder.trial(id));
        board.tell_cost(id, cost)?;
        spent_usd += cost;
    }
    Ok(spent_usd)
}

fn is_done(folder: &RunFolder, id: &TrialId) -> bool {
    let trial = folder.trial(id);
    trial.refresh();
    matches!(trial.progress(), Progress::Done)
}

/// The time since 1970. Slurm needs its nodes' clocks to agree.
fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Sleeps, unless the run is interrupted.
fn pause(time: Duration) {
    const INTERRUPT_POLL: Duration = Duration::from_millis(50);
    let started = std::time::Instant::now();
    while !crate::sandbox::is_interrupted() && started.elapsed() < time {
        std::thread::sleep(time.saturating_sub(started.elapsed()).min(INTERRUPT_POLL));
    }
}

fn token() -> String {
    format!("{:08x}", fastrand::u32(..))
}
