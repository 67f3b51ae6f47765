//! Java, with tests in the styles of JUnit 3, 4 and 5.

mod assertion;
mod body;
mod cases;
mod collection;
mod frames;
mod grammar;
mod imports;
mod markers;
mod matchers;
mod nodes;
#[cfg(test)]
mod tests;

use self::grammar::GRAMMAR;
use super::heredity::Heredity;
use super::{Deprecation, Language, Source, braces, deprecations::Table, framing::Framer, tree};

static DEPRECATED: Table = Table::new(include_str!("deprecated.tsv"), ".");

/// What Surefire and Failsafe look for at the end of a class's name.
const TEST_ENDINGS: &[&str] = &["Test", "Tests", "TestCase", "IT", "ITCase"];
const COMMON_WORDS: &str = "this super null true false java javax util lang io org com Override \
    Object String StringBuilder Boolean Integer Long Double Math System out err println List \
    ArrayList Map HashMap Set HashSet Collection Collections Arrays Objects Optional Stream \
    Collectors Exception RuntimeException IllegalArgumentException IllegalStateException \
    IOException var get set put add remove contains size length isEmpty equals hashCode toString \
    stream map filter collect toList of append format value result name args log logger";

pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn owns(&self, path: &str) -> bool {
        matches!(path.rsplit_once('.'), Some((_, "java")))
    }

    fn is_test_name(&self, file_name: &str) -> bool {
        file_name.strip_suffix(".java").is_some_and(is_test_class)
    }

    /// Gradle runs every class among the tests, whatever its name.
    fn is_test_module(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let stem = path.strip_suffix(".java").unwrap_or_default();
        let is_named_so = ["Test", "Tests"].iter().any(|ending| stem.ends_with(ending));
        folders.any(|it| self.is_test_folder(it) || matches!(it, "test" | "tests"))
            || is_named_so && !path.contains("src/main/")
    }

    fn needs_test_name(&self, _path: &str, _text: &str) -> bool {
        true
    }

    fn is_test_folder(&self, folder: &str) -> bool {
        let mut parts = folder.rsplit('/');
        let is_source_set = |name: &str| {
            matches!(name, "test" | "testFixtures" | "integration-test") || name.ends_with("Test")
        };
        parts.next().is_some_and(is_source_set) && parts.next() == Some("src")
    }

    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source {
        let class = self.module_name(path).unwrap_or_default();
        let source = tree::parse(&tree_sitter_java::LANGUAGE.into(), text, |tree| Source {
            tokens: braces::tokens::of_file(&GRAMMAR, &tree),
            definitions: markers::definitions(&tree.root),
            deprecated: markers::deprecated(&tree),
            uses: imports::uses(&tree.root),
            stub_lines: markers::stub_lines(&tree.root),
            suppressions: markers::suppressions(&tree),
            runner_probes: markers::runner_probes(&tree.root),
            shortcuts: braces::shortcuts(&GRAMMAR, &tree.root),
            error_lines: tree.error_lines,
            ..collection::read(&tree.root, class, is_test_module)
        });
        source.unwrap_or_else(|| Source { error_lines: vec![1], ..Source::default() })
    }

    fn heredity(&self) -> Option<&'static dyn Heredity> {
        Some(&Self)
    }

    fn framer(&self) -> Option<&'static dyn Framer> {
        Some(&frames::FRAMES)
    }

    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.rsplit('/').next()?.strip_suffix(".java")
    }

    fn is_common_word(&self, word: &str) -> bool {
        COMMON_WORDS.split(' ').any(|common| common == word)
    }

    fn deprecation(&self, name: &str) -> Option<&'static Deprecation> {
        DEPRECATED.find(name)
    }

    /// A class of the importer's own package hides one of `java.lang` or of a wildcard import.
    fn provides(&self, path: &str, name: &str, importer: &str) -> bool {
        let class = super::text::words(name).find(|word| word.starts_with(char::is_uppercase));
        class.is_some() && self.module_name(path) == class && package(path) == package(importer)
    }
}

impl Heredity for Java {
    fn signs_of_tests(&self) -> &'static [&'static str] {
        &["Test", "void test"]
    }

    fn sign_of_test(&self, name: &str) -> Option<String> {
        Some(format!(" {name}("))
    }

    fn homes_of(&self, class: &str, path: &str, source: &Source) -> Vec<String> {
        let mut imports = source.uses.iter().filter(|it| it.is_import).map(|it| &it.name);
        vec![match imports.find(|name| name.rsplit('.').next() == Some(class)) {
            Some(name) => format!("{}.java", name.replace('.', "/")),
            None => format!("{}{class}.java", package(path)),
        }]
    }
}

/// The folders that stand for the file's package, each with its slash.
fn package(path: &str) -> &str {
    let below = path.rsplit_once("java/").map_or(path, |(_, below)| below);
    below.trim_end_matches(|it| it != '/')
}

fn is_test_class(name: &str) -> bool {
    name.starts_with("Test")
        || name.starts_with("IT")
        || TEST_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
