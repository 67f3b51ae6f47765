//! The agent's part of a trial: how it stopped, what it said and what it used.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Liberty, Placement, Trajectory};

/// With its variable's name after it, this stands in for a credential in all that a run stores.
pub const CREDENTIAL_MASK: &str = "ARENA_MASKED_";

/// How the agent stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    Timeout,
    Crashed,
    Budget,
    ContextLength,
    Auth,
    RateLimit,
    Provider,
    Harness,
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Finished => "finished",
            Self::Timeout => "timeout",
            Self::Crashed => "crashed",
            Self::Budget => "budget",
            Self::ContextLength => "context-length",
            Self::Auth => "auth",
            Self::RateLimit => "rate-limit",
            Self::Provider => "provider",
            Self::Harness => "harness",
        })
    }
}

/// What the model used. Anything unknown is unset, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Includes the cached ones.
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    /// Includes reasoning.
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl std::ops::Add for Usage {
    type Output = Self;

    /// A figure that only one side knows is kept.
    fn add(self, other: Self) -> Self {
        let tokens =
            |pair: [Option<u64>; 2]| pair.into_iter().flatten().reduce(u64::saturating_add);
        let cost = [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(|a, b| a + b);
        Self {
            input_tokens: tokens([self.input_tokens, other.input_tokens]),
            cached_tokens: tokens([self.cached_tokens, other.cached_tokens]),
            output_tokens: tokens([self.output_tokens, other.output_tokens]),
            cost_usd: cost,
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| total + part)
    }
}

/// The agent's part of a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub ending: Ending,
    /// Why it ended so, for every ending but `finished`.
    pub ending_reason: Option<String>,
    /// Whether a model answered at least once.
    pub model_replied: bool,
    pub made_commit: bool,
    /// The agent's time alone. A saved patch has none.
    pub seconds: Option<f64>,
    /// Its final message.
    pub message: Option<String>,
    pub usage: Usage,
    /// How long the provider asked to be left alone, in seconds.
    #[serde(default)]
    pub retry_after: Option<f64>,
    /// What it tried to reach, and its network did not allow.
    #[serde(default)]
    pub refused_hosts: Vec<String>,
    /// How often the model replied, to subagents too. A command does not say.
    #[serde(default)]
    pub steps: Option<usize>,
    #[serde(default)]
    pub tool_calls: Option<usize>,
    /// What it took to apply a saved patch that `git apply` would not take as it is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub liberties: Vec<Liberty>,
    /// Set for a try on a cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// It is stored in a file of its own.
    #[serde(skip)]
    pub trajectory: Option<Trajectory>,
}

impl Turn {
    /// A turn that ended so, and of which nothing else is known.
    pub fn ended(ending: Ending, reason: Option<String>) -> Self {
        Self {
            ending,
            ending_reason: reason,
            model_replied: false,
            made_commit: false,
            seconds: None,
            message: None,
            usage: Usage::default(),
            retry_after: None,
            refused_hosts: Vec::new(),
            steps: None,
            tool_calls: None,
            liberties: Vec::new(),
            placement: None,
            trajectory: None,
        }
    }

    /// With these steps and this usage. The message is the last that the steps hold.
    pub fn with_work(self, trajectory: Trajectory, usage: Usage) -> Self {
        Self {
            model_replied: !trajectory.replies().is_empty(),
            message: trajectory.final_message(),
            usage,
            trajectory: Some(trajectory),
            ..self
        }
    }

    /// Whether the way that it ended is the contestant's doing, and not ours or the provider's.
    pub fn ending_is_own(&self) -> bool {
        match self.ending {
            Ending::Finished | Ending::Timeout | Ending::Crashed | Ending::Budget => true,
            // A first request that does not fit is the fault of the brief or the lineup.
            Ending::ContextLength => self.model_replied,
            Ending::Auth | Ending::RateLimit | Ending::Provider | Ending::Harness => false,
        }
    }
}
