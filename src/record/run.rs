//! What a run says about itself, and a run as it is read back.

use serde::{Deserialize, Serialize};

use super::{Crossing, Environment, Judging, Regrade, TaskKind, Trial, TrialId, Turn};

/// The version of the run folder.
pub const FORMAT: u32 = 1;
/// The version of the JSON that reports and audits print.
pub const JSON_FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// The version of arena, and so of its rules.
    pub version: String,
    /// The ids of the rules that this version has.
    pub rules: Vec<String>,
    /// RFC 3339, in UTC.
    pub started: String,
    /// How many agents could work at once: the most, where a resume set another number.
    pub jobs: usize,
    pub tasks: Vec<TaskRecord>,
    /// Every trial of the run, in the order of the report.
    pub trials: Vec<TrialId>,
    /// Its retries, budget and limits, and what else `resume` needs.
    #[serde(default)]
    pub terms: serde_json::Value,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regrades: Vec<Regrade>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedTask>,
}

/// A task that the run was given and went without, since it was unsound or could not be set up.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct SkippedTask {
    pub task: String,
    pub reason: String,
}

impl Manifest {
    pub fn task(&self, name: &str) -> Option<&TaskRecord> {
        self.tasks.iter().find(|task| task.name == name)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskRecord {
    pub name: String,
    pub kind: TaskKind,
    /// Set for a git source.
    pub commit: Option<String>,
    /// The id of the container image that it ran in.
    #[serde(default)]
    pub image_id: Option<String>,
    /// The git tree id of the base.
    pub base: String,
    pub brief_sha256: String,
    /// Of the hidden tests as a patch against the base.
    pub hidden_tests_sha256: String,
    #[serde(default)]
    pub reference_sha256: Option<String>,
    pub runner: Option<String>,
    /// What its trials were graded in.
    #[serde(default)]
    pub environment: Option<Environment>,
    /// What a reader of the results should know about how this task was graded.
    pub notes: Vec<String>,
    /// The task with its defaults filled in, and its lineup.
    pub definition: serde_json::Value,
    pub lineup: serde_json::Value,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub manifest: Manifest,
    /// The trials that have a record, in the manifest's order.
    pub trials: Vec<Trial>,
    /// The turns of the trials that have none. They were paid for all the same.
    pub unrecorded: Vec<Turn>,
    /// What `arena cross` found.
    pub crossings: Vec<Crossing>,
    /// One for each task that was judged.
    pub panels: Vec<Judging>,
    /// Whether an arena is working on it now.
    pub is_live: bool,
}

impl Run {
    /// Every turn that ended, those of earlier tries and of judges too.
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        let of_judges = self.panels.iter().flat_map(Judging::turns);
        self.trials.iter().flat_map(Trial::turns).chain(&self.unrecorded).chain(of_judges)
    }

    /// Planned trials that have no record: they are still running, or never finished.
    pub fn missing(&self) -> Vec<&TrialId> {
        let recorded: std::collections::BTreeSet<_> =
            self.trials.iter().map(|trial| &trial.id).collect();
        self.manifest.trials.iter().filter(|id| !recorded.contains(id)).collect()
    }
}
