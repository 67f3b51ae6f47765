//! Reads the assertions of JUnit and Mockito, and finds the subjects of the fluent ones.

use super::{
    matchers::Claim,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Relation, Token, TokenKind,
    braces::{Reader, binary},
    text,
    tree::Node,
};

/// Where an assertion takes its message, which is all that tells one of three strings from the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MessagePlace {
    /// JUnit 3 and 4.
    First,
    Last,
}

impl MessagePlace {
    pub fn of(root: &Node<'_>) -> Self {
        let imports = || root.parts().filter(|it| it.kind == "import_declaration");
        let has = |name| imports().any(|it| it.text.contains(name));
        let is_old = has("org.junit.Assert") || has("junit.framework") || has("org.junit.*");
        if is_old && !has("jupiter.api.Assertions") { Self::First } else { Self::Last }
    }

    /// The arguments without the message, of an assertion that needs `count` of them.
    fn strip<'a, 'b>(self, arguments: &'b [&'a Node<'a>], count: usize) -> &'b [&'a Node<'a>] {
        let (Some((first, rest)), Some((last, start))) =
            (arguments.split_first(), arguments.split_last())
        else {
            return arguments;
        };
        match (is_message(first), is_message(last), self) {
            _ if arguments.len() <= count => arguments,
            (true, false, Self::Last)
                if last.kind == "identifier" && count == 2 && !is_margin(last) =>
            {
                start
            }
            (true, false, _) | (true, true, Self::First) => rest,
            (_, true, _) => start,
            _ if count == 2 && arguments.len() == 3 && is_margin(last) => arguments,
            (.., Self::First) => rest,
            (.., Self::Last) => start,
        }
    }
}

fn is_message(node: &Node<'_>) -> bool {
    let name = node.text.to_lowercase();
    matches!(node.kind, "string_literal" | "lambda_expression")
        || node.kind == "identifier"
            && ["msg", "message", "reason", "description"].contains(&name.as_str())
        || name.starts_with("string.format(")
        || binary(node).is_some_and(|(left, sign, right)| {
            sign == "+" && (is_message(right) || is_message(left))
        })
}

fn is_margin(node: &Node<'_>) -> bool {
    let name = node.text.to_lowercase();
    node.kind.ends_with("point_literal")
        || node.kind.ends_with("integer_literal")
        || ["delta", "eps", "tol", "precision", "margin", "accuracy"]
            .iter()
            .any(|it| name.contains(it))
}

pub fn is_failure(call: &Call<'_>) -> bool {
    matches!(call.name, "fail" | "failBecauseExceptionWasNotThrown" | "shouldHaveThrown")
        && call.receiver.is_none_or(|it| it.text.contains("Assert"))
}

/// The claims of an expression, if it is an assertion of a known framework.
pub fn of_call<'a>(
    reader: &Reader<'a>,
    at: &'a Node<'a>,
    place: MessagePlace,
) -> Option<Vec<Assertion>> {
    let chain = Call::chain(at);
    let (first, rest) = chain.split_first()?;
    let claim = |subject| Claim { reader, at, subject, is_negated: false };
    let subject = first.arguments.first().copied();
    match (first.name, &first.arguments[..]) {
        ("assertThat" | "checkThat", [.., subject, matcher]) => {
            Some(claim(subject).of_hamcrest(matcher))
        }
        ("verify", [mock, mode @ ..]) if let [method] = rest => {
            Some(vec![claim(mock).of_verify(mode.first().copied(), method)])
        }
        ("then", [mock])
            if let [should, method] = rest
                && should.name == "should" =>
        {
            Some(vec![claim(mock).of_verify(should.arguments.first().copied(), method)])
        }
        ("assertThat" | "then", [subject]) => Some(claim(subject).of_fluent(rest)),
        ("assertThatThrownBy" | "assertThatCode", [code, ..]) => {
            Some(vec![thrown(reader, at, code, None, rest)])
        }
        (name, _) if let Some(by) = rest.iter().find(|it| it.name == "isThrownBy") => {
            let mut claim = thrown(reader, at, by.arguments.first()?, subject, rest);
            if name == "assertThatNoException" {
                claim.relation = Relation::Differs;
            } else if subject.is_none() {
                claim.expected = vec![Token::new(
                    TokenKind::Name,
                    name.trim_start_matches("assertThat"),
                    at.line,
                )];
            }
            Some(vec![claim])
        }
        ("assertWithMessage" | "assert_" | "assertAbout" | "that", _) => {
            let that = chain.iter().position(|it| it.name == "that")?;
            Some(claim(chain[that].arguments.first()?).of_fluent(&chain[that + 1..]))
        }
        _ if chain.iter().any(|it| it.name == "andExpect") => Some(of_request(reader, &chain)),
        _ if is_failure(first) => Some(vec![Assertion::failure(at)]),
        _ => of_junit(reader, first, place),
    }
}

fn of_junit<'a>(
    reader: &Reader<'a>,
    call: &Call<'a>,
    place: MessagePlace,
) -> Option<Vec<Assertion>> {
    let at = call.node;
    let name = call.name.strip_prefix("assert")?;
    let place = match call.receiver.map(nodes::simple_name) {
        Some("Assertions") => MessagePlace::Last,
        _ => place,
    };
    let arguments = |count| place.strip(&call.arguments, count);
    let code = || {
        call.arguments.iter().find(|it| it.kind != "class_literal" && it.kind != "string_literal")
    };
    let claim = match name {
        "True" | "False" => {
            let test = arguments(1).first()?;
            let test = test.child("body").unwrap_or(test);
            return Some(reader.of_condition(at, test, name == "True"));
        }
        "Null" => reader.relate_to(at, arguments(1).first()?, Relation::Equal, "None"),
        "NotNull" => reader.relate_to(at, arguments(1).first()?, Relation::Differs, "None"),
        "Equals" | "Same" | "ArrayEquals" | "IterableEquals" | "LinesMatch" => match arguments(2) {
            [expected, actual] => reader.compare(at, actual, "==", expected),
            [expected, actual, margin, ..] => reader.near(at, actual, expected, Some(margin)),
            _ => return None,
        },
        "NotEquals" | "NotSame" => {
            let [expected, actual, ..] = arguments(2) else { return None };
            reader.compare(at, actual, "!=", expected)
        }
        "InstanceOf" => {
            let [class, value, ..] = call.arguments[..] else { return None };
            instance(reader, at, value, class)
        }
        "Throws" | "ThrowsExactly" => {
            let is_first = call.arguments.first().is_some_and(|it| !is_message(it));
            let [class, code, ..] = call.arguments.get(usize::from(!is_first)..)? else {
                return None;
            };
            raises(reader, at, code, Some(class))
        }
        "DoesNotThrow" => {
            Assertion { relation: Relation::Differs, ..raises(reader, at, code()?, None) }
        }
        // These only run the lambdas that they are given.
        "All" | "Timeout" | "TimeoutPreemptively" | "Softly" => return Some(Vec::new()),
        _ => return None,
    };
    Some(vec![claim])
}

/// The claim that `code`, a statement or a lambda, throws an error of this class.
pub fn raises(
    reader: &Reader<'_>,
    at: &Node<'_>,
    code: &Node<'_>,
    class: Option<&Node<'_>>,
) -> Assertion {
    let body = code.child("body").filter(|_| code.kind == "lambda_expression");
    let mut claim = reader.claim(at, Relation::Raises, body.unwrap_or(code));
    claim.subject.retain(|it| it.kind != TokenKind::Boundary && it.text != ";");
    if let Some(variable) = class.filter(|it| it.kind == "identifier") {
        return Assertion { expected: reader.tokens(variable), ..claim };
    }
    let name = class.map_or("Throwable", nodes::simple_name);
    Assertion { expected: vec![Token::new(TokenKind::Name, name, at.line)], ..claim }
}

pub fn instance(
    reader: &Reader<'_>,
    at: &Node<'_>,
    value: &Node<'_>,
    class: &Node<'_>,
) -> Assertion {
    let expected = vec![Token::new(TokenKind::Name, nodes::simple_name(class), at.line)];
    Assertion { expected, ..reader.claim(at, Relation::Instance, value) }
}

/// Reads what AssertJ says of an error, as one claim.
fn thrown<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    code: &Node<'_>,
    class: Option<&'a Node<'a>>,
    details: &[Call<'a>],
) -> Assertion {
    let given = |is_it: fn(&str) -> bool| {
        details
            .iter()
            .filter(move |it| is_it(it.name))
            .filter_map(|it| it.arguments.first().copied())
    };
    let class = class
        .or_else(|| given(|name| name.starts_with("is") && name.ends_with("InstanceOf")).next());
    let mut claim = raises(reader, at, code, class);
    claim.pattern = given(|name| name.contains("Message") && !name.contains("Fail"))
        .flat_map(|it| reader.value(it))
        .collect();
    if details.iter().any(|it| it.name == "doesNotThrowAnyException") {
        claim.relation = Relation::Differs;
    }
    claim
}

/// Reads Spring's `mvc.perform(...).andExpect(status().isOk())`.
fn of_request<'a>(reader: &Reader<'a>, chain: &[Call<'a>]) -> Vec<Assertion> {
    let matchers =
        chain.iter().filter(|it| it.name.starts_with("andExpect")).flat_map(|it| &it.arguments);
    let read = |&matcher: &&'a Node<'a>| {
        let call = Call::of(matcher)?;
        let subject = call.receiver.or(call.arguments.first().copied())?;
        let relation = if matches!(call.name, "exists" | "isNotEmpty") {
            Relation::Differs
        } else {
            Relation::Equal
        };
        Some(match call.arguments.last() {
            Some(value) => reader.relate(matcher, subject, relation, value),
            None => reader.relate_to(matcher, subject, relation, call.name),
        })
    };
    matchers.filter_map(read).collect()
}

/// Reads the conditions that say the same as a matcher does.
pub fn of_predicate<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    test: &'a Node<'a>,
    holds: bool,
) -> Option<Vec<Assertion>> {
    if test.kind == "instanceof_expression" && holds {
        return Some(vec![instance(reader, at, test.child("left")?, test.child("right")?)]);
    }
    let call = Call::of(test)?;
    let claim = |subject| Claim { reader, at, subject, is_negated: !holds };
    let is_static = call.receiver.is_some_and(|it| text::mentions("Objects Arrays", it.text));
    Some(vec![match (call.name, &call.arguments[..]) {
        ("equals" | "deepEquals", [left, right]) if is_static => claim(left).equals(right),
        ("equals", [other]) => claim(call.receiver?).equals(other),
        ("contains" | "containsKey" | "startsWith" | "endsWith" | "matches", [part]) => {
            claim(call.receiver?).contains(part)
        }
        ("isEmpty", []) => claim(call.receiver?).is_empty(),
        _ => return None,
    }])
}
