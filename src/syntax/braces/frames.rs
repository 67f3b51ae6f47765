//! The groups, functions, blocks and lists that may stand around a fragment in a language with
//! braces. Each language gives a table of what can open a bracket, and the parser picks among them.

use std::collections::BTreeSet;

use crate::syntax::framing::{
    Fragment, Framer, Rest, UNSEEN,
    scan::{Bracket, Lexicon, Line, Scan, first_word, partner},
};

/// How many brackets of one opening may take other than their likeliest opener.
const MAX_DEVIATIONS: usize = 2;
const MAX_OPENINGS: usize = 12;
/// With more brackets out of sight than this, the text is not code that anyone wrote.
const MAX_BRACKETS: usize = 16;
const BLOCK_WORDS: &[&str] = &[
    "if", "else", "for", "while", "loop", "try", "catch", "finally", "do", "unsafe", "case",
    "default", "switch", "select", "class", "static",
];

/// What may be written at a point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Definitions, as in a file, a class or a module.
    Items,
    Statements,
    /// A list of values.
    Values,
    /// A list of values that each have a key.
    Fields,
}

/// Where it may stand, the brackets that it opens, its code, and what may follow. In the code, `$`
/// is a made-up name.
pub type Opener = (Place, &'static str, &'static str, Place);

/// What a line starts.
pub enum Head<'a> {
    /// A class, a module or a suite.
    Group(&'a str),
    Function(&'a str),
}

pub struct Dialect {
    pub lexicon: Lexicon,
    pub head: fn(&str) -> Option<Head<'_>>,
    /// How a line starts that puts an attribute on the next definition.
    pub attribute: Option<&'static str>,
    /// How a definition starts whose body is a pattern for code, and not code.
    pub template: Option<&'static str>,
    /// Whether functions can only be in groups.
    pub needs_group: bool,
    /// The code that opens a group of this name.
    pub group: fn(&Fragment<'_>, &str) -> String,
    /// The code that opens a function of this name, or else one that is a test if it may be.
    pub function: fn(&Fragment<'_>, Option<&str>, bool) -> String,
    /// An empty test for the group that this line opens, or for the top of the file.
    pub test: fn(&str) -> &'static str,
    /// The likeliest first.
    pub openers: &'static [Opener],
    /// A statement that opens an inner function.
    pub closure: &'static str,
    pub imports: fn(&str) -> String,
}

impl Framer for Dialect {
    fn lexicon(&self) -> &Lexicon {
        &self.lexicon
    }

    fn openings(&self, fragment: &Fragment<'_>) -> Vec<String> {
        if self.template.is_some_and(|word| fragment.heading.starts_with(word)) {
            return Vec::new();
        }
        let old = fragment.sides[0];
        let mut quotes = vec![""];
        for &(start, end) in self.lexicon.long_quotes {
            let Some((above, below)) = old.split_once(end) else { continue };
            let is_likely = if start == end {
                above.trim_end_matches([' ', '\t']).ends_with('\n')
                    && below.starts_with([')', ',', ';'])
                    || !above.trim_end().ends_with(['(', '=', ',']) && below.starts_with(");\n")
            } else {
                !above.contains(start)
            };
            quotes.insert(if is_likely { 0 } else { quotes.len() }, start);
        }
        let mut openings = Vec::new();
        for quote in quotes {
            let texts = fragment.sides.map(|side| format!("{quote}{side}"));
            let mut scans = texts.each_ref().map(|text| Scan::of(text, &self.lexicon));
            // The side that climbs out of more brackets shows more.
            scans.sort_by_key(|scan| std::cmp::Reverse(scan.unopened.len()));
            if scans[0].unopened.len() <= MAX_BRACKETS {
                let start = Start::new(self, fragment, &scans, !quote.is_empty());
                openings.extend(start.openings().into_iter().map(|it| format!("{it}{quote}\n")));
            }
        }
        openings
    }

    fn closings(&self, text: &str, rest: Option<&Rest>) -> Vec<String> {
        let scan = Scan::of(text, &self.lexicon);
        let last = scan.lines.last().map_or("", |line| line.code);
        let quote = scan.open_quote.unwrap_or_default();
        let fillers = if self.attribute.is_some_and(|it| last.starts_with(it)) {
            let name = rest.map_or(UNSEEN, |rest| &rest.tail);
            vec![format!("fn {name}() {{}}"), format!("void {name}() {{}}"), String::new()]
        } else if quote.is_empty() && last.ends_with(['{', '}', ';', ',', '(', '[']) {
            vec![String::new(), ";".to_owned()]
        } else {
            ["", ";", "$", "$;", "{}"].map(|it| it.replace('$', UNSEEN)).to_vec()
        };
        let mut closings = Vec::new();
        for end in [";", " {}"] {
            let closers = self.close_brackets(&scan, rest, end);
            closings.extend(fillers.iter().map(|filler| format!("{quote}{filler}{closers}\n")));
        }
        let mut seen = BTreeSet::new();
        closings.retain(|closing| seen.insert(closing.clone()));
        closings
    }

    fn starts_definition(&self, line: &str) -> bool {
        let code = line.trim();
        (self.head)(code).is_some() || self.attribute.is_some_and(|it| code.starts_with(it))
    }

    fn imports(&self, text: &str) -> String {
        (self.imports)(text)
    }
}

impl Dialect {
    /// `end` finishes a statement whose last bracket this closes.
    fn close_brackets(&self, scan: &Scan<'_>, rest: Option<&Rest>, end: &str) -> String {
        let is_last_on_line = |it: &Bracket<'_>| !it.rest.contains('{');
        let head = |it: &Bracket<'_>| (self.head)(scan.lines.get(it.line)?.code);
        let is_block = |bracket: &Bracket<'_>| {
            let code = scan.lines.get(bracket.line).map_or("", |line| line.code);
            let before = code.rsplit_once('{').map_or("", |(before, _)| before.trim_end());
            bracket.sign == '{'
                && is_last_on_line(bracket)
                && first_word(code) != "match"
                && !(code.contains(" range ") && code.contains("[]") && !code.ends_with(") {"))
                && (head(bracket).is_some()
                    || before.starts_with(')')
                    || before.ends_with([')', '|'])
                    || ["=>", "->"].iter().any(|arrow| before.ends_with(arrow))
                    || BLOCK_WORDS.contains(&first_word(code.trim_start_matches(['}', ' ']))))
        };
        let function = scan.unclosed.iter().position(|bracket| {
            is_block(bracket) && matches!(head(bracket), Some(Head::Function(_)))
        });
        let group = scan.unclosed[..function.unwrap_or(scan.unclosed.len())]
            .iter()
            .rposition(|it| is_block(it) && matches!(head(it), Some(Head::Group(_))));
        let later_test = |group: &str| {
            let rest = rest.filter(|rest| rest.is_in_test_module || group.contains("mod test"));
            let test = rest.map(|rest| (self.test)(group).replace('$', &rest.test));
            format!("\n{}\n", test.unwrap_or_default())
        };
        let mut text = String::new();
        for (at, bracket) in scan.unclosed.iter().enumerate().rev() {
            if let Some(rest) = rest.filter(|_| function == Some(at)) {
                text.extend(["\n", &rest.tail, ";\n"]);
            } else if group == Some(at) {
                text.push_str(&later_test(scan.lines[bracket.line].code));
            }
            text.push(partner(bracket.sign));
            // The type of a table is followed by its rows.
            if scan.lines.get(bracket.line).is_some_and(|it| it.code.ends_with("]struct {")) {
                text.push_str("{}");
            }
            let starts_value =
                scan.lines.get(bracket.line).is_some_and(|it| it.code.contains(" = "));
            let outer = at.checked_sub(1).map(|outer| &scan.unclosed[outer]);
            if outer.is_none_or(is_block) && (!is_block(bracket) || starts_value) {
                text.push_str(if is_block(bracket) { ";" } else { end });
            }
        }
        if group.is_none() {
            text.push_str(&later_test(""));
        }
        text
    }
}

/// A bracket that is open where the fragment starts.
struct Level<'a> {
    sign: char,
    /// The indentation of the line that it closes at the start of.
    indent: Option<usize>,
    rest: &'a str,
    holds_list: bool,
}

/// What the start of a fragment shows of the code before it.
struct Start<'a> {
    dialect: &'a Dialect,
    fragment: &'a Fragment<'a>,
    /// The brackets that close in sight, outermost first.
    levels: Vec<Level<'a>>,
    unit: usize,
    /// The least indentation in sight, and that of the first line.
    least: usize,
    first: usize,
    /// Where the functions of the innermost group start.
    function_indent: usize,
    /// The `return` statements before the first definition.
    returns: Vec<&'a str>,
    /// Whether the outermost lines in sight are items of a list.
    is_in_list: bool,
}

impl<'a> Start<'a> {
    fn new(
        dialect: &'a Dialect,
        fragment: &'a Fragment<'a>,
        scans: &'a [Scan<'a>; 2],
        is_in_quote: bool,
    ) -> Self {
        let scan = &scans[0];
        let own = |scan: &'a Scan<'a>| {
            let lines = scan.lines.iter().skip(is_in_quote.into());
            lines.filter(|line| line.depth == 0 && !line.starts_in_quote)
        };
        let lines: Vec<&Line<'_>> = scans.iter().flat_map(own).collect();
        let code = || scans.iter().flat_map(|it| &it.lines).filter(|it| !it.starts_in_quote);
        let unit = [4, 2].into_iter().find(|unit| code().all(|it| it.indent % unit == 0));
        let unit = if fragment.sides[0].contains("\n\t") { 1 } else { unit.unwrap_or(2) };
        let heading = (dialect.head)(fragment.heading);
        let is_grouped = dialect.needs_group || matches!(heading, Some(Head::Group(_)));
        let definitions = lines.iter().filter(|line| dialect.starts_definition(line.code));
        let function_indent = definitions.map(|line| line.indent).max();
        let ends_item = |from: usize, to: usize| {
            let lines = scan.lines.get(from..to.min(scan.lines.len())).unwrap_or_default();
            let depths = lines.iter().skip(1).map(|next| next.depth).chain([0]);
            lines.iter().zip(depths).any(|(line, depth)| depth == 0 && line.code.ends_with(','))
        };
        let mut levels = Vec::new();
        let mut from = 0;
        for bracket in &scan.unopened {
            let line = scan.lines.get(bracket.line);
            let leads = line.filter(|line| line.code.starts_with([')', ']', '}']));
            levels.push(Level {
                sign: partner(bracket.sign),
                indent: leads.map(|line| line.indent),
                rest: bracket.rest.trim(),
                holds_list: ends_item(from, bracket.line),
            });
            from = bracket.line;
        }
        levels.reverse();
        let leading = |scan| own(scan).take_while(|it| !dialect.starts_definition(it.code));
        let returns = scans.iter().flat_map(leading).map(|line| line.code);
        let last = scan.unclosed.first().map_or(scan.lines.len(), |bracket| bracket.line);
        Self {
            dialect,
            fragment,
            levels,
            unit,
            least: lines.iter().map(|line| line.indent).min().unwrap_or(unit),
            first: scans
                .iter()
                .filter_map(|it| own(it).next())
                .map(|it| it.indent)
                .max()
                .unwrap_or(unit),
            function_indent: function_indent.unwrap_or(if is_grouped { unit } else { 0 }),
            returns: returns.filter(|code| first_word(code) == "return").collect(),
            is_in_list: ends_item(from, last),
        }
    }

    fn openings(&self) -> Vec<String> {
        let Fragment { heading, mark, .. } = *self.fragment;
        let head = (self.dialect.head)(heading);
        let group = |is_outermost: bool| match head {
            Some(Head::Group(name)) if is_outermost => {
                (self.dialect.group)(self.fragment, &format!("{name}{mark}"))
            }
            _ => (self.dialect.group)(self.fragment, mark),
        };
        let (mut text, mut levels) = (String::new(), self.levels.as_slice());
        let is_in_group = self.least > 0 && self.function_indent > 0;
        if is_in_group {
            text.extend([group(true), "\n".to_owned()]);
        }
        while let Some(level) = levels.first()
            && level.indent.is_some_and(|indent| indent < self.function_indent)
            && let opener = group(text.is_empty())
            && let Some(rest) = self.after(&opener, levels)
        {
            text.extend([opener, "\n".to_owned()]);
            levels = rest;
        }
        let name = match head {
            Some(Head::Function(name)) => Some(format!("{name}{mark}")),
            _ => None,
        };
        let gives_value = self.returns.iter().any(|code| code.trim_end_matches(';') != "return");
        let function = (self.dialect.function)(self.fragment, name.as_deref(), !gives_value);
        let mut starts = Vec::new();
        let closes_function = levels.first().and_then(|it| it.indent) == Some(self.function_indent);
        if let Some(rest) = self.after(&function, levels).filter(|_| closes_function) {
            starts.push((format!("{function}\n"), Place::Statements, rest, None));
        } else if self.least > self.function_indent {
            let is_deep = self.least > self.function_indent + self.unit && !self.returns.is_empty();
            let closure = if is_deep { self.dialect.closure } else { "" };
            let code = format!("{function}\n{}\n", closure.replace('$', UNSEEN));
            starts.push((code, Place::Statements, levels, Some(self.is_in_list)));
        }
        let is_hidden = self.least > self.function_indent
            || self.first > self.function_indent && levels.is_empty();
        let outside = (String::new(), Place::Items, levels, is_hidden.then_some(true));
        // A heading that is neither a group nor a function starts a table or a type.
        let is_in_other = head.is_none() && heading.ends_with(['{', '(', '[']) && !is_in_group;
        starts.insert(if is_in_other { 0 } else { starts.len() }, outside);
        let mut openings = Vec::new();
        for deviations in 0..=MAX_DEVIATIONS {
            for (code, place, levels, hidden) in &starts {
                let mut found = Vec::new();
                self.hide(
                    &format!("{text}{code}"),
                    *place,
                    levels,
                    *hidden,
                    deviations,
                    &mut found,
                );
                openings.extend(found.into_iter().take(MAX_OPENINGS));
            }
        }
        openings
    }

    /// The levels that are left once this code has opened its brackets, if it opens these.
    fn after<'b>(&self, code: &str, levels: &'b [Level<'a>]) -> Option<&'b [Level<'a>]> {
        let opened = Scan::of(code, &self.dialect.lexicon).unclosed;
        let (own, rest) = levels.split_at_checked(opened.len())?;
        own.iter().map(|it| it.sign).eq(opened.iter().map(|it| it.sign)).then_some(rest)
    }

    /// Tries a list that is open all through the fragment, first if `hidden` says it is likely.
    fn hide(
        &self,
        text: &str,
        place: Place,
        levels: &[Level<'a>],
        hidden: Option<bool>,
        deviations: usize,
        found: &mut Vec<String>,
    ) {
        if let Some(left) = deviations.checked_sub((hidden == Some(true)).into()) {
            self.extend(text, place, levels, left, found);
        }
        let Some(left) = hidden.and_then(|it| deviations.checked_sub((!it).into())) else { return };
        let mut openers: Vec<_> = self.dialect.openers.iter().filter(|it| it.0 == place).collect();
        openers.sort_by_key(|it| matches!(it.3, Place::Values | Place::Fields) != self.is_in_list);
        for (_, _, code, inside) in openers {
            self.extend(
                &(text.to_owned() + &code.replace('$', UNSEEN) + " "),
                *inside,
                levels,
                left,
                found,
            );
        }
    }

    /// Opens each level, with exactly this many choices other than the likeliest.
    fn extend(
        &self,
        text: &str,
        place: Place,
        levels: &[Level<'a>],
        deviations: usize,
        found: &mut Vec<String>,
    ) {
        if levels.is_empty() {
            // The fragment may start in the middle of a value.
            match deviations {
                0 => found.push(text.to_owned()),
                1 if place != Place::Items => found.push(format!("{text}{UNSEEN}")),
                _ => {}
            }
            return;
        }
        let fits = |(within, signs, ..): &&Opener| {
            *within == place && signs.chars().eq(levels.iter().take(signs.len()).map(|it| it.sign))
        };
        let mut openers: Vec<_> = self.dialect.openers.iter().filter(fits).collect();
        openers.sort_by_key(|(_, signs, code, inside)| {
            let level = &levels[signs.len() - 1];
            let needed = match first_word(level.rest) {
                "else" => "if",
                "catch" | "finally" => "try",
                _ => first_word(code),
            };
            let is_list = matches!(inside, Place::Values | Place::Fields);
            (first_word(code) != needed, level.sign == '{' && is_list != level.holds_list)
        });
        for (rank, (_, signs, code, inside)) in openers.into_iter().enumerate() {
            if let Some(left) = deviations.checked_sub(rank.min(1))
                && found.len() < MAX_OPENINGS
            {
                let text = text.to_owned() + &code.replace('$', UNSEEN) + " ";
                self.extend(&text, *inside, &levels[signs.len()..], left, found);
            }
        }
    }
}

/// The word that follows `keyword` in the line, if only modifiers come before that.
pub fn name_after<'a>(code: &'a str, keyword: &str, modifiers: &[&str]) -> Option<&'a str> {
    let mut words = code.split_whitespace().skip_while(|it| modifiers.contains(&first_word(it)));
    (words.next()? == keyword).then(|| words.next().map(first_word)).flatten()
}
