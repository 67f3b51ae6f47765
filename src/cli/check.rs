//! `arena check`.

use anstyle::AnsiColor;

use super::{CliError, Exit, SandboxChoice, console, progress};
use crate::grade::{Duty, GradeError, Grader, Measure};
use crate::patch::FileEdit;
use crate::run::{self, Entry, RunError};
use crate::{config, text};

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
    for Entry { task, .. } in &entries {
        let (colour, verdict, details) = match run::prepare(task, &site, Measure::Afresh, &observer)
        {
            Ok(grader) => (AnsiColor::Green, "sound", describe(&grader).join("\n")),
            Err(GradeError::Unsound(flaws)) => {
                exit = if exit == Exit::Done { Exit::No } else { exit };
                (
                    AnsiColor::Red,
                    "unsound",
                    flaws.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
                )
            }
            Err(cause) => {
                let error = RunError::Task { task: task.name.clone(), cause };
                if crate::sandbox::is_interrupted() {
                    return Err(error.into());
                }
                console::complain(&error);
                exit = Exit::Refused;
                continue;
            }
        };
        let style = colour.on_default().bold();
        let details = console::printable_lines(&details).replace('\n', "\n  ");
        console::print(&format!("{}: {style}{verdict}{style:#}\n  {details}\n", task.name))?;
    }
    Ok(exit)
}

fn describe(grader: &Grader) -> Vec<String> {
    let baseline = grader.baseline();
    let mut lines = Vec::new();
    if let Some(existing) = &baseline.existing {
        lines.push(format!(
            "{} of {} pass on the base ({}, {}).",
            existing.ids().filter(|id| existing.passed(id)).count(),
            text::counted(existing.ids().count(), "existing test"),
            existing.runner,
            crate::report::duration(existing.elapsed.as_secs_f64()),
        ));
    }
    for (duty, heading) in [(Duty::ToFix, "to fix"), (Duty::ToKeep, "to keep")] {
        let tests = baseline.expected(duty);
        lines.push(format!(
            "{} {heading}{}",
            tests.len(),
            if tests.is_empty() { "." } else { ":" }
        ));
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
    lines.extend(grader.notes());
    lines
}
