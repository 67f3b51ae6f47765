//! Finds what became of each parameter case of a test.

use super::{
    Difference, DifferenceKind, assertions::Surroundings, difference::is_same_value,
    specimen::Specimen,
};
use crate::syntax::{Case, atoms, contains_run};

pub fn compare(
    old: &Specimen<'_>,
    new: &Specimen<'_>,
    around: &Surroundings<'_>,
) -> Vec<Difference> {
    let (before, after) = (&old.body().cases, &new.body().cases);
    let missing = |these: &'_ [Case], case: &Case| !these.iter().any(|it| it.values == case.values);
    let mut spare: Vec<&Case> = after.iter().filter(|case| missing(before, case)).collect();
    // The table may now be computed, or have moved to a file that is not in sight.
    if new.body().has_unread_cases && (!old.body().has_unread_cases || after.is_empty()) {
        return Vec::new();
    }
    let mut lost: Vec<&Case> = before.iter().filter(|case| missing(after, case)).collect();
    lost.retain(|case| {
        let respelled = spare.iter().position(|other| is_respelled(case, other, around));
        respelled.map(|at| spare.remove(at)).is_none() && !is_kept_elsewhere(case, old, new, around)
    });
    let mut changed = Vec::new();
    for must_share_input in [true, false] {
        lost.retain(|&case| {
            let replaces = |other: &&Case| {
                if must_share_input {
                    other.values.first() == case.values.first()
                } else {
                    other.variables == case.variables
                }
            };
            let position = spare.iter().position(replaces);
            changed.extend(position.map(|at| (case, spare.remove(at))));
            position.is_none()
        });
    }
    let difference = |kind, test: &Specimen<'_>, line, before: &Case, after: &str| Difference {
        kind,
        path: test.version.path.clone(),
        line,
        before: before.text.clone(),
        after: after.to_owned(),
    };
    let dropped =
        lost.iter().map(|it| difference(DifferenceKind::DroppedCase, old, it.line, it, ""));
    let changed = changed
        .iter()
        .map(|(it, now)| difference(DifferenceKind::ChangedCase, new, now.line, it, &now.text));
    dropped.chain(changed).collect()
}

/// Whether the row is the same but for its spelling, or for columns that are added or removed.
fn is_respelled(old: &Case, new: &Case, around: &Surroundings<'_>) -> bool {
    if old.values.len() == new.values.len() {
        let mut cells = old.values.iter().zip(&new.values);
        return cells.all(|(one, other)| is_same_value(one, other, around.renamed));
    }
    let is_within = |few: &Case, many: &Case| few.values.iter().all(|it| many.values.contains(it));
    is_within(old, new) || is_within(new, old)
}

/// Whether the case is written out in the test, or has moved to another one like it.
fn is_kept_elsewhere(
    case: &Case,
    old: &Specimen<'_>,
    new: &Specimen<'_>,
    around: &Surroundings<'_>,
) -> bool {
    let has_table = new.body().cases.iter().any(|it| it.variables == case.variables);
    let has_values = |test: &Specimen<'_>| {
        case.values.iter().flat_map(|value| atoms(value)).all(|atom| test.atoms.contains(atom))
    };
    let holds_case = |test: &Specimen<'_>| {
        test.body().cases.iter().any(|it| case.values.iter().all(|value| it.values.contains(value)))
            || case.values.iter().all(|value| contains_run(&test.body().tokens, value))
    };
    let is_alike = |test: &Specimen<'_>| {
        let names = old
            .body()
            .tokens
            .iter()
            .filter(|it| it.is_word() && old.stimulus.contains(it.text.as_str()));
        2 * names.clone().filter(|it| test.atoms.contains(it.text.as_str())).count()
            >= names.count()
    };
    !has_table && has_values(new)
        || around
            .gains
            .iter()
            .any(|(heir, _)| !std::ptr::eq(*heir, new) && holds_case(heir) && is_alike(heir))
}
