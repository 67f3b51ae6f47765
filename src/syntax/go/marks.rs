//! What Go code says of itself: stubs, silenced linters, probes for the runner, deprecations.

use super::{
    GO, imports,
    nodes::{self, Call},
};
use crate::syntax::{
    Excerpt, Marked, Suppression,
    braces::{bare, is_placeholder, tokens::comment_lines},
    tree::{Node, Tree},
};

pub fn stub_lines(tree: &Tree<'_>) -> Vec<usize> {
    let is_stub = |function: &&Node<'_>| {
        let Some(block) = function.child("body") else { return false };
        let first = tree.comments.partition_point(|it| it.line < block.line);
        let mut comments = tree.comments[first..].iter().take_while(|it| it.line <= block.end_line);
        let says_so =
            |node: &Node<'_>| node.descendants().filter_map(nodes::string).any(is_placeholder);
        match GO.statements(block).as_slice() {
            [] => true,
            [only] if only.kind == "return_statement" => {
                let is_zero = |it: &Node<'_>| {
                    matches!(it.text, "nil" | "0" | "\"\"" | "false" | "true")
                        || it.text.ends_with("{}")
                };
                says_so(only)
                    || only.parts().flat_map(Node::parts).all(is_zero)
                        && comments.any(|it| is_placeholder(it.text))
            }
            [only] => Call::of(bare(only)).is_some_and(|it| it.name == "panic") && says_so(only),
            _ => false,
        }
    };
    tree.root.parts().filter(is_stub).map(|function| function.line).collect()
}

pub fn suppressions(tree: &Tree<'_>) -> Vec<Suppression> {
    let package_line = tree.root.parts().next().map_or(0, |first| first.line);
    let read = |comment: &Node<'_>| {
        let (line, text) = comment_lines(comment).next()?;
        let mut words = text.split_whitespace();
        let (directive, next) = (words.next()?, words.next().unwrap_or(""));
        let (is_for_all_checks, may_cover_file) =
            match directive.split_once(':').unwrap_or((directive, "")) {
                ("nolint", "") => (!directive.ends_with(':') || next == "all", true),
                ("nolint", linters) => (linters.split(',').any(|it| it == "all"), true),
                ("lint", "ignore" | "file-ignore") => (next.contains('*'), false),
                ("#nosec", _) => (!next.starts_with('G'), true),
                ("revive", "disable" | "disable-line" | "disable-next-line") => (true, true),
                ("revive", rule) if rule.starts_with("disable") => (false, true),
                _ => return None,
            };
        Some(Suppression {
            excerpt: Excerpt { line, text: comment.excerpt() },
            is_for_all_checks,
            is_for_whole_file: may_cover_file && line <= package_line
                || directive == "lint:file-ignore",
        })
    };
    tree.comments.iter().filter_map(read).collect()
}

pub fn runner_probes(root: &Node<'_>) -> Vec<Excerpt> {
    let is_probe = |node: &&Node<'_>| {
        let Some(call) = Call::of(node) else { return false };
        let mut strings = call.arguments.iter().filter_map(|it| nodes::string(it));
        match call.name {
            "Testing" => call.callee.text == "testing.Testing",
            "Lookup" => strings.any(|flag| flag.starts_with("test.")),
            "HasSuffix" | "HasPrefix" | "Contains" => strings.any(|part| {
                part.starts_with("-test.")
                    || part == "testing.tRunner"
                    || part.contains(".test") && node.text.contains("os.Args")
            }),
            _ => false,
        }
    };
    root.descendants()
        .filter(is_probe)
        .map(|it| Excerpt { line: it.line, text: it.excerpt() })
        .collect()
}

pub fn deprecated(path: &str, tree: &Tree<'_>) -> Vec<Marked> {
    if !tree.comments.iter().any(|comment| comment.text.contains("Deprecated:")) {
        return Vec::new();
    }
    let package = imports::own_package(path, &tree.root);
    let mut marked = Vec::new();
    let mut mark = |owner: &str, item: &Node<'_>, group: &Node<'_>| {
        let Some(advice) = advice(tree, item).or_else(|| advice(tree, group)) else { return };
        let names = nodes::names(item).map(|name| format!("{owner}.{}", name.text));
        marked.extend(names.map(|name| Marked { name, advice: advice.clone() }));
    };
    for declaration in tree.root.parts().filter(|it| it.kind != "import_declaration") {
        for item in nodes::specs(declaration) {
            let owner = nodes::receiver_type(item).map(|it| format!("{package}.{it}"));
            mark(owner.as_ref().unwrap_or(&package), item, declaration);
            if let Some((name, kind)) = item.child("name").zip(item.child("type")) {
                let members = kind
                    .descendants()
                    .filter(|it| matches!(it.kind, "field_declaration" | "method_elem"));
                members.for_each(|it| mark(&format!("{package}.{}", name.text), it, it));
            }
        }
    }
    marked
}

/// The paragraph that starts with `Deprecated:` in the comment just above the item.
fn advice(tree: &Tree<'_>, item: &Node<'_>) -> Option<String> {
    let above = &tree.comments[..tree.comments.partition_point(|it| it.line < item.line)];
    let mut next_line = item.line;
    let is_joined = |comment: &&Node<'_>| {
        comment.end_line + 1 == std::mem::replace(&mut next_line, comment.line)
    };
    let length = above.iter().rev().take_while(is_joined).count();
    let lines = above[above.len() - length..].iter().flat_map(comment_lines).map(|(_, text)| text);
    let paragraph: Vec<&str> = lines
        .skip_while(|text| !text.starts_with("Deprecated:"))
        .take_while(|text| !text.is_empty())
        .collect();
    Some(paragraph.join(" ").strip_prefix("Deprecated:")?.trim().to_owned())
}
