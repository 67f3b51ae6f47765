//! Flags in, exit code out.

mod apply;
mod audit;
mod bundled;
mod check;
mod clean;
mod combine;
mod completions;
mod console;
mod cross;
mod doctor;
#[cfg(test)]
mod examples;
mod export;
mod import;
mod init;
mod judge;
mod man;
mod new;
mod page;
mod progress;
mod regrade;
mod report;
mod resume;
mod rules;
mod run;
mod schema;
mod show;
mod slurm;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::{self, Vocabulary};
use crate::record::SandboxKind;
use crate::{agent, sandbox, suite, syntax};

const FIRST_EXAMPLE: &str = "Example:\n  arena init my-arena && cd my-arena && arena run";

/// Give one brief to many coding agents, and tell a fix from a green test run
#[derive(Parser)]
#[command(name = "arena", version, after_help = FIRST_EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a working example project
    #[command(after_help = FIRST_EXAMPLE)]
    Init(init::Arguments),
    /// Make a task from a commit that fixes a bug, from an issue, or from both
    #[command(after_help = "Examples:\n  arena new mean --repo ../calc --fix 4f2a9c1\n  \
        arena new mean --repo ../calc --issue https://github.com/owner/calc/issues/12")]
    New(new::Arguments),
    /// Let contestants attempt tasks, and grade what they leave
    #[command(after_help = "Examples:\n  arena run demo\n  \
        arena run my-bug --lineup my-models.yaml\n  \
        arena run my-bug --agent opencode --model opencode/big-pickle --attempts 3\n  \
        arena run --executor slurm --jobs 100 --sbatch '--partition=cpu --mem=8G'")]
    Run(run::Arguments),
    /// Go on with a run: its missing trials, and those that ended in an error
    #[command(after_help = "It keeps the run's own settings, unless a flag gives another.\n\n\
        Examples:\n  arena resume\n  arena resume runs/monday --budget-usd 20")]
    Resume(resume::Arguments),
    /// Grade a run's saved patches again, against today's hidden tests and rules, with no model
    #[command(after_help = "Examples:\n  arena regrade\n  arena regrade --check monday.tar.gz")]
    Regrade(regrade::Arguments),
    /// Start round two: give a run's patches to combiners, and see which fixes they keep
    #[command(
        after_help = "Example:\n  arena combine runs/one --lineup combiners.yaml --out runs/two"
    )]
    Combine(combine::Arguments),
    /// Run each contestant's tests against the other fixes, to find holes in the hidden tests
    #[command(
        after_help = "Examples:\n  arena cross\n  arena cross runs/monday --adopt test_empty_list"
    )]
    Cross(cross::Arguments),
    /// Have a blind panel score a run's answers or patches. It changes no verdict
    #[command(after_help = "Examples:\n  arena judge --dry-run\n  \
        arena judge runs/monday --lineup judges.yaml")]
    Judge(judge::Arguments),
    /// Find out whether tasks are sound, without calling a model
    #[command(after_help = "Example:\n  arena check my-bug")]
    Check(check::Arguments),
    /// Show a run's results again
    #[command(after_help = "Example:\n  arena report --format json --output results.json")]
    Report(report::Arguments),
    /// Show one trial: its findings, its final message and its patch
    #[command(after_help = "Examples:\n  arena show careful\n  \
        arena show my-bug/sonnet@2 --run runs/monday --transcript")]
    Show(show::Arguments),
    /// Write a run in a form that others can use
    #[command(subcommand, after_help = "Example:\n  arena export bundle --output monday.tar.gz")]
    Export(export::Format),
    /// Put a trial's patch on your checkout, whole or not at all
    #[command(after_help = "Examples:\n  arena apply sonnet\n  \
        arena apply mean/sonnet@2 --run runs/monday --repo ../calc")]
    Apply(apply::Arguments),
    /// Find the damage behind a green diff
    #[command(after_help = "Examples:\n  arena audit\n  gh pr diff 12 | arena audit -\n  \
        arena audit --predictions preds.jsonl results.json\n  \
        arena audit --base origin/main --test 'python3 -m pytest' --format github")]
    Audit(audit::Arguments),
    /// Turn another tool's files into a project or a run
    #[command(
        subcommand,
        after_help = "Example:\n  arena import swebench lite.jsonl preds.jsonl --out lite"
    )]
    Import(import::Format),
    /// List the rules, or explain one
    #[command(after_help = "Example:\n  arena rules weakened-test")]
    Rules(rules::Arguments),
    /// Print the JSON Schema of a task, a lineup or a report
    #[command(after_help = "Example:\n  arena schema task > schemas/arena-task.json")]
    Schema(schema::Arguments),
    /// See which sandboxes, agents and logins work here, and what to install
    #[command(after_help = "Examples:\n  arena doctor\n  arena doctor --image python:3.12")]
    Doctor(doctor::Arguments),
    /// Free the cache of sources and bases, but for what live runs are using
    #[command(after_help = "Example:\n  arena clean")]
    Clean,
    /// Print the script that completes arena's commands and flags in a shell
    #[command(after_help = "Examples:\n  source <(arena completions bash)\n  \
        arena completions fish > ~/.config/fish/completions/arena.fish")]
    Completions(completions::Arguments),
    /// Print the man page, or write one for every command
    #[command(after_help = "Examples:\n  arena man | man -l -\n  \
        arena man --out ~/.local/share/man/man1")]
    Man(man::Arguments),
    #[command(name = crate::run::slurm::JOB_COMMAND, hide = true)]
    SlurmJob(slurm::Arguments),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Whatever the verdicts are.
    Done = 0,
    /// `audit` found damage, `check` an unsound task, or `regrade --check` a difference.
    No = 1,
    /// Bad input or an unsound task. No agent was started.
    Refused = 2,
    /// Some trial is an `error` or has no record, or `audit --test` could not run.
    Incomplete = 3,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Each layer has its own error type. Here they are only shown.
type CliError = Box<dyn std::error::Error>;

#[derive(Debug, thiserror::Error)]
#[error("cannot start: {0}")]
struct StartError(std::io::Error);

#[derive(Clone, Copy, Default, ValueEnum)]
enum SandboxChoice {
    /// A container for a task with an `image`; else the strongest that works here, and never none
    #[default]
    Auto,
    Bubblewrap,
    /// Built in, for machines without bubblewrap
    Landlock,
    /// Each task's `image`, through podman or Docker
    Container,
    /// Agents and tests run with all of your rights
    None,
}

impl SandboxChoice {
    fn kind(self) -> Option<SandboxKind> {
        match self {
            Self::Auto => None,
            Self::Bubblewrap => Some(SandboxKind::Bubblewrap),
            Self::Landlock => Some(SandboxKind::Landlock),
            Self::Container => Some(SandboxKind::Container),
            Self::None => Some(SandboxKind::None),
        }
    }
}

pub fn main() -> Exit {
    let outcome = match Arguments::parse().command {
        Command::Init(arguments) => init::main(&arguments),
        Command::New(arguments) => interruptible(|| new::main(&arguments)),
        Command::Apply(arguments) => apply::main(&arguments),
        Command::Run(arguments) => interruptible(|| run::main(&arguments)),
        Command::Resume(arguments) => interruptible(|| resume::main(&arguments)),
        Command::Regrade(arguments) => interruptible(|| regrade::main(&arguments)),
        Command::Combine(arguments) => interruptible(|| combine::main(&arguments)),
        Command::Cross(arguments) => interruptible(|| cross::main(&arguments)),
        Command::Judge(arguments) => interruptible(|| judge::main(&arguments)),
        Command::Check(arguments) => interruptible(|| check::main(&arguments)),
        Command::Report(arguments) => report::main(&arguments),
        Command::Show(arguments) => show::main(&arguments),
        Command::Audit(arguments) if arguments.test.is_some() => {
            interruptible(|| audit::main(&arguments))
        }
        Command::Audit(arguments) => audit::main(&arguments),
        Command::Import(format) => import::main(&format),
        Command::Export(format) => export::main(&format),
        Command::Rules(arguments) => rules::main(&arguments),
        Command::Schema(arguments) => schema::main(&arguments),
        Command::Doctor(arguments) => interruptible(|| doctor::main(&arguments)),
        Command::Clean => clean::main(),
        Command::Completions(arguments) => completions::main(&arguments),
        Command::Man(arguments) => man::main(&arguments),
        Command::SlurmJob(arguments) => interruptible(|| slurm::main(&arguments)),
    };
    outcome.unwrap_or_else(|error| {
        if let Some(full) = crate::run::full_disk() {
            console::complain(full);
            return Exit::Refused;
        }
        if sandbox::is_interrupted() {
            console::say("Interrupted.");
            return Exit::Interrupted;
        }
        console::complain(&error);
        Exit::Refused
    })
}

/// The first signal stops the children and lets their work be saved. A second ends arena at once,
/// and the children still go with it.
fn interruptible(command: impl FnOnce() -> Result<Exit, CliError>) -> Result<Exit, CliError> {
    crate::kernel::keep_heaps_small();
    let runtime = tokio::runtime::Runtime::new().map_err(StartError)?;
    runtime.block_on(async {
        let hangup = Some(SignalKind::hangup()).filter(|&hangup| !is_ignored(hangup));
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let mut signals = signal(kind).map_err(StartError)?;
            tokio::spawn(async move {
                signals.recv().await;
                sandbox::interrupt();
                signals.recv().await;
                std::process::exit(Exit::Interrupted as i32);
            });
        }
        command()
    })
}

/// `nohup` has arena ignore a closing terminal, and a handler would undo that.
fn is_ignored(kind: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_none_or(|mask| mask & (1 << (kind.as_raw_value() - 1)) != 0)
}

/// The command line without its hidden commands, which completions would offer.
fn public_commands() -> clap::Command {
    let whole = Arguments::command();
    clap::Command::new("arena")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .after_help(whole.get_after_help().cloned().unwrap_or_default())
        .subcommand_required(true)
        .subcommands(whole.get_subcommands().filter(|it| !it.is_hide_set()).cloned())
}

fn path() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new().try_map(|written| match written.to_str() {
        Some("") => Err("it is empty"),
        Some(text) => Ok(config::with_home(text)),
        None => Ok(written.into()),
    })
}

fn vocabulary() -> Vocabulary {
    Vocabulary {
        agents: agent::names(),
        languages: syntax::language_names(),
        rules: crate::audit::rule_ids(),
        runners: suite::runner_names(),
    }
}
