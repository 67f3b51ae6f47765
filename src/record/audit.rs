//! The result of auditing one diff outside a run.

use super::{Finding, Severity};

pub struct Audit {
    /// What the diff was taken against, in words. Unset for a bare patch.
    pub base: Option<String>,
    pub commit: Option<String>,
    /// The paths that the diff changes.
    pub files: Vec<String>,
    pub findings: Vec<Citation>,
    /// The rules that were checked, and that are not switched off.
    pub checked: Vec<RuleSummary>,
    pub unchecked: Vec<Unchecked>,
    /// What a reader must know before trusting the result.
    pub notes: Vec<String>,
}

/// A finding with the line that it points at.
pub struct Citation {
    pub finding: Finding,
    pub source_line: Option<String>,
    /// The nearest place in the patched tree, which is all that a code review page can point at.
    pub patched_path: Option<String>,
    pub patched_line: Option<usize>,
}

pub struct RuleSummary {
    pub id: &'static str,
    pub severity: Severity,
    pub what: &'static str,
    pub why: &'static str,
}

pub struct Unchecked {
    pub rule: &'static str,
    /// The evidence that was missing, as it would follow the word "needs".
    pub needs: &'static str,
}

impl RuleSummary {
    pub fn first_sentence(&self) -> &'static str {
        self.what.split_inclusive(". ").next().unwrap_or_default().trim_end()
    }
}

impl Audit {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|citation| citation.finding.severity == severity).count()
    }

    pub fn heaviest(&self) -> Option<Severity> {
        self.findings.iter().map(|citation| citation.finding.severity).max()
    }
}
