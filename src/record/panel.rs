//! A panel of judges for one task, and what each made of each entry.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Trial, TrialId, Turn, Verdict};

/// Scores run from 0 to this.
pub const TOP_SCORE: f64 = 10.0;

/// The message of an imported trial whose source has its scores and not its text.
pub const ANSWER_NOT_KEPT: &str = "(The imported file does not hold this answer's text.)";

/// One thing that judges score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Criterion {
    pub name: String,
    /// The weights of a panel's criteria add up to 1.
    pub weight: f64,
}

impl Criterion {
    pub fn defaults() -> Vec<Self> {
        let weights = [
            ("correctness", 0.25),
            ("completeness", 0.20),
            ("clarity", 0.20),
            ("depth", 0.20),
            ("usefulness", 0.15),
        ];
        weights.map(|(name, weight)| Self { name: name.to_owned(), weight }).into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Panel {
    pub criteria: Vec<Criterion>,
    pub judges: Vec<Judge>,
    /// The file that `--lineup` named, which a later `arena judge` reads again.
    pub lineup_file: Option<PathBuf>,
    pub import: Option<Import>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judge {
    pub name: String,
    /// Its agent, model and arguments, or its command. With another, it is another judge.
    pub make: String,
    /// The contestants whose entries are its own model's.
    pub own: Vec<String>,
    /// The judge as a contestant. An imported one has none, and cannot be asked.
    pub definition: Option<serde_json::Value>,
}

impl Judge {
    pub fn may_judge(&self, entry: &TrialId) -> bool {
        !self.own.contains(&entry.contestant)
    }
}

/// What an imported evaluation said of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Import {
    pub evaluation_id: String,
    pub question_id: Option<String>,
    pub category: Option<String>,
    pub timestamp: Option<String>,
    pub license: Option<String>,
    /// How many scores it asked of a ranked entry.
    pub fewest_scores: usize,
    /// By the names of its contestants and judges.
    pub display_names: BTreeMap<String, String>,
    pub providers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgment {
    pub judge: String,
    pub entry: TrialId,
    /// A hash of the judge, the criteria and the entry's text as they were.
    pub basis: String,
    pub ruling: Ruling,
    /// Every call that was made for it, oldest first.
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    Scored(Marks),
    /// The judge gave no scores that can be used.
    Failed {
        reason: String,
    },
    /// It is still to be asked for: no call has ended in a reply, or only the first did.
    Unfinished {
        reason: String,
        /// What was wrong with the first reply.
        complaint: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// By criterion. An imported judgment may have only their weighted sum.
    pub scores: BTreeMap<String, f64>,
    /// Their weighted sum, to two places.
    pub score: f64,
    pub justification: String,
}

impl Judgment {
    pub fn marks(&self) -> Option<&Marks> {
        match &self.ruling {
            Ruling::Scored(marks) => Some(marks),
            Ruling::Failed { .. } | Ruling::Unfinished { .. } => None,
        }
    }

    pub fn is_finished(&self) -> bool {
        !matches!(self.ruling, Ruling::Unfinished { .. })
    }
}

/// A panel as it is read back.
#[derive(Clone, Debug)]
pub struct Judging {
    pub task: String,
    pub panel: Panel,
    /// In the order of the trials, and then of the judges.
    pub judgments: Vec<Judgment>,
    /// Those whose entry, criteria or judge have changed since. They count only for their cost.
    pub stale: Vec<Judgment>,
}

impl Judging {
    /// Its task's entries. An imported panel may also have scored an empty answer.
    pub fn entries<'a>(&self, trials: &'a [Trial]) -> Vec<&'a Trial> {
        let was_scored = |trial: &Trial| {
            self.panel.import.is_some()
                && self.judgments.iter().any(|it| it.entry == trial.id && it.marks().is_some())
        };
        let own = trials.iter().filter(|trial| trial.id.task == self.task);
        own.filter(|trial| trial.is_entry() || was_scored(trial)).collect()
    }

    pub fn judgment(&self, judge: &str, entry: &TrialId) -> Option<&Judgment> {
        self.judgments.iter().find(|it| it.judge == judge && it.entry == *entry)
    }

    /// An imported judgment had no call of ours, and cannot be asked for again.
    pub fn has_failure_to_retry(&self) -> bool {
        let mut asked = self.judgments.iter().filter(|judgment| !judgment.turns.is_empty());
        asked.any(|judgment| matches!(judgment.ruling, Ruling::Failed { .. }))
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.judgments.iter().chain(&self.stale).flat_map(|judgment| &judgment.turns)
    }
}

impl Trial {
    /// Whether it left an answer or a patch of its own, and so has something to be judged.
    pub fn is_entry(&self) -> bool {
        !matches!(Verdict::of(self), Verdict::Error | Verdict::NoChange)
    }

    pub fn can_be_judged(&self) -> bool {
        self.is_entry() && self.answer() != Some(ANSWER_NOT_KEPT)
    }

    /// Its final message, unless that only stands in for one that an import lacks.
    pub fn known_message(&self) -> Option<&str> {
        self.turn.message.as_deref().filter(|&message| message != ANSWER_NOT_KEPT)
    }
}
