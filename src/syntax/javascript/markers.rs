//! Stubs, comments that silence a checker, and code that looks for a test runner.

use super::{GRAMMAR, definitions, nodes};
use crate::syntax::{
    Excerpt, Suppression,
    braces::{binary, is_stub, tokens::comment_lines},
    text,
    tree::{Node, Tree},
};

const RUNNER_VARIABLES: &[&str] = &[
    "JEST_WORKER_ID",
    "VITEST",
    "VITEST_WORKER_ID",
    "VITEST_POOL_ID",
    "NODE_TEST_CONTEXT",
    "MOCHA_WORKER_ID",
    "__vitest_worker__",
];
const RUNNER_GLOBALS: &[&str] = &["jest", "vi", "describe", "it", "expect", "jasmine", "mocha"];
const RUNNERS: &[&str] = &["jest", "vitest", "mocha", "--test", ".test.", ".spec."];

pub fn stub_lines(tree: &Tree<'_>) -> Vec<usize> {
    let is_placeholder = |node: &&Node<'_>| {
        let function = node.child("value").or(node.child("right")).unwrap_or(node);
        let body = function.child("body").filter(|it| it.kind == "statement_block");
        nodes::is_function(function)
            && definitions::name(node).is_some_and(|name| name != "constructor")
            && body.is_some_and(|body| is_stub(&GRAMMAR, body))
    };
    tree.root.descendants().filter(is_placeholder).map(|node| node.line).collect()
}

pub fn suppressions(comments: &[Node<'_>]) -> Vec<Suppression> {
    let last_enable = comments.iter().rfind(|it| it.text.contains("lint-enable")).map(|it| it.line);
    let read = |comment: &Node<'_>| {
        let (_, text) = comment_lines(comment).find(|(_, text)| !text.is_empty())?;
        let (directive, rest) = text.split_once(' ').unwrap_or((text, ""));
        let names_none = rest.split("--").next().is_none_or(|rules| rules.trim().is_empty());
        let is_open = last_enable.is_none_or(|line| line < comment.line);
        let (is_for_all_checks, is_for_whole_file) = match directive.trim_end_matches(':') {
            "@ts-nocheck" => (true, true),
            "@ts-ignore" => (true, false),
            "@ts-expect-error" => (false, false),
            "eslint-disable" | "oxlint-disable" | "tslint:disable" => (names_none, is_open),
            "eslint" if rest.contains("off") || rest.trim_end().ends_with('0') => (false, true),
            "deno-lint-ignore-file" => (names_none, true),
            name if name.starts_with("biome-ignore") => {
                (!rest.split(':').next()?.contains('/'), name.ends_with("all"))
            }
            name if name.contains("lint-disable-") || name == "deno-lint-ignore" => {
                (names_none, false)
            }
            _ => return None,
        };
        let excerpt = Excerpt { line: comment.line, text: comment.excerpt() };
        Some(Suppression { excerpt, is_for_all_checks, is_for_whole_file })
    };
    comments.iter().filter_map(read).collect()
}

pub fn runner_probes(root: &Node<'_>) -> Vec<Excerpt> {
    let probes = root.descendants().filter(|node| is_probe(node));
    let mut found: Vec<_> =
        probes.map(|it| Excerpt { line: it.line, text: it.excerpt() }).collect();
    found.dedup_by_key(|probe| probe.line);
    found
}

fn is_probe(node: &Node<'_>) -> bool {
    let is_runners = |name: &str| RUNNER_GLOBALS.contains(&name);
    match node.kind {
        "member_expression" | "subscript_expression" => {
            let key = node.child("property").or(node.child("index"));
            let key = key.map_or("", |it| it.text.trim_matches(['"', '\'']));
            let owner = node.child("object").map_or("", |it| it.text);
            RUNNER_VARIABLES.contains(&key)
                || matches!(owner, "global" | "globalThis")
                    && is_runners(key)
                    && node.field != "left"
        }
        "unary_expression" => {
            let name = node.text.strip_prefix("typeof").map(str::trim);
            // `it` is also a common name for a variable.
            name.is_some_and(|name| is_runners(name) && name != "it")
        }
        "call_expression" => node.child("function").is_some_and(|callee| {
            let words = || text::words(callee.text);
            let names_runner = |it: &Node<'_>| {
                it.kind == "string" && RUNNERS.iter().any(|runner| it.text.contains(runner))
            };
            callee.text.len() < 80
                && words().any(|word| matches!(word, "argv" | "execArgv" | "stack"))
                && (callee.text.contains("process.") || callee.text.contains("Error"))
                && node.descendants().any(names_runner)
        }),
        _ => binary(node).is_some_and(|(left, operator, right)| {
            let is_mode = |it: &Node<'_>| {
                ["NODE_ENV", "env.MODE", "npm_lifecycle_event"]
                    .iter()
                    .any(|name| it.text.ends_with(name))
            };
            let is_test = |it: &Node<'_>| nodes::string(it).is_some_and(|it| it == "test");
            operator.ends_with('=')
                && (is_mode(left) && is_test(right) || is_mode(right) && is_test(left))
        }),
    }
}
