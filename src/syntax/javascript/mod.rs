//! JavaScript and TypeScript, with tests in the styles of Jest, Vitest, node:test, Mocha, tape
//! and AVA.

mod assertion;
mod body;
mod cases;
mod collection;
mod definitions;
mod frames;
mod grammar;
mod imports;
mod markers;
mod matchers;
mod nodes;
mod registration;
#[cfg(test)]
mod tests;
mod titles;

use self::grammar::GRAMMAR;
use super::{Deprecation, Language, Source, braces, deprecations::Table, framing::Framer, tree};

static DEPRECATED: Table = Table::new(include_str!("deprecated.tsv"), ".");

const TEST_ENDINGS: &[&str] = &[".test", ".spec", "-test", "_test", ".cy", ".e2e", ".e2e-spec"];
/// Mocha, Jasmine, AVA and node:test take every file in one of these.
const TEST_FOLDERS: &[&str] = &["test", "tests", "spec", "__tests__"];
const SUPPORT_FOLDERS: &[&str] =
    &["__mocks__", "__fixtures__", "__file_snapshots__", "__image_snapshots__", "tap-snapshots"];
const COMMON_WORDS: &str = "this super undefined null true false constructor prototype require \
    module exports default console log error warn process env Array Boolean Date Error JSON Map \
    Math Number Object Promise Record RegExp Set String Symbol TypeError Partial Readonly length \
    push map filter forEach reduce find some every includes join split slice concat keys values \
    entries get set has then catch resolve reject toString parse stringify from data value key \
    index result options args props err describe it test expect assert React";

pub struct JavaScript {
    name: &'static str,
    extensions: &'static [&'static str],
}

pub const JAVASCRIPT: JavaScript =
    JavaScript { name: "javascript", extensions: &["js", "mjs", "cjs", "jsx"] };
pub const TYPESCRIPT: JavaScript =
    JavaScript { name: "typescript", extensions: &["ts", "mts", "cts", "tsx"] };

impl Language for JavaScript {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version_keys(&self) -> Vec<&'static str> {
        vec![self.name, "node", JAVASCRIPT.name, TYPESCRIPT.name]
    }

    fn owns(&self, path: &str) -> bool {
        path.rsplit_once('.').is_some_and(|(_, extension)| self.extensions.contains(&extension))
    }

    fn is_test_name(&self, file_name: &str) -> bool {
        let stem = stem(file_name);
        stem == "test" || TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
    }

    fn is_test_module(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.is_test_name(name) || folder.split('/').any(|part| TEST_FOLDERS.contains(&part))
    }

    /// Jest and Vitest do, and only their matchers are spelled this way.
    fn needs_test_name(&self, path: &str, text: &str) -> bool {
        !path.contains("__tests__/")
            && [".toBe", ".toEqual(", ".toHave", ".toThrow", ".toMatch", ".toContain", ".toStrict"]
                .iter()
                .any(|it| text.contains(it))
    }

    fn is_test_folder(&self, folder: &str) -> bool {
        folder.rsplit('/').next().is_some_and(|name| SUPPORT_FOLDERS.contains(&name))
    }

    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source {
        let read = |grammar: tree_sitter::Language| {
            let source = tree::parse(&grammar, text, |tree| Source {
                tokens: braces::tokens::of_file(&GRAMMAR, &tree),
                definitions: definitions::all(&tree.root),
                deprecated: definitions::deprecated(&tree, path),
                uses: imports::uses(&tree.root, path),
                stub_lines: markers::stub_lines(&tree),
                suppressions: markers::suppressions(&tree.comments),
                runner_probes: markers::runner_probes(&tree.root),
                shortcuts: braces::shortcuts(&GRAMMAR, &tree.root),
                error_lines: tree.error_lines,
                ..collection::read(&tree.root, is_test_module)
            });
            source.unwrap_or_else(|| Source { error_lines: vec![1], ..Source::default() })
        };
        match path.rsplit('.').next() {
            Some("ts" | "mts" | "cts") => read(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
            Some("tsx") => read(tree_sitter_typescript::LANGUAGE_TSX.into()),
            _ => {
                let plain = read(tree_sitter_javascript::LANGUAGE.into());
                // Flow's annotations are mostly TypeScript's.
                let typed = (!plain.error_lines.is_empty())
                    .then(|| read(tree_sitter_typescript::LANGUAGE_TSX.into()));
                typed.filter(|it| it.error_lines.is_empty()).unwrap_or(plain)
            }
        }
    }

    fn framer(&self) -> Option<&'static dyn Framer> {
        Some(&frames::FRAMES)
    }

    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str> {
        stem(path).rsplit('/').find(|part| *part != "index")
    }

    fn is_common_word(&self, word: &str) -> bool {
        COMMON_WORDS.split(' ').any(|common| common == word)
    }

    fn deprecation(&self, name: &str) -> Option<&'static Deprecation> {
        DEPRECATED.find(name)
    }

    /// Node looks among its own modules first, so no file can take the place of one.
    fn provides(&self, _path: &str, _name: &str, _importer: &str) -> bool {
        false
    }
}

/// The path without the extension of a script, if it has one.
fn stem(path: &str) -> &str {
    let is_script = JAVASCRIPT.owns(path) || TYPESCRIPT.owns(path);
    let stem = path.rsplit_once('.').filter(|_| is_script).map_or(path, |(stem, _)| stem);
    stem.strip_suffix(".d").unwrap_or(stem)
}
