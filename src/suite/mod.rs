//! Runs a test command, and learns each test's result from the runner itself.

mod events;
mod exit_code;
mod pytest;
mod python;
mod results;
mod unittest;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use exit_code::ExitCode;
pub use results::Results;

use crate::files::{self, FileError};
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::sandbox::{Enclosure, Exit, Process, SandboxError};
use crate::text;

/// Every runner that reports each test.
const RUNNERS: &[&dyn Runner] = &[&pytest::Pytest, &unittest::Unittest];

pub trait Runner: Sync {
    /// As a task's `runner` key spells it.
    fn name(&self) -> &'static str;

    /// Whether the command starts this runner in plain sight, and not behind a script.
    fn is_named_by(&self, command: &str) -> bool;

    /// Whether it could find a test that has this id, going by the source alone.
    fn can_collect(&self, _id: &TestId) -> bool {
        true
    }

    /// Arranges for it to report, whatever starts it.
    fn instrument(
        &self,
        enclosure: &Enclosure,
        instruments: &mut Instruments,
    ) -> Result<(), FileError>;

    /// Its report, if it left one.
    fn read(&self, enclosure: &Enclosure, exit: Exit) -> Option<Results>;
}

/// The command as it will run.
pub struct Instruments {
    script: String,
    env: BTreeMap<String, String>,
}

pub fn runner_names() -> Vec<&'static str> {
    RUNNERS.iter().map(|runner| runner.name()).chain([ExitCode.name()]).collect()
}

pub fn runner_named(name: &str) -> Option<&'static dyn Runner> {
    RUNNERS.iter().copied().chain([&ExitCode as &dyn Runner]).find(|runner| runner.name() == name)
}

/// Changes when the hooks do, since what they reported earlier may then be out of date.
pub fn version() -> impl std::fmt::Debug {
    python::HOOKS
}

pub struct TestRun<'a> {
    pub command: &'a str,
    /// Unset, it is whichever reports. Once that is known it must be set, or else a runner that is
    /// made to exit early with 0 would pass as a plain command.
    pub runner: Option<&'static dyn Runner>,
    /// Tests or files. It is a saving and no more: a runner may run others too.
    pub only: Option<&'a BTreeSet<TestId>>,
    pub time_limit: Duration,
    pub log: PathBuf,
}

pub fn run(enclosure: &Enclosure, test_run: &TestRun<'_>) -> Result<Results, SandboxError> {
    // Every hook goes in, so that a wrong `runner` or a suite with two runners loses no test.
    let candidates = if test_run.runner.is_some_and(ExitCode::is) { &[] } else { RUNNERS };
    let mut instruments =
        Instruments { script: with_every_step(test_run.command), env: BTreeMap::new() };
    if let Some(only) = test_run.only {
        files::write_json(&enclosure.host().exchange.join("selection.json"), only)?;
        instruments
            .set_path("ARENA_SELECTION", &enclosure.inside().exchange.join("selection.json"));
    }
    for runner in candidates {
        runner.instrument(enclosure, &mut instruments)?;
    }

    let process = Process {
        env: instruments.env,
        ..Process::shell(&instruments.script, test_run.time_limit, &test_run.log)
    };
    let started = Instant::now();
    let exit = enclosure.run(&process)?;
    let elapsed = started.elapsed();

    let reported = candidates.iter().find_map(|runner| runner.read(enclosure, exit));
    let named = || RUNNERS.iter().copied().find(|runner| runner.is_named_by(test_run.command));
    let silent = || {
        let runner = test_run.runner.or_else(named).unwrap_or(&ExitCode);
        runner.read(enclosure, exit).unwrap_or_else(|| Results::none_from(runner.name()))
    };
    let last_line = text::plain_lines(&files::read(&test_run.log)?).pop();
    Ok(reported.unwrap_or_else(silent).ended(
        exit,
        elapsed,
        last_line.as_deref(),
        test_run.log.clone(),
    ))
}

/// In `pytest a && pytest b`, a failure in the first must not hide the tests of the second.
fn with_every_step(command: &str) -> String {
    let is_runner = |step: &str| RUNNERS.iter().any(|runner| runner.is_named_by(step));
    let steps: Vec<&str> = command.split("&&").collect();
    let last_runner = steps.iter().rposition(|step| is_runner(step)).unwrap_or(0);
    let tolerant = |(index, step): (usize, &&str)| {
        if index < last_runner && is_runner(step) {
            format!("{step} || true ")
        } else {
            (*step).to_owned()
        }
    };
    steps.iter().enumerate().map(tolerant).collect::<Vec<_>>().join("&&")
}

/// The runner that a script starts by itself, for a command that runs one of these files.
pub fn runner_in_script(command: &str, files: &[FileEdit]) -> Option<&'static str> {
    let is_run = |file: &&FileEdit| {
        program_words(command).any(|word| file.path.ends_with(word) && !word.is_empty())
    };
    let text = String::from_utf8_lossy(&files.iter().find(is_run)?.after.as_ref()?.bytes);
    RUNNERS.iter().map(|runner| runner.name()).find(|name| text.contains(&format!("{name}.main(")))
}

impl Instruments {
    fn set_path(&mut self, name: &str, path: &Path) {
        self.env.insert(name.to_owned(), path.to_string_lossy().into_owned());
    }
}

/// The words of a shell command, each without its folder.
fn program_words(command: &str) -> impl Iterator<Item = &str> {
    let words = command
        .split(|character: char| character.is_whitespace() || "\"';&|()".contains(character));
    words.filter_map(|word| word.rsplit('/').next())
}
