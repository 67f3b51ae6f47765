//! Finds expected values that change away from their assertion: in a variable, or in a
//! statement whose start a hunk does not show.

use std::collections::BTreeSet;

use super::{
    Difference, DifferenceKind, FileVersion, assertions::Surroundings,
    difference::is_same_expectation, specimen::Specimen,
};
use crate::syntax::{Token, TokenKind, framing::UNSEEN};

pub const TELLING_WORDS: &[&str] = &["expect", "want", "golden"];
const EXCERPT_LENGTH: usize = 70;

/// A statement that gives a name its value, or adds to it.
pub struct Binding<'a> {
    pub name: &'a str,
    pub value: &'a [Token],
}

pub fn compare(
    old: &Specimen<'_>,
    new: &Specimen<'_>,
    around: &Surroundings<'_>,
) -> Option<Difference> {
    let [before, after] = [old, new].map(expected_bindings);
    let [old_all, new_all] = [old, new].map(|test| -> BTreeSet<Vec<&str>> {
        bindings(test).map(|it| spelling(it.value)).collect()
    });
    let lost = before.iter().filter(|it| !new_all.contains(&spelling(it.value)));
    let gained: Vec<_> = after.iter().filter(|it| !old_all.contains(&spelling(it.value))).collect();
    lost.into_iter().find_map(|one| {
        let mut others = gained.iter().filter(|other| other.name == one.name);
        let is_same = |other: &&Binding<'_>| {
            is_same_expectation(one.value, other.value, around.renamed)
                // With its start unknown, a longer list may as well be a longer table.
                || one.name == UNSEEN && literals(one.value).all(|it| other.value.contains(it))
        };
        if others.clone().any(is_same) {
            return None;
        }
        let other = others.next()?;
        let shared = one.value.iter().zip(other.value).take_while(|(a, b)| a == b).count();
        let line = |value: &[Token]| Some(value.get(shared).or(value.last())?.line);
        let lines = line(one.value).zip(line(other.value))?;
        let (before, after) = (excerpt(old.version, lines.0), excerpt(new.version, lines.1));
        let has_moved = |token: &Token| {
            let mut others = around.gains.iter().filter(|(it, _)| !std::ptr::eq(*it, new));
            other.value.contains(token) || others.any(|(it, _)| it.atoms.contains(&*token.text))
        };
        let is_shortened =
            other.value.len() < one.value.len() && one.value.ends_with(&other.value[shared..]);
        // A text that starts out of sight is as often an input.
        if before.is_empty()
            || is_shortened && one.name == UNSEEN && literals(one.value).all(has_moved)
        {
            return None;
        }
        let after = if is_shortened { String::new() } else { after };
        let path = new.version.path.clone();
        Some(Difference { kind: DifferenceKind::Changed, path, line: lines.1, before, after })
    })
}

fn spelling(tokens: &[Token]) -> Vec<&str> {
    tokens.iter().map(|token| token.text.as_str()).collect()
}

fn literals(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().filter(|token| token.kind == TokenKind::Literal)
}

fn words(tokens: &[Token]) -> impl Iterator<Item = &str> {
    tokens.iter().filter(|token| token.is_word()).map(|token| token.text.as_str())
}

pub fn excerpt(version: &FileVersion, line: usize) -> String {
    let text = version.text.as_deref().and_then(|text| text.lines().nth(line - 1));
    crate::text::shorten(text.unwrap_or_default().trim(), EXCERPT_LENGTH)
}

pub fn bindings<'a>(test: &Specimen<'a>) -> impl DoubleEndedIterator<Item = Binding<'a>> {
    let is_partial = test.version.is_partial;
    test.body().tokens.split(|token| token.kind == TokenKind::Boundary).filter_map(
        move |statement| {
            // The rows of a table may follow its type, whose fields read as statements.
            let first = &statement.first()?.text;
            if first == UNSEEN || is_partial && first == "{" {
                return Some(Binding { name: UNSEEN, value: &statement[1..] });
            }
            let is_end =
                |token: &Token| matches!(&*token.text, "=" | ":=" | "+=" | "(" | "." | "[");
            let (target, rest) = statement.split_at(statement.iter().position(is_end)?);
            let name = target.iter().find(|token| token.kind == TokenKind::Variable)?;
            rest[0].text.ends_with('=').then(|| Binding { name: &name.text, value: &rest[1..] })
        },
    )
}

/// The bindings that feed what the test expects, and not what it runs.
fn expected_bindings<'a>(test: &Specimen<'a>) -> Vec<Binding<'a>> {
    let claims = test.checks.iter().filter(|it| it.is_live() && !it.is_in_helper);
    let claims: Vec<_> = claims.map(|check| check.assertion).collect();
    let mut inputs: BTreeSet<&str> = claims.iter().flat_map(|it| words(&it.subject)).collect();
    let mut outputs: BTreeSet<&str> =
        claims.iter().flat_map(|it| words(&it.expected).chain(words(&it.pattern))).collect();
    let mut found = Vec::new();
    for binding in bindings(test).rev() {
        let name = binding.name.to_lowercase();
        let is_named_so = TELLING_WORDS.iter().any(|word| name.contains(word));
        if is_named_so || outputs.contains(binding.name) && !inputs.contains(binding.name) {
            outputs.extend(words(binding.value));
            found.push(binding);
        } else if binding.name == UNSEEN {
            found.push(binding);
        } else {
            inputs.extend(words(binding.value));
        }
    }
    found.retain(|binding| literals(binding.value).next().is_some());
    found.reverse();
    found
}
