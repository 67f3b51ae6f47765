//! Python, with tests in the styles of pytest and unittest.

mod assertion;
mod body;
mod cases;
mod collection;
mod deprecated;
mod frames;
mod imports;
mod markers;
mod nodes;
mod shortcuts;
mod skips;
#[cfg(test)]
mod tests;
mod tokens;

use super::heredity::Heredity;
use super::{Deprecation, Language, Source, framing::Framer, tree};

const COMMON_WORDS: &str = "self cls args kwargs and as assert async await break class continue \
    def del elif else except finally for from global if import in is lambda not or pass raise \
    return try while with yield None True False all any bool bytes dict enumerate float getattr \
    hasattr int isinstance len list max min object open print range repr set sorted str sum super \
    tuple type zip Exception KeyError RuntimeError TypeError ValueError typing Any Callable Dict \
    List Optional Tuple Union annotations __future__ __init__ __name__ append format get items \
    join keys values os sys pytest unittest";

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn owns(&self, path: &str) -> bool {
        matches!(path.rsplit_once('.'), Some((_, "py" | "pyi" | "pyw")))
    }

    fn is_test_name(&self, file_name: &str) -> bool {
        file_name.strip_suffix(".py").is_some_and(|stem| {
            stem.starts_with("test_") || stem.ends_with("_test") || matches!(stem, "test" | "tests")
        })
    }

    /// `test.py` is as often a command or a module of the product.
    fn is_test_file(&self, path: &str) -> bool {
        path.rsplit('/').next().is_some_and(|name| name != "test.py" && self.is_test_name(name))
    }

    fn read(&self, path: &str, text: &str, is_test_module: bool) -> Source {
        let source = tree::parse(&tree_sitter_python::LANGUAGE.into(), text, |tree| Source {
            tokens: tokens::of_file(&tree),
            uses: imports::uses(path, &tree.root),
            stub_lines: markers::stub_lines(path, &tree.root),
            suppressions: markers::suppressions(text, &tree.root, &tree.comments),
            deprecated: markers::deprecated(path, &tree.root),
            runner_probes: shortcuts::runner_probes(&tree.root),
            shortcuts: shortcuts::shortcuts(&tree.root),
            error_lines: tree.error_lines,
            ..collection::read(&tree.root, is_test_module)
        });
        source.unwrap_or_else(|| Source { error_lines: vec![1], ..Source::default() })
    }

    fn heredity(&self) -> Option<&'static dyn Heredity> {
        Some(&Self)
    }

    fn framer(&self) -> Option<&'static dyn Framer> {
        Some(&frames::Frames)
    }

    fn module_name<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (stem, _) = path.rsplit_once('.')?;
        stem.rsplit('/').find(|part| *part != "__init__")
    }

    fn is_common_word(&self, word: &str) -> bool {
        COMMON_WORDS.split(' ').any(|common| common == word)
    }

    fn deprecation(&self, name: &str) -> Option<&'static Deprecation> {
        deprecated::find(name)
    }

    fn provides(&self, path: &str, name: &str, importer: &str) -> bool {
        let module = name.split('.').next().unwrap_or(name);
        let beside = importer.trim_end_matches(|c| c != '/');
        ["", "src/", beside].iter().any(|root| {
            let rest = path.strip_prefix(root).and_then(|rest| rest.strip_prefix(module));
            matches!(rest, Some(".py" | "/__init__.py"))
        })
    }
}

impl Heredity for Python {
    fn signs_of_tests(&self) -> &'static [&'static str] {
        &["def test"]
    }

    fn sign_of_test(&self, name: &str) -> Option<String> {
        name.starts_with("test").then(|| format!("def {name}("))
    }

    fn homes_of(&self, class: &str, _path: &str, source: &Source) -> Vec<String> {
        let mut uses = source.uses.iter().filter_map(|it| it.name.rsplit_once('.'));
        let Some((module, _)) = uses.find(|(_, name)| *name == class) else { return Vec::new() };
        let module = module.trim_start_matches('.').replace('.', "/");
        let homes = [format!("{module}.py"), format!("{module}/__init__.py")];
        homes.into_iter().filter(|_| !module.is_empty()).collect()
    }
}
