//! `arena run`.

use std::num::NonZero;
use std::path::PathBuf;

use super::{CliError, Exit, SandboxChoice, console, progress, report};
use crate::config::{self, ConfigError, Contestant, Task, Vocabulary};
use crate::record::Verdict;
use crate::report::Format;
use crate::run::{self, Entry, Plan};
use crate::sandbox;
use crate::store::RunFolder;

#[derive(clap::Args)]
pub struct Arguments {
    /// Task files, or names under tasks/ [default: all of them]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// The contestants [default: the task's own, or else those in arena.yaml]
    #[arg(long, value_name = "FILE")]
    lineup: Option<PathBuf>,
    /// A built-in agent to run each --model with, in place of any lineup
    #[arg(long, requires = "model")]
    agent: Option<String>,
    /// One or more models for --agent
    #[arg(long, requires = "agent", num_args = 1..)]
    model: Vec<String>,
    /// How many times each contestant attempts each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    attempts: u32,
    /// How many agents work at once [default: all, as far as memory allows]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// How many more tries a trial gets after a rate limit or a fault of its provider
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u32,
    /// A new folder for the run [default: one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What confines the agents and the tests
    #[arg(long, value_enum, default_value_t)]
    sandbox: SandboxChoice,
}

pub async fn main(arguments: Arguments) -> Result<Exit, CliError> {
    let vocabulary = super::vocabulary();
    let mut entries = Vec::new();
    for task in config::find_tasks(&arguments.tasks, &vocabulary)? {
        entries.push(Entry { lineup: arguments.lineup_for(&task, &vocabulary)?, task });
    }
    let out = arguments.out.as_deref();
    out.map(RunFolder::expect_vacant).transpose()?;
    let site = run::site_for(&entries, arguments.sandbox.kind(), out)?;
    let observer = progress::observer();
    let plan =
        Plan::new(entries, &site, arguments.attempts, arguments.jobs.map(NonZero::get), &observer)?;
    let folder = plan.save(out)?;

    let executed = run::execute(plan, folder.clone(), observer).await;
    if let Err(error) = &executed {
        console::complain(error);
    }
    let run = report::load(&folder)?;
    let printed = console::print(&crate::report::render(&run, Format::Table));
    if let Err(error) = &printed {
        console::complain(error);
    }
    console::say(&format!("Patches, transcripts and logs are in {}", folder.path().display()));

    let has_errors = run.trials.iter().any(|trial| Verdict::of(trial) == Verdict::Error);
    Ok(if executed.is_ok() && sandbox::is_interrupted() {
        console::say("Interrupted. What the agents had done so far is saved there.");
        Exit::Interrupted
    } else if has_errors || !run.missing().is_empty() || printed.is_err() {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

impl Arguments {
    fn lineup_for(
        &self,
        task: &Task,
        vocabulary: &Vocabulary,
    ) -> Result<Vec<Contestant>, ConfigError> {
        if let Some(agent) = &self.agent {
            return config::lineup_from_flags(agent, &self.model, None, vocabulary);
        }
        if self.lineup.is_none() && !task.contestants.is_empty() {
            return Ok(task.contestants.clone());
        }
        let file = self.lineup.clone().or_else(|| config::default_lineup_file(task)).ok_or_else(|| {
            ConfigError::Usage(format!(
                "task `{}` has no contestants. Pass --lineup FILE, or --agent with --model, or list \
                 them under `contestants:` in the task or in arena.yaml.",
                task.name
            ))
        })?;
        config::load_lineup(&file, vocabulary)
    }
}
