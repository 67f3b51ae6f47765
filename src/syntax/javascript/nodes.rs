//! The shapes in the tree that several readers need.

use std::collections::BTreeSet;

pub use crate::syntax::braces::tokens::unescape;
use crate::syntax::{Token, braces::tokens, tree::Node};

/// One step of a chain: `.name`, `.name(arguments)`, or `(arguments)` with an empty name.
pub struct Link<'a> {
    pub name: &'a str,
    /// The list of arguments, or a tagged template.
    pub call: Option<&'a Node<'a>>,
    /// The chain up to here.
    pub node: &'a Node<'a>,
}

impl<'a> Link<'a> {
    pub fn arguments(&self) -> Vec<&'a Node<'a>> {
        self.call.filter(|it| it.kind == "arguments").into_iter().flat_map(Node::parts).collect()
    }
}

/// An expression such as `expect(x).not.toBe(1)`, from left to right.
pub struct Chain<'a> {
    pub root: &'a Node<'a>,
    pub links: Vec<Link<'a>>,
}

impl<'a> Chain<'a> {
    pub fn of(node: &'a Node<'a>) -> Self {
        let (mut root, mut links) = (node, Vec::new());
        loop {
            let callee = root.child("function").filter(|_| root.kind == "call_expression");
            let call = callee.and_then(|_| root.child("arguments"));
            let access = callee.unwrap_or(root);
            let member = access.child("object").zip(access.child("property"));
            let (inner, name) = match (member, callee) {
                (Some((object, property)), _) => (object, property.text),
                (None, Some(callee)) => (callee, ""),
                (None, None) => break,
            };
            links.push(Link { name, call, node: root });
            root = inner;
        }
        links.reverse();
        Self { root, links }
    }

    /// The name of what is called or read last.
    pub fn name(&self) -> &'a str {
        match self.links.as_slice() {
            [] | [Link { name: "", .. }] => self.root.text,
            [.., last] => last.name,
        }
    }

    /// The arguments of the last call.
    pub fn arguments(&self) -> Vec<&'a Node<'a>> {
        self.links.last().map(Link::arguments).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.links.iter().any(|link| link.name == name)
    }
}

/// The tokens of code that is in no function.
pub fn plain_tokens(node: &Node<'_>) -> Vec<Token> {
    tokens::of(&super::GRAMMAR, node, &BTreeSet::new())
}

/// The expression without `await` and without what only tells its type.
pub fn unwrap<'a>(mut node: &'a Node<'a>) -> &'a Node<'a> {
    while matches!(
        node.kind,
        "await_expression" | "as_expression" | "satisfies_expression" | "non_null_expression"
    ) && let Some(inner) = node.parts().next()
    {
        node = inner;
    }
    node
}

pub fn is_function(node: &Node<'_>) -> bool {
    matches!(
        node.kind,
        "arrow_function"
            | "function_expression"
            | "function_declaration"
            | "generator_function"
            | "generator_function_declaration"
            | "method_definition"
    )
}

pub fn is_declaration(node: &Node<'_>) -> bool {
    matches!(node.kind, "lexical_declaration" | "variable_declaration" | "using_declaration")
}

/// What an `export` declares, or else the statement itself.
pub fn exported<'a>(statement: &'a Node<'a>) -> &'a Node<'a> {
    statement.child("declaration").unwrap_or(statement)
}

/// The value of a string, or of a template with its placeholders as they are written.
pub fn string(node: &Node<'_>) -> Option<String> {
    matches!(node.kind, "string" | "template_string").then_some(())?;
    node.text.get(1..node.text.len().checked_sub(1)?).map(unescape)
}

/// The value of the key in an object literal.
pub fn property<'a>(object: &'a Node<'a>, key: &str) -> Option<&'a Node<'a>> {
    let mut entries = object.parts().filter(|_| object.kind == "object");
    entries.find_map(|entry| match entry.child("key") {
        Some(name) => entry.child("value").filter(|_| name.text.trim_matches(['"', '\'']) == key),
        None => (entry.text == key).then_some(entry),
    })
}

/// The names that a pattern or a list of parameters binds, in order.
pub fn pattern_names<'a>(pattern: &'a Node<'a>) -> Vec<&'a str> {
    let inner = |field| pattern.child(field).map(pattern_names).unwrap_or_default();
    match pattern.kind {
        "identifier" | "shorthand_property_identifier_pattern" => vec![pattern.text],
        "pair_pattern" => inner("value"),
        "assignment_pattern" | "object_assignment_pattern" => inner("left"),
        "required_parameter" | "optional_parameter" => inner("pattern"),
        "formal_parameters" | "object_pattern" | "array_pattern" | "rest_pattern" => {
            pattern.parts().flat_map(pattern_names).collect()
        }
        _ => Vec::new(),
    }
}

/// The names that a function, a `catch` or a `for ... of` binds for its body.
pub fn parameters<'a>(node: &'a Node<'a>) -> Vec<&'a str> {
    let variable = node.child("left").filter(|_| node.kind == "for_in_statement");
    let list = node.child("parameters").or(node.child("parameter")).or(variable);
    list.map(pattern_names).unwrap_or_default()
}

/// Every name that is bound in the function or in those inside it.
pub fn locals<'a>(function: &'a Node<'a>) -> BTreeSet<&'a str> {
    let bound = |node: &'a Node<'a>| match (node.kind, node.child("name")) {
        ("variable_declarator", Some(name)) => pattern_names(name),
        _ => parameters(node),
    };
    function.descendants().flat_map(bound).collect()
}

/// The table and the function of `table.forEach(function)` or the like.
pub fn iteration<'a>(call: &'a Node<'a>) -> Option<(&'a Node<'a>, &'a Node<'a>)> {
    let callee = call.child("function")?;
    matches!(callee.child("property")?.text, "forEach" | "map").then_some(())?;
    let function = call.child("arguments")?.parts().next().filter(|it| is_function(it))?;
    Some((callee.child("object")?, function))
}
