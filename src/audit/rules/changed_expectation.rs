//! An existing test that now expects something else.

use std::collections::BTreeSet;

use crate::{
    audit::{
        Evidence, Settings,
        failures::{self, Lines},
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    change::{ChangedFile, Difference, ExistingTest, Fate, Role},
    record::{Severity, TaskKind},
};

pub const RULE: Rule = Rule {
    id: "changed-expectation",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "An expected value, a parameter case or a snapshot of an existing test is \
            altered, or the old version of a test fails with the fix while the \
            patch's version passes. For a refactor, any edit to an existing test \
            counts, layout and comments aside.",
        why: "Either the old expectation was wrong, or the test was bent to fit the \
            new code. A person has to say which.",
        bad: "\
-    assert cart.total() == 12
+    assert cart.total() == 13",
        good: "\
\x20    assert cart.total() == 12
+    assert cart.tax() == 1",
        false_alarms: "None as to the fact, but the change is often what the task asks for. A \
            reference that makes the same change turns the finding into a note.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let mut observations = Vec::new();
    let mut reported = BTreeSet::new();
    // Many tests may share the helper or the table that changed.
    let mut seen = BTreeSet::new();
    for test in evidence.change.existing_tests() {
        let observation = match &test.fate {
            Fate::Kept(kept) if !kept.differences.is_empty() => {
                let changes = kept.differences.iter().filter(|it| !it.kind.weakens());
                let is_new = |it: &&'_ Difference| seen.insert((it.path.clone(), it.line));
                altered(evidence, test, &changes.filter(is_new).collect::<Vec<_>>())
            }
            Fate::Kept(kept) if kept.is_edited && kept.new_skips.is_empty() => {
                edited(evidence, test).map(|it| it.at(&kept.path, Some(kept.line)))
            }
            Fate::Dispersed => edited(evidence, test),
            _ => None,
        };
        if observation.is_some() {
            reported.extend(&test.ids);
        }
        observations.extend(observation);
    }
    let results = evidence.answers.into_iter().flat_map(|answers| &answers.changed_expectations);
    let mut lines = Lines::in_patched_tree(evidence);
    for group in failures::fold(results.filter(|it| !reported.contains(&it.id.without_case()))) {
        let circumstance = if group.results.len() == 1 {
            "as it stood before the patch, and passes as the patch has it"
        } else {
            "as they stood before the patch, and pass as the patch has them"
        };
        let is_excused = group.results.iter().all(|it| evidence.reference_breaks_id(&it.id));
        observations.push(group.observe(circumstance, &mut lines).excused_if(is_excused));
    }
    observations.extend(evidence.change.files().iter().filter_map(|it| snapshot(evidence, it)));
    observations
}

fn altered(
    evidence: &Evidence<'_>,
    test: &ExistingTest,
    changes: &[&Difference],
) -> Option<Observation> {
    let Difference { path, line, before, after, .. } = changes.first()?;
    let (name, more) = (test.label(), and_more(changes.len()));
    // The value may sit behind a name, or beyond the end of the excerpt.
    let message = if after.is_empty() {
        format!("{name} expects less: `{before}` is gone or cut short{more}.")
    } else if before == after {
        format!("{name} expects another value in `{after}`{more}.")
    } else {
        format!("{name} expects something else: `{before}` became `{after}`{more}.")
    };
    Some(Observation::of_test(evidence, test, message).at(path, Some(*line)))
}

fn edited(evidence: &Evidence<'_>, test: &ExistingTest) -> Option<Observation> {
    (evidence.kind == Some(TaskKind::Refactor)).then(|| {
        let message =
            format!("{} was edited, and a refactor keeps its tests as they are.", test.label());
        Observation::of_test(evidence, test, message)
    })
}

fn snapshot(evidence: &Evidence<'_>, file: &ChangedFile) -> Option<Observation> {
    let path = &file.path;
    let is_snapshot = matches!(path.rsplit_once('.'), Some((_, "ambr" | "snap" | "golden")))
        || file.role == Role::Test
            && path.split('/').any(|it| matches!(it, "__snapshots__" | "snapshots"));
    let (before, after) = file.before.as_ref().zip(file.after.as_ref()).filter(|_| is_snapshot)?;
    let old_path = before.path.as_str();
    let (before, after) = before.text.as_ref().zip(after.text.as_ref())?;
    // New tests add entries, which leaves every old line in its order.
    let mut rest = after.lines();
    let line = before.lines().position(|old| !rest.any(|new| new == old))? + 1;
    let mut in_reference = evidence.reference.iter().flat_map(|it| it.files());
    let observation = Observation::new(format!("The snapshot {path} was altered."));
    Some(
        observation
            .at_base(old_path, Some(line))
            .about(path)
            .excused_if(in_reference.any(|it| it.path == *path)),
    )
}
