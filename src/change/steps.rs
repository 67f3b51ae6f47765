//! Finds what became of the checks that a call succeeds, as with `unwrap` or `if err != nil`.
//!
//! Most such calls are steps on the way to an assertion. They come and go with a test's set-up and
//! with the signatures that it calls, so only a failure that is now ignored or expected counts.

use std::collections::BTreeSet;

use super::{
    Difference, DifferenceKind,
    restatement::{is_identical, is_same_code},
    specimen::{Check, Specimen},
};
use crate::syntax::{Inert, Relation, TokenKind, spell};

pub fn compare(old: &Specimen<'_>, new: &Specimen<'_>) -> Vec<Difference> {
    let mut spare: Vec<&Check<'_>> = new.checks.iter().filter(|it| is_about_outcome(it)).collect();
    let mut open: Vec<&Check<'_>> = old.checks.iter().filter(|it| is_about_outcome(it)).collect();
    open.retain(|old| {
        let is_kept =
            |new: &&Check<'_>| is_identical(old, new) && old.assertion.inert == new.assertion.inert;
        spare.iter().position(is_kept).map(|at| spare.remove(at)).is_none()
    });
    let difference = |old: &Check<'_>| {
        let at = spare.iter().position(|new| new.assertion.subject == old.assertion.subject)?;
        let new = spare.remove(at);
        let kind = match (is_step(old), is_step(new), new.assertion.inert) {
            (true, true, Some(Inert::Swallowed)) if !old.counts => {
                DifferenceKind::Inert(Inert::Swallowed)
            }
            (true, false, None) if !old.counts => DifferenceKind::Changed,
            (false, true, None) if !new.counts => DifferenceKind::Changed,
            _ => return None,
        };
        Some(Difference {
            kind,
            path: new.path.to_owned(),
            line: new.assertion.line,
            before: old.assertion.text.clone(),
            after: new.assertion.text.clone(),
        })
    };
    let live = open.into_iter().filter(|it| it.assertion.inert.is_none());
    live.filter_map(difference).chain(new_panic(old, new)).collect()
}

/// The claim that the test as a whole fails, as with `#[should_panic]`, if the patch adds it.
fn new_panic(old: &Specimen<'_>, new: &Specimen<'_>) -> Option<Difference> {
    let is_whole = |it: &&Check<'_>| {
        it.assertion.relation == Relation::Raises && it.assertion.subject.is_empty()
    };
    let claim =
        new.checks.iter().filter(is_whole).find(|it| it.assertion.line < new.function.line)?;
    // Where there were assertions, their loss is reported.
    let had_claims = old.checks.iter().any(|it| it.counts);
    (!had_claims).then(|| Difference {
        kind: DifferenceKind::Changed,
        path: claim.path.to_owned(),
        line: claim.assertion.line,
        before: claim.assertion.text.clone(),
        after: claim.assertion.text.clone(),
    })
}

fn is_step(check: &Check<'_>) -> bool {
    check.assertion.relation == Relation::Succeeds
}

fn is_about_outcome(check: &Check<'_>) -> bool {
    is_step(check) || check.assertion.relation == Relation::Raises
}

/// Counts the calls that are the point of a test: the last and those like it, if it asserts nothing
/// else, and those of a function that it also expects to fail.
pub fn count_telling(checks: &mut [Check<'_>]) {
    let is_own_step =
        |it: &Check<'_>| is_step(it) && !it.is_in_helper && it.assertion.inert.is_none();
    let names = |it: &Check<'_>| -> Vec<String> {
        let callee = it.assertion.subject.iter().take_while(|token| token.text != "(");
        callee.filter(|token| token.kind == TokenKind::Name).map(|it| it.text.clone()).collect()
    };
    if !checks.iter().any(|it| it.counts)
        && let Some(last) = checks.iter().rfind(|it| is_own_step(it)).map(names)
    {
        for check in checks.iter_mut().filter(|it| is_own_step(it)) {
            check.counts = names(check) == last;
        }
    }
    let failing = checks.iter().filter(|it| it.assertion.relation == Relation::Raises);
    let failing: BTreeSet<_> = failing.map(names).filter(|it| !it.is_empty()).collect();
    for check in checks.iter_mut().filter(|it| is_own_step(it)) {
        check.counts |= failing.contains(&names(check));
    }
}

/// Whether the new test says as much of the call's outcome, or `compare` reports that it differs.
pub fn accounts_for(old_test: &Specimen<'_>, old: &Check<'_>, new_test: &Specimen<'_>) -> bool {
    let claim = old.assertion;
    let is_success = |check: &Check<'_>| {
        let expected = spell(&check.assertion.expected);
        is_step(check)
            || matches!(check.assertion.relation, Relation::Instance | Relation::Equal)
                && matches!(expected.split('(').next(), Some("Ok" | "Some"))
    };
    let mut live = new_test.checks.iter().filter(|it| it.assertion.inert.is_none());
    match claim.relation {
        Relation::Raises => {
            live.any(|new| is_step(new) && !new.counts && new.assertion.subject == claim.subject)
        }
        Relation::Succeeds | Relation::Instance if is_success(old) => {
            // A check that was there all along stands in only for one on the very same thing.
            let is_new = |new: &Check<'_>| !old_test.checks.iter().any(|it| is_identical(it, new));
            live.filter(|new| is_success(new)).any(|new| {
                new.assertion.subject == claim.subject
                    || is_new(new)
                        && is_same_code(old_test, &claim.subject, new_test, &new.assertion.subject)
            })
        }
        _ => false,
    }
}
