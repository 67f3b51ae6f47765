//! Follows `use` trees, aliases and globs to the full name of each use.
//!
//! A project's own item is named by its path, as in `crate::cart::total`. A method or variant is
//! named by its type alone, as in `Cart::total`, since types are so often exported elsewhere.

use std::collections::BTreeSet;

use super::nodes::{self, Call};
use crate::syntax::{Use, braces::Scopes, tree::Node};

/// Methods that only the standard library is likely to have, and so need no type to be known.
const UNMISTAKABLE: &[(&str, &str)] = &[
    ("trim_left", "str"),
    ("trim_right", "str"),
    ("trim_left_matches", "str"),
    ("trim_right_matches", "str"),
    ("lines_any", "str"),
    ("slice_mut_unchecked", "str"),
    ("wait_timeout_ms", "std::sync::Condvar"),
    ("before_exec", "std::os::unix::process::CommandExt"),
    ("compare_and_swap", "std::sync::atomic::Atomic"),
];

pub fn uses<'a>(path: &str, root: &'a Node<'a>) -> Vec<Use> {
    let functions = root.descendants().filter(|it| it.kind.starts_with("function_"));
    let mut walker = Walker {
        module: module_path(path),
        is_outside: !path.split('/').any(|part| part == "src")
            || path.ends_with("main.rs")
            || path.contains("src/bin/"),
        defined: functions.filter_map(|it| Some(it.child("name")?.text)).collect(),
        scopes: Scopes::new(),
        globs: Vec::new(),
        uses: Vec::new(),
    };
    walker.visit(root);
    walker.uses
}

/// The path of the file's module. A crate in a folder of its own goes by that folder's name.
pub fn module_path(path: &str) -> Vec<String> {
    let parts: Vec<&str> = path.trim_end_matches(".rs").split('/').collect();
    let is_root = |part: &&str| matches!(*part, "tests" | "examples" | "benches");
    let root =
        parts.iter().rposition(|part| *part == "src").or_else(|| parts.iter().position(is_root));
    let (above, below) = parts.split_at(root.unwrap_or(0));
    let modules = below.iter().filter(|part| !matches!(**part, "src" | "lib" | "main" | "mod"));
    [above.last().unwrap_or(&"crate")]
        .into_iter()
        .chain(modules)
        .map(|it| it.replace('-', "_"))
        .collect()
}

enum Meaning {
    Item(String),
    /// A variable, with its type where that is known.
    Local(Option<String>),
}

struct Walker<'a> {
    module: Vec<String>,
    /// Whether the file reaches its package's library by name, as a test or a binary does.
    is_outside: bool,
    /// The functions and methods that the file defines.
    defined: BTreeSet<&'a str>,
    scopes: Scopes<'a, Meaning>,
    globs: Vec<String>,
    uses: Vec<Use>,
}

impl<'a> Walker<'a> {
    fn note(&mut self, name: &str, line: usize, is_import: bool) {
        let mut names = vec![name.to_owned()];
        if let Some((root, rest)) = name.split_once("::").filter(|(root, _)| *root != "std") {
            let mut ends = name.rsplit("::");
            if let Some((member, owner)) =
                ends.next().zip(ends.next().filter(|it| it.starts_with(char::is_uppercase)))
            {
                names.push(format!("{owner}::{member}"));
            }
            if self.is_outside && root != self.module[0] && root.starts_with(char::is_lowercase) {
                names.push(format!("{}::{rest}", self.module[0]));
            }
        }
        names.dedup();
        self.uses.extend(names.into_iter().map(|name| Use {
            name,
            line,
            is_import,
            is_compatibility: false,
        }));
    }

    /// The full name of a path, unless it starts with a variable.
    fn resolve(&self, path: &[&str]) -> Option<String> {
        let supers = path.iter().take_while(|it| **it == "super").count();
        let (start, skipped) = match (*path.first()?, self.scopes.get(path[0])) {
            ("crate", _) => (self.module[0].clone(), 1),
            ("self", _) if path.len() > 1 => (self.module.join("::"), 1),
            ("super", _) => {
                (self.module[..self.module.len().saturating_sub(supers).max(1)].join("::"), supers)
            }
            (_, Some(Meaning::Item(name))) => (name.clone(), 1),
            (_, Some(Meaning::Local(_))) if path.len() == 1 => return None,
            // The one name that `core` has for another type than `std` has.
            ("core", _) if path.get(1) == Some(&"panic") => ("core".to_owned(), 1),
            ("core" | "alloc", _) => ("std".to_owned(), 1),
            (first, _) => (first.to_owned(), 1),
        };
        Some(
            [start.as_str()].iter().chain(&path[skipped..]).copied().collect::<Vec<_>>().join("::"),
        )
    }

    fn path(&mut self, path: &[&str], line: usize) {
        let Some(name) = self.resolve(path) else { return };
        self.note(&name, line, false);
        if self.scopes.get(path[0]).is_none() {
            for module in self.globs.clone() {
                self.note(&format!("{module}::{name}"), line, false);
            }
        }
    }

    /// The type that a type's spelling, a literal, a constructor or a variable gives.
    fn type_of(&self, node: &'a Node<'a>) -> Option<String> {
        match node.kind {
            "identifier" | "self" => match self.scopes.get(node.text)? {
                Meaning::Local(kind) => kind.clone(),
                Meaning::Item(_) => None,
            },
            "struct_expression" => self.type_of(node.child("name")?),
            "reference_expression" => self.type_of(node.child("value")?),
            "dynamic_type" => self.type_of(node.child("trait")?),
            "reference_type" => self.type_of(node.child("type")?),
            "call_expression" => {
                let call = Call::of(node)?;
                let makes =
                    ["new", "default", "from", "with_"].iter().any(|it| call.name.starts_with(it));
                self.resolve(&nodes::segments(call.callee.child("path").filter(|_| makes)?))
            }
            kind if kind.contains("type") => self.resolve(&nodes::segments(node)),
            _ => None,
        }
    }

    /// Binds the items and imports of a block, which are known all through it.
    fn hoist(&mut self, list: &'a Node<'a>) {
        for item in
            list.parts().filter(|it| it.kind.ends_with("_item") || it.kind == "macro_definition")
        {
            if let Some(name) = item.child("name") {
                self.scopes.bind(
                    name.text,
                    Meaning::Item(format!("{}::{}", self.module.join("::"), name.text)),
                );
            }
        }
        for declaration in list.parts() {
            for import in nodes::imports(declaration) {
                let Some(name) = self.resolve(&import.path) else { continue };
                self.note(&name, declaration.line, true);
                if import.local == "*" {
                    self.globs.push(name);
                } else {
                    self.scopes.bind(import.local, Meaning::Item(name));
                }
            }
        }
    }

    fn parts(&mut self, node: &'a Node<'a>) {
        node.parts().for_each(|part| self.visit(part));
    }

    fn scope(&mut self, node: &'a Node<'a>) {
        let (mark, globs, depth) = (self.scopes.enter(), self.globs.len(), self.module.len());
        let mut inner = node;
        match node.kind {
            "mod_item" => {
                self.module.extend(node.child("name").map(|name| name.text.to_owned()));
                inner = node.child("body").unwrap_or(node);
            }
            "impl_item" => {
                if let Some(kind) = node.child("type").and_then(|it| self.type_of(it)) {
                    self.scopes.bind("Self", Meaning::Item(kind.clone()));
                    self.scopes.bind("self", Meaning::Local(Some(kind)));
                }
            }
            _ => {}
        }
        self.hoist(inner);
        self.parts(inner);
        self.scopes.leave(mark);
        self.globs.truncate(globs);
        self.module.truncate(depth);
    }

    fn visit(&mut self, node: &'a Node<'a>) {
        match node.kind {
            "use_declaration" | "attribute_item" | "inner_attribute_item" | "macro_definition" => {}
            "identifier" | "type_identifier" if node.field == "name" => {}
            "struct_expression" => {
                node.child("name").into_iter().for_each(|it| self.path_or_macro(it, false));
                node.child("body").into_iter().for_each(|it| self.visit(it));
            }
            "identifier" | "type_identifier" | "scoped_identifier" | "scoped_type_identifier" => {
                self.path_or_macro(node, node.field == "macro");
            }
            "field_expression" | "call_expression" => self.member(node),
            "token_tree" => self.tokens(node),
            "source_file" | "mod_item" | "impl_item" | "block" | "function_item"
            | "closure_expression" | "match_arm" | "for_expression" | "if_expression"
            | "while_expression" => self.scope(node),
            "let_declaration" | "parameter" | "let_condition" => {
                node.parts().filter(|it| it.field != "pattern").for_each(|part| self.visit(part));
                let kind =
                    node.child("type").or(node.child("value")).and_then(|it| self.type_of(it));
                node.child("pattern").into_iter().for_each(|it| self.bind(it, kind.as_deref()));
            }
            _ if node.field == "pattern" || node.kind == "closure_parameters" => {
                self.bind(node, None);
            }
            _ => self.parts(node),
        }
    }

    fn bind(&mut self, pattern: &'a Node<'a>, kind: Option<&str>) {
        let kind = kind.filter(|_| pattern.kind == "identifier");
        for name in nodes::bound_names(pattern) {
            self.scopes.bind(name, Meaning::Local(kind.map(str::to_owned)));
        }
        self.parts(pattern);
    }

    fn path_or_macro(&mut self, node: &'a Node<'a>, is_macro: bool) {
        if node.field == "pattern"
            && node.kind == "identifier"
            && !node.text.starts_with(char::is_uppercase)
        {
            return self.bind(node, None);
        }
        let mut path = nodes::segments(node);
        let Some(last) = path.last_mut() else { return };
        let is_macro = is_macro || last.ends_with('!');
        *last = last.trim_end_matches('!').trim_start_matches("r#");
        match path[..] {
            // The standard macros need no import.
            [name] if is_macro && self.scopes.get(name).is_none() => {
                self.note(&format!("std::{name}"), node.line, false);
            }
            _ => self.path(&path, node.line),
        }
    }

    fn member(&mut self, node: &'a Node<'a>) {
        if let Some((value, field)) = node.child("value").zip(node.child("field"))
            && let Some(kind) =
                self.type_of(value).filter(|_| UNMISTAKABLE.iter().all(|it| it.0 != field.text))
        {
            self.note(&format!("{kind}::{}", field.text), field.line, false);
        }
        if let Some(call) = Call::of(node).filter(|it| it.receiver.is_some()) {
            // Databases have a `compare_and_swap` too, but theirs takes no ordering.
            let orders = |it: &&Node<'_>| {
                ["rder", "SeqCst", "Relaxed", "Acq", "Release"]
                    .iter()
                    .any(|word| it.text.contains(word))
            };
            if call.name != "compare_and_swap" || call.arguments.last().is_some_and(orders) {
                self.method(call.name, call.callee.end_line);
            }
        }
        self.parts(node);
    }

    fn method(&mut self, name: &str, line: usize) {
        if let Some((_, owner)) =
            UNMISTAKABLE.iter().find(|it| it.0 == name && !self.defined.contains(name))
        {
            self.note(&format!("{owner}::{name}"), line, false);
        }
    }

    /// Finds the paths and methods among the bare tokens of a macro.
    fn tokens(&mut self, tree: &'a Node<'a>) {
        let is_joined =
            |one: &Node<'_>, next: &Node<'_>| matches!(one.text, "::" | ".") || next.text == "::";
        for run in tree.children.chunk_by(is_joined) {
            match run {
                [dot, name] if dot.text == "." => self.method(name.text, name.line),
                [first, _, _, ..] if first.text != "." => {
                    let path: Vec<&str> =
                        run.iter().filter(|it| it.is_named).map(|it| it.text).collect();
                    self.path(&path, first.line);
                }
                _ => run.iter().filter(|it| it.kind == "token_tree").for_each(|it| self.tokens(it)),
            }
        }
    }
}
