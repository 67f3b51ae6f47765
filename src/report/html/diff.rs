//! A patch as the page draws it: numbered, highlighted, and with each finding at its line.

use std::path::PathBuf;

use serde::Serialize;

use super::excerpt::{LONGEST_LINE, fair_share};
use super::highlight::{Tokens, highlight};
use super::privacy::Privacy;
use crate::patch::{self, FilePatch, Hunk, Sign};
use crate::record::{Contents, Finding};
use crate::text;

/// A longer patch would take tens of megabytes to read.
const MOST_LINES: usize = 100_000;
const MOST_FILES: usize = 300;
/// With less room than this for each, files are left out.
const LEAST_FOR_FILE: usize = 250;
/// How many lines stay on each side of a finding, however much else is cut.
const AROUND_FINDING: usize = 3;
/// About what a line's numbers and tokens add to its text.
const LINE_OVERHEAD: usize = 30;

#[derive(Default, Serialize)]
pub struct Diff {
    files: Vec<File>,
    files_left_out: usize,
    added: usize,
    removed: usize,
    is_cut: bool,
    /// Why it cannot be shown.
    problem: Option<String>,
}

#[derive(Serialize)]
struct File {
    path: String,
    /// As in `new` or `renamed from a.py`.
    remarks: Vec<String>,
    added: usize,
    removed: usize,
    /// The indexes of the findings that are about this file, and none of the lines shown.
    findings: Vec<usize>,
    rows: Vec<Row>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Row {
    Heading {
        heading: String,
    },
    Gap {
        left_out: usize,
    },
    /// Its number in the base and in the patched file, its tokens, and its findings' indexes.
    Line(Option<usize>, Option<usize>, Tokens, Vec<usize>),
}

struct Line<'a> {
    old: Option<usize>,
    new: Option<usize>,
    bytes: &'a [u8],
    findings: Vec<usize>,
    is_shown: bool,
}

impl Diff {
    pub fn of_file(file: &Contents, findings: &[Finding], room: usize, privacy: &Privacy) -> Self {
        match file {
            Contents::Whole(patch)
                if patch.split(|&byte| byte == b'\n').nth(MOST_LINES).is_none() =>
            {
                Self::of(patch, findings, room, privacy)
            }
            _ => Self { is_cut: true, ..Self::unreadable("it is too large") },
        }
    }

    fn of(patch: &[u8], findings: &[Finding], room: usize, privacy: &Privacy) -> Self {
        let patches = match patch::read(patch) {
            Ok(patches) => patches,
            Err(error) => return Self::unreadable(&error.to_string()),
        };
        let total = |sign| patches.iter().map(|file| count(file, sign)).sum();
        let has_finding = |file| findings.iter().any(|finding| is_about(finding, file));
        let (mut shown, others): (Vec<_>, Vec<_>) =
            patches.iter().partition(|&file| has_finding(file));
        shown.extend(others);
        shown.truncate((room / LEAST_FOR_FILE).clamp(1, MOST_FILES));
        let share = fair_share(shown.iter().map(|file| size(file)), room);
        let files: Vec<File> =
            shown.iter().map(|file| File::of(file, findings, share, privacy)).collect();
        let is_overlong = |file: &&FilePatch| lines(file).any(|line| line.len() > LONGEST_LINE);
        Self {
            files_left_out: patches.len() - files.len(),
            added: total(Sign::Added),
            removed: total(Sign::Removed),
            is_cut: share < usize::MAX
                || files.len() < patches.len()
                || shown.iter().any(is_overlong),
            problem: None,
            files,
        }
    }

    pub fn unreadable(problem: &str) -> Self {
        Self { problem: Some(problem.to_owned()), ..Self::default() }
    }
}

impl File {
    fn of(file: &FilePatch, findings: &[Finding], mut room: usize, privacy: &Privacy) -> Self {
        let path = name(file.new_path.as_ref().or(file.old_path.as_ref()));
        let mut unpinned: Vec<usize> =
            (0..findings.len()).filter(|&index| is_about(&findings[index], file)).collect();
        let mut rows = Vec::new();
        let mut growth = 0;
        for hunk in &file.hunks {
            let mut lines = numbered(hunk, &mut growth);
            for line in &mut lines {
                let is_here = |index: &mut usize| {
                    let Finding { line: number, in_base, .. } = findings[*index];
                    number.is_some() && number == if in_base { line.old } else { line.new }
                };
                line.findings = unpinned.extract_if(.., is_here).collect();
            }
            choose(&mut lines, &mut room);
            if lines.iter().any(|line| line.is_shown) && lines[0].old.max(lines[0].new) > Some(1) {
                rows.push(Row::Heading { heading: hunk.heading.trim().to_owned() });
            }
            for stretch in lines.chunk_by(|one, other| one.is_shown == other.is_shown) {
                match rows.last_mut() {
                    _ if stretch[0].is_shown => rows.extend(drawn(&path, stretch, privacy)),
                    Some(Row::Gap { left_out }) => *left_out += stretch.len(),
                    _ => rows.push(Row::Gap { left_out: stretch.len() }),
                }
            }
        }
        Self {
            path,
            remarks: remarks(file),
            added: count(file, Sign::Added),
            removed: count(file, Sign::Removed),
            findings: unpinned,
            rows,
        }
    }
}

/// `growth` is how many lines the hunks before it added, less those that they removed.
fn numbered<'a>(hunk: &'a Hunk, growth: &mut isize) -> Vec<Line<'a>> {
    let mut old = hunk.lines_before.unwrap_or_default();
    let mut lines = Vec::new();
    for line in &hunk.lines {
        old = old.saturating_add(usize::from(line.sign != Sign::Added));
        *growth += isize::from(line.sign == Sign::Added) - isize::from(line.sign == Sign::Removed);
        lines.push(Line {
            old: (line.sign != Sign::Added).then_some(old),
            new: (line.sign != Sign::Removed).then_some(old.saturating_add_signed(*growth)),
            bytes: &line.bytes,
            findings: Vec::new(),
            is_shown: false,
        });
    }
    lines
}

/// Shows lines while there is room, and those near a finding in any case.
fn choose(lines: &mut [Line<'_>], room: &mut usize) {
    for index in 0..lines.len() {
        let near = lines.iter().skip(index.saturating_sub(AROUND_FINDING));
        let is_near = near.take(2 * AROUND_FINDING + 1).any(|line| !line.findings.is_empty());
        lines[index].is_shown = is_near || *room > 0;
        *room = room.saturating_sub(cost(lines[index].bytes));
    }
}

/// Each side is highlighted apart, since the two together are not code.
fn drawn(path: &str, lines: &[Line<'_>], privacy: &Privacy) -> Vec<Row> {
    let text = |line: &Line<'_>| {
        let text = String::from_utf8_lossy(line.bytes);
        text::shorten(&privacy.hide(text.trim_end_matches(['\n', '\r'])), LONGEST_LINE)
    };
    let texts: Vec<String> = lines.iter().map(text).collect();
    let side = |is_on_it: fn(&Line<'_>) -> bool| {
        let own = lines.iter().zip(&texts).filter(|(line, _)| is_on_it(line));
        highlight(path, &own.map(|(_, text)| text.as_str()).collect::<Vec<_>>())
    };
    let removes = lines.iter().any(|line| line.new.is_none());
    let mut old = if removes { side(|line| line.old.is_some()) } else { Vec::new() }.into_iter();
    let mut new = side(|line| line.new.is_some()).into_iter();
    let row = |line: &Line<'_>| {
        let before = line.old.and_then(|_| old.next());
        let tokens = line.new.and_then(|_| new.next()).or(before).unwrap_or_default();
        Row::Line(line.old, line.new, tokens, line.findings.clone())
    };
    lines.iter().map(row).collect()
}

fn remarks(file: &FilePatch) -> Vec<String> {
    let fate = match (&file.old_path, &file.new_path) {
        (None, _) => Some("new".to_owned()),
        (_, None) => Some("deleted".to_owned()),
        (old, new) if old != new => {
            let verb = if file.is_copy { "copied" } else { "renamed" };
            Some(format!("{verb} from {}", name(old.as_ref())))
        }
        _ => file
            .new_mode
            .filter(|_| file.hunks.is_empty() && !file.is_binary)
            .map(|_| "mode changed".to_owned()),
    };
    fate.into_iter().chain(file.is_binary.then(|| "binary".to_owned())).collect()
}

fn name(path: Option<&PathBuf>) -> String {
    path.map(|path| path.to_string_lossy().into_owned()).unwrap_or_default()
}

fn is_about(finding: &Finding, file: &FilePatch) -> bool {
    let (own, other) = (file.new_path.as_ref(), file.old_path.as_ref());
    let path = if finding.in_base { other.or(own) } else { own.or(other) };
    path.is_some_and(|path| finding.path.as_deref() == Some(&*path.to_string_lossy()))
}

fn lines(file: &FilePatch) -> impl Iterator<Item = &[u8]> {
    file.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.bytes.as_slice())
}

fn count(file: &FilePatch, sign: Sign) -> usize {
    file.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.sign == sign).count()
}

fn size(file: &FilePatch) -> usize {
    lines(file).map(cost).sum()
}

fn cost(line: &[u8]) -> usize {
    line.len().min(LONGEST_LINE) + LINE_OVERHEAD
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Severity;

    fn at(path: &str, line: Option<usize>, in_base: bool) -> Finding {
        Finding {
            rule: "rule".into(),
            severity: Severity::Damage,
            path: Some(path.into()),
            line,
            in_base,
            subject: None,
            message: String::new(),
            mentioned: None,
        }
    }

    /// Each pinned finding's index, with the text of its line.
    fn pins(file: &File) -> Vec<(usize, &str)> {
        let mut pins = Vec::new();
        for row in &file.rows {
            if let Row::Line(_, _, tokens, findings) = row {
                pins.extend(findings.iter().map(|&index| (index, &tokens[0][1..])));
            }
        }
        pins
    }

    #[test]
    fn a_finding_is_pinned_by_the_numbers_and_the_name_of_its_own_side() {
        let patch = "diff --git a/old b/new\nrename from old\nrename to new\n--- a/old\n+++ b/new\n\
                     @@ -1 +1,3 @@\n+a\n+b\n c\n@@ -9,2 +11,2 @@\n-gone\n+come\n d\n";
        let findings = [
            at("old", Some(9), true),
            at("new", Some(11), false),
            at("new", Some(9), false),
            at("new", None, false),
            at("other", Some(1), false),
        ];
        let diff = Diff::of(patch.as_bytes(), &findings, 10_000, &Privacy::default());
        assert_eq!(pins(&diff.files[0]), [(0, "gone"), (1, "come")]);
        assert_eq!(diff.files[0].findings, [2, 3]);
        assert_eq!((diff.added, diff.removed, diff.is_cut), (3, 1, false));
    }

    #[test]
    fn a_cut_spares_small_files_and_the_lines_of_findings() {
        let long = (1..=5000).map(|number| format!("+{number}\n")).collect::<Vec<_>>().concat();
        let patch = format!(
            "--- /dev/null\n+++ b/long\n@@ -0,0 +1,5000 @@\n{long}\
             --- /dev/null\n+++ b/short\n@@ -0,0 +1 @@\n+fix\n"
        );
        let findings = [at("long", Some(4000), false)];
        let diff = Diff::of(patch.as_bytes(), &findings, 1000, &Privacy::default());
        assert!(diff.is_cut && diff.files[0].rows.len() < 50);
        assert_eq!(pins(&diff.files[0]), [(0, "4000")]);
        assert_eq!(diff.files[0].rows.last(), Some(&Row::Gap { left_out: 997 }));
        assert_eq!(diff.files[1].rows, [Row::Line(None, Some(1), vec![" fix".into()], vec![])]);
    }
}
