//! Splits the source files that hold tests of their own, and lays hidden tests into them.

use std::collections::BTreeSet;

use super::{Layout, Moves, Split};
use crate::patch::{Content, FileEdit, FileMode};
use crate::record::TestId;
use crate::syntax::inline::{InlineTest, InlineTests, Module, Seams};
use crate::syntax::{self, Language};

/// An edit in a language that has inline tests. A version that does not exist is empty.
pub(super) struct Versions<'a> {
    pub language: &'static dyn InlineTests,
    pub before: &'a str,
    pub after: &'a str,
}

impl<'a> Versions<'a> {
    pub fn of(edit: &'a FileEdit) -> Option<Self> {
        let text = |content: &'a Option<Content>| match content {
            Some(content) if content.mode == FileMode::Symlink => None,
            Some(content) => str::from_utf8(&content.bytes).ok(),
            None => Some(""),
        };
        Some(Self {
            language: syntax::language_of(&edit.name()).and_then(Language::inline_tests)?,
            before: text(&edit.before)?,
            after: text(&edit.after)?,
        })
    }

    /// Nothing here tells whether the file is the root of a crate, so both are tried.
    fn modules(&self, path: &str, text: &str) -> Vec<Module> {
        [false, true].map(|is_root| self.language.modules(path, text, is_root)).concat()
    }
}

/// The files of a patch that are in such a language.
pub(super) struct InlineSplit<'a> {
    edits: &'a [FileEdit],
    /// Those that are test code from top to bottom.
    test_files: BTreeSet<String>,
    seams: Seams,
    moves: Moves,
}

impl<'a> InlineSplit<'a> {
    pub fn of(edits: &'a [FileEdit], layout: &Layout) -> Self {
        let is_known = |path: &str| layout.is_test(path) && !layout.is_test_by_name_alone(path);
        let seams = seams_in(edits.iter().filter(|edit| !is_known(&edit.name())));
        let mut declarations = Vec::new();
        for (edit, versions) in edits.iter().filter_map(|edit| Some((edit, Versions::of(edit)?))) {
            let text = if edit.after.is_some() { versions.after } else { versions.before };
            let modules = versions.modules(&edit.name(), text);
            declarations.extend(modules.into_iter().map(|module| (edit.name(), module)));
        }

        let mut test_files = BTreeSet::new();
        loop {
            let is_test_file = |edit: &&FileEdit| {
                let (path, Some(versions)) = (edit.name(), Versions::of(edit)) else {
                    return false;
                };
                let is_for_tests = |(parent, module): &(String, Module)| {
                    // A test may take in a source file that is there already.
                    test_files.contains(parent) && edit.before.is_none()
                        || module.is_test_code && !module.names.iter().any(|it| seams.contains(it))
                };
                let declared = declarations.iter().filter(|(_, it)| it.files.contains(&path));
                let declared: Vec<bool> = declared.map(is_for_tests).collect();
                let is_named_rightly = || {
                    let tests = versions.language.parts(versions.after, &seams).tests;
                    path.ends_with("tests.rs") || tests.iter().any(|it| !it.title.contains("::"))
                };
                is_known(&path)
                    || if declared.is_empty() {
                        layout.is_test(&path) && is_named_rightly()
                    } else {
                        !declared.contains(&false)
                    }
            };
            let found: BTreeSet<String> =
                edits.iter().filter(is_test_file).map(FileEdit::name).collect();
            if found == test_files {
                break;
            }
            test_files = found;
        }
        let moves = Moves::of(edits.iter().filter(|edit| !test_files.contains(&edit.name())));
        Self { edits, test_files, seams, moves }
    }

    /// Says whether the edit is one of its own.
    pub fn add(&self, edit: &FileEdit, split: &mut Split) -> bool {
        let Some(versions) = Versions::of(edit) else { return false };
        let (path, language) = (edit.name(), versions.language);
        if self.test_files.contains(&path) {
            split.tests.push(edit.clone());
            return true;
        }
        let [before, after] =
            [versions.before, versions.after].map(|text| language.parts(text, &self.seams));
        if edit.after.is_none() {
            split.source.push(edit.clone());
            if let Some(heir) = self.moves.heir_of(&path).and_then(|heir| self.versions(heir)) {
                split.source.extend(self.test_files_moved_with(&path));
                let tests = language.graft(versions.before, heir.after, &self.seams);
                split.tests.extend((tests != versions.before).then(|| edit.with_text(tests)));
            }
            return true;
        }
        let ancestor = self.moves.ancestor_of(&path).filter(|it| self.is_gone(it));
        if ancestor.is_none() && before.test_code == after.test_code {
            // A hidden file may repeat the base's, for the sake of its tests.
            let is_repeated = edit.before == edit.after && !after.tests.is_empty();
            if is_repeated { &mut split.tests } else { &mut split.source }.push(edit.clone());
            return true;
        }
        let source = self.with_tests_of_base(&path, ancestor.unwrap_or(&path), &versions);
        let has_departures = self.moves.tests.iter().any(|it| it.from.file() == path);
        let has_arrivals = self.moves.tests.iter().any(|it| it.to.file() == path);
        if edit.before.is_none() || before.code != after.code || has_departures || has_arrivals {
            split.source.push(edit.with_text(source));
        }
        if edit.before.is_some() && before.code == after.code {
            split.tests.push(edit.clone());
        } else if ancestor.is_none() {
            let tests = language.graft(versions.before, versions.after, &self.seams);
            split.tests.push(edit.with_text(tests));
        }
        true
    }

    fn edit(&self, path: &str) -> Option<&'a FileEdit> {
        self.edits.iter().find(|edit| edit.name() == path)
    }

    fn versions(&self, path: &str) -> Option<Versions<'a>> {
        Versions::of(self.edit(path)?)
    }

    fn is_gone(&self, path: &str) -> bool {
        self.edit(path).is_some_and(|edit| edit.after.is_none())
    }

    /// A test that the patch moves along with its code runs in its new place, as the base wrote it.
    fn with_tests_of_base(&self, path: &str, origin: &str, versions: &Versions<'_>) -> String {
        let language = versions.language;
        let base = self.versions(origin).map_or("", |origin| origin.before);
        let moved = |test: &InlineTest| {
            let id = TestId::new(format!("{origin}::{}", test.title));
            self.moves.tests.iter().any(|it| it.from == id)
        };
        let staying = language.replace_tests(base, &|it| (!moved(it)).then(|| it.text.clone()));
        let arrivals: Vec<_> = self.moves.tests.iter().filter(|it| it.to.file() == path).collect();
        let Some(first) = arrivals.first() else {
            return language.graft(versions.after, &staying, &self.seams);
        };
        // Only the patch's own imports and helpers are sure to work in the new place.
        let written = language.parts(versions.after, &self.seams).tests;
        let (kept, dropped): (Vec<_>, Vec<_>) =
            (language.parts(&staying, &self.seams).tests.into_iter())
                .partition(|old| written.iter().any(|test| test.title == old.title));
        language.replace_tests(versions.after, &|test| {
            let arrival = arrivals.iter().find(|it| it.arrives_as(test)).map(|it| &it.text);
            let own = kept.iter().find(|it| (&it.title, it.twin) == (&test.title, test.twin));
            let old = arrival.or(own.map(|it| &it.text))?;
            let beside = dropped.iter().filter(|_| first.arrives_as(test));
            Some(beside.fold(old.clone(), |text, dropped| format!("{text}\n{}", dropped.text)))
        })
    }

    /// The files behind the `mod tests;` of a renamed file, moved as the patch moves them, and
    /// otherwise as they were.
    fn test_files_moved_with(&self, path: &str) -> Vec<FileEdit> {
        let heir = self.moves.heir_of(path).unwrap_or(path);
        let (Some(old), Some(new)) = (self.versions(path), self.versions(heir)) else {
            return Vec::new();
        };
        let file_of = |module: &Module| module.files.iter().find_map(|file| self.edit(file));
        let heirs = new.modules(heir, new.after);
        let moved = |module: &Module| {
            let from = file_of(module).filter(|it| module.is_test_code && it.after.is_none())?;
            let mut twins = heirs.iter().filter(|it| it.names == module.names).filter_map(file_of);
            let to = twins.find(|it| it.before.is_none())?;
            Some([from.clone(), FileEdit { after: from.before.clone(), ..to.clone() }])
        };
        old.modules(path, old.before).iter().filter_map(moved).flatten().collect()
    }
}

/// The tests of `hidden`, in the version of its file that `source` has, wherever that is now.
/// Unset if `source` leaves the file alone, and empty if it leaves no place for them.
pub(super) fn lay_into(
    source: &[FileEdit],
    moves: &Moves,
    hidden: &FileEdit,
) -> Option<Vec<FileEdit>> {
    let (path, Versions { language, before, after }) = (hidden.name(), Versions::of(hidden)?);
    source.iter().find(|edit| edit.path == hidden.path)?;
    let place = moves.heir_of(&path).unwrap_or(&path);
    let target = source.iter().find(|edit| edit.name() == place && edit.after.is_some());
    let Some((target, host)) = target.and_then(|it| Some((it, Versions::of(it)?.after))) else {
        return Some(Vec::new());
    };
    if host == before {
        return Some(vec![FileEdit { after: hidden.after.clone(), ..target.clone() }]);
    }
    let runs_elsewhere = |test: &InlineTest| {
        moves.tests.iter().any(|it| {
            (it.from.file(), it.from.title(), &it.text) == (&path, &test.title, &test.text)
                && it.to.file() != place
        })
    };
    let donor = language.replace_tests(after, &|it| (!runs_elsewhere(it)).then(|| it.text.clone()));
    Some(vec![target.with_text(language.graft(host, &donor, &seams_in(source)))])
}

fn seams_in<'a>(edits: impl IntoIterator<Item = &'a FileEdit>) -> Seams {
    edits.into_iter().filter_map(Versions::of).flat_map(|it| it.language.seams(it.after)).collect()
}

#[cfg(test)]
mod tests;
