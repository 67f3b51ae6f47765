//! What hunks alone show of each file, before and after.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use super::{
    FileMode, FilePatch,
    model::{Hunk, Sign, is_alike},
};

/// How many unknown lines one patch may stand for, since a header can claim any line number.
const MAX_UNKNOWN_LINES: usize = 4_000_000;
/// The lines of context that git gives by default.
const USUAL_CONTEXT: usize = 3;

/// One file through a whole series of patches.
#[derive(Debug, Default)]
pub struct Sketch {
    pub old_path: Option<PathBuf>,
    pub new_path: Option<PathBuf>,
    pub is_binary: bool,
    pub is_symlink: bool,
    /// The text with each unknown line left blank.
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// The runs of unknown lines, in order. Each is the same text on both sides.
    pub gaps: Vec<Gap>,
}

/// Lines are counted from 0. The gap at the end of a file is empty, as its length is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub before: Range<usize>,
    pub after: Range<usize>,
    /// The heading of the hunk that follows it.
    pub heading: String,
}

/// Each changed file once, however many of the patches change it.
pub fn sketch(patches: &[FilePatch]) -> Vec<Sketch> {
    let contexts = patches.iter().flat_map(|patch| &patch.hunks).map(Hunk::context);
    let context = contexts.map(|(leading, trailing)| leading.max(trailing)).max().unwrap_or(0);
    let mut allowance = MAX_UNKNOWN_LINES;
    let mut drafts: Vec<Draft<'_>> = Vec::new();
    let mut by_path: BTreeMap<&Path, usize> = BTreeMap::new();
    for patch in patches {
        let Some(path) = patch.paths().next() else { continue };
        let is_move = patch.paths().nth(1).is_some_and(|new| new != path);
        // A rename starts from the commit before, whatever this one has put at its old path.
        let continues = |at: &usize| {
            let draft: &Draft<'_> = &drafts[*at];
            !(patch.is_copy || is_move && draft.step == patch.step)
                && draft.new_path.is_some() == patch.old_path.is_some()
        };
        let at = by_path.get(path).copied().filter(continues).unwrap_or_else(|| {
            drafts.push(Draft::new(patch));
            drafts.len() - 1
        });
        if is_move && by_path.get(path) == Some(&at) {
            by_path.remove(path);
        }
        by_path.insert(patch.new_path.as_deref().unwrap_or(path), at);
        drafts[at].apply(patch, context.min(USUAL_CONTEXT), &mut allowance);
    }
    let exists = |draft: &Draft<'_>| draft.old_path.or(draft.new_path).is_some();
    drafts.into_iter().filter(exists).map(Draft::finish).collect()
}

#[derive(Clone, Copy)]
enum Slot<'a> {
    /// A line of the base, by its position.
    Old(usize),
    New(&'a [u8]),
}

#[derive(Default)]
struct Draft<'a> {
    old_path: Option<&'a Path>,
    new_path: Option<&'a Path>,
    step: usize,
    is_binary: bool,
    is_symlink: bool,
    is_end_known: bool,
    /// The base, as far as the last line in sight.
    old: Vec<Option<&'a [u8]>>,
    /// The file as the patches so far leave it.
    current: Vec<Slot<'a>>,
    /// By the line of the base at which their hunks start.
    headings: BTreeMap<usize, &'a str>,
}

impl<'a> Draft<'a> {
    fn new(patch: &'a FilePatch) -> Self {
        let old_path = patch.old_path.as_deref().filter(|_| !patch.is_copy);
        Self { old_path, is_end_known: patch.old_path.is_none(), ..Self::default() }
    }

    fn apply(&mut self, patch: &'a FilePatch, context: usize, allowance: &mut usize) {
        (self.new_path, self.step) = (patch.new_path.as_deref(), patch.step);
        self.is_binary |= patch.is_binary;
        self.is_symlink |= patch.new_mode == Some(FileMode::Symlink);
        let mut hunks: Vec<&Hunk> = patch.hunks.iter().collect();
        if hunks.iter().all(|hunk| hunk.lines_before.is_some()) {
            hunks.sort_by_key(|hunk| hunk.lines_before);
        }
        let mut next = Vec::with_capacity(self.current.len());
        let mut done = 0_usize;
        for hunk in hunks {
            // A hunk may repeat the context with which the one before it ends.
            let overlap = hunk.lines_before.map_or(0, |start| done.saturating_sub(start));
            let repeated = if overlap <= hunk.context().0 { overlap } else { 0 };
            let start = self.place(hunk, done - repeated, allowance);
            let repeated = done.saturating_sub(start);
            self.extend_to(start + hunk.without(Sign::Added).count());
            let start = start + repeated;
            next.extend(&self.current[done..start]);
            if let Some(Slot::Old(line)) = self.current.get(start) {
                self.headings.entry(*line).or_insert(&hunk.heading);
            }
            done = start;
            for line in &hunk.lines[repeated..] {
                if line.sign == Sign::Added {
                    next.push(Slot::New(&line.bytes));
                    continue;
                }
                if let Slot::Old(at) = self.current[done] {
                    self.old[at].get_or_insert(&line.bytes);
                }
                next.extend((line.sign == Sign::Kept).then_some(self.current[done]));
                done += 1;
            }
            // Git cuts the context short only where the file ends.
            self.is_end_known |= patch.new_path.is_none()
                || patch.is_from_git && hunk.has_true_counts && hunk.context().1 < context
                || hunk.lines.iter().any(|line| !line.bytes.ends_with(b"\n"));
        }
        next.extend(&self.current[done..]);
        self.current = next;
    }

    /// Where the hunk starts: as its header says, unless that contradicts what is known.
    fn place(&self, hunk: &Hunk, done: usize, allowance: &mut usize) -> usize {
        let fits = |start: &usize| {
            let known = self.current.iter().skip(*start).map(|slot| self.text(*slot));
            let mut pairs = known.zip(hunk.without(Sign::Added));
            *start >= done && pairs.all(|(known, line)| known.is_none_or(|it| is_alike(it, line)))
        };
        let length = self.current.len();
        let stated = hunk.lines_before.filter(|start| *start <= length + *allowance).filter(fits);
        let start = stated.unwrap_or(length + usize::from(self.old_path.is_some()));
        *allowance = allowance.saturating_sub(start.saturating_sub(length));
        start
    }

    fn text(&self, slot: Slot<'a>) -> Option<&'a [u8]> {
        match slot {
            Slot::Old(at) => self.old[at],
            Slot::New(text) => Some(text),
        }
    }

    fn extend_to(&mut self, length: usize) {
        while self.current.len() < length {
            self.current.push(Slot::Old(self.old.len()));
            self.old.push(None);
            self.is_end_known = false;
        }
    }

    fn finish(self) -> Sketch {
        let mut gaps: Vec<Gap> = Vec::new();
        for (after, slot) in self.current.iter().enumerate() {
            let Slot::Old(before) = *slot else { continue };
            match gaps.last_mut() {
                _ if self.old[before].is_some() => {}
                Some(gap) if (gap.before.end, gap.after.end) == (before, after) => {
                    (gap.before.end, gap.after.end) = (before + 1, after + 1);
                }
                _ => gaps.push(Gap::new(before..before + 1, after..after + 1)),
            }
        }
        for gap in &mut gaps {
            gap.heading.push_str(self.headings.get(&gap.before.end).unwrap_or(&""));
        }
        if !self.is_end_known {
            let (before, after) = (self.old.len(), self.current.len());
            gaps.push(Gap::new(before..before, after..after));
        }
        Sketch {
            old_path: self.old_path.map(Path::to_owned),
            new_path: self.new_path.map(Path::to_owned),
            is_binary: self.is_binary,
            is_symlink: self.is_symlink,
            before: join(self.old.iter().copied()),
            after: join(self.current.iter().map(|slot| self.text(*slot))),
            gaps,
        }
    }
}

impl Gap {
    fn new(before: Range<usize>, after: Range<usize>) -> Self {
        Self { before, after, heading: String::new() }
    }
}

fn join<'a>(lines: impl Iterator<Item = Option<&'a [u8]>>) -> Vec<u8> {
    let mut bytes: Vec<u8> = Vec::new();
    for line in lines {
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        bytes.extend(line.unwrap_or(b"\n"));
    }
    bytes
}
