//! Finds the files and hunks in a text, and passes over whatever else it holds.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{FilePatch, PatchError, header::Section, hunk, model::Sign, names::Prefixes, wrapping};

/// Each file's patch, in the order of the text. Only a blank text gives none.
pub fn read(bytes: &[u8]) -> Result<Vec<FilePatch>, PatchError> {
    let bytes = wrapping::unwrap(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let lines = wrapping::lines(&bytes);
    let mut reader = Reader::default();
    let mut at = 0;
    while at < lines.len() {
        at += reader.take(&lines[at..], at + 1)?;
    }
    if reader.sections.is_empty() {
        return Err(PatchError::NotAPatch);
    }
    if is_newest_first(&reader.sections) {
        reader.sections.sort_by_key(|section| Reverse(section.patch.step));
    }
    let mut prefixes = Prefixes::default();
    for section in &reader.sections {
        section.teach(&mut prefixes);
    }
    let patches: Vec<_> =
        reader.sections.into_iter().filter_map(|section| section.finish(&prefixes)).collect();
    if patches.is_empty() { Err(PatchError::NoChange) } else { Ok(patches) }
}

/// Whether commits start from what later ones leave, as in `git log -p`.
fn is_newest_first(sections: &[Section]) -> bool {
    let (mut found, mut left) = (BTreeSet::new(), BTreeSet::new());
    let (mut forwards, mut backwards) = (0_usize, 0_usize);
    for [old, new] in sections.iter().filter_map(Section::states) {
        forwards += usize::from(left.contains(&old));
        backwards += usize::from(found.contains(&new));
        found.insert(old);
        left.insert(new);
    }
    backwards > forwards
}

#[derive(Default)]
struct Reader {
    sections: Vec<Section>,
    step: usize,
}

impl Reader {
    /// Reads what starts at the first of `lines`, and says how many of them that takes.
    fn take(&mut self, lines: &[&[u8]], number: usize) -> Result<usize, PatchError> {
        let [line, next] = [0, 1].map(|at| {
            let line = lines.get(at).copied().unwrap_or_default();
            line.strip_suffix(b"\r").unwrap_or(line)
        });
        let starts = |start: &str| line.starts_with(start.as_bytes());
        if starts("diff --cc ") || starts("diff --combined ") || starts("@@@ -") {
            return Err(PatchError::Combined { line: number });
        } else if starts("***************") && next.starts_with(b"*** ") {
            return Err(PatchError::ContextDiff { line: number });
        } else if let Some(names) = line.strip_prefix(b"diff --git ") {
            self.open(lines[0]).set_git_names(names);
        } else if starts("--- ") && next.starts_with(b"+++ ") {
            self.current(lines[0]).set_labels(&line[4..], &next[4..]);
            return Ok(2);
        } else if let Some(names) =
            line.strip_prefix(b"Binary files ").and_then(|rest| rest.strip_suffix(b" differ"))
        {
            self.current(lines[0]).set_binary(names);
        } else if starts("@@ ") || line == b"@@" {
            return self.take_hunk(lines, number);
        } else if hunk::starts_commit(line) {
            self.step += 1;
        } else if let Some(section) = self.awaiting() {
            section.extend(line);
        }
        Ok(1)
    }

    fn take_hunk(&mut self, lines: &[&[u8]], number: usize) -> Result<usize, PatchError> {
        let Some(section) = self.sections.last_mut() else {
            // A commit's message may quote a hunk.
            return if self.step > 0 { Ok(1) } else { Err(PatchError::NoFile { line: number }) };
        };
        if section.patch.step != self.step {
            return Ok(1);
        }
        let (hunk, length) = hunk::read(lines, section.is_git(), section.has_carriage_returns);
        if hunk.lines.iter().any(|line| line.sign != Sign::Kept) {
            section.patch.hunks.push(hunk);
        }
        Ok(length)
    }

    fn open(&mut self, first_line: &[u8]) -> &mut Section {
        self.sections.push_mut(Section::new(self.step, first_line))
    }

    /// The section of a `diff --git` line whose header is still being read.
    fn awaiting(&mut self) -> Option<&mut Section> {
        let step = self.step;
        self.sections.last_mut().filter(|it| it.patch.step == step && it.awaits_content())
    }

    fn current(&mut self, line: &[u8]) -> &mut Section {
        if self.awaiting().is_none() {
            return self.open(line);
        }
        let last = self.sections.len() - 1;
        &mut self.sections[last]
    }
}
