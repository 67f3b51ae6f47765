//! Rust's grammar, and its tokens as `rustfmt` leaves them.

use super::{
    assertion,
    nodes::{self, Call},
};
use crate::syntax::{
    TokenKind,
    braces::{
        Grammar, bare,
        tokens::{Writer, unescape},
    },
    tree::Node,
};

pub static RUST: Grammar = Grammar {
    blocks: &["block", "match_block"],
    operations: &[
        "binary_expression",
        "unary_expression",
        "reference_expression",
        "range_expression",
        "type_cast_expression",
    ],
    accesses: &["field_expression", "index_expression", "try_expression", "await_expression"],
    calls: &["call_expression", "macro_invocation"],
    functions: &["function_item"],
    arms: &["match_arm"],
    wrappers: &["Some", "Ok", "Err", "String", "from", "to_string", "to_owned", "to_vec", "into"],
    write,
    is_length: |node| Call::of(node).is_some_and(|call| matches!(call.name, "len" | "count")),
    predicate: assertion::of_predicate,
};

fn write(writer: &mut Writer<'_>, node: &Node<'_>) -> bool {
    let line = node.line;
    match node.kind {
        "string_literal" | "raw_string_literal" => writer.push_string(&nodes::string(node), line),
        "char_literal" => writer.push(TokenKind::Literal, unescape(node.text), line),
        "integer_literal" | "float_literal" => {
            let is_hexadecimal = node.text.starts_with("0x");
            let is_suffix = |c| matches!(c, 'i' | 'u') || c == 'f' && !is_hexadecimal;
            writer.push_number(node.text.split(is_suffix).next().unwrap_or(node.text), line);
        }
        "identifier" if node.text == "None" => writer.push(TokenKind::Literal, "None", line),
        "array_expression" if node.parts().next().is_none() => {
            writer.push(TokenKind::Literal, "[]", line);
        }
        // A macro that is not in disguise is named as those are that are.
        "macro_invocation" => {
            let name = node.child("macro").map_or("", |name| name.text);
            writer.push(TokenKind::Name, format!("{name}!"), line);
            node.parts().skip(1).for_each(|part| writer.write(part));
        }
        "foreign_mod_item" if !node.text.starts_with("extern") => {
            writer.push(TokenKind::Name, node.text.split('{').next().unwrap_or("").trim(), line);
            node.child("body").into_iter().for_each(|body| writer.write(body));
        }
        "source_file" | "declaration_list" => write_items(writer, node),
        "use_declaration" => {
            node.parts().filter(|it| it.field != "argument").for_each(|it| writer.write(it));
            let mut imports = nodes::imports(node);
            imports.sort();
            for import in imports {
                writer.push(TokenKind::Symbol, "use", line);
                let alias = Some(import.local).filter(|it| import.path.last() != Some(it));
                for word in import.path.into_iter().chain(alias) {
                    writer.push(TokenKind::Name, word, line);
                }
            }
        }
        // `rustfmt` adds and drops the braces here as the line's width demands.
        "closure_expression" | "match_arm" => {
            for child in node.children.iter().filter(|child| child.kind != ",") {
                let statements = RUST.statements(child);
                writer.write(if let [only] = statements[..] { bare(only) } else { child });
            }
        }
        _ => return false,
    }
    true
}

/// Writes each run of imports or of modules in one order, since `rustfmt` sorts them.
fn write_items(writer: &mut Writer<'_>, list: &Node<'_>) {
    let mut items = nodes::items(list);
    let is_sorted = |item: &Node<'_>| {
        matches!(item.kind, "use_declaration" | "mod_item" | "extern_crate_declaration")
            && item.child("body").is_none()
    };
    for run in items.chunk_by_mut(|one, next| {
        is_sorted(one.node) && one.node.kind == next.node.kind && is_sorted(next.node)
    }) {
        run.sort_by_cached_key(|it| {
            (nodes::imports(it.node).into_iter().min(), it.node.child("name").map(|it| it.text))
        });
    }
    writer.push(TokenKind::Boundary, "<block>", list.line);
    for item in items {
        item.attributes.iter().for_each(|attribute| writer.write(attribute.node));
        writer.write_statement(item.node);
    }
    writer.push(TokenKind::Boundary, "</block>", list.end_line);
}
