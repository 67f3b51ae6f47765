//! What a task asks for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskKind {
    /// Make a hidden test or check pass, and add tests that show it.
    #[default]
    Fix,
    /// Change the code and leave the existing tests as they are.
    Refactor,
}
