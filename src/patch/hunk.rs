//! Reads one hunk, by its header's counts where they hold and by its lines' signs where not.

use super::model::{Hunk, Line, Sign};

/// Lines that start something else, so that no hunk runs past them.
const BOUNDARIES: &[&str] = &[
    "@@",
    "diff ",
    "Index: ",
    "```",
    "~~~",
    "Only in ",
    "Binary files ",
    "Property changes on: ",
    "Subject: ",
];

/// Reads the hunk whose `@@` line is the first of `lines`, and says how many lines it takes.
pub fn read(lines: &[&[u8]], is_git: bool, has_carriage_returns: bool) -> (Hunk, usize) {
    let (ranges, heading) = read_header(lines[0]);
    let body = &lines[1..];
    let counted =
        ranges.and_then(|[old, new]| counted_length(body, old.length, new.length, is_git));
    let length = match counted {
        Some(length) if !goes_on(&body[length..]) => length,
        _ => signed_length(body, counted.unwrap_or(0)),
    };
    let mut hunk = Hunk { heading, has_true_counts: counted == Some(length), ..Hunk::default() };
    for &line in &body[..length] {
        let line = line.strip_suffix(b"\r").filter(|_| has_carriage_returns).unwrap_or(line);
        let (sign, text) = match line {
            [b'\\', ..] => {
                hunk.lines.last_mut().and_then(|last| last.bytes.pop_if(|end| *end == b'\n'));
                continue;
            }
            [b'+', text @ ..] => (Sign::Added, text),
            [b'-', text @ ..] => (Sign::Removed, text),
            [b' ', text @ ..] | text => (Sign::Kept, text),
        };
        hunk.lines.push(Line { sign, bytes: [text, b"\n"].concat() });
    }
    // An empty range is named by the line before it.
    hunk.lines_before = ranges.map(|[old, _]| old.start.saturating_sub(old.length.min(1)));
    (hunk, length + 1)
}

#[derive(Clone, Copy)]
struct Range {
    start: usize,
    length: usize,
}

fn read_header(line: &[u8]) -> (Option<[Range; 2]>, String) {
    let line = String::from_utf8_lossy(line);
    let rest = line.trim_start_matches('@');
    let (numbers, heading) = rest.split_once("@@").unwrap_or((rest, ""));
    let range = |word: &str| {
        let (start, length) = word.split_once(',').unwrap_or((word, "1"));
        let number = |text: &str| usize::try_from(text.parse::<u32>().ok()?).ok();
        Some(Range { start: number(start)?, length: number(length)? })
    };
    let mut words = numbers.split_whitespace();
    let mut next = |sign| range(words.next()?.strip_prefix(sign)?);
    let ranges = next('-').zip(next('+')).map(<[Range; 2]>::from);
    (ranges, heading.strip_prefix(' ').unwrap_or(heading).trim_end().to_owned())
}

/// How many lines the hunk takes if its header is right, or `None` where it cannot be.
fn counted_length(lines: &[&[u8]], mut old: usize, mut new: usize, is_git: bool) -> Option<usize> {
    let mut length = 0;
    while old + new > 0 {
        let rest = &lines[length..];
        // With a line of context lost, the next file's header would make up the count.
        if starts_file(rest) && (!is_git || rest[0].starts_with(b"--- a/")) {
            return None;
        }
        match rest.first()? {
            [b'\\', ..] => {}
            [b'+', ..] => new = new.checked_sub(1)?,
            [b'-', ..] => old = old.checked_sub(1)?,
            [b' ' | b'\t', ..] | [] | [b'\r'] => {
                (old, new) = (old.checked_sub(1)?, new.checked_sub(1)?);
            }
            _ => return None,
        }
        length += 1;
    }
    Some(length + usize::from(lines.get(length).is_some_and(|line| line.starts_with(b"\\"))))
}

/// Whether more changes follow the place where the counts run out.
fn goes_on(lines: &[&[u8]]) -> bool {
    let mut is_past_blank = false;
    for (at, line) in lines.iter().enumerate() {
        match line {
            _ if is_boundary(&lines[at..]) => return false,
            [b'+' | b'-', ..] => return !(is_past_blank && is_prose(line)),
            [] | [b'\r'] => is_past_blank = true,
            [b' ', ..] => {}
            _ => return false,
        }
    }
    false
}

/// How many lines look like the hunk's, given that the first `known` are.
fn signed_length(lines: &[&[u8]], known: usize) -> usize {
    let mut length = known;
    let (mut is_past_blank, mut is_past_unsigned) = (false, false);
    for (at, line) in lines.iter().enumerate().skip(known) {
        // Context that lost its space is told from closing remarks by the changes after it.
        let belongs = match line {
            _ if is_boundary(&lines[at..]) => break,
            [b'+' | b'-', ..] => !((is_past_blank || is_past_unsigned) && is_prose(line)),
            [b' ' | b'\t' | b'\\', ..] => !is_past_unsigned,
            [] | [b'\r'] => {
                is_past_blank = true;
                false
            }
            _ => {
                is_past_unsigned = true;
                false
            }
        };
        if belongs {
            (length, is_past_blank, is_past_unsigned) = (at + 1, false, false);
        }
    }
    length
}

/// Whether a line that starts with a sign is more likely an item of a list, or a rule.
fn is_prose(line: &[u8]) -> bool {
    matches!(line, [_, b' ', next, ..] if !next.is_ascii_whitespace() && *next != b'*')
        || line.starts_with(b"- **")
        || line.trim_ascii_end() == b"---"
}

fn is_boundary(lines: &[&[u8]]) -> bool {
    let is_signed = |line: &[u8]| matches!(line, [b' ' | b'+' | b'-' | b'@' | b'\\', ..]);
    let is_signature = matches!(lines, [dashes, version, ..]
        if dashes.trim_ascii_end() == b"--" && !is_signed(version) && !version.starts_with(b"diff "));
    is_signature
        || starts_file(lines)
        || starts_commit(lines[0])
        || BOUNDARIES.iter().any(|start| lines[0].starts_with(start.as_bytes()))
}

/// Whether the lines start with the `---` and `+++` of a file, and then a hunk.
pub fn starts_file(lines: &[&[u8]]) -> bool {
    let mut rest = lines.iter().skip(2).take(2).filter(|line| !line.trim_ascii().is_empty());
    matches!(lines, [old, new, ..] if old.starts_with(b"--- ") && new.starts_with(b"+++ "))
        && rest.next().is_some_and(|line| line.starts_with(b"@@"))
}

/// Whether the line starts a mail of `git format-patch` or an entry of `git log`.
pub fn starts_commit(line: &[u8]) -> bool {
    let rest = line.strip_prefix(b"From ").or_else(|| line.strip_prefix(b"commit "));
    rest.and_then(|rest| rest.get(..7)).is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
}
