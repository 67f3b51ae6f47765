//! What someone else's harness made of a saved patch, and what it took arena to apply one.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The start of a task's note on tests that it lists and that are not graded.
pub const LEFT_OUT: &str = "Listed, and left out";

/// The result that was published for one patch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// Whether the patch was counted as a fix.
    pub resolved: bool,
    /// Whether it applied and its tests ran, where that was published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tested: Option<bool>,
    /// The tests that it failed, where those were published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<String>,
}

impl Published {
    pub fn bare(resolved: bool) -> Self {
        Self { resolved, ..Self::default() }
    }
}

/// One way in which a saved patch was not applied as it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Liberty {
    pub kind: LibertyKind,
    /// The file that needed it. Unset where it is the patch as a whole.
    pub path: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum LibertyKind {
    /// A hunk has another length than its header says.
    Recounted,
    /// `git apply` refuses the patch's form, or some of its context.
    Inexact,
    /// A hunk fits only with more than two lines of its context ignored at an end, or with none left.
    ContextIgnored,
    /// The base has a change already, so it was passed over.
    AlreadyApplied,
    /// A binary file is named without its content, so it was passed over.
    BinaryLeftOut,
}

impl fmt::Display for Liberty {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.as_deref().unwrap_or("the patch");
        match self.kind {
            LibertyKind::Recounted => {
                write!(formatter, "wrong line counts in {path} were corrected")
            }
            LibertyKind::Inexact => {
                write!(formatter, "`git apply` refuses its form or some of its context")
            }
            LibertyKind::ContextIgnored => {
                write!(formatter, "context that {path} does not have was ignored")
            }
            LibertyKind::AlreadyApplied => {
                write!(formatter, "a change that {path} already has was passed over")
            }
            LibertyKind::BinaryLeftOut => {
                write!(formatter, "the binary {path} came without its content, and was left out")
            }
        }
    }
}
