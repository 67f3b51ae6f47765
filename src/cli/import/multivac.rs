//! `arena import multivac`.

use std::path::PathBuf;

use crate::cli::{CliError, Exit, console, page, path, report};
use crate::interop::multivac::{self, Evaluation};
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Evaluations, raw or as the site exports them. Each becomes a task
    #[arg(value_name = "FILE", required = true, value_parser = path())]
    files: Vec<PathBuf>,
    /// A new folder for the run
    #[arg(long, value_name = "DIR", value_parser = path())]
    out: PathBuf,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let evaluations = arguments.files.iter().map(|file| Evaluation::read(file));
    let evaluations = evaluations.collect::<Result<Vec<_>, _>>()?;
    let (folder, findings) = multivac::import(&evaluations, &arguments.out)?;
    let run = report::load(&folder, "Passing over a file")?;
    console::print(&crate::report::table(&run))?;
    let count = text::counted(evaluations.len(), "evaluation");
    console::say(&format!("Imported {count} into {}", folder.path().display()));
    for finding in findings {
        console::say(&format!("  {}", text::printable(&finding)));
    }
    page::refresh(&folder, &run);
    Ok(Exit::Done)
}
