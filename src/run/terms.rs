//! What a run was asked beyond its tasks and lineups. The manifest keeps it for `resume`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{memory, slurm};
use crate::config::{Limit, TimeLimit};
use crate::record::SandboxKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// How many tries may follow a trial's first.
    pub retries: u32,
    /// The wait before the first retry.
    pub backoff: TimeLimit,
    pub budget_usd: Option<f64>,
    pub limits: Vec<Limit>,
    /// Unset, as many agents work at once as memory allows, or as Slurm starts.
    pub jobs: Option<usize>,
    /// For each task that does not list its own contestants, the file that has their `env`.
    pub lineup_files: BTreeMap<String, PathBuf>,
    pub origin: Origin,
    pub executor: ExecutorKind,
    pub slurm: slurm::Settings,
    /// Only for the start: the manifest lists the tasks that were skipped.
    #[serde(skip)]
    pub skips_unsound: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExecutorKind {
    Local,
    Slurm,
}

impl Terms {
    /// The most agents that may work at once, when each takes this much memory.
    pub(super) fn seats(&self, each_mb: u64) -> usize {
        self.jobs.unwrap_or_else(|| match self.executor {
            ExecutorKind::Local => memory::room_for_agents(each_mb),
            ExecutorKind::Slurm => usize::MAX,
        })
    }

    /// Puts into a manifest's terms what the next resume keeps of this one's: a raised budget, and
    /// all that it takes to go on with the jobs on a cluster.
    pub(super) fn keep_in(&self, stored: &mut serde_json::Value) {
        stored["budget_usd"] = self.budget_usd.into();
        if self.executor == ExecutorKind::Slurm {
            stored["executor"] = serde_json::json!(self.executor);
            stored["slurm"] = serde_json::json!(self.slurm);
            stored["jobs"] = self.jobs.into();
        }
    }
}

/// Where and how the run started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub folder: PathBuf,
    pub sandbox: Option<SandboxKind>,
    /// They are left out of a source that holds them, so they shape the base.
    pub secrets: Vec<PathBuf>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            retries: 3,
            // The three waits together outlast a provider's window of one minute.
            backoff: TimeLimit(Duration::from_secs(5)),
            budget_usd: None,
            limits: Vec::new(),
            jobs: None,
            lineup_files: BTreeMap::new(),
            origin: Origin::default(),
            executor: ExecutorKind::Local,
            slurm: slurm::Settings::default(),
            skips_unsound: false,
        }
    }
}
