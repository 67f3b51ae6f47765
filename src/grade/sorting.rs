//! Sorts one command's hidden tests into those to fix, those to keep and those that are set aside.

use std::collections::BTreeSet;

use super::baseline::{Duty, Expectation, Purpose};
use super::listed::Matcher;
use super::soundness::Flaw;
use crate::change::{Change, Layout};
use crate::config::{Check, ListedTests};
use crate::patch::{Content, FileEdit};
use crate::record::{Status, TestId, TestResult};
use crate::suite::{self, ExitCode, Results};
use crate::syntax::{self, inline::is_doc_test};
use crate::text;

/// The runs of one command that the baseline makes.
pub struct Runs {
    /// The base with the hidden files. Unset if the command runs no hidden test.
    pub with_hidden: Option<Results>,
    /// The reference with the hidden files, and its reruns. Empty if there is no reference.
    pub with_reference: Vec<Results>,
}

impl Runs {
    pub fn reference_passes(&self, id: &TestId) -> bool {
        self.with_reference.iter().any(|results| results.passed(id))
    }

    /// A test's duty follows from how it fares `on_base`.
    pub fn expectation(&self, on_base: &Results, id: &TestId) -> Expectation {
        let on_base = on_base.result(id);
        Expectation {
            duty: if on_base.status == Status::Passed { Duty::ToKeep } else { Duty::ToFix },
            is_flaky: self.with_reference.iter().any(|results| !results.passed(id)),
            on_base,
        }
    }

    /// The run that knows the hidden tests best, since the base may not even load them.
    fn fullest(&self) -> Option<&Results> {
        self.with_reference
            .iter()
            .max_by_key(|results| results.ids().count())
            .or(self.with_hidden.as_ref())
    }
}

/// What the hidden files hold, read by syntax.
pub struct HiddenFiles {
    paths: BTreeSet<String>,
    /// The source files among them, which bring nothing but their inline tests.
    in_sources: BTreeSet<String>,
    tests: BTreeSet<TestId>,
    /// The tests that the base's versions of these files hold.
    earlier_tests: BTreeSet<TestId>,
    /// Those of its tests that the base does not have in this form.
    new_or_changed: BTreeSet<TestId>,
    /// Files that a check runs, so that `test` need not collect them.
    for_checks: BTreeSet<String>,
}

impl HiddenFiles {
    pub fn new(hidden: &[FileEdit], layout: &Layout, checks: &[Check]) -> Self {
        let tests = |edit: &FileEdit, content: Option<&Content>| {
            content.map(|it| syntax::test_ids(&edit.name(), &it.bytes)).unwrap_or_default()
        };
        let is_for_a_check = |edit: &&FileEdit| {
            let mut words = checks.iter().flat_map(|check| check.run.split_whitespace());
            words.any(|word| {
                let word = word.trim_matches(['"', '\'']).trim_start_matches("./");
                let path = TestId::new(word).file().to_owned();
                !path.is_empty() && edit.path.starts_with(&path)
                    || edit.path.with_extension("").starts_with(word.replace('.', "/"))
                        && !word.is_empty()
            })
        };
        let is_source = |path: &String| {
            !layout.is_test(path)
                && syntax::language_of(path).is_some_and(|it| it.inline_tests().is_some())
        };
        Self {
            paths: hidden.iter().map(FileEdit::name).collect(),
            in_sources: hidden.iter().map(FileEdit::name).filter(is_source).collect(),
            tests: hidden.iter().flat_map(|it| tests(it, it.after.as_ref())).collect(),
            earlier_tests: hidden.iter().flat_map(|it| tests(it, it.before.as_ref())).collect(),
            new_or_changed: Change::without_base(hidden, layout)
                .added_or_changed_tests()
                .into_iter()
                .collect(),
            for_checks: hidden.iter().filter(is_for_a_check).map(FileEdit::name).collect(),
        }
    }

    /// Whether a hidden file changes or drops this existing test.
    pub fn rewrites(&self, id: &TestId, runs: &Runs) -> bool {
        self.new_or_changed.contains(&id.without_case()) || self.drops(id, runs)
    }

    fn drops(&self, id: &TestId, runs: &Runs) -> bool {
        let written = id.without_case();
        let is_still_run =
            runs.fullest().is_some_and(|results| results.covered_by(&written).next().is_some());
        self.paths.contains(id.file())
            && !self.tests.contains(&written)
            && !is_still_run
            && !is_doc_test(id)
    }
}

/// Whether it is a test whose report does not say which file holds it.
pub fn is_fileless(id: &TestId) -> bool {
    id.file().is_empty() && *id != ExitCode::test()
}

#[derive(Default)]
pub struct Sorted {
    pub expectations: Vec<Expectation>,
    pub open_files: Vec<String>,
    pub flaws: Vec<Flaw>,
    pub notes: Vec<String>,
}

/// `existing` is the suite on the base alone. `needs_target` says that nothing is to fix so far.
/// `listed` is set for the command that runs the tests that a task lists.
pub fn sort(
    purpose: &Purpose,
    existing: Option<&Results>,
    runs: &Runs,
    hidden: &HiddenFiles,
    listed: Option<&ListedTests>,
    needs_target: bool,
) -> Sorted {
    let mut sorted = Sorted::default();
    if let Some((listed, on_base)) = listed.zip(runs.with_hidden.as_ref().or(existing)) {
        Matcher { purpose, runs, on_base, written: &hidden.tests }.sort(listed, &mut sorted);
    } else if let Some((with_hidden, fullest)) = runs.with_hidden.as_ref().zip(runs.fullest()) {
        // Every exit code has the same id, so only the suite's own can be compared with the base's.
        let existing =
            existing.filter(|_| *purpose == Purpose::Test || !fullest.has(&ExitCode::test()));
        HiddenSorter { purpose, existing, runs, with_hidden, fullest, hidden }
            .sort(needs_target, &mut sorted);
    }
    let suite = existing.filter(|_| *purpose == Purpose::Test);
    if let Some(suite) = suite
        && suite.ids().next().is_none()
        && sorted.expectations.is_empty()
        && sorted.flaws.is_empty()
    {
        sorted.flaws.push(Flaw::no_test(suite));
    }
    report_installed_copies(suite, runs, &mut sorted);
    sorted
}

struct HiddenSorter<'a> {
    purpose: &'a Purpose,
    existing: Option<&'a Results>,
    runs: &'a Runs,
    with_hidden: &'a Results,
    fullest: &'a Results,
    hidden: &'a HiddenFiles,
}

impl HiddenSorter<'_> {
    fn sort(&self, needs_target: bool, sorted: &mut Sorted) {
        let (unloaded, uncollected) = self.tests_not_run();
        let (dormant, uncollected): (Vec<_>, Vec<_>) =
            uncollected.into_iter().partition(|id| self.is_dormant(id));
        let is_hidden = |id: &&TestId| {
            *self.purpose != Purpose::Test
                || **id == ExitCode::test()
                || is_fileless(id) && self.is_new_or_disturbed(id)
                || self.hidden.paths.contains(id.file()) && !self.only_shares_the_file(id)
        };
        let is_hidden = |id: &&TestId| is_hidden(id) && !self.is_contestants_example(id);
        let mut set_aside = Vec::from_iter(&dormant);
        let mut failing = Vec::new();
        for id in self.fullest.ids().filter(is_hidden).chain(&unloaded) {
            if self.is_beyond_the_task(id) {
                set_aside.push(id);
            } else if self.runs.with_reference.is_empty() || self.runs.reference_passes(id) {
                sorted.expectations.push(self.expectation(id));
            } else {
                failing.push(self.fullest.result(id));
            }
        }
        if needs_target
            && failing.is_empty()
            && sorted.expectations.iter().all(|expected| expected.duty != Duty::ToFix)
        {
            let targets = self.targets_among_old_tests();
            set_aside.retain(|id| !targets.contains(id));
            sorted.expectations.extend(targets.into_iter().map(|id| self.expectation(id)));
        }

        if !failing.is_empty() {
            let named = |result: TestResult| (self.purpose.name_of(&result.id), result.reason);
            sorted.flaws.push(Flaw::ReferenceFails {
                tests: failing.into_iter().map(named).collect(),
                log: self.fullest.log.clone(),
            });
        }
        if self.runs.with_reference.is_empty() {
            let is_open = |file: &&String| {
                let whole = TestId::new(*file);
                self.with_hidden.status(&whole) == Status::LoadError
                    || self
                        .with_hidden
                        .covered_by(&whole)
                        .any(|id| self.with_hidden.declined.contains(id))
            };
            sorted.open_files = self.hidden.paths.iter().filter(is_open).cloned().collect();
            let clashes = self.with_hidden.load_errors().filter(|file| {
                self.hidden.paths.contains(file.id.file())
                    && file.reason.as_ref().is_some_and(|reason| reason.contains("unique basename"))
            });
            sorted.flaws.extend(clashes.map(|file| Flaw::NameClash { file: file.id.to_string() }));
        }
        if !uncollected.is_empty() {
            sorted.flaws.push(Flaw::NeverCollected { tests: uncollected });
        }
        if !set_aside.is_empty() {
            sorted.notes.push(format!(
                "Left out, as no fix is expected to make them pass: {}.",
                text::some_of(&set_aside)
            ));
        }
        let is_unproven = |expected: &&Expectation| {
            matches!(
                expected.on_base.status,
                Status::LoadError | Status::Skipped | Status::Unreported
            )
        };
        if let Some(unproven) = sorted
            .expectations
            .iter()
            .find(is_unproven)
            .filter(|_| self.runs.with_reference.is_empty())
        {
            sorted.notes.push(format!(
                "Some hidden tests do not run on the base ({}), and no `reference` shows that they can pass.",
                unproven.on_base.reason.as_deref().unwrap_or("skipped")
            ));
        }
    }

    /// Tests that the hidden files hold and the runner did not list: those in a file that it could
    /// not load, and those that it passed over.
    fn tests_not_run(&self) -> (Vec<TestId>, Vec<TestId>) {
        // Where a report names no files, any new test in it may be one of these.
        let is_unplaced = |id: &TestId| is_fileless(id) && self.is_new_or_disturbed(id);
        if self.fullest.has(&ExitCode::test()) || self.fullest.ids().any(is_unplaced) {
            return Default::default();
        }
        let listed: BTreeSet<(&str, &str)> =
            self.fullest.ids().map(|id| (id.file(), id.name())).collect();
        let can_collect = |id: &TestId| {
            suite::runner_named(&self.fullest.runner).is_some_and(|runner| runner.can_collect(id))
        };
        let missing =
            self.hidden.tests.iter().filter(|id| !listed.contains(&(id.file(), id.name())));
        let (unloaded, mut passed_over): (Vec<_>, Vec<_>) = missing.cloned().partition(|id| {
            can_collect(id)
                && (self.fullest.status(id) != Status::Unreported || self.fullest.abort.is_some())
        });
        // To unittest, a plain function is a helper where the file has tests that it does find.
        let is_helper = |id: &TestId| {
            !can_collect(id)
                && self
                    .hidden
                    .tests
                    .iter()
                    .any(|other| other.file() == id.file() && can_collect(other))
        };
        passed_over.retain(|id| {
            self.hidden.new_or_changed.contains(id)
                && !self.hidden.for_checks.contains(id.file())
                && !is_helper(id)
        });
        (unloaded, passed_over)
    }

    /// An old test behind a condition, such as another platform, that the reference leaves false.
    fn is_dormant(&self, id: &TestId) -> bool {
        !self.runs.with_reference.is_empty()
            && self.hidden.earlier_tests.contains(id)
            && self.existing.is_some_and(|existing| existing.covered_by(id).next().is_none())
            && self.fullest.ids().any(|other| other.file() == id.file())
    }

    /// An old inline test that stops compiling beside the hidden ones is not thereby one to fix.
    fn only_shares_the_file(&self, id: &TestId) -> bool {
        self.hidden.in_sources.contains(id.file())
            && self.is_carried_over(id)
            && self.with_hidden.status(id) == Status::LoadError
            && self.runs.reference_passes(id)
    }

    /// Hidden files never replace the documentation of the code.
    fn is_contestants_example(&self, id: &TestId) -> bool {
        is_doc_test(id)
            && (self.hidden.in_sources.contains(id.file())
                || !self.hidden.paths.contains(id.file()))
    }

    /// All that tells a hidden test from an old one when neither has a file.
    fn is_new_or_disturbed(&self, id: &TestId) -> bool {
        self.existing.is_none_or(|existing| {
            !existing.has(id)
                || existing.passed(id) && self.with_hidden.status(id) == Status::Failed
        })
    }

    /// A test that is skipped whatever the fix, or an old one that was failing already.
    fn is_beyond_the_task(&self, id: &TestId) -> bool {
        let was_red =
            self.is_carried_over(id) && self.existing.is_some_and(|existing| !existing.passed(id));
        let is_always_skipped = if self.runs.with_reference.is_empty() {
            self.with_hidden.declined.contains(id)
        } else {
            self.fullest.status(id) == Status::Skipped
        };
        (was_red || is_always_skipped)
            && !self.with_hidden.passed(id)
            && !self.runs.reference_passes(id)
    }

    fn is_carried_over(&self, id: &TestId) -> bool {
        let is_old = self.existing.is_some_and(|existing| existing.covered_by(id).next().is_some());
        is_old && !id.file().is_empty() && !self.hidden.new_or_changed.contains(&id.without_case())
    }

    /// With nothing else to fix, the author means old tests: those that hidden data makes fail, or
    /// failing ones that a hidden file repeats.
    fn targets_among_old_tests(&self) -> Vec<&TestId> {
        let is_meant = |id: &TestId| {
            self.hidden.paths.contains(id.file())
                || self.existing.is_some_and(|existing| existing.passed(id) || !existing.has(id))
        };
        let can_pass = |id| self.runs.with_reference.is_empty() || self.runs.reference_passes(id);
        self.with_hidden
            .ids()
            .filter(|id| {
                self.with_hidden.status(id) == Status::Failed && is_meant(id) && can_pass(id)
            })
            .collect()
    }

    fn expectation(&self, id: &TestId) -> Expectation {
        self.runs.expectation(self.with_hidden, id)
    }
}

/// A suite that runs an installed copy gives every patch the same grade.
fn report_installed_copies(existing: Option<&Results>, runs: &Runs, sorted: &mut Sorted) {
    let all = existing.into_iter().chain(&runs.with_hidden).chain(&runs.with_reference);
    let Some((package, folder)) = all.flat_map(|results| &results.installed_copies).next() else {
        return;
    };
    let sees_the_tree = !runs.with_reference.is_empty()
        && sorted.expectations.iter().any(|expected| expected.duty == Duty::ToFix);
    if sees_the_tree {
        sorted.notes.push(format!(
            "The tests import `{package}` from {folder}, so changes to the tree's copy go untested."
        ));
    } else {
        // It is the cause of whatever else looks wrong.
        sorted.flaws =
            vec![Flaw::InstalledCopy { package: package.clone(), folder: folder.clone() }];
    }
}
