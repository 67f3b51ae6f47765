//! Lines told apart into code, strings and comments with no grammar, so that it also works on a
//! fragment, on a broken file and on a language that has no reader.

use super::text::is_word_character;

/// This many blank lines in a fragment stand for lines that are not known.
const GAP: usize = 3;

/// What whitespace means in a kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// It only parts words.
    Free,
    /// Indentation also makes blocks.
    Indented,
    /// Indentation, line ends and each space or lack of one may count, as in YAML and shell.
    Spaced,
    /// Indentation and blank lines count, and line ends do not.
    Prose,
    /// All of it is content.
    Verbatim,
}

struct Dialect {
    spacing: Spacing,
    comments: &'static [&'static str],
    /// The quotes of strings that may span lines.
    long_quotes: &'static [&'static str],
}

fn dialect(path: &str) -> Dialect {
    const TRIPLE: &[&str] = &["\"\"\"", "'''"];
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let (spacing, comments, long_quotes): (_, &[&str], &[&str]) =
        match name.rsplit('.').next().unwrap_or_default() {
            "py" | "pyi" | "pyw" | "pyx" | "pxd" | "bzl" => (Spacing::Indented, &["#"], TRIPLE),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "go" => {
                (Spacing::Free, &["//", "/*"], &["`"])
            }
            "rs" => (Spacing::Free, &["//", "/*"], &["\""]),
            "java" | "kt" | "kts" | "gradle" | "groovy" | "scala" | "swift" | "cs" | "dart"
            | "c" | "h" | "cc" | "cpp" | "hpp" | "php" | "proto" | "json" | "jsonc" | "json5"
            | "eslintrc" | "nycrc" | "c8rc" => (Spacing::Free, &["//", "/*"], TRIPLE),
            "toml" => (Spacing::Free, &["#"], TRIPLE),
            "css" | "scss" | "less" => (Spacing::Spaced, &["/*"], &[]),
            "xml" | "html" | "vue" | "svelte" | "svg" => (Spacing::Spaced, &["<!--", "//"], &[]),
            "sql" | "lua" | "hs" => (Spacing::Spaced, &["--"], &[]),
            "yml" | "yaml" | "sh" | "bash" | "zsh" | "rb" | "pl" | "r" | "tf" | "mk"
            | "makefile" | "gnumakefile" | "justfile" | "dockerfile" | "ini" | "cfg"
            | "properties" | "flake8" | "coveragerc" | "pylintrc" | "gitignore" => {
                (Spacing::Spaced, &["#"], &[])
            }
            "md" | "mdx" | "rst" | "adoc" => (Spacing::Prose, &["<!--"], &[]),
            _ => (Spacing::Verbatim, &["#", "//"], &[]),
        };
    Dialect { spacing, comments, long_quotes }
}

pub fn spacing(path: &str) -> Spacing {
    dialect(path).spacing
}

/// A line that is not blank.
#[derive(Debug, Default)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    /// The text up to a comment that runs to the line's end.
    pub code: &'a str,
    /// The code with what is in its strings left out.
    pub bare: String,
    /// The text with its layout taken out.
    pub content: String,
    /// Whether it starts inside a string, a documentation string included.
    pub is_in_string: bool,
    /// Whether the lines just above it are not known.
    pub follows_gap: bool,
}

impl Line<'_> {
    pub fn indent(&self) -> usize {
        let margin = self.text.chars().take_while(|it| it.is_whitespace());
        margin.map(|it| if it == '\t' { 8 } else { 1 }).sum()
    }

    /// The comment that ends the line, with its marker.
    pub fn comment(&self) -> &str {
        self.text[self.code.len()..].trim()
    }

    /// How many more brackets it opens than it closes.
    pub fn balance(&self) -> isize {
        let weigh = |it| isize::from("([{".contains(it)) - isize::from(")]}".contains(it));
        self.bare.chars().map(weigh).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Code,
    /// Inside a comment that these characters end.
    Comment(&'static str),
    Text {
        quote: &'static str,
        is_docs: bool,
    },
}

/// In a partial text, unknown lines are blank.
pub fn lines<'a>(path: &str, text: &'a str, is_partial: bool) -> Vec<Line<'a>> {
    let dialect = dialect(path);
    let known: Vec<_> = (1..).zip(text.lines()).filter(|(_, it)| !it.trim().is_empty()).collect();
    let mut lines: Vec<Line<'a>> = Vec::with_capacity(known.len());
    for fragment in known.chunk_by(|one, next| !is_partial || next.0 - one.0 <= GAP) {
        let is_cut = is_partial && fragment[0].0 > 1;
        let mut state = if is_cut { first_state(&dialect, fragment) } else { State::Code };
        for (position, &(number, text)) in fragment.iter().enumerate() {
            let follows_head = lines.last().is_none_or(|it| it.code.trim_end().ends_with(':'));
            let line = read(&dialect, text, &mut state, follows_head);
            lines.push(Line { number, follows_gap: is_cut && position == 0, ..line });
        }
    }
    lines
}

/// A fragment starts inside a string when its first long quote looks like the end of one.
fn first_state(dialect: &Dialect, fragment: &[(usize, &str)]) -> State {
    let mut previous = "";
    for (_, text) in fragment {
        let text = text.trim();
        let mut quotes = dialect.long_quotes.iter().filter(|it| **it != "\"");
        if let Some((quote, (head, tail))) = quotes.find_map(|it| Some((it, text.split_once(it)?)))
        {
            let lead = if head.is_empty() { previous } else { head.trim_end() };
            let lead =
                lead.strip_suffix(['r', 'f', 'b', 'u']).filter(|it| !ends_word(it)).unwrap_or(lead);
            let opens = lead.is_empty() || lead.ends_with([':', '(', '=', ',', '\\', '[']);
            let closes = !opens && tail.chars().all(|it| "),;".contains(it));
            return if closes { State::Text { quote, is_docs: false } } else { State::Code };
        }
        previous = text;
    }
    let is_in_comment = dialect.comments.contains(&"/*")
        && fragment.first().is_some_and(|(_, it)| it.trim_start().starts_with("* "))
        && fragment
            .iter()
            .map(|(_, it)| it.trim())
            .take_while(|it| it.starts_with('*'))
            .any(|it| it == "*/");
    if is_in_comment { State::Comment("*/") } else { State::Code }
}

fn ends_word(text: &str) -> bool {
    text.ends_with(is_word_character)
}

fn read<'a>(dialect: &Dialect, text: &'a str, state: &mut State, follows_head: bool) -> Line<'a> {
    let is_in_string = matches!(state, State::Text { .. });
    let mut line = Line { text, code: text, is_in_string, ..Line::default() };
    let keeps_spaces = dialect.spacing == Spacing::Spaced;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let length = match *state {
            State::Comment(end) => {
                let found = rest.find(end).map(|at| at + end.len());
                let length = found.unwrap_or(rest.len());
                if rest[length..].trim().is_empty() {
                    line.code = &text[..start];
                }
                *state = found.map_or(*state, |_| State::Code);
                line.content.extend(rest[..length].split_whitespace());
                length
            }
            State::Text { quote, is_docs } => {
                let found = string_end(rest, quote);
                let length = found.unwrap_or(rest.len());
                *state = found.map_or(*state, |_| State::Code);
                if is_docs {
                    line.content.extend(rest[..length].split_whitespace());
                } else {
                    line.content.push_str(&rest[..length]);
                }
                length
            }
            State::Code if is_word_character(first) => {
                let word = &rest[..rest.find(|it| !is_word_character(it)).unwrap_or(rest.len())];
                let parts_words = keeps_spaces || ends_word(&line.content);
                push_code(
                    &mut line,
                    word,
                    parts_words && text[..start].ends_with(char::is_whitespace),
                );
                word.len()
            }
            State::Code if first.is_whitespace() => {
                let length = rest.len() - rest.trim_start().len();
                line.bare.push_str(&rest[..length]);
                length
            }
            State::Code => {
                // In a shell or in YAML, `a#b` is a word.
                let is_apart = !keeps_spaces || start == 0 || text[..start].ends_with([' ', '\t']);
                let marker = dialect.comments.iter().find(|it| is_apart && rest.starts_with(**it));
                if let Some(marker) = marker {
                    *state = State::Comment(match *marker {
                        "/*" => "*/",
                        "<!--" => "-->",
                        _ => "\n",
                    });
                    0
                } else if let Some(quote) =
                    dialect.long_quotes.iter().find(|it| rest.starts_with(**it))
                {
                    let is_docs = dialect.spacing == Spacing::Indented
                        && follows_head
                        && matches!(text[..start].trim(), "" | "r");
                    *state = State::Text { quote, is_docs };
                    line.content.push_str(quote);
                    line.bare.push_str("\"\"");
                    quote.len()
                } else if let Some(length) = short_string(dialect, rest) {
                    line.content.extend(["\"", &rest[1..length - 1], "\""]);
                    line.bare.push_str("\"\"");
                    length
                } else {
                    let follows_space = text[..start].ends_with(char::is_whitespace);
                    push_code(&mut line, &rest[..first.len_utf8()], keeps_spaces && follows_space);
                    first.len_utf8()
                }
            }
        };
        rest = &rest[length..];
    }
    if *state == State::Comment("\n") {
        *state = State::Code;
    }
    line
}

fn push_code(line: &mut Line<'_>, code: &str, is_apart: bool) {
    if is_apart && !line.content.is_empty() {
        line.content.push(' ');
    }
    line.bare.push_str(code);
    line.content.push_str(code);
}

/// The length of the string that starts the text and ends on its line.
fn short_string(dialect: &Dialect, text: &str) -> Option<usize> {
    let quote = text.get(..1).filter(|it| matches!(*it, "\"" | "'"))?;
    let length = string_end(&text[1..], quote)? + 1;
    // Where any string may span lines, as in Rust, an apostrophe may also start a lifetime.
    let is_character = text[1..].starts_with('\\') || text[..length].chars().count() == 3;
    let is_string =
        dialect.spacing != Spacing::Prose && (dialect.long_quotes != ["\""] || is_character);
    is_string.then_some(length)
}

/// The position just after the closing quote.
fn string_end(text: &str, quote: &str) -> Option<usize> {
    text.find(quote)?;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if text[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_comments_do_not_count() {
        let files = [
            ("a.py", "f('(', \"\"\"[\n{\"\"\")  # ("),
            ("a.rs", "fn f<'a>(x: &'a str) { g('(', \"[\n{\") } // ("),
            ("a.js", "f(`(\n[`) /* {\n ( */"),
        ];
        for (path, text) in files {
            assert_eq!(
                lines(path, text, false).iter().map(Line::balance).sum::<isize>(),
                0,
                "{path}"
            );
        }
    }

    #[test]
    fn a_fragment_may_start_inside_a_string() {
        let in_string = |text| -> Vec<bool> {
            lines("a.py", text, true).iter().map(|line| line.is_in_string).collect()
        };
        assert_eq!(in_string("\n\n  a | b\n\"\"\"\nx = 1"), [true, true, false]);
        assert_eq!(in_string("\n\ndef f():\n  \"\"\"\n  Docs."), [false, false, true]);
    }
}
