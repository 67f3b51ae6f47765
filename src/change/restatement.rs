//! Whether two assertions say the same thing.

use super::specimen::{Check, Specimen};
use crate::syntax::{Relation, Token, TokenKind, atoms};

/// Longer expressions are compared token for token, since matching variables may backtrack.
const MAX_PATTERN_LENGTH: usize = 80;
const MAX_PATTERN_STEPS: usize = 2_000;

pub fn is_identical(old: &Check<'_>, new: &Check<'_>) -> bool {
    let (old, new) = (old.assertion, new.assertion);
    let is_swapped = || old.subject == new.expected && old.expected == new.subject;
    old.relation == new.relation
        && (old.subject == new.subject && old.expected == new.expected
            || matches!(old.relation, Relation::Equal | Relation::Differs) && is_swapped())
        && old.pattern == new.pattern
        && old.tolerances == new.tolerances
        && !old.is_stricter_than(new)
}

/// Whether the two say the same once variables are renamed, extracted, inlined or made parameters.
pub fn restates(
    old_test: &Specimen<'_>,
    old: &Check<'_>,
    new_test: &Specimen<'_>,
    new: &Check<'_>,
) -> bool {
    let same = |one: &[Token], other: &[Token]| is_same_code(old_test, one, new_test, other);
    let (one, other) = (old.assertion, new.assertion);
    is_identical(old, new)
        || one.relation == other.relation
            && one.tolerances == other.tolerances
            && !one.is_stricter_than(other)
            && same(&one.subject, &other.subject)
            && same(&one.expected, &other.expected)
            && same(&one.pattern, &other.pattern)
}

pub fn is_same_code(
    old_test: &Specimen<'_>,
    old: &[Token],
    new_test: &Specimen<'_>,
    new: &[Token],
) -> bool {
    old == new || Pattern::fits(new, old, new_test) || Pattern::fits(old, new, old_test)
}

/// Code whose variables may each stand for any expression made of its test's names and literals.
struct Pattern<'a> {
    test: &'a Specimen<'a>,
    steps: usize,
}

impl<'a> Pattern<'a> {
    fn fits(pattern: &[Token], code: &[Token], test: &'a Specimen<'a>) -> bool {
        pattern.len() <= MAX_PATTERN_LENGTH && Self { test, steps: 0 }.matches(pattern, code)
    }

    fn matches(&mut self, pattern: &[Token], code: &[Token]) -> bool {
        self.steps += 1;
        let Some((first, rest)) = pattern.split_first() else { return code.is_empty() };
        if self.steps > MAX_PATTERN_STEPS {
            return false;
        }
        let is_open = first.kind == TokenKind::Variable
            || self.test.helpers.get(first.text.as_str()).is_some_and(|it| it.head.is_empty());
        if !is_open {
            return code.first() == Some(first) && self.matches(rest, &code[1..]);
        }
        let mut depth = 0_usize;
        for (end, token) in code.iter().enumerate() {
            match token.text.as_str() {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth == 0 => return false,
                ")" | "]" | "}" => depth -= 1,
                _ if atoms(&code[end..=end]).any(|it| !self.test.atoms.contains(it)) => {
                    return false;
                }
                _ => {}
            }
            if depth == 0 && self.matches(rest, &code[end + 1..]) {
                return true;
            }
        }
        false
    }
}
