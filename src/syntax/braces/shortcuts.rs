//! Finds the branches that give a literal value when their input equals literal values.

use std::collections::BTreeSet;

use super::{Grammar, bare, binary, tokens};
use crate::syntax::{Shortcut, Token, TokenKind, text, tree::Node};

/// Calls that compare, and tests of a part that serve as well to pick out one input.
const COMPARISONS: &[&str] =
    &["equal", "eq_", "matches", "contains", "includes", "startswith", "starts_with", "hasprefix"];

pub fn shortcuts(grammar: &Grammar, root: &Node<'_>) -> Vec<Shortcut> {
    let mut finder = Finder { grammar, found: Vec::new() };
    finder.visit(root, "");
    finder.found
}

struct Finder<'a> {
    grammar: &'a Grammar,
    found: Vec<Shortcut>,
}

impl Finder<'_> {
    fn visit(&mut self, node: &Node<'_>, function: &str) {
        let name = node.child("name").filter(|_| self.is_function(node));
        let function = name.map_or(function, |name| name.text);
        let branch = if self.grammar.arms.contains(&node.kind) {
            let mut parts = node.parts();
            parts.next().zip(parts.find(|part| part.kind != "switch_label"))
        } else {
            node.child("condition").zip(node.child("consequence"))
        };
        if let Some((test, outcome)) = branch
            && let Some(result) = self.result(outcome)
        {
            let alternatives =
                if test.field == "condition" { self.alternatives(test) } else { self.labels(test) };
            for inputs in alternatives.into_iter().filter(|inputs| !inputs.is_empty()) {
                let (function, result) = (function.to_owned(), result.clone());
                self.found.push(Shortcut { line: node.line, function, inputs, result });
            }
        }
        for part in node.parts() {
            self.visit(part, function);
        }
    }

    /// Also a variable that is set to a function.
    fn is_function(&self, node: &Node<'_>) -> bool {
        self.grammar.functions.contains(&node.kind)
            || node.child("value").is_some_and(|value| value.kind.contains("function"))
    }

    fn tokens(&self, node: &Node<'_>) -> Vec<Token> {
        tokens::of(self.grammar, node, &BTreeSet::new())
    }

    fn literals(&self, node: &Node<'_>) -> Vec<Token> {
        self.tokens(node).into_iter().filter(|token| token.kind == TokenKind::Literal).collect()
    }

    /// The node's tokens, if they spell out a value.
    fn fixed(&self, node: &Node<'_>) -> Option<Vec<Token>> {
        let tokens = self.tokens(node);
        let is_fixed = |(at, token): (usize, &Token)| {
            let is_key_or_type =
                tokens.get(at + 1).is_some_and(|it| matches!(it.text.as_str(), ":" | "{"));
            !token.is_word()
                || is_key_or_type
                || self.grammar.wrappers.contains(&token.text.as_str())
        };
        let is_value = tokens.iter().enumerate().all(is_fixed)
            && tokens.iter().any(|token| token.kind == TokenKind::Literal);
        is_value.then_some(tokens)
    }

    /// The value that a branch gives at once.
    fn result(&self, outcome: &Node<'_>) -> Option<Vec<Token>> {
        let first = bare(self.grammar.statements(outcome).first()?);
        if matches!(first.kind, "return_statement" | "return_expression" | "yield_statement") {
            return self.fixed(first.parts().next()?);
        }
        let is_value = !first.kind.ends_with("statement") && first.child("consequence").is_none();
        is_value.then(|| self.fixed(first))?
    }

    /// The literals of each way in which a condition can hold.
    fn alternatives(&self, test: &Node<'_>) -> Vec<Vec<Token>> {
        match binary(test) {
            Some((left, "||", right)) => {
                [self.alternatives(left), self.alternatives(right)].concat()
            }
            _ => vec![self.compared(test)],
        }
    }

    fn compared(&self, test: &Node<'_>) -> Vec<Token> {
        match binary(test) {
            Some((left, "&&", right)) => [self.compared(left), self.compared(right)].concat(),
            Some((left, "==" | "===", right)) => {
                let side = [right, left].into_iter().find(|side| self.fixed(side).is_some());
                side.map(|side| self.literals(side)).unwrap_or_default()
            }
            None if self.grammar.calls.contains(&test.kind) => {
                let compares = |word: &str| {
                    let word = word.to_lowercase();
                    COMPARISONS.iter().any(|name| word.contains(name))
                };
                let is_comparison = text::words(test.text).any(compares);
                if is_comparison { self.literals(test) } else { Vec::new() }
            }
            _ => Vec::new(),
        }
    }

    /// The literals of each value that an arm's label lists.
    fn labels(&self, label: &Node<'_>) -> Vec<Vec<Token>> {
        match label.kind {
            "expression_list" | "switch_label" | "or_pattern" | "match_pattern" => {
                label.parts().flat_map(|part| self.labels(part)).collect()
            }
            "range_pattern" => Vec::new(),
            _ if self.fixed(label).is_some() => vec![self.literals(label)],
            _ => self.alternatives(label),
        }
    }
}
