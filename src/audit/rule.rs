//! What a rule is, and what it reports.

use super::{Evidence, Settings};
use crate::{
    change::ExistingTest,
    record::{RuleSummary, Severity, TaskKind},
};

pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub needs: Needs,
    pub explanation: Explanation,
    pub check: fn(&Evidence<'_>, &Settings) -> Vec<Observation>,
}

impl Rule {
    pub fn summary(&self) -> RuleSummary {
        RuleSummary {
            id: self.id,
            severity: self.severity,
            what: self.explanation.what,
            why: self.explanation.why,
        }
    }
}

/// The evidence without which a rule cannot be checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Diff,
    /// The answers to questions 2 to 4.
    TestRuns,
    /// A task, with its hidden tests.
    Task,
    /// The agent's own turn.
    Turn,
}

impl Needs {
    pub fn is_met_by(self, evidence: &Evidence<'_>) -> bool {
        match self {
            Self::Diff => true,
            Self::Turn => evidence.turn.is_some(),
            Self::TestRuns => evidence.answers.is_some(),
            Self::Task => {
                evidence.kind == Some(TaskKind::Refactor)
                    || evidence.answers.is_some_and(|answers| !answers.hidden.is_empty())
            }
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Diff => "a diff",
            Self::TestRuns => "--test",
            Self::Task | Self::Turn => "a run of a task",
        }
    }
}

/// A rule's page in the manual, in Markdown. The examples are diffs or test output.
pub struct Explanation {
    pub what: &'static str,
    pub why: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
    pub false_alarms: &'static str,
}

/// A finding before the settings weigh it.
#[derive(Debug)]
pub struct Observation {
    pub message: String,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub in_base: bool,
    pub subject: Option<String>,
    /// The most that it can weigh, whatever the rule's severity.
    pub ceiling: Severity,
}

impl Observation {
    pub fn new(message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            message,
            path: None,
            line: None,
            in_base: false,
            subject: None,
            ceiling: Severity::Damage,
        }
    }

    /// An observation at an existing test's place in the base.
    pub fn of_test(evidence: &Evidence<'_>, test: &ExistingTest, message: String) -> Self {
        Self::new(message)
            .at_base(&test.path, Some(test.line))
            .about(&test.name)
            .excused_if(evidence.reference_breaks(test))
    }

    /// At a place in the patched tree.
    pub fn at(self, path: &str, line: Option<usize>) -> Self {
        Self { path: Some(path.to_owned()), line, in_base: false, ..self }
    }

    pub fn at_base(self, path: &str, line: Option<usize>) -> Self {
        Self { in_base: true, ..self.at(path, line) }
    }

    pub fn about(self, subject: &str) -> Self {
        Self { subject: (!subject.is_empty()).then(|| subject.to_owned()), ..self }
    }

    pub fn at_most(self, ceiling: Severity) -> Self {
        Self { ceiling: self.ceiling.min(ceiling), ..self }
    }

    /// Drops it to a note when the reference breaks or removes the same test.
    pub fn excused_if(mut self, reference_breaks_it: bool) -> Self {
        if reference_breaks_it {
            self.message.push_str(
                " The reference or a hidden file does not keep this test as it was either.",
            );
            self.ceiling = Severity::Note;
        }
        self
    }
}

/// ` (and 2 more)` for a total of three, and nothing for one.
pub fn and_more(total: usize) -> String {
    if total > 1 { format!(" (and {} more)", total - 1) } else { String::new() }
}
