//! `arena report`.

use std::io::Write;
use std::path::PathBuf;

use super::bundled::Readable;
use super::{CliError, Exit, console, path};
use crate::record::Run;
use crate::report::{self, Format};
use crate::store::{RunFolder, StoreError, cache};
use crate::{files, workspace};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder, or a bundle [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// Whom the report is for
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write the report to this file, and not to standard output
    #[arg(long, value_name = "FILE", value_parser = path())]
    output: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = Readable::find(arguments.run.as_deref())?;
    let run = load(&folder, "Skipping a trial")?;
    let report = |out: &mut dyn Write| report::write(&run, &*folder, arguments.format, out);
    // This may be the only way to learn where a run was moved to. A report needs no cache, though.
    let _ = workspace::cache_folder().and_then(|cache| cache::remember_run(&cache, folder.path()));
    match &arguments.output {
        Some(file) => files::stream_when_made(file, report)?,
        None if matches!(arguments.format, Format::Table) => console::print(&report::table(&run))?,
        None => console::stream(report)?,
    }
    Ok(Exit::Done)
}

/// One unreadable record is named, and does not cost the others.
pub fn load(folder: &RunFolder, consequence: &str) -> Result<Run, StoreError> {
    let (run, unreadable) = folder.load()?;
    for error in unreadable {
        console::say(&format!("{consequence}: {}", console::printable_lines(&error)));
    }
    Ok(run)
}
