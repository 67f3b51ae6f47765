//! The files of a tree and the tests written in them, for reports that name no file.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::{DirEntry, WalkDir};

use crate::files;
use crate::record::TestId;
use crate::syntax::{self, Collection, text};

pub struct Sources {
    root: PathBuf,
    /// Regular files, from the root and sorted.
    paths: Vec<String>,
    by_stem: OnceCell<BTreeMap<String, Vec<usize>>>,
    tests: RefCell<BTreeMap<String, Rc<[Written]>>>,
}

/// A test as syntax shows it.
pub struct Written {
    pub id: TestId,
    pub title: String,
    /// Whether a marker switches it off whatever happens.
    pub is_off: bool,
}

impl Sources {
    pub fn under(root: &Path) -> Self {
        let relative = |entry: &DirEntry| {
            entry.path().strip_prefix(root).ok().and_then(Path::to_str).map(str::to_owned)
        };
        let entries = WalkDir::new(root).min_depth(1).into_iter();
        let kept = entries.filter_entry(|entry| !is_foreign(entry)).flatten();
        let mut paths: Vec<String> =
            kept.filter(|it| it.file_type().is_file()).filter_map(|it| relative(&it)).collect();
        paths.sort();
        Self { root: root.to_owned(), paths, by_stem: OnceCell::new(), tests: RefCell::default() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    /// The files in this folder and below it. The root is the empty path.
    pub fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.paths.partition_point(|path| *path < prefix);
        self.paths[first..].iter().map(String::as_str).take_while(move |it| it.starts_with(&prefix))
    }

    /// The files whose name, less its last ending, is `wanted`.
    pub fn with_stem(&self, wanted: &str) -> impl Iterator<Item = &str> + use<'_> {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem: BTreeMap<String, Vec<usize>> = BTreeMap::new();
            for (place, path) in self.paths.iter().enumerate() {
                by_stem.entry(stem(path).to_owned()).or_default().push(place);
            }
            by_stem
        });
        by_stem.get(wanted).into_iter().flatten().map(|&place| self.paths[place].as_str())
    }

    pub fn text(&self, path: &str) -> String {
        let bytes = files::read_untrusted(&self.root.join(path));
        bytes.and_then(|bytes| text::decode(&bytes)).unwrap_or_default()
    }

    /// The tests of a file that a runner has been seen to look in.
    pub fn tests(&self, path: &str) -> Rc<[Written]> {
        let read = || {
            let source = syntax::language_of(path).map(|it| it.read(path, &self.text(path), true));
            let mut written = Vec::new();
            for test in source.unwrap_or_default().tests {
                let is_off = test.function.body.skips.iter().any(|skip| skip.condition.is_empty());
                let ids = test.collection.ids(path);
                if let Collection::Titles(titles) = test.collection {
                    let named = ids.into_iter().zip(titles);
                    written.extend(named.map(|(id, title)| Written { id, title, is_off }));
                }
            }
            written.into()
        };
        Rc::clone(self.tests.borrow_mut().entry(path.to_owned()).or_insert_with(read))
    }
}

pub fn stem(path: &str) -> &str {
    let name = text::file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Whether the path is `tail`, or ends in it at a folder's edge.
pub fn ends_in(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}

/// A folder of installed packages, or of git's.
fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_dir()
        && text::is_listed(".git .gradle .tox __pycache__ node_modules site-packages", &name)
}
