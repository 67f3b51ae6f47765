//! An audit as SARIF 2.1.0.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::record::{Audit, Citation, RuleSummary, Severity};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn render(audit: &Audit) -> String {
    let notes = [super::conclusion(audit)].into_iter().chain(super::small_print(audit));
    let notes: Vec<_> =
        notes.map(|note| json!({"level": "note", "message": message(&note)})).collect();
    crate::report::to_json(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "arena",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": audit.checked.iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notes}],
            "results": audit.findings.iter().map(|citation| result(audit, citation)).collect::<Vec<_>>(),
        }],
    }))
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Damage => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}

fn rule(rule: &RuleSummary) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.first_sentence()},
        "fullDescription": {"text": rule.what},
        "help": {"text": rule.why},
        "defaultConfiguration": {"level": level(rule.severity)},
    })
}

fn result(audit: &Audit, Citation { finding, patched_path, patched_line, .. }: &Citation) -> Value {
    // GitHub refuses a result with no place, so one about the whole patch goes on its first file.
    let location = patched_path.as_ref().or(audit.files.first()).map(|path| {
        json!({"physicalLocation": {
            "artifactLocation": {"uri": uri(path), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": patched_line.unwrap_or(1)},
        }})
    });
    json!({
        "ruleId": finding.rule,
        "level": level(finding.severity),
        "message": message(&super::statement(finding)),
        "locations": location.as_slice(),
    })
}

/// Square brackets would be read as a link, and single braces as a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

fn uri(path: &str) -> String {
    path.bytes().fold(String::new(), |mut uri, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
        uri
    })
}
