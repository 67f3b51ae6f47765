//! Resolves each mention of a module or of one of Node's globals to its full name.
//!
//! A file of the project is named by its path from the root, as in `./src/cart.total`. A member of
//! an instance is named through `prototype`.

use super::nodes;
use crate::syntax::{
    Use,
    braces::{Scopes, binary, negated},
    deprecations::overload,
    tree::Node,
};

const GLOBALS: &[&str] = &["Buffer", "process", "module", "require"];
const BUFFER_FACTORIES: &[&str] = &["Buffer.from", "Buffer.alloc", "Buffer.concat"];

pub fn uses<'a>(root: &'a Node<'a>, path: &str) -> Vec<Use> {
    let mut resolver = Resolver { path, scopes: Scopes::new(), uses: Vec::new() };
    resolver.visit(root, false);
    resolver.uses
}

/// The name of the project's file at `path`, which is the same with or without `index.js`.
pub fn module_of(path: &str) -> String {
    let mut parts = vec!["."];
    for part in super::stem(path).split('/') {
        match part {
            "." | "" => {}
            ".." if parts.len() > 1 => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.pop_if(|last| *last == "index");
    if parts.len() == 1 { "./index".to_owned() } else { parts.join("/") }
}

struct Resolver<'a, 'b> {
    path: &'b str,
    /// What each name stands for. It is unset for a name of the file's own.
    scopes: Scopes<'a, Option<String>>,
    uses: Vec<Use>,
}

impl<'a> Resolver<'a, '_> {
    fn visit(&mut self, node: &'a Node<'a>, is_compatibility: bool) {
        if matches!(node.kind, "import_statement" | "type_annotation" | "type_arguments") {
            return;
        }
        let mark = self.scopes.enter();
        for name in nodes::parameters(node) {
            self.scopes.bind(name, None);
        }
        let is_block =
            matches!(node.kind, "program" | "statement_block" | "for_statement" | "switch_case");
        if is_block {
            node.parts().for_each(|it| self.declare(nodes::exported(it), is_compatibility));
        }
        if !self.note(node, is_compatibility) {
            let test = node.child("condition").or(match binary(node) {
                Some((left, "||" | "??", _)) => Some(left),
                _ => None,
            });
            let is_fallback = node.kind == "catch_clause" && node.text.contains("require(")
                || test.is_some_and(|test| self.tests_support(test));
            for part in node.parts() {
                let is_binding = matches!(part.field, "name" | "parameter" | "alias")
                    && !node.kind.starts_with("jsx");
                let is_test = test.is_some_and(|test| std::ptr::eq(test, part));
                if !is_binding {
                    self.visit(part, is_compatibility || is_fallback && !is_test);
                }
            }
        }
        self.scopes.leave(mark);
    }

    /// Records the node if it is a use, and says whether nothing below it is left to visit.
    fn note(&mut self, node: &'a Node<'a>, is_compatibility: bool) -> bool {
        let add = |uses: &mut Vec<Use>, name| {
            uses.push(Use { name, line: node.line, is_import: false, is_compatibility });
        };
        match node.kind {
            "identifier"
            | "shorthand_property_identifier"
            | "member_expression"
            | "subscript_expression" => {
                let Some(name) = self.resolve(node) else { return false };
                if !name.ends_with(".prototype") {
                    add(&mut self.uses, name);
                }
                let root = std::iter::successors(Some(node), |it| it.child("object")).last();
                root.filter(|it| !it.children.is_empty())
                    .inspect(|it| self.visit(it, is_compatibility));
                return true;
            }
            "new_expression" | "call_expression" => {
                let callee = node.child("constructor").or(node.child("function"));
                if let Some(name) = callee.and_then(|it| self.resolve(it)) {
                    let count = node.child("arguments").map_or(0, |it| it.parts().count());
                    // `Buffer` constructs without `new` too.
                    let constructs = node.kind == "new_expression" || name.ends_with("Buffer");
                    let name =
                        if constructs { format!("new {name}") } else { overload(&name, count) };
                    if super::DEPRECATED.get(&name).is_some() {
                        add(&mut self.uses, name);
                    }
                }
            }
            _ => {}
        }
        false
    }

    /// Whether the condition asks for Node's version, or whether it has some function.
    fn tests_support(&self, test: &'a Node<'a>) -> bool {
        if let Some(inner) = negated(test) {
            return self.tests_support(inner);
        }
        if let Some((left, "&&" | "||", right)) = binary(test) {
            return self.tests_support(left) || self.tests_support(right);
        }
        let asked = binary(test).map(|(left, ..)| left).filter(|it| it.text.starts_with("typeof"));
        let asked = asked.and_then(|it| it.child("argument")).unwrap_or(test);
        let is_feature = |name: String| {
            !name.starts_with(['.'])
                && !name.starts_with("process.")
                && !name.contains(".prototype")
        };
        test.text.contains("process.version")
            || asked.kind == "member_expression" && self.resolve(asked).is_some_and(is_feature)
    }

    fn declare(&mut self, statement: &'a Node<'a>, is_compatibility: bool) {
        if statement.kind == "import_statement" {
            self.import(statement);
        } else if let Some(module) = statement.child("source").and_then(|it| self.module(it)) {
            let names = statement.descendants().filter_map(|it| it.child("name"));
            self.uses.extend(names.map(|it| Use {
                name: member(&module, it.text),
                line: it.line,
                is_import: true,
                is_compatibility,
            }));
        } else if nodes::is_declaration(statement) {
            for declarator in statement.parts() {
                let value = declarator.child("value").and_then(|it| self.resolve(it));
                declarator.child("name").inspect(|it| self.bind(it, value, is_compatibility));
            }
        } else if let Some(name) = statement.child("name") {
            self.bind(name, None, false);
        }
    }

    fn import(&mut self, statement: &'a Node<'a>) {
        let source = statement.descendants().find(|it| it.kind == "string");
        let Some(module) = source.and_then(|it| self.module(it)) else { return };
        for node in statement.descendants() {
            let first = node.parts().next().filter(|it| it.kind == "identifier");
            let (local, target) = match (node.kind, first) {
                ("import_specifier", Some(name)) => {
                    (node.child("alias").unwrap_or(name), member(&module, name.text))
                }
                ("import_clause", Some(name)) => (name, member(&module, "default")),
                ("namespace_import" | "import_require_clause", Some(name)) => {
                    (name, module.clone())
                }
                _ => continue,
            };
            self.bind_imported(local, target, false);
        }
    }

    fn bind_imported(&mut self, pattern: &'a Node<'a>, name: String, is_compatibility: bool) {
        self.bind(pattern, Some(name.clone()), is_compatibility);
        if pattern.children.is_empty() {
            self.uses.push(Use { name, line: pattern.line, is_import: true, is_compatibility });
        }
    }

    fn bind(&mut self, pattern: &'a Node<'a>, value: Option<String>, is_compatibility: bool) {
        if let Some(owner) = value.as_ref().filter(|_| pattern.kind == "object_pattern") {
            for entry in pattern.parts() {
                let key = entry.child("key").or(entry.child("left")).unwrap_or(entry);
                let target = entry.child("value").unwrap_or(key);
                self.bind_imported(target, member(owner, key.text), is_compatibility);
            }
        } else if pattern.children.is_empty() {
            self.scopes.bind(pattern.text, value);
        } else {
            for name in nodes::pattern_names(pattern) {
                self.scopes.bind(name, None);
            }
        }
    }

    fn resolve(&self, node: &'a Node<'a>) -> Option<String> {
        let node = nodes::unwrap(node);
        match node.kind {
            "identifier" | "shorthand_property_identifier" => match self.scopes.get(node.text) {
                Some(bound) => bound.clone(),
                None => GLOBALS.contains(&node.text).then(|| node.text.to_owned()),
            },
            "member_expression" => {
                Some(member(&self.resolve(node.child("object")?)?, node.child("property")?.text))
            }
            "subscript_expression" => {
                let key = nodes::string(node.child("index")?)?;
                Some(member(&self.resolve(node.child("object")?)?, &key))
            }
            "new_expression" => {
                Some(member(&self.resolve(node.child("constructor")?)?, "prototype"))
            }
            "call_expression" => {
                let callee = node.child("function")?;
                if matches!(callee.text, "require" | "import") {
                    return self.module(node.child("arguments")?.parts().next()?);
                }
                let name = self.resolve(callee)?;
                BUFFER_FACTORIES.contains(&name.as_str()).then(|| "Buffer.prototype".to_owned())
            }
            _ => None,
        }
    }

    fn module(&self, source: &Node<'_>) -> Option<String> {
        let name = nodes::string(source)?;
        let folder = self.path.trim_end_matches(|it| it != '/');
        Some(if name.starts_with('.') {
            module_of(&format!("{folder}{name}"))
        } else if let Some(rest) = name.strip_prefix("@/").or(name.strip_prefix("~/")) {
            // The usual aliases of the `src` folder around the importer.
            let above = folder.rsplit_once("src/").map_or("", |(above, _)| above);
            module_of(&format!("{above}src/{rest}"))
        } else {
            name.strip_prefix("node:").unwrap_or(&name).to_owned()
        })
    }
}

fn member(owner: &str, name: &str) -> String {
    match (owner, name) {
        ("buffer", "Buffer") => name.to_owned(),
        // A package's default export is the package, as `require` gives it.
        (_, "default") if !owner.starts_with('.') => owner.to_owned(),
        _ => format!("{owner}.{name}"),
    }
}
