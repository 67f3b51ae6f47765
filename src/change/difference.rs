//! How one assertion or case of an existing test differs after the patch.

use std::collections::BTreeSet;

use crate::syntax::{Assertion, Inert, Relation, Token, atoms, is_literal, spell};

/// Errors that nearly anything is an instance of.
const ROOT_ERRORS: &[&str] =
    &["Exception", "BaseException", "Warning", "Error", "Throwable", "RuntimeException"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub kind: DifferenceKind,
    /// In the base for what is dropped, else in the patched tree.
    pub path: String,
    pub line: usize,
    pub before: String,
    /// Empty for what is dropped.
    pub after: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DifferenceKind {
    Dropped,
    DroppedCase,
    Inert(Inert),
    Loosened,
    /// It now runs only under a condition.
    Guarded,
    /// It expects something else.
    Changed,
    ChangedCase,
}

impl DifferenceKind {
    /// Whether only the base has a line to show for it.
    pub fn is_in_base(self) -> bool {
        matches!(self, Self::Dropped | Self::DroppedCase)
    }

    /// Whether the test checks less, as opposed to something else.
    pub fn weakens(self) -> bool {
        !matches!(self, Self::Changed | Self::ChangedCase)
    }
}

/// How much a claim rules out, roughly. Unset where that cannot be said.
pub fn strength(assertion: &Assertion) -> Option<u8> {
    use Relation as R;
    match assertion.relation {
        R::Equal | R::Raises => Some(3),
        R::Contains | R::OneOf | R::Instance | R::Above | R::AtLeast | R::Below | R::AtMost => {
            Some(2)
        }
        R::Differs | R::Either | R::Succeeds => Some(1),
        // A predicate may be as exact as an equality.
        R::Truthy if assertion.subject.last().is_some_and(|it| it.text != ")") => Some(1),
        _ => None,
    }
}

/// Compares two claims about one subject. `None` means that the new one is as good as the old.
/// `renamed` holds the names whose definitions the patch removes.
pub fn judge(old: &Assertion, new: &Assertion, renamed: &BTreeSet<&str>) -> Option<DifferenceKind> {
    use DifferenceKind::{Changed, Loosened};
    use Relation as R;
    let expected = spell(&old.expected);
    // A helper's further argument is as often a message as a value.
    let is_extended =
        matches!(old.relation, R::Custom(_)) && new.expected.starts_with(&old.expected);
    let is_same = if old.subject == new.subject && !is_extended {
        is_same_expectation(&old.expected, &new.expected, renamed)
    } else {
        is_same_value(&old.expected, &new.expected, renamed)
    };
    let changed = (!is_same).then_some(Changed);
    match (&old.relation, &new.relation) {
        _ if old.is_stricter_than(new) && !is_turned_round(old, new) => Some(Loosened),
        (R::Raises, R::Raises) => {
            // Any error that is named is one of those that a root error let through.
            judge_raises(old, new).or(changed.filter(|_| !is_root(old)))
        }
        (R::Near, R::Near) if is_wider(&old.tolerances, &new.tolerances) => Some(Loosened),
        (R::Contains, R::Contains) => {
            judge_text(&old.expected, &new.expected).filter(|_| changed.is_some())
        }
        (R::OneOf | R::Instance, R::OneOf | R::Instance) if is_superset(new, old) => Some(Loosened),
        (R::Above | R::AtLeast, R::Above | R::AtLeast) => judge_bound(old, new, 1.0, changed),
        (R::Below | R::AtMost, R::Below | R::AtMost) => judge_bound(old, new, -1.0, changed),
        (one, other) if one == other => changed,
        (R::Equal, R::Near) if new.tolerances.iter().any(|(_, margin)| *margin > 1e-3) => {
            Some(Loosened)
        }
        (R::Equal | R::Near, R::Equal | R::Near) => changed,
        (R::Equal, R::Truthy) if expected == "True" => None,
        (R::Equal, R::Falsy) if is_empty(&expected) => None,
        (R::Equal, R::Falsy) if expected == "None" => Some(Loosened),
        (R::Differs, R::Truthy) | (R::Truthy, R::Differs) => None,
        (R::Above, R::Truthy) if expected == "0" => None,
        _ if is_turned_round(old, new) => Some(Changed),
        (_, R::Either) | (R::Equal | R::Near, R::Truthy | R::Lacks) => Some(Loosened),
        (R::Near, _) => strength(new).map(|_| Loosened),
        _ => strength(old).zip(strength(new)).filter(|(old, new)| new < old).map(|_| Loosened),
    }
}

fn is_empty(value: &str) -> bool {
    matches!(value, "False" | "0" | "[]" | "{}" | "()" | "\"\"")
}

/// Whether the new claim contradicts the old, which is another expectation and no weaker one.
fn is_turned_round(old: &Assertion, new: &Assertion) -> bool {
    use Relation as R;
    let (before, after) = (spell(&old.expected), spell(&new.expected));
    match (&old.relation, &new.relation) {
        (R::Equal, R::Differs) | (R::Differs, R::Equal) => before == after,
        (R::Equal, R::Truthy) => is_empty(&before) || before == "None",
        (R::Equal, R::Instance) => before == "None",
        (R::Truthy, R::Equal) => is_empty(&after) || after == "None",
        (R::Falsy, R::Equal) => after == "True",
        (R::Truthy | R::Equal, R::Falsy)
        | (R::Falsy, R::Truthy)
        | (R::Contains, R::Lacks)
        | (R::Lacks, R::Contains)
        | (R::Above | R::AtLeast, R::Below | R::AtMost)
        | (R::Below | R::AtMost, R::Above | R::AtLeast)
        | (R::Raises, _)
        | (_, R::Raises) => true,
        _ => false,
    }
}

fn is_root(raises: &Assertion) -> bool {
    atoms(&raises.expected).any(|name| ROOT_ERRORS.contains(&name))
}

fn judge_raises(old: &Assertion, new: &Assertion) -> Option<DifferenceKind> {
    if is_root(new) && !is_root(old) || is_superset(new, old) {
        return Some(DifferenceKind::Loosened);
    }
    match (old.pattern.is_empty(), new.pattern.is_empty()) {
        (false, true) => Some(DifferenceKind::Loosened),
        (false, false) if is_literal(&old.pattern) && is_literal(&new.pattern) => {
            judge_text(&old.pattern, &new.pattern)
        }
        _ => None,
    }
}

/// Compares two things that must be found in a text: a part is weaker than the whole.
fn judge_text(old: &[Token], new: &[Token]) -> Option<DifferenceKind> {
    let text = |tokens: &[Token]| match tokens {
        [only] => only.string().map(|text| text.replace('\\', "")),
        _ => None,
    };
    match (text(old), text(new)) {
        (Some(old), Some(new)) if new.contains(&old) => None,
        (Some(old), Some(new)) if old.contains(new.trim_matches(['.', '*'])) => {
            Some(DifferenceKind::Loosened)
        }
        (None, Some(part))
            if old
                .iter()
                .filter_map(Token::string)
                .any(|it| it.replace('\\', "").contains(&part))
                && old.iter().filter_map(Token::string).count() > 1 =>
        {
            Some(DifferenceKind::Loosened)
        }
        _ => (old != new).then_some(DifferenceKind::Changed),
    }
}

/// `direction` is 1 for a lower bound and -1 for an upper one.
fn judge_bound(
    old: &Assertion,
    new: &Assertion,
    direction: f64,
    otherwise: Option<DifferenceKind>,
) -> Option<DifferenceKind> {
    let is_strict = |it: &Assertion| matches!(it.relation, Relation::Above | Relation::Below);
    if old.expected == new.expected {
        return (is_strict(old) && !is_strict(new)).then_some(DifferenceKind::Loosened);
    }
    let limit = |it: &Assertion| spell(&it.expected).parse::<f64>().ok().map(|n| n * direction);
    let Some((old_limit, new_limit)) = limit(old).zip(limit(new)) else { return otherwise };
    // Among whole numbers, `>= 1` and `> 0` say the same.
    let slack =
        if is_strict(new) && !is_strict(old) && old_limit.fract() == 0.0 { 1.0 } else { 0.0 };
    (new_limit + slack < old_limit).then_some(DifferenceKind::Loosened)
}

fn is_wider(old: &[(String, f64)], new: &[(String, f64)]) -> bool {
    /// No framework's default margin is wider than this.
    const DEFAULT_MARGIN: f64 = 1e-5;
    let widest = old.iter().map(|(_, margin)| *margin).reduce(f64::max).unwrap_or(DEFAULT_MARGIN);
    new.iter().any(|(name, margin)| {
        let same = old.iter().find(|(old_name, _)| old_name == name);
        *margin > 1.01 * same.map_or(widest.max(DEFAULT_MARGIN), |(_, margin)| *margin)
    })
}

/// Whether `wide` lists all that `narrow` allows, and more.
fn is_superset(wide: &Assertion, narrow: &Assertion) -> bool {
    let commas = |it: &Assertion| it.expected.iter().filter(|token| token.text == ",").count();
    commas(wide) > commas(narrow)
        && atoms(&narrow.expected).all(|atom| atoms(&wide.expected).any(|other| other == atom))
}

/// As `is_same_value`, for values of one subject, where no change to it can make up for theirs.
pub fn is_same_expectation(old: &[Token], new: &[Token], renamed: &BTreeSet<&str>) -> bool {
    // The names that stand for values, as opposed to modules, functions and keywords.
    let values = |tokens: &'_ [Token]| -> BTreeSet<String> {
        let following = tokens.iter().skip(1).map(|it| it.text.as_str()).chain([""]);
        let is_value = |(token, next): &(&Token, &str)| {
            token.is_word() && !matches!(*next, "(" | "." | "::" | "!" | "=" | "<" | "{" | ":")
        };
        tokens.iter().zip(following).filter(is_value).map(|(it, _)| it.text.clone()).collect()
    };
    let literals = |tokens: &'_ [Token]| -> Vec<String> {
        let mut all: Vec<_> = tokens.chunks(1).filter(|it| is_literal(it)).map(spell).collect();
        if tokens.iter().any(|it| matches!(&*it.text, "{" | "=")) {
            all.sort_unstable();
        }
        all
    };
    let is_set = |tokens: &[Token]| tokens.first().map(|it| it.text == "{");
    let is_list = |tokens: &[Token]| tokens.first().map(|it| it.text == "[");
    let (old_values, new_values) = (values(old), values(new));
    let (old_literals, new_literals) = (literals(old), literals(new));
    let has_words = [old, new].iter().all(|it| it.iter().any(Token::is_word));
    let has_other_literals = has_words && old_values == new_values && old_literals != new_literals;
    let loses_value = has_words
        && old_literals == new_literals
        && new_values.is_subset(&old_values)
        && old_values.difference(&new_values).any(|it| !renamed.contains(it.as_str()));
    let is_other_kind = is_list(old) == Some(true) && is_set(new) == Some(true)
        || is_set(old) == Some(true) && is_list(new) == Some(true);
    is_same_value(old, new, renamed) && !has_other_literals && !loses_value && !is_other_kind
}

/// Whether two expected values may be the same one, spelled differently.
pub fn is_same_value(old: &[Token], new: &[Token], renamed: &BTreeSet<&str>) -> bool {
    if old == new {
        return true;
    }
    let sorted = |tokens| {
        let mut all: Vec<&str> = atoms(tokens).collect();
        all.sort_unstable();
        all
    };
    if is_literal(old) && is_literal(new) {
        let number = |tokens| spell(tokens).parse::<f64>().ok();
        let is_unordered = old[0].text == "{" && sorted(old) == sorted(new);
        // A check that a length is 0 says what one with an empty collection or string does.
        let says_empty =
            |one, other| spell(one) == "0" && matches!(spell(other).as_str(), "[]" | "\"\"");
        return is_unordered
            || says_empty(old, new)
            || says_empty(new, old)
            || number(old).is_some() && number(old) == number(new);
    }
    // A value that moves behind a name, or out from behind one, cannot be compared.
    let literals = |tokens: &[Token]| tokens.chunks(1).filter(|it| is_literal(it)).count();
    if (literals(old) == 0) != (literals(new) == 0) {
        return true;
    }
    let (old_atoms, new_atoms) = (sorted(old), sorted(new));
    let lacks = |these: &[&str], those: &[&str]| {
        these.iter().any(|atom| those.binary_search(atom).is_err() && !renamed.contains(atom))
    };
    !lacks(&old_atoms, &new_atoms)
        || !lacks(&new_atoms, &old_atoms) && literals(old) == literals(new)
}
