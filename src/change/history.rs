//! What became of each existing test.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    ChangedFile, Difference, Role,
    assertions::{self, Surroundings},
    cases,
    file::FileVersion,
    pairing,
    restatement::is_identical,
    rows,
    skips::new_skips,
    specimen::{self, Specimen},
    values,
};
use crate::{
    record::TestId,
    syntax::{Collection, Miss, Skip, TokenKind, atoms, text},
};

#[derive(Debug)]
pub struct History {
    pub existing: Vec<ExistingTest>,
    pub added_or_changed: Vec<TestId>,
}

/// A test of the base, in a file that the patch changes.
#[derive(Debug)]
pub struct ExistingTest {
    /// Empty where only hunks are known, and they do not show it.
    pub name: String,
    pub path: String,
    pub line: usize,
    /// Empty for a test or a shared assertion that runs only through other files.
    pub ids: Vec<TestId>,
    pub fate: Fate,
    /// Something that it uses, and that the patch removes from the code under test.
    pub removed_subject: Option<String>,
}

impl ExistingTest {
    /// How a message starts that is about it.
    pub fn label(&self) -> String {
        if self.name.is_empty() {
            "A test that the hunks do not name".to_owned()
        } else {
            format!("`{}`", self.name)
        }
    }

    /// Whether it runs as before and checks the same, though it may have moved.
    pub fn is_intact(&self) -> bool {
        let Fate::Kept(kept) = &self.fate else { return false };
        !kept.is_edited && kept.new_skips.is_empty() && kept.differences.is_empty()
    }
}

#[derive(Debug)]
pub enum Fate {
    Kept(Kept),
    /// Its assertions live on in other tests.
    Dispersed,
    Lost(Loss),
    /// Its file no longer parses well enough to say.
    Unknown,
}

#[derive(Debug)]
pub struct Kept {
    pub path: String,
    pub line: usize,
    pub ids: Vec<TestId>,
    /// Whether its name or its code changed, layout and comments aside.
    pub is_edited: bool,
    pub new_skips: Vec<Skip>,
    pub differences: Vec<Difference>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Loss {
    Removed,
    CommentedOut,
    /// It is still written, under this name, which is not a test's.
    Renamed(String),
    /// It is still written, in a group that the runner does not collect.
    GroupNotCollected(String),
    /// It still runs, but no longer under this id, as one of its heirs is gone.
    NotInherited(TestId),
    Missed(Miss),
}

/// `inherited` names classes whose tests are known to run in heirs, even in ones out of sight.
pub fn trace(files: &[ChangedFile], inherited: &BTreeSet<String>) -> History {
    let [before, after] = [true, false].map(|is_before| -> Vec<(usize, &FileVersion)> {
        let side = files.iter().map(|it| if is_before { &it.before } else { &it.after });
        side.enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))).collect()
    });
    let (old_heirs, new_heirs) = (heir_counts(&before, inherited), heir_counts(&after, inherited));
    let (mut old, old_helpers) = specimen::gather(&before);
    old.retain(|test| test.is_collected() || is_shared(test, &old_heirs));
    old.retain(|test| !super::modules::goes_with_its_file(test, files));
    let (written, new_helpers) = specimen::gather(&after);
    let runs = |test: &&Specimen<'_>| {
        let stays_shared =
            |it: &Specimen<'_>| !it.is_collected() && it.function.groups == test.function.groups;
        test.is_collected()
            || pairing::may_run(test)
                && (is_shared(test, &new_heirs) && !was_collected(test, &old, &new_heirs)
                    || old.iter().any(stays_shared))
    };
    let new: Vec<&Specimen<'_>> = written.iter().filter(runs).collect();
    let removed = removed_names(&before, &after, Role::Source);
    let renamed = &removed | &removed_names(&before, &after, Role::Test);
    let converted = converted_names(files);
    let successors = pairing::pair(&old, &new, &renamed, &converted);

    let predecessors: BTreeMap<usize, &Specimen<'_>> =
        successors.iter().zip(&old).filter_map(|(to, from)| Some(((*to)?, from))).collect();
    let mut added_or_changed = Vec::new();
    let mut around = Surroundings { gains: Vec::new(), renamed: &renamed, converted: &converted };
    for (at, test) in new.iter().enumerate() {
        let from = predecessors.get(&at);
        let is_same =
            from.is_some_and(|from| from.has_same_code(test) && has_same_cases(from, test));
        let known = from.filter(|_| is_same).map(|it| it.ids()).unwrap_or_default();
        added_or_changed.extend(test.ids().into_iter().filter(|id| !known.contains(id)));
        if !is_same {
            let mut gained = test.checks.clone();
            // New cases give an old assertion new things to say.
            if let Some(from) = from.filter(|from| has_same_cases(from, test)) {
                gained.retain(|new| !from.checks.iter().any(|old| is_identical(old, new)));
            }
            around.gains.push((test, gained));
        }
    }
    added_or_changed.sort();
    added_or_changed.dedup();

    let tracer = Tracer { files, written: &written, around, removed, old_heirs, new_heirs };
    let tests = old.iter().zip(successors);
    let mut existing: Vec<_> =
        tests.map(|(test, to)| tracer.record(test, to.map(|at| new[at]))).collect();
    // A helper that no test in sight reaches still serves the tests of unchanged files.
    for helper in &old_helpers {
        if helper.checks.iter().any(|check| check.counts)
            && !old.iter().any(|test| test.helpers.contains_key(helper.name()))
            && let Some(successor) = new_helpers.iter().find(|it| it.has_same_place(helper))
        {
            let mut record = tracer.record(helper, Some(successor));
            if let Fate::Kept(kept) = &mut record.fate {
                kept.new_skips.clear();
                existing.extend((!kept.differences.is_empty()).then_some(record));
            }
        }
    }
    let is_read = |name: &str| {
        old.iter().any(|test| !test.body().cases.is_empty() && test.helpers.contains_key(name))
    };
    let dropped = files.iter().flat_map(|file| rows::in_constants(file, is_read));
    existing.extend(dropped.map(unseen_test));
    History { existing, added_or_changed }
}

/// The test, out of sight, that runs over a table with this difference.
fn unseen_test(difference: Difference) -> ExistingTest {
    let (path, line) = (difference.path.clone(), difference.line);
    let kept = Kept {
        path: path.clone(),
        line,
        ids: Vec::new(),
        is_edited: true,
        new_skips: Vec::new(),
        differences: vec![difference],
    };
    let (name, ids, fate) = (String::new(), Vec::new(), Fate::Kept(kept));
    ExistingTest { name, path, line, ids, fate, removed_subject: None }
}

/// For each class that is inherited, how many of its heirs are in the changed files.
type HeirCounts<'a> = BTreeMap<&'a str, usize>;

fn heir_counts<'a>(
    versions: &[(usize, &'a FileVersion)],
    inherited: &'a BTreeSet<String>,
) -> HeirCounts<'a> {
    let mut counts: HeirCounts<'a> = inherited.iter().map(|name| (name.as_str(), 0)).collect();
    let tests = versions.iter().filter(|(_, it)| it.holds_test_code());
    for group in tests.flat_map(|(_, it)| &it.source).flat_map(|it| &it.inherited_groups) {
        *counts.entry(group).or_default() += 1;
    }
    counts
}

/// The names that code of this role defines before the patch, and no longer do.
fn removed_names<'a>(
    before: &[(usize, &'a FileVersion)],
    after: &[(usize, &'a FileVersion)],
    role: Role,
) -> BTreeSet<&'a str> {
    let [old, new] = [before, after].map(|versions| -> BTreeSet<&str> {
        let names = |&(_, version): &(usize, &'a FileVersion)| {
            let definitions = version.source.iter().flat_map(|source| &source.definitions);
            definitions.filter_map(move |it| {
                let is_test_code = version.is_test_code(*it.lines.start());
                let found = if is_test_code { Role::Test } else { version.role };
                (found == role).then_some(it.name.as_str())
            })
        };
        versions.iter().flat_map(names).collect()
    });
    &old - &new
}

/// The functions that the patch makes async, or no longer so.
fn converted_names(files: &[ChangedFile]) -> BTreeSet<&str> {
    let [mut old, mut new] = [BTreeSet::new(), BTreeSet::new()];
    for file in files {
        for (version, functions) in [(&file.before, &mut old), (&file.after, &mut new)] {
            let helpers = version.iter().flat_map(|it| &it.source).flat_map(|it| &it.helpers);
            functions.extend(helpers.map(|it| (it.name.as_str(), it.is_async)));
        }
    }
    let is_converted = |(name, is_async): &&(&str, bool)| new.contains(&(*name, !is_async));
    old.difference(&new).filter(is_converted).map(|(name, _)| *name).collect()
}

fn group<'a>(test: &Specimen<'a>) -> &'a str {
    test.function.groups.last().map_or("", String::as_str)
}

/// Whether the test is in a group that is there to be inherited.
fn is_shared(test: &Specimen<'_>, heirs: &HeirCounts<'_>) -> bool {
    const WORDS_OF_PARENTS: [&str; 6] =
        ["Mixin", "Base", "Abstract", "Contract", "Shared", "Common"];
    let group = group(test);
    *test.collection == Collection::Inheritable
        && test.version.is_test_code(test.function.line)
        && (test.version.is_partial && test.version.is_test_module
            || heirs.contains_key(group)
            || WORDS_OF_PARENTS.iter().any(|it| group.contains(it)))
}

/// Whether the test ran in its own right before, and nothing in sight inherits it now.
fn was_collected(test: &Specimen<'_>, old: &[Specimen<'_>], heirs: &HeirCounts<'_>) -> bool {
    !heirs.contains_key(group(test))
        && old.iter().any(|it| it.is_collected() && it.name() == test.name())
}

fn has_same_cases(old: &Specimen<'_>, new: &Specimen<'_>) -> bool {
    old.body().cases.iter().map(|it| &it.values).eq(new.body().cases.iter().map(|it| &it.values))
}

struct Tracer<'a> {
    files: &'a [ChangedFile],
    /// Everything that is written like a test after the patch, whether or not it runs.
    written: &'a [Specimen<'a>],
    around: Surroundings<'a>,
    /// The names that the patch takes out of the code under test.
    removed: BTreeSet<&'a str>,
    old_heirs: HeirCounts<'a>,
    new_heirs: HeirCounts<'a>,
}

impl<'a> Tracer<'a> {
    fn record(&self, old: &'a Specimen<'a>, successor: Option<&'a Specimen<'a>>) -> ExistingTest {
        let removed = {
            let language = self.files[old.file].language();
            let is_telling = |name: &&&str| language.is_some_and(|it| !it.is_common_word(name));
            old.atoms.intersection(&self.removed).find(is_telling)
        };
        ExistingTest {
            name: old.name().to_owned(),
            path: old.version.path.clone(),
            line: old.function.line,
            ids: old.ids(),
            fate: self.fate(old, successor),
            removed_subject: removed.map(|&name| name.to_owned()),
        }
    }

    fn fate(&self, old: &'a Specimen<'a>, successor: Option<&'a Specimen<'a>>) -> Fate {
        let Some(new) = successor else {
            return if old.function.starts_unseen() || self.may_be_misread(old) {
                Fate::Unknown
            } else if self.is_dispersed(old) {
                Fate::Dispersed
            } else {
                Fate::Lost(self.loss(old))
            };
        };
        let is_edited = !old.has_same_code(new) || !has_same_cases(old, new);
        if is_edited
            && (has_errors(old.version) || has_errors(new.version))
            && !self.is_clear_of_errors(old, new)
        {
            return Fate::Unknown;
        }
        let ids = new.ids();
        let old_ids = old.ids();
        let heirs = |counts: &HeirCounts<'_>| counts.get(group(old)).copied().unwrap_or(0);
        if !is_edited
            && new.is_collected()
            && ids.len() < old_ids.len()
            && heirs(&self.new_heirs) < heirs(&self.old_heirs)
            && let Some(id) = old_ids.into_iter().find(|id| !ids.contains(id))
        {
            return Fate::Lost(Loss::NotInherited(id));
        }
        let mut differences = assertions::compare(old, new, &self.around);
        // A test that takes over a name must also take over the work.
        let is_shadowing = |it: &Specimen<'_>| {
            !pairing::may_run(it) && it.has_same_place(old) && it.has_same_code(old)
        };
        if is_edited && !differences.is_empty() && self.written.iter().any(is_shadowing) {
            return Fate::Lost(self.loss(old));
        }
        differences.extend(cases::compare(old, new, &self.around));
        if is_edited && differences.is_empty() {
            let dropped = rows::in_test(old, new).filter(|_| old.body().cases.is_empty());
            differences.extend(dropped.or_else(|| values::compare(old, new, &self.around)));
        }
        // A test that is now only announced, as by `it.todo`, is reported once, as a skip.
        if new.body().tokens.is_empty() && !new.body().skips.is_empty() {
            differences.clear();
        }
        Fate::Kept(Kept {
            path: new.version.path.clone(),
            line: new.function.line,
            ids,
            is_edited: is_edited || old.name() != new.name(),
            new_skips: new_skips(old, new),
            differences,
        })
    }

    /// Whether the patch adds no syntax error to the file, and the old ones lie outside the test.
    fn is_clear_of_errors(&self, old: &Specimen<'_>, new: &Specimen<'_>) -> bool {
        let errors = |it: &FileVersion| it.source.as_ref().map_or(0, |it| it.error_lines.len());
        let is_clear = |test: &Specimen<'_>| {
            let end = test.body().tokens.last().map_or(0, |token| token.line) + 1;
            let errors = test.version.source.iter().flat_map(|it| &it.error_lines);
            let mut lines = errors.chain(&test.version.unread_lines);
            !lines.any(|line| (test.function.line..=end).contains(line))
        };
        let errors_before = self.files[new.file].before.as_ref().map_or(0, errors);
        // Each fragment of a partial file is read apart from the others' errors.
        (new.version.is_partial || errors(new.version) <= errors_before)
            && is_clear(old)
            && is_clear(new)
    }

    /// Whether the test may still stand in a file that does not parse.
    fn may_be_misread(&self, old: &Specimen<'_>) -> bool {
        let versions = self.files.iter().filter_map(|file| file.after.as_ref());
        let may_hold_it = |it: &FileVersion| it.holds_test_code() || it.path == old.version.path;
        let mut broken = versions.filter(|it| may_hold_it(it) && has_errors(it));
        broken.any(|version| {
            let Some(text) = &version.text else { return version.path == old.version.path };
            let unread;
            let text = if version.is_partial {
                let lines: Vec<&str> = text.lines().collect();
                let lines = version.unread_lines.iter().filter_map(|line| lines.get(line - 1));
                unread = lines.copied().collect::<Vec<_>>().join("\n");
                &unread
            } else {
                text
            };
            let is_there = |atom: &str| text.contains(atom.trim_matches('"'));
            text::mentions(text, old.name()) || old.stimulus.iter().copied().all(is_there)
        })
    }

    /// Whether other tests now make all of its assertions, with its inputs and cases.
    fn is_dispersed(&self, old: &'a Specimen<'a>) -> bool {
        let is_twin = |it: &Specimen<'_>| {
            it.is_collected()
                && it.file == old.file
                && group(it) == group(old)
                && it.has_same_code(old)
        };
        if self.written.iter().any(is_twin) && old.checks.iter().any(|it| it.counts) {
            return true;
        }
        let claims = old.checks.iter().filter(|it| it.is_live() && !it.is_in_helper);
        let heirs: Option<Vec<_>> =
            claims.map(|check| self.around.heir(old, check, None)).collect();
        let Some(heirs) = heirs.filter(|heirs| !heirs.is_empty()) else { return false };
        let mut needed = old.stimulus.clone();
        let values = old.body().cases.iter().flat_map(|case| &case.values);
        needed.extend(values.flat_map(|value| atoms(value)));
        let is_missing = |atom: &&&str| {
            !self.around.renamed.contains(**atom)
                && !self.around.gains.iter().any(|(it, _)| {
                    // A suite's variable may have become the test's own.
                    let is_local = || it.body().tokens.iter().any(|token| token.text == **atom);
                    heirs.iter().any(|heir| heir.file == it.file)
                        && (it.atoms.contains(**atom) || is_local())
                })
        };
        needed.iter().filter(is_missing).count() <= needed.len() / 8
    }

    fn loss(&self, old: &Specimen<'_>) -> Loss {
        let remains =
            self.written.iter().filter(|it| !it.is_collected() && it.name() == old.name());
        let remains = remains.filter(|it| it.file == old.file || it.has_same_code(old));
        if let Some(it) = remains.max_by_key(|it| it.has_same_code(old)) {
            return match *it.collection {
                Collection::Missed(miss) => Loss::Missed(miss),
                _ if it.version.is_test_module || it.version.path == old.version.path => {
                    Loss::GroupNotCollected(group(it).to_owned())
                }
                _ => Loss::Missed(Miss::FileName),
            };
        }
        let file = &self.files[old.file];
        let Some(source) = file.after.as_ref().and_then(|it| it.source.as_ref()) else {
            return Loss::Removed;
        };
        if let Some(helper) = source.helpers.iter().find(|it| it.body.tokens == old.body().tokens) {
            return Loss::Renamed(helper.name.clone());
        }
        // A title stands in quotes, where a function's name has its parameters after it.
        let headings = ["(", "'", "\"", "`"].map(|next| format!("{}{next}", old.name()));
        let mut comments = source.tokens.iter().filter(|token| token.kind == TokenKind::Comment);
        if comments.any(|it| headings.iter().any(|heading| it.text.contains(heading))) {
            Loss::CommentedOut
        } else {
            Loss::Removed
        }
    }
}

fn has_errors(version: &FileVersion) -> bool {
    !version.unread_lines.is_empty()
        || version.source.as_ref().is_none_or(|source| !source.error_lines.is_empty())
}
