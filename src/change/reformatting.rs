//! How much of one file's change alters its layout and nothing else.

use super::{ChangedFile, Delta, FileVersion, Role};
use crate::syntax::{
    lexer::{self, Line, Spacing},
    text,
};

#[derive(Debug, Default)]
pub struct Reformatting {
    /// Whether the file changed, and only in its layout.
    pub is_whole: bool,
    /// The lines of the new version that are laid out anew.
    pub lines: Vec<usize>,
    /// How many lines changed in more than their layout.
    pub others: usize,
}

impl Reformatting {
    pub fn of(file: &ChangedFile) -> Self {
        let (Some(before), Some(after)) = (&file.before, &file.after) else {
            return Self::default();
        };
        if before.text == after.text || before.text.is_none() || after.text.is_none() {
            return Self::default();
        }
        if let Some(script) = file.as_script() {
            let mut found = Self::of(&script);
            let cells = after.script().unwrap_or_default();
            found.lines = found.lines.iter().filter_map(|&line| cells.place(line)).collect();
            found.is_whole |= is_same_text(&script);
            return found;
        }
        let spacing = lexer::spacing(&file.path);
        // The layout of a test's data may be just what the test is about.
        if spacing == Spacing::Verbatim || file.role == Role::Test && is_data(after) {
            return Self::default();
        }
        let delta = Delta::of(file);
        let mut found = Self::default();
        let has_shifted = found.add_pairs(&delta, spacing);
        for (old, new) in &delta.replacements {
            found.add_replacement(&delta.old[old.clone()], &delta.new[new.clone()], spacing);
        }
        found.lines.sort_unstable();
        let keeps_blocks = !has_shifted || spacing == Spacing::Free;
        let parsed = [before, after].map(|version| {
            version
                .source
                .as_ref()
                .filter(|it| it.error_lines.is_empty() && version.unread_lines.is_empty())
        });
        found.is_whole = match (parsed, spacing) {
            ([Some(old), Some(new)], _) if !after.is_partial => old.tokens == new.tokens,
            ([Some(old), Some(new)], _) => {
                old.tokens == new.tokens
                    && keeps_blocks
                    && strings(&delta.old).eq(strings(&delta.new))
            }
            // Such a fragment may lie inside a string, and such a file may just have been repaired.
            (_, Spacing::Indented) if after.source.is_some() => false,
            (_, Spacing::Prose) => is_same_prose(before, after, &delta),
            _ => found.others == 0 && keeps_blocks,
        };
        if found.is_whole && found.lines.is_empty() {
            let [old, new] =
                [before, after].map(|it| it.text.as_deref().unwrap_or_default().lines());
            found.lines.extend(old.zip(new).position(|(old, new)| old != new).map(|at| at + 1));
        }
        found
    }

    /// Says whether any line moved into or out of a block.
    fn add_pairs(&mut self, delta: &Delta<'_>, spacing: Spacing) -> bool {
        let (old_depths, new_depths) = (depths(&delta.old), depths(&delta.new));
        let (mut offset, mut has_shifted) = (0, false);
        // A line that is aligned with a bracket above it moves when that line changes.
        let mut is_realigned = false;
        let mut next = 0;
        for &(in_old, in_new) in &delta.pairs {
            let (old, new) = (&delta.old[in_old], &delta.new[in_new]);
            if in_new != next {
                let above = delta.new[in_new - 1].bare.trim_end();
                is_realigned =
                    !above.ends_with([':', '{']) && above.ends_with([',', '(', '[', '\\']);
            }
            next = in_new + 1;
            let shift = new_depths[in_new] - old_depths[in_old];
            let has_tab =
                |line: &Line<'_>| spacing == Spacing::Spaced && line.text.starts_with('\t');
            let keeps_indent = old.indent() == new.indent() && has_tab(old) == has_tab(new);
            if keeps_indent {
                (offset, is_realigned) = (shift, false);
            }
            if old.text == new.text {
                continue;
            }
            let is_comment = new.code.trim().is_empty();
            if shift != offset && !is_comment || has_tab(old) != has_tab(new) {
                has_shifted = true;
            } else if !is_realigned && shift == offset {
                self.lines.push(new.number);
            }
        }
        has_shifted
    }

    /// Takes from both ends what was only wrapped anew.
    fn add_replacement(&mut self, mut old: &[Line<'_>], mut new: &[Line<'_>], spacing: Spacing) {
        if spacing != Spacing::Spaced {
            while let Some((taken, given)) = same_run(old.iter(), new.iter(), str::chars) {
                self.lines.extend(new[..given].iter().map(|line| line.number));
                (old, new) = (&old[taken..], &new[given..]);
            }
            while let Some((taken, given)) =
                same_run(old.iter().rev(), new.iter().rev(), |it| it.chars().rev())
            {
                self.lines.extend(new[new.len() - given..].iter().map(|line| line.number));
                (old, new) = (&old[..old.len() - taken], &new[..new.len() - given]);
            }
        }
        self.others += old.len().max(new.len());
    }
}

fn is_same_text(file: &ChangedFile) -> bool {
    let lines = |version: &Option<FileVersion>| -> Vec<String> {
        version.iter().flat_map(FileVersion::lexed).map(|line| line.text.to_owned()).collect()
    };
    lines(&file.before) == lines(&file.after)
}

fn is_data(version: &FileVersion) -> bool {
    version.source.is_none() || !version.is_test_module && text::is_in_data_folder(&version.path)
}

fn strings<'a>(lines: &'a [Line<'_>]) -> impl Iterator<Item = &'a str> {
    lines.iter().filter(|line| line.is_in_string).map(|line| line.content.as_str())
}

/// Code in a document is laid out by formatters too, but its paragraphs and nesting are content.
fn is_same_prose(before: &FileVersion, after: &FileVersion, delta: &Delta<'_>) -> bool {
    let words =
        |version: &FileVersion| text::loose_tokens(version.text.as_deref().unwrap_or_default());
    words(before) == words(after) && paragraphs(&delta.old) == paragraphs(&delta.new)
}

/// The depth at which each paragraph and each item of a list starts, outside fenced code.
fn paragraphs(lines: &[Line<'_>]) -> Vec<(isize, bool)> {
    let (mut starts, mut is_fenced, mut previous) = (Vec::new(), false, 0);
    for (line, depth) in lines.iter().zip(depths(lines)) {
        let text = line.text.trim_start();
        let is_item = ["- ", "* ", "+ "].iter().any(|bullet| text.starts_with(bullet));
        if !is_fenced && (line.number != previous + 1 || is_item) {
            starts.push((depth, line.number == previous + 1));
        }
        is_fenced ^= text.starts_with("```");
        previous = line.number;
    }
    starts
}

/// How deep each line is by indentation. Only differences count, as a fragment starts anywhere.
fn depths(lines: &[Line<'_>]) -> Vec<isize> {
    let mut levels: Vec<usize> = Vec::new();
    let mut depth = 0;
    let mut step = |line: &Line<'_>| {
        if line.is_in_string || line.code.trim().is_empty() {
            return depth;
        }
        let indent = line.indent();
        let mut has_left = false;
        while levels.pop_if(|level| *level > indent).is_some() {
            (depth, has_left) = (depth - 1, true);
        }
        if levels.last() != Some(&indent) {
            levels.push(indent);
            depth += isize::from(!has_left);
        }
        depth
    };
    lines.iter().map(&mut step).collect()
}

/// The fewest lines from each side that spell the same, but for what wrapping adds.
fn same_run<'a, Characters: Iterator<Item = char>>(
    mut old: impl Iterator<Item = &'a Line<'a>>,
    mut new: impl Iterator<Item = &'a Line<'a>>,
    characters: impl Fn(&'a str) -> Characters,
) -> Option<(usize, usize)> {
    let spell = |line: &'a Line<'a>| {
        characters(&line.content).filter(move |it| line.is_in_string || !" ,\\".contains(*it))
    };
    let (mut old_text, mut new_text) = (Vec::new(), Vec::new());
    let (mut counts, mut checked) = ((0, 0), 0);
    while counts.0 == 0 || counts.1 == 0 || old_text.len() != new_text.len() {
        if counts.0 == 0 || old_text.len() < new_text.len() {
            old_text.extend(spell(old.next()?));
            counts.0 += 1;
        } else {
            new_text.extend(spell(new.next()?));
            counts.1 += 1;
        }
        let common = old_text.len().min(new_text.len());
        (old_text[checked..common] == new_text[checked..common]).then_some(())?;
        checked = common;
    }
    // One line for one differs in a comma, which may make a tuple.
    (counts != (1, 1)).then_some(counts)
}
