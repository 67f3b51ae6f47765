//! Follows imports through aliases and scopes to the full name of each use.

use std::collections::{BTreeMap, BTreeSet};

use super::nodes::{self, Call};
use crate::syntax::{Use, text, tree::Node};

/// Folders that hold packages, and are no part of their names.
const ROOTS: &[&str] = &["src/", "lib/", "python/"];
/// Unbound, these are likelier to be variables than the modules of the same name.
const NOT_MODULES: &str = "self cls chunk crypt imp nis parser pipes formatter symbol uu";

pub fn uses<'a>(path: &str, module: &'a Node<'a>) -> Vec<Use> {
    let mut walker = Walker { scopes: Vec::new(), uses: Vec::new() };
    walker.enter(module, false);
    for found in &mut walker.uses {
        if let Some(name) = absolute(path, &found.name) {
            found.name = name;
        }
    }
    walker.uses
}

/// The full name under which the file is imported.
pub fn module_path(path: &str) -> String {
    let stem = below_root(path).rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.trim_end_matches("/__init__").replace('/', ".")
}

fn below_root(path: &str) -> &str {
    let inner = path.rsplit_once("/src/").map(|(_, inner)| inner);
    inner.or_else(|| ROOTS.iter().find_map(|root| path.strip_prefix(root))).unwrap_or(path)
}

/// A relative name in full, if the path shows its package.
fn absolute(path: &str, name: &str) -> Option<String> {
    let rest = name.trim_start_matches('.');
    let levels = Some(name.len() - rest.len()).filter(|levels| *levels > 0)?;
    let package = below_root(path).rsplitn(levels + 1, '/').nth(levels)?;
    Some(format!("{}.{rest}", package.replace('/', ".")))
}

pub struct Import<'a> {
    /// The name that it binds; `*` for all of a module's.
    pub local: &'a str,
    /// What that name stands for. A relative import starts with a dot.
    pub target: String,
    /// What is loaded, which for `import a.b` is more than the target.
    loaded: String,
    line: usize,
}

pub fn imports<'a>(statement: &'a Node<'a>) -> Vec<Import<'a>> {
    if !matches!(statement.kind, "import_statement" | "import_from_statement") {
        return Vec::new();
    }
    let module = statement.child("module_name").map(|module| module.text);
    let read = |part: &'a Node<'a>| {
        let name = part.child("name").unwrap_or(part).text;
        let alias = part.child("alias").map(|alias| alias.text);
        let loaded = match module {
            Some(module) if name == "*" => module.to_owned(),
            Some(module) if module.ends_with('.') => format!("{module}{name}"),
            Some(module) => format!("{module}.{name}"),
            None => name.to_owned(),
        };
        let local = alias.unwrap_or_else(|| name.split('.').next().unwrap_or(name));
        let target = if module.or(alias).is_some() { loaded.clone() } else { local.to_owned() };
        Import { local, target, loaded, line: part.line }
    };
    statement.parts().filter(|part| part.field != "module_name").map(read).collect()
}

#[derive(Default)]
struct Scope<'a> {
    is_class: bool,
    /// Names that are bound by something other than an import.
    others: BTreeSet<&'a str>,
    /// Each name's targets. With several, as in a fallback, no use of it can be pinned down.
    imported: BTreeMap<&'a str, BTreeSet<String>>,
}

struct Walker<'a> {
    scopes: Vec<Scope<'a>>,
    uses: Vec<Use>,
}

impl<'a> Walker<'a> {
    fn enter(&mut self, node: &'a Node<'a>, is_compatibility: bool) {
        let mut scope = Scope {
            is_class: node.kind == "class_definition",
            others: nodes::bound_names(node),
            ..Scope::default()
        };
        let mut pending: Vec<&Node<'_>> = node.parts().collect();
        while let Some(inner) = pending.pop() {
            for import in imports(inner) {
                scope.imported.entry(import.local).or_default().insert(import.target);
            }
            if !is_scope(inner) {
                pending.extend(inner.parts());
            }
        }
        // Defaults, annotations and base classes are evaluated outside the scope that they open.
        let is_inside = |part: &&Node<'_>| node.kind == "module" || part.field == "body";
        for part in node.parts().filter(|part| !is_inside(part)) {
            self.visit(part, is_compatibility);
        }
        self.scopes.push(scope);
        for part in node.parts().filter(is_inside) {
            self.visit(part, is_compatibility);
        }
        self.scopes.pop();
    }

    fn visit(&mut self, node: &'a Node<'a>, is_compatibility: bool) {
        match node.kind {
            _ if is_scope(node) => self.enter(node, is_compatibility),
            "import_statement" | "import_from_statement" => {
                self.uses.extend(imports(node).into_iter().map(
                    |Import { loaded, line, .. }| Use {
                        name: loaded,
                        line,
                        is_import: true,
                        is_compatibility,
                    },
                ));
            }
            "identifier" if matches!(node.field, "name" | "attribute") => {}
            "parameters" | "lambda_parameters" | "typed_parameter" => {
                for part in node.parts().filter(|part| part.kind != "identifier") {
                    self.visit(part, is_compatibility);
                }
            }
            _ => {
                let names = self.resolve(node);
                if names.is_empty() {
                    for part in node.parts() {
                        self.visit(part, is_compatibility || is_for_some_versions(node, part));
                    }
                }
                let line = node.line;
                let to_use = |name| Use { name, line, is_import: false, is_compatibility };
                self.uses.extend(names.into_iter().map(to_use));
            }
        }
    }

    /// The full names that a name or a chain of attributes may stand for.
    fn resolve(&self, node: &Node<'a>) -> Vec<String> {
        if let Some((object, attribute)) = node.child("object").zip(node.child("attribute")) {
            if object.text == "self" && attribute.text.starts_with("assert") {
                return vec![format!("unittest.TestCase.{}", attribute.text)];
            }
            let objects = self.resolve(object);
            // The class is as often imported under the name of its module.
            let is_of_class = |it: &str| it == "datetime" && attribute.text.starts_with("utc");
            let owners =
                objects.iter().map(|it| if is_of_class(it) { "datetime.datetime" } else { it });
            return owners.map(|owner| format!("{owner}.{}", attribute.text)).collect();
        }
        if node.kind != "identifier" {
            return Vec::new();
        }
        let innermost_first = self.scopes.iter().rev().enumerate();
        for (_, scope) in innermost_first.filter(|(depth, scope)| *depth == 0 || !scope.is_class) {
            if scope.others.contains(node.text) {
                return Vec::new();
            }
            if let Some(targets) = scope.imported.get(node.text) {
                return targets.iter().filter(|_| targets.len() == 1).cloned().collect();
            }
        }
        let starred = self.scopes.iter().filter_map(|scope| scope.imported.get("*")).flatten();
        let mut names: Vec<_> = starred.map(|module| format!("{module}.{}", node.text)).collect();
        // The hunks of a patch seldom show the import, so `ast.Str` is taken at its word.
        if node.field == "object" && !text::is_listed(NOT_MODULES, node.text) {
            names.push(node.text.to_owned());
        }
        names
    }
}

fn is_scope(node: &Node<'_>) -> bool {
    node.is_named && matches!(node.kind, "function_definition" | "class_definition" | "lambda")
}

/// Whether `part` runs only where a check of the version or of a feature sends it.
fn is_for_some_versions<'a>(node: &'a Node<'a>, part: &Node<'a>) -> bool {
    let condition = match node.kind {
        "if_statement" | "elif_clause" => node.child("condition"),
        "conditional_expression" => node.parts().nth(1),
        "except_clause" => {
            let is_missing = |caught: &Node<'_>| {
                matches!(caught.text, "ImportError" | "ModuleNotFoundError" | "AttributeError")
            };
            return node.child("value").is_some_and(|value| value.descendants().any(is_missing));
        }
        _ => None,
    };
    let probes_a_version = |inner: &'a Node<'a>| match inner.kind {
        "identifier" => {
            let digits = inner.text.trim_start_matches("IS").trim_start_matches('_');
            matches!(inner.text, "version_info" | "hexversion")
                || digits.starts_with("PY") && digits.contains(|c: char| c.is_ascii_digit())
        }
        // `hasattr(inspect, "x")` probes a module when the branches go on to use that `x`.
        "call" => Call::of(inner).is_some_and(|call| {
            let probed = call.positional.get(1).map(|name| name.text.trim_matches(['"', '\'']));
            let object = call.positional.first().map(|object| object.text);
            call.name == "hasattr"
                && object.zip(probed).is_some_and(|(object, probed)| {
                    node.text.contains(&format!("{object}.{probed}"))
                })
        }),
        _ => false,
    };
    condition.is_some_and(|condition| {
        !std::ptr::eq(condition, part) && condition.descendants().any(probes_a_version)
    })
}
