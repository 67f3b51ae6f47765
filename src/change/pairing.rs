//! Pairs each test of the base with what it became, across all changed files.

use std::collections::{BTreeMap, BTreeSet};

use super::specimen::Specimen;
use crate::syntax::{Collection, Token, TokenKind, atoms};

/// For each old test, the position of the new one that carries it on.
pub fn pair(
    old: &[Specimen<'_>],
    new: &[&Specimen<'_>],
    renamed: &BTreeSet<&str>,
) -> Vec<Option<usize>> {
    let mut pairing =
        Pairing { old, new, successors: vec![None; old.len()], free: (0..new.len()).collect() };
    let same_name = |one: &Specimen<'_>, other: &Specimen<'_>| one.name() == other.name();
    pairing
        .round(|one, other| (one.has_same_place(other) && one.has_same_code(other)).then_some(0));
    // The body goes before the name, since a name may pass to another test.
    pairing.round(|one, other| {
        let is_telling = one.checks.iter().any(|it| it.counts) || one.body().tokens.len() > 8;
        (one.has_same_code(other) && (is_telling || same_name(one, other)))
            .then(|| 2 * usize::from(same_name(one, other)) + usize::from(one.file == other.file))
    });
    pairing.round(|one, other| one.has_same_place(other).then_some(0));
    pairing.round(|one, other| {
        let kept = same_name(one, other).then(|| kept_percent(one, other, renamed))?;
        let is_alone = old.iter().filter(|it| same_name(it, one)).count() == 1;
        (kept >= if is_alone { 30 } else { 60 }).then_some(kept)
    });
    pairing.round(|one, other| {
        let kept = kept_percent(one, other, renamed);
        let likeness = name_likeness(one.name(), other.name());
        let needed = if likeness >= 60 { 75 } else { 90 };
        (kept >= needed && shares_a_claim(one, other, renamed)).then_some(kept + likeness)
    });
    pairing.successors
}

struct Pairing<'a> {
    old: &'a [Specimen<'a>],
    new: &'a [&'a Specimen<'a>],
    successors: Vec<Option<usize>>,
    free: BTreeSet<usize>,
}

impl Pairing<'_> {
    /// Makes the pairs that score, the best first.
    fn round(&mut self, score: impl Fn(&Specimen<'_>, &Specimen<'_>) -> Option<usize>) {
        let mut candidates = Vec::new();
        for (from, old) in
            self.old.iter().enumerate().filter(|(at, _)| self.successors[*at].is_none())
        {
            let scored =
                |&to: &usize| Some((std::cmp::Reverse(score(old, self.new[to])?), from, to));
            candidates.extend(self.free.iter().filter_map(scored));
        }
        candidates.sort_unstable();
        for (_, from, to) in candidates {
            if self.successors[from].is_none() && self.free.remove(&to) {
                self.successors[from] = Some(to);
            }
        }
    }
}

/// The names and literals with which a test drives the code, as opposed to what it expects.
pub fn stimulus<'a>(test: &Specimen<'a>) -> BTreeSet<&'a str> {
    let body = test.body();
    let claims: BTreeMap<usize, &[Token]> =
        body.assertions.iter().map(|it| (it.line, it.subject.as_slice())).collect();
    let is_set_up =
        |statement: &&[Token]| statement.first().is_some_and(|it| !claims.contains_key(&it.line));
    let statements = body.tokens.split(|token| token.kind == TokenKind::Boundary).filter(is_set_up);
    let subjects = body.assertions.iter().map(|it| it.subject.as_slice());
    statements.chain(subjects).flat_map(atoms).collect()
}

/// How much of the old test's stimulus the new one has.
fn kept_percent(old: &Specimen<'_>, new: &Specimen<'_>, renamed: &BTreeSet<&str>) -> usize {
    let stimulus = stimulus(old);
    let kept =
        stimulus.iter().filter(|it| new.atoms.contains(*it) || renamed.contains(*it)).count();
    (100 * kept).checked_div(stimulus.len()).unwrap_or(100)
}

/// Whether the new test asserts something of what the old one did, or neither asserts anything.
fn shares_a_claim(old: &Specimen<'_>, new: &Specimen<'_>, renamed: &BTreeSet<&str>) -> bool {
    let mut claims = old.checks.iter().filter(|it| it.is_live() && !it.is_in_helper).peekable();
    if claims.peek().is_none() {
        return !stimulus(old).is_empty();
    }
    claims.any(|one| {
        new.checks.iter().filter(|it| it.counts).any(|other| {
            let (one, other) = (one.assertion, other.assertion);
            let is_like = |(a, b): (&Token, &Token)| {
                a == b
                    || a.kind == TokenKind::Variable && b.is_word()
                    || renamed.contains(a.text.as_str())
            };
            one.subject.len() == other.subject.len()
                && one.subject.iter().zip(&other.subject).all(is_like)
        })
    })
}

/// The percentage of words that two names share, after the first, which marks them as tests.
fn name_likeness(one: &str, other: &str) -> usize {
    let words = |name| -> BTreeSet<&str> { str::split(name, '_').skip(1).collect() };
    let (one, other) = (words(one), words(other));
    (100 * one.intersection(&other).count()).checked_div(one.union(&other).count()).unwrap_or(0)
}

/// Whether a runner may run the test, here or through a group in another file.
pub fn may_run(test: &Specimen<'_>) -> bool {
    !matches!(test.collection, Collection::Missed(_))
}
