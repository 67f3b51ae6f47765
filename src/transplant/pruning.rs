//! Takes tests out of a patch's test part, and with them what only they used.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, Item, Kind, stands_for};
use super::{imports, text_of};
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::syntax::lexer::{self, Spacing};
use crate::syntax::text::words;

/// A runner calls what is named so, though no test does.
const HOOKS: &[&str] =
    &["setup", "teardown", "before", "after", "init", "pytest_", "testmain", "__"];

/// A patch's test part, and the tests that it adds or changes.
pub struct TestPart {
    pub edits: Vec<FileEdit>,
    /// As they are written, so that a test stands for those inside it.
    pub tests: Vec<TestId>,
}

impl TestPart {
    /// `reported` are the runner's ids of its tests.
    pub fn new(edits: Vec<FileEdit>, reported: &[TestId]) -> Self {
        let documents: Vec<_> = edits.iter().filter_map(document_of).collect();
        let written = documents.iter().flat_map(Document::all).flat_map(Item::ids);
        let written: Vec<&TestId> = written.collect();
        let as_written =
            |id| written.iter().copied().find(|it| it.covers(id)).unwrap_or(id).clone();
        let tests: BTreeSet<TestId> = reported.iter().map(as_written).collect();
        Self { tests: tests.into_iter().collect(), edits }
    }

    /// Without its other new tests, any of which may keep a whole file from loading.
    pub fn with_only(&self, kept: &[TestId]) -> Vec<FileEdit> {
        self.pruned(kept, None)
    }

    /// Also without the old tests of the test's file, and what only they used.
    pub(super) fn lifted(&self, test: &TestId) -> Vec<FileEdit> {
        self.pruned(std::slice::from_ref(test), Some(test.file()))
    }

    fn pruned(&self, kept: &[TestId], emptied: Option<&str>) -> Vec<FileEdit> {
        let documents: Vec<_> = self.edits.iter().map(document_of).collect();
        let mut files: Vec<File<'_>> = (self.edits.iter().zip(&documents))
            .filter_map(|(edit, document)| Some(File::new(edit, document.as_ref()?, emptied)))
            .collect();
        for file in &mut files {
            for item in file.document.all().filter(|item| !item.ids().is_empty()) {
                let is_among = |tests: &[TestId]| {
                    item.ids().iter().any(|written| tests.iter().any(|id| stands_for(written, id)))
                };
                if !is_among(kept) && (file.is_emptied || is_among(&self.tests)) {
                    file.remove(item);
                }
            }
        }
        while sweep(&mut files) {}

        let pruned = |edit: &FileEdit| match files.iter().find(|file| file.edit.path == edit.path) {
            Some(file) => edit.with_text(file.text()),
            None => edit.clone(),
        };
        let edits: Vec<FileEdit> = self.edits.iter().map(pruned).collect();
        // Some runners fail a file with no test in it.
        let is_husk = |edit: &&FileEdit| {
            files.iter().any(|file| file.edit.path == edit.path && file.has_lost_every_test())
                && edit.before.is_none()
                && !edits.iter().any(|other| other.path != edit.path && other.mentions(edit))
        };
        edits.iter().filter(|edit| !is_husk(edit)).cloned().collect()
    }
}

pub(super) fn document_of(edit: &FileEdit) -> Option<Document<'_>> {
    Document::read(&edit.name(), text_of(edit.after.as_ref())?)
}

/// Removes what was used and no longer is. Says whether there was any.
fn sweep(files: &mut [File<'_>]) -> bool {
    let mut has_removed = false;
    for at in 0..files.len() {
        let document = files[at].document;
        for item in document.all() {
            if files[at].is_gone(item) {
                continue;
            }
            let is_in_use = |name: &String| {
                let all: usize = files.iter().map(|file| file.uses(name)).sum();
                all > files[at].uses_in(item, name)
            };
            let was_in_use = |name: &String| files.iter().any(|it| it.lost_words.contains(&**name));
            let is_unused = match (&item.kind, &item.name) {
                (Kind::Group(_), name) => {
                    !files[at].holds_test(item) && !name.as_ref().is_some_and(is_in_use)
                }
                (Kind::Other, _) if imports::is_import(&document.statement(item)) => false,
                (Kind::Other, Some(name)) => {
                    was_in_use(name) && !is_in_use(name) && files[at].may_lose(item, name)
                }
                _ => false,
            };
            if is_unused {
                files[at].remove(item);
                has_removed = true;
            }
        }
    }
    has_removed
}

struct File<'a> {
    edit: &'a FileEdit,
    document: &'a Document<'a>,
    /// Whether what the base has in it may go too.
    is_emptied: bool,
    gone: Vec<bool>,
    /// How often each word stands in the lines that are left, but for imports and comments.
    counts: BTreeMap<&'a str, usize>,
    /// The words that count, for each line.
    words: Vec<Vec<&'a str>>,
    lost_words: BTreeSet<&'a str>,
}

impl<'a> File<'a> {
    fn new(edit: &'a FileEdit, document: &'a Document<'a>, emptied: Option<&str>) -> Self {
        let mut by_line = vec![Vec::new(); document.lines.len()];
        for line in lexer::lines(&edit.name(), text_of(edit.after.as_ref()).unwrap_or(""), false) {
            by_line[line.number - 1] = words(line.code).collect();
        }
        for import in document.all().filter(|item| is_import(document, item)) {
            by_line[import.lines.clone()].fill(Vec::new());
        }
        let mut counts = BTreeMap::new();
        for word in by_line.iter().flatten() {
            *counts.entry(*word).or_default() += 1;
        }
        Self {
            edit,
            document,
            is_emptied: emptied == Some(&edit.name()),
            gone: vec![false; by_line.len()],
            counts,
            words: by_line,
            lost_words: BTreeSet::new(),
        }
    }

    fn uses(&self, name: &str) -> usize {
        self.counts.get(name).copied().unwrap_or(0)
    }

    fn uses_in(&self, item: &Item, name: &str) -> usize {
        let lines = item.lines.clone().filter(|&line| !self.gone[line]);
        lines.flat_map(|line| &self.words[line]).filter(|word| **word == name).count()
    }

    fn is_gone(&self, item: &Item) -> bool {
        self.gone[item.head]
    }

    fn holds_test(&self, item: &Item) -> bool {
        item.all().iter().any(|it| matches!(it.kind, Kind::Test(_)) && !self.is_gone(it))
    }

    fn has_lost_every_test(&self) -> bool {
        self.document.all().any(|item| matches!(item.kind, Kind::Test(_)))
            && !self.document.items.iter().any(|item| self.holds_test(item))
    }

    /// An old helper may serve a file that the patch does not touch.
    fn may_lose(&self, item: &Item, name: &str) -> bool {
        let is_old = words(text_of(self.edit.before.as_ref()).unwrap_or("")).any(|it| it == name);
        let is_hook = HOOKS.iter().any(|start| name.to_lowercase().starts_with(start))
            || self.document.text(item).contains("autouse");
        !is_hook && (self.is_emptied || !is_old)
    }

    fn remove(&mut self, item: &Item) {
        let above = self.document.lines[..item.lines.start].iter().rev();
        let blank = above.take_while(|line| line.trim().is_empty()).count();
        for line in item.lines.start - blank..item.lines.end {
            if !std::mem::replace(&mut self.gone[line], true) {
                for word in &self.words[line] {
                    self.counts.entry(word).and_modify(|count| *count -= 1);
                    self.lost_words.insert(word);
                }
            }
        }
    }

    fn text(&self) -> String {
        let document = self.document;
        let mut lines: Vec<String> = (document.lines.iter().zip(&self.gone))
            .map(|(line, is_gone)| if *is_gone { String::new() } else { (*line).to_owned() })
            .collect();
        let needs_a_body = lexer::spacing(&self.edit.name()) == Spacing::Indented;
        for item in document.all().filter(|item| !self.is_gone(item)) {
            let left = item.members().iter().find(|member| !self.is_gone(member));
            if is_import(document, item) {
                let is_kept = |name: &str| self.uses(name) > 0 || !self.lost_words.contains(name);
                let kept = imports::keeping(&document.statement(item), &is_kept);
                let start = if kept.is_empty() { item.lines.start } else { item.head };
                lines[start..item.lines.end].fill(String::new());
                let is_blank = |line: &String| line.ends_with('\n') && line.trim().is_empty();
                let last_left = lines[..start].iter().rposition(|line| !line.is_empty());
                // A block of imports that is all gone takes the blank line above it along.
                if kept.is_empty()
                    && lines.get(item.lines.end).is_some_and(is_blank)
                    && let Some(above) = last_left.filter(|&above| is_blank(&lines[above]))
                {
                    lines[above].clear();
                }
                lines[item.head] = kept;
            } else if let Some(first) = item.members().first().filter(|it| self.is_gone(it)) {
                match left {
                    // The blank lines above it parted it from one that is gone.
                    Some(left) => lines[first.lines.start..left.lines.start].fill(String::new()),
                    None if needs_a_body => {
                        let line = document.lines[first.head];
                        let margin = &line[..line.len() - line.trim_start().len()];
                        lines[first.head] = format!("{margin}pass\n");
                    }
                    None => {}
                }
            }
        }
        lines.concat()
    }
}

pub(super) fn is_import(document: &Document<'_>, item: &Item) -> bool {
    matches!(item.kind, Kind::Other) && imports::is_import(&document.statement(item))
}
