//! The shapes of Go's grammar that several readers need.

use std::collections::BTreeSet;

use crate::syntax::tree::Node;

pub struct Call<'a> {
    pub callee: &'a Node<'a>,
    /// What stands before the dot: a value or a package.
    pub receiver: Option<&'a Node<'a>>,
    pub name: &'a str,
    pub arguments: Vec<&'a Node<'a>>,
}

impl<'a> Call<'a> {
    pub fn of(node: &'a Node<'a>) -> Option<Self> {
        let callee = node.child("function").filter(|_| node.kind == "call_expression")?;
        let name = callee.child("field").unwrap_or(callee).text;
        let arguments = node.child("arguments")?.parts().collect();
        Some(Self { callee, receiver: callee.child("operand"), name, arguments })
    }
}

/// The items of a list of expressions, or else the node alone.
pub fn items<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    if node.kind == "expression_list" { node.parts().collect() } else { vec![node] }
}

/// The targets and values of an assignment or a declaration.
pub fn assignment<'a>(node: &'a Node<'a>) -> Option<(Vec<&'a Node<'a>>, Vec<&'a Node<'a>>)> {
    match node.kind {
        "short_var_declaration" | "assignment_statement" | "range_clause" | "receive_statement" => {
            Some((items(node.child("left")?), items(node.child("right")?)))
        }
        "var_spec" | "const_spec" => {
            Some((names(node).collect(), node.child("value").map(items).unwrap_or_default()))
        }
        _ => None,
    }
}

/// The names that a declaration, parameter or field gives.
pub fn names<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    node.parts().filter(|part| part.field == "name")
}

/// The parts of a declaration, grouped in parentheses or not, or else the node alone.
pub fn specs<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    match node.kind {
        "var_declaration" | "const_declaration" | "type_declaration" | "var_spec_list"
        | "import_declaration" | "import_spec_list" => node.parts().flat_map(specs).collect(),
        _ => vec![node],
    }
}

/// Every name that a function binds, in any of its blocks.
pub fn locals<'a>(function: &'a Node<'a>) -> BTreeSet<&'a str> {
    let bound = |node: &'a Node<'a>| match node.kind {
        "parameter_declaration" | "variadic_parameter_declaration" => names(node).collect(),
        "assignment_statement" => Vec::new(),
        _ => assignment(node).map(|(targets, _)| targets).unwrap_or_default(),
    };
    function.descendants().flat_map(bound).map(|name| name.text).collect()
}

/// The name of the type that a method belongs to.
pub fn receiver_type<'a>(method: &'a Node<'a>) -> Option<&'a str> {
    let mut inner = method.child("receiver")?.descendants();
    Some(inner.find(|node| node.kind == "type_identifier")?.text)
}

/// The text between the quotes of a string.
pub fn string<'a>(node: &Node<'a>) -> Option<&'a str> {
    node.kind.ends_with("string_literal").then(|| node.text.trim_matches(['"', '`']))
}

/// The key and value of each element of a composite literal, also behind a `&`.
pub fn elements<'a>(node: &'a Node<'a>) -> Option<Vec<(Option<&'a Node<'a>>, &'a Node<'a>)>> {
    let inner = |node: &'a Node<'a>| match node.kind {
        "literal_element" => node.parts().next().unwrap_or(node),
        _ => node,
    };
    let element = |part: &'a Node<'a>| match (part.child("key"), part.child("value")) {
        (Some(key), Some(value)) => (Some(inner(key)), inner(value)),
        _ => (None, inner(part)),
    };
    match node.kind {
        "literal_value" => Some(node.parts().map(element).collect()),
        "composite_literal" => elements(node.child("body")?),
        "unary_expression" => elements(node.child("operand")?),
        _ => None,
    }
}

/// Whether a variable or field is named as errors are.
pub fn is_error(name: &str) -> bool {
    let name =
        name.rsplit('.').next().unwrap_or(name).trim_end_matches(|c: char| c.is_ascii_digit());
    let is_expected = name.starts_with("want") || name.starts_with("exp");
    (name.ends_with("err") && name.len() <= 4 || name.ends_with("Err")) && !is_expected
}
