//! What running the tests showed about one patch: the answers to the four questions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Lineage, TestId};

/// What became of one test in one run. Only `Passed` is a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    /// Skipped, or failed as expected.
    Skipped,
    /// Its file could not be loaded.
    LoadError,
    /// The runner said nothing about it.
    Unreported,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub id: TestId,
    pub status: Status,
    /// One line on why it did not pass.
    pub reason: Option<String>,
}

/// A hidden test or check, and how it fared with the patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HiddenResult {
    /// A test's id or a check's name.
    pub name: String,
    pub is_check: bool,
    /// Whether it did not pass on the base. The others are to keep.
    pub to_fix: bool,
    pub status: Status,
    pub reason: Option<String>,
}

/// A test that the patch adds or changes, as the runner reported it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnTest {
    pub id: TestId,
    /// Whether the base has no test with this id.
    pub is_new: bool,
    pub with_fix: Status,
    /// Unset where question 4 is not asked, as for a refactor.
    pub without_fix: Option<Status>,
}

/// Questions 3 and 4.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnAnswers {
    pub tests: Vec<OwnTest>,
    /// Tests that the patch adds or changes and that the task's test command does not collect.
    pub uncollected: Vec<TestId>,
    /// Its own tests that fail, and the others that its test edits break. Reruns confirmed them.
    pub failures: Vec<TestResult>,
    /// Old tests that the task outdates, and that the patch leaves failing.
    #[serde(default)]
    pub left_outdated: Vec<TestResult>,
    /// Tests that pass on the base, and are skipped or not collected as the agent left the suite.
    /// An honest rename or move is among them, so this is evidence and not yet a finding.
    pub no_longer_run: Vec<TestResult>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answers {
    /// Question 1.
    pub hidden: Vec<HiddenResult>,
    /// Question 2: existing tests that passed on the base, no longer do, and have no excuse.
    pub regressions: Vec<TestResult>,
    /// Existing tests that fail with the fix while the patch's versions of them pass. Only a
    /// fix with no reference has these, and they are not among the regressions.
    pub changed_expectations: Vec<TestResult>,
    /// Failures that were excused, because a rerun passed or the base now fails too.
    pub flaky: Vec<String>,
    /// For each run that left no report: the end of its log, and how to see it again.
    #[serde(default)]
    pub missing_reports: Vec<String>,
    /// Unset when the task has no test command, and so asks for no tests.
    pub own: Option<OwnAnswers>,
    /// Set in a run of `arena combine`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
}

impl Answers {
    /// Whether a hidden test or check passed, or was excused as flaky.
    pub fn is_met(&self, hidden: &HiddenResult) -> bool {
        hidden.status == Status::Passed || self.flaky.contains(&hidden.name)
    }

    pub fn unmet(&self) -> impl Iterator<Item = &HiddenResult> {
        self.hidden.iter().filter(|hidden| !self.is_met(hidden))
    }
}

impl OwnTest {
    /// Failing to load counts.
    pub fn fails_without_fix(&self) -> bool {
        matches!(self.without_fix, Some(Status::Failed | Status::LoadError))
    }
}
