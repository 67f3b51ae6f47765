//! Reads a combiner's account of where its fixes came from: a table, or a list that says the same.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::text::{is_listed, pattern, words};
use crate::text;

const SOURCE_HEADS: &str =
    "from source sources origin input inputs patch patches label credit taken based attribution";
const OWN_WORDS: &str = "new own mine me myself original none neither nobody combiner";
/// They stand between labels, and are no part of a sentence.
const JOINING_WORDS: &str = "and or patch patches input inputs from both arena";

/// A cell that says of its row that nothing was taken.
static NOT_TAKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:(?:no|nothing|rejected|dropped|discarded|skipped|omitted|unused|left out)\s*(?:$|[.,:;(—–-])|(?:not|nothing) (?:taken|used|kept|included|applied|adopted)\b)",
    )
});
static RULE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[\s|:+=─┼├┤│-]*[=─-]{2}[\s|:+=─┼├┤│-]*$"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:[-*•+]|\d+[.)])\s+(.*)"));
/// In a list, what comes before the source or holds it.
static LEADS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"(?i)\b(?:from|source:|based on|credit:)\s+([^.;:]*)",
        r"[(\[]([^()\[\]]*)[)\]]\W*$",
        r"(?:[:—–→←]|->|<-| - )\s*([^:—–→←]*)$",
        r"^([^:—–]*)[:—–]",
    ]
    .map(pattern)
});

pub struct Claim {
    /// What it calls the fix.
    pub fix: String,
    /// All that it says, but for the source.
    pub text: String,
    /// By position. Empty for the combiner's own work.
    pub inputs: Vec<usize>,
}

/// A list counts only where there is no table, since a summary would repeat it.
pub fn read(message: &str, labels: &[&str]) -> Vec<Claim> {
    let lines: Vec<&str> = message.lines().collect();
    let is_row = |line: &str| RULE.is_match(line) || cells(line).len() > 1;
    let tables = lines.chunk_by(|one, next| is_row(one) && is_row(next));
    // A table with a row for each patch is often a review of them, beside the one with the fixes.
    let is_by_patch = |rows: &&[&str]| {
        let head = cells(rows[0]).first().map(|cell| cell.to_lowercase()).unwrap_or_default();
        words(&head).any(|word| is_listed("patch input label attempt", word))
    };
    let (by_patch, by_fix): (Vec<_>, Vec<_>) = tables.partition(is_by_patch);
    let read = |tables: Vec<&[&str]>| -> Vec<Claim> {
        tables.into_iter().flat_map(|rows| in_table(rows, labels)).collect()
    };
    let claims = Some(read(by_fix)).filter(|it| !it.is_empty()).unwrap_or_else(|| read(by_patch));
    if claims.is_empty() {
        return lines.iter().filter_map(|line| in_item(line, labels)).collect();
    }
    claims
}

/// A bar that is escaped, or inside backticks, is part of its cell.
fn cells(line: &str) -> Vec<String> {
    let line = line.trim().trim_start_matches('>').replace('│', "|");
    let has_paired_ticks = line.matches('`').count().is_multiple_of(2);
    let (mut cells, mut cell, mut in_code) = (Vec::new(), String::new(), false);
    for letter in line.chars() {
        in_code ^= letter == '`' && has_paired_ticks;
        if letter == '|' && cell.ends_with('\\') {
            cell.pop();
        } else if matches!(letter, '|' | '\t') && !in_code {
            cells.push(std::mem::take(&mut cell).trim().to_owned());
            continue;
        }
        cell.push(letter);
    }
    cells.push(cell.trim().to_owned());
    let start = usize::from(line.trim_start().starts_with('|'));
    cells.pop_if(|last| last.is_empty());
    cells.into_iter().skip(start).collect()
}

fn in_table(lines: &[&str], labels: &[&str]) -> Vec<Claim> {
    let rows = lines.iter().filter(|line| !RULE.is_match(line)).map(|line| cells(line));
    let rows: Vec<Vec<String>> = rows.filter(|row| row.len() > 1).collect();
    let Some(first) = rows.first() else { return Vec::new() };
    let is_source_head = |cell: &String| {
        let names_it = words(&cell.to_lowercase()).any(|word| is_listed(SOURCE_HEADS, word));
        names_it && words(cell).count() <= 4 && source_in(cell, labels).is_none()
    };
    let has_head = lines.get(1).is_some_and(|line| RULE.is_match(line))
        || first.iter().any(is_source_head)
            && first.iter().all(|cell| source_in(cell, labels).is_none());
    let body = &rows[usize::from(has_head)..];
    let naming = |column: usize| {
        let cells = body.iter().filter_map(|row| row.get(column));
        cells.filter(|cell| source_in(cell, labels).is_some() && words(cell).count() <= 4).count()
    };
    let headed = (0..first.len()).filter(|&column| has_head && is_source_head(&first[column]));
    let column = headed.max_by_key(|&column| naming(column)).or_else(|| {
        let likeliest = (0..first.len()).max_by_key(|&column| naming(column));
        likeliest.filter(|&column| 2 * naming(column) > body.len())
    });
    let Some(column) = column else { return Vec::new() };

    let claim = |row: &Vec<String>| {
        // A bar in unquoted code makes a row longer than its head.
        let is_last = column + 1 == first.len();
        let column = if is_last { row.len() - 1 } else { column };
        let inputs = source_in(row.get(column)?, labels)?;
        let rest = row.iter().enumerate().filter(|(at, _)| *at != column);
        let rest: Vec<&str> = rest.map(|(_, cell)| cell.as_str()).collect();
        let fix = rest.iter().find(|cell| cell.contains(char::is_alphabetic))?;
        let is_taken = !rest.iter().any(|cell| NOT_TAKEN.is_match(cell));
        is_taken.then(|| Claim { fix: title(fix), text: rest.join(" | "), inputs })
    };
    body.iter().filter_map(claim).collect()
}

fn in_item(line: &str, labels: &[&str]) -> Option<Claim> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:not|n't|nothing|rejected|discarded|dropped|skipped|omitted|left out|instead of)\b",
        )
    });
    let item = BULLET.captures(line)?.get(1)?.as_str();
    let mut found = LEADS.iter().filter_map(|lead| lead.captures_iter(item).last()?.get(1));
    let (source, inputs) = found.find_map(|source| {
        let inputs = source_in(source.as_str(), labels)?;
        // In a sentence, `new` and `own` may mean anything.
        (!inputs.is_empty() || words(source.as_str()).count() <= 3).then_some((source, inputs))
    })?;
    let text = [&item[..source.start()], &item[source.end()..]].join(" ");
    let is_taken = !REFUSAL.is_match(&without_code(item));
    is_taken.then(|| Claim { fix: title(item), text, inputs })
}

fn title(cell: &str) -> String {
    text::shorten(cell.replace("**", "").trim(), 100)
}

fn without_code(text: &str) -> String {
    text.split('`').step_by(2).collect()
}

/// The inputs that a cell names, or none for own work. Unset if it says neither. A remark, as in
/// `A (B's was wrong)`, counts only where nothing comes before it.
fn source_in(cell: &str, labels: &[&str]) -> Option<Vec<usize>> {
    static REMARK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)[(;—–]| - |\b(?:not|over|unlike|rather than|instead of|but|because)\b")
    });
    let head = REMARK.split(cell).next().unwrap_or(cell);
    [head, cell].into_iter().find_map(|text| {
        let words: Vec<&str> =
            text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let inputs = labels_in(&words, labels);
        let says = |list| words.iter().take(3).any(|word| is_listed(list, &word.to_lowercase()));
        if !inputs.is_empty() {
            Some(inputs)
        } else if says("all every each") && words.len() <= 3 {
            Some((0..labels.len()).collect())
        } else {
            says(OWN_WORDS).then(Vec::new)
        }
    })
}

fn labels_in(words: &[&str], labels: &[&str]) -> Vec<usize> {
    let is_joining = |word: &str| is_listed(JOINING_WORDS, &word.to_lowercase());
    let place = |word: &str| labels.iter().position(|label| label.eq_ignore_ascii_case(word));
    let is_bare_list = words.iter().all(|word| place(word).is_some() || is_joining(word));
    let label_at = |at: usize| {
        let word = words[at];
        let is_introduced = at > 0 && is_listed("patch input", &words[at - 1].to_lowercase());
        // `A` may start a sentence, and `I` stand anywhere in one.
        let leads_on = words.get(at + 1).is_some_and(|next| {
            next.starts_with(char::is_lowercase)
                && !is_joining(next)
                && !is_listed("s with plus only adapted modified mostly then", next)
        });
        let is_english = leads_on && (word == "I" || word == "A" && at == 0);
        place(word).filter(|&it| is_bare_list || is_introduced || labels[it] == word && !is_english)
    };
    (0..words.len()).filter_map(label_at).collect::<BTreeSet<_>>().into_iter().collect()
}
