//! What each regrade of a run changed.

use std::collections::BTreeSet;

use super::Topic;
use crate::record::{FindingName, GradeChange, Regrade, RegradedTask, Run, TestChange, TrialId};
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::text;

const MOST_ENVIRONMENT_LINES: usize = 20;

pub(super) const TOPIC: Topic = Topic {
    field: "regrades",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<Regrade>>,
    json: |run| super::unless_empty(&run.manifest.regrades),
    sections,
};

/// The latest in full, and a line for each earlier one.
fn sections(run: &Run) -> Vec<Section> {
    let Some((latest, earlier)) = run.manifest.regrades.split_last() else { return Vec::new() };
    let mut section = section(latest, run.manifest.tasks.len() > 1);
    section.blocks.extend(earlier.iter().rev().map(|regrade| {
        Block::Note(format!("Regrade {}, {}: {}", regrade.number, regrade.at, tally(regrade)))
    }));
    vec![section]
}

pub fn section(regrade: &Regrade, names_tasks: bool) -> Section {
    let mut blocks = vec![Block::Text(tally(regrade))];
    let keys: BTreeSet<_> = regrade.tasks.iter().flat_map(|task| &task.changed_keys).collect();
    if !keys.is_empty() {
        let keys: Vec<_> = keys.into_iter().map(|key| format!("`{key}`")).collect();
        let tasks = regrade.tasks.iter().filter(|task| !task.changed_keys.is_empty());
        let tasks: Vec<_> = tasks.map(|task| &task.task).collect();
        blocks.push(Block::Text(format!("New in {}: {}.", text::some_of(&tasks), keys.join(", "))));
    }
    blocks.extend(changes(&regrade.tasks, names_tasks, ["before", "now"]));
    blocks.push(Block::Note(format!(
        "The earlier grades and hidden tests are in the run's folder `earlier-grades/{}`.",
        regrade.number
    )));
    Section { title: format!("Regraded at {}", regrade.at), task: None, blocks }
}

fn tally(regrade: &Regrade) -> String {
    let trials = regrade.tasks.iter().map(|task| task.trials).sum();
    let changes = regrade.tasks.iter().flat_map(|task| &task.changes);
    let (verdicts, others): (Vec<_>, Vec<_>) =
        changes.partition(|change| change.verdict != change.verdict_before);
    let trials = text::counted(trials, "trial");
    match (verdicts.len(), others.len()) {
        (0, 0) => format!("Of {trials}, none changed."),
        (verdicts, 0) => format!("Of {trials}, {verdicts} got another verdict."),
        (verdicts, others) => format!(
            "Of {trials}, {verdicts} got another verdict, and {others} the same one from other \
             tests or findings."
        ),
    }
}

/// The verdicts side by side, what lies behind each change, and how the environment differs.
pub fn changes(tasks: &[RegradedTask], names_tasks: bool, sides: [&str; 2]) -> Vec<Block> {
    let all =
        tasks.iter().flat_map(|task| task.changes.iter().map(|it| (it.trial(&task.task), it)));
    let all: Vec<(TrialId, &GradeChange)> = all.collect();
    let has_attempts = all.iter().any(|(id, _)| id.attempt > 1);
    let label = |id: &TrialId| {
        let task = if names_tasks { format!("{}/", id.task) } else { String::new() };
        let attempt = if has_attempts { format!("@{}", id.attempt) } else { String::new() };
        format!("{task}{}{attempt}", id.contestant)
    };
    let row = |(id, change): &(TrialId, &GradeChange)| {
        let name = Cell { trial: Some(id.clone()), ..Cell::plain(label(id)) };
        vec![name, verdict(&change.verdict_before), verdict(&change.verdict)]
    };
    let mut blocks = Vec::new();
    if !all.is_empty() {
        let header = ["trial", sides[0], sides[1]].map(str::to_owned).into();
        blocks.push(Block::Table(Table { header, rows: all.iter().map(row).collect() }));
    }
    let causes = all.iter().flat_map(|(id, change)| {
        let label = label(id);
        causes(change).into_iter().map(move |cause| format!("{label}: {cause}"))
    });
    let causes: Vec<_> = causes.collect();
    blocks.extend((!causes.is_empty()).then_some(Block::List(causes)));
    blocks.extend(environment(tasks.iter().flat_map(|task| &task.environment)));
    blocks
}

/// Tasks share a machine, so a difference is given once.
pub fn environment<'a>(differences: impl Iterator<Item = &'a String>) -> Vec<Block> {
    let mut seen = BTreeSet::new();
    let mut lines: Vec<String> = differences.filter(|line| seen.insert(*line)).cloned().collect();
    if lines.is_empty() {
        return Vec::new();
    }
    let more = lines.split_off(lines.len().min(MOST_ENVIRONMENT_LINES)).len();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    vec![Block::Text("The environment differs:".to_owned()), Block::List(lines)]
}

fn verdict(name: &str) -> Cell {
    let tone = match name {
        "clean" => Tone::Good,
        "review" => Tone::Doubtful,
        "damaged" | "failed" => Tone::Bad,
        _ => Tone::Faint,
    };
    Cell::toned(name, tone)
}

fn causes(change: &GradeChange) -> Vec<String> {
    let fates = [
        ((Some(true), Some(false)), "now failing"),
        ((None, Some(false)), "new and failing"),
        ((Some(false), Some(true)), "now passing"),
        ((None, Some(true)), "new and passing"),
        ((Some(false), None), "was failing, and is gone"),
        ((Some(true), None), "was passing, and is gone"),
    ];
    let tests = fates.map(|(fate, what)| {
        let has_it = |test: &&TestChange| (test.passed_before, test.passed) == fate;
        let names = change.tests.iter().filter(has_it).map(|test| format!("`{}`", test.name));
        (what, names.collect::<Vec<_>>())
    });
    let others = [
        ("new finding", change.new_findings.iter().map(finding).collect()),
        ("finding gone", change.dropped_findings.iter().map(finding).collect()),
        ("changed by only one side", change.files.iter().map(|it| format!("`{it}`")).collect()),
    ];
    let all = tests.into_iter().chain(others).filter(|(_, names)| !names.is_empty());
    all.map(|(what, names)| format!("{what}: {}", text::some_of(&names))).collect()
}

fn finding(finding: &FindingName) -> String {
    let about = finding.subject.as_ref().or(finding.path.as_ref());
    let about = about.map(|about| format!(" on `{about}`")).unwrap_or_default();
    format!("{} ({}){about}", finding.rule, finding.severity)
}
