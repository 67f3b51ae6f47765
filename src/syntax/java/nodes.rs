//! The shapes in the tree that several readers need.

use std::collections::BTreeSet;

use crate::syntax::{
    Token,
    braces::{
        binary,
        tokens::{self, unescape},
    },
    tree::Node,
};

pub struct Call<'a> {
    pub node: &'a Node<'a>,
    pub receiver: Option<&'a Node<'a>>,
    pub name: &'a str,
    pub arguments: Vec<&'a Node<'a>>,
}

impl<'a> Call<'a> {
    pub fn of(node: &'a Node<'a>) -> Option<Self> {
        (node.kind == "method_invocation").then_some(())?;
        let (receiver, name) = (node.child("object"), node.child("name")?.text);
        Some(Self { node, receiver, name, arguments: node.child("arguments")?.parts().collect() })
    }

    /// The calls in an expression such as `assertThat(x).isEqualTo(1)`, from left to right.
    pub fn chain(node: &'a Node<'a>) -> Vec<Self> {
        let inner = |call: &Self| Self::of(call.receiver?);
        let mut calls: Vec<_> = std::iter::successors(Self::of(node), inner).collect();
        calls.reverse();
        calls
    }
}

pub struct Annotation<'a> {
    pub node: &'a Node<'a>,
    /// Without its package.
    pub name: &'a str,
}

impl<'a> Annotation<'a> {
    pub fn arguments(&self) -> impl Iterator<Item = &'a Node<'a>> + use<'a> {
        self.node.child("arguments").into_iter().flat_map(Node::parts)
    }

    /// The element of this name. One that stands alone is `value`.
    pub fn get(&self, key: &str) -> Option<&'a Node<'a>> {
        self.arguments().find_map(|element| match element.child("key") {
            Some(name) => element.child("value").filter(|_| name.text == key),
            None => (key == "value").then_some(element),
        })
    }
}

fn modifiers<'a>(declaration: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    declaration.parts().take(1).filter(|it| it.kind == "modifiers").flat_map(|it| &it.children)
}

pub fn annotations<'a>(declaration: &'a Node<'a>) -> impl Iterator<Item = Annotation<'a>> {
    modifiers(declaration)
        .filter_map(|node| Some(Annotation { node, name: simple_name(node.child("name")?) }))
}

pub fn has_annotation<'a>(declaration: &'a Node<'a>, names: &[&str]) -> bool {
    annotations(declaration).any(|it| names.contains(&it.name))
}

pub fn has_modifier<'a>(declaration: &'a Node<'a>, keyword: &str) -> bool {
    modifiers(declaration).any(|it| it.kind == keyword)
}

/// The name of a type without its package and arguments.
pub fn simple_name<'a>(node: &Node<'a>) -> &'a str {
    let raw = node.text.split('<').next().unwrap_or_default();
    raw.trim_end_matches(".class").rsplit('.').next().unwrap_or_default().trim()
}

pub fn is_type_declaration(node: &Node<'_>) -> bool {
    matches!(
        node.kind.strip_suffix("_declaration"),
        Some("class" | "interface" | "enum" | "record" | "annotation_type")
    )
}

/// The declarations in a type's body.
pub fn members<'a>(declaration: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    let parts = declaration.child("body").into_iter().flat_map(Node::parts);
    parts.flat_map(|part| match part.kind {
        "enum_body_declarations" => part.parts().collect(),
        _ => vec![part],
    })
}

/// The name and value of each variable in a declaration.
pub fn declarators<'a>(
    declaration: &'a Node<'a>,
) -> impl Iterator<Item = (&'a str, Option<&'a Node<'a>>)> {
    let declarators = declaration.parts().filter(|part| part.field == "declarator");
    declarators.filter_map(|it| Some((it.child("name")?.text, it.child("value"))))
}

/// The items of a list in braces, or else the node alone.
pub fn items<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    if node.kind.ends_with("array_initializer") { node.parts().collect() } else { vec![node] }
}

/// The value of a string, a text block, a character, or a sum of strings.
pub fn string(node: &Node<'_>) -> Option<String> {
    if let Some((left, "+", right)) = binary(node) {
        let right = string(right)?;
        return Some(string(left)? + &right);
    }
    matches!(node.kind, "string_literal" | "character_literal").then_some(())?;
    let Some(block) = node.text.strip_prefix("\"\"\"") else {
        return node.text.get(1..node.text.len().checked_sub(1)?).map(unescape);
    };
    let lines: Vec<&str> = block.strip_suffix("\"\"\"")?.split('\n').skip(1).collect();
    let indentation = |line: &&str| line.len() - line.trim_ascii_start().len();
    let written = lines.iter().filter(|line| !line.trim().is_empty()).chain(lines.last());
    let margin = written.map(indentation).min().unwrap_or(0);
    let lines: Vec<_> = lines.iter().map(|it| it.get(margin..).unwrap_or("").trim_end()).collect();
    Some(unescape(&lines.join("\n")))
}

/// The tokens of code that is in no method.
pub fn plain_tokens(node: &Node<'_>) -> Vec<Token> {
    tokens::of(&super::GRAMMAR, node, &BTreeSet::new())
}

/// The variables that this very node declares.
pub fn bound_names<'a>(node: &'a Node<'a>) -> Vec<&'a str> {
    let names = match node.kind {
        "variable_declarator"
        | "formal_parameter"
        | "catch_formal_parameter"
        | "resource"
        | "enhanced_for_statement"
        | "instanceof_expression" => node.child("name"),
        "lambda_expression" => node.child("parameters"),
        "type_pattern" | "record_pattern_component" => node.parts().next_back(),
        _ => None,
    };
    let names = names.into_iter().flat_map(|it| std::iter::once(it).chain(it.parts()));
    names.filter(|it| it.kind == "identifier").map(|it| it.text).collect()
}

pub fn parameters<'a>(method: &'a Node<'a>) -> Vec<&'a str> {
    method
        .child("parameters")
        .into_iter()
        .flat_map(Node::descendants)
        .flat_map(bound_names)
        .collect()
}
