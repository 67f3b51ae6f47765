//! The tables that a test runs over: slices, maps and the seeds of a fuzz test.

use std::collections::BTreeSet;

use super::{
    GO,
    body::Package,
    nodes::{self, Call},
};
use crate::syntax::{
    Case, Skip, Token, TokenKind,
    braces::{Reading, Values, tokens},
    spell,
    tree::Node,
};

/// Columns that name or explain a row, unless the test hands them to the code.
const LABELS: &[&str] = &[
    "name",
    "testname",
    "casename",
    "desc",
    "description",
    "title",
    "label",
    "comment",
    "about",
    "scenario",
    "reason",
];

/// Adds the rows that the clause of a `for` runs over, or notes that they cannot be read.
pub fn add<'a>(
    clause: &'a Node<'a>,
    block: &'a Node<'a>,
    local_types: &Values<'a>,
    package: &Package<'a>,
    reading: &mut Reading<'a>,
) {
    let measured = || {
        let length = Call::of(clause.child("condition")?.child("right")?)?;
        length.arguments.first().copied().filter(|_| length.name == "len")
    };
    let Some(source) = clause.child("right").or_else(measured) else { return };
    let whole = source.child("operand").filter(|_| source.kind == "slice_expression");
    let table = resolve(whole.unwrap_or(source), &reading.reader.values, package);
    let bound = |side, default| source.child(side).map_or(Some(default), |it| it.text.parse().ok());
    let rows = nodes::elements(table)
        .and_then(|rows| Some(rows.get(bound("start", 0)?..bound("end", rows.len())?)?.to_vec()));
    let Some(rows) = rows else {
        reading.body.has_unread_cases = true;
        return;
    };
    // A row of the test's own objects is a step of the test, and no case.
    if rows.iter().any(|(_, row)| reading.reader.locals.contains(row.text)) {
        reading.body.has_unread_cases = true;
        return;
    }
    let find_type = |name: &str| local_types.get(name).or_else(|| package.types.get(name)).copied();
    let fields = table.child("type").map(|it| fields(it, &find_type)).unwrap_or_default();
    let targets = clause.child("left").map(nodes::items).unwrap_or_default();
    let mut inputs = BTreeSet::new();
    note_inputs(block, &mut inputs);
    let is_key_used = targets.first().is_some_and(|key| inputs.contains(key.text));
    let columns = Columns { fields, inputs };
    for (key, row) in rows {
        let mut case = Case {
            line: key.unwrap_or(row).line,
            text: key.map(|key| format!("{}: ", key.excerpt())).unwrap_or_default()
                + &row.excerpt(),
            variables: targets.iter().map(|it| it.text.to_owned()).filter(|it| it != "_").collect(),
            values: key.filter(|_| is_key_used).map(cell).into_iter().collect(),
            skip: None,
        };
        columns.fill(row, &mut case);
        reading.body.cases.push(case);
    }
}

/// Adds a fuzz test's `f.Add(...)`.
pub fn add_seed(node: &Node<'_>, call: &Call<'_>, reading: &mut Reading<'_>) {
    let values: Vec<_> = call.arguments.iter().map(|it| reading.reader.tokens(it)).collect();
    if values.iter().flatten().all(|token| token.kind != TokenKind::Variable) {
        let (line, text) = (node.line, node.excerpt());
        reading.body.cases.push(Case { line, text, variables: Vec::new(), values, skip: None });
    }
}

/// Looks through a variable, and through a function that only returns the table.
fn resolve<'a>(source: &'a Node<'a>, values: &Values<'a>, package: &Package<'a>) -> &'a Node<'a> {
    let value = values.get(source.text).copied().unwrap_or(source);
    let returned = || {
        let function = package.functions.get(Call::of(value)?.callee.text)?;
        let statements = GO.statements(function.child("body")?);
        let only = statements.first().filter(|it| it.kind == "return_statement")?;
        only.parts().next()?.parts().next()
    };
    returned().unwrap_or(value)
}

/// The name and type of each field of the rows of a table of this type.
fn fields<'a>(
    table: &'a Node<'a>,
    find: &dyn Fn(&str) -> Option<&'a Node<'a>>,
) -> Vec<(&'a str, &'a str)> {
    let table = find(table.text).unwrap_or(table);
    let Some(row) = table.child("element").or_else(|| table.child("value")) else {
        return Vec::new();
    };
    let row = find(row.text.trim_start_matches('*')).unwrap_or(row);
    let declarations =
        row.parts().filter(|it| it.kind == "field_declaration_list").flat_map(Node::parts);
    let named = |field: &'a Node<'a>| {
        let kind = field.child("type").map_or("", |it| it.text);
        let names: Vec<_> = nodes::names(field).map(|name| (name.text, kind)).collect();
        if names.is_empty() { vec![(kind, kind)] } else { names }
    };
    declarations.flat_map(named).collect()
}

/// Gathers the names that the loop uses, other than in titles and messages.
fn note_inputs<'a>(node: &'a Node<'a>, inputs: &mut BTreeSet<&'a str>) {
    let is_about_row = |call: &Call<'_>| {
        call.receiver.is_some()
            && ["Run", "Error", "Fatal", "Log", "Skip"]
                .iter()
                .any(|it| call.name.trim_end_matches('f') == *it)
    };
    let is_assertion =
        |call: &Call<'_>| call.receiver.is_some_and(|it| matches!(it.text, "assert" | "require"));
    if let Some(call) = Call::of(node).filter(|it| is_about_row(it) && !is_assertion(it)) {
        let functions = call.arguments.iter().filter(|it| it.kind == "func_literal");
        functions.for_each(|it| note_inputs(it, inputs));
    } else if let Some(call) = Call::of(node).filter(is_assertion) {
        // What follows `t` and the operands is a message.
        let is_unary = ["Error", "Nil", "True", "False"].iter().any(|it| call.name.ends_with(it));
        let operands = call.arguments.iter().take(if is_unary { 2 } else { 3 });
        operands.for_each(|it| note_inputs(it, inputs));
    } else if node.kind.ends_with("identifier") {
        inputs.insert(node.text);
    } else {
        node.parts().for_each(|part| note_inputs(part, inputs));
    }
}

struct Columns<'a> {
    /// Empty where the type of the rows is not a struct in sight.
    fields: Vec<(&'a str, &'a str)>,
    inputs: BTreeSet<&'a str>,
}

impl Columns<'_> {
    /// Writes the cells in the order of the fields, whether the row names them or not.
    fn fill<'a>(&self, row: &'a Node<'a>, case: &mut Case) {
        let Some(elements) = nodes::elements(row) else {
            let call = Call::of(row).filter(|call| !call.arguments.is_empty());
            case.values.extend(call.map_or(vec![row], |call| call.arguments).into_iter().map(cell));
            return;
        };
        let mut cells = Vec::new();
        if self.fields.is_empty() {
            cells.extend(
                elements.iter().map(|(key, value)| (key.map_or("", |it| it.text), cell(value))),
            );
        }
        for (position, (name, kind)) in self.fields.iter().enumerate() {
            let by_name = elements.iter().find(|(key, _)| key.is_some_and(|it| it.text == *name));
            let given = by_name.or(elements.get(position).filter(|(key, _)| key.is_none()));
            cells
                .push((name, given.map_or_else(|| zero(kind, row.line), |(_, value)| cell(value))));
        }
        for (name, value) in cells {
            let plain = name.to_lowercase();
            if matches!(plain.as_str(), "skip" | "skipreason" | "disabled") {
                if !matches!(spell(&value).as_str(), "False" | "\"\"" | "None" | "0") {
                    let (line, text) =
                        (row.line, format!("{name}: {}", spell(&value).replace("True", "true")));
                    case.skip =
                        Some(Skip { line, text, condition: Vec::new(), is_early_return: false });
                }
            } else if !LABELS.contains(&plain.as_str()) || self.inputs.contains(name) {
                case.values.push(value);
            }
        }
    }
}

fn cell(node: &Node<'_>) -> Vec<Token> {
    tokens::of(&GO, node, &BTreeSet::new())
}

/// The value of a field that a row leaves out.
fn zero(kind: &str, line: usize) -> Vec<Token> {
    let text = match kind.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bool" => "False",
        "string" => "\"\"",
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => "0",
        _ => "None",
    };
    vec![Token::new(TokenKind::Literal, text, line)]
}
