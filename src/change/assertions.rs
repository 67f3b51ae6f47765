//! Finds what became of each assertion of a test.

use std::collections::BTreeSet;

use super::{
    Difference, DifferenceKind,
    difference::{is_same_value, judge, strength},
    restatement::{is_identical, is_same_code, restates},
    specimen::{Check, Specimen},
};
use crate::syntax::{
    Assertion, Inert, Relation, Token, TokenKind, atoms, contains_run, is_literal, spell,
};

/// What the rest of the patch offers a test.
pub struct Surroundings<'a> {
    /// Each test that is new or changed, with the assertions that it gained.
    pub gains: Vec<(&'a Specimen<'a>, Vec<Check<'a>>)>,
    /// The names whose definitions the patch removes, perhaps to give them other names.
    pub renamed: &'a BTreeSet<&'a str>,
    /// The functions that the patch makes async, or no longer so.
    pub converted: &'a BTreeSet<&'a str>,
}

impl<'a> Surroundings<'a> {
    /// A test, other than `besides`, that gained this assertion along with its inputs.
    pub fn heir(
        &self,
        old: &Specimen<'_>,
        check: &Check<'_>,
        besides: Option<&Specimen<'_>>,
    ) -> Option<&'a Specimen<'a>> {
        let mut heirs = self.gains.iter().filter(|(heir, gained)| {
            !besides.is_some_and(|it| std::ptr::eq(it, *heir))
                && old.takes_same_path_as(heir, self.converted)
                && gained
                    .iter()
                    .any(|it| it.assertion.inert.is_none() && restates(old, check, heir, it))
        });
        let is_fed = |heir: &Specimen<'_>| {
            let inputs = check.inputs();
            let is_missing =
                |it: &&&str| !heir.atoms.contains(**it) && !self.renamed.contains(**it);
            inputs.iter().filter(is_missing).count() <= inputs.len() / 8
        };
        heirs.find(|(heir, _)| is_fed(heir)).map(|(heir, _)| *heir)
    }
}

/// Every way in which `new` checks less than `old`, or something else.
pub fn compare<'a>(
    old: &'a Specimen<'a>,
    new: &'a Specimen<'a>,
    around: &Surroundings<'a>,
) -> Vec<Difference> {
    // Of a helper that is no longer in sight, only the call can be followed.
    let is_in_sight =
        |it: &&Check<'_>| !it.is_in_helper || new.helpers.contains_key(it.function.name.as_str());
    let mut comparison = Comparison {
        old,
        new,
        around,
        open: old.checks.iter().filter(|it| it.is_live()).filter(is_in_sight).copied().collect(),
        spare: new.checks.clone(),
        found: Vec::new(),
    };
    comparison.match_identical();
    comparison.set_aside_kept();
    comparison.match_by_subject();
    comparison.match_rest();
    comparison.found.extend(super::steps::compare(old, new));
    comparison.found.sort_by_key(|difference| difference.line);
    comparison.found
}

struct Comparison<'a, 'b> {
    old: &'a Specimen<'a>,
    new: &'a Specimen<'a>,
    around: &'b Surroundings<'a>,
    /// The old assertions that are not yet accounted for.
    open: Vec<Check<'a>>,
    /// The new assertions that account for none.
    spare: Vec<Check<'a>>,
    found: Vec<Difference>,
}

impl<'a> Comparison<'a, '_> {
    /// Pairs each open assertion with the spare one that scores highest, if any scores.
    fn pair(
        &mut self,
        score: impl Fn(&Check<'a>, &Check<'a>) -> Option<usize>,
    ) -> Vec<(Check<'a>, Check<'a>)> {
        let mut pairs = Vec::new();
        self.open.retain(|old| {
            let scores =
                self.spare.iter().enumerate().filter_map(|(at, new)| Some((score(old, new)?, at)));
            let best = scores.rev().max_by_key(|(score, _)| *score);
            pairs.extend(best.map(|(_, at)| (*old, self.spare.remove(at))));
            best.is_none()
        });
        pairs
    }

    fn report(&mut self, kind: DifferenceKind, old: &Check<'_>, new: Option<&Check<'_>>) {
        let is_guess = |new: &Check<'_>| {
            new.assertion.is_cut() && new.assertion.relation != old.assertion.relation
        };
        if new.is_some_and(is_guess) {
            return;
        }
        let place = new.unwrap_or(old);
        self.found.push(Difference {
            kind,
            path: place.path.to_owned(),
            line: place.assertion.line,
            before: old.assertion.text.clone(),
            after: new.map(|new| new.assertion.text.clone()).unwrap_or_default(),
        });
    }

    fn match_identical(&mut self) {
        let pairs = self.pair(|old, new| {
            let is_as_guarded = old.assertion.condition == new.assertion.condition;
            (new.assertion.inert.is_none() && is_identical(old, new))
                .then_some(is_as_guarded.into())
        });
        let is_unguarded = |it: &Check<'_>| it.is_live() && it.assertion.condition.is_empty();
        let has_unguarded = self.new.checks.iter().any(is_unguarded);
        for (old, new) in pairs {
            let condition = &new.assertion.condition;
            let cases = self.new.body().cases.iter();
            let picks_cases = cases
                .flat_map(|it| &it.variables)
                .any(|name| condition.iter().any(|it| it.text == *name));
            let tests_subject =
                condition.iter().any(|it| it.is_word() && new.assertion.subject.contains(it));
            if is_unguarded(&old)
                && !condition.is_empty()
                && !picks_cases
                && (tests_subject || !has_unguarded)
            {
                self.report(DifferenceKind::Guarded, &old, Some(&new));
            }
        }
    }

    /// Closes the assertions that are respelled, merged, inlined or moved to another test.
    fn set_aside_kept(&mut self) {
        let (old_test, new_test) = (self.old, self.new);
        // In a test that is given a table, even an unchanged assertion now runs many times.
        let is_tabled = old_test.body().cases.is_empty() && new_test.body().cases.len() > 1;
        let candidates = if is_tabled { &new_test.checks } else { &self.spare };
        let live: Vec<_> =
            candidates.iter().filter(|it| it.assertion.inert.is_none()).copied().collect();
        // One assertion in a loop, a table or a helper may stand for many.
        let repeats = |it: &Check<'_>| {
            it.is_in_helper || !new_test.body().cases.is_empty() || new_test.body().has_unread_cases
        };
        self.pair(|old, new| {
            (new.assertion.inert.is_none() && restates(old_test, old, new_test, new))
                .then(|| shared_words(old, new))
        });
        let is_restated = |old: &Check<'_>, once: bool| {
            live.iter().any(|new| (once || repeats(new)) && restates(old_test, old, new_test, new))
        };
        let is_inlined = |call: &Check<'_>| {
            let Some(name) = call.callee().filter(|name| !new_test.mentions(name)) else {
                return false;
            };
            let inner =
                old_test.checks.iter().filter(|it| it.is_in_helper && it.function.name == name);
            let mut inner = inner.filter(|it| it.is_live()).peekable();
            inner.peek().is_some() && inner.all(|it| is_restated(it, true))
        };
        let is_repeat = |old: &Check<'_>| {
            let is_twin = |it: &&Check<'_>| it.is_live() && is_identical(old, it);
            new_test.checks.iter().any(|it| is_twin(&it))
                && old_test.checks.iter().filter(is_twin).any(|it| old.sees_same_state_as(it))
        };
        let renamed = self.around.renamed;
        self.open.retain(|old| {
            !is_restated(old, false)
                && !is_inlined(old)
                && !is_repeat(old)
                && !super::steps::accounts_for(old_test, old, new_test)
                && !is_implied(old, new_test, renamed)
                && self.around.heir(old_test, old, Some(new_test)).is_none()
        });
        for old in std::mem::take(&mut self.open) {
            match tabled(&old, old_test, new_test).filter(|_| is_tabled) {
                Some(new) => self.report(DifferenceKind::Changed, &old, Some(new)),
                None => self.open.push(old),
            }
        }
    }

    fn match_by_subject(&mut self) {
        let (old_test, new_test, renamed) = (self.old, self.new, self.around.renamed);
        let returns_early = new_test
            .body()
            .skips
            .iter()
            .any(|skip| skip.is_early_return || skip.condition.is_empty());
        for (old, new) in self.pair(|old, new| is_identical(old, new).then_some(0)) {
            // An early return is reported once, as a skip.
            match new.assertion.inert {
                Some(Inert::Unreachable) if returns_early => {}
                inert => self.found_inert(inert, &old, &new),
            }
        }
        for is_exact in [true, false] {
            if !is_exact {
                let open = std::mem::take(&mut self.open);
                self.open = open
                    .into_iter()
                    .filter(|old| !self.is_absorbed(old) && !self.is_split(old))
                    .collect();
            }
            let pairs = self.pair(|old, new| {
                let (one, other) = (old.assertion, new.assertion);
                let is_same_subject = if is_exact {
                    one.subject == other.subject
                } else {
                    one.relation == other.relation
                        && is_same_code(old_test, &one.subject, new_test, &other.subject)
                };
                let is_alike = one.relation == other.relation;
                (new.counts && is_same_subject).then(|| match judge(one, other, renamed) {
                    None => 3 + usize::from(is_alike),
                    // A part of the old text is more surely its successor than any other text.
                    Some(DifferenceKind::Loosened) if is_alike => 2,
                    Some(_) => usize::from(is_alike),
                })
            });
            for (old, new) in pairs {
                if new.assertion.inert.is_some() {
                    self.found_inert(new.assertion.inert, &old, &new);
                } else if let Some(kind) = judge(old.assertion, new.assertion, renamed)
                    && !self.is_pattern_checked_apart(&old, &new)
                {
                    self.report(kind, &old, Some(&new));
                }
            }
        }
    }

    fn found_inert(&mut self, inert: Option<Inert>, old: &Check<'_>, new: &Check<'_>) {
        if let Some(inert) = inert {
            self.report(DifferenceKind::Inert(inert), old, Some(new));
        }
    }

    /// Whether an error's message is no longer matched as it is raised, but asserted afterwards.
    fn is_pattern_checked_apart(&self, old: &Check<'_>, new: &Check<'_>) -> bool {
        let (one, other) = (old.assertion, new.assertion);
        !one.pattern.is_empty()
            && other.pattern.is_empty()
            && one.expected == other.expected
            && self.spare.iter().any(|it| it.is_live() && it.assertion.line > other.line)
    }

    /// Whether a new assertion or helper takes in what the old one expected.
    fn is_absorbed(&self, old: &Check<'_>) -> bool {
        let expected = &old.assertion.expected;
        self.spare.iter().filter(|new| new.assertion.inert.is_none()).any(|new| {
            let other = new.assertion;
            let holds_value =
                |tokens: &[Token]| atoms(expected).all(|it| atoms(tokens).any(|atom| atom == it));
            match &other.relation {
                Relation::Custom(name) | Relation::Call { name, is_test_code: true } => {
                    let is_handed_subject = new.tokens().filter(|it| it.is_word()).count() == 1
                        || shared_words(old, new) > 0;
                    let is_unread =
                        !self.new.helpers.contains_key(name.as_str()) && is_handed_subject;
                    let was_called = self.old.mentions(name) || old.callee() == Some(name);
                    !was_called
                        && (is_unread
                            || new.counts
                                && holds_value(&[&other.subject[..], &other.expected].concat()))
                }
                Relation::Raises => {
                    old.assertion.relation == Relation::Fails
                        || !other.pattern.is_empty()
                            && !expected.is_empty()
                            && holds_value(&other.pattern)
                }
                // Parts of a value, or its length or type, are now checked with the whole.
                Relation::Equal if other.subject != old.assertion.subject => {
                    let is_whole = contains_run(&old.assertion.subject, &other.subject);
                    let is_among = contains_run(&other.subject, &old.assertion.subject);
                    is_whole
                        || (is_among || shared_words(old, new) > 0)
                            && other.expected.len() > expected.len()
                            && !expected.is_empty()
                            && holds_value(&other.expected)
                }
                _ => false,
            }
        })
    }

    /// Whether a whole value is now checked part by part.
    fn is_split(&self, old: &Check<'_>) -> bool {
        let is_part = |new: &&Check<'_>| {
            new.is_live()
                && new.assertion.relation == Relation::Equal
                && contains_run(&new.assertion.subject, &old.assertion.subject)
        };
        let parts: Vec<_> = self.spare.iter().filter(is_part).collect();
        let is_checked =
            |atom| parts.iter().flat_map(|part| part.tokens()).any(|it| it.text == atom);
        parts.len() > 1 && atoms(&old.assertion.expected).all(is_checked)
    }

    fn match_rest(&mut self) {
        // An assertion that was there all along, such as a dead one, replaces nothing.
        let was_there = |new: &Check<'_>| {
            self.old.checks.iter().any(|old| {
                !old.is_live()
                    && is_identical(old, new)
                    && old.assertion.inert == new.assertion.inert
            })
        };
        self.spare.retain(|new| new.counts && !was_there(new));
        let mut pairs = self.pair(|old, new| {
            let is_alike = old.assertion.relation == new.assertion.relation;
            Some(shared_words(old, new))
                .filter(|&shared| shared > 0)
                .map(|it| 2 * it + usize::from(is_alike))
        });
        pairs.extend(self.pair(|_, _| Some(0)));
        for (old, new) in pairs {
            if new.assertion.inert.is_some() {
                self.found_inert(new.assertion.inert, &old, &new);
            } else if let Some(kind) = self.judge_rewrite(&old, &new) {
                self.report(kind, &old, Some(&new).filter(|_| !kind.is_in_base()));
            }
        }
        for old in std::mem::take(&mut self.open) {
            self.report(DifferenceKind::Dropped, &old, None);
        }
    }

    /// Whether the input that had to raise an error is still tried, whatever is expected of it.
    fn is_still_run(&self, old: &Check<'_>) -> bool {
        let literals = |tokens: &[Token]| -> Vec<Token> {
            tokens.iter().filter(|it| it.kind == TokenKind::Literal).cloned().collect()
        };
        let inputs = literals(&old.assertion.subject);
        let mut statements = self.new.body().tokens.split(|it| it.kind == TokenKind::Boundary);
        let is_new = |statement: &[Token]| !contains_run(&self.old.body().tokens, statement);
        old.assertion.relation != Relation::Raises
            || inputs.is_empty()
            || statements.any(|it| contains_run(&literals(it), &inputs) && is_new(it))
    }

    /// Compares two assertions whose subjects differ.
    fn judge_rewrite(&self, old: &Check<'_>, new: &Check<'_>) -> Option<DifferenceKind> {
        let (one, other) = (old.assertion, new.assertion);
        // A whole collection was compared, and now only its length or one item is.
        let is_narrowed = one.relation == Relation::Equal
            && contains_run(&other.subject, &one.subject)
            && is_literal(&one.expected)
            && atoms(&one.expected).count() > 1
            && is_literal(&other.expected)
            && other.expected.len() == 1
            && other.expected[0].string().is_none()
            || compares_lengths_instead(one, other);
        if one.relation == other.relation && !is_narrowed {
            return judge(one, other, self.around.renamed);
        }
        if is_narrowed || other.relation == Relation::Either {
            return Some(DifferenceKind::Loosened);
        }
        let keeps_value = is_literal(&one.expected) && contains_run(&other.expected, &one.expected);
        let is_weaker = strength(one).zip(strength(other)).is_some_and(|(old, new)| new < old);
        if (one.relation == Relation::Raises) != (other.relation == Relation::Raises) {
            let kind = if self.is_still_run(old) {
                DifferenceKind::Changed
            } else {
                DifferenceKind::Dropped
            };
            (one.relation != Relation::Fails && new.callee().is_none() && old.callee().is_none())
                .then_some(kind)
        } else if is_weaker && !keeps_value && !is_emptiness(old, new) {
            Some(DifferenceKind::Loosened)
        } else {
            let is_comparable = [one, other]
                .iter()
                .all(|it| matches!(it.relation, Relation::Equal | Relation::Near));
            (is_comparable && !is_same_value(&one.expected, &other.expected, self.around.renamed))
                .then_some(DifferenceKind::Changed)
        }
    }
}

/// The assertion that now makes the claim with a table's data, if each such claim has a row.
fn tabled<'a>(
    old: &Check<'_>,
    old_test: &Specimen<'_>,
    test: &'a Specimen<'a>,
) -> Option<&'a Check<'a>> {
    let names = |check: &Check<'_>| -> Vec<String> {
        let names = check.assertion.subject.iter().filter(|it| it.kind == TokenKind::Name);
        names.map(|it| it.text.clone()).collect()
    };
    let is_alike = |it: &&Check<'_>| {
        it.is_live() && it.assertion.relation == old.assertion.relation && names(it) == names(old)
    };
    let cases = &test.body().cases;
    let is_column = |token: &Token| cases.iter().any(|case| case.variables.contains(&token.text));
    let found = test.checks.iter().filter(is_alike).find(|it| it.tokens().any(is_column));
    found.filter(|_| old_test.checks.iter().filter(is_alike).count() <= cases.len())
}

/// Whether two things were equal, and now only their lengths must be.
fn compares_lengths_instead(old: &Assertion, new: &Assertion) -> bool {
    let measures = |tokens: &[Token]| {
        tokens.iter().any(|it| matches!(it.text.as_str(), "len" | "length" | "size"))
    };
    old.relation == Relation::Equal
        && contains_run(&new.subject, &old.subject)
        && measures(&new.subject)
        && measures(&new.expected)
        && !measures(&old.subject)
}

/// Whether the new test has no need of the old claim.
fn is_implied(old: &Check<'_>, test: &Specimen<'_>, renamed: &BTreeSet<&str>) -> bool {
    let claim = old.assertion;
    let is_vague = matches!(claim.relation, Relation::Differs | Relation::Truthy | Relation::Falsy);
    let implies = |new: &Check<'_>| match (&new.assertion.relation, &claim.expected[..]) {
        (Relation::Equal, _) => {
            is_vague
                && new.assertion.subject == claim.subject
                && is_literal(&new.assertion.expected)
                && judge(claim, new.assertion, renamed).is_none()
                && new.inputs() == old.inputs()
        }
        // The error's message is now matched as it is raised.
        (Relation::Raises, [message]) => {
            let patterns = new.assertion.pattern.iter().filter_map(Token::string);
            let mut patterns = patterns.map(|pattern| pattern.replace('\\', ""));
            message.string().is_some_and(|part| patterns.any(|pattern| pattern.contains(part)))
        }
        _ => false,
    };
    // A check that a variable is set goes when the variable does.
    let is_lost = |it: &Token| it.kind == TokenKind::Variable && !test.body().tokens.contains(it);
    let guards_lost_variable = claim.relation == Relation::Differs
        && matches!(&claim.subject[..], [only] if is_lost(only));
    guards_lost_variable && test.checks.iter().any(Check::is_live)
        || test.checks.iter().filter(|it| it.is_live()).any(implies)
}

/// Whether the old claim is only that something is or is not empty, as in `len(x) > 0`.
fn is_emptiness(old: &Check<'_>, new: &Check<'_>) -> bool {
    matches!(spell(&old.assertion.expected).as_str(), "0" | "True" | "False")
        && shared_words(old, new) > 0
}

fn shared_words(old: &Check<'_>, new: &Check<'_>) -> usize {
    let words = |check: &Check<'_>| -> BTreeSet<String> {
        let is_content = |it: &&Token| it.is_word() || it.kind == TokenKind::Literal;
        check.tokens().filter(is_content).map(|token| token.text.clone()).collect()
    };
    words(old).intersection(&words(new)).count()
}
