//! What it takes to follow a class's parents into other files.

use super::Source;

/// For a language in which a class runs the tests of its parents.
pub trait Heredity: Sync {
    /// A file that defines any test for others to inherit spells one of these.
    fn signs_of_tests(&self) -> &'static [&'static str];

    /// What a file spells if it defines this test. Unset if no test can have the name.
    fn sign_of_test(&self, name: &str) -> Option<String>;

    /// How the path may end of the file that defines `class`, which this other file names.
    fn homes_of(&self, class: &str, path: &str, source: &Source) -> Vec<String>;
}
