//! What may stand around a fragment of Java.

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

const MODIFIERS: &[&str] =
    &["public", "protected", "private", "static", "final", "abstract", "sealed", "synchronized"];

pub const FRAMES: Dialect = Dialect {
    lexicon: Lexicon {
        line_comment: "//",
        long_quotes: &[("/*", "*/"), ("\"\"\"", "\"\"\"")],
        has_regex_literals: false,
    },
    head,
    attribute: Some("@"),
    template: None,
    needs_group: true,
    group,
    function,
    test: |group| if group.is_empty() { "" } else { "@Test void $() {}" },
    openers: &[
        (Items, "({", "@CsvSource({", Values),
        (Items, "(", "void $(", Fields),
        (Items, "(", "@$(", Values),
        (Items, "(", "$ $ = $(", Values),
        (Items, "{", "$ $ = {", Values),
        (Items, "{", "void $() {", Statements),
        (Items, "{", "enum $ {", Values),
        (Items, "{", "class $ {", Items),
        (Statements, "{", "{", Statements),
        (Statements, "{", "$ = new $[] {", Values),
        (Statements, "{", "if ($) {", Statements),
        (Statements, "{", "try {", Statements),
        (Statements, "{", "switch ($) {\ncase $:", Statements),
        (Statements, "{", "$ = new $() {", Items),
        (Statements, "(", "$(", Values),
        (Statements, "(", "if (", Values),
        (Values, "{", "() -> {", Statements),
        (Values, "{", "new $[] {", Values),
        (Values, "{", "new $() {", Items),
        (Values, "(", "$(", Values),
    ],
    closure: "$ = () -> {",
    imports: |_| String::new(),
};

fn head(code: &str) -> Option<Head<'_>> {
    let kinds = ["class", "interface", "enum", "record"];
    if let Some(name) = kinds.iter().find_map(|kind| name_after(code, kind, MODIFIERS)) {
        return Some(Head::Group(name));
    }
    let (before, _) = code.split_once('(')?;
    let word = first_word(code);
    let is_method = (MODIFIERS.contains(&word) || word == "void") && !before.contains('=');
    before.split_whitespace().next_back().filter(|_| is_method).map(Head::Function)
}

/// Runners go by the name of the outer class, which is the file's.
fn group(fragment: &Fragment<'_>, name: &str) -> String {
    let file = first_word(fragment.path.rsplit('/').next().unwrap_or_default());
    let name = name.split(UNSEEN).next().filter(|name| !name.is_empty()).unwrap_or(file);
    // JUnit 3 finds tests by their names, in a class with a parent.
    let parent = fragment.heading.split_once(" extends ").map(|(_, rest)| first_word(rest));
    let parent = parent.filter(|it| !it.is_empty()).map(|it| format!("extends {it}"));
    format!("@Nested class {name} {} {{", parent.unwrap_or_default())
}

fn function(fragment: &Fragment<'_>, name: Option<&str>, may_be_test: bool) -> String {
    let is_helper = fragment.heading.contains("private ") || fragment.heading.contains("static ");
    let is_test = may_be_test && fragment.is_test_module && !(name.is_some() && is_helper);
    let annotation = if is_test { "@Test " } else { "" };
    format!("{annotation}public void {}() {{", name.unwrap_or(fragment.mark))
}
