//! The lines of one file's two versions, lined up by their content.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use similar::{Algorithm, DiffTag};

use super::{ChangedFile, FileVersion};
use crate::syntax::{
    self,
    breakage::Reading,
    lexer::{self, Line},
    notebook::{self, Script},
};

pub struct Delta<'a> {
    pub old: Vec<Line<'a>>,
    pub new: Vec<Line<'a>>,
    /// The lines that differ in layout at most, as positions in `old` and `new`.
    pub pairs: Vec<(usize, usize)>,
    /// What lies between the pairs. One side may be empty.
    pub replacements: Vec<(Range<usize>, Range<usize>)>,
}

impl FileVersion {
    /// The lines that are known and not blank.
    pub fn lexed(&self) -> Vec<Line<'_>> {
        lexer::lines(&self.path, self.text.as_deref().unwrap_or_default(), self.is_partial)
    }

    pub fn as_read(&self) -> Option<Reading<'_>> {
        let (text, source) = (self.text.as_deref()?, self.source.as_ref());
        Some(Reading { path: &self.path, text, is_partial: self.is_partial, source })
    }

    pub fn script(&self) -> Option<Script> {
        let text = self.text.as_deref().filter(|_| notebook::is_notebook(&self.path))?;
        Script::of(text, self.is_partial)
    }

    fn as_script(&self) -> Option<Self> {
        let (path, text) = (self.path.clone() + notebook::SCRIPT_ENDING, self.script()?.text);
        let source = syntax::language_of(&path).map(|it| it.read(&path, &text, false));
        let (role, is_partial) = (self.role, self.is_partial);
        Some(Self {
            path,
            role,
            is_test_module: false,
            text: Some(text),
            has_crlf: self.has_crlf,
            is_partial,
            unread_lines: Vec::new(),
            source,
        })
    }
}

impl ChangedFile {
    /// The change to a notebook's cells, as if they were a source file.
    pub fn as_script(&self) -> Option<Self> {
        let read = |version: &Option<FileVersion>| match version {
            Some(version) => version.as_script().map(Some),
            None => Some(None),
        };
        let (before, after) = (read(&self.before)?, read(&self.after)?);
        Some(Self {
            path: self.path.clone() + notebook::SCRIPT_ENDING,
            role: self.role,
            before,
            after,
        })
    }
}

impl<'a> Delta<'a> {
    pub fn of(file: &'a ChangedFile) -> Self {
        let [old, new] = [&file.before, &file.after].map(|it| it.as_ref().map(FileVersion::lexed));
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        let pairs = align(&old, &new);
        let mut replacements = Vec::new();
        let mut next = (0, 0);
        for &(in_old, in_new) in pairs.iter().chain([&(old.len(), new.len())]) {
            if (in_old, in_new) != next {
                replacements.push((next.0..in_old, next.1..in_new));
            }
            next = (in_old + 1, in_new + 1);
        }
        Self { old, new, pairs, replacements }
    }

    pub fn added(&self) -> impl Iterator<Item = &Line<'a>> {
        self.replacements.iter().flat_map(|(_, new)| &self.new[new.clone()])
    }
}

/// Lines that only one side has are set aside first, which keeps a rewritten file cheap.
fn align(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<(usize, usize)> {
    let in_new: HashSet<&str> = new.iter().map(|line| line.content.as_str()).collect();
    let contents = old.iter().map(|line| line.content.as_str());
    let ids: HashMap<&str, usize> = contents.filter(|it| in_new.contains(it)).zip(0..).collect();
    let shared = |lines: &[Line<'_>]| -> (Vec<usize>, Vec<usize>) {
        let numbered = lines.iter().enumerate();
        numbered.filter_map(|(at, line)| Some((at, *ids.get(line.content.as_str())?))).unzip()
    };
    let ((old_places, old_ids), (new_places, new_ids)) = (shared(old), shared(new));
    similar::capture_diff_slices(Algorithm::Myers, &old_ids, &new_ids)
        .iter()
        .filter(|operation| operation.tag() == DiffTag::Equal)
        .flat_map(|operation| operation.old_range().zip(operation.new_range()))
        .map(|(in_old, in_new)| (old_places[in_old], new_places[in_new]))
        .collect()
}
