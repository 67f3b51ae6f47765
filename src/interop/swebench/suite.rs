//! The commands that run an instance's tests.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::instance::Instance;
use crate::patch::FilePatch;
use crate::{syntax, text};

pub const DJANGO: &str = "django/django";
const SYMPY: &str = "sympy/sympy";
/// The other repositories of SWE-bench's test split, all of which use pytest.
const WITH_PYTEST: &[&str] = &[
    "astropy/astropy",
    "matplotlib/matplotlib",
    "mwaskom/seaborn",
    "pallets/flask",
    "psf/requests",
    "pydata/xarray",
    "pylint-dev/pylint",
    "pytest-dev/pytest",
    "scikit-learn/scikit-learn",
    "sphinx-doc/sphinx",
];
pub const PYTEST: &str = "python -m pytest -rA";
/// Stands in a command for the instance's test files, as its runner takes them.
pub const TESTS: &str = "{tests}";

/// The image that SWE-bench publishes for an instance of its test split.
pub fn public_image(instance: &Instance) -> Option<String> {
    let repo = instance.repo.as_str();
    let name = instance.id.to_lowercase().replace("__", "_1776_");
    (repo == DJANGO || repo == SYMPY || WITH_PYTEST.contains(&repo))
        .then(|| format!("docker.io/swebench/sweb.eval.x86_64.{name}:latest"))
}

/// For a classic record, which has no command of its own.
pub fn known_command(instance: &Instance) -> Option<String> {
    let runner = match instance.repo.as_str() {
        DJANGO if instance.version.len() == 3 && instance.version.starts_with("1.") => {
            "python tests/runtests.py --verbosity 2"
        }
        DJANGO => "python tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1",
        SYMPY => "python bin/test --no-colors --verbose",
        repo if WITH_PYTEST.contains(&repo) => PYTEST,
        _ if instance.to_fix.iter().any(|name| name.contains(".py::")) => PYTEST,
        _ => return None,
    };
    Some(format!("{runner} {TESTS}"))
}

/// The files that an instance's test patch touches.
pub struct TestFiles<'a> {
    instance: &'a Instance,
    pub changed: Vec<String>,
    pub added: Vec<String>,
    removed: Vec<String>,
}

/// A task's `test` must work on the base, and so cannot name a file that only the test patch adds.
#[derive(Debug, PartialEq)]
pub struct Commands {
    pub test: Option<String>,
    pub hidden_test_command: Option<String>,
}

impl<'a> TestFiles<'a> {
    pub fn new(instance: &'a Instance, patches: &[FilePatch]) -> Self {
        let name = |path: &Path| path.to_string_lossy().into_owned();
        let new_paths = |is_old: bool| {
            let patches =
                patches.iter().filter(|patch| (patch.old_path == patch.new_path) == is_old);
            patches.filter_map(|patch| patch.new_path.as_deref()).map(name).collect()
        };
        let removed = patches.iter().filter_map(FilePatch::vacated_path).map(name).collect();
        Self { instance, changed: new_paths(true), added: new_paths(false), removed }
    }

    /// As the runner takes it: Django's wants a module.
    fn label(&self, path: &str) -> String {
        let module = path.strip_prefix("tests/").and_then(|path| path.strip_suffix(".py"));
        module
            .filter(|_| self.instance.repo == DJANGO)
            .map_or(path.to_owned(), |it| it.replace('/', "."))
    }

    fn holds_tests(&self, path: &str) -> bool {
        let (name, label) = (path.rsplit('/').next().unwrap_or(path), self.label(path));
        let is_listed = |test: &String| {
            test.starts_with(&format!("{path}::")) || test.contains(&format!("({label}."))
        };
        let is_named_so = syntax::language_of(path).is_some_and(|language| {
            language.is_test_file(path) || name.starts_with("test") || name.starts_with("unittest")
        });
        let is_support = name == "conftest.py" || self.instance.repo == DJANGO && label == path;
        is_named_so && !is_support || self.instance.listed().any(is_listed)
    }

    /// Those of the test patch, or where it has only data, those that the listed tests are in.
    fn labels(&self) -> BTreeSet<String> {
        static HOLDER: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"^(?:([\w./-]+\.py)::|\w+ \(([\w.]+?)\.[A-Z_])"));
        let touched = self.changed.iter().chain(&self.added).filter(|path| self.holds_tests(path));
        let mut labels: BTreeSet<String> = touched.map(|path| self.label(path)).collect();
        if labels.is_empty() {
            let holders = self.instance.listed().filter_map(|test| HOLDER.captures(test));
            labels.extend(
                holders.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned())),
            );
        }
        labels
    }

    /// Unset if the command has a place for the test files, and none is known.
    pub fn fill_in(&self, command: &str) -> Option<String> {
        if !command.contains(TESTS) {
            return Some(command.to_owned());
        }
        let labels = self.labels();
        let words = shlex::try_join(labels.iter().map(String::as_str)).ok()?;
        (!labels.is_empty()).then(|| command.replace(TESTS, &words))
    }

    pub fn split(&self, command: &str) -> Commands {
        let whole = self.without(command, &self.removed);
        let on_base = self.without(&whole, &self.added);
        let (is_needed, is_usable) = if on_base == whole {
            (self.added.iter().any(|path| mentions(&whole, path)), false)
        } else {
            let mut old_tests = self.changed.iter().filter(|path| self.holds_tests(path));
            (true, old_tests.any(|path| on_base.contains(&self.label(path))))
        };
        if is_needed {
            Commands { test: is_usable.then_some(on_base), hidden_test_command: Some(whole) }
        } else {
            Commands { test: Some(whole), hidden_test_command: None }
        }
    }

    fn without(&self, command: &str, paths: &[String]) -> String {
        let is_kept = |word: &&str| {
            let word = word.trim_matches(['\'', '"']).trim_start_matches("./");
            !paths.iter().any(|path| word == path || word == self.label(path))
        };
        let line = |line: &str| line.split(' ').filter(is_kept).collect::<Vec<_>>().join(" ");
        command.lines().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// Whether the command names this file of code in its own way, as `cargo test --test NAME` does.
fn mentions(command: &str, path: &str) -> bool {
    const COMMON: &[&str] = &["test", "tests", "index", "lib", "main", "mod", "__init__"];
    let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or(path);
    let mut words = command.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it));
    command.contains(path)
        || syntax::language_of(path).is_some()
            && !COMMON.contains(&stem)
            && words.any(|word| word == stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file is changed, or added if it starts with `+`, or removed if with `-`.
    fn commands(repo: &str, listed: &str, files: &[&str], command: &str) -> [Option<String>; 2] {
        let instance =
            Instance { repo: repo.into(), to_fix: vec![listed.into()], ..Instance::default() };
        let patch = |file: &&str| {
            let path = Path::new(file.trim_start_matches(['+', '-']));
            FilePatch {
                old_path: (!file.starts_with('+')).then(|| path.to_owned()),
                new_path: (!file.starts_with('-')).then(|| path.to_owned()),
                ..FilePatch::default()
            }
        };
        let files = TestFiles::new(&instance, &files.iter().map(patch).collect::<Vec<_>>());
        let commands = files.split(&files.fill_in(command).unwrap());
        [commands.test, commands.hidden_test_command]
    }

    #[test]
    fn the_suite_names_only_files_that_the_base_has() {
        let both = |test: &str, hidden: &str| {
            [test, hidden].map(|it| (!it.is_empty()).then(|| it.to_owned()))
        };
        let files =
            ["t/test_a.py", "t/conftest.py", "t/data.json", "-t/test_gone.py", "+t/test_b.py"];
        assert_eq!(commands("a/b", "", &files[..4], "r {tests}"), both("r t/test_a.py", ""));
        assert_eq!(
            commands("a/b", "", &files, "r {tests}"),
            both("r t/test_a.py", "r t/test_a.py t/test_b.py")
        );
        assert_eq!(
            commands("a/b", "", &files[1..], "r t/conftest.py t/test_gone.py t/test_b.py"),
            both("", "r t/conftest.py t/test_b.py")
        );
        assert_eq!(
            commands("a/b", "", &["+tests/api.rs"], "cargo test --test api"),
            both("", "cargo test --test api")
        );
        assert_eq!(commands("a/b", "", &["+tests/api.rs"], "cargo test"), both("cargo test", ""));

        let files = ["tests/shop/tests.py", "tests/shop/models.py", "+tests/shop/test_new.py"];
        assert_eq!(
            commands(DJANGO, "", &files, "r {tests}"),
            both("r shop.tests", "r shop.test_new shop.tests")
        );
        let listed = "test_x (shop.tests.Cart.test_x)";
        assert_eq!(
            commands(DJANGO, listed, &["tests/shop/urls.txt"], "r {tests}"),
            both("r shop.tests", "")
        );
    }
}
