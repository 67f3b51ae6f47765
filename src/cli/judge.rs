//! `arena judge`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::run::Pace;
use super::{CliError, Exit, SandboxChoice, console, path, progress, report};
use crate::config::LineupFile;
use crate::record::{Judging, SandboxKind};
use crate::run::judging::{Adjournment, Docket, Wishes};
use crate::stats::panel::PanelSummary;
use crate::store::RunFolder;
use crate::{run, sandbox, text};

#[derive(clap::Args)]
#[command(
    mut_arg("jobs", |it| it.help("How many judges work at once [default: the run's own]")),
    mut_arg("retries", |it| it.help("How many more tries a call gets after a rate limit or a fault of its provider [default: the run's own]")),
    mut_arg("backoff", |it| it.help("The wait before a first retry; each later one is three times as long [default: the run's own]")),
    mut_arg("budget_usd", |it| it.help("Start no call once the run's trials and judgments together have cost this much [default: the run's own]")),
)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// A file with a `panel`, or with contestants who are to be the judges [default: the one given
    /// last time, else the run's own, else arena.yaml]
    #[arg(long, value_name = "FILE", value_parser = path())]
    lineup: Option<PathBuf>,
    /// Say how many calls it would take, and make none
    #[arg(long)]
    dry_run: bool,
    /// Ask again for the judgments that failed
    #[arg(long)]
    retry_failed: bool,
    /// What confines the judges [default: the run's own]
    #[arg(long, value_enum)]
    sandbox: Option<SandboxChoice>,
    #[command(flatten)]
    pace: Pace,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = RunFolder::find(arguments.run.as_deref())?;
    let lock = (!arguments.dry_run).then(|| folder.lock()).transpose()?;
    let run = report::load(&folder, "Passing over a file")?;
    let lineup = arguments.lineup.as_deref().map(LineupFile::read).transpose()?;
    let wishes = Wishes {
        lineup: lineup.as_ref(),
        vocabulary: &super::vocabulary(),
        retries_failed: arguments.retry_failed,
    };
    let mut docket = Docket::read(&folder, &run, &wishes)?;
    if !docket.has_entries() {
        console::say("The run holds the text of no answer or patch, so there is nothing to judge.");
        return Ok(Exit::Done);
    }
    let statement = console::printable_lines(&docket.statement().join("\n"));
    if arguments.dry_run {
        console::print(&format!("{statement}\n"))?;
        return Ok(Exit::Done);
    }
    console::say(&statement);

    let terms = docket.terms();
    arguments.pace.apply_to(terms);
    let own = terms.origin.sandbox.filter(|&kind| kind != SandboxKind::Container);
    let sandbox = arguments.sandbox.map_or(own, SandboxChoice::kind);
    let adjournment = docket.hear(sandbox, &progress::observer())?;
    drop(lock);
    conclude(&folder, &adjournment)
}

/// Prints the results, what is left and why, and how to go on.
fn conclude(folder: &RunFolder, adjournment: &Adjournment) -> Result<Exit, CliError> {
    let run = report::load(folder, "Passing over a file")?;
    let printed = console::print(&crate::report::table(&run));
    let place = folder.path().to_string_lossy();
    console::say(&format!(
        "Judgments and their transcripts are in {}",
        folder.path().join("panels").display()
    ));
    super::page::refresh(folder, &run);
    for (reason, judges) in &adjournment.left {
        let count = text::counted(judges.len(), "judgment");
        let judges = text::some_of(&Vec::from_iter(judges.iter().collect::<BTreeSet<_>>()));
        console::say(&console::printable_lines(&format!(
            "{reason}\n  That leaves {count} by {judges}."
        )));
    }
    printed.as_ref().err().inspect(|error| console::complain(error));

    let panels: Vec<_> = run.panels.iter().map(|it| PanelSummary::of(it, &run.trials)).collect();
    let pending: usize = panels.iter().map(|panel| panel.pending).sum();
    let lacks_scores = panels.iter().any(|panel| panel.count == 0);
    let exit = if let Some(full) = run::full_disk() {
        console::complain(full);
        Exit::Incomplete
    } else if let Some(failure) = &adjournment.failure {
        console::complain(failure);
        Exit::Incomplete
    } else if sandbox::is_interrupted() {
        console::say("Interrupted. The judgments so far are saved.");
        Exit::Interrupted
    } else if pending > 0 || lacks_scores || printed.is_err() {
        Exit::Incomplete
    } else {
        Exit::Done
    };
    let place = text::shell_word(&place);
    if pending > 0 {
        console::say(&format!(
            "To go on with {}: arena judge {place}",
            text::counted(pending, "judgment")
        ));
    } else if lacks_scores {
        console::say(&format!(
            "A task has no score at all. For other judges: arena judge {place} --lineup FILE"
        ));
    }
    if run.panels.iter().any(Judging::has_failure_to_retry) {
        console::say(&format!(
            "To ask again where a judge failed: arena judge {place} --retry-failed"
        ));
    }
    Ok(exit)
}
