//! The tables that a test runs over: JUnit's sources of arguments, and loops.

use super::nodes::{self, Annotation, Call};
use crate::syntax::{Body, Case, Token, TokenKind, braces::Values, tree::Node};

/// Calls that only list their arguments.
const LISTS: &[&str] = &["of", "asList", "arguments", "listOf", "newArrayList", "stream", "$"];

/// Adds the cases that an annotation gives a method. `providers` holds the class's methods.
pub fn add_of_annotation<'a>(
    annotation: &Annotation<'a>,
    method: &'a Node<'a>,
    providers: &Values<'a>,
    constants: &Values<'a>,
    body: &mut Body,
) {
    let variables = nodes::parameters(method);
    let literal = |text: &str| vec![Token::new(TokenKind::Literal, text, annotation.node.line)];
    let listed = |key| annotation.get(key).map(nodes::items).unwrap_or_default();
    let single = |item: &Node<'_>| case(item, &variables, vec![nodes::plain_tokens(item)]);
    match annotation.name {
        "ValueSource" => {
            let lists = annotation.arguments().filter_map(|it| it.child("value"));
            body.cases.extend(lists.flat_map(nodes::items).map(single));
        }
        "EnumSource" if annotation.get("mode").is_none() && annotation.get("names").is_some() => {
            body.cases.extend(listed("names").into_iter().map(single));
        }
        "NullSource" | "EmptySource" | "NullAndEmptySource" => {
            let values = [("Null", "None"), ("Empty", "\"\"")];
            let given = values.iter().filter(|(word, _)| annotation.name.contains(word));
            body.cases
                .extend(given.map(|(_, it)| case(annotation.node, &variables, vec![literal(it)])));
        }
        "CsvSource" => add_csv(annotation, &variables, body),
        "MethodSource" | "FieldSource" => {
            let own = method.child("name").map(|name| name.text.to_owned());
            let mut names: Vec<_> = listed("value").into_iter().filter_map(nodes::string).collect();
            names.extend(own.filter(|_| names.is_empty()));
            for name in names {
                match providers.get(name.as_str()).or(constants.get(name.as_str())) {
                    Some(table) => add(table, &variables, constants, body),
                    None => body.has_unread_cases = true,
                }
            }
        }
        name => body.has_unread_cases |= name.ends_with("Source") || name == "Parameters",
    }
}

/// Adds the rows of a list, or of the one that a method returns, or notes that they cannot be read.
pub fn add<'a>(table: &'a Node<'a>, variables: &[&str], values: &Values<'a>, body: &mut Body) {
    let returned = table.child("body").and_then(|block| {
        let [only] = super::GRAMMAR.statements(block)[..] else { return None };
        only.parts().next()
    });
    let table = returned.unwrap_or(table);
    let Some(rows) = elements(values.get(table.text).copied().unwrap_or(table)) else {
        body.has_unread_cases = true;
        return;
    };
    for row in rows {
        let cells = elements(row).unwrap_or_else(|| vec![row]);
        body.cases.push(case(row, variables, cells.into_iter().map(nodes::plain_tokens).collect()));
    }
}

fn elements<'a>(list: &'a Node<'a>) -> Option<Vec<&'a Node<'a>>> {
    match (list.kind, Call::of(list)) {
        ("array_initializer", _) => Some(list.parts().collect()),
        ("array_creation_expression", _) => elements(list.child("value")?),
        (_, Some(call)) if LISTS.contains(&call.name) => match call.arguments[..] {
            [only] if only.kind == "array_creation_expression" => elements(only),
            [only] if only.kind == "identifier" => None,
            [] if call.name == "stream" => elements(call.receiver?),
            _ => Some(call.arguments),
        },
        _ => None,
    }
}

fn add_csv(annotation: &Annotation<'_>, variables: &[&str], body: &mut Body) {
    let delimiter = annotation.get("delimiter").or(annotation.get("delimiterString"));
    let delimiter = delimiter.and_then(nodes::string).unwrap_or_else(|| ",".to_owned());
    let table = annotation.get("value").or(annotation.get("textBlock"));
    for item in table.map(nodes::items).unwrap_or_default() {
        let Some(text) = nodes::string(item) else {
            body.has_unread_cases = true;
            continue;
        };
        let first_line = item.line + usize::from(item.text.starts_with("\"\"\""));
        for (line, row) in (first_line..).zip(text.lines().map(str::trim)) {
            if !row.is_empty() && !row.starts_with('#') {
                let cells = split_row(row, &delimiter).into_iter().map(|it| vec![cell(it, line)]);
                let row = Node { text: row, line, children: Vec::new(), ..*item };
                body.cases.push(case(&row, variables, cells.collect()));
            }
        }
    }
}

/// Splits at each delimiter that is outside quotes.
fn split_row<'a>(row: &'a str, delimiter: &str) -> Vec<&'a str> {
    let (mut cells, mut start) = (Vec::new(), 0);
    for (end, _) in row.match_indices(delimiter) {
        let cell = row[start..end].trim();
        let is_open = cell.starts_with('\'') && (cell.len() == 1 || !cell.ends_with('\''));
        if !is_open {
            cells.push(cell);
            start = end + delimiter.len();
        }
    }
    cells.push(row[start..].trim());
    cells
}

/// The literal that one would write for the cell in code.
fn cell(text: &str, line: usize) -> Token {
    let number = text.parse::<f64>().ok().filter(|it| it.is_finite());
    let spelled = match (text, number) {
        ("", _) => "None".to_owned(),
        ("true", _) => "True".to_owned(),
        ("false", _) => "False".to_owned(),
        (_, Some(number)) if text.contains('.') => format!("{number:?}"),
        (_, Some(_)) => text.to_owned(),
        _ => format!("\"{}\"", text.trim_matches('\'')),
    };
    Token::new(TokenKind::Literal, spelled, line)
}

fn case(row: &Node<'_>, variables: &[&str], values: Vec<Vec<Token>>) -> Case {
    let variables = variables.iter().map(|&name| name.to_owned()).collect();
    Case { line: row.line, text: row.excerpt(), variables, values, skip: None }
}
