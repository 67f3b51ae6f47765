//! `arena run`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::ArgGroup;

use super::{CliError, Exit, SandboxChoice, bundled, console, path, progress, report};
use crate::config::{self, ConfigError, LineupFile, ModelList, Task, TimeLimit};
use crate::files::FileError;
use crate::interop::bundle::Bundle;
use crate::record::{Run, Verdict};
use crate::run::{self, Entry, Outcome, Plan, Terms};
use crate::store::RunFolder;
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Task files, or names under tasks/, or a bundle to repeat and any of its tasks [default: all of them]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    granted: bundled::Granted,
}

// What `combine` takes too.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("any_model").multiple(true).requires("agent"))]
pub struct Flags {
    /// The contestants [default: the task's own, or else those in arena.yaml]
    #[arg(long, value_name = "FILE", value_parser = path())]
    lineup: Option<PathBuf>,
    /// A built-in agent to run each model with, in place of any lineup
    #[arg(long, requires = "any_model")]
    agent: Option<String>,
    /// One or more models for --agent
    #[arg(long, group = "any_model", num_args = 1..)]
    model: Vec<String>,
    /// A list of models for --agent: one `model` or `model|rpm|rpd` a line
    #[arg(long, group = "any_model", value_name = "FILE", value_parser = path())]
    models: Option<PathBuf>,
    /// A gateway or a local server for --agent
    #[arg(long, requires = "agent", value_name = "URL")]
    base_url: Option<String>,
    /// How many times each contestant attempts each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(super) attempts: u32,
    /// A new folder for the run [default: one under runs/]
    #[arg(long, value_name = "DIR", value_parser = path())]
    pub(super) out: Option<PathBuf>,
    /// Go without the tasks that are unsound or cannot be set up. Every report says so
    #[arg(long)]
    skip_unsound: bool,
    /// What confines the agents and the tests
    #[arg(long, value_enum, default_value_t)]
    pub(super) sandbox: SandboxChoice,
    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    place: super::slurm::Place,
}

/// What `resume` may set anew. Where it does not, the run's own setting holds.
#[derive(clap::Args)]
pub struct Pace {
    /// How many agents work at once [default: as many as memory allows, up to 64]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// How many more tries a trial gets after a rate limit or a fault of its provider [default: 3]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// The wait before a first retry; each later one is three times as long [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = time)]
    backoff: Option<TimeLimit>,
    /// Start no trial once the whole run has cost this much. Those under way finish, and an unknown
    /// cost is not counted
    #[arg(long, value_name = "USD", value_parser = budget)]
    budget_usd: Option<f64>,
}

fn time(written: &str) -> Result<TimeLimit, &'static str> {
    TimeLimit::parse(written).ok_or("write a time above zero, such as 500ms, 30s or 2m")
}

fn budget(written: &str) -> Result<f64, &'static str> {
    let budget = config::dollars(written).filter(|&budget| budget > 0.0);
    budget.ok_or("write US dollars above zero, such as 2.50")
}

impl Pace {
    pub fn apply_to(&self, terms: &mut Terms) {
        terms.jobs = self.jobs.map(NonZero::get).or(terms.jobs);
        terms.retries = self.retries.unwrap_or(terms.retries);
        terms.backoff = self.backoff.unwrap_or(terms.backoff);
        terms.budget_usd = self.budget_usd.or(terms.budget_usd);
    }
}

pub fn main(Arguments { tasks, flags, granted }: &Arguments) -> Result<Exit, CliError> {
    let (tasks, bundle) = bundled::find_tasks(tasks, granted)?;
    let (entries, terms) = flags.read(tasks)?;
    flags.start(terms, |terms, observer| {
        let mut site = run::site_for(&entries, flags.sandbox.kind(), flags.out.as_deref())?;
        site.secrets.extend(bundle.iter().flat_map(Bundle::secrets));
        Plan::new(entries, site, flags.attempts, terms, flags.out.as_deref(), observer)
    })
}

pub fn print_results(folder: &RunFolder, run: &Run) -> Result<(), FileError> {
    let printed = console::print(&crate::report::table(run));
    console::say(&format!("Patches, transcripts and logs are in {}", folder.path().display()));
    printed
}

/// Prints the results, what is left and why, and how to go on.
pub fn conclude(folder: &RunFolder, outcome: &Outcome) -> Result<Exit, CliError> {
    let run = report::load(folder, "Skipping a trial")?;
    let printed = print_results(folder, &run);
    super::page::refresh(folder, &run);
    for (reason, trials) in &outcome.left {
        let (count, some) = (text::counted(trials.len(), "trial"), text::some_of(trials));
        console::say(&console::printable_lines(&format!(
            "{reason}\n  That leaves {count}: {some}"
        )));
    }
    printed.as_ref().err().inspect(|error| console::complain(error));

    let errors = run.trials.iter().filter(|trial| Verdict::of(trial) == Verdict::Error).count();
    let unfinished = errors + run.missing().len();
    let exit = if let Some(full) = run::full_disk().filter(|_| unfinished > 0) {
        console::complain(full);
        Exit::Incomplete
    } else if let Some(failure) = &outcome.failure {
        console::complain(failure);
        Exit::Incomplete
    } else if sandbox::is_interrupted() && run::full_disk().is_none() {
        console::say("Interrupted. What the agents had done so far is saved there.");
        Exit::Interrupted
    } else if unfinished > 0 || printed.is_err() {
        Exit::Incomplete
    } else {
        Exit::Done
    };
    if unfinished > 0 {
        let place = folder.path().to_string_lossy();
        let place = text::shell_word(&place);
        let trials = text::counted(unfinished, "unfinished trial");
        console::say(&format!("To go on with {trials}: arena resume {place}"));
    }
    Ok(exit)
}

impl Flags {
    /// Makes the plan, and carries it out in a new folder.
    pub fn start(
        &self,
        terms: Terms,
        plan: impl FnOnce(Terms, &run::Observer) -> Result<Plan, run::RunError>,
    ) -> Result<Exit, CliError> {
        let out = self.out.as_deref();
        out.map(RunFolder::expect_vacant).transpose()?;
        let executor = run::Executor::ready(&terms, None)?;
        let observer = progress::observer();
        let plan = plan(terms, &observer)?;
        let (folder, lock) = plan.save(out)?;
        let outcome = executor.execute(plan, &folder, &observer);
        drop((observer, lock));
        conclude(&folder, &outcome)
    }

    pub fn read(&self, tasks: Vec<Task>) -> Result<(Vec<Entry>, Terms), CliError> {
        let vocabulary = super::vocabulary();
        let mut list = self.models.as_deref().map(ModelList::load).transpose()?.unwrap_or_default();
        list.models.extend(self.model.iter().cloned());
        let mut terms = Terms { skips_unsound: self.skip_unsound, ..Terms::default() };
        self.place.apply_to(&mut terms)?;
        self.pace.apply_to(&mut terms);

        let given = self.lineup.as_deref().map(LineupFile::read).transpose()?;
        let mut entries = Vec::new();
        for task in tasks {
            let project = config::default_lineup_file(&task);
            let project = project.as_deref().map(LineupFile::read).transpose()?;
            for file in project.iter().chain(&given) {
                file.update_limits(&mut terms.limits)?;
            }
            let own = (!task.contestants.is_empty()).then_some(&task.contestants);
            let lineup = match (
                &self.agent,
                given.as_ref().or(project.as_ref().filter(|_| own.is_none())),
            ) {
                (Some(agent), _) => config::lineup_from_flags(
                    agent,
                    &list.models,
                    self.base_url.as_deref(),
                    &vocabulary,
                )?,
                (None, Some(file)) => {
                    terms.lineup_files.insert(task.name.clone(), file.path());
                    file.contestants(&vocabulary)?
                }
                (None, None) => own.cloned().ok_or_else(|| no_contestants(&task))?,
            };
            entries.push(Entry { task, lineup });
        }
        terms.limits.extend(list.limits);
        Ok((entries, terms))
    }
}

fn no_contestants(task: &Task) -> ConfigError {
    ConfigError::Usage(format!(
        "task `{}` has no contestants. Pass --lineup FILE, or --agent with --model, or list them \
         under `contestants:` in the task or in arena.yaml.",
        task.name
    ))
}
