//! A part of a report that no format owns. The terminal, Markdown and the page each draw it.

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

impl Cell {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self { tone: Some(tone), ..Self::plain(text) }
    }
}
