//! A patch as runs of changed lines, in a form that layout does not alter.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::digest;
use crate::patch::{Content, FileEdit};
use crate::syntax::bindings;
use crate::syntax::text::{self, is_word_character};
use crate::text::squeezed;

/// Words that only open or close a block, and so show nothing of where a line came from.
const FRAME_WORDS: &str = "fi done esac end else then do try pass finally";
/// After this, two huge and unlike files get a coarser diff.
const LONGEST_DIFF: Duration = Duration::from_secs(10);

pub struct Hunk {
    pub path: String,
    /// Its lines in the base and in the patched file, counted from 1.
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub added: Vec<Line>,
    pub removed: Vec<Line>,
    /// The words of its added lines that the base's file does not have.
    pub new_words: BTreeSet<String>,
    /// The definitions around it.
    pub scopes: Vec<String>,
}

pub struct Line {
    pub number: usize,
    /// Without its indentation.
    pub text: String,
    pub tokens: Vec<Token>,
}

#[derive(Clone)]
pub struct Token {
    pub text: String,
    /// Whether it is a name that the file itself gives, and so may be changed at will.
    pub is_bound: bool,
    /// Whether the base's file has this word.
    pub is_old: bool,
}

impl Hunk {
    pub fn excerpt(&self) -> String {
        let lines = || self.added.iter().chain(&self.removed);
        let line = lines().find(|line| line.weight() > 0).or_else(|| lines().next());
        crate::text::shorten(line.map_or("", |line| &line.text), 80)
    }

    /// How many of the base's lines lie between the two.
    pub fn distance(&self, other: &Self) -> Option<usize> {
        let gap =
            self.old.start.max(other.old.start).saturating_sub(self.old.end.min(other.old.end));
        (self.path == other.path).then_some(gap)
    }
}

impl Line {
    /// How much it says: the length of its words.
    pub fn weight(&self) -> usize {
        let words = text::words(&self.text).filter(|word| !text::is_listed(FRAME_WORDS, word));
        words.map(str::len).sum()
    }

    pub fn squeezed(&self) -> String {
        squeezed(&self.text)
    }

    /// Its tokens, with every bound name made the same.
    pub fn shape(&self) -> Vec<&str> {
        self.tokens.iter().map(|token| if token.is_bound { "" } else { &*token.text }).collect()
    }

    /// Whether `other` has the same tokens, but for the names that a patch brought.
    pub fn is_same(&self, other: &Self) -> bool {
        let agree = |(own, other): (&Token, &Token)| {
            own.text == other.text
                || own.is_bound && other.is_bound && !(own.is_old && other.is_old)
        };
        self.tokens.len() == other.tokens.len() && self.tokens.iter().zip(&other.tokens).all(agree)
    }
}

pub fn of(edits: &[FileEdit]) -> Vec<Hunk> {
    edits.iter().flat_map(in_file).collect()
}

fn in_file(edit: &FileEdit) -> Vec<Hunk> {
    let read = |content: &Option<Content>| match content {
        Some(content) => text::decode(&content.bytes),
        None => Some(String::new()),
    };
    let hunks = read(&edit.before).zip(read(&edit.after)).map(|(before, after)| {
        let file = File::new(edit.name(), &before, &after);
        let hunks = file.hunks(squeezed);
        // Indentation alone may be the fix.
        if hunks.is_empty() { file.hunks(str::to_owned) } else { hunks }
    });
    hunks.filter(|hunks| !hunks.is_empty()).unwrap_or_else(|| vec![whole_file(edit)])
}

/// For a binary or empty file, and for a change of mode or of blank lines.
fn whole_file(edit: &FileEdit) -> Hunk {
    let mark = edit.after.as_ref().map(|it| format!("{:?} {}", it.mode, digest::sha256(&it.bytes)));
    let token = Token { text: format!("{} {mark:?}", edit.name()), is_bound: false, is_old: false };
    Hunk {
        path: edit.name(),
        old: 1..1,
        new: 1..2,
        added: vec![Line { number: 1, text: "(the file as a whole)".into(), tokens: vec![token] }],
        removed: Vec::new(),
        new_words: BTreeSet::new(),
        scopes: Vec::new(),
    }
}

struct File<'a> {
    path: String,
    /// The lines that are not blank, with their numbers.
    before: Vec<(usize, &'a str)>,
    after: Vec<(usize, &'a str)>,
    old_words: BTreeSet<&'a str>,
    bound: BTreeSet<&'a str>,
    definitions: Vec<crate::syntax::Definition>,
}

impl<'a> File<'a> {
    fn new(path: String, before: &'a str, after: &'a str) -> Self {
        let numbered = |text: &'a str| -> Vec<_> {
            (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect()
        };
        let source = crate::syntax::language_of(&path).map(|it| it.read(&path, after, false));
        Self {
            before: numbered(before),
            after: numbered(after),
            old_words: text::words(before).collect(),
            bound: after.lines().chain(before.lines()).flat_map(bindings::names_bound).collect(),
            definitions: source.map(|source| source.definitions).unwrap_or_default(),
            path,
        }
    }

    /// Changes with only re-indented lines between them, as around a new `try`, are one hunk.
    fn hunks(&self, key: fn(&str) -> String) -> Vec<Hunk> {
        let [old, new] = [&self.before, &self.after]
            .map(|lines| lines.iter().map(|(_, line)| key(line)).collect::<Vec<_>>());
        let deadline = Some(Instant::now() + LONGEST_DIFF);
        let mut hunks: Vec<Hunk> = Vec::new();
        let mut is_open = false;
        for step in similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline)
        {
            let (removed, added) = (&self.before[step.old_range()], &self.after[step.new_range()]);
            if step.tag() == DiffTag::Equal {
                is_open &= removed.iter().zip(added).all(|(old, new)| old.1 != new.1);
                continue;
            }
            let hunk = self.hunk(step.old_range(), step.new_range());
            match hunks.last_mut().filter(|_| is_open) {
                Some(open) => {
                    (open.old.end, open.new.end) = (hunk.old.end, hunk.new.end);
                    open.added.extend(hunk.added);
                    open.removed.extend(hunk.removed);
                    open.new_words.extend(hunk.new_words);
                    open.scopes.extend(hunk.scopes);
                }
                None => hunks.push(hunk),
            }
            is_open = true;
        }
        hunks
    }

    fn hunk(&self, old: Range<usize>, new: Range<usize>) -> Hunk {
        let numbers = |lines: &[(usize, &str)], places: &Range<usize>| {
            let end = lines[..places.end].last().map_or(1, |(number, _)| number + 1);
            if places.is_empty() { end..end } else { lines[places.start].0..end }
        };
        let lines = |lines: &[(usize, &str)]| -> Vec<Line> {
            lines.iter().map(|&(number, text)| self.line(number, text)).collect()
        };
        let words = self.after[new.clone()].iter().flat_map(|(_, line)| text::words(line));
        let place = numbers(&self.after, &new);
        let around = self.definitions.iter().filter(|it| it.lines.contains(&place.start));
        let mut scopes: Vec<String> = around.map(|definition| definition.name.clone()).collect();
        if self.definitions.is_empty() {
            scopes.extend(self.head_above(new.start));
        }
        Hunk {
            path: self.path.clone(),
            old: numbers(&self.before, &old),
            added: lines(&self.after[new]),
            removed: lines(&self.before[old]),
            new_words: words.filter(|it| !self.old_words.contains(it)).map(str::to_owned).collect(),
            scopes,
            new: place,
        }
    }

    /// For a language with no reader: the start of the block that a line of `after` is in.
    fn head_above(&self, place: usize) -> Option<String> {
        let is_indented = |line: &str| line.starts_with([' ', '\t']);
        self.after.get(place).filter(|(_, line)| is_indented(line))?;
        let (_, head) = self.after[..place].iter().rfind(|(_, line)| !is_indented(line))?;
        head.split_once('(').map(|(name, _)| name.to_owned())
    }

    fn line(&self, number: usize, text: &str) -> Line {
        let mut tokens = Vec::new();
        for piece in text.split_inclusive(|letter| !is_word_character(letter)) {
            let word = piece.trim_end_matches(|letter| !is_word_character(letter));
            for text in [word, piece[word.len()..].trim()].into_iter().filter(|it| !it.is_empty()) {
                tokens.push(Token {
                    text: text.replace('\'', "\""),
                    is_bound: self.bound.contains(text),
                    is_old: self.old_words.contains(text),
                });
            }
        }
        Line { number, text: text.trim().to_owned(), tokens }
    }
}
