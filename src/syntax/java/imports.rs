//! Resolves each mention of a type, and of a member whose owner's type is in sight, to its full name.
//!
//! A call is named with its arity, as in `shop.Cart.add(_, _)`, and a constructor with `new`.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    DEPRECATED,
    nodes::{self, Call},
};
use crate::syntax::{Use, braces::Scopes, deprecations::overload, tree::Node};

const STRING: &str = "java.lang.String";
const CLASS: &str = "java.lang.Class";
/// Static methods that give an instance of their own class.
const FACTORIES: &[&str] = &["getRuntime", "currentThread", "forName", "getInstance", "valueOf"];
const VERSION_TESTS: &[&str] = &["Runtime.version", "java.version", "JAVA_VERSION", "SDK_INT"];

/// The full names that a type may have. Without the other files, there can be several.
type Candidates = Vec<String>;

pub fn uses<'a>(root: &'a Node<'a>) -> Vec<Use> {
    let is_own =
        |node: &&Node<'_>| nodes::is_type_declaration(node) || node.kind == "method_declaration";
    let declared = root.descendants().filter(is_own).filter_map(|it| it.child("name"));
    let mut resolver = Resolver {
        own_names: declared.map(|name| name.text).collect(),
        imported: BTreeMap::new(),
        packages: vec![package(root)],
        static_owners: Vec::new(),
        variables: Scopes::new(),
        uses: Vec::new(),
    };
    resolver.visit(root, false);
    resolver.uses
}

/// The file's package with a dot after it, or nothing.
pub fn package(root: &Node<'_>) -> String {
    let declaration = root.parts().find(|it| it.kind == "package_declaration");
    declaration
        .and_then(|it| it.parts().next_back())
        .map_or(String::new(), |it| format!("{}.", it.text))
}

struct Resolver<'a> {
    /// The types and methods that the file declares.
    own_names: BTreeSet<&'a str>,
    imported: BTreeMap<&'a str, &'a str>,
    /// The file's own package and those of its wildcard imports, each with its dot.
    packages: Vec<String>,
    /// The types whose static members are all imported.
    static_owners: Candidates,
    variables: Scopes<'a, Candidates>,
    uses: Vec<Use>,
}

impl<'a> Resolver<'a> {
    fn visit(&mut self, node: &'a Node<'a>, is_compatibility: bool) {
        // The compiler, too, lets what is deprecated use what is deprecated.
        let is_compatibility = is_compatibility
            || nodes::has_annotation(node, &["Deprecated"])
            || node
                .child("condition")
                .is_some_and(|it| VERSION_TESTS.iter().any(|test| it.text.contains(test)));
        let (names, is_whole) = match node.kind {
            "package_declaration" => return,
            "import_declaration" => return self.import(node),
            "type_identifier" | "scoped_type_identifier" => (self.named_type(node), true),
            "marker_annotation" | "annotation" => {
                (node.child("name").map(|it| self.named_type(it)).unwrap_or_default(), false)
            }
            "identifier" if !matches!(node.field, "name" | "field" | "object" | "key") => {
                (self.static_member(node.text), true)
            }
            "field_access" | "method_reference" if node.field != "object" => {
                (self.member(node), false)
            }
            "method_invocation" | "object_creation_expression" => (self.call(node), false),
            _ => (Vec::new(), false),
        };
        let line = node.child("name").map_or(node.line, |name| name.line);
        self.uses.extend(names.into_iter().map(|name| Use {
            name,
            line,
            is_import: false,
            is_compatibility,
        }));
        if is_whole {
            return;
        }
        let mark = self.variables.enter();
        if node.kind.ends_with("_body") {
            node.parts().for_each(|member| self.declare(member));
        }
        self.declare(node);
        node.parts().for_each(|part| self.visit(part, is_compatibility));
        let is_scope =
            node.child("body").is_some() || node.kind == "block" || node.kind.ends_with("_body");
        if is_scope {
            self.variables.leave(mark);
        }
    }

    fn import(&mut self, declaration: &'a Node<'a>) {
        let Some(path) = declaration.parts().next() else { return };
        let has = |kind| declaration.children.iter().any(|it| it.kind == kind);
        if has("asterisk") {
            self.packages.push(format!("{}.", path.text));
            self.static_owners.extend(has("static").then(|| path.text.to_owned()));
        } else {
            self.imported.insert(nodes::simple_name(path), path.text);
            let name = path.text.to_owned();
            self.uses.push(Use { name, line: path.line, is_import: true, is_compatibility: false });
        }
    }

    fn declare(&mut self, node: &'a Node<'a>) {
        let written = node.child("type").or(node.child("right"));
        let declared = written.filter(|_| node.kind != "method_declaration");
        let mut variables: Vec<_> = nodes::declarators(node).collect();
        if node.kind != "variable_declarator" {
            variables.extend(nodes::bound_names(node).into_iter().map(|name| (name, None)));
        }
        for (name, value) in variables {
            let candidates = match declared {
                Some(it) if it.text == "var" => {
                    value.map(|it| self.type_of(it)).unwrap_or_default()
                }
                _ => declared.map(|it| self.named_type(it)).unwrap_or_default(),
            };
            self.variables.bind(name, candidates);
        }
    }

    fn named_type(&self, node: &Node<'_>) -> Candidates {
        let written = node.text.split('<').next().unwrap_or_default();
        let first = written.split('.').next().unwrap_or_default();
        if node.kind == "array_type" || self.own_names.contains(first) {
            return Vec::new();
        }
        if !first.starts_with(char::is_uppercase) {
            let is_qualified = written.split('.').any(|it| it.starts_with(char::is_uppercase));
            return is_qualified.then(|| written.to_owned()).into_iter().collect();
        }
        if let Some(full) = self.imported.get(first) {
            return vec![format!("{full}{}", &written[first.len()..])];
        }
        let packages = || self.packages.iter().map(String::as_str);
        let is_listed = |package: &&str| DEPRECATED.has_any_within(&format!("{package}{first}"));
        match packages().chain(["java.lang."]).find(is_listed) {
            Some(package) => vec![format!("{package}{written}")],
            None => packages()
                .filter(|it| !it.starts_with("java."))
                .map(|it| format!("{it}{written}"))
                .collect(),
        }
    }

    /// The type of an expression, or the type that it names.
    fn type_of(&self, node: &'a Node<'a>) -> Candidates {
        let variable = |name: &str| self.variables.get(name).cloned();
        match (node.kind, Call::of(node)) {
            ("identifier", _) => variable(node.text).unwrap_or_else(|| self.named_type(node)),
            ("field_access", _) if let Some(name) = node.text.strip_prefix("this.") => {
                variable(name).unwrap_or_default()
            }
            ("field_access", _) => {
                let is_type = node.child("field").is_some_and(|it| {
                    it.text.contains(char::is_lowercase) && it.text.starts_with(char::is_uppercase)
                });
                let is_path = node
                    .text
                    .split('.')
                    .all(|it| it.chars().all(char::is_alphanumeric) && variable(it).is_none());
                if is_type && is_path { self.named_type(node) } else { Vec::new() }
            }
            ("object_creation_expression" | "cast_expression", _) => {
                node.child("type").map(|it| self.named_type(it)).unwrap_or_default()
            }
            ("string_literal", _) => vec![STRING.to_owned()],
            ("binary_expression", _) if node.child("operator").is_some_and(|it| it.text == "+") => {
                let is_text = node.parts().any(|side| self.type_of(side) == [STRING]);
                is_text.then(|| STRING.to_owned()).into_iter().collect()
            }
            ("class_literal", _) => vec![CLASS.to_owned()],
            (_, Some(call)) if call.name == "getClass" => vec![CLASS.to_owned()],
            (_, Some(call)) if FACTORIES.contains(&call.name) => {
                let owner = call.receiver.filter(|it| variable(it.text).is_none());
                owner.map(|it| self.type_of(it)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn member(&self, access: &'a Node<'a>) -> Candidates {
        let (Some(owner), Some(last)) = (access.children.first(), access.children.last()) else {
            return Vec::new();
        };
        let name = |owner| {
            if last.text == "new" {
                format!("new {owner}")
            } else {
                format!("{owner}.{}", last.text)
            }
        };
        self.type_of(owner).into_iter().map(name).collect()
    }

    /// What a bare name means if a static import brought it in.
    fn static_member(&self, name: &str) -> Candidates {
        if self.own_names.contains(name) || self.variables.get(name).is_some() {
            return Vec::new();
        }
        // All of a deprecated class's names would match, though the name may be another's.
        let owners = self.static_owners.iter().filter(|it| DEPRECATED.find(it).is_none());
        match self.imported.get(name) {
            Some(&full) => vec![full.to_owned()],
            None => owners.map(|owner| format!("{owner}.{name}")).collect(),
        }
    }

    fn call(&self, node: &'a Node<'a>) -> Candidates {
        let names = match Call::of(node) {
            Some(Call { receiver: Some(owner), name, .. }) => {
                self.type_of(owner).into_iter().map(|it| format!("{it}.{name}")).collect()
            }
            Some(call) => self.static_member(call.name),
            None => self.type_of(node).into_iter().map(|it| format!("new {it}")).collect(),
        };
        let arguments: Vec<_> = node.child("arguments").into_iter().flat_map(Node::parts).collect();
        let settle = |name: String| {
            let by_arity = overload(&name, arguments.len());
            let by_type = by_arity.replace("(_", "(String");
            let takes_string = || arguments.first().is_some_and(|it| self.type_of(it) == [STRING]);
            if DEPRECATED.get(&name).is_some() {
                name
            } else if DEPRECATED.get(&by_type).is_some() && takes_string() {
                by_type
            } else {
                by_arity
            }
        };
        // The mention of a deprecated class is a use already.
        let is_repeat =
            |it: &String| it.strip_prefix("new ").is_some_and(|it| DEPRECATED.find(it).is_some());
        names.into_iter().filter(|it| !is_repeat(it)).map(settle).collect()
    }
}
