//! The facts of one trial: one attempt of one contestant at one task.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Answers, Ending, Finding, Network, SandboxKind, Turn, Verdict};

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    Graded {
        /// The paths that the patch changes.
        files: Vec<String>,
        answers: Box<Answers>,
        findings: Vec<Finding>,
    },
    /// A question's trial. Its final message is all that there is to judge.
    Reply,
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
    /// The tries before the one that was graded, oldest first.
    #[serde(default)]
    pub earlier_tries: Vec<Turn>,
}

impl Turn {
    /// A try that an interruption or a kill ended.
    pub fn cut_off() -> Self {
        Self::ended(Ending::Harness, Some("the run was stopped while it worked".to_owned()))
    }
}

impl Trial {
    /// What it replied to a question, unless that is empty.
    pub fn answer(&self) -> Option<&str> {
        let message = self.turn.message.as_deref().filter(|_| self.is_of_question());
        message.map(str::trim).filter(|answer| !answer.is_empty())
    }

    /// Whether it is part of the green and clean rates.
    pub fn is_rated(&self) -> bool {
        !self.is_of_question() && Verdict::of(self) != Verdict::Error
    }

    /// Such a trial can be neither green nor clean, so it is outside both rates.
    pub fn is_of_question(&self) -> bool {
        self.grade == Grade::Reply
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.earlier_tries.iter().chain([&self.turn])
    }
}
