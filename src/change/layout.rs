//! Which files of a repository belong to its tests.

use std::collections::BTreeSet;

use globset::GlobSet;

/// Folders that hold tests and their data, wherever they are.
const TEST_FOLDERS: &[&str] = &["tests", "__tests__", "__snapshots__", "testdata"];
/// Folders that hold tests at the root. Inside a package, as in `django/test`, they are source
/// unless the runner collects tests there.
const ROOT_TEST_FOLDERS: &[&str] = &["test", "testing"];
const RUNNER_FILES: &[&str] =
    &["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"];

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The user's own word on which files are tests, in place of the guess.
    test_paths: Option<GlobSet>,
    /// The files in which the runner found tests on the base. Empty when nothing was run.
    collected: BTreeSet<String>,
}

impl Layout {
    pub fn new(test_paths: Option<GlobSet>, collected: BTreeSet<String>) -> Self {
        Self { test_paths, collected }
    }

    /// Whether the runner found a test in this file on the base.
    pub fn is_collected(&self, path: &str) -> bool {
        self.collected.contains(path)
    }

    /// Whether the file is a test, or a helper, fixture, snapshot or configuration of tests.
    pub fn is_test(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if RUNNER_FILES.contains(&name) {
            return true;
        }
        if let Some(test_paths) = &self.test_paths {
            return test_paths.is_match(path);
        }
        self.is_collected(path) || is_named_like_a_test(name) || self.is_test_folder(folder)
    }

    fn is_test_folder(&self, folder: &str) -> bool {
        let mut prefix = String::new();
        folder.split('/').enumerate().any(|(depth, part)| {
            prefix.push_str(part);
            prefix.push('/');
            TEST_FOLDERS.contains(&part)
                || ROOT_TEST_FOLDERS.contains(&part) && (depth == 0 || self.collects_under(&prefix))
        })
    }

    fn collects_under(&self, prefix: &str) -> bool {
        let mut from_prefix = self.collected.range(prefix.to_owned()..);
        from_prefix.next().is_some_and(|path| path.starts_with(prefix))
    }
}

fn is_named_like_a_test(name: &str) -> bool {
    name.strip_suffix(".py")
        .is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests")
}
