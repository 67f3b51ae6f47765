//! `arena resume`.

use std::path::PathBuf;

use super::run::{Pace, conclude, print_results};
use super::{CliError, Exit, SandboxChoice, console, page, path, progress, report};
use crate::config::LineupFile;
use crate::record::Verdict;
use crate::run::{Executor, ExecutorKind, Outcome, Resumption};
use crate::store::RunFolder;

const NOTHING_LEFT: &str = "Every trial has its verdict, so there is nothing to resume.";

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// Take the contestants' `env` values, and the `limits`, from this file
    #[arg(long, value_name = "FILE", value_parser = path())]
    lineup: Option<PathBuf>,
    /// What confines the agents and the tests [default: the run's own]
    #[arg(long, value_enum)]
    sandbox: Option<SandboxChoice>,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    place: super::slurm::Place,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = RunFolder::find(arguments.run.as_deref())?;
    let lock = folder.lock_beside_jobs()?;
    let run = report::load(&folder, "Mending a trial")?;
    let lineup = arguments.lineup.as_deref().map(LineupFile::read).transpose()?;
    let has_errors = run.trials.iter().any(|trial| Verdict::of(trial) == Verdict::Error);
    if run.missing().is_empty() && !has_errors {
        console::say(NOTHING_LEFT);
        let printed = print_results(&folder, &run);
        page::refresh_if_stale(&folder, &run);
        return Ok(printed
            .inspect_err(|it| console::complain(it))
            .map_or(Exit::Incomplete, |()| Exit::Done));
    }
    drop(run);
    let mut resumption = Resumption::read(&folder)?;
    let terms = &mut resumption.terms;
    arguments.place.apply_to(terms)?;
    arguments.pace.apply_to(terms);
    if terms.executor == ExecutorKind::Local {
        folder.expect_no_jobs()?;
    }
    if let Some(lineup) = &lineup {
        lineup.update_limits(&mut terms.limits)?;
    }
    let sandbox = arguments.sandbox.map_or(terms.origin.sandbox, SandboxChoice::kind);
    let executor = Executor::ready(terms, lineup.as_ref().map(LineupFile::path))?;

    let observer = progress::observer();
    let outcome = if let Some(plan) = resumption.plan(sandbox, lineup.as_ref(), &observer)? {
        executor.execute(plan, &folder, &observer)
    } else {
        console::say(NOTHING_LEFT);
        Outcome::default()
    };
    drop((observer, lock));
    conclude(&folder, &outcome)
}
