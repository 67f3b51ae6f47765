//! Plans a run's trials and schedules them. What happens goes out as events.

pub mod audit;
mod combine;
pub mod cross;
mod disk;
mod executor;
mod images;
pub mod judging;
mod memory;
mod notices;
mod pacer;
mod patch_sets;
mod plan;
mod quota;
pub mod regrade;
mod resume;
mod schedule;
pub mod slurm;
mod terms;
mod trial;
mod unsound;
mod workers;

use std::path::PathBuf;
use std::sync::Arc;

pub use combine::RoundOne;
pub use disk::full_disk;
pub use executor::Executor;
pub use pacer::Wait;
pub use plan::{Entry, Plan, prepare, prepare_base, site_for};
pub use resume::{Resumption, frozen_task};
pub use schedule::Outcome;
pub use terms::{ExecutorKind, Terms};
pub use workers::side_by_side;

use crate::agent::AgentError;
use crate::config::{ConfigError, Task};
use crate::files::FileError;
use crate::grade::GradeError;
use crate::record::{Network, SandboxKind, Trial, TrialId};
use crate::sandbox::SandboxError;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("task `{task}`: {cause}")]
    Task { task: String, cause: GradeError },
    #[error("{}", unsound::explain(tasks, *sound))]
    Unsound { tasks: Vec<String>, sound: usize },
    #[error(
        "task `{task}` asks for `network: {network}`, which the sandbox `{sandbox}` cannot enforce \
         here. Run `arena doctor`, or set `network: open`."
    )]
    Network { task: String, network: Network, sandbox: SandboxKind },
    #[error(
        "task `{task}` has no `image`, and `--sandbox container` needs one. Add `image:` to the \
         task, or leave the flag out: tasks with an image and without can then share a run."
    )]
    NoImage { task: String },
    #[error(
        "task `{task}` has an `image`, so it runs in a container and not under `--sandbox \
         {sandbox}`. Leave the flag out, or remove `image` from the task."
    )]
    NeedsContainer { task: String, sandbox: SandboxKind },
    #[error(
        "contestant `{contestant}` needs its model, and task `{task}` has `network: none`. Set \
         `network: model`."
    )]
    NoModel { task: String, contestant: String },
    #[error(
        "task `{task}`: its base is now the tree {base}, and the run's was {recorded}, so the results \
         would not compare. Put the source back as it was, or start a new run."
    )]
    OtherBase { task: String, recorded: String, base: String },
    #[error("{} has changed since the run started. Put it back, or start a new run.", .0.display())]
    Altered(PathBuf),
    #[error(
        "contestant `{contestant}` had `{name}` under `env`. A run stores no such value, and {} does \
         not have it. Pass --lineup with a file that does.",
        file.display()
    )]
    LostVariable { contestant: String, name: String, file: PathBuf },
    #[error("the run's manifest has the trial {0}, and no such contestant.")]
    NoContestant(TrialId),
    #[error("the run was imported, so it has no contestant that could be asked again.")]
    Imported,
    #[error(transparent)]
    Regrade(#[from] regrade::Refusal),
    #[error(transparent)]
    Adoption(#[from] cross::Refusal),
    #[error(transparent)]
    Disk(#[from] disk::DiskFull),
    #[error(transparent)]
    Cluster(#[from] slurm::ClusterError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl RunError {
    fn in_task(task: &Task, cause: impl Into<GradeError>) -> Self {
        Self::Task { task: task.name.clone(), cause: cause.into() }
    }
}

pub enum Event<'a> {
    /// A step in getting a task ready.
    Preparing {
        task: &'a str,
        step: &'a str,
    },
    /// It is ready, or it was refused.
    Prepared {
        task: &'a str,
    },
    Started {
        trials: &'a [TrialId],
        /// Those too that an earlier start has finished.
        all: &'a [TrialId],
        jobs: usize,
        sandbox: SandboxKind,
    },
    Phase {
        trial: &'a TrialId,
        phase: Phase<'a>,
    },
    Finished(&'a Trial),
    /// It will not start before a `resume`.
    Left(&'a TrialId),
    /// Something that the user should know now.
    Note(&'a str),
    Cluster(slurm::ClusterEvent<'a>),
}

#[derive(Clone, Copy)]
pub enum Phase<'a> {
    Waiting(Wait<'a>),
    Copying,
    Working,
    /// Its agent is done, and the cores are busy with other trials' tests.
    Queued,
    Grading(&'static str),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;
