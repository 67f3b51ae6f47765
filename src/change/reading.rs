//! A whole patch, read once for every rule.

use super::{
    ChangedFile, ExistingTest, Layout, file,
    history::{self, History},
};
use crate::{patch::FileEdit, record::TestId};

#[derive(Debug)]
pub struct Change {
    files: Vec<ChangedFile>,
    history: History,
}

impl Change {
    pub fn new(edits: &[FileEdit], layout: &Layout) -> Self {
        let files = file::read_all(edits, layout);
        Self { history: history::trace(&files), files }
    }

    /// Sorted by path. A renamed file appears once.
    pub fn files(&self) -> &[ChangedFile] {
        &self.files
    }

    /// Each test that the changed files held in the base, and what became of it.
    pub fn existing_tests(&self) -> &[ExistingTest] {
        &self.history.existing
    }

    /// The existing test that the runner knew by this id, if its file is changed.
    pub fn existing_test(&self, id: &TestId) -> Option<&ExistingTest> {
        let id = id.without_case();
        self.existing_tests().iter().find(|test| test.ids.contains(&id))
    }

    /// Tests that the patch adds or whose code (not layout or comments) it changes, as the runner
    /// would name them, without `[case]`. A test of a mixin or base class is named under each
    /// collected class in its file that inherits it.
    pub fn added_or_changed_tests(&self) -> Vec<TestId> {
        self.history.added_or_changed.clone()
    }
}
