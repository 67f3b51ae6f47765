//! What each matcher of Jest, Vitest, Jasmine and chai claims.

use super::nodes::{self, Chain};
use crate::syntax::{
    Assertion, Inert, Relation, Token, TokenKind,
    braces::{Reader, binary, negated},
    is_literal, spell,
    tree::Node,
};

/// How many digits `toBeCloseTo` compares unless it is told.
const DEFAULT_DIGITS: f64 = 2.0;

/// A matcher's subject and arguments.
#[derive(Clone, Copy)]
pub struct Claim<'a, 'b> {
    pub reader: &'b Reader<'a>,
    pub at: &'a Node<'a>,
    pub subject: &'a Node<'a>,
    pub is_negated: bool,
    pub arguments: &'b [&'a Node<'a>],
}

impl<'a> Claim<'a, '_> {
    /// `matcher` is in lower case, and without Jest's `to`.
    pub fn of(&self, matcher: &str) -> Vec<Assertion> {
        let claim = Self { subject: nodes::unwrap(self.subject), ..*self };
        let argument = self.arguments.first().map(|it| nodes::unwrap(it));
        let name = matcher.strip_prefix("be").filter(|it| *it != "low").unwrap_or(matcher);
        let name = name.trim_start_matches("have").trim_start_matches("been");
        let mut claims = match (name, argument) {
            ("ok" | "truthy", _) => claim.holds(true),
            ("falsy", _) => claim.holds(false),
            ("noerror", _) => vec![claim.turned().is("Error")],
            ("true" | "false", _) => claim.is_boolean(name == "true"),
            (
                "" | "equal" | "equals" | "eq" | "eql" | "eqls" | "strictequal" | "exactly"
                | "members" | "become",
                Some(expected),
            ) => claim.equals(expected),
            (_, None) => vec![claim.of_property(name)],
            (_, Some(expected)) => vec![claim.of_method(name, expected)],
        };
        let is_sure = |it: &&mut Assertion| {
            is_literal(&it.subject) && !it.expected.iter().any(Token::is_word)
        };
        // A claim that names nothing holds, or the test would never have passed.
        for constant in claims.iter_mut().filter(is_sure) {
            constant.inert = Some(Inert::AlwaysTrue);
        }
        claims
    }

    fn holds(&self, is_true: bool) -> Vec<Assertion> {
        self.reader.of_condition(self.at, self.subject, is_true != self.is_negated)
    }

    fn is_boolean(&self, value: bool) -> Vec<Assertion> {
        let claims = self.holds(value);
        let is_opaque =
            claims.iter().any(|it| matches!(it.relation, Relation::Truthy | Relation::Falsy));
        if is_opaque && negated(self.subject).is_none() && binary(self.subject).is_none() {
            return vec![self.is(if value { "True" } else { "False" })];
        }
        claims
    }

    fn equals(&self, expected: &'a Node<'a>) -> Vec<Assertion> {
        if matches!(expected.kind, "true" | "false") {
            return self.is_boolean(expected.kind == "true");
        }
        let chain = Chain::of(expected);
        let inner = chain.arguments().first().copied();
        let claim = match (is_asymmetric(expected).then(|| chain.name()), inner) {
            (Some("anything"), _) => self.turned().is("None"),
            (Some("any"), Some(class)) => self.relate(Relation::Instance, class),
            (Some(_), Some(part)) => self.contains(part),
            _ if expected.descendants().any(is_asymmetric) => self.contains(expected),
            _ if let Some(value) = self.subject.child("argument")
                && self.subject.text.starts_with("typeof") =>
            {
                Self { subject: value, ..*self }.relate(Relation::Instance, expected)
            }
            _ => self.compare("==", "!=", expected),
        };
        vec![claim]
    }

    /// A matcher that has no argument.
    fn of_property(&self, name: &str) -> Assertion {
        let calls = |claim: Assertion| claim.of_member("callCount");
        match name {
            "null" => self.is("None"),
            "undefined" => self.is("undefined"),
            "defined" => self.turned().is("undefined"),
            "exist" => self.turned().is("None"),
            "nan" => self.is("NaN"),
            "empty" if self.is_negated => self
                .reader
                .relate_to(self.at, self.subject, Relation::Above, "0")
                .of_member("length"),
            "empty" => self.is("0").of_member("length"),
            "called" if self.is_negated => calls(self.turned().is("0")),
            "called" => calls(self.reader.claim(self.at, Relation::Truthy, self.subject)),
            "calledonce" => calls(self.is("1")),
            "calledtwice" => calls(self.is("2")),
            _ if is_throwing(name) => self.throws(),
            _ if name.ends_with("snapshot") => self.matches_snapshot(),
            _ => self.custom(name),
        }
    }

    fn of_method(&self, name: &str, expected: &'a Node<'a>) -> Assertion {
        match name {
            "greaterthan" | "above" | "gt" => self.compare(">", "<=", expected),
            "greaterthanorequal" | "least" | "gte" => self.compare(">=", "<", expected),
            "lessthan" | "below" | "lt" => self.compare("<", ">=", expected),
            "lessthanorequal" | "most" | "lte" => self.compare("<=", ">", expected),
            "closeto" | "approximately" if !self.is_negated => self.is_near(expected),
            "contain" | "contains" | "include" | "includes" | "containequal" | "containeql"
            | "match" | "matches" | "matchobject" | "string" => self.contains(expected),
            "instanceof" | "typeof" | "a" | "an" => self.relate(Relation::Instance, expected),
            "oneof" => self.relate(Relation::OneOf, expected),
            "length" | "lengthof" => self.relate(Relation::Equal, expected).of_member("length"),
            "calledtimes" | "callcount" => {
                self.relate(Relation::Equal, expected).of_member("callCount")
            }
            "property" => match (nodes::string(expected), self.arguments.get(1)) {
                (Some(path), Some(value)) => {
                    path.split('.').fold(self.relate(Relation::Equal, value), Assertion::of_member)
                }
                (None, Some(_)) => self.custom(name),
                (_, None) => self.contains(expected),
            },
            _ if name.contains("called") && name.contains("with") => {
                let is_partial =
                    self.arguments.iter().flat_map(|it| it.descendants()).any(is_asymmetric);
                let relation = if is_partial { Relation::Contains } else { Relation::Equal };
                Assertion { expected: self.all_arguments(), ..self.relate(relation, expected) }
            }
            _ if is_throwing(name) => self.throws(),
            _ if name.ends_with("snapshot") && !name.contains("inline") => self.matches_snapshot(),
            "matchinlinesnapshot" => Assertion {
                expected: self
                    .arguments
                    .last()
                    .map(|it| pattern(self.reader, it))
                    .unwrap_or_default(),
                ..self.relate(Relation::Equal, expected)
            },
            _ => self.custom(name),
        }
    }

    fn turned(&self) -> Self {
        Self { is_negated: !self.is_negated, ..*self }
    }

    fn relation(&self, positive: Relation) -> Relation {
        if self.is_negated { positive.negated() } else { positive }
    }

    fn relate(&self, relation: Relation, expected: &Node<'_>) -> Assertion {
        self.reader.relate(self.at, self.subject, self.relation(relation), expected)
    }

    fn is(&self, constant: &str) -> Assertion {
        self.reader.relate_to(self.at, self.subject, self.relation(Relation::Equal), constant)
    }

    fn compare(&self, operator: &str, opposite: &str, expected: &Node<'_>) -> Assertion {
        let operator = if self.is_negated { opposite } else { operator };
        self.reader.compare(self.at, self.subject, operator, expected)
    }

    fn contains(&self, part: &Node<'_>) -> Assertion {
        let mut claim = self.relate(Relation::Contains, part);
        if part.kind == "regex" {
            claim.expected = pattern(self.reader, part);
        }
        let is_anything = matches!(spell(&claim.expected).as_str(), "\".*\"" | "{}");
        claim.inert =
            claim.inert.or((is_anything && !self.is_negated).then_some(Inert::AlwaysTrue));
        claim
    }

    fn is_near(&self, expected: &Node<'_>) -> Assertion {
        let margin = self.arguments.get(1).copied();
        let mut claim = self.reader.near(self.at, self.subject, expected, margin);
        // Jest counts digits where chai takes the margin itself.
        if self.at.text.contains("toBeCloseTo") {
            if margin.is_none() {
                claim.tolerances.push(("margin".to_owned(), DEFAULT_DIGITS));
            }
            claim.tolerances.iter_mut().for_each(|(_, it)| *it = 10_f64.powf(-*it) / 2.0);
        }
        claim
    }

    /// The value is in another file, so the claim has only a name for it.
    fn matches_snapshot(&self) -> Assertion {
        let expected = vec![Token::new(TokenKind::Name, "snapshot", self.at.line)];
        Assertion { expected, ..self.reader.claim(self.at, Relation::Equal, self.subject) }
    }

    fn throws(&self) -> Assertion {
        let code = self.subject.child("body").filter(|_| nodes::is_function(self.subject));
        let relation = self.relation(Relation::Raises);
        let mut claim = self.reader.claim(self.at, relation, code.unwrap_or(self.subject));
        claim.subject.retain(|it| {
            it.kind != TokenKind::Boundary && !matches!(it.text.as_str(), "await" | "return")
        });
        claim.expected = vec![Token::new(TokenKind::Name, "Error", self.at.line)];
        let is_class = |it: &Node<'_>| {
            let name = Chain::of(it).name();
            name.starts_with(char::is_uppercase)
                && name.contains(char::is_lowercase)
                && it.kind != "call_expression"
        };
        for &argument in self.arguments.iter().filter(|_| !self.is_negated) {
            let (class, message) = match argument.kind {
                "new_expression" => (
                    argument.child("constructor"),
                    argument.child("arguments").and_then(|it| it.parts().next()),
                ),
                "object"
                    if argument.parts().all(|it| {
                        ["instanceOf", "name", "message"].iter().any(|key| it.text.starts_with(key))
                    }) =>
                {
                    let class = nodes::property(argument, "instanceOf")
                        .or(nodes::property(argument, "name"));
                    (class, nodes::property(argument, "message"))
                }
                _ if is_class(argument) => (Some(argument), None),
                _ => (None, Some(argument)),
            };
            if let Some(class) = class {
                let name = nodes::string(class)
                    .map(|it| vec![Token::new(TokenKind::Name, it, class.line)]);
                claim.expected = name.unwrap_or_else(|| self.reader.tokens(class));
            }
            if let Some(message) = message {
                claim.pattern = pattern(self.reader, message);
            }
        }
        claim
    }

    fn all_arguments(&self) -> Vec<Token> {
        self.arguments.iter().flat_map(|argument| self.reader.value(argument)).collect()
    }

    /// A matcher of a plugin or of the project. Whether it must hold is part of what is expected.
    fn custom(&self, name: &str) -> Assertion {
        let holds = if self.is_negated { "False" } else { "True" };
        let mut expected = vec![Token::new(TokenKind::Literal, holds, self.at.line)];
        expected.extend(self.all_arguments());
        let relation = Relation::Custom(name.to_owned());
        Assertion { expected, ..self.reader.claim(self.at, relation, self.subject) }
    }
}

/// A text to look for, be it written as a string, a regular expression or an indented snapshot.
pub fn pattern(reader: &Reader<'_>, node: &Node<'_>) -> Vec<Token> {
    let is_fixed = node.parts().all(|it| it.kind != "template_substitution");
    let text = match (node.child("pattern"), nodes::string(node)) {
        (Some(pattern), _) if node.kind == "regex" => pattern.text.to_owned(),
        (_, Some(text)) if is_fixed => {
            text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n")
        }
        _ => return reader.value(node),
    };
    vec![Token::new(TokenKind::Literal, format!("\"{text}\""), node.line)]
}

fn is_throwing(matcher: &str) -> bool {
    matcher.starts_with("throw") || matcher.starts_with("rejected")
}

/// Whether the node is a matcher that stands in for a value, such as `expect.any(Number)`.
fn is_asymmetric(node: &Node<'_>) -> bool {
    let owner = node.child("function").and_then(|callee| callee.child("object"));
    owner.is_some_and(|it| matches!(it.text, "expect" | "jasmine" | "sinon.match"))
}
