//! A section in the terminal.

use anstyle::Style;
use comfy_table::{CellAlignment, presets};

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
        Block::Table(table) => columns(table, |_, _| None),
    });
    [title].into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
}

/// `own_style` may paint the cell at a row and a column otherwise than its tone would.
pub fn columns(table: &Table, own_style: impl Fn(usize, usize) -> Option<Style>) -> String {
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(presets::NOTHING);
    drawn.set_header(table.header.iter().map(|name| painted(DIM, &printable(name))));
    for (row, cells) in table.rows.iter().enumerate() {
        drawn.add_row(cells.iter().enumerate().map(|(column, cell)| {
            painted(own_style(row, column).unwrap_or(style(cell)), &printable(&cell.text))
        }));
    }
    for (index, column) in drawn.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if table.holds_figures(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    drawn.trim_fmt()
}

fn style(cell: &Cell) -> Style {
    match cell.tone {
        Some(Tone::Good) => verdict_style(Verdict::Clean),
        Some(Tone::Doubtful) => verdict_style(Verdict::Review),
        Some(Tone::Bad) => verdict_style(Verdict::Failed),
        Some(Tone::Faint) => DIM,
        None => Style::new(),
    }
}
