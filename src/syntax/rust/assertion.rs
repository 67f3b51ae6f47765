//! Reads the assert macros, `matches!`, patterns and the predicates of `Option` and `Result`.

use super::nodes::{self, Call};
use crate::syntax::{
    Assertion, Inert, Relation, Token, TokenKind,
    braces::{Reader, binary},
    spell,
    tree::Node,
};

/// The claims of an assert macro.
pub fn of_macro<'a>(reader: &Reader<'a>, node: &'a Node<'a>) -> Option<Vec<Assertion>> {
    let full_name = nodes::macro_name(node)?;
    let name = full_name.trim_start_matches("debug_").trim_start_matches("prop_");
    let name = if name == "ensure" { "" } else { name.strip_prefix("assert")? };
    if name == "_matches" {
        return of_matches(reader, node, node).map(|claim| vec![claim]);
    }
    let Some(call) = Call::of(node) else {
        return Some(vec![reader.claim(
            node,
            Relation::Custom(format!("{full_name}!")),
            node.parts().next_back()?,
        )]);
    };
    let claim = match (name, call.arguments.as_slice()) {
        ("", [test, ..]) => return Some(reader.of_condition(node, test, true)),
        ("_eq", [test, truth, ..] | [truth, test, ..]) if truth.kind == "boolean_literal" => {
            return Some(reader.of_condition(node, test, truth.text == "true"));
        }
        ("_eq" | "_str_eq", [left, right, ..]) => equal(reader, node, left, right),
        ("_ne", [left, right, ..]) => reader.compare(node, left, "!=", right),
        ("_ok", [subject, ..]) => is_variant(reader, node, subject, "Ok"),
        ("_err", [subject, ..]) => {
            raises(reader.claim(node, Relation::Raises, subject), Vec::new(), false)
        }
        ("_relative_eq" | "_abs_diff_eq" | "_approx_eq" | "_ulps_eq", [left, right, rest @ ..]) => {
            let margin = rest.first().map(|it| it.child("right").unwrap_or(it));
            reader.near(node, left, right, margin)
        }
        (_, [subject, .., snapshot])
            if name.ends_with("snapshot") && snapshot.kind.ends_with("string_literal") =>
        {
            // insta takes the indentation off an inline snapshot.
            let text = nodes::string(snapshot);
            let lines: Vec<&str> = text.trim().lines().map(str::trim).collect();
            reader.relate_to(node, subject, Relation::Equal, &format!("\"{}\"", lines.join("\n")))
        }
        _ => custom(reader, node, &call),
    };
    Some(vec![claim])
}

/// The claim of a call that is named like an assertion.
pub fn custom<'a>(reader: &Reader<'a>, node: &Node<'_>, call: &Call<'a>) -> Assertion {
    let mut operands = call.receiver.into_iter().chain(call.arguments.iter().copied());
    let subject = operands.next().unwrap_or(call.callee);
    let expected = operands.flat_map(|it| reader.value(it)).collect();
    Assertion { expected, ..reader.claim(node, Relation::Custom(call.name.to_owned()), subject) }
}

fn equal<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    left: &'a Node<'a>,
    right: &'a Node<'a>,
) -> Assertion {
    for (one, other) in [(left, right), (right, left)] {
        let failing = match (Call::of(one), Call::of(other)) {
            (_, Some(call)) if call.name == "Err" => Some(one).zip(call.arguments.first().copied()),
            (Some(call), _) if matches!(call.name, "unwrap_err" | "expect_err") => {
                call.receiver.zip(Some(other))
            }
            _ => None,
        };
        if let Some((subject, error)) = failing {
            return raises(reader.claim(at, Relation::Raises, subject), reader.value(error), true);
        }
    }
    reader.compare(at, left, "==", right)
}

/// The claim that the subject is an `Err` of `error`, or of any error if that is empty.
pub fn raises(claim: Assertion, mut error: Vec<Token>, is_exact: bool) -> Assertion {
    // The rules take `Error` for the root of all errors, which an enum of that name is not.
    error.retain(|token| !matches!(token.text.as_str(), "Error" | "::"));
    list_alternatives(&mut error);
    let pattern = if is_exact { error.clone() } else { Vec::new() };
    if error.is_empty() {
        error.push(Token::new(TokenKind::Name, "Error", claim.line));
    }
    Assertion { relation: Relation::Raises, expected: error, pattern, ..claim }
}

fn is_variant(reader: &Reader<'_>, at: &Node<'_>, subject: &Node<'_>, variant: &str) -> Assertion {
    let expected = vec![Token::new(TokenKind::Name, variant, at.line)];
    Assertion { expected, ..reader.claim(at, Relation::Instance, subject) }
}

pub fn of_predicate<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    test: &'a Node<'a>,
    holds: bool,
) -> Option<Vec<Assertion>> {
    if nodes::macro_name(test) == Some("matches") {
        return of_matches(reader, at, test).filter(|_| holds).map(|claim| vec![claim]);
    }
    if let Some((left, operator, right)) = binary(test) {
        let gap = Call::of(left)
            .filter(|call| call.name == "abs")
            .and_then(|call| binary(call.receiver?));
        return match (operator, holds, gap) {
            ("<" | "<=", true, Some((one, "-", other))) => {
                Some(vec![reader.near(at, one, other, Some(right))])
            }
            ("==", true, _) | ("!=", false, _) => Some(vec![equal(reader, at, left, right)]),
            _ => None,
        };
    }
    let call = Call::of(test)?;
    let subject = call.receiver?;
    let claim = match (call.name, holds, call.arguments.as_slice()) {
        ("is_ok", true, []) | ("is_err", false, []) => is_variant(reader, at, subject, "Ok"),
        ("is_some", true, []) | ("is_none", false, []) => is_variant(reader, at, subject, "Some"),
        ("is_ok" | "is_err", _, []) => {
            let mut claim = raises(reader.claim(at, Relation::Raises, subject), Vec::new(), false);
            // This is what `#[should_panic]` says too.
            if Call::of(reader.values.get(subject.text).unwrap_or(&subject))
                .is_some_and(|it| it.name == "catch_unwind")
            {
                claim.subject.clear();
            }
            claim
        }
        ("is_some" | "is_none", _, []) => reader.relate_to(at, subject, Relation::Equal, "None"),
        ("is_empty", _, []) => {
            let mut claim = reader.relate_to(
                at,
                test,
                if holds { Relation::Equal } else { Relation::Above },
                "0",
            );
            if let Some(name) = claim.subject.iter_mut().rfind(|token| token.text == "is_empty") {
                "len".clone_into(&mut name.text);
            }
            claim
        }
        ("contains" | "contains_key" | "starts_with" | "ends_with", _, [part]) => reader.relate(
            at,
            subject,
            if holds { Relation::Contains } else { Relation::Lacks },
            part,
        ),
        _ => return None,
    };
    Some(vec![claim])
}

fn of_matches<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    invocation: &'a Node<'a>,
) -> Option<Assertion> {
    let arguments = nodes::arguments(invocation.parts().next_back()?);
    let [subject, pattern] = [arguments.first()?, arguments.get(1)?]
        .map(|nodes| nodes.iter().flat_map(|node| reader.tokens(node)).collect::<Vec<_>>());
    Some(of_pattern(at, subject, pattern))
}

/// The claim that the subject fits the pattern.
pub fn of_pattern(at: &Node<'_>, subject: Vec<Token>, mut pattern: Vec<Token>) -> Assertion {
    let claim = Assertion { subject, ..Assertion::failure(at) };
    let has_guard = pattern.iter().any(|token| token.text == "if");
    pattern.retain(|token| !matches!(token.text.as_str(), "ref" | "mut"));
    // A name that the pattern binds fits anything, whatever it is called.
    for position in (0..pattern.len()).filter(|_| !has_guard) {
        let ends_part = pattern
            .get(position + 1)
            .is_none_or(|next| matches!(next.text.as_str(), ")" | "," | "}" | "]"));
        let token = &mut pattern[position];
        if token.text == ".." && ends_part
            || token.is_word() && ends_part && !token.text.starts_with(char::is_uppercase)
        {
            *token = Token::new(TokenKind::Symbol, "_", token.line);
        }
    }
    let has = |text: &str| pattern.iter().any(|token| token.text == text);
    let (is_exact, has_choice) = (has_guard || !has("_") && !has("..="), has("|") && !has_guard);
    let ends_open = pattern.len() > 1 && spell(&pattern[pattern.len() - 2..]) == "|_";
    match spell(&pattern).as_str() {
        text if ends_open || matches!(text, "_" | "Ok(_)|Err(_)" | "Some(_)|None") => {
            Assertion { relation: Relation::Truthy, inert: Some(Inert::AlwaysTrue), ..claim }
        }
        "Err(_)" => raises(claim, Vec::new(), false),
        "Ok(_)" | "Some(_)" => {
            Assertion { relation: Relation::Instance, expected: pattern[..1].to_vec(), ..claim }
        }
        text => {
            let is_error = text.starts_with("Err(") && pattern.len() > 3;
            if is_error {
                let end = pattern.len() - usize::from(text.ends_with(')'));
                return raises(claim, pattern[2..end].to_vec(), is_exact);
            }
            let relation = match (has_choice, is_exact) {
                (true, _) => Relation::OneOf,
                (_, true) => Relation::Equal,
                _ => Relation::Instance,
            };
            if relation != Relation::Equal {
                list_alternatives(&mut pattern);
            }
            Assertion { relation, expected: pattern, ..claim }
        }
    }
}

/// The rules count alternatives by their commas, so those between fields must go.
fn list_alternatives(pattern: &mut Vec<Token>) {
    pattern.retain(|token| token.text != ",");
    for token in pattern.iter_mut().filter(|token| token.text == "|") {
        ",".clone_into(&mut token.text);
    }
}
