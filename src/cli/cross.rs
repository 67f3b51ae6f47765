//! `arena cross`.

use std::num::NonZero;
use std::path::PathBuf;

use super::{CliError, Exit, SandboxChoice, console, path, progress, report};
use crate::record::Run;
use crate::run::Resumption;
use crate::run::cross::{Adopted, Crosser};
use crate::store::RunFolder;
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// Add this test to the task's hidden tests: its id, or the end of that. May be repeated
    #[arg(long, value_name = "TEST")]
    adopt: Vec<String>,
    /// Whose test to adopt, as [TASK/]CONTESTANT[@ATTEMPT], where several have its name
    #[arg(long, value_name = "TRIAL", requires = "adopt")]
    from: Option<String>,
    /// What confines the tests [default: the run's own]
    #[arg(long, value_enum)]
    sandbox: Option<SandboxChoice>,
    /// How many trials' tests are run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = &RunFolder::find(arguments.run.as_deref())?;
    let _lock = folder.lock()?;
    let author = arguments.from.as_deref().map(|name| folder.find_trial(name)).transpose()?;
    let own = Resumption::read(folder)?.terms.origin.sandbox;
    let (sandbox, jobs) = (arguments.sandbox.map_or(own, SandboxChoice::kind), arguments.jobs);
    let place = folder.path().to_string_lossy();
    let place = text::shell_word(&place);

    let run = &report::load(folder, "Passing over a record")?;
    let observer = progress::observer();
    let broken = Crosser { folder, run, sandbox, jobs, observer: &observer }.cross();
    if sandbox::is_interrupted() {
        console::say(&format!("What is done is saved. To go on: arena cross {place}"));
        return Err(sandbox::SandboxError::Interrupted.into());
    }
    let broken = broken?;
    for (trial, reason) in &broken {
        console::complain(&format!("the tests of {trial} could not be run: {reason}"));
    }

    let run = &Run { is_live: false, ..folder.load()?.0 };
    if arguments.adopt.is_empty() {
        conclude(run, &place)?;
    }
    if !run.crossings.is_empty() {
        super::page::refresh(folder, run);
    }
    let crosser = Crosser { folder, run, sandbox, jobs, observer: &observer };
    for name in &arguments.adopt {
        let adopted =
            crosser.adopt(name, author.as_ref().map(|it| &it.id), &super::vocabulary())?;
        console::print(&(console::printable_lines(&describe(&adopted)) + "\n"))?;
    }
    if !arguments.adopt.is_empty() {
        console::say(&format!(
            "No verdict has changed. To grade the run again: arena regrade {place}"
        ));
    }
    Ok(if broken.is_empty() { Exit::Done } else { Exit::Incomplete })
}

fn conclude(run: &Run, place: &str) -> Result<(), CliError> {
    for task in &run.manifest.tasks {
        let lack = if run.test_authors(task).is_empty() {
            "no trial has tests to run"
        } else {
            "no trial is green"
        };
        if run.crossings_of(task).is_empty() && run.uncrossed(task).is_empty() {
            console::say(&format!("{}: there is nothing to cross, as {lack}.", task.name));
        }
    }
    console::print(&crate::report::crossed(run))?;
    let mut tests = run.manifest.tasks.iter().flat_map(|task| {
        let green = run.green_fixes(task);
        let tests = run.crossings_of(task).into_iter().flat_map(|it| &it.tests);
        tests
            .filter(move |it| it.failures.iter().any(|it| green.iter().any(|fix| fix.id == it.fix)))
    });
    if let Some(test) = tests.next() {
        let name = text::shell_word(test.id.as_str());
        console::say(&text::printable(&format!(
            "Read a test with `arena show TRIAL`. To make it a hidden test: arena cross {place} --adopt {name}"
        )));
    }
    Ok(())
}

fn describe(Adopted { test, author, place, files, names, exposes }: &Adopted) -> String {
    let place = place.display();
    if files.is_empty() {
        return format!("`{test}` is a hidden test already, in {} of {place}.", names.concat());
    }
    let mut lines =
        vec![format!("Adopted `{test}` of {author} into {place}. The task is still sound.")];
    lines.push(format!("  written:    {}", files.join(", ")));
    lines.push(format!("  counts as:  {}", text::some_of(names)));
    lines
        .extend((!exposes.is_empty()).then(|| format!("  now fails:  {}", text::some_of(exposes))));
    lines.join("\n")
}
