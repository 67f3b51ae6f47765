//! Configuration files as flat lists of settings. The readers are lenient, so that a fragment
//! gives what it shows and a script gives what it spells out.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{lexer::Line, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Toml,
    /// JSON, and the objects and calls of JavaScript and Gradle.
    Brackets,
    Ini,
    Yaml,
    Xml,
    Make,
    /// One value a line, as in a shell script or a list of ignored files.
    Lines,
}

/// One value. A list gives a setting for each item, and a script one for each line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The keys that lead to it, as far as they are known, joined by dots.
    pub path: String,
    pub value: String,
    pub line: usize,
}

impl Setting {
    pub fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

/// Deeper keys are left out of a path, which keeps a file of open brackets cheap.
const DEEPEST: usize = 12;

pub fn settings(format: Format, lines: &[Line<'_>]) -> Vec<Setting> {
    let mut outline = Outline::default();
    for line in lines.iter().filter(|line| !line.code.trim().is_empty()) {
        if line.follows_gap {
            outline = Outline { settings: outline.settings, ..Outline::default() };
        }
        outline.line = line.number;
        let code = line.code.trim();
        if outline.is_continued
            && let Some(last) = outline.settings.last_mut()
        {
            last.value.truncate(last.value.trim_end_matches('\\').len());
            last.value.extend([" ", code]);
        } else {
            match format {
                Format::Toml | Format::Brackets => outline.read_brackets(line, format),
                Format::Ini => outline.read_ini(line),
                Format::Yaml => outline.read_yaml(line),
                Format::Xml => outline.read_xml(code),
                Format::Make => outline.read_make(line),
                Format::Lines => outline.add(code),
            }
        }
        outline.is_continued = code.ends_with('\\');
    }
    outline.settings
}

/// The lines of the YAML mapping that has a key on this line, with the line that opens it.
pub fn block(lines: &[Line<'_>], number: usize) -> Range<usize> {
    let Ok(at) = lines.binary_search_by_key(&number, |line| line.number) else { return 0..0 };
    let column =
        lines[at].indent() + if lines[at].code.trim_start().starts_with("- ") { 2 } else { 0 };
    let is_outside = |line: &Line<'_>| line.indent() < column && !line.code.trim().is_empty();
    let first = lines[..=at].iter().rposition(|it| is_outside(it) || it.follows_gap).unwrap_or(0);
    let below = lines[at + 1..].iter().take_while(|it| !is_outside(it) && !it.follows_gap);
    lines[first].number..below.last().map_or(number, |line| line.number) + 1
}

#[derive(Default)]
struct Outline {
    settings: Vec<Setting>,
    section: String,
    /// The keys that are open, each with its indentation.
    keys: Vec<(String, usize)>,
    /// A key whose value is still to come.
    pending: Option<String>,
    /// The sign of the YAML block of text that is open, or of none.
    block: Option<char>,
    is_continued: bool,
    line: usize,
}

fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'', '`'].into_iter().find_map(inside).unwrap_or(text)
}

impl Outline {
    fn add(&mut self, value: &str) {
        let open = self.keys.iter().take(DEEPEST).map(|(key, _)| key);
        let keys = [&self.section].into_iter().chain(open).chain(&self.pending);
        let path =
            keys.filter(|it| !it.is_empty()).map(String::as_str).collect::<Vec<_>>().join(".");
        self.settings.push(Setting {
            path,
            value: unquote(value.trim()).to_owned(),
            line: self.line,
        });
    }

    fn open_section(&mut self, line: &Line<'_>) -> bool {
        let code = line.code.trim_end();
        let is_header = code.starts_with('[') && code.ends_with(']');
        if is_header {
            self.section = code.trim_matches(['[', ']']).replace(['"', '\''], "");
            (self.keys, self.pending) = (Vec::new(), None);
        }
        is_header
    }

    fn read_ini(&mut self, line: &Line<'_>) {
        let code = line.code.trim();
        if code.starts_with(';') || self.open_section(line) {
            return;
        }
        match code.split_once(['=', ':']).filter(|_| line.indent() == 0) {
            Some((key, value)) => {
                self.pending = Some(key.trim().to_owned());
                if !value.trim().is_empty() {
                    self.add(value);
                }
            }
            None => self.add(code),
        }
    }

    fn read_make(&mut self, line: &Line<'_>) {
        let code = line.code.trim();
        match code.split_once([':', '=']).filter(|_| line.indent() == 0) {
            Some((key, rest)) => {
                self.pending = Some(key.trim_end_matches(['?', '+', ' ']).to_owned());
                match rest.strip_prefix('=').or(code[key.len()..].strip_prefix('=')) {
                    Some(value) => self.add(value),
                    // To need a target is to run it.
                    None if key.starts_with('.') => {}
                    None => rest.split_whitespace().for_each(|it| self.add(&format!("make {it}"))),
                }
            }
            None => self.add(code),
        }
    }

    fn read_yaml(&mut self, line: &Line<'_>) {
        static ENTRY: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r#"^["']?([\w@./:-]+?)["']?:(?:\s+(.*))?$"#));
        let code = line.code.trim();
        if let Some(sign) =
            self.block.filter(|_| self.keys.last().is_some_and(|it| it.1 < line.indent()))
        {
            let is_folded =
                self.settings.last().is_some_and(|it| sign == '>' && it.line + 1 >= self.line);
            match self.settings.last_mut().filter(|_| is_folded) {
                Some(folded) => {
                    folded.value.extend([" ", code]);
                    folded.line = self.line;
                }
                None => self.add(code),
            }
            return;
        }
        self.block = None;
        let item = code.strip_prefix("- ").map(str::trim_start);
        // A list may stand at the same indentation as its key.
        let indent = line.indent() + usize::from(item.is_some());
        while self.keys.pop_if(|(_, open)| *open >= indent).is_some() {}
        let content = item.unwrap_or(code);
        let Some(entry) = ENTRY.captures(content) else { return self.add(content) };
        self.keys.push((entry[1].to_owned(), line.indent() + code.len() - content.len()));
        let value = entry.get(2).map_or("", |it| it.as_str());
        if value.starts_with(['|', '>']) {
            self.block = value.chars().next();
            self.add("");
        } else if let Some(items) = value.strip_prefix('[') {
            items.trim_end_matches(']').split(',').for_each(|item| self.add(item));
        } else {
            self.add(value);
        }
    }

    fn read_xml(&mut self, code: &str) {
        for (position, piece) in code.split('<').enumerate() {
            let (tag, content) =
                piece.split_once('>').filter(|_| position > 0).unwrap_or(("?", piece));
            if tag.starts_with('/') {
                self.keys.pop();
            } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
                self.keys.push((tag.split(' ').next().unwrap_or(tag).to_owned(), 0));
            }
            if content.trim().is_empty() {
                continue;
            }
            self.add(content);
            // A plugin's settings go under its name.
            if let [.., (owner, _), (key, _)] = self.keys.as_mut_slice()
                && key == "artifactId"
                && owner == "plugin"
            {
                content.trim().clone_into(owner);
            } else if self.keys.len() == 1 && content.trim().ends_with("-plugin") {
                self.keys.insert(0, (content.trim().to_owned(), 0));
            }
        }
    }

    fn read_brackets(&mut self, line: &Line<'_>, format: Format) {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(r#""(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|[\w@$./*-]+|[{}\[\](),:=]"#)
        });
        let code = line.code.trim();
        if line.is_in_string {
            return self.add(code.trim_end_matches(['"', '\'', '`']));
        }
        if format == Format::Toml && line.indent() == 0 && self.open_section(line) {
            return;
        }
        let tokens: Vec<&str> = TOKEN.find_iter(code).map(|it| it.as_str()).collect();
        let is_sign = |token: &str| token.len() == 1 && "{}[](),:=".contains(token);
        // Gradle calls without brackets, as in `exclude 'a', 'b'`.
        let is_command = matches!(tokens[..], [first, next, ..] if first.starts_with(char::is_alphabetic) && !is_sign(next));
        let mut closed = None;
        for (position, &token) in tokens.iter().enumerate() {
            let next = tokens.get(position + 1).copied().unwrap_or_default();
            match token {
                "{" | "[" | "(" => {
                    // In `tasks.named("test") {`, the block belongs to the argument.
                    let key =
                        self.pending.take().or_else(|| closed.take().filter(|_| token == "{"));
                    self.keys.push((key.unwrap_or_default(), 0));
                }
                "}" | "]" | ")" => {
                    (self.pending, _) = (None, self.keys.pop());
                    let argument = position.checked_sub(1).map(|at| unquote(tokens[at]).to_owned());
                    closed = argument.filter(|_| token == ")" && next == "{");
                }
                "," if !is_command => self.pending = None,
                "," | ":" | "=" => {}
                _ if matches!(next, ":" | "=")
                    || position == 0 && is_command
                    || token.starts_with(char::is_alphabetic) && next.starts_with(['"', '\'']) =>
                {
                    self.pending = Some(unquote(token).to_owned());
                }
                _ if matches!(next, "(" | "{") => {
                    self.pending.get_or_insert_with(|| token.to_owned());
                }
                _ => self.add(&token.replace("\\\"", "\"")),
            }
        }
        if !code.ends_with([':', '=']) && !["\"\"\"", "'''"].iter().any(|it| code.ends_with(it)) {
            self.pending = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::lexer;

    fn read(path: &str, format: Format, text: &str) -> String {
        let found = settings(format, &lexer::lines(path, text, false));
        let filled = found.iter().filter(|it| !it.value.is_empty());
        filled.map(|it| format!("{}={}", it.path, it.value.trim())).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn every_format_gives_the_same_settings() {
        let files = [
            ("a.toml", Format::Toml, "[test]\nskip = [\n  'a', # why\n  \"b\"]"),
            ("a.json", Format::Brackets, r#"{"test": {"skip": ["a", "b"]}}"#),
            ("a.gradle", Format::Brackets, "tasks.named('test') {\n  skip 'a', 'b'\n}"),
            ("a.ini", Format::Ini, "[test]\nskip = a\n  b"),
            ("a.yml", Format::Yaml, "test:\n  skip:\n  - a\n  - 'b'"),
            ("a.xml", Format::Xml, "<test><skip>a</skip>\n<!-- why -->\n<skip>b</skip></test>"),
        ];
        for (path, format, text) in files {
            assert!(read(path, format, text).ends_with("test.skip=a | test.skip=b"), "{path}");
        }
    }

    #[test]
    fn a_command_over_several_lines_is_one_value() {
        let folded = read("a.yml", Format::Yaml, "- run: >\n    pytest\n    -q\n  if: always()");
        assert_eq!(folded, "run=pytest -q | if=always()");
        let continued = read("Makefile", Format::Make, "test: lint\n\tpytest\\\n\t  -q");
        assert_eq!(continued, "test=make lint | test=pytest -q");
    }
}
