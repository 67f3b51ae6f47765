//! Draws the texts, lists and tables of which sections are made.

use std::fmt;

use askama::Template;
use askama::filters::{Html, HtmlSafe, escape};

use super::address;
use super::excerpt::Excerpt;
use crate::report::section::{Block, Cell, Table, Tone};

const LONGEST_DETAIL: usize = 4000;
/// `tables.css` has a shade for each step from 0 to this.
const HOTTEST: f64 = 8.0;

/// Plain text in which a pair of backticks marks code.
pub struct Prose(pub String);

impl HtmlSafe for Prose {}

impl fmt::Display for Prose {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_str();
        while let Some((before, after)) = rest.split_once('`')
            && let Some((code, after)) = after.split_once('`')
        {
            let (Ok(before), Ok(code)) = (escape(before, Html), escape(code, Html));
            write!(formatter, "{before}<code>{code}</code>")?;
            rest = after;
        }
        let Ok(rest) = escape(rest, Html);
        write!(formatter, "{rest}")
    }
}

#[derive(Template)]
#[template(path = "blocks.html")]
pub struct Blocks {
    parts: Vec<Drawn>,
}

enum Drawn {
    Text(Prose),
    Note(Prose),
    List(Vec<Prose>),
    Table(Grid),
}

#[derive(Template)]
#[template(path = "table.html")]
pub struct Grid {
    label: String,
    pub header: Vec<Field>,
    pub rows: Vec<Row>,
    /// A heat map's lowest and highest cell, as they are written.
    scale: Option<[String; 2]>,
}

pub struct Row {
    pub id: Option<String>,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub text: Prose,
    pub class: String,
    pub link: Option<String>,
    detail: Option<Detail>,
}

struct Detail {
    id: usize,
    title: Prose,
    text: Prose,
}

/// Gives each detail on the page an id of its own.
#[derive(Default)]
pub struct Painter {
    details: usize,
}

impl Painter {
    /// `title` is what a screen reader calls a table among them.
    pub fn blocks(&mut self, title: &str, blocks: &[Block]) -> Blocks {
        let drawn = |block: &Block| match block {
            Block::Text(text) => Drawn::Text(Prose(text.clone())),
            Block::Note(text) => Drawn::Note(Prose(text.clone())),
            Block::List(items) => Drawn::List(items.iter().cloned().map(Prose).collect()),
            Block::Table(table) => Drawn::Table(self.table(title, table)),
        };
        Blocks { parts: blocks.iter().map(drawn).collect() }
    }

    pub fn table(&mut self, title: &str, table: &Table) -> Grid {
        let alignment = |column: usize| {
            let mut cells = table.rows.iter().filter_map(|row| row.get(column));
            if column > 0 && table.is_heat_map() {
                "centred"
            } else if cells.any(|cell| cell.text.len() > 40) && column > 0 {
                "wordy"
            } else if table.holds_figures(column) {
                "figure"
            } else {
                ""
            }
        };
        let alignments: Vec<&str> = (0..table.header.len()).map(alignment).collect();
        let mut rows = Vec::new();
        for row in &table.rows {
            let cells = row.iter().zip(table.header.iter().zip(&alignments));
            let field = |(cell, (heading, alignment)): (&Cell, (&String, &&str))| {
                self.field(cell, alignment, &format!("{} · {heading}", row[0].text))
            };
            rows.push(Row { id: None, fields: cells.map(field).collect() });
        }
        let headings = table.header.iter().zip(&alignments);
        Grid {
            label: title.to_owned(),
            header: headings.map(|(text, class)| Field::plain(text, class)).collect(),
            scale: scale(table),
            rows,
        }
    }

    fn field(&mut self, cell: &Cell, alignment: &str, place: &str) -> Field {
        let tone = cell.tone.map(|tone| match tone {
            Tone::Good => "good".to_owned(),
            Tone::Doubtful => "doubtful".to_owned(),
            Tone::Bad => "bad".to_owned(),
            Tone::Faint => "faint".to_owned(),
        });
        let heat = cell.heat.map(|heat| format!("heat heat-{:.0}", heat.clamp(0.0, 1.0) * HOTTEST));
        let classes: Vec<String> =
            [alignment.to_owned()].into_iter().chain(tone).chain(heat).collect();
        let detail = cell.detail.as_deref().map(|text| {
            self.details += 1;
            let text = Prose(Excerpt::of(text, LONGEST_DETAIL).text);
            Detail { id: self.details, title: Prose(place.to_owned()), text }
        });
        Field {
            link: cell.trial.as_ref().map(address::of_trial),
            detail,
            ..Field::plain(&cell.text, classes.join(" ").trim())
        }
    }
}

fn scale(table: &Table) -> Option<[String; 2]> {
    let heated = || table.rows.iter().flatten().filter_map(|cell| Some((cell.heat?, &cell.text)));
    let by_heat = |one: &(f64, &String), other: &(f64, &String)| one.0.total_cmp(&other.0);
    Some([heated().min_by(by_heat)?.1.clone(), heated().max_by(by_heat)?.1.clone()])
}

impl Field {
    pub fn plain(text: &str, class: &str) -> Self {
        Self { text: Prose(text.to_owned()), class: class.to_owned(), link: None, detail: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::TrialId;

    #[test]
    fn only_a_pair_of_backticks_becomes_markup() {
        assert_eq!(
            Prose("<b> `<i>` and `".into()).to_string(),
            "&#60;b&#62; <code>&#60;i&#62;</code> and `"
        );
    }

    #[test]
    fn a_cell_shows_its_tone_heat_link_and_detail() {
        let trial = TrialId { task: "a b".into(), contestant: "\"c".into(), attempt: 2 };
        let cell = Cell {
            heat: Some(0.5),
            trial: Some(trial),
            detail: Some("<why>".into()),
            ..Cell::toned("7.0", Tone::Good)
        };
        let header = vec!["judge".into(), "c".into()];
        let table = Table { header, rows: vec![vec![Cell::plain("j"), cell]] };
        let drawn = Painter::default().table("Scores", &table).to_string();
        for part in ["centred good heat heat-4", "#trial/a%20b/%22c@2", "&#60;why&#62;", "j · c"] {
            assert!(drawn.contains(part), "no {part} in {drawn}");
        }
    }
}
