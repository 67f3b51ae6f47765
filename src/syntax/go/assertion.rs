//! Reads conditions, testify and libraries like it into one form.
//!
//! A claim about an error is a claim about the call that gave it. Here the error is still the
//! subject; the reader of the body puts the call in its place.

use super::nodes::{Call, is_error};
use crate::syntax::{
    Assertion, Inert, Relation, Token, TokenKind,
    braces::{Reader, binary},
    tree::Node,
};

/// Stands for any error at all, and is known to the rules as the root of all errors.
pub const ANY_ERROR: &str = "Error";

pub fn of_predicate<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    test: &'a Node<'a>,
    holds: bool,
) -> Option<Vec<Assertion>> {
    if let Some((left, operator, right)) = binary(test) {
        if matches!((operator, holds), ("==", true) | ("!=", false))
            && let Some(claims) = by_row(reader, at, left, right)
        {
            return Some(claims);
        }
        return of_comparison(reader, at, (left, operator, right), holds).map(|it| vec![it]);
    }
    let call = Call::of(test)?;
    let claim = match (call.name, call.arguments.as_slice(), call.receiver) {
        ("Is" | "As", [error, target], _) if holds => raises(reader, at, error, target),
        ("DeepEqual" | "Equal" | "EqualFunc", [left, right, ..], _) => {
            equal(reader, at, left, right, holds)
        }
        ("Equal" | "Equals", [right], Some(left)) => equal(reader, at, left, right, holds),
        ("Contains" | "HasPrefix" | "HasSuffix", [whole, part], _) => {
            contains(reader, at, whole, part, holds)
        }
        _ => return None,
    };
    Some(vec![claim])
}

fn of_comparison<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    (left, operator, right): (&'a Node<'a>, &str, &'a Node<'a>),
    holds: bool,
) -> Option<Assertion> {
    let call = Call::of(reader.values.get(left.text).copied().unwrap_or(left));
    let called = call.as_ref().map(|call| (call.name, call.arguments.as_slice()));
    let is_equality = (operator == "==") == holds;
    match (called, operator, right.text) {
        (Some(("Diff", [one, other, ..])), "==" | "!=", "\"\"")
        | (Some(("Compare", [one, other])), "==" | "!=", "0") => {
            Some(equal(reader, at, one, other, is_equality))
        }
        (Some(("Abs", [gap])), "<" | "<=" | ">" | ">=", _)
            if operator.starts_with('<') == holds =>
        {
            let (one, _, other) = binary(gap).filter(|(_, sign, _)| *sign == "-")?;
            Some(reader.near(at, one, other, Some(right)))
        }
        (_, "==" | "!=", _) if is_error(left.text) || message_owner(left).is_some() => {
            Some(equal(reader, at, left, right, is_equality))
        }
        _ => None,
    }
}

/// `(err != nil) == row.wantErr` expects an error of some rows, and none of the others.
fn by_row<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    one: &'a Node<'a>,
    other: &'a Node<'a>,
) -> Option<Vec<Assertion>> {
    let is_nil_test =
        |(error, _, nil): &(&Node<'_>, &str, &Node<'_>)| is_error(error.text) && nil.text == "nil";
    let (error, ..) = [one, other].into_iter().filter_map(binary).find(is_nil_test)?;
    Some(vec![outcome(reader, at, error, false), outcome(reader, at, error, true)])
}

/// The `err` of `err.Error()`.
fn message_owner<'a>(node: &'a Node<'a>) -> Option<&'a Node<'a>> {
    Call::of(node).filter(|call| call.name == "Error" && call.arguments.is_empty())?.receiver
}

fn equal<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    left: &'a Node<'a>,
    right: &'a Node<'a>,
    holds: bool,
) -> Assertion {
    for (one, other) in [(left, right), (right, left)] {
        match message_owner(one) {
            Some(error) if holds => return says(reader, at, error, other),
            None if is_error(one.text) && other.text == "nil" => {
                return outcome(reader, at, one, holds);
            }
            None if is_error(one.text) && holds && one.text != other.text => {
                return raises(reader, at, one, other);
            }
            _ => {}
        }
    }
    reader.compare(at, left, if holds { "==" } else { "!=" }, right)
}

fn contains<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    whole: &'a Node<'a>,
    part: &Node<'_>,
    holds: bool,
) -> Assertion {
    match message_owner(whole) {
        Some(error) if holds => says(reader, at, error, part),
        _ => {
            reader.relate(at, whole, if holds { Relation::Contains } else { Relation::Lacks }, part)
        }
    }
}

/// The claim that there is no error, or that there is some.
fn outcome(reader: &Reader<'_>, at: &Node<'_>, error: &Node<'_>, succeeds: bool) -> Assertion {
    if succeeds {
        let inert = (error.text == "nil").then_some(Inert::AlwaysTrue);
        return Assertion { inert, ..reader.claim(at, Relation::Succeeds, error) };
    }
    let expected = vec![Token::new(TokenKind::Name, ANY_ERROR, at.line)];
    Assertion { expected, ..reader.claim(at, Relation::Raises, error) }
}

fn says(reader: &Reader<'_>, at: &Node<'_>, error: &Node<'_>, message: &Node<'_>) -> Assertion {
    Assertion { pattern: reader.value(message), ..outcome(reader, at, error, false) }
}

/// Naming the very error pins its message too.
fn raises(reader: &Reader<'_>, at: &Node<'_>, error: &Node<'_>, target: &Node<'_>) -> Assertion {
    let expected = reader.tokens(target);
    Assertion { pattern: expected.clone(), expected, ..reader.claim(at, Relation::Raises, error) }
}

/// The claims of a function such as testify's `Equal`, given its arguments without `t`.
pub fn of_library<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    name: &str,
    arguments: &[&'a Node<'a>],
) -> Option<Vec<Assertion>> {
    use Relation as R;
    let name = name.strip_suffix('f').filter(|_| !name.ends_with("Of")).unwrap_or(name);
    let claim = match (name, arguments) {
        // The style of gocheck and quicktest: `c.Assert(got, Equals, want)`.
        ("Assert" | "Check", [got, checker, rest @ ..])
            if let Some(claims) = of_checker(reader, at, got, checker, rest) =>
        {
            return Some(claims);
        }
        ("True" | "Assert" | "Check", [test, ..]) => {
            return Some(reader.of_condition(at, test, true));
        }
        ("Equal", [one, other, ..]) if let Some(claims) = by_row(reader, at, one, other) => {
            return Some(claims);
        }
        ("False", [test, ..]) => return Some(reader.of_condition(at, test, false)),
        (
            "Equal"
            | "Equals"
            | "EqualValues"
            | "Exactly"
            | "Same"
            | "DeepEqual"
            | "DeepEquals"
            | "JSONEq"
            | "YAMLEq"
            | "ElementsMatch"
            | "EqualExportedValues",
            [expected, actual, ..],
        ) => equal(reader, at, actual, expected, true),
        ("NotEqual" | "NotEqualValues" | "NotSame", [expected, actual, ..]) => {
            equal(reader, at, actual, expected, false)
        }
        ("NoError" | "NilError" | "NoErr", [error, ..]) => outcome(reader, at, error, true),
        ("Error", [error, ..]) => outcome(reader, at, error, false),
        ("ErrorIs" | "ErrorAs", [error, target, ..]) => raises(reader, at, error, target),
        ("EqualError" | "ErrorContains" | "ErrorMatches", [error, message, ..]) => {
            says(reader, at, error, message)
        }
        ("Nil" | "IsNil", [error, ..]) if is_error(error.text) => outcome(reader, at, error, true),
        ("NotNil", [error, ..]) if is_error(error.text) => outcome(reader, at, error, false),
        ("Nil" | "IsNil", [subject, ..]) => reader.relate_to(at, subject, R::Equal, "None"),
        ("NotNil", [subject, ..]) => reader.relate_to(at, subject, R::Differs, "None"),
        ("Empty" | "Zero", [subject, ..]) => reader.claim(at, R::Falsy, subject),
        ("NotEmpty" | "NotZero", [subject, ..]) => reader.relate_to(at, subject, R::Differs, "0"),
        ("Positive", [subject, ..]) => reader.relate_to(at, subject, R::Above, "0"),
        ("Negative", [subject, ..]) => reader.relate_to(at, subject, R::Below, "0"),
        ("Len" | "HasLen", [subject, length, ..]) => length_is(reader, at, subject, length),
        ("Contains" | "Subset", [whole, part, ..]) | ("Regexp", [part, whole, ..]) => {
            contains(reader, at, whole, part, true)
        }
        ("NotContains", [whole, part, ..]) => contains(reader, at, whole, part, false),
        ("Greater", [left, right, ..]) => reader.compare(at, left, ">", right),
        ("GreaterOrEqual", [left, right, ..]) => reader.compare(at, left, ">=", right),
        ("Less", [left, right, ..]) => reader.compare(at, left, "<", right),
        ("LessOrEqual", [left, right, ..]) => reader.compare(at, left, "<=", right),
        ("InDelta" | "InEpsilon" | "WithinDuration", [expected, actual, margin, ..]) => {
            reader.near(at, actual, expected, Some(margin))
        }
        ("IsType" | "Implements", [class, subject, ..]) => {
            reader.relate(at, subject, R::Instance, class)
        }
        ("Panics", [code, ..]) => outcome(reader, at, code, false),
        ("PanicsWithValue" | "PanicsWithError", [message, code, ..]) => {
            says(reader, at, code, message)
        }
        ("Fail" | "FailNow", _) => Assertion::failure(at),
        _ => return None,
    };
    Some(vec![claim])
}

fn of_checker<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    got: &'a Node<'a>,
    checker: &Node<'_>,
    rest: &[&'a Node<'a>],
) -> Option<Vec<Assertion>> {
    of_library(reader, at, checker.child("field").unwrap_or(checker).text, &[&[got], rest].concat())
}

/// Spelled as the comparison with `len` that it replaces.
fn length_is(
    reader: &Reader<'_>,
    at: &Node<'_>,
    subject: &Node<'_>,
    length: &Node<'_>,
) -> Assertion {
    let mut claim = reader.relate(at, subject, Relation::Equal, length);
    let token = |kind, text| Token::new(kind, text, at.line);
    claim.subject.splice(..0, [token(TokenKind::Name, "len"), token(TokenKind::Symbol, "(")]);
    claim.subject.push(token(TokenKind::Symbol, ")"));
    claim
}

/// The claim of Gomega's `Expect(got).To(Equal(want))`.
pub fn of_matcher<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    call: &Call<'a>,
) -> Option<Vec<Assertion>> {
    let start =
        Call::of(call.receiver?).filter(|it| matches!(it.name, "Expect" | "Eventually" | "Ω"))?;
    let (got, matcher) = (*start.arguments.first()?, Call::of(call.arguments.first()?)?);
    let holds = !call.name.contains("Not");
    let claim = match (matcher.name, matcher.arguments.as_slice()) {
        ("Equal" | "BeEquivalentTo", [want]) => equal(reader, at, got, want, holds),
        ("BeTrue", []) => return Some(reader.of_condition(at, got, holds)),
        ("BeFalse", []) => return Some(reader.of_condition(at, got, !holds)),
        ("Succeed", []) => outcome(reader, at, got, holds),
        ("HaveOccurred", []) => outcome(reader, at, got, !holds),
        ("BeNil", []) => {
            return of_library(reader, at, if holds { "Nil" } else { "NotNil" }, &[got]);
        }
        ("ContainSubstring" | "ContainElement", [part]) => contains(reader, at, got, part, holds),
        ("HaveLen", [length]) if holds => length_is(reader, at, got, length),
        _ => {
            reader.relate(at, got, Relation::Custom(call.name.to_owned()), call.arguments.first()?)
        }
    };
    Some(vec![claim])
}
