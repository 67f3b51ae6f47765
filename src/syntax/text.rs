//! Files read without a grammar: their encoding, their words, and notebooks.

use serde_json::Value;

use super::{Token, TokenKind};

/// The text with Unix line ends, or `None` for a binary file. What is not UTF-8 or UTF-16 is
/// read as Latin-1, which keeps different bytes different.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes.contains(&0) => return None,
        _ => str::from_utf8(bytes)
            .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned),
    };
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

/// Whether `phrase` stands in `text` other than as part of a longer word.
pub fn mentions(text: &str, phrase: &str) -> bool {
    !phrase.is_empty()
        && text.match_indices(phrase).any(|(start, _)| {
            !text[..start].ends_with(is_word_character)
                && !text[start + phrase.len()..].starts_with(is_word_character)
        })
}

/// The words and signs of a file in no known language, without those that formatters add, drop
/// or swap. A notebook is read by the sources of its cells.
pub fn loose_tokens(path: &str, text: &str) -> Vec<Token> {
    let cells = path.strip_suffix(".ipynb").and_then(|_| notebook_cells(text));
    let mut tokens = Vec::new();
    for (line, content) in (1..).zip(cells.as_deref().unwrap_or(text).lines()) {
        // Wrapping an interactive example adds continuation prompts.
        let content = content.trim_start().strip_prefix("...").unwrap_or(content);
        for piece in content.split_inclusive(|c| !is_word_character(c)) {
            let word = piece.trim_end_matches(|c| !is_word_character(c));
            let sign = piece[word.len()..].trim();
            if word.starts_with(|c: char| c.is_ascii_digit()) {
                tokens.push(Token::new(TokenKind::Literal, word.to_lowercase(), line));
            } else if !word.is_empty() {
                tokens.push(Token::new(TokenKind::Name, word, line));
            }
            if !matches!(sign, "" | "'" | "\"" | "(" | ")" | "," | ";" | "\\") {
                tokens.push(Token::new(TokenKind::Symbol, sign, line));
            }
        }
    }
    tokens
}

fn notebook_cells(text: &str) -> Option<String> {
    let notebook: Value = serde_json::from_str(text).ok()?;
    let mut sources = String::new();
    for cell in notebook.get("cells")?.as_array()? {
        match cell.get("source")? {
            Value::Array(lines) => sources.extend(lines.iter().filter_map(Value::as_str)),
            source => sources.push_str(source.as_str()?),
        }
        sources.push('\n');
    }
    Some(sources)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let encodings: [&[u8]; 4] =
            [b"\xc3\xa9\n", b"\xef\xbb\xbf\xc3\xa9\r\n", b"\xe9\r", b"\xff\xfe\xe9\0\n\0"];
        for bytes in encodings {
            assert_eq!(decode(bytes).as_deref(), Some("é\n"), "{bytes:?}");
        }
        assert_eq!(decode(b"\x89PNG\0"), None);
    }

    #[test]
    fn a_mention_is_a_whole_word() {
        assert!(mentions("I removed `test_clear`.", "test_clear"));
        assert!(!mentions("I added test_clear_all and my_test_clear", "test_clear"));
    }
}
