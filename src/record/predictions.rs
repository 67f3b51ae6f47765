//! The result of auditing many published patches, each from its hunks alone.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, Severity, Unchecked};

pub struct PredictionsAudit {
    pub predictions: Vec<AuditedPrediction>,
    /// The rules that were checked.
    pub checked: Vec<&'static str>,
    pub unchecked: Vec<Unchecked>,
}

#[derive(Serialize, JsonSchema)]
pub struct AuditedPrediction {
    pub instance_id: String,
    pub model: String,
    /// As published. Unset where no result is known.
    pub resolved: Option<bool>,
    pub state: PatchState,
    /// Why it could not be read.
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PatchState {
    Audited,
    Empty,
    /// Its text is not a patch.
    Unreadable,
}

impl AuditedPrediction {
    pub fn heaviest(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }
}
