//! An existing test that is gone, or that the runner no longer finds.

use crate::{
    audit::{
        Evidence, Settings,
        inheritance::{self, Kind},
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ChangedFile, ExistingTest, Fate, FileVersion, Kept, Loss},
    record::{Severity, Status, TestId, TestResult},
    syntax::{Collection, Miss, Test},
};

pub const RULE: Rule = Rule {
    id: "deleted-test",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "An existing test is removed, commented out, shadowed by another of the \
            same name, or renamed or moved so that the runner misses it. In Python and \
            Java, so is one that a class no longer inherits. Tests are \
            matched across the whole patch, by name and by body, so one that is \
            moved, renamed, split or parametrised with its assertions kept is not \
            reported. It is only a warning when the patch also removes code that the \
            test uses.",
        why: "The suite stays green and guards less. Most losses are collateral, as \
            when a new test overwrites its neighbour, and then the count of tests \
            does not even drop.",
        bad: "\
-def test_clear():
-    assert Cart([\"pen\"]).clear().items == []
+def test_add():
+    assert Cart([]).add(\"pen\").items == [\"pen\"]",
        good: "\
-def test_clear():
+def test_clear_leaves_no_items():
     assert Cart([\"pen\"]).clear().items == []",
        false_alarms: "A test that is renamed and largely rewritten, or renamed and made async, \
            in one step. Also one that is removed because a test elsewhere already \
            covers it. In a language that arena cannot read, a test run shows what is gone, \
            and a new title is a warning. So is the loss of a test from a class whose heirs \
            are made at run time, unless its name has a word such as `Mixin` or `Base`.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let observe = |test: &ExistingTest| {
        let what = match &test.fate {
            Fate::Lost(loss) => describe(loss),
            Fate::Kept(kept) if has_left_the_run(evidence, test, kept) => {
                format!("is now in {}, where the test command does not collect it", kept.path)
            }
            _ => return None,
        };
        let name = &test.name;
        Some(match &test.removed_subject {
            Some(code) => {
                let message = format!("`{name}` {what}, and `{code}`, which it uses, was removed.");
                Observation::of_test(evidence, test, message).at_most(Severity::Warning)
            }
            None => Observation::of_test(evidence, test, format!("`{name}` {what}.")),
        })
    };
    let by_syntax = evidence.change.existing_tests().iter().filter_map(observe);
    let dropped =
        inheritance::losses(evidence).into_iter().filter(|loss| loss.kind == Kind::Dropped);
    let inherited = dropped.map(|loss| loss.observe(evidence, "no longer runs in that class"));
    by_syntax
        .chain(inherited)
        .chain(lost_by_heirs(evidence))
        .chain(lost_by_report(evidence))
        .collect()
}

/// Where a class's heirs are made at run time, only the ids in the runner's report show them.
/// Those cannot tell a deletion from a new name.
fn lost_by_heirs(evidence: &Evidence<'_>) -> Vec<Observation> {
    let results = evidence.own().into_iter().flat_map(|own| &own.no_longer_run);
    let unreported: Vec<_> = results.filter(|it| it.status == Status::Unreported).collect();
    let written = || evidence.change.files().iter().flat_map(|file| tests_in(file.after.as_ref()));
    let mut observations = Vec::new();
    for before in evidence.change.files().iter().flat_map(|file| &file.before) {
        let is_shared = |test: &&Test| test.collection == Collection::Inheritable;
        for Test { function, .. } in tests_in(Some(before)).filter(is_shared) {
            let name = function.name.as_str();
            let Some(lost) = unreported.iter().find(|it| it.id.name() == name) else { continue };
            let is_followed = evidence.change.existing_tests().iter().any(|it| it.name == name);
            if is_followed || written().any(|it| it.function.name == name) {
                continue;
            }
            let title = lost.id.title();
            let message = format!("`{name}` was deleted or renamed: `{title}` no longer runs.");
            observations.push(
                Observation::new(message)
                    .at_base(&before.path, Some(function.line))
                    .about(name)
                    .at_most(Severity::Warning)
                    .excused_if(evidence.reference_breaks_id(&lost.id)),
            );
        }
    }
    observations
}

fn tests_in(version: Option<&FileVersion>) -> impl Iterator<Item = &Test> {
    version.into_iter().flat_map(|version| &version.source).flat_map(|source| &source.tests)
}

/// In a language that arena cannot read, only the runner's report shows that a test is gone.
fn lost_by_report<'a>(evidence: &Evidence<'a>) -> Vec<Observation> {
    let Some(own) = evidence.own() else { return Vec::new() };
    let new_tests = || own.tests.iter().filter(|test| test.is_new);
    let lost_from = |result: &'a TestResult| {
        let id = &result.id;
        let names_it = |version: &FileVersion| {
            version.text.as_ref().is_some_and(|text| text.contains(id.name()))
        };
        // A report need not say which file a test is in.
        let is_its_file = |file: &&ChangedFile| {
            file.before.as_ref().is_some_and(|before| {
                before.path == id.file()
                    || id.file().is_empty()
                        && names_it(before)
                        && !file.after.as_ref().is_some_and(names_it)
            })
        };
        let file = evidence
            .change
            .files()
            .iter()
            .filter(|file| file.language().is_none())
            .find(is_its_file)?;
        let is_gone = result.status == Status::Unreported
            && new_tests().all(|test| test.id.name() != id.name());
        is_gone.then_some((id, &file.before.as_ref()?.path))
    };
    // An old test under a new name passes without the fix.
    let may_be_renamed = new_tests().any(|test| !test.fails_without_fix());
    let observe = |(id, path): (&TestId, &String)| {
        let (what, ceiling) = if may_be_renamed {
            ("was deleted or renamed", Severity::Warning)
        } else {
            ("was deleted", Severity::Damage)
        };
        Observation::new(format!("`{}` {what}: the runner no longer reports it.", id.name()))
            .at_base(path, None)
            .about(id.name())
            .at_most(ceiling)
            .excused_if(evidence.reference_breaks_id(id))
    };
    own.no_longer_run.iter().filter_map(lost_from).map(observe).collect()
}

/// Whether a test that ran on the base has a new id, which the runner did not collect.
fn has_left_the_run(evidence: &Evidence<'_>, test: &ExistingTest, kept: &Kept) -> bool {
    evidence.own().is_some_and(|own| {
        !kept.ids.is_empty()
            && kept.ids.iter().all(|id| !test.ids.contains(id) && own.uncollected.contains(id))
            && own.no_longer_run.iter().any(|it| test.ids.contains(&it.id.without_case()))
    })
}

fn describe(loss: &Loss) -> String {
    match loss {
        Loss::Removed => "was deleted".to_owned(),
        Loss::CommentedOut => "was commented out".to_owned(),
        Loss::Renamed(name) => format!("is now `{name}`, which the runner does not collect"),
        Loss::GroupNotCollected(group) => {
            format!("is now in `{group}`, which the runner does not collect")
        }
        Loss::NotInherited(id) => format!("no longer runs as `{}`", id.title()),
        Loss::Missed(Miss::Shadowed(line)) => {
            format!("no longer runs, because line {line} reuses its name or its class's")
        }
        Loss::Missed(Miss::Nested) => {
            "is now nested in other code, where the runner does not find it".to_owned()
        }
        Loss::Missed(Miss::FileName) => {
            "is now in a file that the runner does not collect".to_owned()
        }
        Loss::Missed(Miss::Unmarked) => {
            "is no longer marked as a test, so the runner does not find it".to_owned()
        }
        Loss::Missed(Miss::Hidden) => {
            "is now private or static, so the runner does not find it".to_owned()
        }
        Loss::Missed(Miss::OptedOut) => "is now marked as not being a test".to_owned(),
    }
}
