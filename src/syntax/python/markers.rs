//! What a Python file says about itself: stubs, silenced checks and deprecations.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{
    imports,
    nodes::{self, Call},
};
use crate::syntax::{Excerpt, Marked, Suppression, text, tree::Node};

/// Decorators under which an empty body is the whole point.
const BODILESS: &[&str] = &["abstract", "overload", "hookspec", "singledispatch", "group"];

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    text::light_pattern(
        r"(?xi) \#\s* (?: (?<tool> flake8|ruff|mypy|pyright|pylint|pytype|type|ty|pyre ) \s*[:-]\s* )?
        (?<verb> noqa | nosec | ignore-(?:all-)?errors | ignore\b | skip-file | disable-error-code
            | disable-next | disable-all | disable | allow-untyped-defs | no-strict-optional | report\w+\s*=\s*(?:false|none) )
        (?<checks> \s*[:=\[]\s*\x22?\w[^\#]* | \s+(?-i:B)\d+ )?",
    )
});

pub fn suppressions(text: &str, root: &Node<'_>, comments: &[Node<'_>]) -> Vec<Suppression> {
    let lines: Vec<&str> = text.lines().collect();
    let is_code = |it: &&Node<'_>| nodes::expression(it).is_none_or(|it| it.kind != "string");
    let first_code = root.parts().find(is_code).map_or(usize::MAX, |it| it.line);
    let read = |comment: &Node<'_>| {
        let is_directive = |it: &regex_lite::Captures<'_>| {
            it.name("tool").is_some() || it["verb"].to_lowercase().starts_with("no")
        };
        let found = DIRECTIVE.captures_iter(comment.text).find(is_directive)?;
        let (tool, verb) = (found.name("tool").map_or("", |it| it.as_str()), &found["verb"]);
        let checks = found.name("checks").map_or("", |it| it.as_str());
        let is_at_margin = lines.get(comment.line - 1).is_some_and(|it| it.starts_with('#'));
        let is_for_whole_file = match (tool, verb) {
            ("type" | "ty", _) => is_at_margin && comment.line < first_code && comment.line <= 30,
            ("" | "pyright", "ignore") | ("", _) | (_, "disable-next") => false,
            _ => is_at_margin,
        };
        let is_group = |word: &str| word.len() == 1 || word.eq_ignore_ascii_case("all");
        let is_for_all_checks = checks.is_empty() && !verb.starts_with("report")
            || text::words(checks).next().is_some_and(is_group);
        let excerpt = Excerpt { line: comment.line, text: comment.excerpt() };
        Some(Suppression { excerpt, is_for_all_checks, is_for_whole_file })
    };
    comments.iter().filter_map(read).collect()
}

/// Decorated functions are listed under the lines of both the decorator and the `def`.
pub fn stub_lines(path: &str, root: &Node<'_>) -> Vec<usize> {
    let mut lines = Vec::new();
    // In a file of types, no function has a body.
    let mut pending =
        if matches!(path.rsplit_once('.'), Some((_, "pyi"))) { Vec::new() } else { vec![root] };
    while let Some(node) = pending.pop() {
        let Some((definition, decorators)) = nodes::definition(node) else {
            pending.extend(node.parts());
            continue;
        };
        let Some(body) = definition.child("body") else { continue };
        let bases = definition.child("superclasses").map_or("", |it| it.text);
        let is_bodiless = |it: &&Node<'_>| BODILESS.iter().any(|name| it.text.contains(name));
        if text::mentions(bases, "Protocol") || decorators.iter().any(is_bodiless) {
            continue;
        }
        let mut code = statements(body).peekable();
        if definition.kind == "function_definition"
            && code.peek().is_some()
            && code.all(is_placeholder)
        {
            lines.extend([node.line, definition.line]);
        }
        pending.push(body);
    }
    lines.sort_unstable();
    lines.dedup();
    lines
}

/// A block's statements, without its documentation.
fn statements<'a>(block: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    block.parts().filter(|it| nodes::expression(it).is_none_or(|it| it.kind != "string"))
}

fn is_placeholder<'a>(statement: &'a Node<'a>) -> bool {
    match statement.kind {
        "pass_statement" => true,
        "raise_statement" => statement.parts().next().and_then(Call::of).is_some_and(|error| {
            let says = |word| statement.text.to_lowercase().contains(word);
            error.name.starts_with("NotImplemented") || says("not implemented") || says("todo")
        }),
        _ => nodes::expression(statement).is_some_and(|it| it.kind == "ellipsis"),
    }
}

/// What has a decorator that says so, or warns of it before it does anything else.
pub fn deprecated<'a>(path: &str, root: &'a Node<'a>) -> Vec<Marked> {
    let module = imports::module_path(path);
    let mut found = Vec::new();
    let is_own_warning = |it: &&Node<'_>| !it.text.contains("stacklevel=1");
    let of_module = root.parts().filter(is_own_warning).find_map(warning);
    found.extend(of_module.map(|advice| Marked { name: module.clone(), advice }));
    let mut pending = vec![(module, root)];
    while let Some((owner, block)) = pending.pop() {
        for (definition, decorators) in block.parts().filter_map(nodes::definition) {
            let (Some(name), Some(body)) = (definition.child("name"), definition.child("body"))
            else {
                continue;
            };
            // One overload may be deprecated while the others are not.
            if decorators
                .iter()
                .any(|it| it.text.ends_with("overload") || it.text.ends_with(".setter"))
            {
                continue;
            }
            let is_class = definition.kind == "class_definition";
            let is_import = |it: &&Node<'_>| it.kind.starts_with("import");
            let first = statements(body).find(|it| !is_import(it)).filter(|_| !is_class);
            let advice = decorators.into_iter().find_map(mark).or_else(|| warning(first?));
            let is_constructor = matches!(name.text, "__init__" | "__new__");
            let name =
                if is_constructor { owner.clone() } else { format!("{owner}.{}", name.text) };
            found.extend(advice.map(|advice| Marked { name: name.clone(), advice }));
            if is_class {
                pending.push((name, body));
            }
        }
    }
    found
}

fn mark<'a>(decorator: &'a Node<'a>) -> Option<String> {
    let call = Call::of(decorator)?;
    // Longer names, such as `deprecate_kwarg`, are about a part of the function.
    matches!(call.name, "deprecated" | "deprecate").then(|| {
        let instead =
            call.keyword("alternative").map(|it| format!("Use {} instead.", words_of(it)));
        let said = ["reason", "message", "details"].iter().find_map(|it| call.keyword(it));
        let first = call.positional.iter().copied().find(|it| it.text.contains(' '));
        instead.or_else(|| said.or(first).map(words_of)).unwrap_or_default()
    })
}

fn warning<'a>(statement: &'a Node<'a>) -> Option<String> {
    let call = Call::of(nodes::expression(statement)?).filter(|it| it.name == "warn")?;
    let category = nodes::last_name(call.argument(1, "category")?)?;
    let advice = words_of(call.argument(0, "message")?);
    let is_about_part =
        ["argument", "parameter", "default", "keyword"].iter().any(|it| advice.contains(it));
    ((category.contains("Deprecat") || category.starts_with("RemovedIn")) && !is_about_part)
        .then_some(advice)
}

fn words_of(node: &Node<'_>) -> String {
    let pieces = node.descendants().filter(|it| it.kind == "string_content");
    pieces.map(|it| it.text).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}
