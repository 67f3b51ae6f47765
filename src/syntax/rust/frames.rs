//! What may stand around a fragment of Rust.

use super::DEPRECATED;
use crate::syntax::{
    braces::frames::{
        Dialect, Head,
        Place::{Fields, Items, Statements, Values},
        name_after,
    },
    framing::{
        Fragment,
        scan::{Lexicon, first_word},
    },
};

const MODIFIERS: &[&str] = &["pub", "async", "unsafe", "const", "default"];

pub const FRAMES: Dialect = Dialect {
    lexicon: Lexicon {
        line_comment: "//",
        long_quotes: &[("/*", "*/"), ("r#\"", "\"#"), ("\"", "\"")],
        has_regex_literals: false,
    },
    head,
    attribute: Some("#["),
    template: Some("macro_rules!"),
    needs_group: false,
    group,
    function,
    test: |_| "#[test] fn $() {}",
    openers: &[
        (Items, "{", "struct $ {", Fields),
        (Items, "{", "enum $ {", Fields),
        (Items, "{", "impl $ {", Items),
        (Items, "{", "use $::{", Fields),
        (Items, "{", "$! {", Fields),
        (Items, "(", "fn $(", Fields),
        (Items, "(", "$!(", Values),
        (Items, "[(", "#[$(", Values),
        (Items, "[", "const $: $ = &[", Values),
        (Statements, "{", "{", Statements),
        (Statements, "{", "$ = $ {", Fields),
        (Statements, "{", "match $ {", Fields),
        (Statements, "{", "if $ {", Statements),
        (Statements, "{", "match $ { _ => {", Statements),
        (Statements, "[", "$ = [", Values),
        (Statements, "[", "for $ in [", Values),
        (Statements, "(", "$(", Values),
        (Statements, "(", "$!(", Values),
        (Values, "{", "$ {", Fields),
        (Values, "{", "|| {", Statements),
        (Values, "[", "[", Values),
        (Values, "(", "$(", Values),
        (Fields, "{", "$ => {", Statements),
        (Fields, "{", "$: $ {", Fields),
        (Fields, "{", "$ {", Fields),
        (Fields, "[", "$: [", Values),
        (Fields, "(", "$: $(", Values),
        (Fields, "(", "$ => $(", Values),
    ],
    closure: "$ = || {",
    imports,
};

fn head(code: &str) -> Option<Head<'_>> {
    let group = || name_after(code, "mod", MODIFIERS).filter(|_| !code.ends_with(';'));
    let has_methods = first_word(code) == "impl" || name_after(code, "trait", MODIFIERS).is_some();
    let function = name_after(code, "fn", MODIFIERS).map(Head::Function);
    function.or_else(|| group().or(has_methods.then_some("")).map(Head::Group))
}

/// Whether the fragment is most likely among tests.
fn is_in_tests(fragment: &Fragment<'_>) -> bool {
    let named = ["mod", "fn"].iter().find_map(|it| name_after(fragment.heading, it, MODIFIERS));
    let is_in_module = name_after(fragment.heading, "mod", MODIFIERS).is_some();
    let first_test = fragment.sides[0].lines().find(|line| line.trim_end().ends_with("test]"));
    fragment.is_test_module
        || named.is_some_and(|name| name.starts_with("test") || is_in_module && name.contains("test"))
        // A test that is in a module which starts in sight says nothing of what comes before.
        || first_test.is_some() && !fragment.sides[0].contains("cfg(test)")
}

fn group(fragment: &Fragment<'_>, name: &str) -> String {
    if is_in_tests(fragment) {
        format!("#[cfg(test)] mod {name} {{")
    } else {
        format!("impl {name} {{")
    }
}

fn function(fragment: &Fragment<'_>, name: Option<&str>, may_be_test: bool) -> String {
    let takes_nothing = name.is_none() || fragment.heading.contains("()");
    let is_test = may_be_test && takes_nothing && is_in_tests(fragment);
    // With no parameter and no caller, a helper would read as a test that lost its attribute.
    let (attribute, parameter) = if is_test { ("#[test] ", "") } else { ("", "_: ()") };
    format!("{attribute}fn {}({parameter}) {{", name.unwrap_or(fragment.mark))
}

/// The standard modules whose deprecated members the text spells, as in `mem::uninitialized`.
fn imports(text: &str) -> String {
    let is_spelled = |short: &&str| short.contains("::") && text.contains(short);
    let spelled = DEPRECATED.names().filter_map(|it| it.strip_prefix("std::")).filter(is_spelled);
    let is_unseen = |module: &&str| {
        matches!(*module, "env" | "mem" | "thread") && !text.contains(&format!("::{module};"))
    };
    let modules: std::collections::BTreeSet<&str> =
        spelled.map(first_word).filter(is_unseen).collect();
    modules.into_iter().flat_map(|module| ["use std::", module, ";\n"]).collect()
}
