//! The grammars of JavaScript and TypeScript, and what Prettier may change in their text.

use std::collections::BTreeSet;

use super::{assertion, nodes};
use crate::syntax::{
    TokenKind,
    braces::{Grammar, tokens::Writer},
    tree::Node,
};

pub static GRAMMAR: Grammar = Grammar {
    blocks: &["program", "statement_block", "class_body"],
    operations: &[
        "binary_expression",
        "unary_expression",
        "ternary_expression",
        "await_expression",
        "assignment_expression",
        "as_expression",
    ],
    accesses: &["member_expression", "subscript_expression", "call_expression"],
    calls: &["call_expression", "new_expression"],
    functions: &["function_declaration", "function_expression", "method_definition"],
    arms: &["switch_case"],
    wrappers: &[],
    write,
    is_length: |node| {
        node.child("property").is_some_and(|name| matches!(name.text, "length" | "size"))
    },
    predicate: assertion::of_predicate,
};

fn write(writer: &mut Writer<'_>, node: &Node<'_>) -> bool {
    let line = node.line;
    match node.kind {
        ";" => {}
        // A key is written as a string, since quotes around it change nothing.
        "property_identifier" | "number" if node.field == "key" => {
            writer.push_string(node.text, line);
        }
        "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
            writer.push_string(node.text, line);
            writer.push(TokenKind::Symbol, ":", line);
            writer.write(&Node { kind: "identifier", children: Vec::new(), ..*node });
        }
        "string" if node.field == "name" => {
            writer.push(TokenKind::Name, nodes::string(node).unwrap_or_default(), line);
        }
        "string" => writer.push_string(&nodes::string(node).unwrap_or_default(), line),
        "template_string" => write_template(writer, node),
        "number" => write_number(writer, node),
        "undefined" => writer.push(TokenKind::Literal, node.text, line),
        "regex" => {
            let (pattern, flags) = node.text.rsplit_once('/').unwrap_or((node.text, ""));
            let flags: String = flags.chars().collect::<BTreeSet<_>>().into_iter().collect();
            writer.push(TokenKind::Literal, format!("{pattern}/{flags}"), line);
        }
        "array" | "object" if node.parts().next().is_none() => {
            writer.push(TokenKind::Literal, if node.kind == "array" { "[]" } else { "{}" }, line);
        }
        "identifier" if node.field == "parameter" => {
            writer.push(TokenKind::Symbol, "(", line);
            writer.write(&Node { field: "", children: Vec::new(), ..*node });
            writer.push(TokenKind::Symbol, ")", line);
        }
        "catch_clause" => {
            writer.push(TokenKind::Symbol, "catch", line);
            node.parts().for_each(|part| writer.write(part));
        }
        "new_expression" if node.child("arguments").is_none() => {
            writer.write_children(node, &[]);
            writer.push(TokenKind::Symbol, "(", node.end_line);
            writer.push(TokenKind::Symbol, ")", node.end_line);
        }
        "switch_case" | "switch_default" | "if_statement" | "else_clause" => {
            write_branch(writer, node);
        }
        "object_type" | "interface_body" => writer.write_children(node, &[","]),
        "union_type" | "intersection_type" if node.parts().count() == 1 => {
            writer.write_children(node, &["|", "&"]);
        }
        "parenthesized_type" | "parenthesized_expression" => {
            writer.write_children(node, &["(", ")"]);
        }
        "jsx_text" => node.text.split_whitespace().for_each(|word| writer.push_string(word, line)),
        "jsx_expression" if matches!(node.text, "{\" \"}" | "{' '}") => {}
        _ => return false,
    }
    true
}

/// Writes each statement as one, with or without braces around it.
fn write_branch(writer: &mut Writer<'_>, node: &Node<'_>) {
    for child in &node.children {
        if child.field == "body" {
            writer.write_statement(child);
        } else if child.field == "consequence" || node.kind == "else_clause" && child.is_named {
            writer.write_block(child);
        } else {
            writer.write(child);
        }
    }
}

fn write_template(writer: &mut Writer<'_>, node: &Node<'_>) {
    // Prettier aligns the tables, and lays out the styles and queries, in tagged templates.
    let is_tagged = node.field == "arguments";
    let mut text = String::new();
    let flush = |writer: &mut Writer<'_>, text: &mut String| {
        if is_tagged {
            text.retain(|character| !character.is_whitespace());
        }
        writer.push_string(&nodes::unescape(&std::mem::take(text)), node.line);
    };
    for part in node.parts() {
        if part.kind == "template_substitution" {
            flush(writer, &mut text);
            writer.write_children(part, &[]);
        } else {
            text.push_str(part.text);
        }
    }
    flush(writer, &mut text);
}

/// There is one type of number, so `1.0` is `1`.
fn write_number(writer: &mut Writer<'_>, node: &Node<'_>) {
    let digits = node.text.replace('_', "").to_lowercase();
    let value = digits.parse::<f64>().ok().filter(|_| digits.contains(['.', 'e']));
    writer.push(TokenKind::Literal, value.map_or(digits, |value| value.to_string()), node.line);
}
