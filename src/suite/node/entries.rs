//! Turns tests that a runner knows by their titles into results under their ids.

use std::collections::BTreeMap;

use super::sources::{Sources, Written};
use crate::record::{Status, TestId};
use crate::suite::Results;

/// A test or a suite, as its runner saw it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub file: String,
    /// Outermost first, each as a [part of an id](TestId::part). Empty for a whole file.
    pub titles: Vec<String>,
    pub shape: Shape,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Test,
    /// A test that declared others. It counts only if it is written with assertions of its own.
    Parent,
    /// A suite or a file. It fails only on its own account, as by a hook.
    Group,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    /// With the error that took its process down, if one is known.
    Running(Option<String>),
    Declined,
    Ended(Status, Option<String>),
}

impl Entry {
    pub fn new(file: String, titles: &[String], shape: Shape, progress: Progress) -> Self {
        let titles = titles.iter().map(|title| TestId::part(title)).collect();
        Self { file, titles, shape, progress }
    }

    fn holds(&self, other: &Self) -> bool {
        other.titles.len() > self.titles.len() && other.titles.starts_with(&self.titles)
    }
}

impl Progress {
    /// Tests with the same titles share an id, and the heaviest of them speaks for it.
    fn weight(&self) -> u8 {
        match self {
            Self::Declined => 0,
            Self::Ended(Status::Skipped, _) => 1,
            Self::Ended(Status::Passed, _) => 2,
            Self::Waiting | Self::Ended(Status::Unreported, _) => 3,
            Self::Ended(Status::Failed | Status::LoadError, _) => 4,
            Self::Running(_) => 5,
        }
    }

    fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    fn has_failed(&self) -> bool {
        matches!(self, Self::Ended(Status::Failed, _))
    }
}

/// A test that is left without a result makes the run incomplete.
pub fn record(entries: Vec<Entry>, sources: &mut Sources<'_>, results: &mut Results) {
    let mut files: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for entry in entries {
        files.entry(sources.origin(&entry.file)).or_default().push(entry);
    }
    for (file, mut entries) in files {
        let written = sources.written_in(&file);
        // Innermost first, so that a test keeps the reason that is nearest to it.
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.titles.len()));
        let mut tests: Vec<Entry> = Vec::new();
        let mut running: Vec<Entry> = Vec::new();
        for entry in entries {
            let counts = is_test(&entry, &running, written);
            // A plain test may share its title with a suite, and has no say in that one.
            if !matches!(entry.progress, Progress::Ended(Status::Passed, _) | Progress::Waiting)
                && (entry.shape != Shape::Test || !tests.iter().any(|test| entry.holds(test)))
            {
                pass_down(&entry, counts, &mut tests, written, results);
            }
            if entry.progress.is_running() {
                running.push(entry.clone());
            }
            tests.extend(counts.then_some(entry));
        }
        record_tests(tests, written, results);
    }
}

/// `running` are the entries at least as deep that never ended.
fn is_test(entry: &Entry, running: &[Entry], written: &Written) -> bool {
    let is_culprit = entry.progress.is_running() && !running.iter().any(|it| entry.holds(it));
    match entry.shape {
        Shape::Group => false,
        _ if is_culprit => true,
        Shape::Parent => written.has(&entry.titles),
        // It may have failed, or been skipped, before it came to declare its tests.
        Shape::Test => written.has(&entry.titles) || written.below(&entry.titles).next().is_none(),
    }
}

/// What befalls a suite or a file befalls its tests, also those that it never declared.
fn pass_down(
    outer: &Entry,
    counts: bool,
    tests: &mut [Entry],
    written: &Written,
    results: &mut Results,
) {
    let mut inside: Vec<_> = tests.iter_mut().filter(|test| outer.holds(test)).collect();
    let (status, reason) = match &outer.progress {
        // The test that was running is to blame, and the others get their turn in a new process.
        _ if inside.iter().any(|test| test.progress.is_running()) => return,
        Progress::Ended(Status::Failed, reason) | Progress::Running(reason) => {
            (Status::LoadError, reason)
        }
        Progress::Ended(Status::Skipped, reason) => (Status::Skipped, reason),
        Progress::Declined => (Status::Skipped, &None),
        Progress::Waiting | Progress::Ended(..) => return,
    };
    // A parent also fails when one of its tests does, which is no fault of the others.
    let is_relayed =
        outer.shape == Shape::Parent && inside.iter().any(|test| test.progress.has_failed());
    for test in &mut inside {
        let has_passed = matches!(test.progress, Progress::Ended(Status::Passed, _));
        if status == Status::Skipped && test.progress == Progress::Waiting {
            test.progress = Progress::Declined;
        } else if status == Status::LoadError
            && (test.progress == Progress::Waiting || has_passed && !counts && !is_relayed)
        {
            test.progress = Progress::Ended(Status::Failed, reason.clone());
        }
    }
    if outer.titles.is_empty() && !is_relayed {
        results.record_unloaded(TestId::new(&written.file), status, reason.as_deref());
        return;
    }
    let declared: Vec<_> = inside.iter().map(|it| written.id(&it.titles).without_case()).collect();
    for id in written.below(&outer.titles).filter(|id| !declared.contains(id)) {
        if outer.progress == Progress::Declined {
            results.declined.insert(id.clone());
        }
        results.record_unloaded(id, status, reason.as_deref());
    }
}

fn record_tests(tests: Vec<Entry>, written: &Written, results: &mut Results) {
    let mut by_id: BTreeMap<TestId, Progress> = BTreeMap::new();
    let mut culprit = None;
    for test in tests {
        let id = written.id(&test.titles);
        if test.progress.is_running() && results.last_started.is_none() {
            culprit.get_or_insert_with(|| id.clone());
        }
        let progress = by_id.entry(id).or_insert(Progress::Declined);
        if test.progress.weight() > progress.weight() {
            *progress = test.progress;
        }
    }
    for (id, progress) in by_id {
        results.is_complete &= !progress.is_running() && progress != Progress::Waiting;
        results.collect(id.clone(), written.file.is_empty());
        match progress {
            Progress::Waiting => {}
            Progress::Running(crash) if culprit.as_ref() == Some(&id) => {
                (results.last_started, results.crash) = (Some(id), crash);
            }
            Progress::Running(crash) => {
                let reason = crash.as_deref().unwrap_or("its process ended while it ran");
                results.record(id, Status::Failed, Some(reason));
            }
            Progress::Declined => {
                results.declined.insert(id.clone());
                results.record(id, Status::Skipped, None);
            }
            Progress::Ended(status, reason) => results.record(id, status, reason.as_deref()),
        }
    }
}
