//! Reads the report that the hooks in Node.js write, one JSON event a line.
//!
//! It is not the [Python hooks' report](crate::suite::events): many processes write to it at once,
//! and they know a test's titles but not its id, which depends on how the test is written.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::entries::{self, Entry, Progress, Shape};
use super::sources::Sources;
use crate::files;
use crate::record::{Status, TestId};
use crate::suite::{Ended, Results};

pub(super) const REPORT: &str = "node-report.jsonl";

#[derive(Deserialize)]
struct Line {
    writer: String,
    #[serde(flatten)]
    event: Event,
}

/// A `key` is a test's number among those of its writer.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Event {
    Start {
        runner: String,
    },
    /// The writer has nothing more to declare.
    Finish,
    Planned {
        file: String,
    },
    Loading {
        file: String,
    },
    Test {
        key: u64,
        parent: Option<u64>,
        file: String,
        titles: Vec<String>,
        group: bool,
    },
    Running {
        key: u64,
    },
    Result {
        key: u64,
        status: Status,
        reason: Option<String>,
    },
    Declined {
        key: u64,
    },
    /// An error that nothing caught.
    Crash {
        reason: String,
    },
    RunnerFile {
        path: String,
    },
    InstalledCopy {
        package: String,
        folder: String,
    },
}

/// All that the hooks reported, if `runner` was the first to start.
pub fn read(ended: &Ended<'_>, runner: &str) -> Option<Results> {
    let host = ended.enclosure.host();
    let report = files::read_untrusted(&host.exchange.join(REPORT))?;
    parse(&report, runner, &mut Sources::new(&host.workspace))
}

pub(super) fn parse(report: &[u8], runner: &str, sources: &mut Sources<'_>) -> Option<Results> {
    let lines = report.split(|&byte| byte == b'\n');
    let mut reading = Reading { results: Results::none_from(runner), ..Reading::default() };
    for Line { writer, event } in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
        if let Event::Start { runner: first } = &event {
            if !reading.has_started && first != runner {
                return None;
            }
            reading.has_started = true;
        }
        reading.take(writer, event);
    }
    let Reading { mut results, entries, unfinished, unstarted, has_started, .. } = reading;
    results.is_complete = unfinished.is_empty();
    entries::record(entries, sources, &mut results);
    if !results.is_complete {
        results.unstarted =
            unstarted.iter().map(|file| TestId::new(sources.origin(file))).collect();
    }
    has_started.then_some(results)
}

#[derive(Default)]
struct Reading {
    results: Results,
    has_started: bool,
    entries: Vec<Entry>,
    /// Where each writer's tests are among the entries.
    places: BTreeMap<String, BTreeMap<u64, usize>>,
    unfinished: BTreeSet<String>,
    unstarted: BTreeSet<String>,
}

impl Reading {
    fn take(&mut self, writer: String, event: Event) {
        match event {
            Event::Start { .. } => drop(self.unfinished.insert(writer)),
            Event::Finish => drop(self.unfinished.remove(&writer)),
            Event::Planned { file } => drop(self.unstarted.insert(file)),
            Event::Loading { file } => drop(self.unstarted.remove(&file)),
            Event::Test { key, parent, file, titles, group } => {
                if let Some(parent) = parent.and_then(|parent| self.entry(&writer, parent))
                    && parent.shape == Shape::Test
                {
                    parent.shape = Shape::Parent;
                }
                self.unstarted.remove(&file);
                self.places.entry(writer).or_default().insert(key, self.entries.len());
                let shape = if group { Shape::Group } else { Shape::Test };
                self.entries.push(Entry::new(file, &titles, shape, Progress::Waiting));
            }
            Event::Running { key } => self.advance(&writer, key, Progress::Running(None)),
            Event::Declined { key } => self.advance(&writer, key, Progress::Declined),
            Event::Result { key, status, reason } => {
                self.advance(&writer, key, Progress::Ended(status, reason));
            }
            Event::Crash { reason } => {
                for &place in self.places.get(&writer).into_iter().flat_map(BTreeMap::values) {
                    if let Progress::Running(crash) = &mut self.entries[place].progress {
                        *crash = Some(reason.clone());
                    }
                }
            }
            Event::RunnerFile { path } => drop(self.results.runner_files.insert(path)),
            Event::InstalledCopy { package, folder } => {
                self.results.installed_copies.insert(package, folder);
            }
        }
    }

    fn entry(&mut self, writer: &str, key: u64) -> Option<&mut Entry> {
        self.entries.get_mut(*self.places.get(writer)?.get(&key)?)
    }

    fn advance(&mut self, writer: &str, key: u64, progress: Progress) {
        if let Some(entry) = self.entry(writer, key) {
            entry.progress = progress;
        }
    }
}
