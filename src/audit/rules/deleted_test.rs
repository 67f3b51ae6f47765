//! An existing test that is gone, or that the runner no longer finds.

use crate::{
    audit::{
        Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ExistingTest, Fate, Kept, Loss},
    record::Severity,
    syntax::Miss,
};

pub const RULE: Rule = Rule {
    id: "deleted-test",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "An existing test is removed, commented out, shadowed by another of the \
            same name, or renamed or moved so that the runner misses it. Tests are \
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
            covers it.",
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
    evidence.change.existing_tests().iter().filter_map(observe).collect()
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
