//! The flags that send a run to a cluster, and the hidden command that its jobs run.

use std::path::PathBuf;

use clap::ValueEnum;

use super::{CliError, Exit, progress};
use crate::config::ConfigError;
use crate::run::{self, ExecutorKind, Terms};
use crate::sandbox;

#[derive(Clone, Copy, ValueEnum)]
enum ExecutorChoice {
    /// On this machine
    Local,
    /// As job arrays, on nodes that share this run's folder, the cache and arena itself
    Slurm,
}

/// What `resume` may set anew. Where it does not, the run's own setting holds.
#[derive(clap::Args)]
pub struct Place {
    /// Where the trials take place [default: local, or the run's own]
    #[arg(long, value_enum, help_heading = "Clusters")]
    executor: Option<ExecutorChoice>,
    /// Options for sbatch, such as '--partition=cpu --cpus-per-task=2 --mem=8G'. A resume adds
    /// them to the run's own, which --sbatch '' drops
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, help_heading = "Clusters")]
    sbatch: Vec<String>,
    #[arg(
        long,
        value_name = "DIR",
        help_heading = "Clusters",
        help = "A folder on each node's own disk, for workspaces. It may name variables of the job \
                [default: $SLURM_TMPDIR, else $TMPDIR, else /tmp]"
    )]
    scratch: Option<String>,
}

impl Place {
    pub fn apply_to(&self, terms: &mut Terms) -> Result<(), ConfigError> {
        let refuse = |problem: &str| Err(ConfigError::Usage(problem.to_owned()));
        let executor = match self.executor {
            Some(ExecutorChoice::Local) => ExecutorKind::Local,
            Some(ExecutorChoice::Slurm) => ExecutorKind::Slurm,
            None => terms.executor,
        };
        if std::mem::replace(&mut terms.executor, executor) != executor {
            // What a cluster can take would swamp the machine that it is reached from.
            terms.jobs = None;
        }
        let asks_of_slurm = !self.sbatch.is_empty() || self.scratch.is_some();
        if asks_of_slurm && terms.executor == ExecutorKind::Local {
            return refuse("--sbatch and --scratch are for a cluster. Add --executor slurm.");
        }
        for options in &self.sbatch {
            match shlex::split(options) {
                None => return refuse("--sbatch has a quote that is never closed."),
                Some(words) if words.is_empty() => terms.slurm.sbatch.clear(),
                Some(words) => terms.slurm.sbatch.extend(words),
            }
        }
        if let Some(scratch) = &self.scratch {
            if !scratch.starts_with(['/', '$']) {
                return refuse("--scratch is a folder on each node. Give its absolute path.");
            }
            terms.slurm.scratch = Some(scratch.clone());
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    run: PathBuf,
    /// The array's number in the run
    array: u32,
    /// The name of its jobs
    name: String,
}

pub fn main(Arguments { run, array, name }: &Arguments) -> Result<Exit, CliError> {
    run::slurm::work(run, *array, name, progress::observer())?;
    Ok(if sandbox::is_interrupted() { Exit::Interrupted } else { Exit::Done })
}
