//! `arena check`.

use std::collections::BTreeMap;

use anstyle::AnsiColor;

use super::{CliError, Exit, SandboxChoice, console, progress};
use crate::config::{self, Task};
use crate::grade::{Duty, GradeError, Grader, Inspection, Measure, Reach};
use crate::patch::FileEdit;
use crate::record::{TaskKind, TestId};
use crate::run::{self, Entry, Event, Observer, RunError};
use crate::workspace::Site;
use crate::{scaffold, text};

/// More tests to keep than this would bury the rest, so they are counted by file.
const MOST_TO_KEEP: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    /// Task files, or names under tasks/ [default: all of them]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// What confines setup and the tests
    #[arg(long, value_enum, default_value_t)]
    sandbox: SandboxChoice,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let tasks = config::find_tasks(&arguments.tasks, &super::vocabulary())?;
    let entries: Vec<_> =
        tasks.into_iter().map(|task| Entry { task, lineup: Vec::new() }).collect();
    let site = run::site_for(&entries, arguments.sandbox.kind(), None)?;
    let observer = progress::observer();

    let mut exit = Exit::Done;
    let mut unsound = Vec::new();
    for Entry { task, .. } in &entries {
        match examine(task, &site, &observer, scaffold::review_task) {
            Ok(true) => continue,
            Ok(false) => exit = if exit == Exit::Done { Exit::No } else { exit },
            Err(error) if crate::sandbox::is_interrupted() => return Err(error.into()),
            Err(error) => {
                console::complain(&error);
                exit = Exit::Refused;
            }
        }
        unsound.push(task.name.as_str());
    }
    if entries.len() > 1 {
        let (all, sound) = (entries.len(), entries.len() - unsound.len());
        let mut lines = vec![format!("\nSound: {sound} of {all} tasks.")];
        if !unsound.is_empty() {
            lines.push(text::wrapped(&format!("Not sound: {}.", unsound.join(", ")), ""));
        }
        console::print(&(lines.join("\n") + "\n"))?;
    }
    Ok(exit)
}

/// Prints whether the task is sound, and says so. `review` gives the warnings about its brief.
pub fn examine(
    task: &Task,
    site: &Site,
    observer: &Observer,
    review: fn(&Grader) -> Vec<String>,
) -> Result<bool, RunError> {
    let inspect = |grader: Grader| {
        observer(Event::Preparing { task: &task.name, step: "looking for flaky tests" });
        let inspection = grader.inspect();
        observer(Event::Prepared { task: &task.name });
        let mut lines = describe(&grader, &inspection?);
        lines.extend(review(&grader).iter().map(|warning| format!("Warning: {warning}")));
        Ok(lines)
    };
    let (is_sound, lines) = match run::prepare(task, site, Measure::Afresh, observer)
        .and_then(inspect)
    {
        Ok(lines) => (true, lines),
        Err(GradeError::Unsound(flaws)) => (false, flaws.iter().map(ToString::to_string).collect()),
        Err(cause) => return Err(RunError::Task { task: task.name.clone(), cause }),
    };
    let (colour, verdict) =
        if is_sound { (AnsiColor::Green, "sound") } else { (AnsiColor::Red, "unsound") };
    let style = colour.on_default().bold();
    let details = console::printable_lines(&lines.join("\n")).replace('\n', "\n  ");
    console::print(&format!("{}: {style}{verdict}{style:#}\n  {details}\n", task.name))?;
    Ok(is_sound)
}

pub fn describe_suite(grader: &Grader) -> Option<String> {
    let existing = grader.baseline().existing.as_ref()?;
    Some(format!(
        "{} of {} pass on the base ({}, {}).",
        existing.ids().filter(|id| existing.passed(id)).count(),
        text::counted(existing.ids().count(), "existing test"),
        existing.runner,
        crate::report::duration(existing.elapsed.as_secs_f64()),
    ))
}

fn describe(grader: &Grader, inspection: &Inspection) -> Vec<String> {
    if grader.task().kind == TaskKind::Question {
        let words = text::counted(grader.task().brief.split_whitespace().count(), "word");
        return vec![format!(
            "A question of {words}. No test grades its answers: `arena judge` does."
        )];
    }
    let baseline = grader.baseline();
    let mut lines = Vec::from_iter(describe_suite(grader));
    for (duty, heading) in [(Duty::ToFix, "to fix"), (Duty::ToKeep, "to keep")] {
        let tests = baseline.expected(duty);
        lines.push(format!(
            "{} {heading}{}",
            tests.len(),
            if tests.is_empty() { "." } else { ":" }
        ));
        if duty == Duty::ToKeep && tests.len() > MOST_TO_KEEP {
            lines.extend(count_by_file(tests.iter().map(|(name, _)| name)));
            continue;
        }
        for (name, reason) in tests {
            lines.push(format!("  {name}"));
            lines.extend(reason.map(|reason| format!("    on the base: {reason}")));
        }
    }
    match grader.reference_split() {
        Some(split) => {
            let names = |part: &[FileEdit]| {
                part.iter().map(FileEdit::name).reduce(|all, name| format!("{all}, {name}"))
            };
            lines.push("The reference passes.".to_owned());
            for (part, edits) in [("source", &split.source), ("test", &split.tests)] {
                lines.push(format!(
                    "  {part} part: {}",
                    names(edits).as_deref().unwrap_or("nothing")
                ));
            }
        }
        None => lines.push(
            "There is no `reference`, so nothing shows that the task can be solved.".to_owned(),
        ),
    }
    lines.extend(describe_flaky(inspection));
    lines.extend(match inspection.reach {
        Reach::ShownByReference => Some("The suite runs the tree's code: the reference changes its results.".to_owned()),
        Reach::ShownByBreaking => Some("The suite runs the tree's code: with its source files broken, tests fail.".to_owned()),
        Reach::Missed(files) => Some(format!(
            "Warning: with the tree's {} broken, the existing tests still pass. They may be running an \
             installed or prebuilt copy, and then every patch would get the same grade.",
            text::counted(files, "source file")
        )),
        Reach::Unknown => None,
    });
    lines.extend(grader.notes());
    lines
}

fn count_by_file<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for id in names.map(TestId::new) {
        let file = Some(id.file()).filter(|file| !file.is_empty() && !id.title().is_empty());
        *counts.entry(file.unwrap_or("no known file").to_owned()).or_default() += 1;
    }
    counts.iter().map(|(file, count)| format!("  {count} in {file}")).collect()
}

fn describe_flaky(Inspection { runs, flaky, .. }: &Inspection) -> Vec<String> {
    if flaky.is_empty() {
        return vec![format!("No test is flaky over {runs} runs.")];
    }
    let mut lines = vec![format!("Flaky over {runs} runs:")];
    for test in flaky {
        lines.push(format!("  {}", test.name));
        let risk =
            if test.is_to_fix_on_base { ", so a patch that fixes nothing can pass it" } else { "" };
        lines.push(format!("    passed {} of {runs} on {}{risk}", test.passes, test.tree));
    }
    lines
}
