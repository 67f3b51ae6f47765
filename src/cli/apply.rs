//! `arena apply`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use super::{CliError, Exit, console, path};
use crate::config::{IssueRecord, Source};
use crate::record::{Finding, Grade, Severity, Trial, Verdict};
use crate::scaffold::Sighting;
use crate::store::RunFolder;
use crate::text;
use crate::workspace::Delivery;

#[derive(clap::Args)]
pub struct Arguments {
    /// As `[TASK/]CONTESTANT[@ATTEMPT]`
    trial: String,
    /// A run's folder [default: the latest under runs/]
    #[arg(long, value_parser = path())]
    run: Option<PathBuf>,
    /// The checkout to change [default: the one that you are in, or else the task's own]
    #[arg(long, value_name = "DIR", value_parser = path())]
    repo: Option<PathBuf>,
    /// Take a patch whose verdict is below `review`, or mix it with uncommitted changes
    #[arg(long)]
    force: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let run = RunFolder::find(arguments.run.as_deref())?;
    let trial = run.find_trial(&arguments.trial)?;
    let (id, verdict) = (&trial.id, Verdict::of(&trial));
    if trial.is_of_question() {
        return Err(
            format!("{id} answers a question, and has no patch. `arena show` prints it.").into()
        );
    }
    let patch = match run.trial(id).patch() {
        Err(error) if error.cause.kind() == std::io::ErrorKind::NotFound && !verdict.is_green() => {
            Vec::new()
        }
        patch => patch?,
    };
    if patch.trim_ascii().is_empty() {
        return Err(format!("{id} changed nothing, so there is no patch to apply.").into());
    }
    if !matches!(verdict, Verdict::Review | Verdict::Clean) && !arguments.force {
        return Err(format!(
            "the verdict of {id} is `{verdict}`.{}\nRead it with `arena show {id}`, and pass --force \
             to apply it all the same.",
            objections(&trial)
        )
        .into());
    }

    let manifest = run.manifest()?;
    let task = manifest.tasks.iter().find(|task| task.name == id.task);
    let key = |key: &str| task.map(|task| task.definition[key].clone()).unwrap_or_default();
    let source: Option<Source> = serde_json::from_value(key("source")).ok();
    let commit = task.and_then(|task| task.commit.as_deref());
    let delivery = Delivery::new(&patch, source.as_ref(), commit)?;
    let destination = delivery.destination(arguments.repo.as_deref())?;
    let differences = delivery.apply(&destination, arguments.force)?;

    let mut message = format!("Applied {id} ({verdict}) to {}\n", destination.folder.display());
    for file in &delivery.files {
        let action = match (&file.old_path, &file.new_path) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        let paths: BTreeSet<_> = file.paths().map(|path| path.to_string_lossy()).collect();
        let _ = writeln!(
            message,
            "  {action:<8}{}",
            text::printable(&Vec::from_iter(paths).join(", "))
        );
    }
    message.push_str("Nothing is staged or committed.");
    console::print(&(console::printable_lines(&message) + "\n"))?;
    if verdict != Verdict::Clean {
        console::warn(&format!("its verdict is `{verdict}`.{}", objections(&trial)));
    }
    if !differences.is_empty() {
        console::warn(&format!(
            "this is not the tree that was graded, so run the tests. {}",
            differences.join(" ")
        ));
    }
    if matches!(&source, Some(Source::Folder { path }) if *path == destination.folder) {
        console::warn(&format!(
            "task `{}` reads this very folder, so it now starts from the patched files.",
            id.task
        ));
    }
    if let Ok(issue) = serde_json::from_value(key("issue")) {
        look_again(&issue);
    }
    Ok(Exit::Done)
}

/// What stands against the patch, each on a line of its own.
fn objections(trial: &Trial) -> String {
    const SHOWN: usize = 5;
    let mut lines = Vec::new();
    if !trial.turn.ending_is_own() {
        lines.push(format!("The agent was cut short: {}.", trial.turn.ending));
    }
    match &trial.grade {
        Grade::Reply => {}
        Grade::Rejected { reason } | Grade::Broken { reason } => lines.push(reason.clone()),
        Grade::Graded { answers, findings, .. } => {
            let unmet = answers.unmet().count();
            lines.extend(
                (unmet > 0).then(|| format!("It fails {unmet} of the hidden tests and checks.")),
            );
            let describe = |Finding { severity, rule, path, message, .. }: &Finding| {
                let place = path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
                format!("{severity}[{rule}]{place}: {message}")
            };
            let mut findings: Vec<_> =
                findings.iter().filter(|it| it.severity > Severity::Note).collect();
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            lines.extend(findings.into_iter().map(describe));
        }
    }
    if lines.len() > SHOWN {
        let more = lines.split_off(SHOWN).len();
        lines.push(format!("and {more} more"));
    }
    lines.iter().flat_map(|line| ["\n  ", line]).collect()
}

/// The patch is in place whatever GitHub says, or fails to.
fn look_again(known: &IssueRecord) {
    let sighting = match Sighting::of(&known.url) {
        Ok(sighting) => sighting,
        Err(error) => {
            return console::warn(&format!(
                "see for yourself whether the issue is still free: {error}"
            ));
        }
    };
    let (news, address) = (sighting.news(known), &sighting.issue.address);
    if !news.is_empty() {
        let list: String = news.iter().flat_map(|news| ["\n  It ", news]).collect();
        console::warn(&format!(
            "{address} has changed since the task was made. Read it before you post: {}{list}",
            address.url()
        ));
    }
    match sighting.caveat() {
        Some(caveat) => console::warn(&caveat),
        None if news.is_empty() => {
            console::say(&format!("Nobody has claimed {address} since the task was made."))
        }
        None => {}
    }
}
