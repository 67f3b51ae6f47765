//! Reads TAP 12 to 14 out of a command's output, where other lines may stand anywhere.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::text::pattern;

static POINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(not )?ok(?:\s+(\d{1,9})\b)?(?:\s+(-(?:\s+|$))?(.*))?$"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^1\.\.(\d{1,9})\s*(#.*)?$"));
/// The line with which `prove` begins a file.
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\[[\d:]+\] )?(\S.*?) \.{2,}$"));
static DURATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s+in \d+(ms|sec)$"));
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\s*(skip\S*|todo)(\s|:|$)"));
static REMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(time=|in \d|timeout after)"));

const INDENT: &str = "    ";
/// Subtests any deeper count as their parent's assertions would.
const MOST_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Stream {
    /// The file that it comes from, where the harness says so.
    pub file: Option<String>,
    pub points: Vec<Point>,
    /// Whether lines that look like results did not fit its numbering.
    pub has_stray_results: bool,
    has_version: bool,
    plan: Option<usize>,
    is_plan_last: bool,
    /// The place among the points of each number.
    numbers: BTreeMap<usize, usize>,
    bail_out: Option<String>,
    /// The comments, and the indented lines, since the last point.
    comments: Vec<String>,
    indented: Vec<String>,
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "a line may show any of them with any other")]
pub struct Point {
    pub title: String,
    /// The comments between the point before and this one.
    pub comments: Vec<String>,
    pub is_subtest: bool,
    pub inner: Vec<Point>,
    is_ok: bool,
    /// Whether it is marked `SKIP` or `TODO`.
    has_directive: bool,
    is_todo: bool,
    has_dash: bool,
    /// Whether its subtest follows it, in braces.
    is_open: bool,
    diagnosis: Option<String>,
}

pub fn parse(output: &str) -> Vec<Stream> {
    parse_lines(output.lines().map(str::trim_end), 0)
}

fn parse_lines<'a>(lines: impl Iterator<Item = &'a str>, depth: usize) -> Vec<Stream> {
    let mut streams = Vec::new();
    let mut stream = Stream::default();
    let mut lines = lines.peekable();
    while let Some(line) = lines.next() {
        if stream.is_ended_by(line) {
            streams.push(std::mem::take(&mut stream));
        }
        let is_point = stream.take(line, depth);
        if is_point && lines.next_if_eq(&"  ---").is_some() {
            // A block that is never closed must not swallow the results after it.
            let is_inside = |it: &&str| it.is_empty() || it.starts_with("  ") && *it != "  ...";
            let block: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_inside)).collect();
            if let Some(point) = stream.points.last_mut() {
                point.diagnosis = diagnosis(&block).or(point.diagnosis.take());
            }
        }
    }
    streams.push(stream);
    // With neither a version nor a plan, only numbers tell results from ordinary output.
    streams.retain(|it| it.has_version || it.plan.is_some() || it.numbers.contains_key(&1));
    streams
}

/// The gist of a YAML block.
fn diagnosis(block: &[&str]) -> Option<String> {
    let value = |key: &str| {
        let at = block.iter().position(|line| line.trim_start().starts_with(key))?;
        let value = block[at].trim_start()[key.len()..].trim();
        let is_below = value.is_empty() || value.starts_with(['|', '>']);
        Some(if is_below { block.get(at + 1)?.trim() } else { value })
    };
    let comparison =
        || Some(format!("expected {}, got {}", value("expected:")?, value("actual:")?));
    comparison().or_else(|| value("message:").or_else(|| value("error:")).map(str::to_owned))
}

impl Stream {
    /// Whether it could not be ordinary output that happens to start with `ok`.
    pub fn is_surely_tap(&self) -> bool {
        self.has_version || self.plan.is_some() && !self.points.is_empty()
    }

    /// Why none of its passes can be believed.
    pub fn flaw(&self) -> Option<String> {
        let count = if self.numbers.is_empty() { self.points.len() } else { self.numbers.len() };
        let is_beyond = |plan| self.numbers.keys().any(|number| !(1..=plan).contains(number));
        match (&self.bail_out, self.plan) {
            (Some(line), _) => Some(format!("its TAP ends with `{line}`")),
            (None, None) => Some("its TAP ends with no plan".to_owned()),
            (None, Some(plan)) if plan != count || is_beyond(plan) => {
                Some(format!("its TAP plans {plan} results and has {count}"))
            }
            (None, Some(_)) => None,
        }
    }

    /// Whether, as in tape's, a comment names each test and the points are its assertions.
    pub fn has_headings(&self) -> bool {
        self.has_version
            && self.points.first().is_some_and(|first| !first.comments.is_empty())
            && self.points.iter().all(|point| !point.is_subtest)
            && self.points.iter().filter(|point| point.has_dash).count() * 2 < self.points.len()
    }

    fn next_number(&self) -> usize {
        self.numbers.last_key_value().map_or(1, |(number, _)| number + 1)
    }

    fn is_full(&self) -> bool {
        self.is_plan_last || self.plan.is_some_and(|plan| self.next_number() > plan)
    }

    /// Whether the line is the first of another stream.
    fn is_ended_by(&self, line: &str) -> bool {
        let has_begun = self.has_version || self.plan.is_some() || !self.points.is_empty();
        if line.starts_with("TAP version ") {
            return has_begun;
        }
        if FILE.is_match(line) {
            return has_begun && (self.file.is_some() || self.is_full());
        }
        if PLAN.is_match(line) {
            return self.plan.is_some();
        }
        let is_first =
            POINT.captures(line).and_then(|it| it.get(2)).is_some_and(|it| it.as_str() == "1");
        let opens_subtest = line.trim_start().starts_with("# Subtest");
        self.is_full() && (is_first || opens_subtest)
            || is_first
                && !self.has_version
                && self.plan.is_none()
                && self.file.is_none()
                && has_begun
    }

    /// Gives whether the line was a point.
    fn take(&mut self, line: &str, depth: usize) -> bool {
        if let Some(inner) = line.strip_prefix(INDENT) {
            self.indented.push(inner.to_owned());
        } else if line.starts_with("TAP version ") {
            self.has_version = true;
            self.comments.clear();
        } else if line.starts_with("Bail out!") {
            self.bail_out = Some(line.to_owned());
        } else if let Some(comment) = line.strip_prefix('#') {
            self.take_comment(comment.trim());
        } else if let Some(plan) = PLAN.captures(line) {
            (self.plan, self.is_plan_last) = (plan[1].parse().ok(), !self.points.is_empty());
        } else if line == "}" && self.points.last().is_some_and(|point| point.is_open) {
            let indented = std::mem::take(&mut self.indented);
            if let Some(point) = self.points.last_mut() {
                point.adopt(&indented, depth);
                // In this form, every point inside is a test.
                point.inner.iter_mut().for_each(|inner| inner.is_subtest = true);
            }
        } else if let Some(found) = POINT.captures(line) {
            let number = found.get(2).and_then(|number| number.as_str().parse().ok());
            let text = found.get(4).map_or("", |text| text.as_str());
            let point = Point::new(found.get(1).is_none(), found.get(3).is_some(), text);
            return self.take_point(point, number, depth);
        } else if let Some(file) = FILE.captures(line).filter(|_| self.points.is_empty()) {
            self.file = Some(file[1].to_owned());
        }
        false
    }

    fn take_comment(&mut self, comment: &str) {
        // Perl and bats explain a failure in the comments after it.
        if let Some(point) = self.points.last_mut().filter(|it| !it.is_ok && !self.has_version) {
            let diagnosis = point.diagnosis.get_or_insert_default();
            if diagnosis.len() < 200 && !comment.starts_with("Subtest") {
                diagnosis.extend([if diagnosis.is_empty() { "" } else { " " }, comment]);
            }
        }
        self.comments.push(comment.to_owned());
    }

    fn take_point(&mut self, mut point: Point, number: Option<usize>, depth: usize) -> bool {
        let fits = match number {
            None => self.numbers.is_empty() && !self.is_plan_last,
            Some(number) => {
                let is_planned = self.plan.is_some_and(|plan| (1..=plan).contains(&number));
                is_planned || (1..=self.next_number()).contains(&number)
            }
        };
        // `prove` itself prints a bare `ok` after each file.
        self.has_stray_results |= !fits && (number.is_some() || !point.title.is_empty());
        if !fits {
            return false;
        }
        if self.is_plan_last && number == Some(self.next_number()) {
            // The results go on, so that plan was not the stream's own.
            (self.plan, self.is_plan_last, self.has_stray_results) = (None, false, true);
        }
        if number.is_some() && self.numbers.is_empty() && !self.points.is_empty() {
            self.points.clear();
            self.has_stray_results = true;
        }
        point.comments = std::mem::take(&mut self.comments);
        point.is_subtest |= point.comments.iter().any(|it| it.starts_with("Subtest"));
        point.adopt(&std::mem::take(&mut self.indented), depth);
        if let Some(twin) = number.and_then(|it| self.numbers.insert(it, self.points.len())) {
            // One of the two is not the harness's, and nothing tells which.
            self.has_stray_results = true;
            let twin = &mut self.points[twin];
            (twin.is_ok, point.is_ok) = (twin.is_ok && point.is_ok, twin.is_ok && point.is_ok);
            let is_waived = twin.has_directive || point.has_directive;
            (twin.has_directive, point.has_directive) = (is_waived, is_waived);
        }
        self.points.push(point);
        true
    }
}

impl Point {
    fn new(is_ok: bool, has_dash: bool, text: &str) -> Self {
        let (text, is_open) = text.strip_suffix(" {").map_or((text, false), |text| (text, true));
        let is_escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
        let mut remarks = text.match_indices('#').map(|(at, _)| at).filter(|&at| {
            let rest = &text[at + 1..];
            !is_escaped(at) && (DIRECTIVE.is_match(rest) || REMARK.is_match(rest))
        });
        let title = &text[..remarks.clone().next().unwrap_or(text.len())];
        // AVA puts a file's name in front, but only when it runs several.
        let title = title.rsplit(" › ").next().unwrap_or(title);
        let directive = remarks.find_map(|at| DIRECTIVE.captures(&text[at + 1..]));
        Self {
            title: DURATION.replace(title.trim(), "").replace(r"\#", "#").replace(r"\\", r"\"),
            has_directive: directive.is_some(),
            is_todo: directive.is_some_and(|it| it[1].eq_ignore_ascii_case("todo")),
            is_subtest: is_open,
            is_ok,
            has_dash,
            is_open,
            ..Self::default()
        }
    }

    /// Takes the subtest that these lines hold, if they hold one.
    fn adopt(&mut self, lines: &[String], depth: usize) {
        if lines.is_empty() || depth == MOST_DEPTH {
            return;
        }
        let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
        for stream in parse_lines(lines.into_iter(), depth + 1) {
            if stream.plan.is_some() {
                self.is_subtest = true;
                if let Some(flaw) = stream.flaw().filter(|_| self.is_ok && !self.has_directive) {
                    (self.is_ok, self.diagnosis) = (false, Some(flaw));
                }
            }
            if self.is_subtest {
                self.inner.extend(stream.points);
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    /// Why it failed, as its innermost failing point has it.
    pub fn failure(&self) -> Option<String> {
        let inner = self.inner.iter().find_map(Self::failure);
        let own = || {
            let diagnosis = self.diagnosis.clone().filter(|it| !it.is_empty());
            diagnosis.unwrap_or_else(|| format!("not ok {}", self.title))
        };
        inner.or_else(|| (!self.is_ok).then(own)).filter(|_| !self.is_todo)
    }

    pub fn is_waived(&self) -> bool {
        self.has_directive || !self.inner.is_empty() && self.inner.iter().all(Self::is_waived)
    }
}
