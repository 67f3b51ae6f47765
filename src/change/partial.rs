//! The changed files of a bare patch, of which only the hunks are known.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{ChangedFile, FileVersion, Layout, file};
use crate::{
    patch::{self, BINARY_PLACEHOLDER, Content, FileEdit, FileMode, FilePatch, Sketch},
    syntax::{
        self,
        framing::{self, Partial},
        text,
    },
};

pub fn read_all(patches: &[FilePatch], layout: &Layout) -> Vec<ChangedFile> {
    let is_whole = |sketch: &Sketch| {
        sketch.gaps.is_empty() || sketch.is_binary && sketch.old_path == sketch.new_path
    };
    let (complete, partial): (Vec<_>, Vec<_>) =
        patch::sketch(patches).into_iter().partition(is_whole);
    let read_partial = |sketch: &Sketch| {
        let file = read(sketch, layout, false);
        let before = file.iter().flat_map(|file| &file.before).next();
        let is_unlisted = sketch.old_path == sketch.new_path
            && before.is_some_and(|it| file::holds_unlisted_tests(it, layout));
        if is_unlisted { read(sketch, layout, true) } else { file }
    };
    let mut files: Vec<_> = partial.par_iter().filter_map(read_partial).collect();
    files.extend(file::read_all(&complete.into_iter().flat_map(whole).collect::<Vec<_>>(), layout));
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files
}

fn whole(sketch: Sketch) -> Vec<FileEdit> {
    let mode = if sketch.is_symlink { FileMode::Symlink } else { FileMode::Regular };
    let (before, after) = if sketch.is_binary {
        (vec![0], BINARY_PLACEHOLDER.to_vec())
    } else {
        (sketch.before, sketch.after)
    };
    let [before, after] = [before, after].map(|bytes| Some(Content { mode, bytes }));
    match (sketch.old_path, sketch.new_path) {
        (Some(path), Some(new)) if path == new => vec![FileEdit { path, before, after }],
        (old, new) => {
            let removal = old.map(|path| FileEdit { path, before, after: None });
            let addition = new.map(|path| FileEdit { path, before: None, after });
            removal.into_iter().chain(addition).collect()
        }
    }
}

fn read(sketch: &Sketch, layout: &Layout, holds_tests: bool) -> Option<ChangedFile> {
    let latest = sketch.new_path.as_ref().or(sketch.old_path.as_ref())?;
    let sides = [(&sketch.old_path, &sketch.before), (&sketch.new_path, &sketch.after)];
    let mut versions = sides.map(|(path, bytes): (&Option<PathBuf>, _)| {
        let text = decode(bytes).filter(|_| !sketch.is_binary);
        let version = unread_version(path.as_ref().unwrap_or(latest), text, layout);
        let is_test_module = version.is_test_module || holds_tests;
        FileVersion { is_test_module, has_crlf: text::has_crlf(bytes), ..version }
    });
    let language = syntax::language_of(&versions[1].path).filter(|_| !sketch.is_symlink);
    if let Some(language) = language.filter(|_| versions.iter().all(|it| it.text.is_some())) {
        let partials = [0, 1].map(|side| Partial {
            path: &versions[side].path,
            text: versions[side].text.as_deref().unwrap_or_default(),
            is_test_module: versions[side].is_test_module,
            gaps: sketch.gaps.iter().map(|gap| [&gap.before, &gap.after][side].clone()).collect(),
        });
        let headings: Vec<&str> = sketch.gaps.iter().map(|gap| gap.heading.as_str()).collect();
        let readings = framing::read_partial(language, &partials, &headings);
        for (version, reading) in versions.iter_mut().zip(readings) {
            (version.source, version.unread_lines) = (Some(reading.source), reading.unread_lines);
        }
    }
    let [before, after] = versions;
    file::join(sketch.old_path.as_ref().map(|_| before), sketch.new_path.as_ref().map(|_| after))
}

fn unread_version(path: &Path, text: Option<String>, layout: &Layout) -> FileVersion {
    let path = path.to_string_lossy().into_owned();
    FileVersion {
        role: file::role(&path, layout),
        is_test_module: file::is_test_module(&path, layout),
        path,
        text,
        has_crlf: false,
        is_partial: true,
        unread_lines: Vec::new(),
        source: None,
    }
}

/// A patch counts lines by their line feeds alone, so a carriage return must not start one.
fn decode(bytes: &[u8]) -> Option<String> {
    text::decode(&bytes.iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<_>>())
}
