//! `arena show`.

use std::path::PathBuf;

use super::bundled::Readable;
use super::{CliError, Exit, console, path};
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// [TASK/]CONTESTANT[@ATTEMPT]
    trial: String,
    /// A run's folder, or a bundle [default: the latest under runs/]
    #[arg(long, value_parser = path())]
    run: Option<PathBuf>,
    /// Show what the agent said and did, step by step, in place of its results
    #[arg(long)]
    transcript: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the trial {0} has no transcript. A saved patch has none, nor has an agent that never started."
)]
struct NoTranscript(crate::record::TrialId);

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let run = Readable::find(arguments.run.as_deref())?;
    let trial = run.find_trial(&arguments.trial)?;
    let folder = run.trial(&trial.id);
    if arguments.transcript {
        let trajectory = folder.trajectory().ok_or(NoTranscript(trial.id))?;
        console::print(&report::trial::transcript(&trajectory))?;
        return Ok(Exit::Done);
    }
    let patch = match folder.patch() {
        Err(error) if error.cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        patch => patch?,
    };
    let records = super::report::load(&run, "Passing over a file")?;
    console::print(&report::trial::render(&records, &trial, &patch))?;
    let place = run.describe(folder.path());
    let files = if trial.is_of_question() { "files" } else { "patch, transcript and test logs" };
    console::say(&format!("Its {files} are in {place}"));
    Ok(Exit::Done)
}
