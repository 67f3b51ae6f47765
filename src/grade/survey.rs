//! Runs the task's commands on the base and on the reference, to make its baseline.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::baseline::{Baseline, Duty, Expectation, Gate, Purpose};
use super::bench::{self, Bench, Command, Tree};
use super::existing::ExistingTests;
use super::layout::layout;
use super::rerun::RERUNS;
use super::sorting::{self, HiddenFiles, Runs, Sorted};
use super::soundness::{self, Flaw};
use super::{AnswerKey, GradeError};
use crate::change::Split;
use crate::config::ListedTests;
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::suite::{self, ExitCode, Results, Runner};
use crate::workspace::Base;

/// For the first run of a suite, whose time nobody knows yet.
const FIRST_TIME_LIMIT: Duration = Duration::from_mins(30);
/// For the first run of hidden tests and checks, which may hang on the very bug.
const FIRST_HIDDEN_TIME_LIMIT: Duration = Duration::from_mins(5);

/// A baseline in the making.
pub struct Survey<'a> {
    bench: &'a Bench,
    logs: PathBuf,
    existing: Option<Results>,
    hidden: Vec<FileEdit>,
    hidden_files: HiddenFiles,
    /// The reference's source part.
    reference: Option<Vec<FileEdit>>,
    reference_base: &'a Base,
    hidden_base: &'a Base,
    notes: Vec<String>,
}

impl<'a> Survey<'a> {
    /// Runs the suite on the base first, since what it collects decides how patches split.
    pub fn new(bench: &'a Bench, key: &'a AnswerKey, logs: PathBuf) -> Result<Self, GradeError> {
        let task = &bench.task;
        let run = |script: &String| {
            let time_limit = task.test_timeout.map_or(FIRST_TIME_LIMIT, |limit| limit.0);
            let command =
                Command { script: script.clone(), runner: task.runner.clone(), time_limit };
            bench.run(&command, bench.tree(&[]), None, &logs.join("tests-on-base.log"))
        };
        let existing = task.test.as_ref().map(run).transpose()?;
        if let Some(flaw) = existing.as_ref().and_then(soundness::of_suite) {
            return Err(GradeError::Unsound(vec![flaw]));
        }
        let layout = layout(task, existing.as_ref(), key);
        let hidden = key.hidden_tests(&layout);
        Ok(Self {
            notes: soundness::note_on_unused(&key.hidden, &hidden).into_iter().collect(),
            hidden_files: HiddenFiles::new(&hidden, &layout, &task.checks),
            reference: key.reference.as_ref().map(|edits| Split::of(edits, &layout).source),
            reference_base: key.reference_base.as_ref().unwrap_or(&bench.base),
            hidden_base: key.hidden_base.as_ref().unwrap_or(&bench.base),
            bench,
            logs,
            existing,
            hidden,
        })
    }

    pub fn complete(mut self) -> Result<Baseline, GradeError> {
        let mut gates: Vec<Gate> = Vec::new();
        let mut flaws = Vec::new();
        let mut broken_by_reference = Vec::new();
        let has_target = |gates: &[Gate]| {
            gates
                .iter()
                .flat_map(|gate| &gate.expectations)
                .any(|expected| expected.duty == Duty::ToFix)
        };
        for (purpose, command) in self.commands() {
            let needs_target = self.bench.task.needs_something_to_fix() && !has_target(&gates);
            let (runs, sorted) = self.measure(&purpose, &command, needs_target)?;
            let command = self.settle(&purpose, command, &runs);
            if !matches!(purpose, Purpose::Check { .. })
                && command.runner.as_deref() == Some(ExitCode.name())
            {
                let key = if purpose == Purpose::Test { "test" } else { "hidden_test_command" };
                self.notes.push(format!("No runner that arena knows reported under `{key}`, so its exit code counts as one test."));
            }
            let is_ineffective =
                sorted.flaws.iter().any(|flaw| matches!(flaw, Flaw::ReferenceFails { .. }))
                    && fails_alike(&runs);
            flaws.extend(sorted.flaws);
            flaws.extend(is_ineffective.then_some(Flaw::ReferenceHasNoEffect));
            self.notes.extend(sorted.notes);
            let (lays_hidden, expectations, open_files) =
                (self.lays_hidden(&purpose), sorted.expectations, sorted.open_files);
            let mut gate = Gate { purpose, command, lays_hidden, expectations, open_files };
            if gate.purpose == Purpose::Test && flaws.is_empty() {
                let (outdated, displaced) = self.sort_existing(&mut gate, &runs)?;
                broken_by_reference = outdated;
                gates.extend(displaced);
            }
            gates.push(gate);
        }
        if flaws.is_empty() && self.bench.task.needs_something_to_fix() && !has_target(&gates) {
            let runs_hidden_tests = gates
                .iter()
                .flat_map(|gate| &gate.expectations)
                .any(|expected| expected.duty == Duty::ToKeep);
            flaws.push(if runs_hidden_tests { Flaw::NothingToFix } else { Flaw::NoHiddenTest });
        }
        let has_no_source = self.reference.as_ref().is_some_and(Vec::is_empty);
        if has_no_source && flaws.iter().any(|flaw| matches!(flaw, Flaw::ReferenceFails { .. })) {
            flaws = vec![Flaw::ReferenceIsAllTests];
        }
        if !flaws.is_empty() {
            return Err(GradeError::Unsound(flaws));
        }
        gates.sort_by(|left, right| left.purpose.cmp(&right.purpose));
        Ok(Baseline { existing: self.existing, gates, broken_by_reference, notes: self.notes })
    }

    /// Checks first: whether they leave anything to fix bears on how the tests are sorted.
    fn commands(&self) -> Vec<(Purpose, Command)> {
        let task = &self.bench.task;
        let suite_time = self.existing.as_ref().map_or(Duration::ZERO, |existing| existing.elapsed);
        let time_limit = task
            .test_timeout
            .map_or(with_margin(suite_time).max(FIRST_HIDDEN_TIME_LIMIT), |limit| limit.0);
        let command = |script: &String, runner: Option<&str>| Command {
            script: script.clone(),
            runner: runner.map(str::to_owned),
            time_limit,
        };
        let checks = task.checks.iter().zip(1..).map(|(check, number)| {
            (
                Purpose::Check { number, name: check.name.clone() },
                command(&check.run, Some(ExitCode.name())),
            )
        });
        let hidden = task.hidden_test_command.iter().map(|script| {
            (
                Purpose::HiddenTests,
                command(
                    script,
                    task.runner
                        .as_deref()
                        .or_else(|| suite::runner_in_script(script, &self.hidden)),
                ),
            )
        });
        let test = task
            .test
            .iter()
            .zip(&self.existing)
            .map(|(script, existing)| (Purpose::Test, command(script, Some(&existing.runner))));
        checks.chain(hidden).chain(test).collect()
    }

    fn measure(
        &self,
        purpose: &Purpose,
        command: &Command,
        needs_target: bool,
    ) -> Result<(Runs, Sorted), GradeError> {
        let log = |tree: &str| self.logs.join(format!("{}-on-{tree}.log", purpose.label()));
        let holds_hidden_tests = self.lays_hidden(purpose);
        let hidden: &[FileEdit] = if holds_hidden_tests { &self.hidden } else { &[] };
        let with_hidden = || {
            self.bench.run(
                command,
                Tree { base: self.hidden_base, layers: &[&self.hidden] },
                None,
                &log("base-with-hidden"),
            )
        };
        let with_reference = |log: &Path| {
            let run = |reference: &Vec<FileEdit>| {
                self.bench.run(
                    command,
                    Tree { base: self.reference_base, layers: &[reference, hidden] },
                    None,
                    log,
                )
            };
            self.reference.as_ref().map(run).transpose()
        };
        let (with_hidden, first_with_reference) = thread::scope(|scope| {
            let beside = holds_hidden_tests.then(|| scope.spawn(with_hidden));
            let with_reference = with_reference(&log("reference"));
            (beside.map(|run| run.join().expect("a test run does not panic")), with_reference)
        });

        let mut runs = Runs {
            with_hidden: with_hidden.transpose()?,
            with_reference: first_with_reference?.into_iter().collect(),
        };
        loop {
            let sorted = sorting::sort(
                purpose,
                self.existing.as_ref(),
                &runs,
                &self.hidden_files,
                self.listed_for(purpose),
                needs_target,
            );
            let reruns = runs.with_reference.len();
            let may_be_flaky =
                sorted.flaws.iter().any(|flaw| matches!(flaw, Flaw::ReferenceFails { .. }));
            if !may_be_flaky
                || reruns > RERUNS
                || runs.with_reference.iter().any(Results::timed_out)
            {
                return Ok((runs, sorted));
            }
            runs.with_reference.extend(with_reference(&bench::numbered(
                &log("reference"),
                "rerun",
                reruns,
            ))?);
        }
    }

    /// The command as trials will run it: its runner known, and its time limit fitted to it.
    fn settle(&self, purpose: &Purpose, command: Command, runs: &Runs) -> Command {
        let suite = self.existing.iter().filter(|_| *purpose == Purpose::Test);
        let all: Vec<&Results> =
            suite.chain(&runs.with_reference).chain(&runs.with_hidden).collect();
        let longest =
            all.iter().filter(|results| !results.timed_out()).map(|results| results.elapsed).max();
        Command {
            runner: all.first().map(|results| results.runner.clone()),
            time_limit: self
                .bench
                .task
                .test_timeout
                .map(|limit| limit.0)
                .or(longest.map(with_margin))
                .unwrap_or(command.time_limit),
            script: command.script,
        }
    }

    /// Adds the existing tests to the gate of `test`. Gives the tests that the task outdates, and a
    /// second gate if the hidden files are in the way of some.
    fn sort_existing(
        &mut self,
        gate: &mut Gate,
        runs: &Runs,
    ) -> Result<(Vec<TestId>, Option<Gate>), GradeError> {
        let Some(on_base) = &self.existing else { return Ok((Vec::new(), None)) };
        let hidden_tests: BTreeSet<&TestId> =
            gate.expectations.iter().map(|expected| &expected.on_base.id).collect();
        let mut tests = ExistingTests::sort(on_base, runs, &self.hidden_files, &hidden_tests);
        let run_alone = |reference: &Vec<FileEdit>| {
            let tree = Tree { base: self.reference_base, layers: &[reference] };
            self.bench.run(
                &gate.command,
                tree,
                None,
                &self.logs.join("tests-on-reference-alone.log"),
            )
        };
        let reference_alone =
            self.reference.as_ref().filter(|_| tests.has_doubts()).map(run_alone).transpose()?;
        tests.settle(reference_alone.as_ref());
        self.notes.extend(tests.notes(on_base, &hidden_tests));

        let expectations = |ids: &[TestId]| -> Vec<Expectation> {
            ids.iter()
                .map(|id| Expectation {
                    on_base: on_base.result(id),
                    duty: Duty::Existing,
                    is_flaky: false,
                })
                .collect()
        };
        gate.expectations.extend(expectations(&tests.kept));
        let displaced = (!tests.displaced.is_empty()).then(|| Gate {
            purpose: Purpose::Displaced,
            command: gate.command.clone(),
            lays_hidden: false,
            expectations: expectations(&tests.displaced),
            open_files: Vec::new(),
        });
        Ok((tests.outdated, displaced))
    }

    fn listed_for(&self, purpose: &Purpose) -> Option<&ListedTests> {
        let task = &self.bench.task;
        let theirs =
            if task.hidden_test_command.is_some() { Purpose::HiddenTests } else { Purpose::Test };
        Some(&task.listed).filter(|listed| !listed.is_empty() && *purpose == theirs)
    }

    fn lays_hidden(&self, purpose: &Purpose) -> bool {
        *purpose != Purpose::Test
            || !self.hidden.is_empty() && self.bench.task.hidden_test_command.is_none()
    }
}

/// Whether each test ends the same way, and for the same reason, with the reference as without it.
fn fails_alike(runs: &Runs) -> bool {
    runs.with_hidden.as_ref().zip(runs.with_reference.first()).is_some_and(|(base, reference)| {
        base.ids().any(|id| base.passed(id))
            && base.ids().all(|id| base.result(id) == reference.result(id))
    })
}

/// The same suite has been seen to take twenty times as long on a loaded machine.
fn with_margin(time: Duration) -> Duration {
    Duration::from_secs(60 + 20 * time.as_secs().max(1))
}
