//! Which files of a repository belong to its tests.

use std::collections::BTreeSet;

use globset::GlobSet;

use super::ecosystem;
use crate::syntax;

/// Folders that hold tests and their data, wherever they are.
const TEST_FOLDERS: &[&str] = &["tests", "__tests__", "__snapshots__", "testdata"];
/// Folders that hold tests at the root. Inside a package, as in `django/test`, they are source
/// unless the runner collects tests there.
const ROOT_TEST_FOLDERS: &[&str] = &["t", "test", "testing"];
/// A folder whose name ends in one of these words holds tests if the runner collects any there.
/// A package called `testing`, `checks` or `spec` may well keep its tests beside its code.
const TEST_WORDS: &[&str] = &["test", "tests", "unittests"];

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The user's own word on which files are tests, in place of the guess.
    test_paths: Option<GlobSet>,
    /// The files in which the runner found tests. Empty when nothing was run.
    collected: BTreeSet<String>,
    /// Beyond those that are known by their names.
    runner_files: BTreeSet<String>,
}

impl Layout {
    pub fn new(test_paths: Option<GlobSet>, collected: BTreeSet<String>) -> Self {
        Self { test_paths, collected, runner_files: BTreeSet::new() }
    }

    /// With more files that start or configure the runner.
    pub fn steered_by(mut self, files: impl IntoIterator<Item = String>) -> Self {
        self.runner_files.extend(files);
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

    /// Whether the runner finds tests in it, though neither its name nor its place is a test's.
    pub fn is_code_with_tests(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_named_so =
            ["test", "spec", "check"].iter().any(|word| name.to_lowercase().contains(word))
                || matches!(name.rsplit_once('.'), Some((_, "t" | "bats")))
                || syntax::language_of(path).is_some_and(|it| it.is_test_file(path));
        // Where tests are inline, the runner lists only the files that are test code throughout.
        let is_inline = syntax::language_of(path).is_some_and(|it| it.inline_tests().is_some());
        self.is_collected(path)
            && !is_inline
            && self.test_paths.is_none()
            && !is_named_so
            && !self.is_in_test_folder(path)
    }

    /// Whether the file configures the runner or starts it.
    pub fn is_runner_file(&self, path: &str) -> bool {
        ecosystem::is_runner_file(path)
            || self.test_paths.is_none() && self.runner_files.contains(path)
    }

    pub fn is_in_test_folder(&self, path: &str) -> bool {
        self.is_test_folder(path.rsplit_once('/').map_or("", |(folder, _)| folder))
    }

    fn is_known_test(&self, path: &str) -> bool {
        // insta keeps those of inline tests beside the source.
        let is_snapshot = matches!(path.rsplit_once('.'), Some((_, "snap")));
        self.is_runner_file(path)
            || match &self.test_paths {
                Some(test_paths) => test_paths.is_match(path),
                None => self.is_collected(path) || self.is_in_test_folder(path) || is_snapshot,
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

#[cfg(test)]
mod tests {
    use globset::Glob;

    use super::*;

    fn collecting(paths: &str) -> Layout {
        Layout::default().collecting(paths.split(' ').map(str::to_owned))
    }

    fn only(pattern: &str, collected: &str) -> Layout {
        let paths = GlobSet::new([Glob::new(pattern).unwrap()]).unwrap();
        Layout::new(Some(paths), [collected.to_owned()].into()).steered_by(["run.sh".to_owned()])
    }

    #[test]
    fn what_the_runner_collects_is_a_test_and_no_guess() {
        let layout = collecting("qa/cart.py");
        assert!(layout.is_collected("qa/cart.py") && layout.is_test("qa/cart.py"));
        assert!(!layout.is_collected("qa/tax.py") && !layout.is_test("qa/tax.py"));
        assert!(!layout.is_guess() && Layout::default().is_guess());
    }

    #[test]
    fn only_a_collected_file_with_nothing_of_a_test_about_it_is_code_with_tests() {
        let tests = "shop/cart_spec.py shop/cart.t shop/cart.bats src/cart.rs tests/cart.py";
        let layout = collecting(&format!("{tests} shop/cart.py"));
        assert!(layout.is_code_with_tests("shop/cart.py"));
        for path in tests.split(' ').chain(["shop/tax.py"]) {
            assert!(!layout.is_code_with_tests(path), "{path}");
        }
        assert!(!only("shop/*", "shop/cart.py").is_code_with_tests("shop/cart.py"));
    }

    #[test]
    fn a_name_alone_counts_only_where_nothing_else_speaks() {
        let is_by_name = |layout: &Layout, path| layout.is_test_by_name_alone(path);
        assert!(is_by_name(&Layout::default(), "shop/test_cart.py"));
        assert!(!is_by_name(&Layout::default(), "tests/test_cart.py"));
        assert!(!is_by_name(&Layout::default(), "shop/cart.py"));
        assert!(!is_by_name(&only("qa/*", "qa/a.py"), "shop/test_cart.py"));
    }

    #[test]
    fn the_users_patterns_take_the_place_of_every_guess_but_the_runners_own_files() {
        let layout = only("qa/*", "tests/test_a.py");
        assert!(layout.is_test("qa/cart.py") && layout.is_test("conftest.py"));
        for path in ["tests/test_a.py", "run.sh", "src/a.snap"] {
            assert!(!layout.is_test(path), "{path}");
        }
    }

    #[test]
    fn a_folder_holds_tests_by_its_name_its_depth_or_what_is_collected_in_it() {
        let layout =
            collecting("app/unit_tests/test_a.py app/test/tests/test_b.py app/lib/test_c.py");
        for path in
            ["app/tests/a.json", "test/a.json", "app/unit_tests/a.json", "a/src/test/java/a.json"]
        {
            assert!(layout.is_in_test_folder(path), "{path}");
        }
        for path in ["a.json", "app/test/a.json", "app/smoke_tests/a.json", "app/lib/a.json"] {
            assert!(!layout.is_in_test_folder(path), "{path}");
        }
    }
}
