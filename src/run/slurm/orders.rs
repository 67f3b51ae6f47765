//! What a submitter tells its jobs, and what each says back. Neither holds a credential.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::record::SandboxKind;
use crate::run::pacer::Obstacle;
use crate::run::{Plan, Terms};

/// All that a job needs besides the run's manifest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Orders {
    pub version: String,
    /// The same for all the arrays of one `run` or `resume`.
    pub submitter: String,
    pub terms: Terms,
    pub lineup: Option<PathBuf>,
    /// The one that the submitter chose. A node has no choice.
    pub sandbox: SandboxKind,
    pub cache: PathBuf,
    /// What no sandbox may show.
    pub hidden: BTreeSet<PathBuf>,
    /// For each task of the array, the file in the cache that lends its base.
    pub loans: BTreeMap<String, PathBuf>,
}

impl Orders {
    pub fn new(plan: &Plan, lineup: Option<PathBuf>) -> Self {
        let hidden = plan.site.secrets.iter().chain(&plan.site.repositories);
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            submitter: super::token(),
            terms: plan.terms.clone(),
            lineup,
            sandbox: plan.site.sandbox.kind(),
            cache: plan.site.cache.clone(),
            hidden: hidden.flat_map(std::path::absolute).collect(),
            loans: BTreeMap::new(),
        }
    }
}

/// A job's word on its trial.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Note {
    pub node: String,
    pub doing: String,
    pub is_news: bool,
    /// Whether the node's tools were too unlike the submitter's to use its base.
    pub built_own_base: bool,
    pub left: Option<Left>,
}

/// Why a job left its trial for `resume`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Left {
    Auth(String),
    /// Until this time since 1970.
    Provider(Duration),
    /// With the limit's place in the terms.
    Quota(usize),
    Budget,
    /// The job itself could not go on.
    Fault(String),
}

impl Left {
    pub fn by(obstacle: Obstacle<'_>, terms: &Terms) -> Self {
        match obstacle {
            Obstacle::Auth(reason) => Self::Auth(reason),
            Obstacle::Provider(until) => Self::Provider(until),
            Obstacle::Quota(limit) => {
                Self::Quota(terms.limits.iter().take_while(|other| *other != limit).count())
            }
            Obstacle::Budget => Self::Budget,
        }
    }

    /// The obstacle, or else the fault.
    pub fn into_obstacle(self, terms: &Terms) -> Result<Obstacle<'_>, String> {
        match self {
            Self::Auth(reason) => Ok(Obstacle::Auth(reason)),
            Self::Provider(until) => Ok(Obstacle::Provider(until)),
            Self::Quota(place) => {
                let limit = terms.limits.get(place);
                limit.map(Obstacle::Quota).ok_or_else(|| "a daily limit is spent.".to_owned())
            }
            Self::Budget => Ok(Obstacle::Budget),
            Self::Fault(fault) => Err(fault),
        }
    }
}
