//! The tables that a test runs over: `.each`, `.for`, and loops.

use super::nodes::{self, Chain};
use crate::syntax::{Case, braces::Values, tree::Node};

/// The rows of a table, unless they are computed or kept in another file.
pub fn rows<'a>(table: &'a Node<'a>, variables: &[&str], values: &Values<'a>) -> Option<Vec<Case>> {
    let table = nodes::unwrap(values.get(table.text).copied().unwrap_or(table));
    let case = |row: &Node<'_>, cells: Vec<&Node<'_>>| Case {
        line: row.line,
        text: row.excerpt(),
        variables: variables.iter().map(|&name| name.to_owned()).collect(),
        values: cells.into_iter().map(nodes::plain_tokens).collect(),
        skip: None,
    };
    match table.kind {
        "array" | "object" if table.parts().any(|row| row.kind == "spread_element") => None,
        "array" | "object" => Some(table.parts().map(|row| case(row, cells(row))).collect()),
        "template_string" => {
            let cells: Vec<_> =
                table.parts().filter(|part| part.kind == "template_substitution").collect();
            let lines: Vec<&str> = table.text.lines().collect();
            let row = |cells: &[&Node<'_>]| {
                let text = lines.get(cells[0].line - table.line).copied().unwrap_or_default();
                let row = Node { text, children: Vec::new(), ..*cells[0] };
                case(&row, cells.iter().flat_map(|cell| cell.parts()).collect())
            };
            Some(cells.chunk_by(|one, next| one.end_line == next.line).map(row).collect())
        }
        _ => {
            let chain = Chain::of(table);
            let listed = *chain.arguments().first()?;
            let is_listing = chain.root.text == "Object" && chain.links.len() == 1;
            let listed = values.get(listed.text).copied().unwrap_or(listed);
            (is_listing && listed.kind == "object").then(|| rows(listed, variables, values))?
        }
    }
}

fn cells<'a>(row: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    match nodes::unwrap(row) {
        row if matches!(row.kind, "array" | "pair") => row.parts().collect(),
        row if row.kind == "object" && row.parts().next().is_some() => {
            row.parts().map(|entry| entry.child("value").unwrap_or(entry)).collect()
        }
        row => vec![row],
    }
}
