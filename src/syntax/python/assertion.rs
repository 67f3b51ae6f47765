//! Reads `assert`, unittest's methods, mocks and `raises` into one form.

use std::collections::BTreeSet;

use super::{
    nodes::{self, Call, Values},
    tokens,
};
use crate::syntax::token;
use crate::syntax::{Assertion, Inert, Relation, Token, TokenKind, is_literal, spell, tree::Node};

const CHECKING_PREFIXES: &[&str] = &["assert", "check", "verify", "expect", "fnmatch_lines"];

/// What is known of names at one point of a function.
pub struct Reader<'a> {
    pub locals: BTreeSet<&'a str>,
    pub values: Values<'a>,
    /// The names that are imported from other test code, or are fixtures.
    pub test_code: BTreeSet<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn tokens(&self, node: &Node<'_>) -> Vec<Token> {
        tokens::of(node, &self.locals)
    }

    pub fn claim(&self, at: &Node<'_>, relation: Relation, subject: &Node<'_>) -> Assertion {
        Assertion { relation, subject: self.tokens(subject), ..Assertion::failure(at) }
    }

    /// The claims made by saying that `test` is true, or false when `holds` is.
    pub fn of_condition(&self, at: &Node<'_>, test: &'a Node<'a>, holds: bool) -> Vec<Assertion> {
        let plain = |relation| self.claim(at, relation, test);
        let truthiness = || plain(if holds { Relation::Truthy } else { Relation::Falsy });
        match nodes::truth(test) {
            Some(truth) if truth == holds => {
                return vec![Assertion { inert: Some(Inert::AlwaysTrue), ..truthiness() }];
            }
            Some(_) => return vec![Assertion { subject: Vec::new(), ..plain(Relation::Fails) }],
            None => {}
        }
        let parts: Vec<&Node<'_>> = test.parts().collect();
        match (test.kind, parts.as_slice()) {
            ("not_operator", [inner]) => self.of_condition(at, inner, !holds),
            ("boolean_operator", _) => {
                if test.child("operator").is_some_and(|operator| operator.text == "and") == holds {
                    parts.iter().flat_map(|side| self.of_condition(at, side, holds)).collect()
                } else {
                    vec![plain(Relation::Either)]
                }
            }
            ("comparison_operator", _) => {
                let operators = test.children.iter().filter(|child| child.field == "operators");
                let links = operators.zip(parts.iter().zip(parts.iter().skip(1)));
                let compare = |(operator, (left, right)): (&Node<'_>, (&&'a _, &&'a _))| {
                    let operator = if holds { operator.kind } else { opposite(operator.kind) };
                    self.compare(at, left, operator, right)
                };
                links.map(compare).collect()
            }
            ("call", _) if holds => vec![self.of_predicate(at, test).unwrap_or_else(truthiness)],
            _ => vec![truthiness()],
        }
    }

    fn of_predicate(&self, at: &Node<'_>, test: &'a Node<'a>) -> Option<Assertion> {
        let call = Call::of(test)?;
        match (call.name, call.positional.as_slice()) {
            ("isinstance", [value, class]) => {
                Some(self.relate(at, value, Relation::Instance, class))
            }
            ("isclose" | "allclose", [left, right, ..]) => Some(self.near(at, left, right, &call)),
            ("startswith" | "endswith", [part]) => {
                Some(self.relate(at, call.receiver()?, Relation::Contains, part))
            }
            _ => None,
        }
    }

    fn relate(
        &self,
        at: &Node<'_>,
        subject: &Node<'_>,
        relation: Relation,
        expected: &Node<'_>,
    ) -> Assertion {
        // In a round trip, the expected value is the input, whatever that is.
        let is_input = subject.descendants().any(|node| node.text == expected.text);
        let expected = if is_input { self.tokens(expected) } else { self.value(expected) };
        Assertion { expected, ..self.claim(at, relation, subject) }
    }

    /// The tokens of an expected value, looking through a name that stands for a fixed one.
    fn value(&self, node: &Node<'_>) -> Vec<Token> {
        let assigned = self.values.get(node.text).map(|value| self.tokens(value));
        let is_fixed = |value: &Vec<Token>| token::is_fixed(value, self.locals.contains(node.text));
        assigned.filter(is_fixed).unwrap_or_else(|| self.tokens(node))
    }

    fn compare(
        &self,
        at: &Node<'_>,
        left: &'a Node<'a>,
        operator: &str,
        right: &'a Node<'a>,
    ) -> Assertion {
        let approx = |node| Call::of(node).filter(|call| call.name == "approx");
        for (subject, other) in [(left, right), (right, left)] {
            if let Some(call) = approx(other).filter(|_| operator == "==")
                && let Some(expected) = call.argument(0, "expected")
            {
                return self.near(at, subject, expected, &call);
            }
        }
        // Linters ask for `isinstance` in place of this, so the two count as one claim.
        if let Some(call) = Call::of(left).filter(|call| call.callee.text == "type")
            && let ([value], "==" | "is") = (call.positional.as_slice(), operator)
        {
            return self.relate(at, value, Relation::Instance, right);
        }
        let is_reversed = is_literal(&self.tokens(left)) && !is_literal(&self.tokens(right))
            || is_template(left) && !is_template(right) && !is_literal(&self.tokens(right))
            || left.text.starts_with("expected");
        let (relation, is_swapped) = match (operator, is_reversed) {
            ("==" | "is", _) => (Relation::Equal, is_reversed),
            ("in", false) if nodes::is_sequence(right) => (Relation::OneOf, false),
            ("in", _) => (Relation::Contains, true),
            ("not in", _) => (Relation::Lacks, true),
            (">", false) | ("<", true) => (Relation::Above, is_reversed),
            (">=", false) | ("<=", true) => (Relation::AtLeast, is_reversed),
            ("<", false) | (">", true) => (Relation::Below, is_reversed),
            ("<=", false) | (">=", true) => (Relation::AtMost, is_reversed),
            _ => (Relation::Differs, is_reversed),
        };
        let (subject, expected) = if is_swapped { (right, left) } else { (left, right) };
        let mut assertion = self.relate(at, subject, relation, expected);
        let is_always_true = match assertion.relation {
            // A call may give a new value each time, so `f() == f()` can fail.
            Relation::Equal => {
                self.tokens(left) == self.tokens(right)
                    && left.descendants().all(|node| node.kind != "call")
            }
            Relation::AtLeast => subject.text.starts_with("len(") && expected.text == "0",
            Relation::Contains => spell(&assertion.expected) == "\"\"",
            _ => false,
        };
        assertion.inert = is_always_true.then_some(Inert::AlwaysTrue);
        assertion
    }

    fn near(&self, at: &Node<'_>, left: &Node<'_>, right: &Node<'_>, call: &Call<'_>) -> Assertion {
        let third = call.positional.get(2).map(|&value| match call.name {
            "assertAlmostEqual" => ("places", value),
            name if name.ends_with("almost_equal") => ("decimal", value),
            _ => ("rtol", value),
        });
        let tolerance = |(name, value): (&str, &Node<'_>)| {
            let number: f64 = spell(&self.value(value)).parse().ok()?;
            let counts_digits = matches!(name, "places" | "decimal" | "significant");
            Some((name.to_owned(), if counts_digits { 10_f64.powf(-number) } else { number }))
        };
        let tolerances = call.keywords.iter().copied().chain(third).filter_map(tolerance).collect();
        let (subject, expected) =
            if is_literal(&self.tokens(left)) { (right, left) } else { (left, right) };
        Assertion { tolerances, ..self.relate(at, subject, Relation::Near, expected) }
    }

    /// The claims of a call that stands as a statement.
    pub fn of_call(&self, node: &'a Node<'a>) -> Vec<Assertion> {
        let Some(call) = Call::of(node) else { return Vec::new() };
        if let Some(raises) = self.of_raises(node, None) {
            return vec![raises];
        }
        let name = call.name.trim_start_matches('_');
        let plain = name.to_lowercase().replace('_', "");
        let claim = plain.strip_prefix("assert").unwrap_or("?");
        let with_none = |relation, subject| Assertion {
            expected: vec![Token::new(TokenKind::Literal, "None", node.line)],
            ..self.claim(node, relation, subject)
        };
        let assertion = match (claim, call.positional.as_slice()) {
            ("true" | "", [test, ..]) => return self.of_condition(node, test, true),
            ("false", [test, ..]) => return self.of_condition(node, test, false),
            ("isnone", [subject, ..]) => with_none(Relation::Equal, subject),
            ("isnotnone", [subject, ..]) => with_none(Relation::Differs, subject),
            ("isinstance", [subject, class, ..]) => {
                self.relate(node, subject, Relation::Instance, class)
            }
            ("notisinstance", [subject, ..]) => self.claim(node, Relation::Falsy, subject),
            ("regex" | "regexpmatches", [subject, pattern, ..]) => {
                self.relate(node, subject, Relation::Contains, pattern)
            }
            (
                "almostequal" | "almostequals" | "allclose" | "arrayalmostequal",
                [left, right, ..],
            ) => self.near(node, left, right, &call),
            (_, [left, right, ..]) if let Some(operator) = operator_of(claim) => {
                self.compare(node, left, operator, right)
            }
            _ if name == "fail" && call.is_of_framework() => {
                Assertion { subject: Vec::new(), ..self.claim(node, Relation::Fails, node) }
            }
            _ => self.of_other_call(node, &call, claim),
        };
        vec![assertion]
    }

    fn of_other_call(&self, node: &Node<'_>, call: &Call<'a>, claim: &str) -> Assertion {
        let arguments = |skipped: usize| -> Vec<Token> {
            let keywords = call.keywords.iter().filter(|(name, _)| !name.ends_with("msg"));
            let positional = call.positional.iter().skip(skipped).copied();
            let all = positional.chain(keywords.map(|(_, value)| *value));
            all.flat_map(|argument| self.value(argument)).collect()
        };
        let name = call.name.trim_start_matches('_');
        let object = call.receiver().filter(|_| !call.is_of_framework());
        if let Some(mock) = object.filter(|_| name.starts_with("assert_")) {
            let relation = match claim {
                "calledwith" | "calledoncewith" | "awaitedwith" | "awaitedoncewith" => {
                    Some(Relation::Equal)
                }
                "calledonce" | "awaitedonce" | "anycall" => Some(Relation::Contains),
                "called" | "awaited" => Some(Relation::Truthy),
                "notcalled" | "notawaited" => Some(Relation::Falsy),
                _ => None,
            };
            if let Some(relation) = relation {
                return Assertion { expected: arguments(0), ..self.claim(node, relation, mock) };
            }
        }
        let root = call.callee.text.split('.').next().unwrap_or(name);
        let is_test_code =
            matches!(call.callee.text.strip_suffix(call.name), Some("self." | "cls."))
                || self.test_code.contains(root)
                    && (object.is_none() || !self.locals.contains(root));
        let is_checking = CHECKING_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        // A `check_x` that is imported from the product is code under test.
        if is_checking
            && (is_test_code || name.starts_with("assert") || name.starts_with("fnmatch"))
        {
            let relation = Relation::Custom(call.name.to_owned());
            let (subject, skipped) = match call.positional.as_slice() {
                [first, _, ..] => (*first, 1),
                _ => (call.callee, 0),
            };
            return Assertion {
                expected: arguments(skipped),
                ..self.claim(node, relation, subject)
            };
        }
        self.claim(node, Relation::Call { name: call.name.to_owned(), is_test_code }, node)
    }

    /// The claim that `block`, or else the callable among the arguments, raises or warns.
    pub fn of_raises(&self, node: &'a Node<'a>, block: Option<&Node<'_>>) -> Option<Assertion> {
        let call = Call::of(node)?;
        let plain = call.name.to_lowercase().replace('_', "");
        let claim = plain.strip_prefix("assert").unwrap_or(&plain);
        let variant = claim.strip_prefix("raises").or_else(|| claim.strip_prefix("warns"))?;
        let has_pattern = matches!(variant, "regex" | "regexp" | "message");
        let pattern =
            if has_pattern { call.positional.get(1).copied() } else { call.keyword("match") };
        let mut rest = call.positional.iter().skip(if has_pattern { 2 } else { 1 });
        let mut subject = match block {
            Some(block) => self.tokens(block),
            None => match rest.next()? {
                lambda if lambda.kind == "lambda" => self.tokens(lambda.child("body")?),
                callable => {
                    let symbol = |text| Token::new(TokenKind::Symbol, text, node.line);
                    let arguments: Vec<_> = rest.map(|argument| self.tokens(argument)).collect();
                    let arguments = arguments.join(&symbol(","));
                    [self.tokens(callable), vec![symbol("(")], arguments, vec![symbol(")")]]
                        .concat()
                }
            },
        };
        subject.retain(|token| token.kind != TokenKind::Boundary);
        Some(Assertion {
            subject,
            expected: call.positional.first().map(|error| self.tokens(error)).unwrap_or_default(),
            pattern: pattern.map(|pattern| self.value(pattern)).unwrap_or_default(),
            ..self.claim(node, Relation::Raises, node)
        })
    }
}

/// Whether it is a text with values filled in, which is what a test expects and not what it runs.
fn is_template(node: &Node<'_>) -> bool {
    let text = match Call::of(node).filter(|call| call.name == "format") {
        Some(call) => call.receiver(),
        None => node.child("left").filter(|_| node.kind == "binary_operator"),
    };
    text.is_some_and(|text| text.kind.ends_with("string"))
}

fn operator_of(claim: &str) -> Option<&'static str> {
    Some(match claim {
        "equal" | "equals" | "is" | "listequal" | "dictequal" | "setequal" | "tupleequal"
        | "sequenceequal" | "multilineequal" | "arrayequal" => "==",
        "notequal" | "notequals" | "isnot" => "!=",
        "in" => "in",
        "notin" => "not in",
        "greater" => ">",
        "greaterequal" => ">=",
        "less" => "<",
        "lessequal" => "<=",
        _ => return None,
    })
}

fn opposite(operator: &str) -> &'static str {
    match operator {
        "==" | "is" => "!=",
        "in" => "not in",
        "not in" => "in",
        ">" => "<=",
        ">=" => "<",
        "<" => ">=",
        "<=" => ">",
        _ => "==",
    }
}
