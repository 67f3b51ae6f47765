//! Gives ids to the tests of the JVM, which reports name by class and method.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::sources::{Sources, ends_in, stem};
use crate::record::{Status, TestId};
use crate::suite::Results;
use crate::syntax::{self, text};

const ENDINGS: &[&str] = &[".java", ".kt", ".groovy", ".scala"];
/// What stands for a method where a class fails before its tests.
const SET_UP: &str = "initializationError";
/// The same, where it may have failed after them.
const AROUND: &[&str] = &["", "classMethod", "executionError"];

/// As in `total`, `total()`, `total(int[])[1]`, `total{int}[1]` and `total[0: empty]`.
static METHOD: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?s)^([^\s(){}\[\]]+)(?:[({].*?[)}])? ?(\[.*)?$"));
static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m)^[ \t]*package\s+([^\s;]+)"));

/// One line of a report.
pub struct Reported<'a> {
    /// In full, as in `shop.CartTest$WhenEmpty`, unless the report gives a display name.
    pub class: &'a str,
    /// The class that the whole report is of, if that is known.
    pub outer: Option<&'a str>,
    pub name: &'a str,
    /// A path in its module, since two modules may each have a class of one name.
    pub near: &'a str,
    pub status: Status,
    pub reason: &'a str,
}

pub struct Classes<'a> {
    sources: &'a Sources,
    files: BTreeMap<String, Vec<&'a str>>,
    /// Results of whole classes, and whether each overrides those of its tests.
    whole: Vec<(TestId, Status, String, bool)>,
}

pub fn is_source(path: &str) -> bool {
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}

pub fn is_test_source(path: &str) -> bool {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    is_source(path) && (syntax::is_test_module(path) || folders.any(syntax::is_test_folder))
}

/// The full name of the class that a file is named for.
pub fn class_of(sources: &Sources, path: &str) -> String {
    qualified(&sources.text(path), stem(path))
}

fn qualified(source: &str, class: &str) -> String {
    let package = PACKAGE.captures(source).map(|it| it[1].replace('`', ""));
    package.map_or_else(|| class.to_owned(), |package| format!("{package}.{class}"))
}

impl<'a> Classes<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, files: BTreeMap::new(), whole: Vec::new() }
    }

    pub fn file_of(&mut self, class: &str, near: &str) -> Option<&'a str> {
        let outer = class.split('$').next().unwrap_or(class);
        let sources = self.sources;
        let files = self.files.entry(outer.to_owned()).or_insert_with(|| declaring(sources, outer));
        let closeness = |file: &&str| {
            let shared = file.split('/').zip(near.split('/')).take_while(|(it, other)| it == other);
            // A build may copy its sources, and the copy lies deeper.
            (shared.count(), is_test_source(file), std::cmp::Reverse(file.len()))
        };
        files.iter().copied().max_by_key(closeness)
    }

    /// Gives its id, unless it speaks of a whole class.
    pub fn record(&mut self, results: &mut Results, reported: &Reported<'_>) -> Option<TestId> {
        let Reported { class, name, near, status, reason, .. } = *reported;
        let own_file = self.file_of(class, near);
        let file = own_file.or_else(|| self.file_of(reported.outer?, near));
        let groups = match (own_file, file) {
            (Some(_), _) => class.rsplit('.').next().unwrap_or(class).replace('$', "::"),
            (None, Some(file)) => stem(file).to_owned(),
            (None, None) => class.replace('$', "::"),
        };
        let group = TestId::new(format!("{}::{groups}", file.unwrap_or_default()));
        results.test_files.extend(file.map(str::to_owned));
        if name == class || name == SET_UP || AROUND.contains(&name) {
            if matches!(status, Status::Failed | Status::Skipped) {
                self.whole.push((group, status, reason.to_owned(), name != SET_UP));
            }
            return None;
        }

        let (method, case) = self.method_and_case(file, name);
        let mut id = TestId::new(format!("{group}::{method}"));
        if let (None, Some(file)) = (own_file, file) {
            id = self.nested_test(file, class, &method).unwrap_or(id);
        }
        let id = TestId::new(format!("{id}{case}"));
        record(results, id.clone(), status, reason);
        Some(id)
    }

    /// Hands the result of each whole class down to its tests.
    pub fn finish(self, results: &mut Results) {
        for (class, status, reason, overrides) in self.whole {
            let mut tests: Vec<TestId> = Vec::new();
            if overrides && status == Status::Failed {
                tests.extend(results.covered_by(&class).filter(|it| results.passed(it)).cloned());
            }
            for test in self.sources.tests(class.file()).iter() {
                if class.covers(&test.id) && results.covered_by(&test.id).next().is_none() {
                    if test.is_off {
                        record(results, test.id.clone(), Status::Skipped, &reason);
                    } else {
                        tests.push(test.id.clone());
                    }
                }
            }
            for test in tests {
                record(results, test, status, &reason);
            }
            // Syntax does not show the tests that it inherits.
            let status = if status == Status::Failed { Status::LoadError } else { status };
            results.record_unloaded(class, status, Some(&reason));
        }
    }

    fn method_and_case<'n>(&self, file: Option<&str>, name: &'n str) -> (String, &'n str) {
        let parts = METHOD.captures(name);
        let parts = parts.and_then(|it| Some((it.get(1)?.as_str(), it.get(2))));
        let (method, case) = match parts {
            Some((method, case)) => (method, case.map_or("", |case| case.as_str())),
            None => (name.strip_suffix("()").unwrap_or(name), ""),
        };
        let tests = file.map(|file| self.sources.tests(file)).unwrap_or_default();
        if tests.is_empty() || tests.iter().any(|test| test.id.name() == method) {
            return (method.to_owned(), case);
        }
        match file.and_then(|file| self.displayed_as(file, name)) {
            Some(method) => (method, ""),
            None => (method.to_owned(), case),
        }
    }

    /// The class or method that has this `@DisplayName`.
    fn displayed_as(&self, file: &str, shown: &str) -> Option<String> {
        static DECLARED: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"(?-u:\b)(?:void|class)\s+([^\s({<]+)"));
        let source = self.sources.text(file);
        let literal = shown.replace('\\', r"\\").replace('"', "\\\"");
        let (_, rest) = source.split_once(&format!("DisplayName(\"{literal}\")"))?;
        Some(DECLARED.captures(rest)?[1].to_owned())
    }

    /// The test of this name, where the report gives only the display name of its class.
    fn nested_test(&self, file: &str, shown: &str, method: &str) -> Option<TestId> {
        let tests = self.sources.tests(file);
        let named: Vec<_> = tests.iter().filter(|test| test.id.name() == method).collect();
        let test = if let [only] = named[..] {
            only
        } else {
            let class = self.displayed_as(file, shown).unwrap_or_else(|| shown.to_owned());
            *named.iter().find(|test| test.title.rsplit("::").nth(1) == Some(&class))?
        };
        Some(test.id.clone())
    }
}

/// Only a test's own markers and assumptions can skip it, so a skipped one is declined.
pub fn record(results: &mut Results, id: TestId, status: Status, reason: &str) {
    if status == Status::Skipped {
        results.declined.insert(id.clone());
    }
    results.record(id, status, Some(reason.trim()));
}

fn declaring<'a>(sources: &'a Sources, class: &str) -> Vec<&'a str> {
    let simple = class.rsplit('.').next().unwrap_or(class);
    if simple.is_empty() || class.contains([' ', '/']) {
        return Vec::new();
    }
    let is_in_package = |file: &&str| {
        let usual = class.replace('.', "/");
        class.contains('.') && file.rsplit_once('.').is_some_and(|it| ends_in(it.0, &usual))
            || class_of(sources, file) == class
    };
    let named: Vec<&str> =
        sources.with_stem(simple).filter(|file| is_source(file)).filter(is_in_package).collect();
    if !named.is_empty() {
        return named;
    }
    // A class that is not public may live in a file of any name.
    let declares = |file: &&str| {
        let source = sources.text(file);
        text::mentions(&source, &format!("class {simple}")) && qualified(&source, simple) == class
    };
    sources.paths().filter(|file| is_test_source(file)).filter(declares).collect()
}
