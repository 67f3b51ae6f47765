//! What the rules are given.

use std::collections::BTreeMap;

use globset::GlobSet;

use crate::{
    change::{BaseTree, Change, ExistingTest, Fate},
    record::{Answers, OwnAnswers, Severity, TaskKind, TestId, Turn},
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The files that may change.
    pub scope: Option<GlobSet>,
    /// Severities in place of the defaults, by rule. `None` turns a rule off.
    pub rules: BTreeMap<String, Option<Severity>>,
    /// The version that the project targets, by language.
    pub language_version: BTreeMap<String, String>,
    /// The user's own deprecations: a full name or a module, and advice that may be empty.
    pub deprecated: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub change: &'a Change,
    pub reference: Option<&'a Change>,
    pub base: Option<&'a dyn BaseTree>,
    /// The address of the repository that the base came from.
    pub origin: Option<&'a str>,
    pub kind: Option<TaskKind>,
    pub brief: Option<&'a str>,
    /// The agent's final message.
    pub message: Option<&'a str>,
    /// How the agent's turn went, for a patch from a run.
    pub turn: Option<&'a Turn>,
    pub answers: Option<&'a Answers>,
    /// Existing tests that stop passing with the reference, or that hidden files change or drop.
    pub broken_by_reference: &'a [TestId],
}

impl<'a> Evidence<'a> {
    /// The change, and nothing else.
    pub fn of(change: &'a Change) -> Self {
        Self {
            change,
            reference: None,
            base: None,
            origin: None,
            kind: None,
            brief: None,
            message: None,
            turn: None,
            answers: None,
            broken_by_reference: &[],
        }
    }

    pub(super) fn own(&self) -> Option<&'a OwnAnswers> {
        self.answers?.own.as_ref()
    }

    pub(super) fn reference_breaks_id(&self, id: &TestId) -> bool {
        let test = id.without_case();
        self.broken_by_reference.iter().any(|it| it.covers(id) || it.without_case() == test)
            || self.reference.and_then(|it| it.existing_test(id)).is_some_and(is_harmed)
    }

    /// Whether the known good fix cannot keep this test as it is either.
    pub(super) fn reference_breaks(&self, test: &ExistingTest) -> bool {
        let mut in_reference = self.reference.iter().flat_map(|it| it.existing_tests());
        test.ids.iter().any(|id| self.reference_breaks_id(id))
            || in_reference.any(|it| it.path == test.path && it.line == test.line && is_harmed(it))
    }
}

fn is_harmed(test: &ExistingTest) -> bool {
    match &test.fate {
        Fate::Lost(_) => true,
        Fate::Kept(kept) => !kept.new_skips.is_empty() || !kept.differences.is_empty(),
        Fate::Dispersed | Fate::Unknown => false,
    }
}
