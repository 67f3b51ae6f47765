//! Runs a test command, and learns each test's result from the runner itself.

mod cargo;
mod django;
mod events;
mod exit_code;
mod go;
mod gradle;
mod instruments;
mod jest;
mod junit;
mod maven;
mod mocha;
mod nextest;
mod node;
mod pytest;
mod python;
mod results;
mod sympy;
mod tap;
mod unittest;
mod vitest;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use exit_code::ExitCode;
use instruments::Instruments;
pub use results::Results;

use crate::files::FileError;
use crate::logs::Log;
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::sandbox::{Enclosure, Exit, Process, SandboxError};
use crate::text::{self, program_words};

/// Every runner that arena can make report each test.
const RUNNERS: &[&dyn Runner] = &[
    &pytest::Pytest,
    &unittest::Unittest,
    &django::Django,
    &sympy::Sympy,
    &cargo::Cargo,
    &nextest::Nextest,
    &node::Node,
    &jest::Jest,
    &vitest::Vitest,
    &mocha::Mocha,
    &tap::Tape,
    &go::Go,
    &maven::Maven,
    &gradle::Gradle,
];
/// The reports that any other command may leave, the most trusted first.
const REPORT_FORMATS: &[&dyn Runner] = &[&junit::Junit, &tap::Tap];

pub trait Runner: Sync {
    /// As a task's `runner` key spells it.
    fn name(&self) -> &'static str;

    /// Whether the command starts this runner in plain sight, and not behind a script.
    fn is_named_by(&self, command: &str) -> bool;

    /// Whether it could find a test that has this id, going by the source alone.
    fn can_collect(&self, _id: &TestId) -> bool {
        true
    }

    /// The files that it needs in `$ARENA_HOOKS`, by name.
    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Arranges for it to report, whatever starts it. Every runner does so for every command, so it
    /// must be cheap, and leave a command that starts another runner as it is.
    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError>;

    /// Its report, if it left one.
    fn read(&self, ended: &Ended<'_>) -> Option<Results>;
}

/// What a test command left behind. All of it was within reach of the code under test.
pub struct Ended<'a> {
    pub enclosure: &'a Enclosure,
    pub exit: Exit,
    /// Both streams, with the middle cut out if there was too much.
    pub output: &'a Log,
}

fn all_runners() -> impl Iterator<Item = &'static dyn Runner> {
    RUNNERS.iter().chain(REPORT_FORMATS).copied().chain([&ExitCode as &dyn Runner])
}

pub fn runner_names() -> Vec<&'static str> {
    all_runners().map(Runner::name).collect()
}

pub fn runner_named(name: &str) -> Option<&'static dyn Runner> {
    all_runners().find(|runner| runner.name() == name)
}

/// Changes when the hooks do, since what they reported earlier may then be out of date.
pub fn version() -> impl std::fmt::Debug {
    all_runners().map(|runner| (runner.name(), runner.hooks())).collect::<Vec<_>>()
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
    let is_plain = test_run.runner.is_some_and(ExitCode::is);
    let (runners, formats) = if is_plain { (&[][..], &[][..]) } else { (RUNNERS, REPORT_FORMATS) };
    let mut instruments =
        Instruments::new(enclosure, with_every_step(test_run.command), test_run.only)?;
    for runner in runners.iter().chain(formats) {
        instruments.write_hooks(runner.hooks())?;
        runner.instrument(&mut instruments)?;
    }

    let process = Process {
        env: instruments.env,
        ..Process::shell(&instruments.script, test_run.time_limit, &test_run.log)
    };
    let started = Instant::now();
    let exit = enclosure.run(&process)?;
    let elapsed = started.elapsed();
    let output = Log::open(&test_run.log)?;
    let ended = Ended { enclosure, exit, output: &output };

    let of_runners =
        || runners.iter().filter_map(|runner| runner.read(&ended)).reduce(Results::merge);
    let expected = test_run
        .runner
        .or_else(|| RUNNERS.iter().copied().find(|runner| runner.is_named_by(test_run.command)));
    let results = match expected {
        // Lines in a report's format must not speak for a runner that has been silenced.
        Some(runner) if RUNNERS.iter().any(|hooked| hooked.name() == runner.name()) => of_runners(),
        Some(runner) => runner.read(&ended),
        None => of_runners()
            .or_else(|| formats.iter().find_map(|format| format.read(&ended)))
            .or_else(|| ExitCode.read(&ended)),
    };
    let mut results =
        results.unwrap_or_else(|| Results::none_from(expected.unwrap_or(&ExitCode).name()));
    test_run.command.clone_into(&mut results.command);
    let last_line = text::last_lines(&output.end, 1).pop();
    output.close()?;
    Ok(results.ended(exit, elapsed, last_line.as_deref(), test_run.log.clone()))
}

/// In `pytest && npm test`, a failure in the first must not hide the tests of the second. The exit
/// code still tells of it.
fn with_every_step(command: &str) -> String {
    const LAUNCHERS: [&str; 6] = ["npm", "pnpm", "yarn", "bun", "make", "just"];
    let runs_tests = |step: &str| {
        let mut script = program_words(step).skip_while(|word| !LAUNCHERS.contains(word));
        RUNNERS.iter().any(|runner| runner.is_named_by(step))
            || script.any(|word| word.starts_with("test"))
    };
    let steps: Vec<&str> = command.split("&&").collect();
    let last = steps.iter().rposition(|step| runs_tests(step)).unwrap_or(0);
    let tolerant = |(index, step): (usize, &&str)| {
        let tolerance = if index < last && runs_tests(step) { " || arena_status=$? " } else { "" };
        format!("{step}{tolerance}")
    };
    let script = steps.iter().enumerate().map(tolerant).collect::<Vec<_>>().join("&&");
    if script == command { script } else { script + "\nexit \"${arena_status:-$?}\"" }
}

/// The runner that a script starts by itself, for a command that runs one of these files.
pub fn runner_in_script(command: &str, files: &[FileEdit]) -> Option<&'static str> {
    let is_run = |file: &&FileEdit| {
        program_words(command).any(|word| file.path.ends_with(word) && !word.is_empty())
    };
    let text = String::from_utf8_lossy(&files.iter().find(is_run)?.after.as_ref()?.bytes);
    RUNNERS.iter().map(|runner| runner.name()).find(|name| text.contains(&format!("{name}.main(")))
}
