//! Java's grammar, and what google-java-format may change in its text.

use super::{assertion, nodes};
use crate::syntax::{
    TokenKind,
    braces::{Grammar, tokens::Writer},
    tree::Node,
};

pub static GRAMMAR: Grammar = Grammar {
    blocks: &["program", "block", "constructor_body", "class_body", "interface_body"],
    operations: &[
        "binary_expression",
        "unary_expression",
        "ternary_expression",
        "cast_expression",
        "instanceof_expression",
        "assignment_expression",
    ],
    accesses: &["field_access", "array_access"],
    calls: &["method_invocation", "object_creation_expression"],
    functions: &["method_declaration", "constructor_declaration"],
    arms: &["switch_rule", "switch_block_statement_group"],
    wrappers: &[
        "valueOf",
        "of",
        "asList",
        "List",
        "Set",
        "Map",
        "Arrays",
        "Optional",
        "BigDecimal",
    ],
    write,
    is_length: |node| {
        let name = node.child("name").or(node.child("field"));
        name.is_some_and(|name| matches!(name.text, "size" | "length"))
    },
    predicate: assertion::of_predicate,
};

fn write(writer: &mut Writer<'_>, node: &Node<'_>) -> bool {
    let line = node.line;
    match node.kind {
        // The formatter breaks a long string into pieces.
        "string_literal" | "character_literal" | "binary_expression"
            if let Some(value) = nodes::string(node) =>
        {
            writer.push_string(&value, line);
        }
        "decimal_integer_literal"
        | "hex_integer_literal"
        | "octal_integer_literal"
        | "binary_integer_literal" => {
            writer.push_number(node.text.trim_end_matches(['l', 'L']), line);
        }
        "decimal_floating_point_literal" => {
            writer.push_number(node.text.trim_end_matches(['f', 'F', 'd', 'D']), line);
        }
        "method_invocation" => write_call(writer, node),
        "program" => {
            let mut statements: Vec<_> = node.parts().collect();
            for run in statements.chunk_by_mut(|one, next| one.kind == next.kind) {
                run.sort_by_key(|it| (it.kind == "import_declaration").then_some(it.text));
            }
            for statement in statements {
                writer.write_statement(statement);
            }
        }
        "modifiers" => {
            let mut modifiers: Vec<_> = node.children.iter().collect();
            modifiers.sort_by_key(|it| (!it.is_named).then_some(it.text));
            for modifier in modifiers {
                writer.write(modifier);
            }
        }
        _ => return false,
    }
    true
}

/// A method's name is never a variable, though `int total = cart.total()` has one like it.
fn write_call(writer: &mut Writer<'_>, call: &Node<'_>) {
    for child in &call.children {
        if child.field == "name" {
            writer.push(TokenKind::Name, child.text, child.line);
        } else if GRAMMAR.operations.contains(&child.kind) {
            writer.push(TokenKind::Symbol, "(", child.line);
            writer.write(child);
            writer.push(TokenKind::Symbol, ")", child.end_line);
        } else {
            writer.write(child);
        }
    }
}
