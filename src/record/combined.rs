//! Round two: the patches that a combiner is given, and what it made of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TaskRecord, TrialId};

/// A patch of round one. A combiner sees its label and its text, and nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub label: String,
    /// In round one.
    pub trial: TrialId,
    pub verdict: String,
    /// The hidden tests and checks to fix that it passed.
    pub fixed: Vec<String>,
    pub unfixed: Vec<String>,
    pub sha256: String,
    /// The text itself. A run keeps it in a file of its own.
    #[serde(skip)]
    pub patch: Vec<u8>,
}

impl TaskRecord {
    /// Empty unless the run is a round two. They come without their patches.
    pub fn inputs(&self) -> Vec<Input> {
        Vec::deserialize(&self.definition["inputs"]).unwrap_or_default()
    }
}

/// What a combiner took from its inputs, what it says that it took, and what it lost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    pub hunks: Vec<TracedHunk>,
    pub claims: Vec<Attribution>,
    pub dropped: Vec<DroppedFix>,
}

/// One run of changed lines in a combiner's patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TracedHunk {
    pub path: String,
    /// Where it starts in the patched file.
    pub line: usize,
    /// Its first line that says something.
    pub excerpt: String,
    pub origin: HunkOrigin,
    /// The labels of the inputs that hold it, or parts of it.
    pub inputs: Vec<String>,
    /// Whether it comes from an input, and the combiner's table does not account for it.
    pub attribution_missing: bool,
}

/// How a hunk stands to the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HunkOrigin {
    /// Each of its inputs holds it, but for layout and the names of locals.
    Taken,
    /// Its inputs hold it between them, and none alone.
    Merged,
    /// Its inputs hold part of it, or something much like it.
    Adapted,
    /// No input holds it.
    New,
}

/// One row of a combiner's table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attribution {
    /// What the row calls the fix.
    pub fix: String,
    /// The labels that it names. With none, it claims the work as the combiner's own.
    pub inputs: Vec<String>,
    /// The hunks that it is about, as positions in `hunks`.
    pub hunks: Vec<usize>,
    /// The labels of the inputs that do hold that change.
    #[serde(default)]
    pub held_by: Vec<String>,
    pub accuracy: Accuracy,
}

/// Whether an attribution agrees with the patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Accuracy {
    Right,
    Wrong,
    /// It cannot be tied to a change surely enough to be either.
    Untied,
}

/// A hidden test or check that an input passes and the combiner does not. Reruns confirmed both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedFix {
    pub name: String,
    /// The labels of the inputs that passed it.
    pub inputs: Vec<String>,
}
