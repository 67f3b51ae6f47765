//! The classes, functions, blocks and brackets that may stand around a fragment of Python.

use std::{collections::BTreeSet, fmt::Write};

use super::deprecated;
use crate::syntax::framing::{
    Fragment, Framer, Rest, UNSEEN,
    scan::{Lexicon, Line, Scan, first_word, partner},
};

const LONG_QUOTES: [&str; 2] = ["\"\"\"", "'''"];
const LEXICON: Lexicon = Lexicon {
    line_comment: "#",
    long_quotes: &[(LONG_QUOTES[0], LONG_QUOTES[0]), (LONG_QUOTES[1], LONG_QUOTES[1])],
    has_regex_literals: false,
};
const COMPOUND_WORDS: &[&str] =
    &["def", "class", "async", "if", "elif", "for", "while", "with", "except"];

pub struct Frames;

impl Framer for Frames {
    fn lexicon(&self) -> &Lexicon {
        &LEXICON
    }

    fn openings(&self, fragment: &Fragment<'_>) -> Vec<String> {
        let has = |quote: &&str| fragment.sides[0].contains(quote);
        let mut quotes = vec![""];
        for quote in LONG_QUOTES.into_iter().filter(has) {
            let is_likely = fragment.sides.iter().any(|side| starts_in_string(side, quote));
            quotes.insert(if is_likely { 0 } else { quotes.len() }, quote);
        }
        let mut openings = Vec::new();
        for quote in quotes {
            let texts = fragment.sides.map(|side| format!("{quote}{side}"));
            let start = Start::new(fragment, texts.each_ref().map(|it| Scan::of(it, &LEXICON)));
            for hidden in start.hidden_brackets() {
                openings.extend(start.openings(hidden, quote));
            }
        }
        openings
    }

    fn closings(&self, text: &str, rest: Option<&Rest>) -> Vec<String> {
        let tail = rest.map(|rest| rest.tail.as_str());
        let scan = Scan::of(text, &LEXICON);
        let statements = statements(&scan.lines);
        let Some(last) = statements.last() else { return vec![String::new()] };
        let (margin, unit) = margin_and_unit(text);
        let indent = |width: usize| margin.repeat(width);
        let mut ending = scan.open_quote.unwrap_or_default().to_owned();
        let is_open = !ending.is_empty() || !scan.unclosed.is_empty() || text.ends_with("\\\n");
        ending.extend(scan.unclosed.iter().rev().map(|bracket| partner(bracket.sign)));
        let is_compound = COMPOUND_WORDS.contains(&first_word(last.code));
        if is_open && is_compound {
            ending.push(':');
        }
        let body = tail.unwrap_or(UNSEEN);
        let mut next = if last.code.starts_with('@') {
            let [outer, inner] = [last.indent, last.indent + unit].map(indent);
            format!("{outer}def test{body}():\n{inner}{body}\n")
        } else if ending.ends_with(':')
            || scan.lines.last().is_some_and(|it| it.code.ends_with(':')) && !is_open
        {
            format!("{}{body}\n", indent(last.indent + unit))
        } else if last.indent > 0 && !text.ends_with("\n\n\n") {
            // The rest of the function, whatever becomes of the block that is in sight.
            let is_definition = |it: &&&Line<'_>| it.indent < last.indent && defines(it.code);
            let depth = statements.iter().rfind(is_definition).map(|it| it.indent + unit);
            let depth = depth.filter(|it| statements.iter().any(|line| line.indent == *it));
            tail.map(|it| format!("{}{it}\n", indent(depth.unwrap_or(last.indent))))
                .unwrap_or_default()
        } else {
            String::new()
        };
        if let Some(rest) = rest.filter(|rest| rest.is_in_test_module) {
            let outer = statements.iter().rposition(|line| line.indent == 0).unwrap_or(0);
            let member = statements.get(outer + 1).map_or(unit, |line| line.indent);
            let depth = if statements[outer].code.starts_with("class ") { member } else { 0 };
            let _ = writeln!(next, "{}def test{}(): {UNSEEN}", indent(depth), rest.test);
        }
        if !is_open {
            return vec![next];
        }
        let fillers = ["", UNSEEN, &format!("else {UNSEEN}"), &format!("for {UNSEEN} in {UNSEEN}")];
        fillers.iter().map(|filler| format!("{filler}{ending}\n{next}")).collect()
    }

    fn starts_definition(&self, line: &str) -> bool {
        let code = line.trim_start();
        defines(code) || code.starts_with('@')
    }

    /// A module is assumed only for a member that is deprecated by its own name. A whole module
    /// such as `chunk` or `imp` has a name that variables have too.
    fn imports(&self, text: &str) -> String {
        let paths = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.'));
        let is_listed = |name: &str| deprecated::find(name).is_some_and(|it| it.name.contains('.'));
        let is_imported = |root: &str| {
            let mut imports = text.lines().filter_map(|line| line.split_once("import "));
            imports.any(|(_, names)| crate::syntax::text::mentions(names, root))
        };
        let mut imports = BTreeSet::new();
        for path in paths.filter(|path| path.contains('.')) {
            let root = first_word(path);
            if is_listed(path) {
                imports.insert((root, format!("import {root}\n")));
            } else if is_listed(&format!("{root}.{path}")) {
                imports.insert((root, format!("from {root} import {root}\n")));
            }
        }
        imports.into_iter().filter(|(root, _)| !is_imported(root)).map(|(_, it)| it).collect()
    }
}

fn defines(code: &str) -> bool {
    matches!(first_word(code.trim_start_matches("async ")), "def" | "class")
}

/// The character that the text is indented with, and how many of it make a level.
fn margin_and_unit(text: &str) -> (&'static str, usize) {
    let indents =
        text.lines().filter(|line| line.trim_end().ends_with(':') || defines(line.trim()));
    let mut widths = indents.map(|line| line.len() - line.trim_start().len());
    if text.lines().any(|line| line.starts_with('\t') && !line.trim().is_empty()) {
        ("\t", 1)
    } else if widths.any(|width| width == 2)
        || text.lines().any(|it| it.starts_with("  ") && it[2..].starts_with(char::is_alphabetic))
    {
        (" ", 2)
    } else {
        (" ", 4)
    }
}

/// The lines on which a statement starts.
fn statements<'a, 'b>(lines: &'a [Line<'b>]) -> Vec<&'a Line<'b>> {
    let continued = std::iter::once(false).chain(lines.iter().map(|it| it.code.ends_with('\\')));
    let starts = lines.iter().zip(continued);
    starts
        .filter(|(it, continues)| it.depth == 0 && !it.starts_in_quote && !continues)
        .map(|(it, _)| it)
        .collect()
}

/// Whether the first of these quotes in the text looks like the end of a string.
fn starts_in_string(text: &str, quote: &str) -> bool {
    let Some((above, below)) = text.split_once(quote) else { return false };
    let (earlier, same_line) = above.rsplit_once('\n').unwrap_or(("", above));
    let rest = below.lines().next().unwrap_or_default().trim();
    let previous =
        if same_line.trim().is_empty() { earlier.trim_end() } else { same_line.trim_end() };
    let invites = previous
        .trim_end_matches(['r', 'f', 'b', 'u'])
        .trim_end()
        .ends_with([':', '=', '(', ',', '[']);
    !invites && (rest.is_empty() || rest.starts_with([')', ',', '.', '%', ']']))
}

/// What the start of a fragment shows of the code before it.
struct Start<'a> {
    fragment: &'a Fragment<'a>,
    scans: [Scan<'a>; 2],
    margin: &'static str,
    unit: usize,
}

impl<'a> Start<'a> {
    fn new(fragment: &'a Fragment<'a>, mut scans: [Scan<'a>; 2]) -> Self {
        // The side that climbs out of more brackets shows more.
        scans.sort_by_key(|scan| std::cmp::Reverse(scan.unopened.len()));
        let (margin, unit) = margin_and_unit(&fragment.sides.concat());
        Self { fragment, scans, margin, unit }
    }

    /// The first line after the statement in whose middle the text starts, if it starts in one.
    fn first_free_line(scan: &Scan<'_>) -> usize {
        let quoted = scan.lines.iter().skip(1).take_while(|line| line.starts_in_quote).count();
        let in_string = scan.lines.first().is_some_and(|it| {
            it.indent == 0 && LONG_QUOTES.iter().any(|quote| it.code.starts_with(quote))
        });
        let past_brackets = scan.unopened.last().map_or(0, |bracket| bracket.line + 1);
        past_brackets.max(if in_string { quoted + 1 } else { 0 })
    }

    /// The brackets that may be open all through the fragment.
    fn hidden_brackets(&self) -> [&'static str; 4] {
        let lists_items = |scan: &Scan<'_>| {
            let from = Self::first_free_line(scan).saturating_sub(1);
            let lines = scan.lines.get(from..).unwrap_or_default();
            let ends = lines
                .iter()
                .zip(lines.iter().skip(1).map(|next| next.depth).chain([scan.unclosed.len()]));
            let mut items = ends.filter(|(_, depth)| *depth == 0);
            items.any(|(line, _)| line.code.ends_with(',') && !line.starts_in_quote)
                && !statements(&scan.lines)
                    .iter()
                    .any(|it| matches!(first_word(it.code), "def" | "assert" | "return"))
        };
        if self.scans.iter().any(lists_items) { ["[", "{", "(", ""] } else { ["", "(", "{", "["] }
    }

    fn openings(&self, hidden: &str, quote: &str) -> Vec<String> {
        let scan = &self.scans[0];
        let brackets: String =
            hidden.chars().chain(scan.unopened.iter().rev().map(|it| partner(it.sign))).collect();
        let following = self.scans.each_ref().map(|scan| {
            let lines = scan.lines.get(Self::first_free_line(scan)..).filter(|_| hidden.is_empty());
            statements(lines.unwrap_or_default())
        });
        let is_within_statement = !brackets.is_empty() || !quote.is_empty();
        let level = is_within_statement
            .then(|| self.statement_level(hidden, following[0].first().copied()));
        let next = following[0].first().filter(|it| Some(it.indent) == level);
        let decorates = !brackets.is_empty()
            && scan.unopened.last().is_some_and(|it| it.rest.trim().is_empty())
            && next.is_some_and(|it| Frames.starts_definition(it.code))
            && scan
                .unopened
                .last()
                .is_some_and(|it| self.is_adjacent(scan.lines[it.line].code, next));
        let mut blocks = Blocks::new(self, &following, level);
        let Some(level) = level else { return vec![blocks.write(None)] };
        let ends_header = hidden.is_empty()
            && scan.unopened.last().is_some_and(|it| scan.lines[it.line].code.ends_with(':'));
        let calls = brackets.replace('(', &format!("{UNSEEN}("));
        let groups =
            brackets.replacen('(', &format!("{UNSEEN}("), usize::from(brackets.starts_with('(')));
        let mut starts = if decorates {
            let table = brackets.strip_prefix('(').unwrap_or_default();
            vec![
                format!("@{UNSEEN}.parametrize('{UNSEEN}, {UNSEEN}', {table}"),
                format!("@{calls}"),
            ]
        } else if ends_header {
            let rest = brackets.get(1..).unwrap_or_default().replace('(', &format!("{UNSEEN}("));
            let definition = format!("def {}({rest}", blocks.own_name(level));
            let others = [
                format!("with {calls}"),
                format!("for {UNSEEN} in {groups}"),
                format!("if {groups}"),
            ];
            let at = if level <= blocks.function_level { 0 } else { others.len() };
            let mut starts = others.to_vec();
            starts.insert(at, definition);
            starts
        } else if brackets.is_empty() {
            vec![String::new()]
        } else {
            vec![format!("{UNSEEN} = {groups}"), format!("{UNSEEN} = {calls}")]
        };
        starts.dedup();
        blocks.starts_with_header = ends_header;
        let prefix = blocks.write(Some(level));
        // The fragment may start in the middle of an item too.
        let items = if quote.is_empty() { vec!["", UNSEEN] } else { vec![""] };
        let ends = items.into_iter().flat_map(|item| starts.iter().map(move |it| (it, item)));
        let quote = if quote.is_empty() { String::new() } else { format!("{quote}{UNSEEN}") };
        ends.map(|(start, item)| {
            format!("{prefix}{}{start}{item}{quote}\n", self.margin.repeat(level))
        })
        .collect()
    }

    /// Whether no blank line parts the two, as none parts a decorator from its function.
    fn is_adjacent(&self, code: &str, next: Option<&&Line<'_>>) -> bool {
        let is_pair = |pair: (&str, &str)| {
            pair.0.trim_start().starts_with(code)
                && next.is_some_and(|it| pair.1.trim_start().starts_with(it.code))
        };
        self.fragment.sides.iter().any(|side| side.lines().zip(side.lines().skip(1)).any(is_pair))
    }

    /// The indentation of the statement in whose middle the fragment starts.
    fn statement_level(&self, hidden: &str, next: Option<&Line<'_>>) -> usize {
        let scan = &self.scans[0];
        let end = if hidden.is_empty() { Self::first_free_line(scan) } else { scan.lines.len() };
        let own = scan.lines.get(..end).unwrap_or_default();
        let Some(last) = own.last() else { return 0 };
        let level = if hidden.is_empty() && last.code.starts_with([')', ']', '}'])
            || scan.unopened.is_empty() && hidden.is_empty()
        {
            last.indent
        } else if let Some(next) = next.filter(|_| last.code.ends_with(':')) {
            return next.indent.saturating_sub(self.unit);
        } else if let Some(next) = next.filter(|it| !Frames.starts_definition(it.code)) {
            next.indent
        } else {
            let lowest =
                own.iter().filter(|it| it.indent > 0).map(|it| it.indent).min().unwrap_or(0);
            lowest.saturating_sub(self.unit).min(2 * self.unit)
        };
        let lowest = next.filter(|_| !last.code.ends_with(':')).map_or(0, |it| it.indent);
        (level / self.unit * self.unit).max(lowest)
    }
}

/// The blocks that are open where a fragment starts.
struct Blocks<'a> {
    start: &'a Start<'a>,
    /// Each statement that is indented less than all before it, and so ends blocks out of sight.
    steps: Vec<&'a Line<'a>>,
    /// The class that the heading names, or one without a name if there seems to be one.
    class: Option<String>,
    /// Where the function that holds the fragment would start.
    function_level: usize,
    is_in_function: bool,
    /// The indentation of a `return` with a value, which no test has in its own body.
    returns_at: Option<usize>,
    starts_with_header: bool,
}

impl<'a> Blocks<'a> {
    fn new(start: &'a Start<'a>, following: &[Vec<&'a Line<'a>>; 2], level: Option<usize>) -> Self {
        let (mut steps, mut returns_at) = (Vec::new(), None);
        for statements in following {
            let mut least = level.map_or(usize::MAX, |level| level + 1);
            let mut has_met_definition = false;
            for &line in statements {
                if line.indent < least {
                    least = line.indent;
                    steps.push(line);
                }
                has_met_definition |= defines(line.code);
                if !has_met_definition
                    && (line.code.starts_with("return ") && line.code != "return None"
                        || line.code.starts_with("yield"))
                {
                    returns_at = returns_at.max(Some(least));
                }
            }
        }
        let Fragment { heading, mark, sides, .. } = *start.fragment;
        // Git takes any line without indentation for a heading, even one inside a string.
        let is_mistaken = !defines(heading) && sides[0].contains("    self.assert");
        let heading = if is_mistaken { "" } else { heading };
        let is_method = |code: &str| code.contains("(self") || code.contains("(cls");
        let has_self = || {
            sides[0].contains("self.")
                && steps
                    .iter()
                    .all(|it| it.indent != start.unit || Frames.starts_definition(it.code))
        };
        let class = if let Some(rest) = heading.strip_prefix("class ") {
            let name = first_word(rest);
            let bases = rest[name.len()..].strip_prefix('(').unwrap_or_default();
            let bases = bases.split([')', '[', '=', '(']).next().unwrap_or_default();
            Some(format!("class {name}{mark}({}):", bases.trim_end_matches(['.', ' '])))
        } else {
            let has_method = |it: &&Line<'_>| {
                it.indent > 0 && it.code.contains("def test") && is_method(it.code)
            };
            (defines(heading) && is_method(heading)
                || steps.iter().any(has_method)
                || heading.is_empty() && has_self())
            .then(|| format!("class {mark}({UNSEEN}TestCase):"))
        };
        Self {
            start,
            steps,
            function_level: if class.is_some() { start.unit } else { 0 },
            is_in_function: class.is_some() || heading.is_empty() || defines(heading),
            class,
            returns_at,
            starts_with_header: false,
        }
    }

    /// The name of a function that starts out of sight at this indentation.
    fn own_name(&self, level: usize) -> String {
        let Fragment { heading, mark, is_test_module, .. } = *self.start.fragment;
        let named = heading.trim_start_matches("async ").strip_prefix("def ").map(first_word);
        match named {
            _ if level > self.function_level => format!("{mark}_{level}"),
            Some(name) => format!("{name}{mark}"),
            None if is_test_module && self.returns_at.is_none() => format!("test{mark}"),
            None => mark.to_owned(),
        }
    }

    /// The headers of all blocks down to the first statement, which is at `level` if it is cut.
    fn write(&self, level: Option<usize>) -> String {
        let Start { margin, unit, fragment, .. } = *self.start;
        let deepest = level.or(self.steps.iter().map(|it| it.indent).max()).unwrap_or(0);
        let mut levels: BTreeSet<usize> = self.steps.iter().map(|it| it.indent).collect();
        levels.extend([0, self.function_level, deepest]);
        levels.extend(self.is_in_function.then_some(self.function_level + unit));
        levels.retain(|it| *it <= deepest);
        let word_at = |at: usize| {
            self.steps.iter().filter(move |it| it.indent == at).map(|it| first_word(it.code))
        };
        let mut text = String::new();
        let mut levels = levels.into_iter().peekable();
        while let Some(at) = levels.next() {
            let indent = margin.repeat(at);
            let header = if word_at(at).any(|it| matches!(it, "except" | "finally")) {
                "try:".to_owned()
            } else if word_at(at).any(|it| matches!(it, "else" | "elif")) {
                format!("if {UNSEEN}:")
            } else {
                String::new()
            };
            let Some(&inner) = levels.peek() else {
                if !header.is_empty() && !self.starts_with_header && level.is_none() {
                    let _ = writeln!(text, "{indent}{header} {UNSEEN}");
                }
                break;
            };
            let header = match &self.class {
                _ if !header.is_empty() => header,
                Some(class) if at == 0 => class.clone(),
                _ if at == self.function_level && self.is_in_function => {
                    let prefix = if fragment.heading.starts_with("async ") { "async " } else { "" };
                    format!("{prefix}def {}():", self.own_name(at))
                }
                _ if self.returns_at == Some(inner) && fragment.is_test_module => {
                    format!("@{UNSEEN}\n{indent}def {}():", self.own_name(at))
                }
                _ => format!("with {UNSEEN}:"),
            };
            let _ = writeln!(text, "{indent}{header}\n{}{UNSEEN}", margin.repeat(inner));
        }
        text
    }
}
