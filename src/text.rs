//! Text as people save it, and as a terminal may safely show it.

use std::borrow::Cow;
use std::fmt::Write;

use regex::Regex;

/// Turns UTF-16 with a byte order mark into UTF-8, and drops UTF-8's own mark.
pub fn without_byte_order_mark(bytes: &[u8]) -> Cow<'_, [u8]> {
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
    };
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => Cow::Borrowed(rest),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    }
}

/// Without a copy, where the bytes are UTF-8.
pub fn from_bytes(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
}

/// Spells out control characters, so that someone else's text cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders_text = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character.is_control() && character != '\t' || reorders_text {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Printable, and broken between words into indented lines of a readable width.
pub fn wrapped(text: &str, indent: &str) -> String {
    const WIDTH: usize = 100;
    let options = textwrap::Options::new(WIDTH).initial_indent(indent).subsequent_indent(indent);
    textwrap::fill(
        &printable(text),
        options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// Cuts text to at most `limit` characters, and marks the cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The lines of a program's output that say something, without their colours.
pub fn plain_lines(output: &[u8]) -> Vec<String> {
    let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(output)).to_string();
    let lines = plain.lines().map(str::trim_end).filter(|line| !line.is_empty());
    lines.map(|line| shorten(line, 300)).collect()
}

/// The last `count` of its plain lines. A flood's other lines are never looked at.
pub fn last_lines(output: &[u8], count: usize) -> Vec<String> {
    let lines = output.rsplit(|&byte| byte == b'\n').flat_map(plain_lines);
    let mut last: Vec<String> = lines.take(count).collect();
    last.reverse();
    last
}

/// The end of a program's output, indented to stand inside a message.
pub fn quoted_tail(output: &[u8]) -> String {
    let tail = last_lines(output, 15);
    if tail.is_empty() {
        return "  | (it printed nothing)".to_owned();
    }
    tail.iter().map(|line| format!("  | {line}")).collect::<Vec<_>>().join("\n")
}

/// Compiles a pattern that is written in this program.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// The same for one that every audit compiles, which would take longer than the audit itself. It
/// matches more slowly, and its classes are ASCII.
pub fn light_pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("a built-in pattern is valid")
}

/// A command, indented to stand inside a message and still be copied from it.
pub fn quoted_command(command: &str) -> String {
    textwrap::indent(command.trim(), "    ")
}

/// `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of a list, and how many more there are.
pub fn some_of(items: &[impl ToString]) -> String {
    const SHOWN: usize = 3;
    let shown = items.iter().take(SHOWN).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Advice for a word that is none of `known`: the nearest one, or else all of them.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), candidate);
    match known.iter().max_by(|left, right| likeness(left).total_cmp(&likeness(right))) {
        Some(nearest) if likeness(nearest) > 0.75 => format!("Did you mean `{nearest}`?"),
        _ => format!("Use one of: {}.", known.join(", ")),
    }
}

/// Without spaces, and with one kind of quote.
pub fn squeezed(code: &str) -> String {
    code.split_whitespace().collect::<String>().replace('\'', "\"")
}

pub fn shell_words(command: &str) -> impl Iterator<Item = &str> {
    command.split(|character: char| character.is_whitespace() || "\"'`;&|()".contains(character))
}

/// The words of a shell command, each without its folder.
pub fn program_words(command: &str) -> impl Iterator<Item = &str> {
    shell_words(command).filter_map(|word| word.rsplit('/').next())
}

/// Quoted where a shell needs it. No path or argument holds a NUL, which alone cannot be quoted.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Cow::into_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_order_mark_gives_the_same_text() {
        for saved in [&b"\xEF\xBB\xBFa\xC3\xA9"[..], b"\xFF\xFEa\0\xE9\0", b"\xFE\xFF\0a\0\xE9"] {
            assert_eq!(without_byte_order_mark(saved), "aé".as_bytes());
        }
    }

    #[test]
    fn escape_codes_and_line_breaks_are_spelled_out() {
        assert_eq!(printable("é\u{1b}[2J\r\n"), "é\\u{1b}[2J\\r\\n");
    }

    #[test]
    fn a_near_miss_is_suggested_and_a_far_one_lists_the_choices() {
        assert_eq!(suggestion("tset", &["setup", "test"]), "Did you mean `test`?");
        assert_eq!(suggestion("zzz", &["setup", "test"]), "Use one of: setup, test.");
    }
}
