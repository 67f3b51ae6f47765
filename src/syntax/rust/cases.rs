//! The tables that a test runs over: the rows of rstest and test-case, and loops.

use std::{collections::BTreeSet, ops::Range};

use super::{
    RUST,
    attributes::{Attribute, write},
    nodes::{self, Call, Item},
};
use crate::syntax::{
    Body, Case, Skip,
    braces::{Reading, tokens},
    tree::Node,
};

const WALKS: &[&str] = &["iter", "into_iter", "copied", "cloned", "enumerate"];
/// Fields that name or explain a row.
const LABELS: &[&str] = &["name", "desc", "description", "title", "label"];

pub fn is_row(attribute: &Attribute<'_>) -> bool {
    attribute.path.split("::").next() == Some("case") || attribute.name() == "test_case"
}

/// Adds the rows among the attributes of a test and of its parameters.
pub fn add_of_attributes(item: &Item<'_>, body: &mut Body) {
    let parameters = item.node.child("parameters").map(nodes::items).unwrap_or_default();
    let names = |it: &Item<'_>| it.node.child("pattern").map(|name| name.text.to_owned());
    let variables: Vec<String> = parameters.iter().filter_map(names).collect();
    // In rstest, an attribute before a row is that row's alone.
    let mut skip = None;
    for attribute in &item.attributes {
        if !is_row(attribute) {
            skip = skip.or(attribute.skip().filter(|_| attribute.path != "cfg"));
            body.has_unread_cases |=
                matches!(attribute.name(), "apply" | "test_matrix" | "parameterized");
            continue;
        }
        let (line, text) = (attribute.node.line, attribute.node.excerpt());
        let mut skip = skip.take().filter(|_| attribute.name() != "test_case");
        let mut values = Vec::new();
        for argument in attribute.arguments() {
            // After the `;` comes the row's name, and after `=>` what the test must return.
            let unnamed = argument.split(|token| token.text == ";").next().unwrap_or(argument);
            for cell in unnamed.split(|token| token.text == "=>") {
                let is_off =
                    cell.first().is_some_and(|it| matches!(it.text, "ignore" | "inconclusive"));
                if is_off {
                    skip = Some(Skip {
                        line,
                        text: text.clone(),
                        condition: Vec::new(),
                        is_early_return: false,
                    });
                }
                values
                    .extend(Some(write(&cell[usize::from(is_off)..])).filter(|it| !it.is_empty()));
            }
        }
        body.cases.push(Case { line, text, variables: variables.clone(), values, skip });
    }
    for parameter in &parameters {
        let lists = parameter.attributes.iter().filter(|it| it.path == "values");
        for value in lists.flat_map(Attribute::arguments) {
            body.cases.push(Case {
                line: value[0].line,
                text: value.iter().map(Node::excerpt).collect(),
                variables: names(parameter).into_iter().collect(),
                values: vec![write(value)],
                skip: None,
            });
        }
    }
}

/// Adds the rows that a `for` runs over, or notes that they cannot be read.
pub fn add_of_loop<'a>(pattern: &'a Node<'a>, source: &'a Node<'a>, reading: &mut Reading<'a>) {
    let reader = &reading.reader;
    let (source, taken) = slice(peel(source));
    let table = peel(reader.values.get(peel(source).text).copied().unwrap_or(source));
    // A row of the test's own objects is a step of the test, and no case.
    let is_unread = table.kind != "array_expression"
        || table.child("length").is_some()
        || table.parts().any(|row| reader.locals.contains(peel(row).text));
    if is_unread {
        reading.body.has_unread_cases = true;
        return;
    }
    let variables: Vec<String> =
        nodes::bound_names(pattern).into_iter().map(str::to_owned).collect();
    for row in
        table.parts().filter(|row| row.kind != "attribute_item").take(taken.end).skip(taken.start)
    {
        let cells: Vec<&Node<'_>> = match row.kind {
            "tuple_expression" => row.parts().collect(),
            "struct_expression" => {
                let fields = row.child("body").into_iter().flat_map(Node::parts);
                let is_label = |it: &&Node<'_>| {
                    it.child("field").is_some_and(|name| LABELS.contains(&name.text))
                };
                fields
                    .filter(|it| !is_label(it))
                    .map(|it| it.child("value").unwrap_or(it))
                    .collect()
            }
            _ => vec![row],
        };
        reading.body.cases.push(Case {
            line: row.line,
            text: row.excerpt(),
            variables: variables.clone(),
            values: cells
                .into_iter()
                .map(|cell| tokens::of(&RUST, cell, &BTreeSet::new()))
                .collect(),
            skip: None,
        });
    }
}

/// What a `.take(2)`, a `.skip(2)` or a `[..2]` is applied to, and the rows that it leaves.
fn slice<'a>(node: &'a Node<'a>) -> (&'a Node<'a>, Range<usize>) {
    let bound =
        |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let cut = || {
        let Some(call) = Call::of(node) else {
            let mut parts = node.parts().filter(|_| node.kind == "index_expression");
            let (whole, (start, end)) = (parts.next()?, parts.next()?.text.split_once("..")?);
            return Some((whole, bound(start, 0)?..bound(end, usize::MAX)?));
        };
        let count = call.arguments.first()?.text.parse().ok()?;
        match call.name {
            "take" => Some((call.receiver?, 0..count)),
            "skip" => Some((call.receiver?, count..usize::MAX)),
            _ => None,
        }
    };
    cut().unwrap_or((node, 0..usize::MAX))
}

/// The collection behind a `&` or an `.iter()`.
fn peel<'a>(node: &'a Node<'a>) -> &'a Node<'a> {
    let inner = match Call::of(node) {
        Some(call) => call.receiver.filter(|_| WALKS.contains(&call.name)),
        None => node.child("value").filter(|_| node.kind == "reference_expression"),
    };
    inner.map_or(node, peel)
}
