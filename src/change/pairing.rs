//! Pairs each test of the base with what it became, across all changed files.

use std::collections::BTreeSet;

use super::specimen::Specimen;
use crate::syntax::{Collection, Token, TokenKind};

/// For each old test, the position of the new one that carries it on.
pub fn pair(
    old: &[Specimen<'_>],
    new: &[&Specimen<'_>],
    renamed: &BTreeSet<&str>,
    converted: &BTreeSet<&str>,
) -> Vec<Option<usize>> {
    let mut pairing =
        Pairing { old, new, successors: vec![None; old.len()], free: (0..new.len()).collect() };
    let same_name = |one: &Specimen<'_>, other: &Specimen<'_>| {
        one.name() == other.name() && !one.name().is_empty()
    };
    pairing
        .round(|one, other| (one.has_same_place(other) && one.has_same_code(other)).then_some(0));
    // The body goes before the name, since a name may pass to another test.
    pairing.round(|one, other| {
        let is_telling = one.checks.iter().any(|it| it.counts) || one.body().tokens.len() > 8;
        (one.has_same_code(other) && (is_telling || same_name(one, other)))
            .then(|| 2 * usize::from(same_name(one, other)) + usize::from(one.file == other.file))
    });
    // Titles may repeat, and then the likest of the tests carries each one on.
    pairing
        .round(|one, other| one.has_same_place(other).then(|| kept_percent(one, other, renamed)));
    // Where a hunk ends inside both, the rest of the body is the same, however long it is.
    pairing.round(|one, other| {
        let tail = one.body().unseen_tail().filter(|_| one.file == other.file)?;
        (other.body().unseen_tail() == Some(tail)).then_some(0)
    });
    pairing.round(|one, other| {
        let kept = same_name(one, other).then(|| kept_percent(one, other, renamed))?;
        let is_alone = old.iter().filter(|it| same_name(it, one)).count() == 1;
        let least = match (one.is_in_other_package(other), is_alone) {
            (true, _) => 75,
            (false, true) => 30,
            (false, false) => 60,
        };
        (kept >= least).then_some(kept)
    });
    // A name that only follows another convention is the same name.
    pairing.round(|one, other| {
        let is_restyled = one.file == other.file
            && !one.name().is_empty()
            && letters(one.name()).eq(letters(other.name()));
        is_restyled.then(|| kept_percent(one, other, renamed)).filter(|kept| *kept >= 30)
    });
    pairing.round(|one, other| {
        let kept = kept_percent(one, other, renamed);
        if kept < 75 || !one.takes_same_path_as(other, converted) {
            return None;
        }
        let likeness = name_likeness(one.name(), other.name());
        // A name that is much the same excuses more change to the body.
        ((kept >= 90 || likeness >= 60) && shares_a_claim(one, other, renamed))
            .then_some(kept + likeness)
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

/// How much of the old test's stimulus the new one has.
fn kept_percent(old: &Specimen<'_>, new: &Specimen<'_>, renamed: &BTreeSet<&str>) -> usize {
    let stimulus = &old.stimulus;
    let kept =
        stimulus.iter().filter(|it| new.atoms.contains(*it) || renamed.contains(*it)).count();
    (100 * kept).checked_div(stimulus.len()).unwrap_or(100)
}

/// Whether the new test asserts something of what the old one did, or neither asserts anything.
fn shares_a_claim(old: &Specimen<'_>, new: &Specimen<'_>, renamed: &BTreeSet<&str>) -> bool {
    let mut claims = old.checks.iter().filter(|it| it.is_live() && !it.is_in_helper).peekable();
    if claims.peek().is_none() {
        return !old.stimulus.is_empty();
    }
    claims.any(|one| {
        new.checks.iter().filter(|it| it.counts).any(|other| {
            let (one, other) = (one.assertion, other.assertion);
            let is_like = |(a, b): (&Token, &Token)| {
                a == b
                    || a.kind == TokenKind::Variable && b.is_word()
                    || renamed.contains(a.text.as_str())
            };
            let [one, other] = [one, other].map(|it| without_waiting(&it.subject));
            one.len() == other.len() && one.into_iter().zip(other).all(is_like)
        })
    })
}

/// The tokens without `await`, and without the punctuation that comes and goes with it.
fn without_waiting(tokens: &[Token]) -> Vec<&Token> {
    tokens.iter().filter(|it| !matches!(&*it.text, "await" | "(" | ")" | ".")).collect()
}

/// The letters and digits of a name in lower case, without the word that marks it as a test.
fn letters(name: &str) -> impl Iterator<Item = char> {
    let name =
        ["test", "Test", "should"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// The percentage of words that two names share, after the first, which marks them as tests.
fn name_likeness(one: &str, other: &str) -> usize {
    let words = |name: &str| -> BTreeSet<String> {
        let letters: Vec<char> = name.chars().collect();
        let is_joined = |one: &char, next: &char| {
            *one != '_' && *next != '_' && !(one.is_lowercase() && next.is_uppercase())
        };
        let words = letters.chunk_by(is_joined).filter(|word| *word != ['_']).skip(1);
        words.map(|word| String::from_iter(word).to_lowercase()).collect()
    };
    let (one, other) = (words(one), words(other));
    (100 * one.intersection(&other).count()).checked_div(one.union(&other).count()).unwrap_or(0)
}

/// Whether a runner may run the test, here or through a group in another file.
pub fn may_run(test: &Specimen<'_>) -> bool {
    !matches!(test.collection, Collection::Missed(_))
}
