//! Runs the task's commands on the base and on the reference, once, to learn what to expect.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bench::{self, Bench, Command, Tree};
use super::rerun::RERUNS;
use super::sorting::{self, HiddenFiles, Runs, Sorted};
use super::soundness::{self, Flaw};
use super::{AnswerKey, GradeError, Measure};
use crate::change::{Layout, Split};
use crate::config::Task;
use crate::patch::FileEdit;
use crate::record::{TestId, TestResult};
use crate::suite::{self, ExitCode, Results, Runner};
use crate::workspace::Base;
use crate::{digest, files};

/// For the first run of a suite, whose time nobody knows yet.
const FIRST_TIME_LIMIT: Duration = Duration::from_mins(30);
/// For the first run of hidden tests and checks, which may hang on the very bug.
const FIRST_HIDDEN_TIME_LIMIT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// The suite on the base alone. Unset for a task with no `test`.
    pub existing: Option<Results>,
    pub gates: Vec<Gate>,
    /// Existing tests that the task itself outdates.
    pub broken_by_reference: Vec<TestId>,
    pub notes: Vec<String>,
}

/// A command that a patch's source part must get through.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    pub purpose: Purpose,
    pub command: Command,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    /// `test`: the existing tests, and the hidden ones unless they have a command of their own.
    Test,
    HiddenTests,
    Check {
        number: usize,
        name: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expectation {
    pub on_base: TestResult,
    pub duty: Duty,
    /// Whether the reference needed a rerun to pass it.
    pub is_flaky: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duty {
    ToFix,
    ToKeep,
    Existing,
}

impl Purpose {
    /// The start of its logs' names.
    pub fn label(&self) -> String {
        match self {
            Self::Test => "tests".to_owned(),
            Self::HiddenTests => "hidden-tests".to_owned(),
            Self::Check { number, .. } => format!("check-{number}"),
        }
    }

    /// What a report calls one of its tests.
    pub fn name_of(&self, id: &TestId) -> String {
        match self {
            Self::Check { name, .. } => name.clone(),
            _ if id.file().is_empty() => id.title().to_owned(),
            _ => id.to_string(),
        }
    }
}

pub fn layout(task: &Task, existing: Option<&Results>) -> Layout {
    let test_paths = task.audit.test_paths.as_ref().map(|paths| paths.matcher.clone());
    let collected = existing.map(|existing| existing.test_files.clone()).unwrap_or_default();
    Layout::new(test_paths, collected).started_by(task.test.as_deref().unwrap_or_default())
}

impl Baseline {
    pub fn get(
        bench: &Bench,
        key: &AnswerKey,
        measure: Measure,
        announce: &dyn Fn(&'static str),
    ) -> Result<Self, GradeError> {
        let task = &bench.task;
        let test_paths = task.audit.test_paths.as_ref().map(|paths| &paths.patterns);
        let commands =
            (&task.test, &task.hidden_test_command, &task.runner, &task.checks, task.test_timeout);
        let network = bench.base.site().sandbox.least_network();
        let inputs = (
            commands,
            task.kind,
            test_paths,
            &key.hidden,
            &key.reference,
            network,
            suite::version(),
        );
        let folder = bench.base.folder().join("baselines").join(digest::cache_key(&inputs));
        let file = folder.join("baseline.json");

        let _measuring = files::lock(&folder.with_extension("lock"))?;
        if measure == Measure::UnlessCached
            && let Ok(cached) = files::read_json(&file)
        {
            return Ok(cached);
        }
        announce("running the baseline");
        files::remove(&folder)?;
        let baseline = Survey::new(bench, key, folder)?.complete()?;
        files::write_json(&file, &baseline)?;
        Ok(baseline)
    }

    pub fn test_gate(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.purpose == Purpose::Test)
    }

    /// The name of each test or check with this duty, and why it does not pass on the base.
    pub fn expected(&self, duty: Duty) -> Vec<(String, Option<&str>)> {
        let expectations = self
            .gates
            .iter()
            .flat_map(|gate| gate.expectations.iter().map(move |expected| (gate, expected)));
        let with_duty = expectations.filter(|(_, expected)| expected.duty == duty);
        with_duty
            .map(|(gate, expected)| {
                (gate.purpose.name_of(&expected.on_base.id), expected.on_base.reason.as_deref())
            })
            .collect()
    }
}

/// A baseline in the making.
struct Survey<'a> {
    bench: &'a Bench,
    logs: PathBuf,
    existing: Option<Results>,
    hidden: Vec<FileEdit>,
    hidden_files: HiddenFiles,
    /// The reference's source part.
    reference: Option<Vec<FileEdit>>,
    reference_base: &'a Base,
    notes: Vec<String>,
}

impl<'a> Survey<'a> {
    /// Runs the suite on the base first, since what it collects decides how patches split.
    fn new(bench: &'a Bench, key: &'a AnswerKey, logs: PathBuf) -> Result<Self, GradeError> {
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
        let layout = layout(task, existing.as_ref());
        let hidden = key.hidden_tests(&layout);
        Ok(Self {
            notes: soundness::notes_on_inputs(existing.as_ref(), &key.hidden, &hidden),
            hidden_files: HiddenFiles::new(&hidden, &layout, &task.checks),
            reference: key.reference.as_ref().map(|edits| Split::of(edits, &layout).source),
            reference_base: key.reference_base.as_ref().unwrap_or(&bench.base),
            bench,
            logs,
            existing,
            hidden,
        })
    }

    fn complete(mut self) -> Result<Baseline, GradeError> {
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
            if purpose == Purpose::Test {
                broken_by_reference = self.broken_by_reference(&command, &runs)?;
            }
            let command = self.settle(&purpose, command, &runs);
            flaws.extend(sorted.flaws);
            self.notes.extend(sorted.notes);
            gates.push(Gate { purpose, command, expectations: sorted.expectations });
        }
        if flaws.is_empty() && self.bench.task.needs_something_to_fix() && !has_target(&gates) {
            let runs_hidden_tests = gates
                .iter()
                .flat_map(|gate| &gate.expectations)
                .any(|expected| expected.duty == Duty::ToKeep);
            flaws.push(if runs_hidden_tests { Flaw::NothingToFix } else { Flaw::NoHiddenTest });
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
        let hidden = task
            .hidden_test_command
            .iter()
            .map(|script| (Purpose::HiddenTests, command(script, task.runner.as_deref())));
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
        let holds_hidden_tests = match purpose {
            Purpose::Test => {
                !self.hidden.is_empty() && self.bench.task.hidden_test_command.is_none()
            }
            Purpose::HiddenTests | Purpose::Check { .. } => true,
        };
        let with_hidden = || {
            self.bench.run(
                command,
                self.bench.tree(&[&self.hidden]),
                None,
                &log("base-with-hidden"),
            )
        };
        let with_reference = |log: &Path| {
            let run = |reference: &Vec<FileEdit>| {
                self.bench.run(
                    command,
                    Tree { base: self.reference_base, layers: &[reference, &self.hidden] },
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

    fn broken_by_reference(
        &self,
        command: &Command,
        runs: &Runs,
    ) -> Result<Vec<TestId>, GradeError> {
        let Some(existing) = &self.existing else { return Ok(Vec::new()) };
        let hidden = &self.hidden_files;
        let passing = existing.ids().filter(|id| existing.passed(id));
        let (replaced, others): (BTreeSet<TestId>, BTreeSet<TestId>) =
            passing.cloned().partition(|id| hidden.rewrites(id, runs));
        let fails_with_reference =
            |id: &TestId| !runs.with_reference.is_empty() && !runs.reference_passes(id);
        let mut broken: Vec<TestId> = others.into_iter().filter(fails_with_reference).collect();

        // A hidden file may only add to an old test, and then the old one is still good.
        let old_versions = match &self.reference {
            Some(reference) if !replaced.is_empty() => Some(self.bench.run(
                command,
                Tree { base: self.reference_base, layers: &[reference] },
                Some(&replaced),
                &self.logs.join("replaced-tests-on-reference.log"),
            )?),
            _ => None,
        };
        let is_still_good = |id: &TestId| {
            !hidden.drops(id, runs)
                && old_versions.as_ref().is_some_and(|results| results.passed(id))
        };
        broken.extend(replaced.into_iter().filter(|id| !is_still_good(id)));
        Ok(broken)
    }
}

/// The same suite has been seen to take twenty times as long on a loaded machine.
fn with_margin(time: Duration) -> Duration {
    Duration::from_secs(60 + 20 * time.as_secs().max(1))
}
