//! Which files of a repository belong to its tests.

use std::collections::BTreeSet;

use globset::GlobSet;

use crate::syntax;

/// Folders that hold tests and their data, wherever they are.
const TEST_FOLDERS: &[&str] = &["tests", "__tests__", "__snapshots__", "testdata"];
/// Folders that hold tests at the root. Inside a package, as in `django/test`, they are source
/// unless the runner collects tests there.
const ROOT_TEST_FOLDERS: &[&str] = &["test", "testing"];
/// A folder with one of these words in its name holds tests if the runner collects any there.
const TEST_WORDS: &[&str] = &["test", "tests", "testing", "unittests", "spec", "specs", "checks"];
const RUNNER_FILES: &[&str] =
    &["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"];

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The user's own word on which files are tests, in place of the guess.
    test_paths: Option<GlobSet>,
    /// The files in which the runner found tests. Empty when nothing was run.
    collected: BTreeSet<String>,
    /// Scripts that the test command starts.
    scripts: BTreeSet<String>,
}

impl Layout {
    pub fn new(test_paths: Option<GlobSet>, collected: BTreeSet<String>) -> Self {
        Self { test_paths, collected, scripts: BTreeSet::new() }
    }

    /// Counts a script such as `run_tests.sh` among the tests, if this command names it.
    pub fn started_by(mut self, command: &str) -> Self {
        let is_test_script = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or_default();
            name.split(['_', '-', '.']).any(|word| word == "runtests" || TEST_WORDS.contains(&word))
        };
        let words = command
            .split(|character: char| character.is_whitespace() || "\"';&|".contains(character));
        self.scripts.extend(
            words
                .map(|word| word.trim_start_matches("./"))
                .filter(is_test_script)
                .map(str::to_owned),
        );
        self
    }

    /// With more files in which the runner found tests.
    pub fn collecting(mut self, files: impl IntoIterator<Item = String>) -> Self {
        self.collected.extend(files);
        self
    }

    /// Whether only names say where the tests are, as nothing was run.
    pub fn is_guess(&self) -> bool {
        self.collected.is_empty()
    }

    /// Whether the runner found a test in this file.
    pub fn is_collected(&self, path: &str) -> bool {
        self.collected.contains(path)
    }

    /// Whether the file is a test, or a helper, fixture, snapshot or configuration of tests.
    pub fn is_test(&self, path: &str) -> bool {
        self.is_known_test(path) || self.is_test_by_name_alone(path)
    }

    /// Whether nothing but its name says that the file is a test.
    pub fn is_test_by_name_alone(&self, path: &str) -> bool {
        let is_named_so = syntax::language_of(path).is_some_and(|it| it.is_test_file(path));
        is_named_so && self.test_paths.is_none() && !self.is_known_test(path)
    }

    /// Whether the file configures the runner or starts it.
    pub fn is_runner_file(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        RUNNER_FILES.contains(&name) || self.test_paths.is_none() && self.scripts.contains(path)
    }

    fn is_known_test(&self, path: &str) -> bool {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        self.is_runner_file(path)
            || match &self.test_paths {
                Some(test_paths) => test_paths.is_match(path),
                None => self.is_collected(path) || self.is_test_folder(folder),
            }
    }

    fn is_test_folder(&self, folder: &str) -> bool {
        let mut prefix = String::new();
        folder.split('/').enumerate().any(|(depth, part)| {
            prefix.push_str(part);
            prefix.push('/');
            let lower_case = part.to_lowercase();
            let is_named_so =
                lower_case.rsplit(['_', '-']).next().is_some_and(|word| TEST_WORDS.contains(&word));
            TEST_FOLDERS.contains(&part)
                || syntax::is_test_folder(prefix.trim_end_matches('/'))
                || depth == 0 && ROOT_TEST_FOLDERS.contains(&part)
                || is_named_so && self.collects_directly(&prefix)
        })
    }

    /// A package such as `numpy/testing` has tests of its own, but in a `tests` folder below it.
    fn collects_directly(&self, prefix: &str) -> bool {
        let mut below =
            self.collected.range(prefix.to_owned()..).map_while(|path| path.strip_prefix(prefix));
        below.any(|rest| !rest.split('/').any(|part| TEST_FOLDERS.contains(&part)))
    }
}
