//! An audit as workflow commands, which GitHub Actions shows beside the diff.

use crate::record::{Audit, Citation, Severity};
use crate::text::printable;

pub fn render(audit: &Audit) -> String {
    // The prefix keeps someone's text from starting a line, where it could be a command.
    let summary = [super::conclusion(audit)]
        .into_iter()
        .chain(super::small_print(audit))
        .map(|line| format!("arena: {}", data(&line)));
    audit.findings.iter().map(annotation).chain(summary).map(|line| line + "\n").collect()
}

fn annotation(Citation { finding, patched_path, patched_line, .. }: &Citation) -> String {
    let command = match finding.severity {
        Severity::Damage => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let file = patched_path.iter().map(|path| format!("file={}", property(path)));
    let line = patched_line.iter().map(|line| format!("line={line}"));
    let properties: Vec<_> =
        file.chain(line).chain([format!("title={}", property(&finding.rule))]).collect();
    format!("::{command} {}::{}", properties.join(","), data(&super::statement(finding)))
}

/// The runner still obeys its older `##[command]` form anywhere in a line.
fn data(text: &str) -> String {
    printable(
        &text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## ["),
    )
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
