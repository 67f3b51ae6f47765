//! What one run of a test command showed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ExitCode, Runner};
use crate::record::{Status, TestId, TestResult};
use crate::sandbox::Exit;
use crate::text;

/// The id under which a runner reports that nothing at all could load.
pub(super) const WHOLE_SUITE: &str = ".";

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Outcome {
    status: Status,
    reason: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub runner: String,
    /// Every test that was collected or reported.
    tests: BTreeMap<TestId, Outcome>,
    /// Files and folders that failed to load, or that skipped themselves.
    unloaded: BTreeMap<TestId, Outcome>,
    /// What the runner prints in place of a test's name: unittest's first line of a docstring.
    #[serde(default)]
    pub descriptions: BTreeMap<TestId, String>,
    /// Files that hold tests of their own, and not only doctests and the like.
    pub test_files: BTreeSet<String>,
    /// Tests that a marker or the command itself leaves out, before any code under test has a say.
    pub declined: BTreeSet<TestId>,
    /// The runner's configuration file, and the plugins that it loaded from the tree's root.
    pub runner_files: BTreeSet<String>,
    /// The files and folders that the command adds to the base. Only a run on it has these.
    #[serde(default)]
    pub products: BTreeSet<PathBuf>,
    /// The exit, with the last line of the output.
    last_words: String,
    /// Packages of the tree that were imported from another folder, and that folder.
    pub installed_copies: BTreeMap<String, String>,
    pub(super) last_started: Option<TestId>,
    /// The uncaught error that ended the process during that test.
    #[serde(default)]
    pub(super) crash: Option<String>,
    /// Files that the runner meant to run and never began, whose tests it therefore did not list.
    #[serde(default)]
    pub(super) unstarted: BTreeSet<TestId>,
    /// A process died, and the last test to start is not known to be the cause.
    #[serde(default)]
    pub(super) died_unseen: bool,
    pub(super) is_complete: bool,
    /// Why the runner did not get to its end.
    pub abort: Option<String>,
    pub exit_code: Option<i32>,
    pub elapsed: Duration,
    pub log: PathBuf,
    /// As the user wrote it.
    #[serde(default)]
    pub command: String,
}

impl Results {
    pub(super) fn none_from(runner: &str) -> Self {
        Self { runner: runner.to_owned(), ..Self::default() }
    }

    pub(super) fn collect(&mut self, id: TestId, is_inline: bool) {
        if !is_inline {
            self.test_files.insert(id.file().to_owned());
        }
        self.record(id, Status::Unreported, None);
    }

    /// A test that is reported more than once keeps its worst result.
    pub(super) fn record(&mut self, id: TestId, status: Status, reason: Option<&str>) {
        let weight = |status| match status {
            Status::Unreported => 0,
            Status::Passed => 1,
            Status::Skipped => 2,
            Status::LoadError | Status::Failed => 3,
        };
        if self.tests.get(&id).is_none_or(|earlier| weight(status) > weight(earlier.status)) {
            self.tests.insert(id, Outcome::new(status, reason));
        }
    }

    pub(super) fn record_unloaded(&mut self, id: TestId, status: Status, reason: Option<&str>) {
        self.unloaded.insert(id, Outcome::new(status, reason));
    }

    /// With the tests of another runner that the same command started.
    pub(super) fn merge(mut self, other: Self) -> Self {
        for (id, outcome) in other.tests {
            self.record(id, outcome.status, outcome.reason.as_deref());
        }
        self.unloaded.extend(other.unloaded);
        self.descriptions.extend(other.descriptions);
        self.test_files.extend(other.test_files);
        self.declined.extend(other.declined);
        self.runner_files.extend(other.runner_files);
        self.installed_copies.extend(other.installed_copies);
        self.died_unseen |= other.died_unseen;
        if !other.is_complete {
            (self.is_complete, self.last_started) = (false, other.last_started);
            (self.crash, self.unstarted) = (other.crash, other.unstarted);
        }
        self
    }

    /// Adds how the process ended. A test that was running when it died has failed.
    pub(super) fn ended(
        mut self,
        exit: Exit,
        elapsed: Duration,
        last_line: Option<&str>,
        log: PathBuf,
    ) -> Self {
        let last_words = last_line.map(|line| format!(": {}", line.trim())).unwrap_or_default();
        if self.runner == ExitCode.name() && exit != Exit::Code(0) {
            let reason = format!("it {exit}{last_words}");
            self.tests.insert(ExitCode::test(), Outcome::new(Status::Failed, Some(&reason)));
        }
        if !self.is_complete {
            let culprit =
                self.last_started.clone().filter(|id| self.status(id) == Status::Unreported);
            self.abort = Some(match &culprit {
                Some(id) => format!("the test run {exit} during {}", id.name()),
                None if self.tests.is_empty() => {
                    format!("the test run {exit} with no test reported{last_words}")
                }
                None => format!("the test run {exit} before its end"),
            });
            if let Some(id) = &culprit {
                let reason = self.crash.take();
                let reason = reason.unwrap_or_else(|| format!("the test run {exit} while it ran"));
                self.record(id.clone(), Status::Failed, Some(&reason));
            }
            self.last_started = culprit;
        }
        let exit_code = if let Exit::Code(code) = exit { Some(code) } else { None };
        Self { exit_code, elapsed, log, last_words: format!("it {exit}{last_words}"), ..self }
    }

    /// Whether no report was left, or none that could be read.
    pub fn is_silent(&self) -> bool {
        self.tests.is_empty() && self.unloaded.is_empty() && self.abort.is_some()
    }

    /// Whether the shell could not find or start a program, also in a recipe of `make`.
    pub fn never_started(&self) -> bool {
        matches!(self.exit_code, Some(126 | 127))
            || ["] Error 126", "] Error 127"].iter().any(|end| self.last_words.ends_with(end))
    }

    pub fn timed_out(&self) -> bool {
        self.exit_code.is_none()
    }

    /// Whether every test had its turn and the process still did not end.
    pub fn hangs_at_exit(&self) -> bool {
        self.timed_out() && self.abort.is_none() && !self.has(&ExitCode::test())
    }

    /// Whether the command failed though no test did, as when a later step of it fails.
    pub fn fails_beside_its_tests(&self) -> bool {
        let has_failure = self.tests.values().any(|test| test.status == Status::Failed)
            || self.load_errors().next().is_some();
        self.exit_code != Some(0) && self.abort.is_none() && !has_failure && !self.tests.is_empty()
    }

    pub fn exit_as_failure(&self) -> TestResult {
        Outcome::new(Status::Failed, Some(&self.last_words)).of(&ExitCode::test())
    }

    /// The tests that never got their turn because one test took the process down.
    pub fn stranded(&self) -> BTreeSet<TestId> {
        if self.abort.is_none()
            || self.last_started.is_none() && !self.died_unseen
            || self.timed_out()
        {
            return BTreeSet::new();
        }
        let unreported = self.ids().filter(|id| self.status(id) == Status::Unreported);
        unreported.chain(&self.unstarted).cloned().collect()
    }

    /// Takes in a later run of the stranded tests.
    pub fn resume_with(&mut self, rest: Self) {
        for (id, outcome) in rest.tests {
            if self.tests.get(&id).is_none_or(|it| it.status == Status::Unreported) {
                self.tests.insert(id, outcome);
            }
        }
        (self.unstarted, self.died_unseen) = (rest.unstarted, rest.died_unseen);
        self.unloaded.extend(rest.unloaded);
        self.test_files.extend(rest.test_files);
        self.declined.extend(rest.declined);
        self.installed_copies.extend(rest.installed_copies);
        (self.abort, self.last_started, self.exit_code) =
            (rest.abort, rest.last_started, rest.exit_code);
        self.elapsed += rest.elapsed;
    }

    pub fn ids(&self) -> impl Iterator<Item = &TestId> {
        self.tests.keys()
    }

    pub fn has(&self, id: &TestId) -> bool {
        self.tests.contains_key(id)
    }

    /// The collected tests that `id` stands for: itself, its cases, or those of its file.
    pub fn covered_by<'a>(&'a self, id: &'a TestId) -> impl Iterator<Item = &'a TestId> {
        let alike = self.tests.range(id..).map(|(other, _)| other);
        alike
            .take_while(|other| other.as_str().starts_with(id.as_str()))
            .filter(|other| id.covers(other))
    }

    /// The files, and perhaps the whole suite, that did not load.
    pub fn load_errors(&self) -> impl Iterator<Item = TestResult> {
        let failed =
            self.unloaded.iter().filter(|(_, outcome)| outcome.status == Status::LoadError);
        failed.map(|(id, outcome)| outcome.of(id))
    }

    pub fn status(&self, id: &TestId) -> Status {
        self.result(id).status
    }

    pub fn passed(&self, id: &TestId) -> bool {
        self.status(id) == Status::Passed
    }

    /// An id without a case stands for all of its cases, and passes when none fails and one passes.
    pub fn result(&self, id: &TestId) -> TestResult {
        let worst_first = [Status::Failed, Status::Unreported, Status::Passed, Status::Skipped];
        let cases = || self.covered_by(id).map(|case| &self.tests[case]);
        let of_cases =
            || worst_first.iter().find_map(|&status| cases().find(|case| case.status == status));
        let of_file = || {
            let mut unloaded = self.unloaded.iter().rev();
            unloaded
                .find(|(file, _)| file.covers(id) || file.as_str() == WHOLE_SUITE)
                .map(|(_, outcome)| outcome)
        };
        match self.tests.get(id).or_else(of_cases).or_else(of_file) {
            Some(outcome) if outcome.status != Status::Unreported => outcome.of(id),
            _ => {
                let reason = self.abort.as_deref().unwrap_or("the runner did not report it");
                Outcome::new(Status::Unreported, Some(reason)).of(id)
            }
        }
    }
}

impl Outcome {
    fn new(status: Status, reason: Option<&str>) -> Self {
        let first_line =
            reason.and_then(|reason| text::plain_lines(reason.as_bytes()).into_iter().next());
        Self { status, reason: first_line.map(|line| text::shorten(line.trim(), 200)) }
    }

    fn of(&self, id: &TestId) -> TestResult {
        TestResult { id: id.clone(), status: self.status, reason: self.reason.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(id: &str) -> TestId {
        TestId::new(id)
    }

    #[test]
    fn a_test_keeps_its_worst_report_and_stands_for_its_cases() {
        let mut results = Results::none_from("pytest");
        results.record(id("a.py::t[1]"), Status::Passed, None);
        results.record(id("a.py::t[2]"), Status::Failed, None);
        results.record(id("a.py::t[2]"), Status::Passed, None);
        results.record(id("a.py::t_other"), Status::Passed, None);
        assert_eq!(results.status(&id("a.py::t[2]")), Status::Failed);
        assert_eq!(results.status(&id("a.py::t")), Status::Failed);
        assert_eq!(results.status(&id("a.py::t[3]")), Status::Unreported);
        assert_eq!(results.covered_by(&id("a.py::t")).count(), 2);
    }

    #[test]
    fn the_test_that_was_running_at_an_early_exit_fails_and_the_rest_are_stranded() {
        let mut results = Results::none_from("pytest");
        for test in ["a.py::one", "a.py::two", "a.py::three"] {
            results.collect(id(test), false);
        }
        results.record(id("a.py::one"), Status::Passed, None);
        results.last_started = Some(id("a.py::two"));
        let results = results.ended(Exit::Code(0), Duration::ZERO, None, PathBuf::new());
        assert_eq!(results.status(&id("a.py::two")), Status::Failed);
        assert_eq!(results.stranded(), [id("a.py::three")].into());
    }
}
