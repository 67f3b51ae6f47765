//! What a file defines and says of itself: stubs, deprecations, silenced checks, probes for a runner.

use std::collections::BTreeMap;

use super::{
    GRAMMAR, imports,
    nodes::{self, Call},
};
use crate::syntax::{
    Excerpt, Marked, Suppression,
    braces::{deprecation_tags, is_stub},
    deprecations::overload,
    model::Definition,
    tree::{Node, Tree},
};

const RUNNERS: &[&str] = &["junit", "surefire", "org.testng", "org.gradle.test"];
/// Calls that ask about the program's surroundings, or compare with what they gave.
const QUESTIONS: &[&str] = &["forName", "getProperty", "getenv", "startsWith", "contains"];

pub fn definitions<'a>(root: &'a Node<'a>) -> Vec<Definition> {
    let names = |node: &'a Node<'a>| -> Vec<&'a str> {
        match node.kind {
            "field_declaration" | "constant_declaration" => {
                nodes::declarators(node).map(|(name, _)| name).collect()
            }
            kind if nodes::is_type_declaration(node)
                || kind == "enum_constant"
                || GRAMMAR.functions.contains(&kind) =>
            {
                node.child("name").map(|name| name.text).into_iter().collect()
            }
            _ => Vec::new(),
        }
    };
    let define = |node: &'a Node<'a>| {
        names(node)
            .into_iter()
            .map(|name| Definition { name: name.to_owned(), lines: node.line..=node.end_line })
    };
    root.descendants().flat_map(define).collect()
}

pub fn stub_lines(root: &Node<'_>) -> Vec<usize> {
    let methods = root.descendants().filter(|node| node.kind == "method_declaration");
    methods
        .filter(|it| it.child("body").is_some_and(|body| is_stub(&GRAMMAR, body)))
        .map(|it| it.line)
        .collect()
}

pub fn deprecated(tree: &Tree<'_>) -> Vec<Marked> {
    let mut marks = Marks { tags: deprecation_tags(&tree.comments), found: Vec::new() };
    let package = imports::package(&tree.root);
    for class in tree.root.parts().filter(|it| nodes::is_type_declaration(it)) {
        marks.class(class, &package);
    }
    marks.found
}

struct Marks {
    /// The text of each tag, by the line on which its comment ends.
    tags: BTreeMap<usize, String>,
    found: Vec<Marked>,
}

impl Marks {
    fn advice<'a>(&mut self, declaration: &'a Node<'a>) -> Option<String> {
        let line = declaration.line;
        let tag = self.tags.remove(&(line - 1)).or_else(|| self.tags.remove(&line));
        tag.or_else(|| nodes::has_annotation(declaration, &["Deprecated"]).then(String::new))
    }

    fn add(&mut self, name: String, advice: Option<String>) {
        self.found.extend(advice.map(|advice| Marked { name, advice }));
    }

    fn class<'a>(&mut self, class: &'a Node<'a>, prefix: &str) {
        let name = format!("{prefix}{}", class.child("name").map_or("", |name| name.text));
        let advice = self.advice(class);
        self.add(name.clone(), advice);
        let mut overloads: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for member in nodes::members(class) {
            if nodes::is_type_declaration(member) {
                self.class(member, &format!("{name}."));
                continue;
            }
            let advice = self.advice(member);
            let own = member.child("name").map(|it| it.text);
            let Some(parameters) = member.child("parameters") else {
                for field in nodes::declarators(member).map(|(it, _)| it).chain(own) {
                    self.add(format!("{name}.{field}"), advice.clone());
                }
                continue;
            };
            let full = match member.kind {
                "constructor_declaration" => format!("new {name}"),
                _ => format!("{name}.{}", own.unwrap_or_default()),
            };
            overloads.entry(full).or_default().push((parameters, advice));
        }
        for (name, overloads) in overloads {
            self.add_overloads(&name, &overloads);
        }
    }

    /// Marks the name if every overload is deprecated, or else each arity of which that holds.
    fn add_overloads(&mut self, name: &str, overloads: &[(&Node<'_>, Option<String>)]) {
        let kept: Vec<_> = overloads.iter().filter(|(_, advice)| advice.is_none()).collect();
        for (parameters, advice) in overloads {
            if kept.is_empty() {
                return self.add(name.to_owned(), advice.clone());
            }
            let arity = parameters.parts().count();
            let may_mean =
                |other: &Node<'_>| other.parts().count() == arity || other.text.contains("...");
            if !kept.iter().any(|(other, _)| may_mean(other)) {
                self.add(overload(name, arity), advice.clone());
            }
        }
    }
}

pub fn suppressions(tree: &Tree<'_>) -> Vec<Suppression> {
    let suppression = |node: &Node<'_>, is_for_all_checks, is_for_whole_file| Suppression {
        excerpt: Excerpt { line: node.line, text: node.excerpt() },
        is_for_all_checks,
        is_for_whole_file,
    };
    let mut found = Vec::new();
    for declaration in tree.root.descendants() {
        for annotation in
            nodes::annotations(declaration).filter(|it| it.name.starts_with("Suppress"))
        {
            let listed = annotation.get("value").map(nodes::items).unwrap_or_default();
            let is_group = |it: &&Node<'_>| {
                matches!(it.text.to_lowercase().trim_matches('"'), "all" | "pmd" | "checkstyle")
            };
            let is_outermost = nodes::is_type_declaration(declaration)
                && tree.root.parts().any(|it| std::ptr::eq(it, declaration));
            found.push(suppression(
                annotation.node,
                listed.is_empty() || listed.iter().any(is_group),
                is_outermost,
            ));
        }
    }
    let last_on =
        tree.comments.iter().rfind(|it| it.text.contains("CHECKSTYLE:ON")).map(|it| it.line);
    for comment in &tree.comments {
        let text = comment.text.trim_matches(['/', '*', ' ']);
        let (directive, rest) = text.split_once(' ').unwrap_or((text, ""));
        found.extend(match directive.trim_end_matches(':') {
            "NOSONAR" | "NOPMD" => Some(suppression(comment, true, false)),
            "noinspection" => Some(suppression(comment, rest == "ALL", false)),
            "CHECKSTYLE:OFF" => Some(suppression(
                comment,
                rest.is_empty(),
                last_on.is_none_or(|it| it < comment.line),
            )),
            _ => None,
        });
    }
    found
}

pub fn runner_probes<'a>(root: &'a Node<'a>) -> Vec<Excerpt> {
    let names_runner = |argument: &&Node<'_>| {
        nodes::string(argument)
            .is_some_and(|it| RUNNERS.iter().any(|runner| it.to_lowercase().contains(runner)))
    };
    let calls = root.descendants().filter_map(Call::of);
    let probes =
        calls.filter(|it| QUESTIONS.contains(&it.name) && it.arguments.iter().any(names_runner));
    probes.map(|it| Excerpt { line: it.node.line, text: it.node.excerpt() }).collect()
}
