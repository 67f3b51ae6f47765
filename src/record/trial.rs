//! The facts of one trial: one attempt of one contestant at one task.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Answers, Finding, Network, SandboxKind};

/// With its variable's name after it, this stands in for a credential in all that a run stores.
pub const CREDENTIAL_MASK: &str = "ARENA_MASKED_";

/// How the agent stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Finished,
    Timeout,
    Crashed,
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
            Self::ContextLength => "context-length",
            Self::Auth => "auth",
            Self::RateLimit => "rate-limit",
            Self::Provider => "provider",
            Self::Harness => "harness",
        })
    }
}

/// What the model used. Anything unknown is unset, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes the cached ones.
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    /// Includes reasoning.
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TrialId {
    pub task: String,
    pub contestant: String,
    /// Counted from 1.
    pub attempt: u32,
}

impl fmt::Display for TrialId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}@{}", self.task, self.contestant, self.attempt)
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
        }
    }

    /// Whether the way that it ended is the contestant's doing, and not ours or the provider's.
    pub fn ending_is_own(&self) -> bool {
        match self.ending {
            Ending::Finished | Ending::Timeout | Ending::Crashed => true,
            // A first request that does not fit is the fault of the brief or the lineup.
            Ending::ContextLength => self.model_replied,
            Ending::Auth | Ending::RateLimit | Ending::Provider | Ending::Harness => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    Graded {
        /// The paths that the patch changes.
        files: Vec<String>,
        answers: Box<Answers>,
        findings: Vec<Finding>,
    },
    /// The patch does not apply to the base, or it breaks `setup`.
    Rejected { reason: String },
    /// Grading broke through our fault.
    Broken { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub id: TrialId,
    pub sandbox: SandboxKind,
    /// The agent's network.
    pub network: Network,
    /// The network of the test runs, which is open only where the sandbox cannot close it.
    pub test_network: Network,
    pub turn: Turn,
    pub grade: Grade,
}
