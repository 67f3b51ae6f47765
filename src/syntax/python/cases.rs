//! The tables that a test runs over: `parametrize`, a fixture's `params`, and loops.

use std::collections::BTreeSet;

use super::{
    nodes::{self, Call, Values},
    skips, tokens,
};
use crate::syntax::{Body, Case, text, tree::Node};

/// Adds the cases of a decorator or mark, if it has any.
pub fn add_of_mark<'a>(mark: &'a Node<'a>, constants: &Values<'a>, body: &mut Body) {
    let Some(call) = Call::of(constants.get(mark.text).copied().unwrap_or(mark)) else { return };
    let (names, table) = match call.name {
        "parametrize" => (call.argument(0, "argnames"), call.argument(1, "argvalues")),
        "expand" | "parameterized" => (None, call.argument(0, "input")),
        "fixture" => (None, call.keyword("params")),
        _ => return,
    };
    let variables: Vec<&str> = names.iter().flat_map(|names| text::words(names.text)).collect();
    // Computed ids may change with code anywhere.
    body.has_unread_cases |= call.keyword("ids").is_some_and(|ids| !nodes::is_sequence(ids));
    if let Some(table) = table {
        add(table, &variables, constants, body);
    }
}

/// Adds the rows of a table, or notes that they cannot be read.
pub fn add<'a>(table: &'a Node<'a>, variables: &[&str], values: &Values<'a>, body: &mut Body) {
    let table = values.get(table.text).copied().unwrap_or(table);
    if !nodes::is_sequence(table) {
        body.has_unread_cases = true;
        return;
    }
    for row in table.parts() {
        if row.kind == "list_splat" {
            body.has_unread_cases = true;
            continue;
        }
        let param = Call::of(row).filter(|call| call.name == "param" && row.kind == "call");
        let marks = param.as_ref().and_then(|call| call.keyword("marks")).map(nodes::items);
        let cells = match param {
            Some(call) => call.positional,
            None if variables.len() == 1 => vec![row],
            None => nodes::items(row),
        };
        body.cases.push(Case {
            line: row.line,
            text: row.excerpt(),
            variables: variables.iter().map(|&name| name.to_owned()).collect(),
            values: cells.into_iter().map(|cell| tokens::of(cell, &BTreeSet::new())).collect(),
            skip: marks.into_iter().flatten().find_map(|mark| skips::of_mark(mark, values)),
        });
    }
}
