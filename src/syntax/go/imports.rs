//! Follows imports, and the types of variables where they are written, to the name of each use.
//!
//! A name is an import path and a member: `io/ioutil.ReadAll`, `net/http.Request.Cancel`. One file
//! does not show its module's path, so a project's own names start with the package's folder.

use std::collections::BTreeMap;

use super::nodes::{self, Call};
use crate::syntax::{Use, braces::Scopes, tree::Node};

/// The standard packages whose import path is one word, which a project's may also be called.
const STANDARD: &str = "bufio bytes cmp context crypto embed encoding errors expvar flag fmt hash \
    html image io iter log maps math mime net os path plugin reflect regexp runtime slices sort \
    strconv strings sync syscall testing time unicode unique unsafe weak";

pub fn uses<'a>(path: &str, root: &'a Node<'a>) -> Vec<Use> {
    let mut walker = Walker {
        own: own_package(path, root),
        imports: BTreeMap::new(),
        opened: Vec::new(),
        scopes: Scopes::new(),
        uses: Vec::new(),
    };
    for item in root.parts().flat_map(nodes::specs) {
        match item.child("path").and_then(nodes::string) {
            Some(path) => walker.import(item, path),
            None => walker.visit(item),
        }
    }
    walker.uses
}

/// The name that uses of this file's definitions start with.
pub fn own_package(path: &str, root: &Node<'_>) -> String {
    let clause =
        root.parts().find(|it| it.kind == "package_clause").and_then(|it| it.parts().next());
    let folder = path.rsplit('/').nth(1).filter(|folder| !is_version(folder));
    short_name(folder.or(clause.map(|name| name.text)).unwrap_or("main"))
}

fn is_version(part: &str) -> bool {
    part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The name that an import binds, by convention.
fn package_name(path: &str) -> &str {
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    last.trim_start_matches("go-").split(['.', '-']).next().unwrap_or(last)
}

fn short_name(path: &str) -> String {
    let name = package_name(path);
    if STANDARD.split(' ').any(|it| it == name) { format!("./{name}") } else { name.to_owned() }
}

/// An import path or a project's package, and the members below it, each after a dot.
#[derive(Clone)]
struct Name {
    package: String,
    members: String,
}

impl Name {
    fn new(package: &str) -> Self {
        Self { package: package.to_owned(), members: String::new() }
    }

    fn dot(&self, member: &str) -> Self {
        Self { package: self.package.clone(), members: format!("{}.{member}", self.members) }
    }
}

struct Walker<'a> {
    own: String,
    imports: BTreeMap<&'a str, &'a str>,
    /// The packages that are imported with a dot.
    opened: Vec<&'a str>,
    /// Each local's type, where that is known.
    scopes: Scopes<'a, Option<Name>>,
    uses: Vec<Use>,
}

impl<'a> Walker<'a> {
    fn import(&mut self, spec: &'a Node<'a>, path: &'a str) {
        match spec.child("name").map_or(package_name(path), |name| name.text) {
            "." => self.opened.push(path),
            name => drop(self.imports.insert(name, path)),
        }
        // Any use of a package is by a member, which has advice of its own.
        if spec.child("name").is_some_and(|name| name.text == "_") {
            self.uses.push(Use {
                name: path.to_owned(),
                line: spec.line,
                is_import: true,
                is_compatibility: false,
            });
        }
    }

    fn note(&mut self, Name { package, members }: &Name, line: usize) {
        let root = package.split('/').next().unwrap_or(package);
        let is_standard =
            !root.contains('.') && !package.contains("/internal/") && is_standard_root(root);
        let short = (*package != self.own && !is_standard).then(|| short_name(package));
        for package in [package].into_iter().chain(short.iter().filter(|it| *it != package)) {
            let name = format!("{package}{members}");
            self.uses.push(Use { name, line, is_import: false, is_compatibility: false });
        }
    }

    /// What a plain or qualified name stands for, unless it is a local's.
    fn resolve(&self, node: &Node<'_>) -> Option<Name> {
        let package = node.child("package").or_else(|| node.child("operand"));
        match (node.kind, package) {
            ("identifier" | "type_identifier", _) if self.scopes.get(node.text).is_none() => {
                Some(Name::new(&self.own).dot(node.text))
            }
            ("qualified_type" | "selector_expression", Some(package)) => {
                let member = node.parts().next_back()?.text;
                match self.scopes.get(package.text) {
                    Some(kind) => Some(kind.as_ref()?.dot(member)),
                    None => match self.imports.get(package.text) {
                        Some(path) => Some(Name::new(path).dot(member)),
                        None => Some(self.type_of(package)?.dot(member)),
                    },
                }
            }
            _ => None,
        }
    }

    /// The type that a type's spelling, a composite literal or a constructor names.
    fn type_of(&self, node: &Node<'_>) -> Option<Name> {
        match node.kind {
            "type_identifier" | "qualified_type" => self.resolve(node),
            "pointer_type" | "generic_type" | "composite_literal" | "unary_expression" => {
                self.type_of(node.parts().next()?)
            }
            "call_expression" => {
                let call = Call::of(node)?;
                if call.callee.text == "new" {
                    return self.resolve(call.arguments.first()?);
                }
                let made = call.name.strip_prefix("New").filter(|it| !it.is_empty())?;
                Some(Name::new(&self.resolve(call.callee)?.package).dot(made))
            }
            _ => None,
        }
    }

    fn visit(&mut self, node: &'a Node<'a>) {
        match node.kind {
            "identifier" | "type_identifier" if node.field == "name" => {}
            "identifier" | "type_identifier" => {
                let Some(name) = self.resolve(node) else { return };
                self.note(&name, node.line);
                for package in self.opened.clone() {
                    self.note(&Name::new(package).dot(node.text), node.line);
                }
            }
            "qualified_type" | "selector_expression" => {
                if let Some(name) = self.resolve(node) {
                    self.note(&name, node.end_line);
                }
                let operand =
                    node.child("operand").filter(|it| !self.imports.contains_key(it.text));
                if let Some(operand) = operand {
                    self.visit(operand);
                }
            }
            "composite_literal" => {
                let kind = self.type_of(node);
                for (key, _) in nodes::elements(node).unwrap_or_default() {
                    if let Some((kind, key)) = kind.as_ref().zip(key) {
                        self.note(&kind.dot(key.text), key.line);
                    }
                }
                node.parts().for_each(|part| self.visit(part));
            }
            "keyed_element" => node.child("value").into_iter().for_each(|it| self.visit(it)),
            "parameter_declaration"
            | "variadic_parameter_declaration"
            | "var_spec"
            | "const_spec"
            | "short_var_declaration"
            | "range_clause" => self.declare(node),
            "block"
            | "func_literal"
            | "function_declaration"
            | "method_declaration"
            | "if_statement"
            | "for_statement"
            | "expression_switch_statement"
            | "function_type"
            | "method_elem" => {
                let mark = self.scopes.enter();
                node.parts().for_each(|part| self.visit(part));
                self.scopes.leave(mark);
            }
            _ => node.parts().for_each(|part| self.visit(part)),
        }
    }

    fn declare(&mut self, node: &'a Node<'a>) {
        // The value is read before the name is bound, as in `rand := rand.New(source)`.
        node.parts().filter(|it| it.field != "left").for_each(|part| self.visit(part));
        let (targets, values) =
            nodes::assignment(node).unwrap_or_else(|| (nodes::names(node).collect(), Vec::new()));
        for (position, target) in targets.into_iter().enumerate() {
            let value = values.get(position).copied().filter(|_| node.kind != "range_clause");
            let kind = node.child("type").or(value).and_then(|it| self.type_of(it));
            self.scopes.bind(target.text, kind);
        }
    }
}

fn is_standard_root(root: &str) -> bool {
    let nesting = ["archive", "compress", "container", "database", "debug", "go", "index", "text"];
    STANDARD.split(' ').chain(nesting).any(|it| it == root)
}
