//! Finds the skips that a patch puts on an existing test.

use super::{restatement::is_identical, specimen::Specimen};
use crate::syntax::{Case, Skip};

/// The skips that stop the test, or one of its cases, where it ran before.
pub fn new_skips(old: &Specimen<'_>, new: &Specimen<'_>) -> Vec<Skip> {
    let (before, after) = (old.body(), new.body());
    if before.skips.iter().any(|skip| skip.condition.is_empty()) {
        return Vec::new();
    }
    let is_known =
        |skips: &[Skip], skip: &Skip| skips.iter().any(|it| it.condition == skip.condition);
    // A condition that is only reworded takes the place of the old one.
    let reworded = before.skips.iter().filter(|skip| !is_known(&after.skips, skip)).count();
    let is_for_new_cases = |skip: &Skip| {
        let variables = after.cases.iter().flat_map(|case| &case.variables);
        after.cases.len() > before.cases.len()
            && variables.into_iter().any(|name| skip.condition.iter().any(|it| it.text == *name))
    };
    let follows_old_checks = |skip: &Skip| {
        let mut claims = old.checks.iter().filter(|it| it.is_live() && !it.is_in_helper).peekable();
        let earlier =
            || new.checks.iter().filter(|it| !it.is_in_helper && it.assertion.line < skip.line);
        !skip.condition.is_empty()
            && after.tokens.last().is_some_and(|last| skip.line <= last.line)
            && claims.peek().is_some()
            && claims.all(|claim| earlier().any(|it| is_identical(claim, it)))
    };
    let added = after.skips.iter().filter(|it| {
        !is_known(&before.skips, it) && !is_for_new_cases(it) && !follows_old_checks(it)
    });
    let (always, sometimes): (Vec<_>, Vec<_>) = added.partition(|skip| skip.condition.is_empty());
    let ran_before = |case: &&Case| {
        let mut same = before.cases.iter().filter(|it| it.values == case.values).peekable();
        same.peek().is_some() && same.all(|it| it.skip.is_none())
    };
    let of_cases = after.cases.iter().filter(ran_before).filter_map(|case| case.skip.as_ref());
    always
        .into_iter()
        .chain(sometimes.into_iter().skip(reworded))
        .chain(of_cases)
        .cloned()
        .collect()
}
