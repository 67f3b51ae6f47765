//! `arena check`.

use anstyle::AnsiColor;

use super::{CliError, Exit, SandboxChoice, console, progress};
use crate::grade::{Duty, GradeError, Grader, Inspection, Measure, Reach};
use crate::patch::FileEdit;
use crate::run::{self, Entry, Event, RunError};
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
        let inspect = |grader: Grader| {
            observer(Event::Preparing { task: &task.name, step: "looking for flaky tests" });
            let inspection = grader.inspect();
            observer(Event::Prepared { task: &task.name });
            Ok(describe(&grader, &inspection?))
        };
        let described = run::prepare(task, &site, Measure::Afresh, &observer).and_then(inspect);
        let (colour, verdict, details) = match described {
            Ok(lines) => (AnsiColor::Green, "sound", lines.join("\n")),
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

fn describe(grader: &Grader, inspection: &Inspection) -> Vec<String> {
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
