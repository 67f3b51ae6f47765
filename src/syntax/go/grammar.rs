//! Go's grammar, and its tokens as `gofmt` leaves them.

use super::{assertion, nodes::Call};
use crate::syntax::{
    TokenKind,
    braces::{
        Grammar,
        tokens::{Writer, unescape},
    },
    tree::Node,
};

pub static GO: Grammar = Grammar {
    blocks: &["source_file", "block", "statement_list", "field_declaration_list", "var_spec_list"],
    operations: &["binary_expression", "unary_expression"],
    accesses: &["selector_expression", "index_expression", "call_expression"],
    calls: &["call_expression"],
    functions: &["function_declaration", "method_declaration"],
    arms: &["expression_case"],
    wrappers: &[],
    write,
    is_length: |node| Call::of(node).is_some_and(|call| matches!(call.name, "len" | "Len")),
    predicate: assertion::of_predicate,
};

/// They tell how a value is stored, and so leave a literal a literal.
const BASIC_TYPES: &str = "any bool byte float32 float64 int int8 int16 int32 int64 rune string \
    uint uint8 uint16 uint32 uint64";

fn write(writer: &mut Writer<'_>, node: &Node<'_>) -> bool {
    let inside = || node.text.get(1..node.text.len().saturating_sub(1)).unwrap_or("");
    match node.kind {
        "interpreted_string_literal" => writer.push_string(&unescape(inside()), node.line),
        "raw_string_literal" => writer.push_string(inside(), node.line),
        "rune_literal" => {
            writer.push(TokenKind::Literal, format!("'{}'", unescape(inside())), node.line);
        }
        "int_literal" | "float_literal" | "imaginary_literal" => {
            writer.push_number(node.text, node.line);
        }
        "type_identifier" | "identifier"
            if (node.kind == "type_identifier" || node.field == "function")
                && BASIC_TYPES.split(' ').any(|basic| basic == node.text) =>
        {
            writer.push(TokenKind::Symbol, node.text, node.line);
        }
        "import_declaration" => {
            let mut specs: Vec<_> =
                node.descendants().filter(|it| it.kind == "import_spec").collect();
            specs.sort_by_key(|spec| spec.child("path").map(|path| path.text));
            for spec in specs {
                writer.push(TokenKind::Symbol, "import", spec.line);
                writer.write_statement(spec);
            }
        }
        "const_declaration" | "type_declaration" | "interface_type" => {
            for child in node.children.iter().filter(|child| child.kind != ";") {
                if child.is_named { writer.write_statement(child) } else { writer.write(child) }
            }
        }
        // `gofmt` takes the parentheses off a lone result.
        "parameter_list" if node.field == "result" => writer.write_children(node, &["(", ")"]),
        _ => return false,
    }
    true
}
