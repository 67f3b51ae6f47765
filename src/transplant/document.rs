//! A file as nested items of whole lines: its tests, the groups around them, and their helpers.

use std::ops::{Range, RangeInclusive};

use crate::record::TestId;
use crate::syntax::lexer::{self, Line};
use crate::syntax::{self, Source, bindings, text};

const DEEPEST: usize = 16;

pub struct Document<'a> {
    /// With their ends. Items count them from 0.
    pub lines: Vec<&'a str>,
    pub items: Vec<Item>,
}

/// A statement or a definition, with the comments and attributes just above it.
pub struct Item {
    pub lines: Range<usize>,
    /// Its first line after those.
    pub head: usize,
    /// What it defines.
    pub name: Option<String>,
    pub kind: Kind,
}

pub enum Kind {
    /// It runs under each of these ids.
    Test(Vec<TestId>),
    /// A class, module or suite with tests in it.
    Group(Vec<Item>),
    /// Part of the product, in a source file that also holds tests.
    Code,
    Comment,
    Other,
}

impl Item {
    pub fn members(&self) -> &[Self] {
        if let Kind::Group(members) = &self.kind { members } else { &[] }
    }

    pub fn ids(&self) -> &[TestId] {
        if let Kind::Test(ids) = &self.kind { ids } else { &[] }
    }

    /// Itself, and all that is in it.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.members().iter().flat_map(Self::all)).collect()
    }
}

/// Whether a runner's id is that of the written test, or of a test inside it.
pub fn stands_for(written: &TestId, id: &TestId) -> bool {
    let pieces: Vec<_> = written.as_str().split(TestId::COMPUTED).map(regex::escape).collect();
    written.covers(id)
        || pieces.len() > 1
            && regex::Regex::new(&format!("^{}$", pieces.join(".*")))
                .is_ok_and(|title| title.is_match(id.as_str()))
}

impl<'a> Document<'a> {
    /// Unset for a file in no known language.
    pub fn read(path: &str, text: &'a str) -> Option<Self> {
        let language = syntax::language_of(path)?;
        let is_test_module = language.inline_tests().is_none() || language.is_test_module(path);
        let source = language.read(path, &text::decode(text.as_bytes())?, is_test_module);
        let is_source = !is_test_module && !source.test_regions.is_empty();
        let reader = Reader { path, source: &source, is_source };
        Some(Self {
            lines: text.split_inclusive('\n').collect(),
            items: reader.items(&lexer::lines(path, text, false), 0),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().flat_map(Item::all)
    }

    pub fn test(&self, id: &TestId) -> Option<&Item> {
        self.all().find(|item| item.ids().iter().any(|written| stands_for(written, id)))
    }

    pub fn text(&self, item: &Item) -> String {
        self.lines[item.lines.clone()].concat()
    }

    /// Without the comments and attributes above it.
    pub fn statement(&self, item: &Item) -> String {
        self.lines[item.head..item.lines.end].concat()
    }
}

struct Reader<'a> {
    path: &'a str,
    source: &'a Source,
    is_source: bool,
}

impl Reader<'_> {
    fn items(&self, mut lines: &[Line<'_>], depth: usize) -> Vec<Item> {
        let mut items = Vec::new();
        while !lines.is_empty() {
            let mut head = 0;
            let mut end = statement_length(lines);
            while end < lines.len() && leads_on(&lines[head..end], &lines[end]) {
                head = end;
                end += statement_length(&lines[end..]);
            }
            items.push(self.item(&lines[..end], head, depth));
            lines = &lines[end..];
        }
        items
    }

    fn item(&self, lines: &[Line<'_>], head: usize, depth: usize) -> Item {
        let (first, last) = (lines[0].number, lines[lines.len() - 1].number);
        let top = first..=lines[head].number;
        let tests = || self.source.tests.iter();
        let ids: Vec<TestId> = tests()
            .filter(|test| top.contains(&test.function.line))
            .flat_map(|test| test.collection.ids(self.path))
            .collect();
        let is_in_region = |it: &RangeInclusive<usize>| *it.start() <= last && first <= *it.end();
        let holds_tests = tests().any(|test| (*top.end() + 1..=last).contains(&test.function.line));
        let kind = if !ids.is_empty() {
            Kind::Test(ids)
        } else if holds_tests && depth < DEEPEST {
            let is_closer = |line: &&Line<'_>| line.indent() <= lines[head].indent();
            let closers = lines[head + 1..].iter().rev().take_while(is_closer).count();
            Kind::Group(self.items(&lines[head + 1..lines.len() - closers], depth + 1))
        } else if is_comment(&lines[head]) || lines[head].code.trim_start().starts_with("\"\"\"") {
            Kind::Comment
        } else if self.is_source && !self.source.test_regions.iter().any(is_in_region) {
            Kind::Code
        } else {
            Kind::Other
        };
        let defined = self.source.definitions.iter().map(|it| (&it.name, *it.lines.start()));
        let helpers = self.source.helpers.iter().map(|helper| (&helper.name, helper.line));
        let named = defined.chain(helpers).find(|(_, line)| top.contains(line));
        let name = named.map(|(name, _)| name.as_str());
        let name = name.or_else(|| bindings::names_bound(lines[head].code).first().copied());
        // A suite's title, or a hook, is no name that code could use.
        let name = name.filter(|it| it.chars().all(text::is_word_character) && !it.is_empty());
        Item { lines: first - 1..last, head: *top.end() - 1, name: name.map(str::to_owned), kind }
    }
}

fn is_comment(line: &Line<'_>) -> bool {
    !line.is_in_string && line.code.trim().is_empty()
}

/// The first line, with all that is indented under it and what closes that.
fn statement_length(lines: &[Line<'_>]) -> usize {
    if is_comment(&lines[0]) {
        return 1;
    }
    let indent = lines[0].indent();
    let mut length = 1;
    for (at, line) in lines.iter().enumerate().skip(1) {
        let goes_on = line.indent() == indent
            && line.code.trim_start().starts_with([')', ']', '}', '{', '.']);
        if line.is_in_string || line.indent() > indent || goes_on {
            length = at + 1;
        } else if !is_comment(line) {
            break;
        }
    }
    length
}

/// Whether the statement is a comment or an attribute that belongs to the next one.
fn leads_on(statement: &[Line<'_>], next: &Line<'_>) -> bool {
    let (first, last) = (&statement[0], &statement[statement.len() - 1]);
    let (start, end) = (first.code.trim_start(), last.code.trim_end());
    is_comment(first) && next.number == last.number + 1
        || start.starts_with("#[") && end.ends_with(']')
        || start.starts_with('@') && !end.ends_with(['}', ';'])
}
