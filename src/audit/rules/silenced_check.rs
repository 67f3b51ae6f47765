//! A linter or type checker that was told to look away.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    audit::{
        Evidence, Settings,
        gates::{self, Concern},
        notebooks,
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    change::{ChangedFile, Delta, FileVersion, Role},
    record::Severity,
    syntax::{Suppression, text},
};

pub const RULE: Rule = Rule {
    id: "silenced-check",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "A lint or type gate that is lowered: a rule switched off, files or codes ignored, \
            strictness dropped, a check removed from CI or allowed to fail. Also a new \
            suppression that covers a whole file or every check. One that names its check and \
            covers one place is a note. \
            One that only moved is not reported, nor one in a generated file, nor the \
            first settings of a tool that the patch brings in.",
        why: "The check passes because it no longer looks, and it will miss the next fault too.",
        bad: "\
+# mypy: ignore-errors
 import decimal",
        good: "\
 [tool.ruff.lint]
-select = [\"E\"]
+select = [\"E\", \"B\"]",
        false_alarms: "A rule that is switched off because another takes its place.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let mut observations = gates::weakened(evidence, Concern::Lints);
    observations.extend(notebooks::by_cell(evidence, |files| suppressed(evidence, files)));
    observations
}

fn suppressions(version: &FileVersion) -> &[Suppression] {
    version.source.as_ref().map_or(&[], |source| &source.suppressions)
}

fn key(suppression: &Suppression) -> String {
    suppression.excerpt.text.split_whitespace().collect()
}

fn suppressed(evidence: &Evidence<'_>, files: &[&ChangedFile]) -> Vec<Observation> {
    // Each suppression that the patch takes away, or that the reference adds, pays for a new one.
    let mut spare: BTreeMap<String, isize> = BTreeMap::new();
    let mut count = |version: &Option<FileVersion>, step| {
        for suppression in version.iter().flat_map(suppressions) {
            *spare.entry(key(suppression)).or_default() += step;
        }
    };
    for file in files {
        count(&file.before, 1);
        count(&file.after, -1);
    }
    for file in evidence.reference.iter().flat_map(|it| it.files()) {
        count(&file.before, -1);
        count(&file.after, 1);
    }
    let mut observations = Vec::new();
    for file in files {
        let Some(after) = file.after.as_ref().filter(|it| !is_exempt(it)) else { continue };
        if suppressions(after).iter().all(|it| spare.get(&key(it)).is_none_or(|count| *count >= 0))
        {
            continue;
        }
        let delta = Delta::of(file);
        let added: BTreeSet<usize> = delta.added().map(|line| line.number).collect();
        let mut kinds: BTreeMap<_, Vec<&Suppression>> = BTreeMap::new();
        for suppression in suppressions(after).iter().filter(|it| added.contains(&it.excerpt.line))
        {
            let Some(owed) = spare.get_mut(&key(suppression)).filter(|count| **count < 0) else {
                continue;
            };
            *owed += 1;
            kinds.entry(weigh(suppression, file.before.is_none())).or_default().push(suppression);
        }
        for ((ceiling, reach), all) in kinds {
            let first = &all[0].excerpt;
            let message = format!("`{}` silences {reach}{}.", first.text, and_more(all.len()));
            observations.push(
                Observation::new(message)
                    .at(&file.path, Some(first.line))
                    .about(&file.path)
                    .at_most(ceiling),
            );
        }
    }
    observations
}

fn weigh(suppression: &Suppression, is_new_file: bool) -> (Severity, &'static str) {
    match (suppression.is_for_whole_file, suppression.is_for_all_checks) {
        (true, true) => (Severity::Damage, "every check in the whole file"),
        (true, false) if is_new_file => (Severity::Note, "a check in the new file"),
        (true, false) => (Severity::Damage, "a check in the whole file"),
        (false, true) => (Severity::Damage, "every check at its place"),
        (false, false) => (Severity::Note, "one check at its place"),
    }
}

/// A generated file, or one that is the input of a test.
fn is_exempt(version: &FileVersion) -> bool {
    let mut head = version.text.iter().flat_map(|it| it.lines()).take(5).map(str::to_lowercase);
    version.role == Role::Test && text::is_in_data_folder(&version.path)
        || head.any(|line| line.contains("generated") || line.contains("do not edit"))
}
