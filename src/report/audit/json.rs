//! An audit for programs. Fields may be added, and none is ever removed or given a new meaning.

use schemars::JsonSchema;
use serde::Serialize;

use crate::record::{Audit, Finding, JSON_FORMAT};

/// What `arena audit --format json` prints. Later versions may add fields and values.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Audit")]
pub struct Report<'a> {
    format: u32,
    findings: Vec<&'a Finding>,
    unchecked: Vec<&'a str>,
    base: Option<&'a str>,
    files: &'a [String],
    notes: Vec<String>,
}

pub fn render(audit: &Audit) -> String {
    let is_empty = audit.files.is_empty();
    crate::report::to_json(&Report {
        format: JSON_FORMAT,
        findings: audit.findings.iter().map(|citation| &citation.finding).collect(),
        unchecked: audit.unchecked.iter().map(|unchecked| unchecked.rule).collect(),
        base: audit.commit.as_deref(),
        files: &audit.files,
        notes: is_empty
            .then(|| super::conclusion(audit))
            .into_iter()
            .chain(super::small_print(audit))
            .collect(),
    })
}
