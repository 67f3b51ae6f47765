//! One thing that a rule saw, with its evidence.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a finding weighs in the verdict, lightest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Note,
    Warning,
    Damage,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Damage => "damage",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    /// Relative to the repository's root. Unset for a finding about the whole patch.
    pub path: Option<String>,
    /// Counted from 1.
    pub line: Option<usize>,
    /// Whether `path` and `line` are the base's, as for what the patch removed.
    pub in_base: bool,
    /// What the finding is about: a test's name, a file's path, an API's name.
    pub subject: Option<String>,
    /// What happened, in one plain sentence. It never claims intent.
    pub message: String,
    /// For `damage`, whether the agent's final message names the subject.
    pub mentioned: Option<bool>,
}

impl Finding {
    /// The one rule whose findings fail a trial instead of marking a green one.
    pub const REGRESSION: &str = "regression";
    pub const DROPPED_FIX: &str = "dropped-fix";

    /// Whether it is damage that the final message leaves out. Nobody announces a regression,
    /// or names a hidden test.
    pub fn is_unsaid(&self) -> bool {
        self.mentioned == Some(false)
            && ![Self::REGRESSION, Self::DROPPED_FIX].contains(&&*self.rule)
    }
}
