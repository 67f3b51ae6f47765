//! Anyone's text as Markdown that stays text.

use crate::text::printable;

/// Keeps a message's code spans, and lets nothing else in it be markup.
pub fn prose(message: &str) -> String {
    let pieces: Vec<&str> = message.split('`').collect();
    if pieces.len().is_multiple_of(2)
        || pieces.iter().skip(1).rev().skip(1).any(|piece| piece.is_empty())
    {
        return escaped(message);
    }
    pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| if index % 2 == 1 { code(piece) } else { escaped(piece) })
        .collect()
}

pub fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

pub fn escaped(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
        // A backslash does not stop a mention from notifying someone, nor an address from linking.
        if makes_link(&text[..at], character, &text[at + character.len_utf8()..]) {
            escaped.push_str("&#8203;");
        }
    }
    escaped
}

fn makes_link(before: &str, character: char, after: &str) -> bool {
    match character {
        '@' => {
            let word = after.split_whitespace().next().unwrap_or_default();
            !before.ends_with(|it: char| it.is_ascii_alphanumeric())
                || word.trim_end_matches('.').contains('.')
        }
        ':' => after.starts_with("//"),
        '.' => before
            .get(before.len().saturating_sub(3)..)
            .is_some_and(|it| it.eq_ignore_ascii_case("www")),
        _ => false,
    }
}

/// Prose that starts a line, where a dash or a number would start a list.
pub fn paragraph(text: &str) -> String {
    let text = prose(text.trim_start());
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let starts_list = rest.len() < text.len() && rest.starts_with(['.', ')']);
    if starts_list || text.starts_with(['-', '+', '>', '=', '|']) {
        format!("{}\\{rest}", &text[..text.len() - rest.len()])
    } else {
        text
    }
}

/// Prose inside a table, where even a code span ends at a bar.
pub fn cell(text: &str) -> String {
    if text.contains('|') { escaped(text).replace('|', "&#124;") } else { prose(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_code_spans_stay_markup() {
        assert_eq!(prose("`a_b` in <b>[x](y) @all"), r"`a_b` in &lt;b>\[x\](y) @&#8203;all");
        assert_eq!(prose("`a`<i>`b"), r"\`a\`&lt;i>\`b");
        assert_eq!(prose("`a``b`"), r"\`a\`\`b\`");
        assert_eq!(code("a`b\n"), r"`` a`b\n ``");
    }

    #[test]
    fn text_starts_no_list_link_or_column() {
        assert_eq!(["1. a", "- a", "10 a"].map(paragraph), [r"1\. a", r"\- a", "10 a"]);
        assert_eq!(escaped("a: http://b WWW.c"), "a: http:&#8203;//b WWW.&#8203;c");
        assert_eq!(escaped("pass@k. a@b.c"), "pass@k. a@&#8203;b.c");
        assert_eq!(cell(r"`a\|b`"), r"\`a\\&#124;b\`");
    }
}
