//! Applies a patch to the files of a base, as tolerantly as the `patch` program.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use super::{
    Content, FileEdit, FileMode, FilePatch, PatchError,
    model::{BINARY_PLACEHOLDER, Hunk, Line, Sign, is_alike},
};

/// How many lines of context may be ignored at each end of a hunk.
const MAX_FUZZ: usize = 2;

/// The whole files that the patches change, sorted by path. Submodules are left out.
pub fn apply(
    patches: &[FilePatch],
    read_base: &dyn Fn(&Path) -> Option<Content>,
) -> Result<Vec<FileEdit>, PatchError> {
    if let Some(path) = patches.iter().flat_map(FilePatch::paths).find(|path| !is_inside(path)) {
        return Err(PatchError::OutsidePath { path: path.to_owned() });
    }
    let depth = extra_depth(patches, read_base);
    let mut tree = Tree { read_base, edits: BTreeMap::new() };
    for step in patches.chunk_by(|one, next| one.step == next.step) {
        let step = step.iter().filter(|patch| !patch.is_submodule).map(|patch| FilePatch {
            old_path: patch.old_path.as_deref().map(|path| below(path, depth)),
            new_path: patch.new_path.as_deref().map(|path| below(path, depth)),
            ..patch.clone()
        });
        tree.apply_step(&step.collect::<Vec<_>>())?;
    }
    Ok(tree.edits.into_values().filter(|edit| edit.before != edit.after).collect())
}

fn is_inside(path: &Path) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(it) if !it.eq_ignore_ascii_case(".git"));
    path.file_name().is_some() && path.components().all(is_plain)
}

/// How many more leading folders must go for the patch's files to be the base's, as with `-p`.
fn extra_depth(patches: &[FilePatch], read_base: &dyn Fn(&Path) -> Option<Content>) -> usize {
    let plain = patches.iter().filter(|patch| !patch.is_from_git && !patch.hunks.is_empty());
    let old_paths: Vec<&Path> = plain.filter_map(|patch| patch.old_path.as_deref()).collect();
    let shallowest = patches.iter().flat_map(FilePatch::paths).map(|it| it.iter().count()).min();
    let fits = |depth: &usize| old_paths.iter().any(|it| read_base(&below(it, *depth)).is_some());
    (0..shallowest.unwrap_or(0)).find(fits).unwrap_or(0)
}

fn below(path: &Path, depth: usize) -> PathBuf {
    path.components().skip(depth).collect()
}

struct Tree<'a> {
    read_base: &'a dyn Fn(&Path) -> Option<Content>,
    edits: BTreeMap<PathBuf, FileEdit>,
}

impl Tree<'_> {
    fn file(&mut self, path: &Path) -> &mut Option<Content> {
        let edit = self.edits.entry(path.to_owned()).or_insert_with(|| {
            let before = (self.read_base)(path);
            FileEdit { path: path.to_owned(), after: before.clone(), before }
        });
        &mut edit.after
    }

    /// Renames and copies read their sources first, since one commit may swap two files.
    fn apply_step(&mut self, patches: &[FilePatch]) -> Result<(), PatchError> {
        let moved_from = |patch: &FilePatch| {
            patch.old_path.clone().filter(|_| patch.paths().nth(1) != patch.old_path.as_deref())
        };
        let sources: Vec<Option<Content>> =
            patches.iter().map(|patch| self.file(&moved_from(patch)?).clone()).collect();
        for (patch, _) in patches.iter().zip(&sources).filter(|(_, source)| source.is_some()) {
            if let Some(path) = patch.vacated_path().filter(|_| patch.new_path.is_some()) {
                *self.file(path) = None;
            }
        }
        for (patch, source) in patches.iter().zip(sources) {
            self.apply_file(patch, source.filter(|_| patch.new_path.is_some()))?;
        }
        Ok(())
    }

    fn apply_file(
        &mut self,
        change: &FilePatch,
        source: Option<Content>,
    ) -> Result<(), PatchError> {
        let Some(path) = change.paths().next() else { return Ok(()) };
        let old = source.or_else(|| {
            let file = self.file(path);
            if change.is_copy { file.clone() } else { file.take() }
        });
        let only_adds = |hunk: &Hunk| hunk.without(Sign::Added).next().is_none();
        let old = match old {
            Some(old) if change.old_path.is_none() && !old.bytes.is_empty() => {
                return Err(PatchError::ExistingFile { path: path.to_owned() });
            }
            Some(old) => old,
            None if change.old_path.is_none()
                || matches!(&change.hunks[..], [it] if only_adds(it)) =>
            {
                Content { mode: FileMode::Regular, bytes: Vec::new() }
            }
            None => return Err(PatchError::MissingFile { path: path.to_owned() }),
        };
        let bytes = if change.is_binary {
            BINARY_PLACEHOLDER.to_vec()
        } else {
            apply_hunks(path, &old.bytes, &change.hunks)?
        };
        if let Some(new_path) = &change.new_path {
            *self.file(new_path) =
                Some(Content { mode: change.new_mode.unwrap_or(old.mode), bytes });
        }
        Ok(())
    }
}

fn apply_hunks(path: &Path, bytes: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, PatchError> {
    let mut file = File::new(bytes);
    let (mut offset, mut previous_end) = (0_isize, 0);
    for (hunk, number) in hunks.iter().zip(1..) {
        let near = hunk.lines_before.map_or(previous_end, |it| it.saturating_add_signed(offset));
        let (leading, trailing) = hunk.context();
        let mut place = None;
        for fuzz in 0..=MAX_FUZZ {
            // Some context must stay, or lines that are only added would fit anywhere.
            let [skipped, dropped] = [leading, trailing].map(|it| fuzz.min(it.saturating_sub(1)));
            let lines = hunk.lines.get(skipped..hunk.lines.len() - dropped).unwrap_or_default();
            place = file.find(lines, Sign::Added, near + skipped).map(|at| (at, skipped, lines));
            if place.is_some() {
                break;
            }
            if fuzz == 0
                && leading + trailing > 0
                && file.find(lines, Sign::Removed, near).is_some()
            {
                return Err(PatchError::AlreadyApplied { path: path.to_owned(), hunk: number });
            }
        }
        let Some((at, skipped, lines)) = place else {
            return Err(PatchError::Mismatch {
                path: path.to_owned(),
                hunk: number,
                line: near + 1,
            });
        };
        previous_end = file.change(at, lines);
        if let Some(stated) = hunk.lines_before {
            offset = at.cast_signed() - (stated + skipped).cast_signed();
        }
    }
    Ok(file.finish())
}

/// The old lines, with marks for what is done to them, so that hunks may share their context.
struct File<'a> {
    lines: Vec<&'a [u8]>,
    is_removed: Vec<bool>,
    /// What goes in before each line, and at the end.
    inserted: Vec<Vec<u8>>,
}

impl<'a> File<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        let (is_removed, inserted) = (vec![false; lines.len()], vec![Vec::new(); lines.len() + 1]);
        Self { lines, is_removed, inserted }
    }

    /// The place nearest to `near` that holds the lines without this sign.
    fn find(&self, lines: &[Line], left_out: Sign, near: usize) -> Option<usize> {
        let wanted: Vec<&Line> = lines.iter().filter(|line| line.sign != left_out).collect();
        let last = self.lines.len().checked_sub(wanted.len())?;
        let near = near.min(last);
        let fits = |&start: &usize| {
            wanted.iter().zip(start..).all(|(line, at)| {
                is_alike(&line.bytes, self.lines[at])
                    && !(line.sign == Sign::Removed && self.is_removed[at])
            })
        };
        let around = |distance| [Some(near + distance), near.checked_sub(distance)];
        (0..=last).flat_map(around).flatten().filter(|&start| start <= last).find(fits)
    }

    /// Marks the changes, and gives the position after them.
    fn change(&mut self, start: usize, lines: &[Line]) -> usize {
        let is_crlf = |line: &[u8]| line.ends_with(b"\r\n");
        // Mail and shells change line ends. Where they have, the file's own are the right ones.
        let old = lines.iter().filter(|line| line.sign != Sign::Added);
        let differing = old.zip(&self.lines[start..]).find(|(ours, theirs)| {
            ours.bytes.ends_with(b"\n")
                && theirs.ends_with(b"\n")
                && is_crlf(&ours.bytes) != is_crlf(theirs)
        });
        let line_end = differing.map(|(_, it)| if is_crlf(it) { &b"\r\n"[..] } else { b"\n" });
        let mut at = start;
        for line in lines {
            if line.sign != Sign::Added {
                self.is_removed[at] |= line.sign == Sign::Removed;
                at += 1;
            } else if let Some((text, end)) = line.bytes.strip_suffix(b"\n").zip(line_end) {
                self.inserted[at].extend([text.strip_suffix(b"\r").unwrap_or(text), end].concat());
            } else {
                self.inserted[at].extend(&line.bytes);
            }
        }
        at
    }

    fn finish(self) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::new();
        for (at, inserted) in self.inserted.iter().enumerate() {
            let kept = self.lines.get(at).copied().filter(|_| !self.is_removed[at]);
            for piece in [inserted.as_slice(), kept.unwrap_or_default()] {
                // A patch may have lost its word that the old last line had no line end.
                if !piece.is_empty() && bytes.last().is_some_and(|&last| last != b'\n') {
                    bytes.push(b'\n');
                }
                bytes.extend(piece);
            }
        }
        bytes
    }
}
