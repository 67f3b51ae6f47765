//! `arena report`.

use std::path::PathBuf;

use super::{CliError, Exit, console};
use crate::files;
use crate::record::Run;
use crate::report::{self, Format};
use crate::store::{RunFolder, StoreError};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    run: Option<PathBuf>,
    /// Whom the report is for
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the report to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let report =
        report::render(&load(&RunFolder::find(arguments.run.as_deref())?)?, arguments.format);
    match &arguments.output {
        Some(file) => files::write(file, anstream::adapter::strip_str(&report).to_string())?,
        None => console::print(&report)?,
    }
    Ok(Exit::Done)
}

/// One unreadable record is named, and does not cost the others.
pub fn load(folder: &RunFolder) -> Result<Run, StoreError> {
    let (run, unreadable) = folder.load()?;
    for error in unreadable {
        console::say(&format!("Skipping a trial: {}", console::printable_lines(&error)));
    }
    Ok(run)
}
