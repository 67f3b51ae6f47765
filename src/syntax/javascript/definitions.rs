//! The functions, types and constants that a file defines, and those that it marks as deprecated.

use std::collections::{BTreeMap, BTreeSet};

use super::{imports, nodes};
use crate::syntax::{
    Marked,
    braces::{bare, deprecation_tags},
    model::Definition,
    tree::{Node, Tree},
};

const NAMED: &[&str] = &[
    "function_declaration",
    "generator_function_declaration",
    "function_signature",
    "class_declaration",
    "abstract_class_declaration",
    "method_definition",
    "method_signature",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
    "variable_declarator",
    "public_field_definition",
];

pub fn all(root: &Node<'_>) -> Vec<Definition> {
    let mut found = Vec::new();
    collect(root, false, &mut found);
    found
}

fn collect(node: &Node<'_>, is_local: bool, found: &mut Vec<Definition>) {
    if let Some(name) = name(node).filter(|_| !is_local || node.kind == "function_declaration") {
        found.push(Definition { name: name.to_owned(), lines: node.line..=node.end_line });
    }
    for part in node.parts() {
        collect(part, is_local || nodes::is_function(node), found);
    }
}

/// The name that the node defines. An import defines nothing.
pub fn name<'a>(node: &Node<'a>) -> Option<&'a str> {
    let value = node.child("value").or(node.child("right"));
    let name = match node.kind {
        _ if value.is_some_and(|it| it.text.starts_with("require(")) => None,
        "field_definition" => node.child("property"),
        "pair" => node.child("key").filter(|_| value.is_some_and(nodes::is_function)),
        "assignment_expression" => {
            let target = node.child("left")?;
            let is_export = target.child("object")?.text.ends_with("exports");
            target.child("property").filter(|_| is_export || value.is_some_and(nodes::is_function))
        }
        kind => node.child("name").filter(|_| NAMED.contains(&kind)),
    };
    name.filter(|it| it.kind.ends_with("identifier") && it.text != "exports").map(|it| it.text)
}

pub fn deprecated(tree: &Tree<'_>, path: &str) -> Vec<Marked> {
    let tags = deprecation_tags(&tree.comments);
    if tags.is_empty() {
        return Vec::new();
    }
    let mut marks = Marks { tags, overloads: BTreeMap::new(), signed: BTreeSet::new() };
    let module = imports::module_of(path);
    for statement in tree.root.parts() {
        marks.statement(statement, &module);
    }
    let is_whole = |(name, tags): (String, Vec<Option<String>>)| {
        let advice = tags.into_iter().collect::<Option<Vec<_>>>()?.into_iter().next()?;
        Some(Marked { name, advice })
    };
    marks.overloads.into_iter().filter_map(is_whole).collect()
}

struct Marks {
    /// The text of each tag, by the line on which its comment ends.
    tags: BTreeMap<usize, String>,
    /// The tag, or the lack of one, on each declaration of a name.
    overloads: BTreeMap<String, Vec<Option<String>>>,
    /// The names that have signatures, whose implementation no caller sees.
    signed: BTreeSet<String>,
}

impl Marks {
    fn statement(&mut self, statement: &Node<'_>, module: &str) {
        let mut declared = bare(nodes::exported(statement));
        if declared.kind == "ambient_declaration" {
            declared = declared.parts().next().unwrap_or(declared);
        }
        let is_default = statement.children.iter().any(|it| it.kind == "default");
        let target = declared.child("left").map_or("", |it| it.text);
        let items: Vec<_> = match declared.child("right") {
            Some(object) if target == "module.exports" => object.parts().collect(),
            _ if nodes::is_declaration(declared) => declared.parts().collect(),
            _ => vec![declared],
        };
        for item in items {
            let Some(own) = name(item).or(is_default.then_some("default")) else { continue };
            let name = match target.rsplit_once('.') {
                _ if is_default => format!("{module}.default"),
                Some((owner, _)) if !target.contains("exports") => {
                    format!("{module}.{owner}.{own}")
                }
                _ => format!("{module}.{own}"),
            };
            let line = if target == "module.exports" { item.line } else { statement.line };
            self.add(name.clone(), item, line);
            let members = item.child("body").filter(|it| it.kind == "class_body");
            for member in members.into_iter().flat_map(Node::parts) {
                let is_static = member.children.iter().any(|it| it.kind == "static");
                let owner = if is_static { "" } else { ".prototype" };
                if let Some(own) = self::name(member) {
                    self.add(format!("{name}{owner}.{own}"), member, member.line);
                }
            }
        }
    }

    fn add(&mut self, name: String, node: &Node<'_>, line: usize) {
        if node.kind.ends_with("signature") {
            self.signed.insert(name.clone());
        } else if self.signed.contains(&name) {
            return;
        }
        let tag = self.tags.remove(&(line - 1)).or_else(|| self.tags.remove(&line));
        self.overloads.entry(name).or_default().push(tag);
    }
}
