//! Where a plan's trials take place.

use std::path::PathBuf;

use super::slurm::Cluster;
use super::terms::ExecutorKind;
use super::{Observer, Outcome, Plan, RunError, Terms, schedule};
use crate::store::RunFolder;

pub enum Executor {
    Local,
    Slurm(Cluster),
}

impl Executor {
    /// The one that the terms ask for, if it can work. `lineup` is a further file with the
    /// contestants' `env`.
    pub fn ready(terms: &Terms, lineup: Option<PathBuf>) -> Result<Self, RunError> {
        Ok(match terms.executor {
            ExecutorKind::Local => Self::Local,
            ExecutorKind::Slurm => Self::Slurm(Cluster::reach(terms, lineup)?),
        })
    }

    /// Takes every trial of the plan as far as it can go.
    pub fn execute(&self, plan: Plan, folder: &RunFolder, observer: &Observer) -> Outcome {
        match self {
            Self::Local => schedule::execute(&plan, folder, observer),
            Self::Slurm(cluster) => cluster.execute(plan, folder, observer),
        }
    }
}
