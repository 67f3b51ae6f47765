//! What may stand around a fragment of Go.

use std::collections::BTreeMap;

use super::DEPRECATED;
use crate::syntax::{
    braces::frames::{
        Dialect, Head,
        Place::{Fields, Items, Statements, Values},
    },
    framing::{
        Fragment,
        scan::{Lexicon, first_word},
    },
    text,
};

pub const FRAMES: Dialect = Dialect {
    lexicon: Lexicon {
        line_comment: "//",
        long_quotes: &[("/*", "*/"), ("`", "`")],
        has_regex_literals: false,
    },
    head,
    attribute: None,
    template: None,
    needs_group: false,
    group: |_, _| String::new(),
    function,
    test: |_| "func Test$(t *testing.T) {}",
    openers: &[
        (Items, "{", "var $ = []$T{", Values),
        (Items, "{", "type $ struct {", Fields),
        (Items, "{", "type $ interface {", Fields),
        (Items, "(", "var (", Fields),
        (Items, "(", "const (", Fields),
        (Items, "(", "import (", Fields),
        (Items, "(", "func $(", Fields),
        (Items, "(", "var $ = $(", Values),
        (Statements, "({", "t.Run($, func(t *testing.T) {", Statements),
        (Statements, "{", "{", Statements),
        (Statements, "{", "$ := []$T{", Values),
        (Statements, "{", "if $ {", Statements),
        (Statements, "{", "switch $ {\ncase $:", Statements),
        (Statements, "{", "$ := []struct {", Fields),
        (Statements, "{", "for _, $ := range []$T{", Values),
        (Statements, "{", "select {\ndefault:", Statements),
        (Statements, "{", "go func() {", Statements),
        (Statements, "(", "$(", Values),
        (Statements, "(", "var (", Fields),
        (Statements, "(", "if $(", Values),
        (Values, "{", "$T{", Values),
        (Values, "{", "func(t *testing.T) {", Statements),
        (Values, "(", "$(", Values),
    ],
    closure: "$ = func() {",
    imports,
};

fn head(code: &str) -> Option<Head<'_>> {
    let rest = code.strip_prefix("func ")?;
    let rest = if rest.starts_with('(') { rest.split_once(')')?.1.trim_start() } else { rest };
    Some(Head::Function(first_word(rest)))
}

fn function(fragment: &Fragment<'_>, name: Option<&str>, may_be_test: bool) -> String {
    let Some(name) = name else {
        let prefix = if may_be_test && fragment.is_test_module { "Test" } else { "" };
        return format!("func {prefix}{}(t *testing.T) {{", fragment.mark);
    };
    let plain = name.trim_end_matches(fragment.mark);
    if fragment.heading.ends_with('{') && fragment.heading.contains(&format!(" {plain}(")) {
        fragment.heading.replacen(&format!(" {plain}("), &format!(" {name}("), 1)
    } else {
        format!("func {name}(t *testing.T) {{")
    }
}

/// The one standard package that has a deprecated member under each name that the text spells.
/// Where several packages have that name, as with `rand`, the one in use is not known.
fn imports(text: &str) -> String {
    const AMBIGUOUS: &[&str] = &["rand", "template", "scanner", "pprof", "ast", "types", "parser"];
    let mut packages = BTreeMap::new();
    for name in DEPRECATED.names() {
        let short = name.rsplit('/').next().unwrap_or(name);
        let Some((package, member)) = short.split_once('.') else { continue };
        let is_seed = short == "rand.Seed";
        if (is_seed || !AMBIGUOUS.contains(&package)) && text.contains(short) {
            packages.insert(package, &name[..name.len() - member.len() - 1]);
        }
    }
    let is_in_sight = |package: &str| {
        text.contains(&format!("{package}\"\n")) || text::mentions(text, &format!("{package} :="))
    };
    let unseen = packages.into_iter().filter(|(package, _)| !is_in_sight(package));
    unseen.flat_map(|(_, path)| ["import \"", path, "\"\n"]).collect()
}
