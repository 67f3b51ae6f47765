//! Puts together the fragments of a test that several hunks show.

use std::collections::BTreeSet;

use super::{UNSEEN, tail_name};
use crate::syntax::{Function, Source, TokenKind};

/// Joins each fragment to the one before it, where its heading names the test that ends there.
pub fn join_tests(sources: [&mut Source; 2], fragments: usize) {
    let [before, after] = sources;
    for number in 1..fragments {
        let Some((first, next)) = neighbours(before, number) else { continue };
        let name = &before.tests[first].function.name;
        if !name.is_empty()
            && *name == before.tests[next].function.name
            && let Some(others) = neighbours(after, number)
        {
            for (source, (first, next)) in [(&mut *before, (first, next)), (&mut *after, others)] {
                let rest = source.tests.remove(next).function;
                append(&mut source.tests[first - usize::from(next < first)].function, rest);
            }
        }
    }
}

/// The test in which the fragment before this one ends, and the one in which this one starts.
fn neighbours(source: &Source, number: usize) -> Option<(usize, usize)> {
    let (tail, mark) = (tail_name(number - 1), format!("{UNSEEN}{number}"));
    let functions = || source.tests.iter().map(|test| &test.function);
    let next = functions().position(|it| it.groups.first() == Some(&mark))?;
    let first =
        functions().position(|it| it.body.unseen_tail().is_some_and(|it| it.text == tail))?;
    (first != next).then_some((first, next))
}

fn append(function: &mut Function, rest: Function) {
    let known = function.head.iter().chain(&function.body.tokens);
    let variables: BTreeSet<String> =
        known.filter(|it| it.kind == TokenKind::Variable).map(|it| it.text.clone()).collect();
    let mut rest = rest.body;
    let claims = rest.assertions.iter_mut().flat_map(|it| [&mut it.subject, &mut it.expected]);
    for tokens in claims.chain([&mut rest.tokens]) {
        let mut follows_dot = false;
        for token in tokens {
            if token.kind == TokenKind::Name && !follows_dot && variables.contains(&token.text) {
                token.kind = TokenKind::Variable;
            }
            follows_dot = token.text == ".";
        }
    }
    let body = &mut function.body;
    body.tokens.extend(rest.tokens);
    body.assertions.extend(rest.assertions);
    body.cases.extend(rest.cases);
    body.has_unread_cases |= rest.has_unread_cases;
    rest.skips.retain(|skip| !body.skips.iter().any(|it| it.line == skip.line));
    body.skips.extend(rest.skips);
}
