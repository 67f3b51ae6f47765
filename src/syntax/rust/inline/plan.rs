//! Where a file's test code stands, and which names each side binds and uses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::imports::Import;
use crate::syntax::inline::Seams;
use crate::syntax::rust::attributes::Attribute;
use crate::syntax::rust::macros;
use crate::syntax::rust::nodes::{self, Item};
use crate::syntax::tree::{self, Node, Tree};

#[derive(Default)]
pub struct Plan {
    /// The file itself comes first.
    pub scopes: Vec<Scope>,
    /// In the order of the text.
    pub units: Vec<Unit>,
    pub seams: Seams,
}

/// The file, or a module or an `impl` of its code.
#[derive(Default)]
pub struct Scope {
    pub path: Vec<String>,
    /// Where a first and a last item may go.
    pub start: usize,
    pub end: usize,
    pub defined: BTreeSet<String>,
    pub imports: Vec<Import>,
}

/// An item that only a build with tests has.
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Unit {
    pub scope: usize,
    /// Tells its other version from its neighbours.
    pub key: String,
    pub range: Range<usize>,
    pub names: Vec<String>,
    /// What it imports, as its scope would spell it.
    pub imports: Vec<Import>,
    /// The names that it looks up in its scope.
    pub words: BTreeSet<String>,
    pub tests: Vec<Test>,
    /// Also true of `mod tests;`, and of a macro that writes tests.
    pub holds_tests: bool,
    pub is_import: bool,
    /// A macro is known only below its definition.
    pub defines_macros: bool,
    pub is_seam: bool,
    /// Every name in it.
    all_words: BTreeSet<String>,
}

pub struct Test {
    pub title: String,
    pub twin: usize,
    pub range: Range<usize>,
}

impl Unit {
    pub fn mentions_any(&self, names: &[String]) -> bool {
        names.iter().any(|name| self.all_words.contains(name))
    }
}

impl Plan {
    pub fn of(text: &str, seams: &Seams) -> Self {
        let mut plan = parse(text, |tree| {
            let mut reader = Reader { tree, length: text.len(), plan: Self::default() };
            reader.scope(&tree.root, &[], &[]);
            reader.plan
        })
        .unwrap_or_default();
        let mut counts = BTreeMap::new();
        for test in plan.units.iter_mut().flat_map(|unit| &mut unit.tests) {
            test.twin = *counts.entry(test.title.clone()).and_modify(|it| *it += 1).or_default();
        }
        plan.seams.extend(seams.iter().cloned());
        let is_new_seam = |unit: &Unit, seams: &Seams| {
            !unit.is_seam && !unit.holds_tests && unit.names.iter().any(|it| seams.contains(it))
        };
        while let Some(unit) = plan.units.iter_mut().find(|unit| is_new_seam(unit, &plan.seams)) {
            unit.is_seam = true;
            plan.seams.extend(unit.all_words.iter().cloned());
        }
        plan
    }

    pub fn test_code(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| !unit.is_seam)
    }

    pub fn scope_like(&self, other: &Scope) -> Option<usize> {
        self.scopes.iter().position(|scope| scope.path == other.path)
    }

    /// Whether the code has this name in the scope, or in another `impl` of the same type.
    pub fn binds(&self, scope: usize, name: &str) -> bool {
        let is_alike = |other: &Scope| other.path == self.scopes[scope].path;
        let mut seams = self.units.iter().filter(|it| it.is_seam && it.scope == scope);
        self.scopes.iter().any(|other| is_alike(other) && other.binds(name))
            || seams.any(|seam| seam.names.iter().any(|it| it == name))
    }
}

impl Scope {
    pub fn binds(&self, name: &str) -> bool {
        self.defined.contains(name)
            || name != "*" && name != "_" && self.imports.iter().any(|it| it.local == name)
    }
}

pub fn parse<T>(text: &str, read: impl FnOnce(&Tree<'_>) -> T) -> Option<T> {
    let grammar = tree_sitter_rust::LANGUAGE.into();
    tree::parse_disguised(&grammar, text, &macros::disguise(&grammar, text), |tree| read(&tree))
}

/// Whether the item is test code in a scope that is not.
pub fn is_for_tests(item: &Item<'_>) -> bool {
    let is_named_so = item.node.kind == "mod_item"
        && matches!(item.name(), "tests" | "test")
        && (item.node.text.contains("test]")
            || item.name() == "tests" && item.node.child("body").is_none());
    let writes_tests =
        matches!(item.node.kind, "foreign_mod_item") && item.node.text.contains("#[test]");
    item.attributes.iter().any(|it| it.is_only(true) || it.marks_test())
        || is_named_so
        || writes_tests
        || item.node.child("body").is_some_and(is_gated_inside)
}

/// Whether the list starts with `#![cfg(test)]`.
pub fn is_gated_inside(list: &Node<'_>) -> bool {
    let attributes = list.parts().filter(|it| it.kind == "inner_attribute_item");
    attributes.filter_map(Attribute::of).any(|it| it.is_only(true))
}

struct Reader<'a> {
    tree: &'a Tree<'a>,
    length: usize,
    plan: Plan,
}

impl<'a> Reader<'a> {
    /// Every node's text is a slice of one text, to whose end the root reaches.
    fn span(&self, node: &Node<'_>) -> Range<usize> {
        let root = self.tree.root.text;
        let offset = node.text.as_ptr().addr().saturating_sub(root.as_ptr().addr());
        let start = (self.length.saturating_sub(root.len()) + offset).min(self.length);
        start..(start + node.text.len()).min(self.length)
    }

    /// With its attributes, and the documentation between it and `after`.
    fn range(&self, item: &Item<'_>, after: usize) -> Range<usize> {
        let start = self.span(item.attributes.first().map_or(item.node, |it| it.node)).start;
        let comments = &self.tree.comments;
        let later = &comments[comments.partition_point(|it| self.span(it).start < after)..];
        let mut above = later.iter().take_while(|it| self.span(it).start < start);
        let documentation =
            above.find(|it| it.text.starts_with("///") || it.text.starts_with("/**"));
        documentation.map_or(start, |it| self.span(it).start)..self.span(item.node).end
    }

    /// The items of a list, each with its range.
    fn items(&self, list: &'a Node<'a>) -> Vec<(Item<'a>, Range<usize>)> {
        let mut after = self.span(list).start;
        let mut items = Vec::new();
        for item in nodes::items(list) {
            let range = self.range(&item, after);
            after = range.end;
            if !matches!(item.node.kind, "inner_attribute_item" | "shebang") {
                items.push((item, range));
            }
        }
        items
    }

    fn scope(&mut self, list: &'a Node<'a>, path: &[String], modules: &[&str]) {
        let items = self.items(list);
        let closing = list.children.last().filter(|last| last.kind == "}");
        let end = match closing {
            _ if path.is_empty() => self.length,
            Some(brace) => self.span(brace).start,
            None => self.span(list).end,
        };
        let start = items.first().map_or(end, |(_, range)| range.start);
        let number = self.plan.scopes.len();
        self.plan.scopes.push(Scope { path: path.to_owned(), start, end, ..Scope::default() });

        let is_gated = is_gated_inside(list);
        for (item, range) in items {
            if is_gated || is_for_tests(&item) {
                let unit = self.unit(&item, range, number, modules);
                self.plan.units.push(unit);
                continue;
            }
            let scope = &mut self.plan.scopes[number];
            scope.imports.extend(Import::all_of(item.node));
            scope.defined.extend(Some(item.name().to_owned()).filter(|name| !name.is_empty()));
            if item.attributes.iter().any(|it| it.is_only(false)) {
                self.plan.seams.extend(names(&item));
            }
            let body = item.node.child("body");
            match body.filter(|_| matches!(item.node.kind, "mod_item" | "impl_item")) {
                Some(body) => {
                    let path = [path, &[key(&item)]].concat();
                    self.scope(body, &path, &[modules, &[item.name()]].concat());
                }
                None => self.note_seams(&item),
            }
        }
    }

    /// Fields, statements and attributes that only a build with tests has.
    fn note_seams(&mut self, item: &Item<'a>) {
        let conditional = item.attributes.iter().filter(|it| it.path == "cfg_attr");
        let mut seams: Vec<&Node<'_>> = conditional
            .map(|it| it.node)
            .filter(|node| node.descendants().any(|it| it.text == "test"))
            .collect();
        for parent in item.node.descendants() {
            for (at, node) in parent.children.iter().enumerate() {
                if node.kind == "attribute_item"
                    && Attribute::of(node).is_some_and(|it| it.is_only(true))
                {
                    let mut rest = parent.children[at..].iter();
                    // A match arm or a field's value holds its own attributes.
                    let is_inside = matches!(parent.kind, "match_arm" | "field_initializer");
                    let gated = rest.find(|it| it.kind != "attribute_item");
                    seams.extend(if is_inside { Some(parent) } else { gated });
                }
            }
        }
        self.plan.seams.extend(seams.into_iter().flat_map(all_words));
    }

    fn unit(&self, item: &Item<'a>, range: Range<usize>, scope: usize, modules: &[&str]) -> Unit {
        let node = item.node;
        let mut tests = Vec::new();
        self.tests(item, &range, modules, &mut tests);
        let is_module = node.kind == "mod_item";
        let inner = node.child("body").filter(|_| is_module).into_iter().flat_map(Node::parts);
        let mut imports: Vec<Import> = Import::all_of(node);
        imports.extend(inner.flat_map(Import::all_of).filter_map(Import::seen_from_above));
        let is_named_so = item.name().split('_').any(|word| matches!(word, "test" | "tests"));
        let attributes = item.attributes.iter().map(|it| it.node);
        Unit {
            scope,
            key: key(item),
            names: names(item),
            imports,
            words: attributes.chain([node]).flat_map(looked_up).collect(),
            all_words: all_words(node).collect(),
            holds_tests: !tests.is_empty()
                || node.text.contains("#[test]")
                || is_module && is_named_so && !item.name().starts_with("test_"),
            is_import: node.kind == "use_declaration",
            defines_macros: node.kind == "macro_definition"
                || item.attributes.iter().any(|it| it.path == "macro_use"),
            is_seam: false,
            range,
            tests,
        }
    }

    fn tests(
        &self,
        item: &Item<'a>,
        range: &Range<usize>,
        modules: &[&str],
        found: &mut Vec<Test>,
    ) {
        let mut path = modules.to_vec();
        path.extend(Some(item.name()).filter(|name| !name.is_empty()));
        if item.attributes.iter().any(Attribute::marks_test) {
            found.push(Test { title: path.join("::"), twin: 0, range: range.clone() });
        } else if let Some(body) =
            item.node.child("body").filter(|it| it.kind == "declaration_list")
        {
            for (inner, range) in self.items(body) {
                self.tests(&inner, &range, &path, found);
            }
        }
    }
}

fn key(item: &Item<'_>) -> String {
    let node = item.node;
    let last = |field| node.child(field).and_then(|it| nodes::segments(it).pop()).unwrap_or("");
    match node.kind {
        "impl_item" => format!("impl {} for {}", last("trait"), last("type")),
        kind => format!("{kind} {}", item.name()),
    }
}

/// The names by which other items come to need this one.
fn names(item: &Item<'_>) -> Vec<String> {
    let node = item.node;
    let leaves: Vec<&str> = leaves(node).map(|it| it.text).collect();
    let after = |words: &[&str]| {
        let pairs = leaves.windows(2).filter(|pair| words.contains(&pair[0]));
        pairs.map(|pair| pair[1].to_owned()).collect()
    };
    match node.kind {
        "use_declaration" => Import::all_of(node).into_iter().map(|it| it.local).collect(),
        "impl_item" => after(&["fn", "for"]),
        // As in `thread_local!`.
        _ if item.name().is_empty() => after(&["static", "ref"]),
        _ => vec![item.name().to_owned()],
    }
}

fn leaves<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    node.descendants().filter(|it| it.children.is_empty())
}

fn all_words(node: &Node<'_>) -> impl Iterator<Item = String> {
    let names = node.descendants().filter(|it| it.kind.ends_with("identifier"));
    names.filter(|it| it.children.is_empty()).map(|it| it.text.trim_end_matches('!').to_owned())
}

/// The names that start a path, as opposed to members and later segments.
fn looked_up(node: &Node<'_>) -> Vec<String> {
    let leaves: Vec<&Node<'_>> = leaves(node).collect();
    let is_first = |at: usize| match leaves[..at] {
        [.., before, colons] if colons.text == "::" => before.text == "super",
        [.., dot] => dot.text != ".",
        [] => true,
    };
    let names =
        (0..leaves.len()).filter(|&at| leaves[at].kind.ends_with("identifier") && is_first(at));
    names.map(|at| leaves[at].text.trim_end_matches('!').to_owned()).collect()
}
