//! Takes out of a function what differs only with where it stands, such as a package's prefix.

use crate::syntax::{Function, Token};

/// Applies `change` to the function's code, its claims and its cases, but not to conditions.
pub fn respell(function: &mut Function, change: impl Fn(&mut Vec<Token>)) {
    let body = &mut function.body;
    let claims = body.assertions.iter_mut();
    let claims = claims.flat_map(|it| [&mut it.subject, &mut it.expected, &mut it.pattern]);
    let cells = body.cases.iter_mut().flat_map(|case| &mut case.values);
    [&mut function.head, &mut body.tokens].into_iter().chain(claims).chain(cells).for_each(change);
}

/// Puts one token in place of each `owner separator member` for which `join` gives one.
pub fn join_members(
    tokens: &mut Vec<Token>,
    separator: &str,
    join: impl Fn(&Token, &Token) -> Option<Token>,
) {
    for token in std::mem::take(tokens) {
        let joined = match tokens.as_slice() {
            [.., owner, sign] if sign.text == separator && token.is_word() => join(owner, &token),
            _ => None,
        };
        if joined.is_some() {
            tokens.truncate(tokens.len() - 2);
        }
        tokens.push(joined.unwrap_or(token));
    }
}
