//! Tests that live in source files: how a language tells them from the code, and swaps them.

use std::collections::BTreeSet;

use crate::record::TestId;

/// Ends the title of an example in the documentation, which a runner checks as a test.
pub const DOC_TEST_MARK: &str = "(doc)";

/// Such an example is part of the code, so a patch may move, edit or drop it.
pub fn is_doc_test(id: &TestId) -> bool {
    id.without_case().title().ends_with(DOC_TEST_MARK)
}

/// Names of items that only a build with tests has, but that the code itself then uses, such as a
/// fake clock. They stay with the code.
pub type Seams = BTreeSet<String>;

/// Every method reads any text, however broken.
pub trait InlineTests: Sync {
    fn seams(&self, text: &str) -> Seams;

    fn parts(&self, text: &str, seams: &Seams) -> Parts;

    /// The code of `host` with the tests of `donor` and their helpers.
    fn graft(&self, host: &str, donor: &str, seams: &Seams) -> String;

    /// Puts what `replace` gives in place of each test, and leaves the helpers as they are.
    fn replace_tests(&self, text: &str, replace: &dyn Fn(&InlineTest) -> Option<String>) -> String;

    /// The modules that it declares and that other files hold. `owns_folder` says that those lie
    /// beside it, as for the root of a crate.
    fn modules(&self, path: &str, text: &str, owns_folder: bool) -> Vec<Module>;
}

#[derive(Debug, Default)]
pub struct Parts {
    /// The text between the tests, less blank space at its seams.
    pub code: String,
    /// The tests and their helpers, as written.
    pub test_code: Vec<String>,
    pub tests: Vec<InlineTest>,
    /// The names that the code defines.
    pub definitions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct InlineTest {
    pub title: String,
    /// How many before it have the same title, under other conditions.
    pub twin: usize,
    /// With its attributes.
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Module {
    /// From the file that declares it.
    pub names: Vec<String>,
    /// Where it may be.
    pub files: Vec<String>,
    /// Whether its own modules lie beside it, whatever its name.
    pub owns_folder: bool,
    pub is_test_code: bool,
}

/// Without `.`, a leading slash, and each `..` that has a folder before it.
pub fn normal_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}
