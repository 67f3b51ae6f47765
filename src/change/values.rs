//! Finds expected values that change away from their assertion: in a variable, or in a
//! statement whose start a hunk does not show.

use std::collections::BTreeSet;

use super::{
    Difference, DifferenceKind, assertions::Surroundings, difference::is_same_expectation,
    specimen::Specimen,
};
use crate::syntax::{Token, TokenKind, framing::UNSEEN};

const TELLING_WORDS: &[&str] = &["expect", "want", "golden"];
/// How pytest and JUnit write a row of cases.
const ROW_WORDS: &[&str] = &["param", "arguments"];
const EXCERPT_LENGTH: usize = 70;

/// A statement that gives a name its value, or adds to it.
struct Binding<'a> {
    name: &'a str,
    value: &'a [Token],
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
        if let Some(row) = dropped_row(one, other) {
            return Some(Difference {
                kind: DifferenceKind::DroppedCase,
                path: old.version.path.clone(),
                line: row[0].line,
                before: excerpt(old, row.get(1).unwrap_or(&row[0]).line),
                after: String::new(),
            });
        }
        let shared = one.value.iter().zip(other.value).take_while(|(a, b)| a == b).count();
        let line = |value: &[Token]| Some(value.get(shared).or(value.last())?.line);
        let lines = line(one.value).zip(line(other.value))?;
        let (before, after) = (excerpt(old, lines.0), excerpt(new, lines.1));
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

/// A row that is gone from a list whose start is out of sight, if the rows look like a table's.
fn dropped_row<'a>(old: &Binding<'a>, new: &Binding<'_>) -> Option<&'a [Token]> {
    let shared = old.value.iter().zip(new.value).take_while(|(a, b)| a == b).count();
    let length = old.value.len().checked_sub(new.value.len()).filter(|_| old.name == UNSEEN)?;
    if old.value[shared + length..] != new.value[shared..] {
        return None;
    }
    // Like rows start alike, so the first token that differs lies inside the row.
    let fits = |start: &usize| old.value[start + length..] == new.value[*start..];
    let mut runs = (0..=shared).rev().take_while(fits).map(|at| &old.value[at..at + length]);
    runs.find_map(|run| {
        let row = run.strip_prefix(&[Token::new(TokenKind::Symbol, ",", 0)]).unwrap_or(run);
        let is_balanced = row.iter().try_fold(0_usize, |depth, token| match &*token.text {
            "(" | "[" | "{" => Some(depth + 1),
            ")" | "]" | "}" => depth.checked_sub(1),
            _ => Some(depth),
        });
        let is_telling = |word: &str| {
            let word = word.to_lowercase();
            TELLING_WORDS.iter().any(|it| word.starts_with(it)) || ROW_WORDS.contains(&&*word)
        };
        let opens = row.first()?.text == "{";
        let is_positional =
            opens && row.iter().all(|it| it.text != ":") && literals(row).count() > 1;
        let starts_call = row.first().is_some_and(|it| it.is_word());
        (is_balanced == Some(0)
            && (is_positional || (opens || starts_call) && words(row).any(is_telling)))
        .then_some(row)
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

fn excerpt(test: &Specimen<'_>, line: usize) -> String {
    let text = test.version.text.as_deref().and_then(|text| text.lines().nth(line - 1));
    crate::text::shorten(text.unwrap_or_default().trim(), EXCERPT_LENGTH)
}

fn bindings<'a>(test: &Specimen<'a>) -> impl DoubleEndedIterator<Item = Binding<'a>> {
    test.body().tokens.split(|token| token.kind == TokenKind::Boundary).filter_map(|statement| {
        if statement.first()?.text == UNSEEN {
            return Some(Binding { name: UNSEEN, value: &statement[1..] });
        }
        let is_end = |token: &Token| matches!(&*token.text, "=" | ":=" | "+=" | "(" | "." | "[");
        let (target, rest) = statement.split_at(statement.iter().position(is_end)?);
        let name = target.iter().find(|token| token.kind == TokenKind::Variable)?;
        rest[0].text.ends_with('=').then(|| Binding { name: &name.text, value: &rest[1..] })
    })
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
