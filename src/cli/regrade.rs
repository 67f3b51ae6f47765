//! `arena regrade`.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use super::{CliError, Exit, SandboxChoice, console, path, progress, report};
use crate::record::{Run, Verdict};
use crate::report::regrade::{checked, regraded};
use crate::run::Resumption;
use crate::run::regrade::{self, Checked, Regrading};
use crate::store::RunFolder;
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// Grade against the run's own frozen files, and write nothing. Exits with 1 if a grade
    /// differs, and with 3 if that cannot be told
    #[arg(long)]
    check: bool,
    /// What confines the tests [default: the run's own]
    #[arg(long, value_enum)]
    sandbox: Option<SandboxChoice>,
    /// How many trials are graded at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = RunFolder::find(arguments.run.as_deref())?;
    if arguments.check { check(arguments, &folder) } else { replace(arguments, &folder) }
}

fn replace(arguments: &Arguments, folder: &RunFolder) -> Result<Exit, CliError> {
    let _lock = folder.lock()?;
    let run = report::load(folder, "Leaving a trial to `arena resume`")?;
    let own = Resumption::read(folder)?.terms.origin.sandbox;
    let sandbox = arguments.sandbox.map_or(own, SandboxChoice::kind);
    let outcome = {
        let regrading = Regrading { folder, jobs: arguments.jobs, observer: &progress::observer() };
        regrade::regrade(&regrading, &run, sandbox, &super::vocabulary())
    };
    let outcome = outcome.inspect_err(|_| {
        if sandbox::is_interrupted() {
            console::say("No grade was replaced. The same command goes on from here.");
        }
    })?;

    match &outcome.regrade {
        Some(regrade) => console::print(&regraded(&run, regrade))?,
        None if outcome.broken.is_empty() => console::say("The run has no patch to grade."),
        None => {}
    }
    for (trial, reason) in &outcome.broken {
        console::complain(&format!("grading {trial} broke: {reason}"));
    }
    let mut kept: Vec<_> = outcome.broken.iter().map(|(trial, _)| &trial.task).collect();
    kept.dedup();
    if !kept.is_empty() {
        console::say(&format!(
            "All the earlier grades and hidden tests of {} stay. Mend the cause, and regrade again.",
            text::some_of(&kept)
        ));
    }
    let unfinished = unfinished(&folder.load()?.0);
    if unfinished > 0 {
        let trials = text::counted(unfinished, "unfinished trial");
        console::say(&format!("`arena resume` goes on with {trials}."));
    }
    Ok(if kept.is_empty() && unfinished == 0 { Exit::Done } else { Exit::Incomplete })
}

fn unfinished(run: &Run) -> usize {
    run.missing().len() + run.trials.iter().filter(|it| Verdict::of(it) == Verdict::Error).count()
}

fn check(arguments: &Arguments, folder: &RunFolder) -> Result<Exit, CliError> {
    let run = folder.load_at_rest()?;
    let resumption = Resumption::read(folder)?;
    let sandbox = arguments.sandbox.map_or(resumption.terms.origin.sandbox, SandboxChoice::kind);
    let entries = resumption.graded_entries()?;
    let site = resumption.site(&entries, sandbox)?;
    let outcome = {
        let regrading = Regrading { folder, jobs: arguments.jobs, observer: &progress::observer() };
        regrade::check(&regrading, &run, (&entries, &site), &BTreeMap::new())?
    };
    conclude(&outcome)
}

fn conclude(outcome: &Checked) -> Result<Exit, CliError> {
    let confirmed = text::counted(outcome.confirmed, "grade");
    let (exit, headline) = if outcome.differs() {
        (Exit::No, format!("The run does not check out. Confirmed: {confirmed}."))
    } else if !outcome.doubts.is_empty() {
        (Exit::Incomplete, format!("The run could not be fully checked. Confirmed: {confirmed}."))
    } else if outcome.confirmed == 0 && outcome.answers > 0 {
        (Exit::Done, "The run has only answers, so no grade can differ.".to_owned())
    } else if outcome.confirmed == 0 {
        (Exit::Incomplete, "The run has no grade that could be checked.".to_owned())
    } else {
        (Exit::Done, format!("The run checks out. Confirmed: {confirmed}."))
    };
    let lists = [
        ("Altered:", &outcome.altered[..]),
        ("Not checked:", &outcome.doubts),
        ("Notes:", &outcome.notes),
    ];
    console::print(&checked(&headline, &outcome.tasks, &lists))?;
    if let Some(logs) = &outcome.logs {
        console::say(&format!("The tests' output is in {}", logs.display()));
    }
    Ok(exit)
}
