//! Reads the report that arena's own hooks write: one JSON event a line, as things happen, so that
//! a process that dies still leaves all that it had reported.

use serde::Deserialize;

use super::instruments::REPORT;
use super::{Ended, Results};
use crate::files;
use crate::record::{Status, TestId};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Event {
    Start {
        runner: String,
    },
    /// An inline test, such as a doctest, lives in a file that need not be a test file.
    Collected {
        id: TestId,
        inline: bool,
        description: Option<String>,
    },
    LoadError {
        id: TestId,
        reason: Option<String>,
    },
    LoadSkipped {
        id: TestId,
        reason: Option<String>,
    },
    Declined {
        id: TestId,
    },
    RunnerFile {
        path: String,
    },
    Running {
        id: TestId,
    },
    Result {
        id: TestId,
        status: Status,
        reason: Option<String>,
    },
    InstalledCopy {
        package: String,
        folder: String,
    },
    /// The runner gave up before its last test.
    Stopped,
    /// It has named the test that did it, and gives up on those that are left.
    WorkerDied,
    Finish,
}

/// All that hooks reported, if `runner` was the first to. Runners share the one file.
pub fn read(ended: &Ended<'_>, runner: &str) -> Option<Results> {
    let report = files::read_untrusted(&ended.enclosure.host().exchange.join(REPORT))?;
    parse(&report, runner)
}

fn parse(report: &[u8], first: &str) -> Option<Results> {
    let mut events =
        report.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let Some(Event::Start { runner }) = events.next() else { return None };
    if runner != first {
        return None;
    }
    let mut results = Results::none_from(&runner);
    // One command may start its runner several times.
    let mut unfinished_runners: usize = 1;
    let mut stopped = false;
    for event in events {
        match event {
            Event::Start { .. } => unfinished_runners += 1,
            Event::Collected { id, inline, description } => {
                results.descriptions.extend(description.map(|line| (id.clone(), line)));
                results.collect(id, inline);
            }
            Event::LoadError { id, reason } => {
                results.record_unloaded(id, Status::LoadError, reason.as_deref());
            }
            Event::LoadSkipped { id, reason } => {
                results.record_unloaded(id, Status::Skipped, reason.as_deref());
            }
            Event::Declined { id } => {
                results.declined.insert(id);
            }
            Event::RunnerFile { path } => {
                results.runner_files.insert(path);
            }
            Event::Running { id } => results.last_started = Some(id),
            Event::Result { id, status, reason } => results.record(id, status, reason.as_deref()),
            Event::InstalledCopy { package, folder } => {
                results.installed_copies.insert(package, folder);
            }
            Event::Stopped => stopped = true,
            Event::WorkerDied => (stopped, results.died_unseen) = (true, true),
            Event::Finish => unfinished_runners = unfinished_runners.saturating_sub(1),
        }
    }
    results.is_complete = unfinished_runners == 0 && !stopped;
    Some(results)
}
