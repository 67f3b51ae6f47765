//! Finds the file and the title of each case in a report that any tool may have written.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::classes::{self, Classes, Reported};
use super::sources::{Sources, Written, ends_in, stem};
use super::xml::{Case, Report};
use super::{Junit, Remains};
use crate::record::{Status, TestId};
use crate::suite::{Results, Runner};
use crate::syntax::{self, text};

/// Languages that name a class by its file, though arena cannot read their tests.
const OTHER_ENDINGS: &str = "rb php cs fs swift ex exs lua pl t sh bats dart cpp cc c R jl clj";

pub fn results(remains: &Remains<'_>, sources: &Sources, reports: &[Report]) -> Results {
    let cases = || reports.iter().flat_map(|report| &report.cases);
    let mut repeats = BTreeMap::new();
    for case in cases() {
        *repeats.entry(bare_name(&case.name)).or_default() += 1;
    }
    let namer = Namer { remains, sources, repeats, written: OnceCell::new() };
    let mut results = Results::none_from(Junit.name());
    let mut classes = Classes::new(sources);
    let has_classes = sources.paths().any(classes::is_source);
    for case in cases() {
        let Case { name, status, reason, .. } = case;
        let class = if name.is_empty() { case.suites.last() } else { None }.unwrap_or(&case.class);
        let near = remains.relative(&case.file);
        if has_classes && classes.file_of(class, near).is_some() {
            let reported = Reported { class, outer: None, name, near, status: *status, reason };
            classes.record(&mut results, &reported);
        } else {
            namer.record(&mut results, case);
        }
    }
    classes.finish(&mut results);
    results
}

struct Namer<'a> {
    remains: &'a Remains<'a>,
    sources: &'a Sources,
    /// How many cases have each name.
    repeats: BTreeMap<&'a str, usize>,
    /// The test files that hold a test of each name, alone or with its groups.
    written: OnceCell<BTreeMap<String, Vec<&'a str>>>,
}

impl<'a> Namer<'a> {
    fn record(&self, results: &mut Results, case: &Case) {
        if let Some(file) = self.file_that_it_stands_for(case) {
            let status =
                if case.status == Status::Failed { Status::LoadError } else { case.status };
            results.test_files.insert(file.to_owned());
            results.record_unloaded(TestId::new(file), status, Some(case.reason.trim()));
            return;
        }
        let mut ids = match self.file_named_by(case) {
            Some((file, groups)) => vec![self.id_in(file, groups, case)],
            None => self.search(case),
        };
        if ids.is_empty() {
            let groups = case.suites.iter().chain([&case.class]).map(String::as_str);
            ids.push(id_of("", groups.collect(), case));
        }
        for id in ids {
            results.test_files.extend(Some(id.file().to_owned()).filter(|it| !it.is_empty()));
            classes::record(results, id, case.status, &case.reason);
        }
    }

    /// Tools report a file that does not load as a case that has the file's name, or none.
    fn file_that_it_stands_for(&self, case: &Case) -> Option<&'a str> {
        if !matches!(case.status, Status::Failed | Status::Skipped) {
            return None;
        }
        if case.name.is_empty() || case.name == "Test suite failed to run" {
            return self.file_named_by(case).map(|(file, _)| file);
        }
        let is_module = case.class.is_empty() || case.class.ends_with("_FailedTest");
        let module = || self.module(&case.name).filter(|(_, rest)| is_module && rest.is_empty());
        let file = self.path(&case.name).or_else(|| Some(module()?.0))?;
        // A script that is one test has its file's name too.
        (syntax::is_test_module(file) && !self.sources.tests(file).is_empty()).then_some(file)
    }

    /// With the groups that the report puts between the file and the test.
    fn file_named_by<'c>(&self, case: &'c Case) -> Option<(&'a str, Vec<&'c str>)> {
        let labels = || [&case.class].into_iter().chain(case.suites.iter().rev());
        let by_path = [&case.file].into_iter().chain(labels()).find_map(|it| self.path(it));
        let by_module = labels().find_map(|label| self.module(label));
        match (by_path, by_module) {
            // An inherited test has the `file` of its parent, and the class of its heir.
            (Some(file), Some((module, groups))) if file == module || !groups.is_empty() => {
                Some((module, groups))
            }
            (Some(file), _) => {
                let groups = case.suites.iter().chain([&case.class]).map(String::as_str);
                Some((file, groups.filter(|group| self.path(group).is_none()).collect()))
            }
            (None, Some(found)) => Some(found),
            (None, None) => self.path(&case.name).map(|file| (file, Vec::new())),
        }
    }

    /// The file at a path that may be absolute, or relative to some folder of the tree.
    fn path(&self, written: &str) -> Option<&'a str> {
        let written = written.trim_start_matches("file://").replace('\\', "/");
        let path = self.remains.relative(&written);
        let found = self.sources.with_stem(stem(path)).filter(|file| ends_in(file, path));
        // A bare word is as likely to be a title as the name of a file.
        found.filter(|_| path.contains(['/', '.'])).min_by_key(|file| file.len())
    }

    /// The file of a name such as `tests.test_cart.TestCart`, and the parts that are left over.
    fn module<'c>(&self, name: &'c str) -> Option<(&'a str, Vec<&'c str>)> {
        let parts: Vec<&str> = name.split(['.', '\\']).collect();
        (1..=parts.len()).rev().find_map(|length| {
            let tail = parts[..length].join("/");
            let is_meant = |file: &&str| {
                let Some((module, ending)) = file.rsplit_once('.') else { return false };
                let is_code =
                    syntax::language_of(file).is_some() || text::is_listed(OTHER_ENDINGS, ending);
                // A suite may well have the name of the module that it tests.
                let is_test = syntax::is_test_module(file)
                    || text::name_parts(file)
                        .iter()
                        .any(|it| text::is_listed("test tests spec", it));
                is_code && is_test && ends_in(module, &tail)
            };
            let found = self.sources.with_stem(parts[length - 1]).filter(is_meant);
            Some((found.min_by_key(|file| file.len())?, parts[length..].to_vec()))
        })
    }

    fn id_in(&self, file: &str, groups: Vec<&str>, case: &Case) -> TestId {
        let tests = self.sources.tests(file);
        let best = tests.iter().filter_map(|test| fit(test, case)).max_by_key(|(score, _)| *score);
        best.map_or_else(|| id_of(file, groups, case), |(_, id)| id)
    }

    /// The tests that fit best in the whole tree. Namesakes that the report does not tell apart
    /// share their worst result, provided that it has a case for each of them.
    fn search(&self, case: &Case) -> Vec<TestId> {
        let written = self.written.get_or_init(|| {
            let mut written: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for file in self.sources.paths().filter(|file| syntax::is_test_module(file)) {
                for test in self.sources.tests(file).iter() {
                    for key in [own_name(test), &test.title] {
                        written.entry(squeezed(key)).or_default().push(file);
                    }
                }
            }
            written
        });
        let keys = [&case.name, bare_name(&case.name)].map(squeezed);
        let mut files: Vec<&str> =
            keys.iter().filter_map(|key| written.get(key)).flatten().copied().collect();
        files.sort_unstable();
        files.dedup();
        let mut fits = Vec::new();
        for file in files {
            fits.extend(self.sources.tests(file).iter().filter_map(|test| fit(test, case)));
        }
        let best = fits.iter().map(|(score, _)| *score).max();
        fits.retain(|(score, _)| Some(*score) == best);
        let has_one_each = fits.len() <= self.repeats[bare_name(&case.name)];
        fits.into_iter().map(|(_, id)| id).filter(|_| has_one_each).collect()
    }
}

/// How well a case fits a test, with the id that it would then have.
fn fit(test: &Written, case: &Case) -> Option<((bool, usize), TestId)> {
    let groups: Vec<&str> = test.title.rsplit("::").skip(1).collect();
    let is_named_in_full =
        |name: &str| !groups.is_empty() && squeezed(name) == squeezed(&test.title);
    let name = [&case.name, bare_name(&case.name)]
        .into_iter()
        .find(|name| name.trim() == own_name(test) || is_named_in_full(name))?;
    let labels = || case.suites.iter().chain([&case.class, &case.name]);
    let is_shown = |group: &&str| labels().any(|label| text::mentions(label, group));
    let shown = groups.iter().copied().filter(is_shown).count();
    // An heir's tests have the names of its parent's, under another class.
    let class = case.class.rsplit('.').next().filter(|_| case.class.contains('.'));
    let is_anothers = class.is_some_and(|it| it.starts_with(char::is_uppercase));
    if shown < groups.len() && is_anothers {
        return None;
    }
    let id = TestId::new(format!("{}{}", test.id, &case.name[name.len()..]));
    Some(((shown == groups.len(), shown), id))
}

fn own_name(test: &Written) -> &str {
    test.title.rsplit("::").next().unwrap_or_default()
}

/// A name without the `[case]` at its end.
fn bare_name(name: &str) -> &str {
    name.split_once('[').filter(|_| name.ends_with(']')).map_or(name, |(bare, _)| bare)
}

/// Tools join a test's groups and its name with any of these signs.
fn squeezed(title: &str) -> String {
    title.replace([' ', ':', '>', '›', '.', '/'], "")
}

fn id_of<'a>(file: &str, mut groups: Vec<&'a str>, case: &'a Case) -> TestId {
    groups.push(&case.name);
    groups.retain(|group| !group.is_empty());
    groups.dedup();
    if groups.is_empty() {
        groups.push("a suite with no name");
    }
    TestId::new(format!("{file}::{}", groups.join("::")))
}
