//! Code as tokens that a formatter run leaves unchanged.

use std::collections::BTreeSet;

use super::Grammar;
use crate::syntax::escapes;
use crate::syntax::{
    Token, TokenKind,
    tree::{Node, Tree},
};

pub fn of_file(grammar: &Grammar, tree: &Tree<'_>) -> Vec<Token> {
    let mut tokens = of(grammar, &tree.root, &BTreeSet::new());
    // Comments go last, since a formatter moves them past the code on their line.
    for comment in &tree.comments {
        for (line, text) in comment_lines(comment).filter(|(_, text)| !text.is_empty()) {
            let words: Vec<&str> = text.split_whitespace().collect();
            tokens.push(Token::new(TokenKind::Comment, words.join(" "), line));
        }
    }
    tokens
}

/// The tokens of a piece of code, without comments, in a function with these locals.
pub fn of(grammar: &Grammar, node: &Node<'_>, locals: &BTreeSet<&str>) -> Vec<Token> {
    let mut writer = Writer { grammar, locals, tokens: Vec::new() };
    writer.write(node);
    writer.tokens
}

/// The lines of a comment, numbered, without the marks that make them one.
pub fn comment_lines<'a>(comment: &Node<'a>) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
    let lines = comment.text.trim_end().trim_end_matches("*/").lines();
    (comment.line..).zip(lines.map(|line| line.trim().trim_start_matches(['/', '*', '!']).trim()))
}

pub struct Writer<'a> {
    grammar: &'a Grammar,
    locals: &'a BTreeSet<&'a str>,
    tokens: Vec<Token>,
}

impl Writer<'_> {
    pub fn push(&mut self, kind: TokenKind, text: impl Into<String>, line: usize) {
        self.tokens.push(Token::new(kind, text, line));
    }

    /// Writes a string by its value, so that the style of quotes does not count.
    pub fn push_string(&mut self, value: &str, line: usize) {
        self.push(TokenKind::Literal, format!("\"{value}\""), line);
    }

    /// Writes a number, given without its type's suffix.
    pub fn push_number(&mut self, text: &str, line: usize) {
        let digits = text.replace('_', "").to_lowercase();
        let fraction = digits.parse::<f64>().ok().filter(|_| digits.contains(['.', 'e']));
        self.push(TokenKind::Literal, fraction.map_or(digits, |value| format!("{value:?}")), line);
    }

    pub fn write(&mut self, node: &Node<'_>) {
        if (self.grammar.write)(self, node) {
            return;
        }
        if self.grammar.blocks.contains(&node.kind) {
            self.write_block(node);
        } else if !node.children.is_empty() {
            self.write_children(node, &[]);
        } else if !node.text.trim().is_empty() {
            self.write_leaf(node);
        }
    }

    fn write_leaf(&mut self, node: &Node<'_>) {
        let is_member = matches!(node.field, "field" | "property")
            || node.field == "name" && !self.locals.contains(node.text);
        // The constants have one spelling in every language, so that rules need know only that.
        let (kind, text) = match node.text {
            "true" if !is_member => (TokenKind::Literal, "True"),
            "false" if !is_member => (TokenKind::Literal, "False"),
            "null" | "nil" if !node.kind.ends_with("identifier") => (TokenKind::Literal, "None"),
            text if !node.kind.contains("identifier") => (TokenKind::Symbol, text),
            text if node.kind == "identifier" && !is_member && self.locals.contains(text) => {
                (TokenKind::Variable, text)
            }
            text => (TokenKind::Name, text),
        };
        self.push(kind, text, node.line);
    }

    /// Writes a block. A lone statement is written as if it had braces around it.
    pub fn write_block(&mut self, block: &Node<'_>) {
        self.push(TokenKind::Boundary, "<block>", block.line);
        for statement in self.grammar.statements(block) {
            self.write_statement(statement);
        }
        self.push(TokenKind::Boundary, "</block>", block.end_line);
    }

    pub fn write_statement(&mut self, statement: &Node<'_>) {
        self.write(statement);
        self.tokens.pop_if(|last| last.kind == TokenKind::Symbol && last.text == ";");
        self.push(TokenKind::Boundary, ";", statement.end_line);
    }

    /// Writes the children but for those of the kinds `left_out`, and but for a trailing comma.
    pub fn write_children(&mut self, node: &Node<'_>, left_out: &[&str]) {
        let operations = self.grammar.operations;
        let is_access = self.grammar.accesses.contains(&node.kind);
        let is_operation = operations.contains(&node.kind);
        for (position, child) in node.children.iter().enumerate() {
            let is_last = || {
                let next = node.children.get(position + 1);
                next.is_none_or(|it| !it.is_named && matches!(it.kind, ")" | "]" | "}" | ">"))
            };
            if left_out.contains(&child.kind) || child.kind == "," && is_last() {
                continue;
            }
            // The tree has no grouping parentheses, so they are put back in one fixed way.
            let is_grouped = (is_operation || is_access && position == 0)
                && child.is_named
                && operations.contains(&child.kind);
            if is_grouped {
                self.push(TokenKind::Symbol, "(", child.line);
            }
            self.write(child);
            if is_grouped {
                self.push(TokenKind::Symbol, ")", child.end_line);
            }
        }
    }
}

/// The value of the text between a string's quotes.
pub fn unescape(text: &str) -> String {
    escapes::unescape(text, |escape| match escape.chars().next()? {
        '`' => Some((Some('`'), 1)),
        '\n' => Some((None, escape.len() - escape.trim_start().len())),
        _ => escapes::code_point(escape.strip_prefix("u{")?.split_once('}')?.0, 3),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_give_their_characters() {
        assert_eq!(unescape(r#"a\n\"\x41\u00e9\u{e9}\d\"#), "a\n\"Aéé\\d\\");
        assert_eq!(unescape("one \\\n    line"), "one line");
    }
}
