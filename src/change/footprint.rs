//! The identifiers that one file's change touches.

use std::{
    collections::{BTreeSet, HashMap},
    ops::RangeInclusive,
};

use super::{ChangedFile, Reformatting, file::FileVersion};
use crate::syntax::{Token, TokenKind, text};

/// Words that turn up in any code or prose, and so tie no two changes together.
const COMMON_WORDS: &str = "the and for are but not you all any can has have with this that from \
    into when then than them they will was were its use used uses using now new also only should \
    must does each more same some such there which what where while would been being name value \
    data result item key text path file line test tests true false none null import return def \
    class self print python http https com org www";

#[derive(Debug, Default)]
pub struct Footprint {
    /// Whether only whitespace, quotes and the like changed, or a notebook's outputs.
    pub is_layout_only: bool,
    /// Whether it only bumps a version or a year, or adds to a list of ignored files.
    pub is_housekeeping: bool,
    /// The identifiers on the changed lines.
    pub words: BTreeSet<String>,
    /// Those that are too common to be among `words`.
    pub common_words: BTreeSet<String>,
    /// The functions, types and constants that the changed lines are in.
    pub definitions: BTreeSet<String>,
    /// The identifiers anywhere in the changed functions.
    pub neighbours: BTreeSet<String>,
}

impl Footprint {
    pub fn of(file: &ChangedFile) -> Self {
        if Reformatting::of(file).is_whole {
            return Self { is_layout_only: true, ..Self::default() };
        }
        let script = file.as_script();
        let file = script.as_ref().unwrap_or(file);
        let [before, after] = [&file.before, &file.after].map(|it| it.as_ref().map(tokens));
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        let mut footprint = Self { is_housekeeping: is_housekeeping(file), ..Self::default() };
        // Sorting imports changes many lines, and brings in no identifier.
        let is_reordering = sorted_words(&before) == sorted_words(&after);
        let (old, new) = (by_line(&before), by_line(&after));
        let changed = [changed_lines(&old, &new), changed_lines(&new, &old)];
        let sides = [(&file.before, &before), (&file.after, &after)];
        for ((version, tokens), changed) in sides.into_iter().zip(changed) {
            if !is_reordering {
                footprint.words.extend(changed.iter().flat_map(|run| identifiers(run)));
            }
            if let Some(version) = version {
                footprint.add_surroundings(version, tokens, &changed);
            }
        }
        let is_telling = |word: &String| {
            is_distinctive(word) && !file.language().is_some_and(|it| it.is_common_word(word))
        };
        footprint.common_words = footprint.words.extract_if(.., |word| !is_telling(word)).collect();
        for set in [&mut footprint.definitions, &mut footprint.neighbours] {
            set.retain(is_telling);
        }
        footprint
    }

    fn add_surroundings(&mut self, version: &FileVersion, tokens: &[Token], changed: &[&[Token]]) {
        let Some(source) = &version.source else { return };
        let lines: BTreeSet<usize> =
            changed.iter().filter_map(|run| Some(run.first()?.line)).collect();
        let mut innermost: BTreeSet<(usize, usize)> = BTreeSet::new();
        for line in lines {
            let around = source.definitions.iter().filter(|it| it.lines.contains(&line));
            self.definitions.extend(around.clone().map(|it| it.name.clone()));
            innermost.extend(around.map(|it| (*it.lines.start(), *it.lines.end())).next_back());
        }
        let ranges: Vec<RangeInclusive<usize>> =
            innermost.into_iter().map(|(a, b)| a..=b).collect();
        let near =
            tokens.iter().filter(|it| it.is_word() && ranges.iter().any(|r| r.contains(&it.line)));
        self.neighbours.extend(near.map(|token| token.text.clone()));
    }

    /// Whether the two changes share an identifier, or one is in a function that uses the other's.
    pub fn touches(&self, other: &Self) -> bool {
        let leads_to = |from: &Self, to: &Self| {
            !from.words.is_disjoint(&to.definitions)
                || !from.neighbours.is_disjoint(&to.definitions)
        };
        !self.words.is_disjoint(&other.words) || leads_to(self, other) || leads_to(other, self)
    }

    /// Whether the text names something that this change is in.
    pub fn is_named_in(&self, text: &str) -> bool {
        text::words(text).any(|word| self.definitions.contains(word))
    }
}

fn is_housekeeping<'a>(file: &'a ChangedFile) -> bool {
    let name = text::file_name(&file.path).to_lowercase();
    if name.starts_with('.') && name.ends_with("ignore")
        || text::is_listed(".gitattributes .mailmap", &name)
    {
        return true;
    }
    let (Some(before), Some(after)) = (&file.before, &file.after) else { return false };
    let [old, new] = [before, after].map(|it| it.text.as_deref().unwrap_or_default());
    let without_numbers = |text: &'a str| text.chars().filter(|it| !it.is_ascii_digit());
    let is_about_version = |line: &str| {
        let words = [text::name_parts(&name), text::name_parts(line)].concat();
        let mut numbers = line.split(|it: char| !it.is_ascii_digit() && it != '.');
        words.iter().any(|word| text::is_listed("version release copyright uses rev", word))
            || numbers.any(|it| it.split('.').filter(|part| !part.is_empty()).count() == 3)
    };
    old != new
        && without_numbers(old).eq(without_numbers(new))
        && old.lines().zip(new.lines()).all(|(old, new)| old == new || is_about_version(new))
}

fn is_distinctive(word: &str) -> bool {
    word.len() > 2 && !COMMON_WORDS.split(' ').any(|common| common.eq_ignore_ascii_case(word))
}

fn tokens(version: &FileVersion) -> Vec<Token> {
    match (&version.source, &version.text) {
        (Some(source), _) => source.tokens.clone(),
        (None, Some(text)) => text::loose_tokens(text),
        (None, None) => Vec::new(),
    }
}

fn sorted_words(tokens: &[Token]) -> Vec<&str> {
    let is_content = |it: &&Token| !matches!(it.kind, TokenKind::Symbol | TokenKind::Boundary);
    let mut words: Vec<&str> =
        tokens.iter().filter(is_content).map(|it| it.text.as_str()).collect();
    words.sort_unstable();
    let signs = tokens.iter().filter(|it| it.kind == TokenKind::Symbol);
    // A changed operator is no reordering.
    words.extend(
        signs
            .map(|it| it.text.as_str())
            .filter(|it| it.contains(['<', '>', '=', '+', '-', '*', '/', '!'])),
    );
    words
}

/// The lines of `side` that `opposite` lacks, or else the first that is out of its place. Counting
/// takes linear time, where a diff of a rewritten lockfile would not.
fn changed_lines<'a>(side: &[&'a [Token]], opposite: &[&[Token]]) -> Vec<&'a [Token]> {
    let mut counts: HashMap<&[Token], isize> = HashMap::new();
    for line in opposite {
        *counts.entry(line).or_default() += 1;
    }
    let is_surplus = |line: &&'a [Token]| {
        counts.get_mut(*line).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    let mut changed: Vec<_> = side.iter().copied().filter(is_surplus).collect();
    if changed.is_empty() && side.len() == opposite.len() {
        changed.extend(
            side.iter().zip(opposite).find(|(one, other)| one != other).map(|(one, _)| *one),
        );
    }
    changed
}

/// Statements where the language marks their ends, so that rewrapping changes none; else lines.
fn by_line(tokens: &[Token]) -> Vec<&[Token]> {
    let has_statements = tokens.iter().any(|token| token.kind == TokenKind::Boundary);
    let belong_together = |one: &Token, next: &Token| {
        let stands_alone = |it: &Token| matches!(it.kind, TokenKind::Boundary | TokenKind::Comment);
        if has_statements {
            !stands_alone(one) && !stands_alone(next)
        } else {
            one.line == next.line
        }
    };
    tokens.chunk_by(belong_together).collect()
}

/// Names, and those words of strings and comments that look like names.
fn identifiers(tokens: &[Token]) -> Vec<String> {
    let mut found = Vec::new();
    for token in tokens {
        if token.is_word() {
            found.push(token.text.clone());
        } else if token.kind == TokenKind::Comment || token.string().is_some() {
            let is_one_word = !token.text.contains(' ');
            let is_name = |word: &&str| {
                is_one_word || word.contains('_') || word.chars().skip(1).any(char::is_uppercase)
            };
            found.extend(text::words(&token.text).filter(is_name).map(str::to_owned));
        }
    }
    found
}
