//! Reads comparisons and boolean expressions into assertions.

use std::collections::{BTreeMap, BTreeSet};

use super::{Grammar, binary, negated, tokens};
use crate::syntax::token;
use crate::syntax::{Assertion, Inert, Relation, Token, TokenKind, spell, tree::Node};

/// The value last assigned to each plain name.
pub type Values<'a> = BTreeMap<&'a str, &'a Node<'a>>;

/// What is known of names at one point of a function.
pub struct Reader<'a> {
    pub grammar: &'static Grammar,
    pub locals: BTreeSet<&'a str>,
    pub values: Values<'a>,
}

impl<'a> Reader<'a> {
    /// `constants` are the file's, of which a local may hide some.
    pub fn new(
        grammar: &'static Grammar,
        locals: BTreeSet<&'a str>,
        constants: &Values<'a>,
    ) -> Self {
        let mut values = constants.clone();
        values.retain(|name, _| !locals.contains(name));
        Self { grammar, locals, values }
    }

    pub fn tokens(&self, node: &Node<'_>) -> Vec<Token> {
        tokens::of(self.grammar, node, &self.locals)
    }

    /// The tokens of an expected value, looking through a name that stands for a fixed one.
    pub fn value(&self, node: &Node<'_>) -> Vec<Token> {
        let assigned = self.values.get(node.text).map(|value| self.tokens(value));
        let is_fixed = |value: &Vec<Token>| token::is_fixed(value, self.locals.contains(node.text));
        assigned.filter(is_fixed).unwrap_or_else(|| self.tokens(node))
    }

    /// A value that is handed to other code is an input, and may be changed by it.
    pub fn forget_inputs(&mut self, code: &Node<'_>) {
        for name in code.descendants().filter(|node| node.kind == "identifier") {
            self.values.remove(name.text);
        }
    }

    pub fn claim(&self, at: &Node<'_>, relation: Relation, subject: &Node<'_>) -> Assertion {
        Assertion { relation, subject: self.tokens(subject), ..Assertion::failure(at) }
    }

    pub fn relate(
        &self,
        at: &Node<'_>,
        subject: &Node<'_>,
        relation: Relation,
        expected: &Node<'_>,
    ) -> Assertion {
        // In a round trip, the expected value is the input, whatever that is.
        let is_input = subject.descendants().any(|node| node.text == expected.text);
        let expected = if is_input { self.tokens(expected) } else { self.value(expected) };
        let is_empty_part = relation == Relation::Contains && spell(&expected) == "\"\"";
        let inert = is_empty_part.then_some(Inert::AlwaysTrue);
        Assertion { expected, inert, ..self.claim(at, relation, subject) }
    }

    /// A claim about a constant that is not written out, such as the `None` of `assertNull`.
    pub fn relate_to(
        &self,
        at: &Node<'_>,
        subject: &Node<'_>,
        relation: Relation,
        constant: &str,
    ) -> Assertion {
        let expected = vec![Token::new(TokenKind::Literal, constant, at.line)];
        Assertion { expected, ..self.claim(at, relation, subject) }
    }

    /// The claim that two numbers are within `margin` of each other.
    pub fn near(
        &self,
        at: &Node<'_>,
        left: &Node<'_>,
        right: &Node<'_>,
        margin: Option<&Node<'_>>,
    ) -> Assertion {
        let margin = margin.and_then(|margin| spell(&self.value(margin)).parse().ok());
        let tolerances = margin.map(|margin| ("margin".to_owned(), margin)).into_iter().collect();
        let (subject, expected) =
            if self.is_reversed(left, right) { (right, left) } else { (left, right) };
        Assertion { tolerances, ..self.relate(at, subject, Relation::Near, expected) }
    }

    /// The claims made by saying that `test` is true, or false when `holds` is.
    /// The claims made by saying that `test` is true, or false when `holds` is.
    pub fn of_condition(&self, at: &Node<'_>, test: &'a Node<'a>, holds: bool) -> Vec<Assertion> {
        let relation = if holds { Relation::Truthy } else { Relation::Falsy };
        let truthiness = || self.claim(at, relation.clone(), test);
        match truth(test) {
            Some(truth) if truth == holds => {
                return vec![Assertion { inert: Some(Inert::AlwaysTrue), ..truthiness() }];
            }
            Some(_) => return vec![Assertion::failure(at)],
            None => {}
        }
        if let Some(inner) = negated(test) {
            return self.of_condition(at, inner, !holds);
        }
        if let Some(claims) = (self.grammar.predicate)(self, at, test, holds) {
            return claims;
        }
        match binary(test) {
            Some((left, operator @ ("&&" | "||"), right)) => {
                let sides = [left, right].map(|side| self.of_condition(at, side, holds));
                if (operator == "&&") == holds {
                    return sides.concat();
                }
                let is_sure = |side: &Vec<Assertion>| side.iter().all(|it| it.inert.is_some());
                let is_always_true = sides.iter().any(is_sure) || are_opposites(&sides);
                let inert = is_always_true.then_some(Inert::AlwaysTrue);
                vec![Assertion { inert, ..self.claim(at, Relation::Either, test) }]
            }
            Some((left, operator, right)) if let Some(opposite) = opposite(operator) => {
                vec![self.compare(at, left, if holds { operator } else { opposite }, right)]
            }
            _ => vec![truthiness()],
        }
    }

    /// Whether the expected value is on the left.
    fn is_reversed(&self, left: &Node<'_>, right: &Node<'_>) -> bool {
        let expectedness = |node: &Node<'_>| {
            let tokens = self.tokens(node);
            let is_wrapper = |it: &Token| self.grammar.wrappers.contains(&it.text.as_str());
            let is_named_so =
                |it: &Token| it.text.starts_with("expect") || it.text.starts_with("want");
            if tokens.iter().all(|it| !it.is_word() || is_wrapper(it)) {
                2
            } else {
                u8::from(!tokens.iter().any(|it| it.text == "(") && tokens.iter().any(is_named_so))
            }
        };
        expectedness(left) > expectedness(right)
    }

    /// The claim `left operator right`, with the expected value on either side.
    pub fn compare(
        &self,
        at: &Node<'_>,
        left: &Node<'_>,
        operator: &str,
        right: &Node<'_>,
    ) -> Assertion {
        let is_reversed = self.is_reversed(left, right);
        let relation = match (operator, is_reversed) {
            ("==" | "===", _) => Relation::Equal,
            (">", false) | ("<", true) => Relation::Above,
            (">=", false) | ("<=", true) => Relation::AtLeast,
            ("<", false) | (">", true) => Relation::Below,
            ("<=", false) | (">=", true) => Relation::AtMost,
            _ => Relation::Differs,
        };
        let (subject, expected) = if is_reversed { (right, left) } else { (left, right) };
        let mut assertion = self.relate(at, subject, relation, expected);
        // A call may give a new value each time, so `f() == f()` can fail.
        let is_itself = || {
            self.tokens(left) == self.tokens(right)
                && left.descendants().all(|node| !self.grammar.calls.contains(&node.kind))
        };
        let is_length = (self.grammar.is_length)(subject);
        let is_always_true = match assertion.relation {
            Relation::Equal | Relation::AtMost => is_itself(),
            Relation::AtLeast => is_length && expected.text == "0" || is_itself(),
            Relation::Above | Relation::Differs => is_length && expected.text == "-1",
            _ => false,
        };
        assertion.inert = is_always_true.then_some(Inert::AlwaysTrue);
        assertion
    }
}

/// The truth of an expression that does not depend on anything.
pub fn truth(node: &Node<'_>) -> Option<bool> {
    if let Some(inner) = negated(node) {
        return truth(inner).map(|inner| !inner);
    }
    let Some((left, operator, right)) = binary(node) else {
        return match node.text {
            "true" | "1" => Some(true),
            "false" | "0" | "null" | "undefined" => Some(false),
            _ => None,
        };
    };
    if matches!(operator, "&&" | "||") {
        let decisive = operator == "||";
        return match (truth(left), truth(right)) {
            (Some(side), _) | (_, Some(side)) if side == decisive => Some(decisive),
            (Some(_), Some(_)) => Some(!decisive),
            _ => None,
        };
    }
    let (left, right) = (left.text.parse::<i64>().ok()?, right.text.parse::<i64>().ok()?);
    match operator {
        "==" | "===" => Some(left == right),
        "!=" | "!==" => Some(left != right),
        "<" => Some(left < right),
        "<=" => Some(left <= right),
        ">" => Some(left > right),
        ">=" => Some(left >= right),
        _ => None,
    }
}

/// Whether one of the two must hold, as in `x || !x`.
fn are_opposites([left, right]: &[Vec<Assertion>; 2]) -> bool {
    use Relation as R;
    let ([one], [other]) = (left.as_slice(), right.as_slice()) else { return false };
    let is_opposed = |one: &Assertion, other: &Assertion| {
        matches!(
            (&one.relation, &other.relation),
            (R::Equal, R::Differs)
                | (R::Truthy, R::Falsy)
                | (R::Contains, R::Lacks)
                | (R::Above, R::AtMost)
                | (R::Below, R::AtLeast)
        )
    };
    one.subject == other.subject
        && one.expected == other.expected
        && (is_opposed(one, other) || is_opposed(other, one))
}

fn opposite(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "==" | "===" => "!=",
        "!=" | "!==" => "==",
        "<" => ">=",
        "<=" => ">",
        ">" => "<=",
        ">=" => "<",
        _ => return None,
    })
}
