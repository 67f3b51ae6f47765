//! A whole patch, read once for every rule.

use std::collections::BTreeSet;

use super::{
    BaseTree, ChangedFile, ExistingTest, Layout, file, heirs,
    history::{self, History},
    partial,
};
use crate::{
    patch::{FileEdit, FilePatch},
    record::TestId,
};

#[derive(Debug)]
pub struct Change {
    files: Vec<ChangedFile>,
    history: History,
}

impl Change {
    pub fn new(edits: &[FileEdit], base: &dyn BaseTree, layout: &Layout) -> Self {
        let files = file::read_all(edits, layout);
        let inherited = heirs::inherited_classes(&files, base, layout);
        Self { history: history::trace(&files, &inherited), files }
    }

    /// Reads the changed files alone, which is enough to tell what the patch adds.
    pub fn without_base(edits: &[FileEdit], layout: &Layout) -> Self {
        let files = file::read_all(edits, layout);
        Self { history: history::trace(&files, &BTreeSet::new()), files }
    }

    /// Reads a patch with no base at hand, as well as its hunks allow.
    pub fn from_hunks(patches: &[FilePatch], layout: &Layout) -> Self {
        let files = partial::read_all(patches, layout);
        Self { history: history::trace(&files, &BTreeSet::new()), files }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::{Content, FileMode};

    fn own_tests(path: &str, before: &str, after: &str) -> Vec<String> {
        let content = |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
        let edit = FileEdit { path: path.into(), before: content(before), after: content(after) };
        let ids = Change::without_base(&[edit], &Layout::default()).added_or_changed_tests();
        ids.iter().map(|id| id.title().to_owned()).collect()
    }

    #[test]
    fn a_test_is_changed_by_code_and_cases_but_not_by_layout() {
        let before = "N = [1]\ndef test_a(): f('a')\ndef test_b(): f(1)\n\
                      @mark.parametrize('n', N)\ndef test_c(n): f(n)\n";
        let after = "N = [1, 2]\ndef test_a():\n    f(\"a\")  # why\ndef test_b(): f(2)\n\
                     @mark.parametrize('n', N)\ndef test_c(n): f(n)\ndef test_d(): f(3)\n";
        assert_eq!(own_tests("tests/test_x.py", before, after), ["test_b", "test_c", "test_d"]);
    }

    #[test]
    fn a_test_of_a_mixin_is_named_under_each_heir() {
        let file =
            |body| format!("class M:\n    {body}\nclass TestA(M): ...\nclass TestB(M): ...\n");
        let own = own_tests("test_x.py", &file("pass"), &file("def test_a(self): f()"));
        assert_eq!(own, ["TestA::test_a", "TestB::test_a"]);
    }

    #[test]
    fn helpers_and_fixture_data_hold_no_tests() {
        for path in ["tests/helpers.py", "tests/fixtures/test_x.py", "shop/checks.py"] {
            assert_eq!(own_tests(path, "", "def test_a(): f()\n"), [""; 0], "{path}");
        }
    }
}
