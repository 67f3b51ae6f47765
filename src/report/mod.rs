//! Shows a run. A report reads records and nothing else, and works out no verdict of its own.

mod caveats;
mod json;
mod table;
mod tally;

pub use table::{duration, verdict_style};

use crate::record::Run;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    /// For people: a table, and each finding under it
    #[default]
    Table,
    /// For programs
    Json,
}

/// The text may hold colour codes, which whoever prints it strips where they do not belong.
pub fn render(run: &Run, format: Format) -> String {
    match format {
        Format::Table => table::render(run),
        Format::Json => json::render(run),
    }
}
