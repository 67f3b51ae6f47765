//! Follows brackets and strings through code that may start and end anywhere.

/// How a language writes what hides brackets.
pub struct Lexicon {
    pub line_comment: &'static str,
    /// What opens and closes each string or comment that may span lines, the longest first.
    pub long_quotes: &'static [(&'static str, &'static str)],
    pub has_regex_literals: bool,
}

/// A line that has code on it.
pub struct Line<'a> {
    pub indent: usize,
    /// Without its indentation and its line comment.
    pub code: &'a str,
    /// How many brackets that the text itself opens are open at its start.
    pub depth: usize,
    pub starts_in_quote: bool,
}

/// A bracket whose partner is out of sight.
#[derive(Clone, Copy)]
pub struct Bracket<'a> {
    pub sign: char,
    /// Its position among the lines.
    pub line: usize,
    /// What follows it on its line.
    pub rest: &'a str,
}

#[derive(Default)]
pub struct Scan<'a> {
    pub lines: Vec<Line<'a>>,
    /// The closing brackets that nothing in sight opens, innermost first.
    pub unopened: Vec<Bracket<'a>>,
    /// The opening brackets that nothing in sight closes, outermost first.
    pub unclosed: Vec<Bracket<'a>>,
    /// What would end the string or comment that is open at the end.
    pub open_quote: Option<&'static str>,
}

impl<'a> Scan<'a> {
    pub fn of(text: &'a str, lexicon: &Lexicon) -> Self {
        let mut scan = Self::default();
        for line in text.lines() {
            let code = line.trim_start();
            let (depth, starts_in_quote) = (scan.unclosed.len(), scan.open_quote.is_some());
            let indent = line.len() - code.len();
            let code = code[..scan.follow(code, lexicon)].trim_end();
            if !code.is_empty() {
                scan.lines.push(Line { indent, code, depth, starts_in_quote });
            }
        }
        scan
    }

    /// How many more brackets it opens than it closes.
    pub fn balance(&self) -> isize {
        self.unclosed.len().cast_signed() - self.unopened.len().cast_signed()
    }

    /// Goes through one line, and says where its comment starts.
    fn follow(&mut self, line: &'a str, lexicon: &Lexicon) -> usize {
        let mut rest = line;
        while let Some(sign) = rest.chars().next() {
            let mut next = &rest[sign.len_utf8()..];
            let passed = &line[..line.len() - rest.len()];
            if let Some(end) = self.open_quote {
                let Some(after) = past(rest, end) else { break };
                (next, self.open_quote) = (after, None);
            } else if rest.starts_with(lexicon.line_comment) {
                return passed.len();
            } else if let Some((start, end)) =
                lexicon.long_quotes.iter().find(|(start, _)| rest.starts_with(start))
            {
                (next, self.open_quote) = (&rest[start.len()..], Some(*end));
            } else if is_short_quote(sign, passed, next, lexicon) {
                next = past(next, &rest[..1]).unwrap_or(next);
            } else {
                let bracket = Bracket { sign, line: self.lines.len(), rest: next };
                match sign {
                    '(' | '[' | '{' => self.unclosed.push(bracket),
                    ')' | ']' | '}' if self.unclosed.pop().is_none() => self.unopened.push(bracket),
                    _ => {}
                }
            }
            rest = next;
        }
        line.len()
    }
}

fn is_short_quote(sign: char, passed: &str, next: &str, lexicon: &Lexicon) -> bool {
    match sign {
        // Where a plain string may span lines, `'` holds one character or names a lifetime.
        '\'' if lexicon.long_quotes.contains(&("\"", "\"")) => {
            next.starts_with('\\') || next.chars().nth(1) == Some('\'')
        }
        '"' | '\'' => true,
        '/' => lexicon.has_regex_literals && passed.trim_end().ends_with(['(', ',', '=', ':', '[']),
        _ => false,
    }
}

/// What follows the first `end` that no backslash escapes.
fn past<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    let is_escaped = |at: usize| text[..at].bytes().rev().take_while(|it| *it == b'\\').count() % 2;
    let (at, _) = text.match_indices(end).find(|(at, _)| is_escaped(*at) == 0)?;
    Some(&text[at + end.len()..])
}

/// The other bracket of a pair.
pub fn partner(sign: char) -> char {
    match sign {
        '(' => ')',
        ')' => '(',
        '[' => ']',
        ']' => '[',
        '{' => '}',
        _ => '{',
    }
}

/// The name with which the text starts, which may be empty.
pub fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}
