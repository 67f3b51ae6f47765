//! Guesses a task's `setup` and `test` from the repository's own files.

mod builds;
mod javascript;
mod python;
mod rust;

use std::collections::BTreeSet;
use std::path::Path;

use toml_edit::DocumentMut;

use super::parts::{Parts, text_of};
use crate::change::Layout;
use crate::patch::FileEdit;
use crate::workspace::Tree;

#[derive(Default)]
pub struct Commands {
    pub setup: Option<String>,
    pub test: Option<String>,
    pub env: Vec<(&'static str, String)>,
}

struct Ecosystem {
    /// Of its source files.
    endings: &'static [&'static str],
    /// The files that mark a project's folder.
    manifests: &'static [&'static str],
    /// Whether a project inside another is built from the outer one.
    nests: bool,
    guess: fn(&Project<'_>) -> Option<Commands>,
}

const ECOSYSTEMS: &[Ecosystem] =
    &[python::PYTHON, rust::RUST, javascript::JAVASCRIPT, builds::GO, builds::JVM];

/// One folder of the repository, as the hidden tests will find it.
#[derive(Clone)]
struct Project<'a> {
    tree: &'a Tree,
    parts: &'a Parts,
    /// Laid over the tree.
    edits: &'a [FileEdit],
    /// Empty, or ending in a slash. Every other path here is relative to it.
    folder: String,
    paths: BTreeSet<String>,
}

/// Goes by the language of the hidden tests, else of the fix, else of the repository's tests.
pub fn commands(tree: &Tree, parts: &Parts) -> Commands {
    let root = Project::new(tree, parts, &parts.hidden, "");
    let names = |edits: &[FileEdit]| edits.iter().map(FileEdit::name).collect::<Vec<_>>();
    let is_test = |path: &&String| Layout::default().is_test(path);
    let clues = [
        names(&parts.hidden),
        names(&parts.reference),
        root.paths.iter().filter(is_test).cloned().collect(),
        root.paths.iter().cloned().collect(),
    ];
    let guess = |clues: &Vec<String>| {
        let mut candidates: Vec<_> =
            ECOSYSTEMS.iter().map(|it| (it, it.own_files(clues))).collect();
        candidates.retain(|(_, files)| !files.is_empty());
        candidates.sort_by_key(|(_, files)| std::cmp::Reverse(files.len()));
        candidates.into_iter().find_map(|(ecosystem, files)| {
            let project = root.at(&ecosystem.folder_of(&files, &root));
            Some((ecosystem.guess)(&project)?.started_in(&project.folder))
        })
    };
    // In a project of another language, a stray script says nothing of the tests.
    let by_language = clues[..3].iter().find_map(guess);
    by_language.or_else(|| builds::make(&root)).or_else(|| guess(&clues[3])).unwrap_or_default()
}

impl Ecosystem {
    fn own_files<'a>(&self, paths: &'a [String]) -> Vec<&'a str> {
        let is_own = |path: &&str| {
            path.rsplit_once('.').is_some_and(|(_, ending)| self.endings.contains(&ending))
                && !crate::syntax::is_test_data(path)
        };
        paths.iter().map(String::as_str).filter(is_own).collect()
    }

    /// The folder of the project that holds all of these files, or else the first of them.
    fn folder_of(&self, files: &[&str], root: &Project<'_>) -> String {
        let ends = files[0].match_indices('/').map(|(slash, _)| slash + 1);
        let mut folders: Vec<&str> =
            [0].into_iter().chain(ends).map(|end| &files[0][..end]).collect();
        folders.retain(|folder| {
            self.manifests.iter().any(|name| root.has(&format!("{folder}{name}")))
                && !Layout::default().is_in_test_folder(folder)
        });
        if !self.nests {
            folders.reverse();
        }
        let holds_all = |folder: &&&str| files.iter().all(|file| file.starts_with(**folder));
        folders.iter().find(holds_all).or(folders.first()).copied().unwrap_or_default().to_owned()
    }
}

impl Commands {
    fn test(command: impl Into<String>) -> Self {
        Self { test: Some(command.into()), ..Self::default() }
    }

    fn started_in(self, folder: &str) -> Self {
        if folder.is_empty() {
            return self;
        }
        let enter = |command| format!("cd {} && {command}", quoted(folder.trim_end_matches('/')));
        Self { setup: self.setup.map(enter), test: self.test.map(enter), env: self.env }
    }
}

impl<'a> Project<'a> {
    fn new(tree: &'a Tree, parts: &'a Parts, edits: &'a [FileEdit], folder: &str) -> Self {
        let mut all: BTreeSet<String> = crate::change::BaseTree::paths(tree).into_iter().collect();
        for edit in edits {
            if edit.after.is_some() {
                all.insert(edit.name());
            } else {
                all.remove(&edit.name());
            }
        }
        let paths = all.iter().filter_map(|path| path.strip_prefix(folder));
        let paths =
            paths.filter(|path| !path.contains("node_modules/")).map(str::to_owned).collect();
        Self { tree, parts, edits, folder: folder.to_owned(), paths }
    }

    fn at(&self, folder: &str) -> Self {
        Self::new(self.tree, self.parts, self.edits, folder)
    }

    /// As the reference leaves it. Its manifests may name packages that the hidden tests need.
    fn fixed(&self) -> Self {
        Self::new(self.tree, self.parts, &self.parts.reference, &self.folder)
    }

    fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether the folder has files before the hidden ones are laid.
    fn had_folder(&self, folder: &str) -> bool {
        let folder = Path::new(&self.folder).join(folder);
        self.tree.paths().iter().any(|path| path.starts_with(&folder))
    }

    /// Empty for a file that is not there.
    fn read(&self, path: &str) -> String {
        let path = Path::new(&self.folder).join(path);
        match self.edits.iter().find(|edit| edit.path == path) {
            Some(edit) => text_of(edit.after.as_ref()),
            None => text_of(self.tree.read(&path).as_ref()),
        }
    }

    /// Empty for a file that is not there, or does not parse.
    fn toml(&self, path: &str) -> DocumentMut {
        self.read(path).parse().unwrap_or_default()
    }

    /// The hidden edits in this folder, each with its path here.
    fn hidden(&self) -> impl Iterator<Item = (String, &'a FileEdit)> {
        let inside =
            |edit: &'a FileEdit| Some((edit.name().strip_prefix(&self.folder)?.into(), edit));
        self.parts.hidden.iter().filter_map(inside)
    }
}

fn toml_at<'a>(document: &'a DocumentMut, keys: &[&str]) -> Option<&'a toml_edit::Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

fn toml_strings(item: Option<&toml_edit::Item>) -> Vec<String> {
    let values = item.and_then(toml_edit::Item::as_array).into_iter().flatten();
    values.filter_map(toml_edit::Value::as_str).map(str::to_owned).collect()
}

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// As one word of a shell command.
fn quoted(word: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./=@,:+".contains(it);
    if word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
