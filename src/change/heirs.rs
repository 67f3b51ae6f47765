//! Whether the tests of a class that the runner does not collect run in its heirs, which often
//! stand in files that the patch leaves alone.

use std::collections::BTreeSet;

use super::{BaseTree, ChangedFile, FileVersion, Layout, file};
use crate::syntax::{self, Class, Collection, Function, Source, text};

/// A class, by its file and its name.
type Place = (String, String);

/// The names of the classes whose tests the patch alters, and which the base's tests inherit.
pub fn inherited_classes(
    files: &[ChangedFile],
    base: &dyn BaseTree,
    layout: &Layout,
) -> BTreeSet<String> {
    let altered = |one: &Option<FileVersion>, other: &Option<FileVersion>| -> Vec<Place> {
        let Some(version) = one else { return Vec::new() };
        let is_altered = |test: &&Function| {
            !other.iter().flat_map(inheritable_tests).any(|it| is_same(test, it))
        };
        let classes =
            inheritable_tests(version).filter(is_altered).filter_map(|it| it.groups.last());
        classes.map(|name| (version.path.clone(), name.clone())).collect()
    };
    let old: BTreeSet<Place> =
        files.iter().flat_map(|file| altered(&file.before, &file.after)).collect();
    // The search reads every test file, and a patch that only adds tests has nothing to lose.
    if old.is_empty() {
        return BTreeSet::new();
    }
    let suite = Suite::read(base, layout);
    let mut inherited: BTreeSet<String> =
        old.into_iter().filter(|it| suite.runs_heir_of(it)).map(|(_, name)| name).collect();

    // The base cannot show heirs that the patch itself leads to a class, as by an alias.
    let sources = || files.iter().flat_map(|file| &file.after).flat_map(|it| &it.source);
    let classes = || sources().flat_map(|source| &source.classes);
    let is_renamed = inherited.iter().any(|name| !classes().any(|it| is_named(it, name)));
    let may_have_heirs = |class: &Place| {
        is_renamed || classes().any(|it| it.parents.contains(&class.1)) || suite.runs_heir_of(class)
    };
    let new: BTreeSet<Place> =
        files.iter().flat_map(|file| altered(&file.after, &file.before)).collect();
    if !inherited.is_empty() {
        inherited.extend(new.into_iter().filter(may_have_heirs).map(|(_, name)| name));
    }
    inherited
}

fn inheritable_tests(version: &FileVersion) -> impl Iterator<Item = &Function> {
    let tests = version.source.iter().flat_map(|source| &source.tests);
    tests
        .filter(|it| it.collection == Collection::Inheritable)
        .map(|it| &it.function)
        .filter(|it| version.is_test_code(it.line))
}

fn is_same<'a>(one: &'a Function, other: &'a Function) -> bool {
    let values = |test: &'a Function| test.body.cases.iter().map(|case| &case.values);
    (&one.name, &one.groups, &one.head, &one.body.tokens)
        == (&other.name, &other.groups, &other.head, &other.body.tokens)
        && one.body.skips.len() == other.body.skips.len()
        && values(one).eq(values(other))
}

fn is_named(class: &Class, name: &str) -> bool {
    class.path.last().is_some_and(|it| it == name)
}

/// The base's test code, in the languages that have heirs.
struct Suite<'a> {
    layout: &'a Layout,
    texts: Vec<(String, String)>,
}

impl<'a> Suite<'a> {
    fn read(base: &dyn BaseTree, layout: &'a Layout) -> Self {
        let mut paths = base.paths();
        paths.retain(|path| syntax::heredity_of(path).is_some() && layout.is_test(path));
        let with_text = |path: &String| Some((path.clone(), text::decode(&base.read(path)?)?));
        Self { layout, texts: paths.iter().filter_map(with_text).collect() }
    }

    fn runs_heir_of(&self, class: &Place) -> bool {
        let mut seen = BTreeSet::new();
        let mut pending = vec![class.clone()];
        while let Some(parent) = pending.pop() {
            if !seen.insert(parent.clone()) {
                continue;
            }
            let sources = self.that_name(&parent);
            for file @ (path, source) in &sources {
                let is_heir = |heir: &&Class| {
                    heir.parents.contains(&parent.1)
                        && !means_namesake(file, heir, &parent, &sources)
                };
                for heir in source.classes.iter().filter(is_heir) {
                    if heir.is_collected {
                        return true;
                    }
                    pending.extend(heir.path.last().map(|name| ((*path).to_owned(), name.clone())));
                }
            }
        }
        false
    }

    fn that_name(&self, (home, name): &Place) -> Vec<(&str, Source)> {
        let Some(language) = syntax::language_of(home) else { return Vec::new() };
        let is_it = |(path, text): &&(String, String)| {
            syntax::language_of(path).is_some_and(|it| it.name() == language.name())
                && text::mentions(text, name)
        };
        let read = |path, text| language.read(path, text, file::is_test_module(path, self.layout));
        self.texts
            .iter()
            .filter(is_it)
            .map(|(path, text)| (path.as_str(), read(path, text)))
            .collect()
    }
}

/// Whether the heir's parent is another class of that name: one above it, or one that it imports.
fn means_namesake(
    (path, source): &(&str, Source),
    heir: &Class,
    (home, name): &Place,
    sources: &[(&str, Source)],
) -> bool {
    if source.classes.iter().any(|it| is_named(it, name) && it.line < heir.line) {
        return path != home;
    }
    let endings = syntax::heredity_of(path).map(|it| it.homes_of(name, path, source));
    let definers = sources.iter().filter(|(_, it)| it.classes.iter().any(|it| is_named(it, name)));
    let definers = definers.map(|(path, _)| *path);
    syntax::nearest_home(definers, &endings.unwrap_or_default(), path).is_some_and(|it| it != home)
}
