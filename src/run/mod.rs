//! Plans a run's trials and schedules them. What happens goes out as events.

pub mod audit;
mod memory;
mod plan;
mod trial;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use plan::{Entry, Plan, prepare, site_for};
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};

use crate::agent::AgentError;
use crate::files::FileError;
use crate::grade::GradeError;
use crate::record::{SandboxKind, Trial, TrialId};
use crate::sandbox::{self, SandboxError};
use crate::store::{RunFolder, StoreError};
use trial::PlannedTrial;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("task `{task}`: {cause}")]
    Task { task: String, cause: GradeError },
    #[error(
        "task `{task}` asks for `network: none`, which the sandbox `{sandbox}` cannot enforce here. \
         Use bubblewrap, or set `network: open`."
    )]
    Network { task: String, sandbox: SandboxKind },
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] FileError),
}

pub enum Event<'a> {
    /// A step in getting a task ready.
    Preparing {
        task: &'a str,
        step: &'static str,
    },
    /// It is ready, or it was refused.
    Prepared {
        task: &'a str,
    },
    Started {
        trials: &'a [TrialId],
        jobs: usize,
        sandbox: SandboxKind,
    },
    Phase {
        trial: &'a TrialId,
        phase: Phase,
    },
    Finished(&'a Trial),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Copying,
    Working,
    /// Its agent is done, and the cores are busy with other trials' tests.
    Queued,
    Grading(&'static str),
}

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// Runs every trial. Agents mostly wait on their models, so they run `jobs` at a time; tests use
/// the processor, so they queue apart for the cores.
pub async fn execute(plan: Plan, folder: RunFolder, observer: Observer) -> Result<(), RunError> {
    let agents = Arc::new(Semaphore::new(plan.jobs));
    let cores =
        Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(1, NonZero::get)));
    observer(Event::Started { trials: &plan.trial_ids(), jobs: plan.jobs, sandbox: plan.sandbox });

    let mut running = JoinSet::new();
    for stage in &plan.stages {
        let remaining = Arc::new(AtomicUsize::new(stage.trials.len()));
        for (id, player) in stage.trials.iter().cloned() {
            let seat =
                Arc::clone(&agents).acquire_owned().await.expect("the queue is never closed");
            if sandbox::is_interrupted() {
                break;
            }
            let grader = Arc::clone(&stage.grader);
            let trial = Arc::new(PlannedTrial {
                id,
                player,
                grader,
                folder: folder.clone(),
                observer: Arc::clone(&observer),
            });
            let (cores, remaining) = (Arc::clone(&cores), Arc::clone(&remaining));
            running.spawn(async move {
                let work = blocking(&trial, PlannedTrial::work).await;
                drop(seat);
                let outcome = match work {
                    Ok(Some(work)) => {
                        let _core = cores.acquire().await.expect("the queue is never closed");
                        blocking(&trial, |trial| trial.grade(work)).await
                    }
                    other => other.map(drop),
                };
                if outcome.is_err() {
                    // The records are the product. With no way to write them, more work is waste.
                    sandbox::interrupt();
                }
                if remaining.fetch_sub(1, Ordering::AcqRel) == 1 {
                    blocking(&trial, |trial| trial.grader.base().release_workspaces()).await;
                }
                outcome
            });
        }
    }
    Ok(running.join_all().await.into_iter().collect::<Result<(), FileError>>()?)
}

async fn blocking<T: Send + 'static>(
    trial: &Arc<PlannedTrial>,
    step: impl FnOnce(&PlannedTrial) -> T + Send + 'static,
) -> T {
    let trial = Arc::clone(trial);
    spawn_blocking(move || step(&trial))
        .await
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}
