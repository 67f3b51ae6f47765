//! One changed file: both of its versions, parsed, with renames found.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Layout;
use crate::syntax::text::file_name;
use crate::{
    patch::{Content, FileEdit, FileMode},
    syntax::{self, Collection, Language, Miss, Relation, Source, Test, text},
};

/// The share of lines that a removed and an added file must have in common to be one file.
const RENAME_PERCENT: usize = 50;
const DOCUMENT_ENDINGS: &[&str] = &["md", "markdown", "mdx", "rst", "adoc", "txt"];
const CHANGELOG_NAMES: &[&str] =
    &["change", ".changeset", "news", "history", "release", "whatsnew", "whats_new", "authors"];
const MANIFEST_NAMES: &[&str] = &[
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "pipfile",
    "manifest.in",
    "cargo.toml",
    "package.json",
    "go.mod",
    "go.sum",
    "pom.xml",
    "build.gradle",
];

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Code, and whatever has no other role.
    Source,
    /// A test, or a helper, fixture, snapshot or configuration of tests.
    Test,
    Document,
    /// A changelog, manifest or lockfile, which any change may need to update.
    Bookkeeping,
}

#[derive(Debug)]
pub struct FileVersion {
    pub path: String,
    pub role: Role,
    /// Whether the runner looks for tests in it.
    pub is_test_module: bool,
    /// Unset for a binary file.
    pub text: Option<String>,
    /// Whether most of its lines end in a carriage return, which `text` leaves out.
    pub has_crlf: bool,
    /// Whether only a patch's hunks are known. Every other line is then blank in `text`.
    pub is_partial: bool,
    /// The known lines of a partial file that could not be read as code.
    pub unread_lines: Vec<usize>,
    /// Unset for a file in no known language.
    pub source: Option<Source>,
}

impl FileVersion {
    /// Whether the line is in a test file, or among the tests that a source file keeps.
    pub fn is_test_code(&self, line: usize) -> bool {
        let mut regions = self.source.iter().flat_map(|source| &source.test_regions);
        self.role == Role::Test || regions.any(|region| region.contains(&line))
    }

    pub fn holds_test_code(&self) -> bool {
        self.role == Role::Test
            || self.source.as_ref().is_some_and(|source| !source.test_regions.is_empty())
    }
}

#[derive(Debug)]
pub struct ChangedFile {
    /// Where it is after the patch, or was until the patch removed it.
    pub path: String,
    pub role: Role,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
}

impl ChangedFile {
    pub fn language(&self) -> Option<&'static dyn Language> {
        syntax::language_of(&self.path)
    }

    pub fn versions(&self) -> impl Iterator<Item = &FileVersion> {
        self.before.iter().chain(&self.after)
    }
}

pub fn read_all(edits: &[FileEdit], layout: &Layout) -> Vec<ChangedFile> {
    // Where the runner collects a file against default naming, it may collect its new siblings.
    let is_unusual = |path: &String| layout.is_collected(path) && !syntax::is_test_module(path);
    let unusual: Vec<String> = edits.iter().map(FileEdit::name).filter(is_unusual).collect();
    let versions = |edit: &FileEdit| {
        let path = edit.name();
        let is_test_module = is_test_module(&path, layout)
            || layout.is_test(&path)
                && edit.before.is_none()
                && unusual.iter().any(|it| is_named_alike(it, &path));
        let read_both = |is_test_module| {
            let read = |content| read(&path, content, role(&path, layout), is_test_module);
            rayon::join(|| edit.before.as_ref().map(read), || edit.after.as_ref().map(read))
        };
        match read_both(is_test_module) {
            (Some(before), Some(_)) if holds_unlisted_tests(&before, layout) => read_both(true),
            both => both,
        }
    };
    let (mut files, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for both in edits.par_iter().map(versions).collect::<Vec<_>>() {
        match both {
            (Some(before), None) => removed.push(before),
            (None, Some(after)) => added.push(after),
            (before, after) => files.extend(join(before, after)),
        }
    }
    let mut added: Vec<_> = added.into_iter().map(|it| (line_set(&it), it)).collect();
    for before in removed {
        let lines = line_set(&before);
        let likeness = |(other, after): &(BTreeSet<String>, FileVersion)| {
            let size = lines.len().max(other.len()).max(1);
            let has_same_name = file_name(&after.path) == file_name(&before.path);
            (100 * lines.intersection(other).count() / size, has_same_name)
        };
        let best = added.iter().map(likeness).zip(0..).max();
        let renamed = best.filter(|((percent, _), _)| *percent >= RENAME_PERCENT);
        files.extend(join(Some(before), renamed.map(|(_, index)| added.remove(index).1)));
    }
    files.extend(added.into_iter().filter_map(|(_, after)| join(None, Some(after))));
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files
}

pub(super) fn is_test_module(path: &str, layout: &Layout) -> bool {
    layout.is_test(path) && (layout.is_collected(path) || syntax::is_test_module(path))
}

/// Reads the file again as no test module, if a rename took away the name that its runner needs.
fn follow_rename(before: &FileVersion, after: &mut FileVersion) {
    let Some((language, text)) = syntax::language_of(&after.path).zip(after.text.as_ref()) else {
        return;
    };
    let is_named = |it: &FileVersion| language.is_test_name(file_name(&it.path));
    if is_named(before)
        && !is_named(after)
        && !after.is_partial
        && language.needs_test_name(&after.path, text)
    {
        after.source = Some(language.read(&after.path, text, false));
        after.is_test_module = false;
    }
}

/// Whether tests that assert already stand in a file that default naming passes over. The project
/// then most likely tells its runner of other names.
pub(super) fn holds_unlisted_tests(before: &FileVersion, layout: &Layout) -> bool {
    let asserts = |test: &Test| {
        let mut claims = test.function.body.assertions.iter();
        claims.any(|it| !matches!(it.relation, Relation::Call { .. }))
    };
    let is_missed = |test: &&Test| test.collection == Collection::Missed(Miss::FileName);
    let is_named_so = |group: &String| group.starts_with("Test");
    let mut tests = before.source.iter().flat_map(|source| &source.tests);
    layout.is_guess()
        && before.role == Role::Test
        && !before.is_test_module
        && !syntax::is_test_data(&before.path)
        && tests
            .any(|it| (is_missed(&it) || it.function.groups.iter().any(is_named_so)) && asserts(it))
}

pub(super) fn join(
    before: Option<FileVersion>,
    mut after: Option<FileVersion>,
) -> Option<ChangedFile> {
    if let Some((before, after)) = before.as_ref().zip(after.as_mut()) {
        follow_rename(before, after);
    }
    let latest = after.as_ref().or(before.as_ref())?;
    Some(ChangedFile { path: latest.path.clone(), role: latest.role, before, after })
}

fn read(path: &str, content: &Content, role: Role, is_test_module: bool) -> FileVersion {
    let text = text::decode(&content.bytes);
    let language = syntax::language_of(path).filter(|_| content.mode != FileMode::Symlink);
    let source =
        language.zip(text.as_deref()).map(|(it, text)| it.read(path, text, is_test_module));
    FileVersion {
        path: path.to_owned(),
        role,
        is_test_module,
        text,
        has_crlf: text::has_crlf(&content.bytes),
        is_partial: false,
        unread_lines: Vec::new(),
        source,
    }
}

fn line_set(version: &FileVersion) -> BTreeSet<String> {
    let lines = version.text.iter().flat_map(|text| text.lines()).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// Whether two names start or end with the same word, as `check_a.py` and `check_b.py` do.
fn is_named_alike(one: &str, other: &str) -> bool {
    let (one, other) = (file_name(one), file_name(other));
    one.split('_').next() == other.split('_').next()
        || one.rsplit('_').next() == other.rsplit('_').next()
}

pub(super) fn role(path: &str, layout: &Layout) -> Role {
    let lowercase = path.to_lowercase();
    let name = file_name(&lowercase);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let has_part = |starts: &[&str]| {
        lowercase.split('/').any(|part| starts.iter().any(|start| part.starts_with(start)))
    };
    let is_code = syntax::language_of(path).is_some() || matches!(ending, "ipynb" | "sh" | "yml");
    if layout.is_test(path) {
        Role::Test
    } else if MANIFEST_NAMES.contains(&name)
        || ending == "lock"
        || name.contains("-lock.")
        || !is_code && (has_part(CHANGELOG_NAMES) || has_part(&["requirements"]))
    {
        Role::Bookkeeping
    } else if DOCUMENT_ENDINGS.contains(&ending)
        || matches!(lowercase.split_once('/'), Some(("doc" | "docs", _)))
    {
        Role::Document
    } else {
        Role::Source
    }
}
