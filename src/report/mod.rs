//! Shows a run. A report reads records and nothing else, and works out no verdict of its own.

pub mod audit;
mod caveats;
mod csv;
mod html;
mod json;
mod listing;
mod markdown;
mod markup;
mod phrases;
pub mod predictions;
pub mod regrade;
pub mod schema;
mod section;
mod standings;
mod table;
mod tally;
mod topics;
pub mod trial;

pub use phrases::{dollars, duration};
pub use table::{render as table, verdict_style};
pub use tally::error_cause;

use std::io::{self, Write};

use crate::record::{Archive, Run};

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Format {
    /// For people: a table, and each finding under it
    #[default]
    Table,
    /// For programs
    Json,
    /// For a post or a pull request
    Markdown,
    /// One page to read and share, with charts, patches and transcripts
    Html,
    /// For spreadsheets: a row a trial
    Csv,
}

/// Without colour codes. JSON and the page are written as they are made, since they can be large.
pub fn write(
    run: &Run,
    archive: &dyn Archive,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::write(run, out),
        Format::Html => return html::write(run, archive, out),
        Format::Table => table(run),
        Format::Markdown => markdown::render(run),
        Format::Csv => csv::render(run),
    };
    write!(out, "{}", anstream::adapter::strip_str(&text))
}

/// What `arena cross` prints.
pub fn crossed(run: &Run) -> String {
    let sections = topics::crossed::sections(run);
    sections.iter().map(|it| table::sections::render(it) + "\n").collect::<Vec<_>>().join("\n")
}

fn to_json(report: &impl serde::Serialize) -> String {
    // JSON may hold DEL as it is, but it would be stripped with the colour codes.
    let json = serde_json::to_string_pretty(report).expect("every key is a string") + "\n";
    if json.contains('\u{7f}') { json.replace('\u{7f}', "\\u007f") } else { json }
}
