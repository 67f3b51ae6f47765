//! The shapes of Rust's grammar that several readers need.

use std::collections::BTreeSet;

use super::attributes::Attribute;
use crate::syntax::{braces::tokens::unescape, tree::Node};

/// A call of a function or a method, or of a macro in disguise, whose name ends in `!`.
pub struct Call<'a> {
    pub callee: &'a Node<'a>,
    pub receiver: Option<&'a Node<'a>>,
    pub name: &'a str,
    pub arguments: Vec<&'a Node<'a>>,
}

impl<'a> Call<'a> {
    pub fn of(node: &'a Node<'a>) -> Option<Self> {
        let callee = node.child("function").filter(|_| node.kind == "call_expression")?;
        let callee =
            if callee.kind == "generic_function" { callee.child("function")? } else { callee };
        let name = callee.child("field").or_else(|| callee.child("name")).unwrap_or(callee).text;
        let arguments = node.child("arguments")?.parts().collect();
        Some(Self { callee, receiver: callee.child("value"), name, arguments })
    }
}

/// The name of the macro that the node invokes, in disguise or not, without its path or `!`.
pub fn macro_name<'a>(node: &'a Node<'a>) -> Option<&'a str> {
    match node.child("macro") {
        Some(name) => name.text.rsplit("::").next(),
        None => Call::of(node)?.name.strip_suffix('!'),
    }
}

/// An item or a statement, with the attributes before it.
pub struct Item<'a> {
    pub node: &'a Node<'a>,
    pub attributes: Vec<Attribute<'a>>,
}

impl<'a> Item<'a> {
    pub fn name(&self) -> &'a str {
        self.node.child("name").map_or("", |name| name.text)
    }

    pub fn first_line(&self) -> usize {
        self.attributes.first().map_or(self.node.line, |first| first.node.line)
    }
}

pub fn items<'a>(list: &'a Node<'a>) -> Vec<Item<'a>> {
    let (mut items, mut attributes) = (Vec::new(), Vec::new());
    for node in list.parts().filter(|it| it.kind != "empty_statement") {
        if node.kind == "attribute_item" {
            attributes.extend(Attribute::of(node));
        } else {
            items.push(Item { node, attributes: std::mem::take(&mut attributes) });
        }
    }
    items
}

/// One leaf of a `use` tree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import<'a> {
    pub path: Vec<&'a str>,
    /// The name that it binds; `*` for all of a module's.
    pub local: &'a str,
}

pub fn imports<'a>(declaration: &'a Node<'a>) -> Vec<Import<'a>> {
    let tree = declaration.child("argument").filter(|_| declaration.kind == "use_declaration");
    tree.map(|tree| leaves(tree, &[])).unwrap_or_default()
}

fn leaves<'a>(tree: &'a Node<'a>, prefix: &[&'a str]) -> Vec<Import<'a>> {
    let below = |node: Option<&'a Node<'a>>| {
        let segments = node.map(segments).unwrap_or_default().into_iter();
        prefix
            .iter()
            .copied()
            .chain(segments.filter(|it| *it != "self" || prefix.is_empty()))
            .collect::<Vec<_>>()
    };
    match tree.kind {
        "use_list" => tree.parts().flat_map(|part| leaves(part, prefix)).collect(),
        "scoped_use_list" => tree
            .child("list")
            .map(|list| leaves(list, &below(tree.child("path"))))
            .unwrap_or_default(),
        "use_wildcard" => vec![Import { path: below(tree.parts().next()), local: "*" }],
        _ => {
            let path =
                below(tree.child("path").filter(|_| tree.kind == "use_as_clause").or(Some(tree)));
            let local = tree.child("alias").map(|alias| alias.text).or(path.last().copied());
            vec![Import { local: local.unwrap_or(""), path }]
        }
    }
}

/// The names in a path, without its type arguments.
pub fn segments<'a>(path: &'a Node<'a>) -> Vec<&'a str> {
    match path.kind {
        "scoped_identifier" | "scoped_type_identifier" => path.parts().flat_map(segments).collect(),
        "generic_type" | "generic_type_with_turbofish" | "reference_type" => {
            path.child("type").map(segments).unwrap_or_default()
        }
        _ => vec![path.text],
    }
}

/// The names that a pattern binds. By convention, the others start with a capital.
pub fn bound_names<'a>(pattern: &'a Node<'a>) -> Vec<&'a str> {
    match pattern.kind {
        "identifier" | "shorthand_field_identifier"
            if !pattern.text.starts_with(char::is_uppercase) =>
        {
            vec![pattern.text]
        }
        "scoped_identifier" => Vec::new(),
        _ => pattern
            .parts()
            .filter(|it| !matches!(it.field, "type" | "condition"))
            .flat_map(bound_names)
            .collect(),
    }
}

/// Every name that a function binds, in any of its blocks.
pub fn locals<'a>(function: &'a Node<'a>) -> BTreeSet<&'a str> {
    let patterns = function
        .descendants()
        .filter(|it| it.field == "pattern" || it.kind == "closure_parameters");
    patterns.flat_map(bound_names).collect()
}

/// The value of a string literal of any sort.
pub fn string(literal: &Node<'_>) -> String {
    let inside = literal.text.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'));
    let text = inside.map_or("", |(text, _)| text);
    if literal.kind == "raw_string_literal" { text.to_owned() } else { unescape(text) }
}

/// What stands between the brackets of a tree of bare tokens, parted at its commas.
pub fn arguments<'a>(tokens: &'a Node<'a>) -> Vec<&'a [Node<'a>]> {
    let inside =
        tokens.children.get(1..tokens.children.len().saturating_sub(1)).unwrap_or_default();
    inside.split(|token| token.text == ",").filter(|it| !it.is_empty()).collect()
}
