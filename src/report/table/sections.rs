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
        Block::Table(table) => fitted(table),
    });
    [title].into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
}

/// A heat map's cells are short, so where its headings would not fit, they go under it.
fn fitted(table: &Table) -> String {
    const WIDEST_HEADER: usize = 80;
    let headings = table.header.get(1..).unwrap_or_default();
    let width: usize = headings.iter().map(|heading| heading.chars().count() + 2).sum();
    if width <= WIDEST_HEADER || !table.is_heat_map() {
        return columns(table, |_, _| None);
    }
    let numbers = (1..=headings.len()).map(|number| format!("#{number}"));
    let key = numbers.clone().zip(headings).map(|(number, name)| format!("{number}={name}"));
    let key = wrapped(&key.collect::<Vec<_>>().join(", "), "");
    let header = table.header.iter().take(1).cloned().chain(numbers).collect();
    format!("{}\n\n{key}", columns(&Table { header, rows: table.rows.clone() }, |_, _| None))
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
