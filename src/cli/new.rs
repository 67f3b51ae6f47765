//! `arena new`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::builder::NonEmptyStringValueParser as NonEmpty;

use super::{CliError, Exit, SandboxChoice, check, console, progress};
use crate::config::{self, LineupFile, Task};
use crate::grade::Measure;
use crate::run::{self, Entry, Event, Observer};
use crate::scaffold::{Draft, Request};
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The task's name, as in tasks/NAME.yaml
    name: String,
    /// A git URL or path. Without --fix, also a plain folder or an archive
    #[arg(long, value_name = "REPO", value_parser = NonEmpty::new())]
    repo: String,
    /// The commit that fixes the bug, a range A..B, or a link to a commit or a pull request. Its
    /// tests become the hidden tests, and the rest the reference
    #[arg(long, value_name = "COMMIT", value_parser = NonEmpty::new())]
    fix: Option<String>,
    /// The GitHub issue that becomes the brief. Honours `GITHUB_TOKEN` and `GITHUB_API_URL`
    #[arg(long, value_name = "URL")]
    issue: Option<String>,
    /// The commit to start from, for a bug that has no fix yet [default: HEAD]
    #[arg(long, conflicts_with = "fix", value_parser = NonEmpty::new())]
    rev: Option<String>,
    /// The command that installs what the tests need [default: guessed]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The command that runs the whole suite [default: guessed]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Only write the files, and run none of the repository's code
    #[arg(long)]
    no_check: bool,
    /// What confines setup and the tests
    #[arg(long, value_enum, default_value_t)]
    sandbox: SandboxChoice,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let name = arguments.name.as_str();
    let request = Request {
        name,
        repo: &arguments.repo,
        rev: arguments.rev.as_deref(),
        fix: arguments.fix.as_deref(),
        issue: arguments.issue.as_deref(),
        setup: arguments.setup.as_deref(),
        test: arguments.test.as_deref(),
    };
    let observer = without_repeats(progress::observer());
    let draft = Draft::new(&request, &|step| observer(Event::Preparing { task: name, step }));
    observer(Event::Prepared { task: name });
    let mut draft = draft?;
    if sandbox::is_interrupted() {
        return Err("interrupted".into());
    }
    let written = draft.write()?;
    draft.warnings.iter().for_each(|warning| console::warn(warning));
    print(&summary(&draft, &written))?;

    let mut is_ready = false;
    if !arguments.no_check && draft.commands.test.is_some() {
        let file = draft.places.task.display().to_string();
        match examine(&mut draft, arguments.sandbox, &observer) {
            Ok(true) => is_ready = draft.has_hidden_tests,
            Ok(false) => {
                draft.chores.insert(0, format!("Mend what the check found, starting in {file}."));
            }
            Err(error) if sandbox::is_interrupted() => return Err(error),
            Err(error) => {
                console::complain(&error);
                draft
                    .chores
                    .insert(0, format!("Mend the error above. `setup` and `test` are in {file}."));
            }
        }
    }
    print(&chores(&draft, name, is_ready))?;
    Ok(Exit::Done)
}

/// The base is prepared once for the patches, and then found in the cache by the check.
fn without_repeats(observer: Observer) -> Observer {
    let said = Mutex::new(BTreeSet::new());
    Arc::new(move |event: Event<'_>| {
        if let Event::Preparing { step, .. } = event
            && !said.lock().unwrap_or_else(PoisonError::into_inner).insert(step.to_owned())
        {
            return;
        }
        observer(event);
    })
}

fn print(message: &str) -> Result<(), CliError> {
    Ok(console::print(&(console::printable_lines(&message) + "\n"))?)
}

fn summary(draft: &Draft, written: &[(PathBuf, String)]) -> String {
    let mut message = String::new();
    for (path, holds) in written {
        let holds = if holds.is_empty() { String::new() } else { format!(" ({holds})") };
        let _ = writeln!(message, "Wrote {}{holds}", path.display());
    }
    for (key, command) in [("setup", &draft.commands.setup), ("test", &draft.commands.test)] {
        if let Some(command) = command {
            let _ = writeln!(message, "  {key}: {}", command.replace('\n', "\n    "));
        }
    }
    for note in &draft.notes {
        let _ = writeln!(message, "{note}");
    }
    message + "\n"
}

/// Checks as much of the task as there is, and says whether that is sound.
fn examine(
    draft: &mut Draft,
    sandbox: SandboxChoice,
    observer: &Observer,
) -> Result<bool, CliError> {
    let task = Task::load(&draft.places.task, &super::vocabulary())?;
    let entries = [Entry { task, lineup: Vec::new() }];
    let site = run::site_for(&entries, sandbox.kind(), None)?;
    let [Entry { task, .. }] = entries;
    let base = run::prepare_base(&task, &site, observer);
    if let Some(note) = draft.fit(base?.snapshot())? {
        print(&note)?;
    }
    if draft.has_hidden_tests {
        return Ok(check::examine(&task, &site, observer, |_| Vec::new())?);
    }
    let task = Task { hidden_tests: None, reference: None, ..task };
    let grader = run::prepare(&task, &site, Measure::Afresh, observer).map_err(|it| it.cause())?;
    let lines = check::describe_suite(&grader).into_iter().chain(grader.notes());
    print(&lines.collect::<Vec<_>>().join("\n"))?;
    let existing = grader.baseline().existing.as_ref();
    Ok(existing.is_some_and(|tests| tests.ids().any(|id| tests.passed(id))))
}

fn chores(draft: &Draft, name: &str, is_ready: bool) -> String {
    let mut chores = draft.chores.clone();
    if !is_ready {
        chores.push(format!("arena check {name}"));
    }
    let is_lineup = |file: &&str| {
        LineupFile::read(file.as_ref()).and_then(|it| it.contestants(&super::vocabulary())).is_ok()
    };
    chores.push(if config::LINEUP_FILES.iter().any(is_lineup) {
        format!("arena run {name}")
    } else {
        format!("arena run {name} --agent AGENT --model MODEL (or list contestants in arena.yaml)")
    });
    let mut message = "\nLeft to do:".to_owned();
    for (number, chore) in (1..).zip(chores) {
        let _ = write!(message, "\n{number:>3}. {}", text::wrapped(&chore, "     ").trim_start());
    }
    message
}
