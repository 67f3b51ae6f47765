//! Reads a file of which only some fragments are known, by writing code around each fragment
//! until it parses.
//!
//! The made-up code stands on the unknown lines. Its own line breaks are carriage returns, which
//! `tree::parse` does not count, so every line keeps its true number.

mod cleaning;
mod joining;
pub mod scan;

use std::{cell::Cell, ops::Range};

use self::scan::{Lexicon, Scan};
use super::{Language, Source};

/// Starts every made-up name, and follows a name that is taken from a hunk's heading.
pub const UNSEEN: &str = "__unseen";
/// No further frame is tried for a fragment once its tries add up to this.
const MAX_PARSED_BYTES: usize = 200_000;

/// What a language knows about the code that may stand around a fragment.
pub trait Framer: Sync {
    fn lexicon(&self) -> &Lexicon;

    /// Code that may come before the fragment, the likeliest first.
    fn openings(&self, fragment: &Fragment<'_>) -> Vec<String>;

    /// Code that may complete `text`, the likeliest first.
    fn closings(&self, text: &str, rest: Option<&Rest>) -> Vec<String>;

    /// Whether a function, a class or a test starts on this line.
    fn starts_definition(&self, line: &str) -> bool;

    /// The imports that the text most likely has out of sight.
    fn imports(&self, _text: &str) -> String {
        String::new()
    }
}

pub struct Fragment<'a> {
    pub path: &'a str,
    /// The nearest line above that starts a definition, if the patch says. It may be cut short.
    pub heading: &'a str,
    /// Its text before and after the patch.
    pub sides: [&'a str; 2],
    /// What to put after a name, to tell this fragment's made-up definitions from the others'.
    pub mark: &'a str,
    pub is_test_module: bool,
}

/// Names for what follows a fragment, which is the same on both sides of the patch.
pub struct Rest {
    /// For a statement that stands for the rest of the function in which the fragment ends.
    pub tail: String,
    /// For a test that stands for the later ones of its group, so that a skip can reach one.
    pub test: String,
    pub is_in_test_module: bool,
}

/// One version of a partly known file.
pub struct Partial<'a> {
    pub path: &'a str,
    /// Blank on the unknown lines.
    pub text: &'a str,
    pub is_test_module: bool,
    /// The runs of unknown lines, counted from 0. An empty one stands for the rest of the file.
    pub gaps: Vec<Range<usize>>,
}

pub struct Reading {
    pub source: Source,
    /// The known lines that could not be read as code, counted from 1.
    pub unread_lines: Vec<usize>,
}

/// Reads both versions, which have the same gaps. `headings` has one entry for each gap.
pub fn read_partial(
    language: &dyn Language,
    versions: &[Partial<'_>; 2],
    headings: &[&str],
) -> [Reading; 2] {
    let lines = versions.each_ref().map(|version| version.text.lines().collect::<Vec<_>>());
    let mut drafts = lines.each_ref().map(|lines| Draft::new(lines));
    let gaps = versions[0].gaps.len();
    let balances = language.framer().map(|framer| {
        versions.each_ref().map(|version| Scan::of(version.text, framer.lexicon()).balance())
    });
    for number in 0..=gaps {
        let ranges = [0, 1].map(|side| {
            let (gaps, length) = (&versions[side].gaps, lines[side].len());
            let start = number.checked_sub(1).map_or(0, |before| gaps[before].end);
            start.min(length)..gaps.get(number).map_or(length, |gap| gap.start).min(length)
        });
        if ranges.iter().all(Range::is_empty) {
            continue;
        }
        let search = Search {
            language,
            version: &versions[1],
            lines: [0, 1].map(|side| &lines[side][ranges[side].clone()]),
            heading: number.checked_sub(1).map(|before| headings[before]),
            is_cut: number < gaps,
            is_unbalanced: balances.is_some_and(|[before, after]| before != after),
            parsed: Cell::new(0),
            number,
        };
        for ((draft, frame), range) in drafts.iter_mut().zip(search.run()).zip(ranges) {
            draft.add(range, frame);
        }
    }
    let both = [versions[0].text, versions[1].text].concat();
    let imports = language.framer().map(|framer| framer.imports(&both)).unwrap_or_default();
    let mut readings = [0, 1].map(|side| drafts[side].read(language, &versions[side], &imports));
    joining::join_tests(readings.each_mut().map(|reading| &mut reading.source), gaps + 1);
    readings
}

/// How one side of a fragment is made to parse.
#[derive(Default)]
struct Frame {
    opening: String,
    /// The lines of the fragment that are read as code.
    read: Range<usize>,
    closing: String,
    /// Where, among those lines, the patch has put a syntax error. Such code is not read.
    error: Option<usize>,
}

struct Search<'a> {
    language: &'a dyn Language,
    version: &'a Partial<'a>,
    lines: [&'a [&'a str]; 2],
    /// Unset for a fragment that starts the file.
    heading: Option<&'a str>,
    /// Whether the file goes on after it.
    is_cut: bool,
    /// Whether the patch changes how many brackets the file leaves open.
    is_unbalanced: bool,
    number: usize,
    /// How many bytes its tries have taken so far.
    parsed: Cell<usize>,
}

impl Search<'_> {
    /// Tries the whole fragment, then less of its context, then only its later definitions.
    fn run(&self) -> [Frame; 2] {
        let Some(framer) = self.language.framer() else { return Default::default() };
        let [before, after] = self.lines;
        let leading = before.iter().zip(after).take_while(|(one, other)| one == other).count();
        let trailing = self.trailing_context([leading..before.len(), leading..after.len()]).len();
        let without = |head, tail| self.lines.map(|lines| head..lines.len() - tail);
        let definitions = self.lines.map(|lines| {
            let first = lines.iter().position(|line| framer.starts_definition(line));
            first.unwrap_or(lines.len())..lines.len()
        });
        let mut attempts = vec![without(0, 0)];
        if self.heading.is_some() {
            attempts.extend((1..=leading.min(3)).map(|head| without(head, 0)));
            attempts.extend([without(leading, trailing), definitions]);
        }
        attempts.dedup();
        let mut broken = None;
        for (attempt, ranges) in attempts.into_iter().enumerate() {
            match self.attempt(framer, &ranges) {
                Some(sides) if sides[1].error.is_none() => return broken.unwrap_or(sides),
                Some(mut sides) if attempt == 0 => {
                    // A parser often notices an error some lines after the change that made it.
                    let last_changed = (after.len() - trailing).saturating_sub(1).max(leading);
                    sides[1].error = sides[1].error.map(|at| at.clamp(leading, last_changed));
                    broken = Some(sides);
                }
                _ => {}
            }
        }
        broken.unwrap_or_default()
    }

    fn trailing_context(&self, ranges: [Range<usize>; 2]) -> &[&str] {
        let [before, after] = ranges;
        let (before, after) = (&self.lines[0][before], &self.lines[1][after]);
        let pairs = before.iter().rev().zip(after.iter().rev());
        &after[after.len() - pairs.take_while(|(one, other)| one == other).count()..]
    }

    /// A frame in which both sides parse, or else one in which the old side does.
    fn attempt(&self, framer: &dyn Framer, ranges: &[Range<usize>; 2]) -> Option<[Frame; 2]> {
        let texts = [0, 1].map(|side| self.lines[side][ranges[side].clone()].join("\n") + "\n");
        let mark = format!("{UNSEEN}{}", self.number);
        let openings = self.heading.map_or_else(
            || vec![String::new()],
            |heading| {
                let Partial { path, is_test_module, .. } = *self.version;
                let sides = [texts[0].as_str(), &texts[1]];
                framer.openings(&Fragment { path, heading, sides, mark: &mark, is_test_module })
            },
        );
        // Only code that both sides end with shows that they go on in the same block.
        let shared = self.trailing_context(ranges.clone());
        let rest = shared.iter().any(|line| !line.trim().is_empty()).then(|| Rest {
            tail: tail_name(self.number),
            test: format!("{mark}_rest"),
            is_in_test_module: self.version.is_test_module,
        });
        let mut broken = None;
        for opening in openings {
            if self.parsed.get() > MAX_PARSED_BYTES {
                break;
            }
            let frame = |side: usize| {
                let (closing, error) = self.close(framer, &opening, &texts[side], rest.as_ref());
                Frame { opening: opening.clone(), read: ranges[side].clone(), closing, error }
            };
            let opened = texts.each_ref().map(|text| opening.clone() + text);
            let [old, new] = opened.each_ref().map(|text| Scan::of(text, framer.lexicon()));
            // The unknown rest cannot go on in a string on one side and in code on the other.
            if self.is_cut && old.open_quote != new.open_quote {
                continue;
            }
            let before = frame(0);
            if before.error.is_none() {
                let sides = [before, frame(1)];
                if sides[1].error.is_none() {
                    return Some(sides);
                }
                // Another hunk may hold the partner of a bracket that this one adds or removes.
                if self.is_unbalanced || old.balance() == new.balance() {
                    broken.get_or_insert(sides);
                }
            }
        }
        broken
    }

    /// The first closing with which the text parses, or else the first error with the likeliest.
    fn close(
        &self,
        framer: &dyn Framer,
        opening: &str,
        text: &str,
        rest: Option<&Rest>,
    ) -> (String, Option<usize>) {
        let opened = opening.to_owned() + text;
        let closings =
            if self.is_cut { framer.closings(&opened, rest) } else { vec![String::new()] };
        let mut first_error = None;
        for closing in closings {
            self.parsed.set(self.parsed.get() + opened.len());
            let source = self.language.read(self.version.path, &(opened.clone() + &closing), false);
            let Some(line) = source.error_lines.iter().min() else { return (closing, None) };
            first_error.get_or_insert(line.saturating_sub(opening.lines().count() + 1));
        }
        (String::new(), first_error.or(Some(0)))
    }
}

fn tail_name(number: usize) -> String {
    format!("{UNSEEN}_tail{number}")
}

/// Whether the name stands for the unknown rest of a block. It is the same on both sides.
pub fn is_unseen_tail(name: &str) -> bool {
    name.strip_prefix(UNSEEN).is_some_and(|rest| rest.starts_with("_tail"))
}

/// The text that is handed to the language.
struct Draft<'a> {
    lines: &'a [&'a str],
    /// Each piece of code, with the line on which it starts.
    pieces: Vec<(usize, String)>,
    unread_lines: Vec<usize>,
    error_lines: Vec<usize>,
}

impl<'a> Draft<'a> {
    fn new(lines: &'a [&'a str]) -> Self {
        Self { lines, pieces: Vec::new(), unread_lines: Vec::new(), error_lines: Vec::new() }
    }

    fn add(&mut self, range: Range<usize>, frame: Frame) {
        let mut read = range.start + frame.read.start..range.start + frame.read.end;
        if let Some(error) = frame.error {
            self.error_lines.push((read.start + error + 1).min(range.end).max(1));
            read.end = read.start;
        } else if !frame.opening.is_empty() || !read.is_empty() {
            let made_up = |code: String| code.replace('\n', "\r");
            self.pieces.push((read.start.saturating_sub(1), made_up(frame.opening)));
            self.pieces.extend(read.clone().map(|at| (at, self.lines[at].to_owned())));
            self.pieces.push((read.end, made_up(frame.closing)));
        }
        self.unread_lines.extend(range.filter(|at| !read.contains(at)).map(|at| at + 1));
    }

    fn read(&self, language: &dyn Language, version: &Partial<'_>, imports: &str) -> Reading {
        let (mut text, mut line) = (imports.replace('\n', "\r"), 0);
        for (start, code) in &self.pieces {
            if *start > line {
                // A made-up line break and a true one would leave a blank line between them.
                text.truncate(text.strip_suffix('\r').unwrap_or(&text).len());
                text.push_str(&"\n".repeat(start - line));
                line = *start;
            }
            text.push_str(code);
        }
        text.push('\n');
        let mut source = language.read(version.path, &text, version.is_test_module);
        // What parses piece by piece may still not as a whole.
        let mut unread_lines = std::mem::replace(&mut source.error_lines, self.error_lines.clone());
        cleaning::clean(&mut source, self.lines, &self.unread_lines, &version.gaps);
        unread_lines.extend(&self.unread_lines);
        unread_lines.retain(|line| self.lines.get(line - 1).is_none_or(|it| !it.trim().is_empty()));
        Reading { source, unread_lines }
    }
}
