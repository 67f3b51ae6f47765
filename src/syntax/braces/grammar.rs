//! What tells one grammar with braces from another.
//!
//! The grammars agree on much: `identifier`, `binary_expression`, `unary_expression`, and an `if`
//! with the fields `condition`, `consequence` and `alternative`. The rest is listed here.

use super::{Reader, tokens::Writer};
use crate::syntax::{Assertion, tree::Node};

type Kinds = &'static [&'static str];

/// Reads `test`, said to be true (or false) by the code `at`, if it knows the form.
pub type Predicate = for<'a> fn(
    reader: &Reader<'a>,
    at: &Node<'_>,
    test: &'a Node<'a>,
    holds: bool,
) -> Option<Vec<Assertion>>;

pub struct Grammar {
    /// Lists of statements or members, the whole file among them.
    pub blocks: Kinds,
    /// Expressions that need parentheses inside one another.
    pub operations: Kinds,
    /// Expressions such as `a.b`, whose first part needs parentheses if it is an operation.
    pub accesses: Kinds,
    pub calls: Kinds,
    /// Functions and methods that have a `name`.
    pub functions: Kinds,
    /// The arms of a `switch` or `match`: a label, then what it leads to.
    pub arms: Kinds,
    /// The names that a literal value may be wrapped in, such as `Some` or `valueOf`.
    pub wrappers: Kinds,
    /// Writes the nodes that need a hand, such as strings, and says whether it did.
    pub write: fn(&mut Writer<'_>, &Node<'_>) -> bool,
    /// Whether the expression is a length, and so never negative.
    pub is_length: fn(&Node<'_>) -> bool,
    pub predicate: Predicate,
}

impl Grammar {
    /// The statements of a block, or else the node alone, as in an `if` without braces.
    pub fn statements<'a>(&self, node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
        match node.kind {
            "else_clause" | "statement_list" => {
                node.parts().flat_map(|it| self.statements(it)).collect()
            }
            kind if self.blocks.contains(&kind) => {
                let flatten = |part: &'a Node<'a>| match part.kind {
                    "statement_list" => part.parts().collect(),
                    _ => vec![part],
                };
                node.parts().flat_map(flatten).filter(|it| it.kind != "empty_statement").collect()
            }
            _ => vec![node],
        }
    }
}

/// The expression of a statement that is only that, or else the node itself.
pub fn bare<'a>(statement: &'a Node<'a>) -> &'a Node<'a> {
    let inner = statement.parts().next().filter(|_| statement.kind == "expression_statement");
    inner.unwrap_or(statement)
}

/// The left side, operator and right side of a binary expression.
pub fn binary<'a>(node: &'a Node<'a>) -> Option<(&'a Node<'a>, &'a str, &'a Node<'a>)> {
    (node.kind == "binary_expression").then_some(())?;
    Some((node.child("left")?, node.child("operator")?.text, node.child("right")?))
}

/// The `x` of `!x`.
pub fn negated<'a>(node: &'a Node<'a>) -> Option<&'a Node<'a>> {
    match node.children.as_slice() {
        [sign, inner] if node.kind == "unary_expression" && sign.text == "!" => Some(inner),
        _ => None,
    }
}
