//! `arena regrade`.

use std::num::NonZero;
use std::path::PathBuf;

use super::bundled::{Granted, Readable};
use super::{CliError, Exit, SandboxChoice, console, path, progress, report};
use crate::interop::bundle::BundleError;
use crate::record::{Run, Verdict};
use crate::report::regrade::{checked, regraded};
use crate::run::regrade::{self, Checked, Regrading};
use crate::run::{self, Resumption};
use crate::store::RunFolder;
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder, or with --check a bundle [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// Grade against the run's own frozen files, and write nothing. Exits with 1 if a grade
    /// differs, and with 3 if that cannot be told
    #[arg(long)]
    check: bool,
    /// What confines the tests [default: the run's own; for a bundle, auto]
    #[arg(long, value_enum)]
    sandbox: Option<SandboxChoice>,
    /// How many trials are graded at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    granted: Granted,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    if arguments.check { check(arguments) } else { replace(arguments) }
}

fn replace(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = &RunFolder::find(arguments.run.as_deref())?;
    let lock = folder.lock()?;
    arguments.granted.expect_none()?;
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
    drop(lock);
    let (run, _) = folder.load()?;
    super::page::refresh(folder, &run);
    let unfinished = unfinished(&run);
    if unfinished > 0 {
        let trials = text::counted(unfinished, "unfinished trial");
        console::say(&format!("`arena resume` goes on with {trials}."));
    }
    Ok(if kept.is_empty() && unfinished == 0 { Exit::Done } else { Exit::Incomplete })
}

fn unfinished(run: &Run) -> usize {
    run.missing().len() + run.trials.iter().filter(|it| Verdict::of(it) == Verdict::Error).count()
}

fn check(arguments: &Arguments) -> Result<Exit, CliError> {
    let readable = match Readable::find(arguments.run.as_deref()) {
        Ok(readable) => readable,
        Err(error) => {
            let Some(BundleError::Altered { changes, .. }) = error.downcast_ref() else {
                return Err(error);
            };
            let headline = "The bundle does not check out: it was altered after it was made.";
            console::print(&checked(headline, &[], &[("Altered:", changes)]))?;
            return Ok(Exit::No);
        }
    };
    let run = readable.load_at_rest()?;
    let (entries, site) = match &readable {
        Readable::Bundle(bundle) => {
            let entries = bundle.graded_entries(&arguments.granted.grants()?)?;
            let sandbox = arguments.sandbox.and_then(SandboxChoice::kind);
            let mut site = run::site_for(&entries, sandbox, None)?;
            site.repositories.extend(bundle.secrets());
            (entries, site)
        }
        Readable::Folder(folder) => {
            arguments.granted.expect_none()?;
            let resumption = Resumption::read(folder)?;
            let own = resumption.terms.origin.sandbox;
            let entries = resumption.graded_entries()?;
            let sandbox = arguments.sandbox.map_or(own, SandboxChoice::kind);
            let site = resumption.site(&entries, sandbox)?;
            (entries, site)
        }
    };
    let outcome = {
        let (folder, jobs) = (&*readable, arguments.jobs);
        let regrading = Regrading { folder, jobs, observer: &progress::observer() };
        regrade::check(&regrading, &run, &entries, &site)?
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
