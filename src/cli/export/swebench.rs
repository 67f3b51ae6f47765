//! `arena export swebench`.

use std::path::PathBuf;

use crate::cli::{CliError, Exit, console, path, report};
use crate::interop::swebench;
use crate::store::RunFolder;
use crate::text;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  arena export swebench runs/monday --output predictions")]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// A folder for the files, each named CONTESTANT.ATTEMPT.jsonl; or a .jsonl file if there is one
    #[arg(long, value_name = "PATH", value_parser = path())]
    output: PathBuf,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = RunFolder::find(arguments.run.as_deref())?;
    let run = report::load(&folder, "Skipping a trial")?;
    let exported = swebench::export(&run, &folder, &arguments.output)?;
    exported.notes.iter().for_each(|note| console::say(&console::printable_lines(note)));
    for (file, count) in &exported.files {
        let line = format!("{}: {}", file.display(), text::counted(*count, "prediction"));
        console::print(&(text::printable(&line) + "\n"))?;
    }
    Ok(Exit::Done)
}
