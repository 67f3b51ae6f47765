//! An audit for people: findings with their lines, as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::Style;

use crate::record::{Audit, Citation, Finding, Severity};
use crate::text::{counted, printable, shorten, wrapped};

/// Beyond this many findings of one rule in one file, the rest are only named.
const MOST_QUOTED: usize = 5;
const LONGEST_LINE: usize = 200;

pub fn render(audit: &Audit) -> String {
    let mut groups: Vec<Vec<&Citation>> = Vec::new();
    for citation in &audit.findings {
        match groups.iter_mut().find(|group| folds_with(&group[0].finding, &citation.finding)) {
            Some(group) => group.push(citation),
            None => groups.push(vec![citation]),
        }
    }
    let mut blocks: Vec<String> =
        groups.iter().map(|group| Renderer::styled().render(&[diagnostic(group)])).collect();
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let small_print = super::small_print(audit)
        .into_iter()
        .map(|line| format!("\n{dim}{}{dim:#}", printable(&line)));
    blocks.push(
        [format!("{bold}{}{bold:#}", super::conclusion(audit))]
            .into_iter()
            .chain(small_print)
            .collect(),
    );
    blocks.join("\n\n") + "\n"
}

/// One rule's findings fold together where they share a file, or differ in nothing but the file.
fn folds_with(one: &Finding, other: &Finding) -> bool {
    let is_alike = match (one.line, other.line) {
        (Some(_), Some(_)) => one.path == other.path && one.in_base == other.in_base,
        (None, None) => one.message == other.message && one.is_unsaid() == other.is_unsaid(),
        _ => false,
    };
    is_alike && one.rule == other.rule && one.severity == other.severity
}

fn diagnostic<'a>(group: &[&'a Citation]) -> Group<'a> {
    let first = &group[0].finding;
    let level = match first.severity {
        Severity::Damage => Level::ERROR.with_name("damage"),
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let is_folded = group.len() > 1 && first.line.is_some();
    let title = if is_folded {
        format!("{} in one file", counted(group.len(), "finding"))
    } else {
        printable(&first.message)
    };
    let mut diagnostic = Group::with_title(level.primary_title(title).id(first.rule.as_str()));

    let (quoted, rest) =
        group.split_at(if is_folded { group.len().min(MOST_QUOTED) } else { group.len() });
    let mut remarks = Vec::new();
    for Citation { finding, source_line, .. } in quoted {
        let Some(path) = finding.path.as_deref().map(printable) else { continue };
        let label = is_folded.then(|| printable(&finding.message));
        diagnostic = if let Some((line, text)) = finding.line.zip(source_line.as_deref()) {
            let text = shorten(&printable(text.trim_end()), LONGEST_LINE);
            let span = text.len() - text.trim_start().len()..text.len();
            diagnostic.element(
                Snippet::source(text)
                    .path(path)
                    .line_start(line)
                    .annotation(AnnotationKind::Primary.span(span).label(label)),
            )
        } else {
            remarks.extend(label);
            let origin = Origin::path(path);
            diagnostic.element(if let Some(line) = finding.line {
                origin.line(line)
            } else {
                origin
            })
        };
    }
    if !rest.is_empty() {
        remarks.push(wrapped(&format!("and {} more: {}", rest.len(), names(rest)), ""));
    }
    if first.in_base && first.line.is_some() {
        remarks.push("shown as it was before the patch".to_owned());
    }
    match group.iter().filter(|citation| citation.finding.is_unsaid()).count() {
        0 => {}
        1 if group.len() == 1 => remarks.push("the final message does not mention it".to_owned()),
        unsaid => remarks.push(format!("the final message does not mention {unsaid} of these")),
    }
    diagnostic.elements(remarks.into_iter().map(|remark| Level::NOTE.message(remark)))
}

/// Each finding's subject and line.
fn names(citations: &[&Citation]) -> String {
    let name = |Citation { finding, .. }: &&Citation| {
        format!(
            "{}:{}",
            finding.subject.as_deref().unwrap_or("line"),
            finding.line.unwrap_or_default()
        )
    };
    citations.iter().map(name).collect::<Vec<_>>().join(", ")
}
