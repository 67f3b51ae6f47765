//! Gives one spelling to the forms that mean the same in a test.

use std::collections::BTreeSet;

use crate::syntax::{
    Function, Token, TokenKind,
    braces::{join_members, respell},
    spell,
};

pub fn simplify(function: &mut Function) {
    let tables = function.body.cases.iter().filter(|case| case.variables.len() == 1);
    let rows: BTreeSet<String> = tables.flat_map(|case| case.variables.clone()).collect();
    let field_of_row = |owner: &Token, member: &Token| {
        let name = format!("{}.{}", owner.text, member.text);
        let is_table_of_structs =
            matches!(owner.text.as_str(), "case" | "tc" | "test" | "test_case" | "row" | "c" | "t");
        (is_table_of_structs && rows.contains(&owner.text))
            .then(|| Token::new(TokenKind::Variable, name, owner.line))
    };
    // The path to an item changes when a test moves, or an import is added.
    let without_module = |owner: &Token, member: &Token| {
        let is_number =
            owner.text.get(1..).is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok());
        (owner.text.starts_with(char::is_lowercase) && !is_number).then(|| member.clone())
    };
    respell(function, |tokens| {
        join_members(tokens, "::", without_module);
        for token in std::mem::take(tokens) {
            tokens.push(token);
            shorten_end(tokens);
        }
        join_members(tokens, ".", field_of_row);
    });
}

/// Rewrites the call that the tokens end in, if it only unwraps or makes a `String`.
fn shorten_end(tokens: &mut Vec<Token>) {
    let Some(line) = tokens
        .last()
        .filter(|last| matches!(last.text.as_str(), ")" | "[" | "]"))
        .map(|it| it.line)
    else {
        return;
    };
    let length = tokens.len();
    let ends_with =
        |count: usize, text: &str| length >= count && spell(&tokens[length - count..]) == text;
    let string_at = |back: usize| {
        length.checked_sub(back).map(|at| &tokens[at]).filter(|it| it.string().is_some())
    };
    let (count, replacement) = if ends_with(4, ".unwrap()") {
        (4, Token::new(TokenKind::Symbol, "?", line))
    } else if string_at(2).is_some_and(|text| ends_with(5, &format!(".expect({})", text.text))) {
        (5, Token::new(TokenKind::Symbol, "?", line))
    } else if let Some(text) =
        string_at(2).filter(|it| ends_with(6, &format!("String::from({})", it.text)))
    {
        (6, text.clone())
    } else if let Some(text) = string_at(5)
        .filter(|_| [".to_string()", ".to_owned()", ".into()"].iter().any(|it| ends_with(4, it)))
    {
        (5, text.clone())
    } else if ends_with(3, "vec![") {
        (3, Token::new(TokenKind::Symbol, "[", line))
    } else if ends_with(2, "[]") {
        (2, Token::new(TokenKind::Literal, "[]", line))
    } else {
        return;
    };
    tokens.truncate(length - count);
    tokens.push(replacement);
}
