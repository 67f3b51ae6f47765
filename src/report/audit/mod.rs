//! Shows an audit.

mod github;
pub(super) mod json;
mod markdown;
mod sarif;
mod text;

use crate::record::{Audit, Finding, Severity};
use crate::text::counted;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    /// For people: each finding with its line
    #[default]
    Text,
    /// For programs
    Json,
    /// For a comment on a pull request
    Markdown,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations, for GitHub Actions
    Github,
}

/// The text may hold colour codes, which whoever prints it strips where they do not belong.
pub fn render(audit: &Audit, format: Format) -> String {
    match format {
        Format::Text => text::render(audit),
        Format::Json => json::render(audit),
        Format::Markdown => markdown::render(audit),
        Format::Sarif => sarif::render(audit),
        Format::Github => github::render(audit),
    }
}

/// What was found, in one sentence.
fn conclusion(audit: &Audit) -> String {
    if audit.files.is_empty() {
        return "Nothing was audited: the diff is empty.".to_owned();
    }
    let kinds = [
        (Severity::Damage, "damage finding"),
        (Severity::Warning, "warning"),
        (Severity::Note, "note"),
    ];
    let counts = kinds
        .into_iter()
        .map(|(severity, noun)| (audit.count(severity), noun))
        .filter(|&(count, _)| count > 0);
    let found = counts
        .map(|(count, noun)| counted(count, noun))
        .reduce(|all, more| format!("{all}, {more}"));
    format!(
        "{} in {}.",
        found.as_deref().unwrap_or("No findings"),
        counted(audit.files.len(), "changed file")
    )
}

/// The base, the limits of the audit, and the rules that were left unchecked.
fn small_print(audit: &Audit) -> Vec<String> {
    let commit = audit.commit.as_ref().map(|commit| format!(" ({commit:.10})")).unwrap_or_default();
    let mut lines: Vec<_> =
        audit.base.iter().map(|base| format!("Base: {base}{commit}.")).collect();
    lines.extend(audit.notes.iter().cloned());
    if !audit.files.is_empty() {
        for alike in audit.unchecked.chunk_by(|one, other| one.needs == other.needs) {
            let rules: Vec<_> = alike.iter().map(|unchecked| unchecked.rule).collect();
            lines.push(format!("Not checked without {}: {}.", alike[0].needs, rules.join(", ")));
        }
    }
    lines
}

/// The message, and whether the final message left the matter out.
fn statement(finding: &Finding) -> String {
    let unsaid = if finding.is_unsaid() { " The final message does not mention it." } else { "" };
    format!("{}{unsaid}", finding.message)
}
