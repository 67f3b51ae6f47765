//! What the languages with exceptions share: `try`, and bodies that only throw.

use super::{Context, Grammar, Walk, is_placeholder};
use crate::syntax::{Inert, tree::Node};

/// Reads a `try`. `catches_failures` says whether a failed assertion ends up in a `catch` clause.
pub fn attempt<'a>(
    walk: &mut impl Walk<'a>,
    statement: &'a Node<'a>,
    context: &Context,
    catches_failures: fn(&Node<'_>) -> bool,
) {
    let swallows = |handler: &&'a Node<'a>| {
        let Some(body) = handler.child("body") else { return false };
        let passes_on = |node: &'a Node<'a>| walk.fails(node) || walk.hands_over(node);
        !walk.checks(body) && !body.descendants().any(passes_on)
    };
    let mut handlers = statement.parts().filter(|part| part.kind == "catch_clause");
    let is_swallowed = handlers.find(|it| catches_failures(it)).as_ref().is_some_and(swallows);
    for part in statement.parts() {
        let inner = match part.kind {
            "catch_clause" => Context { is_handler: true, ..context.within("catch", part.line) },
            "finally_clause" => context.clone(),
            _ if part.field == "body" => {
                walk.block(part, &context.made(is_swallowed.then_some(Inert::Swallowed)));
                continue;
            }
            _ => continue,
        };
        if let Some(block) = part.parts().next_back() {
            walk.block(block, &inner);
        }
    }
}

/// Whether a function's body is empty, or only throws or returns while saying that it is unfinished.
pub fn is_stub(grammar: &Grammar, body: &Node<'_>) -> bool {
    match grammar.statements(body).as_slice() {
        [] => true,
        [only] if only.kind == "throw_statement" => {
            is_placeholder(body.text)
                || only.text.contains("NotImplemented")
                || only.text.contains("UnsupportedOperationException()")
        }
        [only] if only.kind == "return_statement" => {
            let is_blank = |value: &Node<'_>| {
                let blanks = ["null", "undefined", "true", "false", "0", "\"\"", "''", "[]", "{}"];
                blanks.contains(&value.text)
            };
            only.parts().all(is_blank) && is_placeholder(body.text)
        }
        _ => false,
    }
}
