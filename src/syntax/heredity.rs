//! What it takes to follow a class's parents into other files.

use super::{Source, language_of};

/// For a language in which a class runs the tests of its parents.
pub trait Heredity: Sync {
    /// A file that defines any test for others to inherit spells one of these.
    fn signs_of_tests(&self) -> &'static [&'static str];

    /// What a file spells if it defines this test. Unset if no test can have the name.
    fn sign_of_test(&self, name: &str) -> Option<String>;

    /// How the path may end of the file that defines `class`, which this other file names.
    fn homes_of(&self, class: &str, path: &str, source: &Source) -> Vec<String>;
}

pub fn heredity_of(path: &str) -> Option<&'static dyn Heredity> {
    language_of(path)?.heredity()
}

/// The path with one of the endings that `homes_of` gave: of several, the nearest to the importer.
pub fn nearest_home<'a>(
    paths: impl Iterator<Item = &'a str>,
    endings: &[String],
    importer: &str,
) -> Option<&'a str> {
    let is_it = |path: &&str| {
        let mut roots = endings.iter().filter_map(|ending| path.strip_suffix(ending));
        *path != importer && roots.any(|root| root.is_empty() || root.ends_with('/'))
    };
    let nearness = |path: &&str| {
        path.bytes().zip(importer.bytes()).take_while(|(one, other)| one == other).count()
    };
    paths.filter(is_it).max_by_key(nearness)
}
