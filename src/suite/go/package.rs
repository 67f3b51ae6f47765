//! Gives ids to the tests of one package.
//!
//! A subtest whose name is written out is a test of its own, `TestTotal/empty`, as it is to syntax.
//! Any other, such as a row of a table, is a case: `TestTotal[empty]`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::stream::{Outcome, Run};
use crate::record::{Status, TestId};
use crate::suite::Results;
use crate::suite::junit::classes;
use crate::suite::junit::sources::{Sources, folder_of};
use crate::syntax::text;

static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m)^func\s+((?:Test|Fuzz|Example)[^\s(]*)\s*\("));

pub struct Package<'a> {
    files: Vec<&'a str>,
    /// By their names at run time. A package and its `_test` package may each have one of a name.
    tests: BTreeMap<String, Vec<TestId>>,
    /// The same for every top-level function, which may only be a group of subtests.
    functions: BTreeMap<String, Vec<TestId>>,
}

impl<'a> Package<'a> {
    pub fn new(sources: &'a Sources, folder: &str) -> Self {
        let is_own = |file: &&str| {
            folder_of(file) == folder
                && file.ends_with("_test.go")
                && !text::file_name(file).starts_with(['_', '.'])
        };
        let files: Vec<&str> = sources.below(folder).filter(is_own).collect();
        let mut functions: BTreeMap<String, Vec<TestId>> = BTreeMap::new();
        let mut bodies = Vec::new();
        for file in &files {
            let source = sources.text(file);
            for found in FUNCTION.captures_iter(&source) {
                let (name, rest) = (&found[1], &source[found.get_match().end()..]);
                let id = TestId::new(format!("{file}::{name}"));
                functions.entry(name.to_owned()).or_default().push(id);
                bodies.push((name.to_owned(), rest.split("\n}").next().unwrap_or(rest).to_owned()));
            }
        }

        let mut tests: BTreeMap<String, Vec<TestId>> = BTreeMap::new();
        for file in &files {
            for test in sources.tests(file).iter() {
                let names = match test.title.split_once('/') {
                    // Syntax names a suite's method by its type, if another file runs the suite.
                    Some((suite, method)) if !functions.contains_key(suite) => {
                        runners_of(suite, &bodies).map(|it| format!("{it}/{method}")).collect()
                    }
                    _ => vec![test.title.clone()],
                };
                for name in names {
                    tests.entry(name).or_default().push(test.id.clone());
                }
            }
        }
        Self { files, tests, functions }
    }

    pub fn record_unloaded(&self, results: &mut Results, status: Status, reason: &str) {
        for file in &self.files {
            results.test_files.insert((*file).to_owned());
            results.record_unloaded(TestId::new(*file), status, Some(reason));
        }
    }

    pub fn record(&self, results: &mut Results, run: &Run) {
        if let Some(Outcome { status, reason }) = &run.refusal {
            self.record_unloaded(results, *status, reason);
        }
        for (name, outcome) in &run.tests {
            let prefix = format!("{name}/");
            let inside = || below(&run.tests, &prefix);
            let failure = inside().find(|(_, it)| it.status == Status::Failed);
            let reason = match failure {
                Some((_, inner)) if outcome.reason.is_empty() => &inner.reason,
                _ => &outcome.reason,
            };
            let mut enter = |ids: Vec<TestId>| {
                for id in ids {
                    results.test_files.insert(id.file().to_owned());
                    classes::record(results, id, outcome.status, reason);
                }
            };

            let written = || below(&self.tests, &prefix);
            let is_group = !self.tests.contains_key(name) && written().next().is_some();
            let ids = self.ids(name);
            // A test that passes is the sum of its cases, and does not count beside them.
            let is_summed_up = outcome.status == Status::Passed
                && inside().any(|(inner, it)| {
                    it.status == Status::Passed
                        && ids.iter().any(|id| self.ids(inner).iter().any(|case| id.covers(case)))
                });
            if !is_group && !is_summed_up {
                enter(ids);
            }
            if matches!(outcome.status, Status::Failed | Status::Skipped) {
                let never_ran = written().filter(|(inner, _)| !run.tests.contains_key(*inner));
                enter(never_ran.flat_map(|(_, ids)| ids.clone()).collect());
            }
            // It failed by a check of its own, which none of its subtests would show.
            if outcome.status == Status::Failed && failure.is_none() {
                let passed = inside().filter(|(_, it)| it.status == Status::Passed);
                let tests = passed.filter(|(inner, _)| {
                    self.tests.contains_key(*inner)
                        || below(&self.tests, &format!("{inner}/")).next().is_none()
                });
                enter(tests.flat_map(|(inner, _)| self.ids(inner)).collect());
            }
        }
    }

    /// None for a name that no function of the package has, which a test must have printed.
    fn ids(&self, name: &str) -> Vec<TestId> {
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        let holder = ends.rev().find_map(|end| {
            let head = &name[..end];
            let ids = self.tests.get(head).into_iter().chain(self.functions.get(head)).flatten();
            let ids: BTreeSet<&TestId> = ids.collect();
            (!ids.is_empty()).then_some((ids, name.get(end + 1..)))
        });
        let (ids, case) = holder.unwrap_or_default();
        let with_case = |id: &TestId| match case {
            Some(case) => TestId::new(format!("{id}[{case}]")),
            None => id.clone(),
        };
        ids.into_iter().map(with_case).collect()
    }
}

fn below<'m, T>(
    names: &'m BTreeMap<String, T>,
    prefix: &str,
) -> impl Iterator<Item = (&'m String, &'m T)> + use<'m, T> {
    let prefix = prefix.to_owned();
    names.range(prefix.clone()..).take_while(move |(name, _)| name.starts_with(&prefix))
}

/// The functions that name the suite's type, or failing that, all that run a suite.
fn runners_of<'b>(suite: &str, bodies: &'b [(String, String)]) -> impl Iterator<Item = &'b String> {
    let is_named = bodies.iter().any(|(_, body)| text::mentions(body, suite));
    let sign = if is_named { suite } else { "suite.Run" }.to_owned();
    bodies.iter().filter(move |(_, body)| text::mentions(body, &sign)).map(|(name, _)| name)
}
