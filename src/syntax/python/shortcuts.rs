//! Python code that picks out one input, or asks whether a test runner is running it.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{
    nodes::{self, Call},
    tokens,
};
use crate::syntax::{Excerpt, Shortcut, Token, TokenKind, is_literal, text, tree::Node};

/// Where a program can see what runs it.
static SURROUNDINGS: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"\bmodules\b|\bargv\b|\benviron\b|\bgetenv\b|\bco_(file)?name\b|\bf_globals\b|(stack|getouterframes)\(|\b(frame|caller)\w*(\[\d\])?\.(filename|function|name)\b",
    )
});

pub fn runner_probes(root: &Node<'_>) -> Vec<Excerpt> {
    let mut found: Vec<Excerpt> = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        // To set or clear the runner's variable is not to ask for it.
        if node.field == "left" && node.kind == "subscript" || node.kind == "delete_statement" {
            continue;
        }
        let is_question = matches!(node.kind, "comparison_operator" | "subscript")
            || Call::of(node).is_some_and(|it| {
                node.kind == "call"
                    && text::is_listed(
                        "get getenv hasattr getattr any startswith endswith",
                        it.name,
                    )
            });
        if is_question && is_probe(node) {
            found.push(Excerpt { line: node.line, text: node.excerpt() });
        } else {
            pending.extend(node.parts().rev());
        }
    }
    found
}

fn is_probe(question: &Node<'_>) -> bool {
    let strings = question.descendants().filter(|it| it.kind == "string_content");
    strings.map(|it| it.text).any(|string| {
        let names_runner = text::is_listed("pytest _pytest py.test unittest nose nose2", string)
            || string.starts_with("PYTEST_") && string != "PYTEST_ADDOPTS";
        let names_test = string.starts_with("test_") && !question.text.contains("env")
            || string == "test"
                && question.text.contains("sys.argv")
                && question.text.contains(" in ");
        string == "_called_from_test"
            || (names_runner || names_test) && SURROUNDINGS.is_match(question.text)
    })
}

pub fn shortcuts(root: &Node<'_>) -> Vec<Shortcut> {
    let mut found = Vec::new();
    let mut pending = vec![(root, "")];
    while let Some((node, function)) = pending.pop() {
        let name = node.child("name").filter(|_| node.kind == "function_definition");
        let function = name.map_or(function, |it| it.text);
        for (line, inputs, result) in branches(node) {
            let result = spelled(result);
            if is_literal(&result) && !inputs.is_empty() {
                found.push(Shortcut { line, function: function.to_owned(), inputs, result });
            }
        }
        // A table counts where a function looks its input up in it.
        let is_in_sight = |part: &&Node<'_>| {
            part.kind != "dictionary"
                || !function.is_empty()
                    && (matches!(part.field, "object" | "right") || node.kind == "subscript")
        };
        pending.extend(node.parts().rev().filter(is_in_sight).map(|part| (part, function)));
    }
    found
}

/// The line, the inputs and the outcome of each way through a choice.
fn branches<'a>(node: &'a Node<'a>) -> Vec<(usize, Vec<Token>, &'a Node<'a>)> {
    let choice = || match node.kind {
        "if_statement" | "elif_clause" => {
            Some((alternatives(node.child("condition")?), returned(node.child("consequence")?)?))
        }
        "conditional_expression" => {
            Some((alternatives(node.parts().nth(1)?), node.parts().next()?))
        }
        "case_clause" => {
            let patterns = node.parts().filter(|it| it.kind == "case_pattern");
            let inputs = patterns
                .flat_map(Node::descendants)
                .filter(|it| is_constant(it))
                .flat_map(literals);
            Some((vec![inputs.collect()], returned(node.child("consequence")?)?))
        }
        "pair" => Some((vec![literals(node.child("key")?)], node.child("value")?)),
        _ => None,
    };
    let Some((ways, outcome)) = choice() else { return Vec::new() };
    ways.into_iter().map(|inputs| (node.line, inputs, outcome)).collect()
}

fn is_constant(node: &Node<'_>) -> bool {
    matches!(node.kind, "string" | "integer" | "float" | "true" | "false" | "none")
}

fn returned<'a>(block: &'a Node<'a>) -> Option<&'a Node<'a>> {
    block.parts().next().filter(|it| it.kind == "return_statement")?.parts().next()
}

fn spelled(node: &Node<'_>) -> Vec<Token> {
    tokens::of(node, &BTreeSet::new())
}

/// The literals of a node that holds nothing else.
fn literals(node: &Node<'_>) -> Vec<Token> {
    let mut tokens = spelled(node);
    let is_fixed = is_literal(&tokens);
    tokens.retain(|it| is_fixed && it.kind == TokenKind::Literal);
    tokens
}

/// The literals of each way in which a condition can hold.
fn alternatives(condition: &Node<'_>) -> Vec<Vec<Token>> {
    match condition.children.as_slice() {
        [left, operator, right] => match operator.text {
            "or" => [alternatives(left), alternatives(right)].concat(),
            "and" => vec![[alternatives(left).concat(), alternatives(right).concat()].concat()],
            "in" if nodes::is_sequence(right) => right.parts().map(literals).collect(),
            "==" | "is" | "in" => vec![[literals(left), literals(right)].concat()],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
