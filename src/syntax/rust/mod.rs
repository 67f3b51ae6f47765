//! Rust, with tests inline or under `tests/`, in the styles of the built-in harness, rstest,
//! test-case, proptest and insta.

mod assertion;
mod attributes;
mod body;
mod cases;
mod collection;
mod frames;
mod grammar;
mod imports;
mod inline;
mod macros;
mod marks;
mod nodes;
mod spelling;
#[cfg(test)]
mod tests;

use super::{Deprecation, Language, Source, braces, deprecations::Table, framing::Framer, tree};
use crate::syntax::inline::InlineTests;
use grammar::RUST;

static DEPRECATED: Table = Table::new(include_str!("deprecated.tsv"), "::");

const COMMON_WORDS: &str = "as async await break const continue crate dyn else enum extern fn for \
    if impl in let loop match mod move mut pub ref return self Self static struct super trait type \
    unsafe use where while bool char f32 f64 i32 i64 isize str u8 u16 u32 u64 usize std core alloc \
    Box Clone Copy Debug Default Eq Err Error From None Ok Option PartialEq Result Some String Vec \
    cfg derive allow as_ref as_str clone collect default err expect filter fmt format from get \
    insert into into_iter is_empty iter len lib main map map_err new push to_owned to_string \
    unwrap unwrap_or vec";

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn owns(&self, path: &str) -> bool {
        matches!(path.rsplit_once('.'), Some((_, "rs")))
    }

    fn is_test_name(&self, file_name: &str) -> bool {
        file_name == "tests.rs"
            || file_name.ends_with("_tests.rs")
            || file_name.ends_with("_test.rs")
    }

    fn is_test_module(&self, path: &str) -> bool {
        path.split('/').any(|part| part == "tests" || self.is_test_name(part))
    }

    fn is_test_file(&self, path: &str) -> bool {
        self.is_test_name(path.rsplit('/').next().unwrap_or(path))
    }

    fn is_test_folder(&self, folder: &str) -> bool {
        folder.rsplit('/').next() == Some("proptest-regressions")
    }

    fn inline_tests(&self) -> Option<&'static dyn InlineTests> {
        Some(&inline::Inline)
    }

    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source {
        let grammar = tree_sitter_rust::LANGUAGE.into();
        let source =
            tree::parse_disguised(&grammar, text, &macros::disguise(&grammar, text), |tree| {
                // Any file may hold tests, but for the data of other tests.
                let is_collected = is_test_module || !self.is_test_module(path);
                let source = collection::read(&tree.root, is_test_module, is_collected);
                Source {
                    tokens: braces::tokens::of_file(&RUST, &tree),
                    uses: imports::uses(path, &tree.root),
                    stub_lines: marks::stub_lines(&tree),
                    suppressions: marks::suppressions(&tree.root),
                    runner_probes: marks::runner_probes(&tree.root),
                    shortcuts: braces::shortcuts(&RUST, &tree.root),
                    deprecated: marks::deprecated(path, &tree.root),
                    error_lines: tree.error_lines,
                    ..source
                }
            });
        source.unwrap_or_else(|| Source { error_lines: vec![1], ..Source::default() })
    }

    fn framer(&self) -> Option<&'static dyn Framer> {
        Some(&frames::FRAMES)
    }

    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_suffix(".rs")?.rsplit('/').find(|part| *part != "mod")
    }

    fn is_common_word(&self, word: &str) -> bool {
        COMMON_WORDS.split(' ').any(|common| common == word.trim_end_matches('!'))
    }

    fn deprecation(&self, name: &str) -> Option<&'static Deprecation> {
        DEPRECATED.find(name)
    }

    /// No module of a project can stand in for `std`.
    fn provides(&self, _path: &str, _name: &str, _importer: &str) -> bool {
        false
    }
}
