//! What to expect of every patch, as measured once for a task and cached.

use serde::{Deserialize, Serialize};

use super::bench::{Bench, Command};
use super::survey::Survey;
use super::{AnswerKey, GradeError, Measure};
use crate::record::{TestId, TestResult};
use crate::suite::{self, Results};
use crate::{digest, files};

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
    /// Whether the hidden files are in its tree.
    pub lays_hidden: bool,
    pub expectations: Vec<Expectation>,
    /// Hidden files whose tests are not all known beforehand. Whatever fails in them counts.
    pub open_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    /// `test`: the existing tests, and the hidden ones unless they have a command of their own.
    Test,
    /// `test` again, for the existing tests that the hidden files break.
    Displaced,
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
            Self::Displaced => "tests-without-hidden".to_owned(),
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
            &task.listed,
            test_paths,
            &key.hidden,
            &key.reference,
            key.hidden_base.is_some(),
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
