//! Files read without a grammar: their paths, their encoding and their words.

pub use crate::text::{light_pattern, pattern};

use super::{Token, TokenKind, language::DATA_FOLDERS};

/// The text with Unix line ends, or `None` for a binary file. What is not UTF-8 or UTF-16 is
/// read as Latin-1, which keeps different bytes different.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            crate::text::from_bytes(crate::text::without_byte_order_mark(bytes).into_owned())
        }
        _ if bytes.contains(&0) => return None,
        _ => str::from_utf8(bytes)
            .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned),
    };
    Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether most of the lines that hold anything end in a carriage return.
pub fn has_crlf(bytes: &[u8]) -> bool {
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    lines.map(|line| if line.ends_with(b"\r") { 1 } else { -1 }).sum::<isize>() > 0
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

/// The words of a name such as `debug_cart2` or `DebugCart`, in lower case and without digits.
pub fn name_parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let parts = spaced.split(|c: char| !c.is_alphabetic()).filter(|part| !part.is_empty());
    parts.map(str::to_lowercase).collect()
}

/// Whether the word is in a list that spaces part.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a folder above the file is named like one that holds the input of tests.
pub fn is_in_data_folder(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|folder| {
        DATA_FOLDERS.contains(&folder)
            || name_parts(folder).iter().any(|word| {
                is_listed(
                    "fixture fixtures snapshots golden samples examples example cases corpus",
                    word,
                )
            })
    })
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
/// or swap.
pub fn loose_tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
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
