//! Ties each claim to the changes that it is about, and holds it against their traces.
//!
//! Any tie can show a claim to be right. Only a sure one can show it to be wrong.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::claims::Claim;
use super::hunks::Hunk;
use super::trace::{Likeness, Trace, TracedLine};
use crate::record::{Accuracy, HunkOrigin};
use crate::syntax::{self, text};
use crate::text::squeezed;

/// Shorter code is found in too many lines to say which is meant.
const SHORTEST_QUOTE: usize = 6;
/// Models count lines badly.
const LINE_SLACK: usize = 3;
const EMPTY_WORDS: &str = "the and for with from that this when not fix fixe fixed add added use \
                           used make now into line file all any are was instead bug";

pub struct Judged<'a> {
    pub claim: &'a Claim,
    pub hunks: Vec<usize>,
    /// The inputs that hold those, or the lines of them that it quotes.
    pub holders: Vec<usize>,
    pub accuracy: Accuracy,
    quotes_a_line: bool,
}

/// A hunk that a claim may be about, and the lines of it that the claim quotes.
#[derive(Clone)]
struct Tie {
    hunk: usize,
    lines: Vec<usize>,
}

impl Tie {
    fn whole(hunk: usize) -> Self {
        Self { hunk, lines: Vec::new() }
    }

    fn holders(&self, traces: &[Trace<'_>]) -> Vec<usize> {
        let trace = &traces[self.hunk];
        let has_quote = |&input: &usize| {
            self.lines.iter().any(|&line| trace.lines[line].inputs[input] == Likeness::Same)
        };
        let holders: Vec<usize> = trace.sources.iter().copied().filter(has_quote).collect();
        if holders.is_empty() { trace.sources.clone() } else { holders }
    }
}

pub fn judge<'a>(claim: &'a Claim, traces: &[Trace<'_>]) -> Judged<'a> {
    let named: Vec<usize> =
        (0..traces.len()).filter(|&at| names_file(&claim.text, &traces[at].hunk.path)).collect();
    let within = if named.is_empty() { (0..traces.len()).collect() } else { named.clone() };
    let (quoted, is_whole_line) = by_quotes(claim, &within, traces);
    let (numbered, nearby) = by_line_numbers(claim, &within, traces);
    let described = by_words(claim, &within, traces);
    let in_file: Vec<Tie> = named.into_iter().map(Tie::whole).collect();

    let with = |accuracy, ties: &[Tie]| {
        let holders: BTreeSet<usize> = ties.iter().flat_map(|tie| tie.holders(traces)).collect();
        let hunks = ties.iter().map(|tie| tie.hunk).collect();
        Judged {
            claim,
            hunks,
            holders: holders.into_iter().collect(),
            accuracy,
            quotes_a_line: is_whole_line,
        }
    };
    let agreeing = |ties: &[Tie]| -> Vec<Tie> {
        ties.iter().filter(|tie| fits(claim, tie, traces) == Accuracy::Right).cloned().collect()
    };
    let agrees = |ties: &[Tie]| !agreeing(ties).is_empty();
    let is_refuted = |ties: &[Tie]| {
        let is_foreign = |&input: &usize| ties.iter().all(|tie| !traces[tie.hunk].is_kin_of(input));
        !ties.is_empty()
            && (ties.iter().all(|tie| fits(claim, tie, traces) == Accuracy::Wrong)
                || agrees(ties) && claim.inputs.iter().any(is_foreign))
    };

    // A name in backticks may be what the fix is about, and not the change itself.
    let sure = if is_whole_line { &quoted } else { &numbered };
    let loose = [&quoted, &numbered, &described, &nearby];
    let is_doubted = !is_whole_line && (agrees(&quoted) || agrees(&described));
    // A fix from two inputs may have one line here, and the other input's elsewhere in the file.
    let is_shared_out = agrees(sure) && !is_refuted(&in_file);
    if is_refuted(sure) && !is_doubted && !is_shared_out {
        let may_be_miscounted = !is_whole_line && agrees(&nearby) && !agrees(sure);
        return if may_be_miscounted {
            with(Accuracy::Untied, &[])
        } else {
            with(Accuracy::Wrong, sure)
        };
    }
    if is_refuted(&in_file) {
        let narrowest = loose.into_iter().find(|ties| !ties.is_empty());
        return with(Accuracy::Wrong, narrowest.unwrap_or(&in_file));
    }
    let candidates = if is_whole_line { &loose[..1] } else { &loose[..] };
    if let Some(ties) = candidates.iter().find(|ties| agrees(ties)) {
        with(Accuracy::Right, &agreeing(ties))
    } else if is_refuted(&quoted) && is_refuted(&described) {
        with(Accuracy::Wrong, &quoted)
    } else if agrees(&in_file) && agreeing(&in_file).len() == in_file.len() {
        with(Accuracy::Right, &in_file)
    } else {
        with(Accuracy::Untied, &[])
    }
}

/// What the claim is, if it is about this change.
fn fits(claim: &Claim, tie: &Tie, traces: &[Trace<'_>]) -> Accuracy {
    let trace = &traces[tie.hunk];
    let quoted = tie.lines.iter().map(|&at| &trace.lines[at]);
    let quoted: Vec<&TracedLine<'_>> = quoted.filter(|line| line.weight > 0).collect();
    let is_held = |line: &&TracedLine<'_>| line.inputs.contains(&Likeness::Same);
    let is_copied = match trace.origin {
        HunkOrigin::Taken | HunkOrigin::Merged => quoted.iter().all(is_held),
        HunkOrigin::Adapted | HunkOrigin::New => false,
    };
    let has = |&input: &usize, least: Likeness| {
        let lines = quoted.iter().filter(|line| is_held(line) || least == Likeness::Alike);
        match lines.map(|line| line.inputs[input]).max() {
            Some(likeness) => likeness >= least,
            None => trace.sources.contains(&input),
        }
    };
    let any = |holds: &dyn Fn(&usize) -> bool| claim.inputs.iter().any(holds);
    let is_source = |input: &usize| trace.sources.contains(input);
    if claim.inputs.is_empty() {
        if is_copied { Accuracy::Wrong } else { Accuracy::Right }
    } else if any(&|it| has(it, Likeness::Same) || is_source(it) && has(it, Likeness::Alike)) {
        Accuracy::Right
    } else if is_copied {
        // It may mean the part of the hunk that the input does hold.
        let holds_part = |&input: &usize| {
            trace.lines.iter().any(|it| it.weight > 0 && it.inputs[input] == Likeness::Same)
        };
        if quoted.is_empty() && any(&holds_part) { Accuracy::Untied } else { Accuracy::Wrong }
    } else if any(&|&input| trace.is_kin_of(input)) {
        // It may have put the input's idea in words of its own.
        Accuracy::Untied
    } else {
        Accuracy::Wrong
    }
}

fn names_file(claim: &str, path: &str) -> bool {
    let name = text::file_name(path);
    let is_part = |letter: char| text::is_word_character(letter) || "./-".contains(letter);
    let mut paths = claim.split(|letter| !is_part(letter)).map(|it| it.trim_end_matches('.'));
    let is_it = |written: &str| {
        let written = written.trim_start_matches("./");
        written == path
            || path.ends_with(&format!("/{written}"))
            || written.ends_with(&format!("/{path}"))
    };
    if name.chars().all(is_part) { paths.any(is_it) } else { claim.contains(name) }
}

/// The hunks that hold what it quotes, and whether that is most of a line.
fn by_quotes(claim: &Claim, within: &[usize], traces: &[Trace<'_>]) -> (Vec<Tie>, bool) {
    let spans = claim.text.split('`').skip(1).step_by(2);
    let spans = spans.chain(claim.text.split(" | ").filter(|cell| !cell.contains('`')));
    let pieces = spans.flat_map(|span| span.split('…')).flat_map(|span| span.split("..."));
    let quotes: Vec<String> = pieces
        .map(|piece| squeezed(piece.trim_start().trim_start_matches('+')))
        .filter(|quote| quote.len() >= SHORTEST_QUOTE)
        .filter(|quote| !within.iter().any(|&at| traces[at].hunk.path.ends_with(quote)))
        .collect();
    let find = |must_be_whole: bool| -> Vec<Tie> {
        let is_quoted = |line: &TracedLine<'_>| {
            let text = line.line.squeezed();
            quotes.iter().any(|quote| {
                text.contains(quote) && (!must_be_whole || 2 * quote.len() >= text.len())
                    || text.len() >= 2 * SHORTEST_QUOTE && quote.contains(&text)
            })
        };
        let tie = |&hunk: &usize| {
            let all = &traces[hunk].lines;
            let lines: Vec<usize> = (0..all.len()).filter(|&at| is_quoted(&all[at])).collect();
            (!lines.is_empty()).then_some(Tie { hunk, lines })
        };
        within.iter().filter_map(tie).collect()
    };
    match find(true) {
        ties if ties.is_empty() => (find(false), false),
        ties => (ties, true),
    }
}

/// The hunks at the lines that it gives, in the patched file or else in the base, and those close by.
fn by_line_numbers(claim: &Claim, within: &[usize], traces: &[Trace<'_>]) -> (Vec<Tie>, Vec<Tie>) {
    static NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?i)(?:\.\w+`?:|\blines?\W{1,3}|\bL|^~?)(\d{1,6})(?:\s*[-–]\s*L?(\d{1,6}))?\b",
        )
    });
    let range = |found: regex::Captures<'_>| {
        let first: usize = found[1].parse().ok()?;
        Some(first..found.get(2).map_or(Some(first), |last| last.as_str().parse().ok())? + 1)
    };
    // A bare number is a line's only where it has a cell to itself, and is not the row's own.
    let cells = claim.text.split(" | ").enumerate().filter(|(at, cell)| {
        !cell.starts_with(|it: char| it.is_ascii_digit())
            || *at > 0 && !cell.contains(char::is_alphabetic)
    });
    let found = cells.flat_map(|(_, cell)| NUMBERS.captures_iter(cell));
    let ranges: Vec<Range<usize>> = found.filter_map(range).collect();
    let meets = |lines: &Range<usize>, slack: usize| {
        ranges.iter().any(|it| it.start < lines.end + slack && lines.start < it.end + slack)
    };
    let find = |is_there: &dyn Fn(&Hunk) -> bool| -> Vec<Tie> {
        within.iter().copied().filter(|&at| is_there(traces[at].hunk)).map(Tie::whole).collect()
    };
    let near = find(&|hunk| meets(&hunk.new, LINE_SLACK) || meets(&hunk.old, LINE_SLACK));
    let is_one_file =
        within.windows(2).all(|it| traces[it[0]].hunk.path == traces[it[1]].hunk.path);
    if !is_one_file || find(&|hunk| meets(&hunk.new, 0)).is_empty() {
        return (Vec::new(), near);
    }
    (find(&|hunk| meets(&hunk.new, 0) || !hunk.old.is_empty() && meets(&hunk.old, 0)), near)
}

/// The hunks that have the most of its words, if those tell them from the others.
fn by_words(claim: &Claim, within: &[usize], traces: &[Trace<'_>]) -> Vec<Tie> {
    let stems = |text: &str| -> BTreeSet<String> {
        let parts = text::name_parts(text).into_iter();
        let stems = parts.map(|word| word.trim_end_matches('s').to_owned());
        stems.filter(|stem| stem.len() >= 3 && !text::is_listed(EMPTY_WORDS, stem)).collect()
    };
    let mut wanted = stems(&claim.text);
    let shared = |&at: &usize| {
        let hunk = traces[at].hunk;
        let lines = hunk.added.iter().chain(&hunk.removed).map(|line| &line.text);
        let own: BTreeSet<_> = lines.chain(&hunk.scopes).flat_map(|text| stems(text)).collect();
        &own & &wanted
    };
    let shared: Vec<BTreeSet<String>> = within.iter().map(shared).collect();
    for &at in within.iter().filter(|&&at| names_file(&claim.text, &traces[at].hunk.path)) {
        wanted = &wanted - &stems(&traces[at].hunk.path);
    }
    // A word that one hunk has alone is worth a whole point, and a commoner one its share.
    let worth = |word: &String| 60 / shared.iter().filter(|words| words.contains(word)).count();
    let scores: Vec<usize> =
        shared.iter().map(|words| words.intersection(&wanted).map(worth).sum()).collect();
    let best = scores.iter().copied().max().filter(|&best| best >= 30);
    let top = within.iter().zip(scores).filter(|(_, score)| Some(*score) == best);
    top.map(|(&at, _)| Tie::whole(at)).collect()
}

/// Whether a hunk comes from an input and no claim accounts for it. One row may well stand for a
/// fix of several hunks.
pub fn is_missing(at: usize, traces: &[Trace<'_>], judged: &[Judged<'_>]) -> bool {
    let trace = &traces[at];
    let accounts = |row: &Judged<'_>| {
        let names_source = row.claim.inputs.iter().any(|input| trace.sources.contains(input));
        // Of two rows that loose words tie to one hunk, one likely means another.
        let has_rival = || {
            let rivals = judged.iter().filter(|other| other.hunks == row.hunks);
            !row.quotes_a_line && row.accuracy == Accuracy::Right && rivals.count() > 1
        };
        row.hunks.contains(&at)
            || names_source
                && (row.accuracy == Accuracy::Untied
                    || has_rival()
                    || row.hunks.iter().any(|&it| goes_with(trace.hunk, traces[it].hunk)))
    };
    !trace.sources.is_empty() && !judged.iter().any(accounts)
}

/// Whether it is likely part of the same fix: its test, its import, or the same change elsewhere.
fn goes_with(hunk: &Hunk, claimed: &Hunk) -> bool {
    let language = syntax::language_of(&hunk.path);
    let is_name = |word: &&String| {
        word.len() >= 3
            && !text::is_listed(EMPTY_WORDS, word)
            && !language.is_some_and(|it| it.is_common_word(word))
    };
    let changed_words = |hunk: &Hunk| -> BTreeSet<String> {
        let [added, removed] = [&hunk.added, &hunk.removed].map(|lines| -> BTreeSet<String> {
            lines.iter().flat_map(|line| text::words(&line.text)).map(str::to_owned).collect()
        });
        &added ^ &removed
    };
    syntax::is_test_module(&hunk.path)
        || hunk
            .scopes
            .last()
            .is_some_and(|it| hunk.path == claimed.path && claimed.scopes.last() == Some(it))
        || hunk.new_words.intersection(&claimed.new_words).any(|word| is_name(&word))
        || changed_words(hunk) == changed_words(claimed)
}
