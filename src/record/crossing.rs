//! How one contestant's tests fare with the other contestants' fixes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Grade, Run, TaskRecord, TestId, Trial, TrialId, Verdict};

/// The tests of one trial, run against the reference and the green fixes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crossing {
    pub author: TrialId,
    /// Of the reference that they were held against. Unset if the task had none.
    pub reference_sha256: Option<String>,
    /// The trials that were green at the time.
    pub fixes: Vec<TrialId>,
    pub tests: Vec<CrossedTest>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CrossedTest {
    /// As it is written, so with all of its cases.
    pub id: TestId,
    pub set_aside: Option<SetAside>,
    /// The green fixes that fail it on every run. Empty if it is set aside.
    pub failures: Vec<CrossFailure>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CrossFailure {
    pub fix: TrialId,
    pub reason: Option<String>,
}

/// Why a test says nothing about other fixes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SetAside {
    pub cause: AsideCause,
    /// The same in words, with its evidence.
    pub reason: String,
}

/// The kinds of reason to set a test aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AsideCause {
    /// It leans on a name or a text that a right fix need not have.
    Internals,
    /// The reference does not pass it or, with no reference, its author's fix does not.
    FailsOnReference,
    /// Its result changes from run to run, or with the tests around it.
    Unsteady,
    /// It cannot be taken from its author's code, or does not run beside some fix.
    DoesNotRun,
}

impl Trial {
    /// The tests that it adds or changes, each once for all of its cases.
    pub fn written_tests(&self) -> Vec<TestId> {
        let Grade::Graded { answers, .. } = &self.grade else { return Vec::new() };
        let own = answers.own.iter().flat_map(|own| &own.tests);
        let ids: std::collections::BTreeSet<_> = own.map(|test| test.id.without_case()).collect();
        ids.into_iter().collect()
    }
}

impl Run {
    pub fn green_fixes(&self, task: &TaskRecord) -> Vec<&Trial> {
        let of_task = self.trials.iter().filter(|trial| trial.id.task == task.name);
        of_task.filter(|trial| Verdict::of(trial).is_green()).collect()
    }

    /// The trials whose tests are worth crossing. With no reference, only a green fix can vouch
    /// for its tests. An `error` may yet be played again.
    pub fn test_authors(&self, task: &TaskRecord) -> Vec<&Trial> {
        let is_author = |trial: &&Trial| {
            let verdict = Verdict::of(trial);
            trial.id.task == task.name
                && (verdict.is_green()
                    || verdict == Verdict::Failed && task.reference_sha256.is_some())
                && !trial.written_tests().is_empty()
        };
        self.trials.iter().filter(is_author).collect()
    }

    /// The crossings that were held against the reference that the task has now.
    pub fn crossings_of(&self, task: &TaskRecord) -> Vec<&Crossing> {
        let holds = |crossing: &&Crossing| {
            crossing.author.task == task.name && crossing.reference_sha256 == task.reference_sha256
        };
        self.crossings.iter().filter(holds).collect()
    }

    /// The authors whose tests have not met every fix that is green now.
    pub fn uncrossed(&self, task: &TaskRecord) -> Vec<&Trial> {
        let (fixes, crossings) = (self.green_fixes(task), self.crossings_of(task));
        let is_done = |author: &Trial| {
            let mut own = crossings.iter().filter(|crossing| crossing.author == author.id);
            own.any(|crossing| fixes.iter().all(|fix| crossing.fixes.contains(&fix.id)))
        };
        let authors = self.test_authors(task).into_iter();
        authors.filter(|author| !fixes.is_empty() && !is_done(author)).collect()
    }
}
