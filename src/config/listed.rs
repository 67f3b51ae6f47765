//! The tests that a task names, in place of those that its baseline would find.

use serde::{Deserialize, Serialize};

use super::Task;
use super::values::Strings;
use crate::record::TaskKind;

/// Names as they were written: each is matched with what the runner reports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListedTests {
    pub to_fix: Vec<String>,
    pub to_keep: Vec<String>,
}

impl ListedTests {
    pub(super) fn read(to_fix: Option<Strings>, to_keep: Option<Strings>) -> Self {
        Self { to_fix: to_fix.unwrap_or_default().0, to_keep: to_keep.unwrap_or_default().0 }
    }

    pub fn is_empty(&self) -> bool {
        self.to_fix.is_empty() && self.to_keep.is_empty()
    }

    pub(super) fn what_is_missing(&self, task: &Task) -> Option<String> {
        let problem = if task.test.is_none() && task.hidden_test_command.is_none() {
            "the task lists tests, and has no `test`. Add the command that runs them."
        } else if task.kind == TaskKind::Fix && self.to_fix.is_empty() && task.checks.is_empty() {
            "the task has `tests_to_keep` and no `tests_to_fix`. Name the tests that show the bug, \
             or remove both keys to have arena find them."
        } else {
            return None;
        };
        Some(problem.to_owned())
    }
}
