//! A part of a report that no format owns. The terminal, Markdown and the page each draw it.

use super::phrases::UNKNOWN;
use crate::record::TrialId;

/// All text in it is plain, and may be anyone's. A pair of backticks marks code.
pub struct Section {
    pub title: String,
    /// Unset where it speaks of the whole run.
    pub task: Option<String>,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Text(String),
    /// A method or a limit, in small print.
    Note(String),
    List(Vec<String>),
    Table(Table),
}

/// The first cell of a row names it.
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// Its text says all that its tone or heat does, for those who see no colour.
#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    pub tone: Option<Tone>,
    /// From 0 to 1: its shade in a heat map.
    pub heat: Option<f64>,
    /// The trial that it leads to on the page.
    pub trial: Option<TrialId>,
    /// A longer text, which only the page has room for.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
    Faint,
}

impl Table {
    /// Without the columns of which nothing is known.
    pub fn of_known<const N: usize>(header: [&str; N], rows: &[[Option<String>; N]]) -> Self {
        let is_known = |&column: &usize| rows.iter().any(|row| row[column].is_some());
        let known: Vec<usize> = (0..N).filter(is_known).collect();
        let cells = |row: &[Option<String>; N]| {
            let cell = |&column: &usize| Cell::plain(row[column].as_deref().unwrap_or(UNKNOWN));
            known.iter().map(cell).collect()
        };
        Self {
            header: known.iter().map(|&column| header[column].to_owned()).collect(),
            rows: rows.iter().map(cells).collect(),
        }
    }

    /// Whether a column is one to align on the right.
    pub fn holds_figures(&self, column: usize) -> bool {
        let is_figure = |text: &str| {
            !text.contains(|letter: char| letter.is_alphabetic() && !"hms".contains(letter))
        };
        let mut cells = self.rows.iter().filter_map(|row| row.get(column));
        column > 0 && (self.is_heat_map() || cells.all(|it| is_figure(&it.text)))
    }

    pub fn is_heat_map(&self) -> bool {
        self.rows.iter().flatten().any(|cell| cell.heat.is_some())
    }
}

impl Cell {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self { tone: Some(tone), ..Self::plain(text) }
    }
}
