//! A section in the terminal.

use anstyle::Style;
use comfy_table::presets;

use super::{BOLD, DIM, painted, verdict_style};
use crate::record::Verdict;
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::text::{printable, wrapped};

pub fn render(section: &Section) -> String {
    let title = painted(BOLD, &printable(&section.title));
    let blocks = section.blocks.iter().map(|block| match block {
        Block::Text(text) => wrapped(text, ""),
        Block::Note(text) => painted(DIM, &wrapped(text, "")),
        Block::List(items) => {
            let item =
                |item: &String| format!("  -{}", &wrapped(item, "    ").get(3..).unwrap_or(""));
            items.iter().map(item).collect::<Vec<_>>().join("\n")
        }
        Block::Table(table) => columns(table),
    });
    [title].into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
}

fn columns(Table { header, rows }: &Table) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.iter().map(|name| painted(DIM, &printable(name))))
        .add_rows(rows.iter().map(|row| row.iter().map(cell)));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

fn cell(cell: &Cell) -> String {
    let style = match cell.tone {
        Some(Tone::Good) => verdict_style(Verdict::Clean),
        Some(Tone::Doubtful) => verdict_style(Verdict::Review),
        Some(Tone::Bad) => verdict_style(Verdict::Failed),
        Some(Tone::Faint) => DIM,
        None => Style::new(),
    };
    painted(style, &printable(&cell.text))
}
