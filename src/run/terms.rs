//! What a run was asked beyond its tasks and lineups. The manifest keeps it for `resume`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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
    /// Unset, as many agents work at once as memory allows.
    pub jobs: Option<usize>,
    /// For each task that does not list its own contestants, the file that has their `env`.
    pub lineup_files: BTreeMap<String, PathBuf>,
    pub origin: Origin,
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
        }
    }
}
