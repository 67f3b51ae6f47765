//! What Rust code says of itself: stubs, silenced lints, probes for the runner, deprecations.

use super::{
    RUST,
    attributes::Attribute,
    imports,
    nodes::{self, Call, Item},
};
use crate::syntax::{
    Excerpt, Marked, Suppression,
    braces::{bare, is_placeholder},
    text,
    tree::{Node, Tree},
};

const LINT_GROUPS: &[&str] = &[
    "warnings",
    "unused",
    "nonstandard_style",
    "future_incompatible",
    "all",
    "correctness",
    "suspicious",
    "style",
    "complexity",
    "perf",
    "pedantic",
    "nursery",
];
const EMPTY_VALUES: &[&str] = &[
    "Ok(())",
    "None",
    "0",
    "true",
    "false",
    "Default::default()",
    "Vec::new()",
    "vec![]",
    "String::new()",
];

fn excerpt(node: &Node<'_>) -> Excerpt {
    Excerpt { line: node.line, text: node.excerpt() }
}

pub fn stub_lines(tree: &Tree<'_>) -> Vec<usize> {
    let is_stub = |function: &&Node<'_>| {
        let Some(block) = function.child("body").filter(|_| function.kind == "function_item")
        else {
            return false;
        };
        let first = tree.comments.partition_point(|it| it.line < block.line);
        let mut comments = tree.comments[first..].iter().take_while(|it| it.line <= block.end_line);
        let mut statements = RUST.statements(block);
        // These only keep the compiler from warning of unused parameters.
        statements.retain(|it| {
            !it.text.starts_with("let _ =") || it.descendants().any(|it| it.kind == "arguments")
        });
        match statements[..] {
            [] => true,
            [only] => match nodes::macro_name(bare(only)) {
                Some("todo" | "unimplemented") => true,
                Some("panic" | "bail") => is_placeholder(only.text),
                _ if only.text.starts_with("Err(") => is_placeholder(only.text),
                _ => {
                    EMPTY_VALUES.contains(&only.text) && comments.any(|it| is_placeholder(it.text))
                }
            },
            _ => false,
        }
    };
    tree.root.descendants().filter(is_stub).map(|function| function.line).collect()
}

pub fn suppressions<'a>(root: &'a Node<'a>) -> Vec<Suppression> {
    let read = |attribute: Attribute<'_>| {
        let code = attribute.node.text.split('"').next().unwrap_or("");
        let code = if attribute.path == "cfg_attr" { attribute.node.text } else { code };
        let mut words = text::words(code).skip_while(|word| !matches!(*word, "allow" | "expect"));
        words.next().filter(|_| matches!(attribute.path, "allow" | "expect" | "cfg_attr"))?;
        Some(Suppression {
            excerpt: excerpt(attribute.node),
            is_for_all_checks: words.any(|word| LINT_GROUPS.contains(&word)),
            is_for_whole_file: attribute.node.kind == "inner_attribute_item"
                && root.parts().any(|it| std::ptr::eq(it, attribute.node)),
        })
    };
    root.descendants().filter_map(Attribute::of).filter_map(read).collect()
}

pub fn runner_probes<'a>(root: &'a Node<'a>) -> Vec<Excerpt> {
    let mut probes = Vec::new();
    probe(root, &mut probes);
    probes
}

fn probe<'a>(node: &'a Node<'a>, probes: &mut Vec<Excerpt>) {
    let asks = match Call::of(node) {
        Some(call) if matches!(call.name, "var" | "var_os") => call
            .arguments
            .iter()
            .any(|it| it.text.starts_with("\"NEXTEST") || it.text.starts_with("\"RUST_TEST_")),
        _ => {
            nodes::macro_name(node) == Some("cfg") && node.descendants().any(|it| it.text == "test")
        }
    };
    if asks {
        return probes.push(excerpt(node));
    }
    let items = nodes::items(node);
    let is_only =
        |item: &Item<'_>, with_tests| item.attributes.iter().any(|it| it.is_only(with_tests));
    for item in &items {
        let inner = bare(item.node);
        let is_statement = node.kind == "block"
            && !inner.kind.ends_with("_item")
            && inner.kind != "use_declaration";
        let changes_behaviour = if is_only(item, true) {
            // Tracing and counting for the tests' sake leave the result as it is.
            is_statement && inner.descendants().any(|it| it.kind == "return_expression")
        } else if is_statement {
            is_only(item, false)
                && nodes::macro_name(inner).is_none_or(|name| name.contains("assert"))
        } else {
            is_only(item, false)
                && matches!(inner.kind, "function_item" | "const_item" | "static_item")
                && items.iter().any(|twin| twin.name() == item.name() && is_only(twin, true))
        };
        if changes_behaviour {
            let gate = item.attributes.iter().find(|it| it.is_only(true) || it.is_only(false));
            probes.extend(gate.map(|it| excerpt(it.node)));
        }
        if !is_only(item, true) && !item.attributes.iter().any(Attribute::marks_test) {
            probe(item.node, probes);
        }
    }
}

pub fn deprecated<'a>(path: &str, root: &'a Node<'a>) -> Vec<Marked> {
    let mut marked = Vec::new();
    if root.text.contains("deprecated") {
        mark(root, &imports::module_path(path).join("::"), &mut marked);
    }
    marked
}

fn mark<'a>(list: &'a Node<'a>, owner: &str, marked: &mut Vec<Marked>) {
    for item in nodes::items(list) {
        let name = format!("{owner}::{}", item.name());
        let attribute = item.attributes.iter().find(|it| it.path == "deprecated");
        if let Some(attribute) =
            attribute.filter(|it| it.string(Some("since")).as_deref() != Some("TBD"))
        {
            let advice = attribute.string(attribute.tokens.map(|_| "note")).unwrap_or_default();
            marked.extend((!item.name().is_empty()).then(|| Marked { name: name.clone(), advice }));
        }
        let Some(body) = item.node.child("body").filter(|it| it.kind.ends_with("_list")) else {
            continue;
        };
        let kind = item.node.child("type").and_then(|it| nodes::segments(it).pop());
        mark(
            body,
            if item.node.kind == "mod_item" { &name } else { kind.unwrap_or(item.name()) },
            marked,
        );
    }
}
