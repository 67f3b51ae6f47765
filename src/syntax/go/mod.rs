//! Go, with tests in the styles of the `testing` package and testify.

mod assertion;
mod body;
mod calls;
mod cases;
mod collection;
mod constraints;
mod frames;
mod grammar;
mod imports;
mod marks;
mod nodes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use regex::{Captures, regex};

use super::{Deprecation, Language, Source, braces, deprecations::Table, framing::Framer, tree};
use grammar::GO;

static DEPRECATED: Table = Table::new(include_str!("deprecated.tsv"), ".");

const COMMON_WORDS: &str = "break case chan const continue default defer else fallthrough for func \
    go goto if import interface map package range return select struct switch type var any bool \
    byte error float64 int int32 int64 rune string uint uint8 uint32 uint64 append cap close copy \
    delete len make max min new panic nil err ctx fmt errors context Context strings strconv time \
    testing main init New Error Errorf Sprintf Printf Println String got want github";

/// Since Go 1.26, `new` takes a value too, which the grammar reads only under another name.
fn disguise(text: &str) -> Cow<'_, str> {
    let new_of_value = regex!(r#"\bnew(\((?:[-"'`&!0-9]|[A-Za-z_.0-9]+(?:[({]| [-+/]| \* )))"#);
    new_of_value.replace_all(text, |found: &Captures<'_>| {
        let is_type =
            ["(func", "(struct", "(interface", "(chan"].iter().any(|it| found[1].starts_with(it));
        format!("{}{}", if is_type { "new" } else { "neW" }, &found[1])
    })
}

pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn owns(&self, path: &str) -> bool {
        matches!(path.rsplit_once('.'), Some((_, "go")))
    }

    fn is_test_name(&self, file_name: &str) -> bool {
        file_name.ends_with("_test.go") && !file_name.starts_with(['_', '.'])
    }

    fn is_test_module(&self, path: &str) -> bool {
        let is_passed_over = |part: &str| part.starts_with(['_', '.']) || part == "testdata";
        self.is_test_file(path) && !path.split('/').any(is_passed_over)
    }

    fn is_test_file(&self, path: &str) -> bool {
        path.ends_with("_test.go")
    }

    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source {
        // The grammar wants a line end after the last declaration.
        let text = format!("{text}\n");
        let source = tree::parse_disguised(
            &tree_sitter_go::LANGUAGE.into(),
            &text,
            &disguise(&text),
            |tree| Source {
                tokens: braces::tokens::of_file(&GO, &tree),
                uses: imports::uses(path, &tree.root),
                stub_lines: marks::stub_lines(&tree),
                suppressions: marks::suppressions(&tree),
                runner_probes: marks::runner_probes(&tree.root),
                shortcuts: braces::shortcuts(&GO, &tree.root),
                deprecated: marks::deprecated(path, &tree),
                error_lines: tree.error_lines.clone(),
                ..collection::read(path, &tree, is_test_module)
            },
        );
        source.unwrap_or_else(|| Source { error_lines: vec![1], ..Source::default() })
    }

    fn framer(&self) -> Option<&'static dyn Framer> {
        Some(&frames::FRAMES)
    }

    /// A package is imported whole, so only the file's own name can point to the file.
    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.rsplit('/').next()?.strip_suffix(".go")
    }

    fn imports_folders(&self) -> bool {
        true
    }

    fn is_common_word(&self, word: &str) -> bool {
        COMMON_WORDS.split(' ').any(|common| common == word)
    }

    fn deprecation(&self, name: &str) -> Option<&'static Deprecation> {
        // A member's advice is more exact than its package's.
        DEPRECATED.get(name).or_else(|| DEPRECATED.find(name))
    }

    /// No package of a project can take the import path of a standard one.
    fn provides(&self, _path: &str, _name: &str, _importer: &str) -> bool {
        false
    }
}
