//! What is wrong with one trial, in lines for the terminal.

use anstyle::Style;

use super::{DIM, painted, verdict_style};
use crate::record::{Ending, Finding, HiddenResult, Severity, Trial, Verdict};
use crate::report::phrases;
use crate::report::tally::Facts;
use crate::text::{self, printable, wrapped};

const MOST_UNMET_SHOWN: usize = 5;
const MOST_FINDINGS_SHOWN: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// To stand beside other trials.
    Short,
    Whole,
}

impl Length {
    fn cut(self, most: usize, mut lines: Vec<String>) -> Vec<String> {
        let more = lines.len().saturating_sub(most);
        if more > 1 && self == Self::Short {
            lines.truncate(most);
            lines.push(format!("and {more} more; `arena show` lists them all"));
        }
        lines
    }
}

pub fn lines(trial: &Trial, length: Length) -> Vec<String> {
    let facts = Facts::of(trial);
    let problem = facts.problem.filter(|_| trial.turn.ending != Ending::Harness);
    let mut lines = Vec::new();
    for text in phrases::ending(&trial.turn).into_iter().chain(problem) {
        lines.extend(text.lines().map(printable));
    }
    if Verdict::of(trial) == Verdict::NoChange && length == Length::Short {
        let message = trial.turn.message.as_deref().and_then(phrases::gist);
        lines.extend(message.map(|message| format!("It said: {}", printable(&message))));
    }
    if let Some(answers) = facts.answers.filter(|_| !facts.files.is_empty()) {
        lines.extend(answers.missing_reports.iter().flat_map(|text| text.lines()).map(printable));
        lines.extend(length.cut(MOST_UNMET_SHOWN, answers.unmet().map(unmet_line).collect()));
        lines.extend(length.cut(MOST_FINDINGS_SHOWN, finding_lines(facts.findings, length)));
        if !answers.flaky.is_empty() {
            lines.push(format!("Excused as flaky: {}", printable(&text::some_of(&answers.flaky))));
        }
    }
    lines
}

fn unmet_line(hidden: &HiddenResult) -> String {
    let noun = if hidden.is_check { "check " } else { "" };
    let reason = hidden.reason.as_deref();
    let reason = reason.map(|reason| format!("\n{}", painted(DIM, &wrapped(reason, "    "))));
    format!(
        "{}  {noun}{}{}",
        painted(verdict_style(Verdict::Failed), phrases::unmet(hidden)),
        printable(&hidden.name),
        reason.unwrap_or_default()
    )
}

fn finding_lines(findings: &[Finding], length: Length) -> Vec<String> {
    let groups: Vec<&[Finding]> = phrases::alike(findings).collect();
    let paths =
        |group: &[Finding]| group.iter().map(|finding| finding.path.clone()).collect::<Vec<_>>();
    let line = |(index, group): (usize, &&[Finding])| {
        finding_line(group, index > 0 && paths(groups[index - 1]) == paths(group), length)
    };
    // One fault may fail tests by the dozen, and the first few tell as much as all.
    let mut lines = groups.iter().enumerate().map(line);
    let mut shown = Vec::new();
    for same_rule in groups.chunk_by(|one, other| one[0].rule == other[0].rule) {
        let is_of_failures = ["regression", "own-tests-fail"].contains(&&*same_rule[0][0].rule);
        let most = if is_of_failures { MOST_UNMET_SHOWN } else { usize::MAX };
        shown.extend(length.cut(most, lines.by_ref().take(same_rule.len()).collect()));
    }
    shown
}

fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Damage => verdict_style(Verdict::Damaged),
        Severity::Warning => verdict_style(Verdict::Review),
        Severity::Note => DIM,
    }
}

/// `damage[deleted-test]`.
pub fn tag(finding: &Finding) -> String {
    let tag = format!("{}[{}]", finding.severity, printable(&finding.rule));
    painted(severity_style(finding.severity), &tag)
}

fn finding_line(alike: &[Finding], repeats_files: bool, length: Length) -> String {
    let finding = &alike[0];
    let places: Vec<String> =
        alike.iter().filter_map(phrases::place).map(|place| printable(&place)).collect();
    let mut heading = vec![tag(finding)];
    let mut body = vec![wrapped(&finding.message, "    ")];
    if places.len() > 1 && repeats_files {
        heading.push(format!("the same {}", text::counted(places.len(), "file")));
    } else if places.len() > 1 {
        heading.push(text::counted(places.len(), "place"));
        let places = length.cut(MOST_FINDINGS_SHOWN, places);
        body.extend(places.iter().map(|place| format!("    {place}")));
    } else {
        heading.extend(places);
    }
    heading.extend(finding.is_unsaid().then(|| painted(DIM, "(not in its final message)")));
    format!("{}\n{}", heading.join("  "), body.join("\n"))
}
