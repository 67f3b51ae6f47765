//! Python as tokens that a formatter run leaves unchanged.

use std::collections::BTreeSet;

use super::nodes;
use crate::syntax::escapes;
use crate::syntax::{
    Token, TokenKind,
    tree::{Node, Tree},
};

const OPERATIONS: &[&str] = &[
    "binary_operator",
    "boolean_operator",
    "comparison_operator",
    "conditional_expression",
    "not_operator",
    "unary_operator",
    "await",
];

pub fn of_file(tree: &Tree<'_>) -> Vec<Token> {
    let mut writer = Writer { locals: &BTreeSet::new(), keeps_docs: true, tokens: Vec::new() };
    writer.write(&tree.root);
    let mut tokens = writer.tokens;
    // Comments go last, since a formatter moves them past the code on their line.
    for comment in &tree.comments {
        tokens.push(prose(comment.text.trim_start_matches('#'), comment.line));
    }
    tokens
}

/// The tokens of a piece of code, without comments, in a function with these locals.
pub fn of(node: &Node<'_>, locals: &BTreeSet<&str>) -> Vec<Token> {
    let mut writer = Writer { locals, keeps_docs: false, tokens: Vec::new() };
    writer.write(node);
    writer.tokens
}

fn prose(text: &str, line: usize) -> Token {
    Token::new(TokenKind::Comment, text.split_whitespace().collect::<Vec<_>>().join(" "), line)
}

struct Writer<'a> {
    locals: &'a BTreeSet<&'a str>,
    keeps_docs: bool,
    tokens: Vec<Token>,
}

impl Writer<'_> {
    fn push(&mut self, kind: TokenKind, text: impl Into<String>, line: usize) {
        self.tokens.push(Token::new(kind, text, line));
    }

    fn write(&mut self, node: &Node<'_>) {
        let line = node.line;
        match node.kind {
            "identifier" => {
                let kind = match (node.text, node.field) {
                    ("self" | "cls", _) => TokenKind::Symbol,
                    (_, "attribute" | "name") => TokenKind::Name,
                    (name, _) if self.locals.contains(name) => TokenKind::Variable,
                    _ => TokenKind::Name,
                };
                self.push(kind, node.text, line);
            }
            "string" | "concatenated_string" => self.write_string(node),
            "integer" | "float" => self.push(TokenKind::Literal, number(node), line),
            "true" | "false" | "none" => self.push(TokenKind::Literal, node.text, line),
            "list" | "tuple" | "dictionary" if node.parts().next().is_none() => {
                let brackets: String = node.children.iter().map(|child| child.text).collect();
                self.push(TokenKind::Literal, brackets, line);
            }
            "tuple_pattern" if node.children.len() == 3 => self.write_children(node, &["(", ")"]),
            "tuple" | "expression_list" | "tuple_pattern" | "pattern_list" => {
                self.push(TokenKind::Symbol, "(", line);
                self.write_children(node, &["(", ")"]);
                self.push(TokenKind::Symbol, ")", node.end_line);
            }
            "import_from_statement" | "with_clause" => self.write_children(node, &["(", ")"]),
            "argument_list" if node.field == "superclasses" && node.parts().next().is_none() => {}
            "module" => self.write_statements(node),
            "block" => {
                self.push(TokenKind::Boundary, "<block>", line);
                self.write_statements(node);
                self.push(TokenKind::Boundary, "</block>", node.end_line);
            }
            _ if node.children.is_empty() => self.push(TokenKind::Symbol, node.text, line),
            _ => self.write_children(node, &[]),
        }
    }

    fn write_statements(&mut self, block: &Node<'_>) {
        for statement in block.parts() {
            match nodes::expression(statement).filter(|inner| inner.kind == "string") {
                Some(docs) if self.keeps_docs => {
                    let text =
                        docs.text.trim_start_matches(['r', 'u']).trim_matches(['"', '\'', ' ']);
                    self.tokens.push(prose(text, docs.line));
                }
                Some(_) => {}
                None => {
                    self.write(statement);
                    self.push(TokenKind::Boundary, ";", statement.end_line);
                }
            }
        }
    }

    fn write_children(&mut self, node: &Node<'_>, left_out: &[&str]) {
        let last_part = node.children.iter().rposition(|child| child.is_named).unwrap_or(0);
        let binds_tightly = OPERATIONS.contains(&node.kind) || node.kind == "attribute";
        for (position, child) in node.children.iter().enumerate() {
            if left_out.contains(&child.kind) || child.kind == "," && position > last_part {
                continue;
            }
            // The tree has no grouping parentheses, so they are put back in one fixed way.
            let is_grouped = binds_tightly && child.is_named && OPERATIONS.contains(&child.kind);
            if is_grouped {
                self.push(TokenKind::Symbol, "(", child.line);
            }
            self.write(child);
            if is_grouped {
                self.push(TokenKind::Symbol, ")", child.end_line);
            }
        }
    }

    /// Writes the value, so that quotes, prefixes and the split into pieces do not count.
    fn write_string(&mut self, node: &Node<'_>) {
        let pieces = if node.kind == "string" { vec![node] } else { node.parts().collect() };
        let mut value = String::new();
        let mut prefix = String::new();
        for part in pieces.into_iter().flat_map(Node::parts) {
            match part.kind {
                "string_start" => prefix = part.text.to_lowercase(),
                "string_content" if prefix.contains('r') => value.push_str(part.text),
                "string_content" => value.push_str(&unescape(part.text)),
                "interpolation" => {
                    self.push(TokenKind::Literal, format!("\"{value}\""), node.line);
                    value.clear();
                    self.write_children(part, &[]);
                }
                _ => {}
            }
        }
        if prefix.contains('b') {
            self.push(TokenKind::Symbol, "b", node.line);
        }
        self.push(TokenKind::Literal, format!("\"{value}\""), node.line);
    }
}

fn number(node: &Node<'_>) -> String {
    let digits = node.text.replace('_', "").to_lowercase();
    match digits.parse::<f64>() {
        Ok(value) if node.kind == "float" => format!("{value:?}"),
        _ => digits,
    }
}

fn unescape(text: &str) -> String {
    escapes::unescape(text, |escape| match escape.chars().next()? {
        '\n' => Some((None, 1)),
        'U' => escapes::code_point(escape.get(1..9)?, 1),
        _ => None,
    })
}
