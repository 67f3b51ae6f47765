//! Finds the rows that leave a table of which a hunk shows only a part, or not the test that
//! runs over it.

use super::{
    ChangedFile, Difference, DifferenceKind, FileVersion,
    specimen::Specimen,
    values::{self, Binding, TELLING_WORDS},
};
use crate::syntax::{Function, Token, TokenKind, framing::UNSEEN};

/// How pytest and JUnit write a row of cases.
const ROW_WORDS: &[&str] = &["param", "arguments"];
const TABLE_WORDS: &[&str] = &["tests", "cases"];

/// A row that is gone from a table inside the test.
pub fn in_test(old: &Specimen<'_>, new: &Specimen<'_>) -> Option<Difference> {
    let mut tables = values::bindings(old).zip(values::bindings(new));
    tables.find_map(|(one, other)| dropped(old.version, &one, &other))
}

/// The rows that are gone from the file's constants, but for those that `is_read` by a test.
pub fn in_constants(file: &ChangedFile, is_read: impl Fn(&str) -> bool) -> Vec<Difference> {
    let Some((before, after)) = file.before.as_ref().zip(file.after.as_ref()) else {
        return Vec::new();
    };
    let (Some(old), Some(new)) = (&before.source, &after.source) else { return Vec::new() };
    if !before.is_partial || !before.is_test_module {
        return Vec::new();
    }
    let compare = |one: &Function| {
        let other = new.helpers.iter().find(|it| it.name == one.name && it.groups == one.groups)?;
        let name = if one.name.is_empty() { UNSEEN } else { &one.name };
        let [one, other] = [one, other].map(|it| Binding { name, value: &it.body.tokens });
        dropped(before, &one, &other)
    };
    let constants = old.helpers.iter().filter(|it| it.head.is_empty() && !is_read(&it.name));
    constants.filter_map(compare).collect()
}

fn dropped(version: &FileVersion, old: &Binding<'_>, new: &Binding<'_>) -> Option<Difference> {
    let name = old.name.to_lowercase();
    let is_table = TABLE_WORDS.iter().any(|word| name.ends_with(word));
    if !version.is_partial || old.name != new.name || !is_table && old.name != UNSEEN {
        return None;
    }
    let (old, new) = (old.value, new.value);
    let length = old.len().checked_sub(new.len()).filter(|length| *length > 0)?;
    let shared = |pairs: &mut dyn Iterator<Item = (&Token, &Token)>| {
        pairs.take_while(|(one, other)| one == other).count()
    };
    let leading = shared(&mut old.iter().zip(new));
    let trailing = shared(&mut old.iter().rev().zip(new.iter().rev()));
    // Like rows start alike, so the first token that differs lies inside the row.
    let runs = (new.len() - trailing..=leading).rev().map(|at| &old[at..at + length]);
    let mut rows = runs.map(|run| if run[0].text == "," { &run[1..] } else { run });
    let line = rows.find(|row| is_row(row, is_table))?.first()?.line;
    Some(Difference {
        kind: DifferenceKind::DroppedCase,
        path: version.path.clone(),
        line,
        before: values::excerpt(version, line),
        after: String::new(),
    })
}

/// Whether the tokens are whole rows. Unless the list `is_table` by its name, they must also look
/// more like cases than like the items of an expected value.
fn is_row(row: &[Token], is_table: bool) -> bool {
    let depth = row.iter().try_fold(0_usize, |depth, token| match &*token.text {
        "(" | "[" | "{" => Some(depth + 1),
        ")" | "]" | "}" => depth.checked_sub(1),
        _ => Some(depth),
    });
    let is_telling = |token: &Token| {
        let word = token.text.to_lowercase();
        TELLING_WORDS.iter().any(|it| word.starts_with(it)) || ROW_WORDS.contains(&&*word)
    };
    let has = |text: &str| row.iter().rev().skip(1).any(|token| token.text == text);
    let Some(first) = row.first().filter(|_| depth == Some(0) && has(",")) else { return false };
    let is_positional = first.text == "{" && !has(":");
    let has_literal = row.iter().any(|token| token.kind == TokenKind::Literal);
    is_table && matches!(&*first.text, "(" | "[" | "{")
        || is_positional && has_literal
        || (first.text == "{" || first.is_word()) && row.iter().any(is_telling)
}
