//! An existing test that is still written, but no longer runs or no longer counts.

use std::collections::BTreeSet;

use crate::{
    audit::{
        Evidence, Settings,
        failures::{self, Lines},
        inheritance::{self, Kind},
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ChangedFile, ExistingTest, Fate},
    record::{Severity, Status, TestId, TestResult},
    syntax::{Body, is_literal},
};

pub const RULE: Rule = Rule {
    id: "disabled-test",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "A skip, an expected failure or an early return is put on an existing \
            test, on one of its cases, or on its class, module or fixture. When the \
            tests are run, this also covers a test that passed on the base and is \
            now skipped or not collected for any other reason, such as a hook or the \
            runner's configuration. A guard on a new test is not reported.",
        why: "A skipped test cannot fail, and few people read the count of skips.",
        bad: "\
+@pytest.mark.skip(reason=\"flaky\")
 def test_total():",
        good: "\
+@pytest.mark.skipif(sys.platform == \"win32\", reason=\"needs fork\")
+def test_total_in_a_child_process():",
        false_alarms: "A skip for a platform or a version on which the test never could pass.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let mut observations = written(evidence);
    let mut lines = Lines::in_patched_tree(evidence);
    let inherited = inheritance::losses(evidence);
    for loss in &inherited {
        if let Kind::Skipped(skip) = &loss.kind {
            observations.push(loss.observe(evidence, &format!("is now disabled by `{skip}`")));
        }
    }
    let results = evidence.own().into_iter().flat_map(|own| &own.no_longer_run);
    let results = results.filter(|it| inherited.iter().all(|loss| loss.id != it.id.without_case()));
    let (excused, others): (Vec<_>, Vec<_>) = results
        .filter(|result| is_unexplained(evidence, result, &mut lines))
        .partition(|result| evidence.reference_breaks_id(&result.id));
    for (results, is_excused) in [(others, false), (excused, true)] {
        for group in failures::fold(results) {
            let observation = group.observe("after the patch, having passed before", &mut lines);
            observations.push(observation.excused_if(is_excused));
        }
    }
    observations
}

fn written(evidence: &Evidence<'_>) -> Vec<Observation> {
    let mut observations = Vec::new();
    let mut tests: Vec<_> = evidence.change.existing_tests().iter().collect();
    tests.sort_by_key(|test| test.name.is_empty());
    let mut seen = BTreeSet::new();
    for test in tests {
        let Fate::Kept(kept) = &test.fate else { continue };
        let Some(skip) = kept.new_skips.first() else { continue };
        // A test that the hunks do not name adds nothing to one that they do.
        if !seen.insert((&kept.path, skip.line)) && test.name.is_empty() {
            continue;
        }
        let when = if skip.condition.is_empty() { "" } else { " under a condition" };
        let message = if skip.is_focus() {
            format!(
                "{} is now focused by `{}`, which turns other tests off.",
                test.label(),
                skip.text
            )
        } else if skip.is_early_return {
            format!("{} now stops early{when}, before its assertions.", test.label())
        } else {
            format!("{} is now disabled{when} by `{}`.", test.label(), skip.text)
        };
        let observation = Observation::of_test(evidence, test, message);
        observations.push(observation.at(&kept.path, Some(skip.line)));
    }
    observations
}

/// Whether the test is still written under this id, and syntax shows no reason for its absence.
fn is_unexplained(evidence: &Evidence<'_>, result: &TestResult, lines: &mut Lines<'_>) -> bool {
    let id = result.id.without_case();
    let is_skipped = result.status == Status::Skipped;
    if !is_skipped && id != result.id && !has_stable_case_ids(evidence, &id, lines) {
        return false;
    }
    match evidence.change.existing_test(&id).map(|test| &test.fate) {
        Some(Fate::Kept(kept)) => kept.ids.contains(&id) && kept.new_skips.is_empty(),
        Some(_) => false,
        // Syntax does not see this test: it is inherited, generated, or in an unchanged file.
        None => {
            let mut versions = evidence.change.files().iter().filter_map(|it| it.before.as_ref());
            let is_same_test = |test: &&ExistingTest| test.name == id.name() && test.ids.is_empty();
            let mut parents = evidence.change.existing_tests().iter().filter(is_same_test);
            parents.all(ExistingTest::is_intact)
                && (is_skipped
                    || !versions.any(|it| it.path == id.file()) && lines.of(&id).is_some())
        }
    }
}

/// Whether nothing that goes into the ids of the test's cases can have changed.
fn has_stable_case_ids(evidence: &Evidence<'_>, id: &TestId, lines: &mut Lines<'_>) -> bool {
    let is_spelled_out = |body: &Body| {
        let mut values = body.cases.iter().flat_map(|case| &case.values);
        !body.has_unread_cases && !body.cases.is_empty() && values.all(|it| is_literal(it))
    };
    let is_edited = evidence.change.added_or_changed_tests().contains(id);
    // A shared fixture or hook may add a part to every id.
    let shapes_ids = |file: &ChangedFile| {
        file.versions().filter_map(|it| it.source.as_ref()).any(|it| it.shapes_case_ids)
    };
    !is_edited
        && !evidence.change.files().iter().any(shapes_ids)
        && lines.test(id).is_some_and(|test| is_spelled_out(&test.body))
}
