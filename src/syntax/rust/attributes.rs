//! The attributes that make a function a test, or keep it from running.

use std::collections::BTreeSet;

use super::{RUST, nodes};
use crate::syntax::{Skip, Token, atoms, braces::tokens, spell, tree::Node};

const TEST_MARKS: &[&str] = &[
    "test",
    "rstest",
    "test_case",
    "test_matrix",
    "quickcheck",
    "proptest",
    "parameterized",
    "apply",
];
/// By convention, no build sets these.
const NEVER_SET: &[&str] = &["false", "never", "ignore", "disabled", "skip", "none"];

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pub node: &'a Node<'a>,
    pub path: &'a str,
    /// The tree of tokens in its parentheses.
    pub tokens: Option<&'a Node<'a>>,
}

impl<'a> Attribute<'a> {
    pub fn of(node: &'a Node<'a>) -> Option<Self> {
        let inner = node.parts().next().filter(|it| it.kind == "attribute")?;
        Some(Self { node, path: inner.parts().next()?.text, tokens: inner.child("arguments") })
    }

    pub fn name(&self) -> &'a str {
        self.path.rsplit("::").next().unwrap_or(self.path)
    }

    pub fn arguments(&self) -> Vec<&'a [Node<'a>]> {
        self.tokens.map(nodes::arguments).unwrap_or_default()
    }

    /// The first string in it, after `key =` if a key is given.
    pub fn string(&self, key: Option<&str>) -> Option<String> {
        let nodes = self.node.descendants().skip_while(|it| key.is_some_and(|key| it.text != key));
        nodes.into_iter().find(|it| it.kind.ends_with("string_literal")).map(nodes::string)
    }

    /// The condition of a `cfg_attr`, if it applies an attribute whose name passes.
    fn applies(&self, passes: impl Fn(&str) -> bool) -> Option<&'a [Node<'a>]> {
        let arguments = self.arguments();
        let (condition, applied) = arguments.split_first().filter(|_| self.path == "cfg_attr")?;
        let name = |tokens: &'a [Node<'a>]| tokens.iter().rfind(|it| it.kind == "identifier");
        applied.iter().filter_map(|it| name(it)).any(|it| passes(it.text)).then_some(*condition)
    }

    pub fn marks_test(&self) -> bool {
        let is_mark = |name: &str| {
            TEST_MARKS.contains(&name) || name.ends_with("_test") && name != "traced_test"
        };
        is_mark(self.name())
            || self.applies(is_mark).is_some_and(|it| holds(it, true) != Some(false))
    }

    fn condition(&self) -> Option<&'a [Node<'a>]> {
        self.arguments().first().copied().filter(|_| self.path == "cfg")
    }

    /// Whether it is a `cfg` that keeps its item from a build with tests, or from one without.
    pub fn excludes(&self, with_tests: bool) -> bool {
        self.condition().is_some_and(|it| holds(it, with_tests) == Some(false))
    }

    /// Whether it is a `cfg` that lets its item only into a build with tests, or one without.
    pub fn is_only(&self, with_tests: bool) -> bool {
        self.excludes(!with_tests) && !self.excludes(with_tests)
    }

    /// The skip that it puts on the tests that it covers.
    pub fn skip(&self) -> Option<Skip> {
        let (condition, skips_when) = match self.path {
            "ignore" => (&[][..], true),
            "cfg" => (self.condition()?, false),
            _ => (self.applies(|name| name == "ignore")?, true),
        };
        let mut condition = match holds(condition, true) {
            Some(truth) if truth != skips_when => return None,
            Some(_) => Vec::new(),
            None => write(condition),
        };
        // Miri is no runner of the suite, and cannot run all that one can.
        if atoms(&condition).filter(|it| !matches!(*it, "test" | "all" | "not")).eq(["miri"])
            && atoms(&condition).any(|it| it == "not") != skips_when
        {
            return None;
        }
        // The same condition is spelled one way on a module and another on a test.
        condition.retain(|it| {
            (it.is_word() || it.string().is_some()) && !matches!(it.text.as_str(), "test" | "all")
        });
        Some(Skip {
            line: self.node.line,
            text: self.node.excerpt(),
            condition,
            is_early_return: false,
        })
    }
}

/// The tokens of a run of nodes, with no variables.
pub fn write(nodes: &[Node<'_>]) -> Vec<Token> {
    nodes.iter().flat_map(|node| tokens::of(&RUST, node, &BTreeSet::new())).collect()
}

/// The truth of a `cfg` predicate, if it is the same on every machine.
pub fn holds(predicate: &[Node<'_>], with_tests: bool) -> Option<bool> {
    let is_never =
        |name: &str| NEVER_SET.contains(&name.trim_matches(['"', '_']).to_lowercase().as_str());
    match predicate {
        [] => Some(true),
        [only] if only.text == "test" => Some(with_tests),
        [only] if only.text == "true" => Some(true),
        [only] => is_never(only.text).then_some(false),
        [operator, operands] => {
            let operands = nodes::arguments(operands);
            if operator.text == "not" {
                return holds(operands.first()?, with_tests).map(|inner| !inner);
            }
            let decisive = operator.text == "any";
            let truths: Vec<_> = operands.iter().map(|it| holds(it, with_tests)).collect();
            let spellings: BTreeSet<String> = operands.iter().map(|it| spell(&write(it))).collect();
            let has_opposites =
                spellings.iter().any(|it| spellings.contains(&format!("not({it})")));
            if has_opposites || truths.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                truths.iter().all(Option::is_some).then_some(!decisive)
            }
        }
        _ => None,
    }
}
