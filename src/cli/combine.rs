//! `arena combine`.

use std::path::PathBuf;

use super::run::Flags;
use super::{CliError, Exit, path, progress, report};
use crate::config::{ConfigError, Task};
use crate::run::RoundOne;
use crate::store::{RunFolder, StoreError};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of round one [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let (folder, flags) = (&RunFolder::find(arguments.run.as_deref())?, &arguments.flags);
    let run = &report::load(folder, "Leaving out a trial")?;
    if run.is_live {
        return Err(StoreError::InUse(folder.path().to_owned()).into());
    }
    let round_one = RoundOne { folder, run };
    let mut tasks = round_one.tasks(&progress::observer())?;
    if tasks.is_empty() {
        return Err(ConfigError::Usage(format!(
            "the run in {} has no patch to combine. Name one in which some contestant changed a file.",
            folder.path().display()
        ))
        .into());
    }
    for task in &mut tasks {
        // A run does not keep the task's own lineup, which counts where no flag gives one.
        if let Ok(today) = Task::load(&task.file, &super::vocabulary()) {
            task.contestants = today.contestants;
        }
    }
    let (entries, terms) = flags.read(tasks)?;
    flags.start(terms, |terms, observer| {
        round_one.plan(
            entries,
            flags.sandbox.kind(),
            flags.attempts,
            terms,
            flags.out.as_deref(),
            observer,
        )
    })
}
