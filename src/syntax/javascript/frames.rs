//! What may stand around a fragment of JavaScript or TypeScript.

use crate::syntax::{
    braces::frames::{
        Dialect, Head,
        Place::{Fields, Items, Statements, Values},
        name_after,
    },
    framing::{
        Fragment, UNSEEN,
        scan::{Lexicon, first_word},
    },
};

const SUITES: &[&str] = &["describe", "context", "suite", "xdescribe", "fdescribe"];
const TESTS: &[&str] = &["it", "test", "specify", "xit", "fit", "xtest"];
const HOOKS: &[&str] = &["beforeEach", "afterEach", "beforeAll", "afterAll", "before", "after"];
const MODIFIERS: &[&str] = &["export", "default", "async", "abstract", "declare"];

pub const FRAMES: Dialect = Dialect {
    lexicon: Lexicon {
        line_comment: "//",
        long_quotes: &[("/*", "*/"), ("`", "`")],
        has_regex_literals: true,
    },
    head,
    attribute: None,
    template: None,
    needs_group: false,
    group,
    function,
    test: |group| if group.contains("class ") { "" } else { "test('$', () => {});" },
    openers: &[
        (Items, "([", "test.each([", Values),
        (Items, "{", "const $ = {", Fields),
        (Items, "{", "function $() {", Statements),
        (Items, "{", "$() {", Statements),
        (Items, "{", "import {", Values),
        (Items, "{", "export {", Values),
        (Items, "{", "interface $ {", Fields),
        (Items, "{", "class $ {", Items),
        (Items, "{", "const {", Fields),
        (Items, "[", "const $ = [", Values),
        (Items, "(", "$(", Values),
        (Items, "(", "function $(", Values),
        (Statements, "{", "{", Statements),
        (Statements, "{", "$ = {", Fields),
        (Statements, "{", "if ($) {", Statements),
        (Statements, "{", "try {", Statements),
        (Statements, "{", "switch ($) {\ncase $:", Statements),
        (Statements, "{", "const {", Fields),
        (Statements, "{", "class $ {", Items),
        (Statements, "[", "$ = [", Values),
        (Statements, "(", "$(", Values),
        (Statements, "(", "if (", Values),
        (Values, "{", "{", Fields),
        (Values, "{", "async () => {", Statements),
        (Values, "[", "[", Values),
        (Values, "(", "$(", Values),
        (Fields, "{", "$: {", Fields),
        (Fields, "{", "$: async () => {", Statements),
        (Fields, "[", "$: [", Values),
        (Fields, "(", "$: $(", Values),
    ],
    closure: "$ = async () => {",
    imports: |_| String::new(),
};

fn head(code: &str) -> Option<Head<'_>> {
    let word = first_word(code);
    let is_call = code[word.len()..].starts_with(['(', '.']);
    let title = || {
        let (_, rest) = code.split_once(['\'', '"', '`'])?;
        rest.split(['\'', '"', '`', '\\']).next()
    };
    if is_call && (SUITES.contains(&word) || code.starts_with("test.describe")) {
        Some(Head::Group(title().unwrap_or_default()))
    } else if is_call && (TESTS.contains(&word) || HOOKS.contains(&word)) {
        Some(Head::Function(title().unwrap_or_default()))
    } else {
        name_after(code, "class", MODIFIERS).map(Head::Group)
    }
}

fn is_class(fragment: &Fragment<'_>) -> bool {
    name_after(fragment.heading, "class", MODIFIERS).is_some()
}

fn group(fragment: &Fragment<'_>, name: &str) -> String {
    if is_class(fragment) {
        format!("class {name} {{")
    } else {
        format!("describe('{name}', () => {{")
    }
}

fn function(fragment: &Fragment<'_>, name: Option<&str>, may_be_test: bool) -> String {
    let mark = fragment.mark;
    let declared = name_after(fragment.heading, "function", MODIFIERS);
    let is_hook = HOOKS.contains(&first_word(fragment.heading));
    match name {
        _ if is_class(fragment) => format!("async {mark}() {{"),
        // The callback's parameter is where node:test, AVA and tape keep their assertions.
        Some(name) if !is_hook => format!("test('{name}', async (t) => {{"),
        _ if !fragment.is_test_module => {
            format!("async function {}{mark}() {{", declared.unwrap_or_default())
        }
        None if may_be_test => format!("test('{mark}', async (t) => {{"),
        _ => format!("{UNSEEN}(async function {mark}(t) {{"),
    }
}
