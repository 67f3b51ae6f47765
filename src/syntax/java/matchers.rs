//! What each matcher of AssertJ, Truth, Hamcrest and Mockito claims.

use super::{assertion, nodes::Call};
use crate::syntax::{Assertion, Relation, Token, TokenKind, braces::Reader, tree::Node};

/// Calls in a chain that claim nothing, and leave its subject as it is.
const SETTINGS: &[&str] = &[
    "as",
    "describedAs",
    "with",
    "overriding",
    "using",
    "ignoring",
    "inOrder",
    "named",
    "asList",
    "asString",
    "asInstanceOf",
];
/// How the names of the calls that claim something start. The others pick a part of the subject.
const CLAIMING: &[&str] = &[
    "is",
    "has",
    "contains",
    "does",
    "starts",
    "ends",
    "matches",
    "satisfies",
    "all",
    "any",
    "none",
    "are",
    "have",
    "exists",
    "returns",
    "of",
];

#[derive(Clone, Copy)]
pub struct Claim<'a, 'b> {
    pub reader: &'b Reader<'a>,
    pub at: &'b Node<'b>,
    pub subject: &'a Node<'a>,
    pub is_negated: bool,
}

impl<'a> Claim<'a, '_> {
    /// Reads the calls after `assertThat(subject)`.
    pub fn of_fluent(&self, calls: &[Call<'a>]) -> Vec<Assertion> {
        let (mut claims, mut path) = (Vec::new(), Vec::new());
        let subject_length = self.reader.tokens(self.subject).len();
        let mut margin = None;
        for call in calls {
            let starts = |prefixes: &[&str]| prefixes.iter().any(|it| call.name.starts_with(it));
            let mut found = match (call.name, &call.arguments[..]) {
                ("isWithin", [within]) => {
                    margin = Some(*within);
                    continue;
                }
                ("of", [expected]) => {
                    vec![self.reader.near(self.at, self.subject, expected, margin)]
                }
                _ if starts(SETTINGS) => continue,
                (name, arguments) if starts(CLAIMING) && !name.ends_with("That") => {
                    self.of_matcher(name, arguments)
                }
                (name, arguments) => {
                    path.extend(self.method(name, arguments));
                    continue;
                }
            };
            for claim in &mut found {
                let end = subject_length.min(claim.subject.len());
                claim.subject.splice(end..end, path.iter().cloned());
            }
            claims.extend(found);
        }
        claims
    }

    /// Reads the last argument of `assertThat(subject, matcher)`.
    pub fn of_hamcrest(&self, matcher: &'a Node<'a>) -> Vec<Assertion> {
        let Some(call) = Call::of(matcher) else { return self.of_matcher("isEqualTo", &[matcher]) };
        let name = match (call.name, &call.arguments[..]) {
            ("is", [inner]) => return self.of_wrapped(inner),
            ("not", [inner]) => return self.turned().of_wrapped(inner),
            ("allOf", all) if !self.is_negated => {
                return all.iter().flat_map(|it| self.of_hamcrest(it)).collect();
            }
            ("anyOf" | "or", _) => return vec![self.relate(Relation::Either, matcher)],
            ("anything" | "notNullValue", _) => "isNotNull",
            ("nullValue", _) => "isNull",
            ("equalTo" | "sameInstance" | "comparesEqualTo", _) => "isEqualTo",
            ("contains" | "containsInAnyOrder" | "arrayContaining", _) => "containsExactly",
            ("containsString" | "hasItem" | "hasItems" | "hasKey" | "matchesPattern", _) => {
                "contains"
            }
            ("instanceOf" | "isA" | "any", _) => "isInstanceOf",
            ("empty" | "emptyString" | "anEmptyMap" | "emptyIterable", _) => "isEmpty",
            ("greaterThan", _) => "isGreaterThan",
            ("greaterThanOrEqualTo", _) => "isAtLeast",
            ("lessThan", _) => "isLessThan",
            ("lessThanOrEqualTo", _) => "isAtMost",
            ("closeTo", _) => "isCloseTo",
            ("oneOf" | "isOneOf" | "in", _) => "isIn",
            (name, _) => name,
        };
        self.of_matcher(name, &call.arguments)
    }

    /// `is` and `not` take a matcher, or else a value, which may come from a call too.
    fn of_wrapped(&self, inner: &'a Node<'a>) -> Vec<Assertion> {
        let is_matcher = |call: Call<'_>| {
            call.receiver.is_none_or(|it| it.text.ends_with("Matchers"))
                && !matches!(call.name, "asList" | "of")
        };
        if Call::of(inner).is_some_and(is_matcher) {
            self.of_hamcrest(inner)
        } else {
            self.of_matcher("isEqualTo", &[inner])
        }
    }

    fn of_matcher(&self, name: &str, arguments: &[&'a Node<'a>]) -> Vec<Assertion> {
        let holds =
            |value: bool| self.reader.of_condition(self.at, self.subject, value != self.is_negated);
        if let Some(rest) = name.strip_prefix("isNot") {
            return self.turned().of_matcher(&format!("is{rest}"), arguments);
        }
        let claim = match (name, arguments) {
            ("isTrue" | "isFalse", []) => return holds(name == "isTrue"),
            ("isEqualTo", [value]) if matches!(value.kind, "true" | "false") => {
                return holds(value.kind == "true");
            }
            ("isNull", []) => self.is("None"),
            ("isZero", []) => self.is("0"),
            ("isOne", []) => self.is("1"),
            ("isPositive", []) => {
                self.reader.relate_to(self.at, self.subject, Relation::Above, "0")
            }
            ("isNegative", []) => {
                self.reader.relate_to(self.at, self.subject, Relation::Below, "0")
            }
            ("isEmpty", []) => self.is_empty(),
            ("isEqualTo" | "isCloseTo", [expected, margin]) if !self.is_negated => {
                let inner = Call::of(margin).and_then(|it| it.arguments.first().copied());
                self.reader.near(self.at, self.subject, expected, inner.or(Some(margin)))
            }
            (
                "isEqualTo"
                | "isSameAs"
                | "isSameInstanceAs"
                | "isEqualByComparingTo"
                | "containsExactlyElementsOf"
                | "containsExactlyElementsIn",
                [expected],
            ) => self.equals(expected),
            ("containsExactly" | "containsExactlyInAnyOrder" | "containsOnly", items) => {
                Assertion {
                    expected: self.list(items),
                    ..self.relate(Relation::Equal, self.subject)
                }
            }
            ("isIn" | "isAnyOf", items) => Assertion {
                expected: self.list(items),
                ..self.relate(Relation::OneOf, self.subject)
            },
            ("hasSize" | "hasLength", [size]) => self.of_size(self.relate(Relation::Equal, size)),
            ("isGreaterThan", [limit]) => self.compare(">", "<=", limit),
            ("isGreaterThanOrEqualTo" | "isAtLeast", [limit]) => self.compare(">=", "<", limit),
            ("isLessThan", [limit]) => self.compare("<", ">=", limit),
            ("isLessThanOrEqualTo" | "isAtMost", [limit]) => self.compare("<=", ">", limit),
            ("isBetween", [low, high]) => {
                return vec![self.compare(">=", "<", low), self.compare("<=", ">", high)];
            }
            ("isInstanceOf" | "isExactlyInstanceOf", [class]) if !self.is_negated => {
                assertion::instance(self.reader, self.at, self.subject, class)
            }
            (
                "contains" | "containsKey" | "containsKeys" | "containsAtLeast" | "startsWith"
                | "endsWith" | "matches",
                [first, ..],
            ) if first.kind != "lambda_expression" => {
                return arguments.iter().map(|part| self.contains(part)).collect();
            }
            ("doesNotContain" | "doesNotContainKey" | "containsNoneOf", _) => {
                return self.turned().of_matcher("contains", arguments);
            }
            ("hasMessage" | "hasToString" | "hasValue", [expected]) => {
                let getter = match name {
                    "hasMessage" => "getMessage",
                    "hasToString" => "toString",
                    _ => "get",
                };
                self.of_result(self.relate(Relation::Equal, expected), getter)
            }
            ("hasMessageContaining", [part]) => self.of_result(self.contains(part), "getMessage"),
            // Such as `isPresent()`, which is what the subject's own method of that name says.
            (_, []) => {
                let relation = if self.is_negated { Relation::Falsy } else { Relation::Truthy };
                self.of_result(self.reader.claim(self.at, relation, self.subject), name)
            }
            _ => self.custom(name, arguments),
        };
        vec![claim]
    }

    /// Reads `verify(subject, mode).method(arguments)`.
    pub fn of_verify(&self, mode: Option<&'a Node<'a>>, method: &Call<'a>) -> Assertion {
        let mode = mode.and_then(Call::of);
        let count = match mode.as_ref().map(|it| (it.name, &it.arguments[..])) {
            Some(("never", _)) => vec![self.literal("0")],
            Some(("times" | "atLeast" | "atMost", [count])) => self.reader.value(count),
            _ => vec![self.literal("1")],
        };
        let matchers: Vec<_> = method.arguments.iter().filter_map(|it| Call::of(it)).collect();
        let has = |is_it: fn(&str) -> bool| matchers.iter().any(|it| is_it(it.name));
        let is_never = count == [self.literal("0")];
        let relation = if has(|name| name == "capture" || name.ends_with("That")) {
            Relation::Custom("verify".to_owned())
        } else if !is_never && has(|name| name.starts_with("any") || name == "notNull")
            || mode.is_some_and(|it| it.name.starts_with("at"))
        {
            Relation::Contains
        } else {
            Relation::Equal
        };
        let plain = |&argument: &&'a Node<'a>| match Call::of(argument) {
            Some(call) if call.name == "eq" => call.arguments.first().copied().unwrap_or(argument),
            _ => argument,
        };
        let arguments: Vec<_> = method.arguments.iter().map(plain).collect();
        let expected = [count, self.list(&arguments)].concat();
        Assertion { expected, ..self.reader.claim(self.at, relation, self.subject) }
            .of_member(method.name)
    }

    pub fn equals(&self, expected: &Node<'_>) -> Assertion {
        self.compare("==", "!=", expected)
    }

    pub fn contains(&self, part: &Node<'_>) -> Assertion {
        self.relate(Relation::Contains, part)
    }

    pub fn is_empty(&self) -> Assertion {
        let relation = if self.is_negated { Relation::Above } else { Relation::Equal };
        self.of_size(self.reader.relate_to(self.at, self.subject, relation, "0"))
    }

    fn turned(&self) -> Self {
        Self { is_negated: !self.is_negated, ..*self }
    }

    fn relate(&self, positive: Relation, expected: &Node<'_>) -> Assertion {
        let relation = if self.is_negated { positive.negated() } else { positive };
        self.reader.relate(self.at, self.subject, relation, expected)
    }

    fn is(&self, constant: &str) -> Assertion {
        let relation = if self.is_negated { Relation::Differs } else { Relation::Equal };
        self.reader.relate_to(self.at, self.subject, relation, constant)
    }

    fn compare(&self, operator: &str, opposite: &str, expected: &Node<'_>) -> Assertion {
        let operator = if self.is_negated { opposite } else { operator };
        self.reader.compare(self.at, self.subject, operator, expected)
    }

    fn custom(&self, name: &str, arguments: &[&'a Node<'a>]) -> Assertion {
        // The assertions in a lambda are read in their own right.
        let values: Vec<_> =
            arguments.iter().copied().filter(|it| !it.text.contains("assert")).collect();
        let holds = self.literal(if self.is_negated { "False" } else { "True" });
        let expected = [vec![holds], self.list(&values)].concat();
        let relation = Relation::Custom(name.to_owned());
        Assertion { expected, ..self.reader.claim(self.at, relation, self.subject) }
    }

    fn of_size(&self, claim: Assertion) -> Assertion {
        self.of_result(claim, "size")
    }

    /// The same claim about `subject.name()`.
    fn of_result(&self, mut claim: Assertion, name: &str) -> Assertion {
        claim.subject.extend(self.method(name, &[]));
        claim
    }

    /// The tokens of `.name(arguments)`.
    fn method(&self, name: &str, arguments: &[&'a Node<'a>]) -> Vec<Token> {
        let name = Token::new(TokenKind::Name, name, self.at.line);
        [vec![self.symbol("."), name], self.list(arguments)].concat()
    }

    /// The values in parentheses, with commas between them.
    fn list(&self, items: &[&'a Node<'a>]) -> Vec<Token> {
        let values: Vec<_> = items.iter().map(|item| self.reader.value(item)).collect();
        [vec![self.symbol("(")], values.join(&self.symbol(",")), vec![self.symbol(")")]].concat()
    }

    fn symbol(&self, text: &str) -> Token {
        Token::new(TokenKind::Symbol, text, self.at.line)
    }

    fn literal(&self, text: &str) -> Token {
        Token::new(TokenKind::Literal, text, self.at.line)
    }
}
