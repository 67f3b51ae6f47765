//! The interface that each language implements, and the list of languages.

use std::collections::BTreeSet;

use super::{
    Source,
    framing::Framer,
    go::Go,
    heredity::Heredity,
    inline::InlineTests,
    java::Java,
    javascript::{JAVASCRIPT, TYPESCRIPT},
    python::Python,
    rust::Rust,
    text,
};
use crate::record::TestId;

const LANGUAGES: &[&dyn Language] = &[&Go, &Java, &JAVASCRIPT, &Python, &Rust, &TYPESCRIPT];

/// Folders whose files are the input of tests, whatever their names.
pub const DATA_FOLDERS: &[&str] = &[
    "fixtures",
    "__fixtures__",
    "data",
    "testdata",
    "test_data",
    "resources",
    "roots",
    "__snapshots__",
];

pub trait Language: Sync {
    /// The key in `language_version`.
    fn name(&self) -> &'static str;

    /// Every key in `language_version` that may give its version, the first to count first.
    fn version_keys(&self) -> Vec<&'static str> {
        vec![self.name()]
    }

    fn owns(&self, path: &str) -> bool;

    /// Whether runners look for tests in a file of this name by default.
    fn is_test_name(&self, file_name: &str) -> bool;

    /// Whether runners look for tests at this path by default. A language whose runners go by
    /// folder, as with `__tests__/cart.js`, overrides it.
    fn is_test_module(&self, path: &str) -> bool {
        self.is_test_name(path.rsplit('/').next().unwrap_or(path))
    }

    /// Whether the runner that this text is written for goes by the file's name alone, though
    /// other runners take every file in the folder.
    fn needs_test_name(&self, _path: &str, _text: &str) -> bool {
        false
    }

    /// Whether the path of a file in this language is enough to count it among the tests.
    fn is_test_file(&self, path: &str) -> bool {
        self.is_test_module(path)
    }

    /// Whether all that is in this folder, in any language, belongs to tests, as in `src/test`.
    /// It is asked of each folder above a file, given from the root with no slash at the end.
    fn is_test_folder(&self, _folder: &str) -> bool {
        false
    }

    /// For a language in which any source file may hold tests.
    fn inline_tests(&self) -> Option<&'static dyn InlineTests> {
        None
    }

    fn heredity(&self) -> Option<&'static dyn Heredity> {
        None
    }

    /// Reads any text, however broken. `is_test_module` says whether the runner looks in it.
    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source;

    /// How to make a hunk parse. Without one, a bare patch is read as words and signs.
    fn framer(&self) -> Option<&'static dyn Framer> {
        None
    }

    /// The name by which other files import this one.
    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str>;

    /// Whether an import names a folder, so that any file in it may define a name.
    fn imports_folders(&self) -> bool {
        false
    }

    /// Whether the word is a keyword or a built-in, and so ties no two changes together.
    fn is_common_word(&self, word: &str) -> bool;

    /// What the standard library says of this full name, or of the module or type that holds it.
    fn deprecation(&self, name: &str) -> Option<&'static Deprecation>;

    /// Whether the project's file at `path` is what an import of `name` in `importer` finds.
    fn provides(&self, path: &str, name: &str, importer: &str) -> bool;
}

#[derive(Debug)]
pub struct Deprecation {
    pub name: &'static str,
    pub since: Version,
    /// In the library's own words, which name the replacement where there is one.
    pub advice: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<u32>);

impl Version {
    /// Reads the first dotted number, so that `3.12`, `>=3.12` and `3.12.0rc1` all work.
    pub fn parse(text: &str) -> Option<Self> {
        let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
        let number = runs.find(|run| !run.is_empty())?;
        let parts: Vec<u32> = number.split('.').map_while(|part| part.parse().ok()).collect();
        (!parts.is_empty()).then_some(Self(parts))
    }
}

pub fn language_names() -> Vec<&'static str> {
    let keys = LANGUAGES.iter().flat_map(|language| language.version_keys());
    keys.collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn language_of(path: &str) -> Option<&'static dyn Language> {
    LANGUAGES.iter().copied().find(|language| language.owns(path))
}

/// Whether any language keeps tests in this folder by convention.
pub fn is_test_folder(folder: &str) -> bool {
    LANGUAGES.iter().any(|language| language.is_test_folder(folder))
}

/// Whether the path alone says that a runner would look for tests in the file.
pub fn is_test_module(path: &str) -> bool {
    language_of(path).is_some_and(|language| language.is_test_module(path)) && !is_test_data(path)
}

/// Whether the file is in a folder that holds the input of tests.
pub fn is_test_data(path: &str) -> bool {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    // Above the tests' own folder, `data` is just a package.
    let below_tests =
        folder.split('/').skip_while(|part| !part.trim_start_matches('_').starts_with("test"));
    // Below a language's own folder, as in `src/test/java/shop/data`, folders are packages too.
    language_of(path).is_some_and(|language| {
        let mut folders = below_tests.take_while(|part| *part != language.name());
        folders.any(|part| DATA_FOLDERS.contains(&part))
    })
}

/// The tests that a runner would collect from this file by default naming.
pub fn test_ids(path: &str, bytes: &[u8]) -> Vec<TestId> {
    let may_hold_tests =
        |it: &&dyn Language| it.is_test_module(path) || it.inline_tests().is_some();
    let Some(language) = language_of(path).filter(may_hold_tests) else { return Vec::new() };
    let text = text::decode(bytes).unwrap_or_default();
    let source = language.read(path, &text, language.is_test_module(path));
    source.tests.iter().flat_map(|test| test.collection.ids(path)).collect()
}
