//! Takes out of an entry the names that would tell a judge who wrote it.
//!
//! A name that can only be a name goes everywhere. One that is an ordinary word too, or that the
//! task itself is about, goes only where the author speaks of itself.

mod names;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::identity::bare_name;
use crate::config::{Contestant, Entrant};
use crate::syntax::text::is_listed;
use crate::text;
use names::{BRANDS, FAMILIES, MAKERS, ORDINARY, TIERS};

pub const MASK: &str = "[name]";

/// The end of the text before a name that the author gives as its own.
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?i)\b(?:I am|I['’]m|my name is|call me|(?<weak>this is|as|it['’]s))[ *_`]+$")
});
/// The start of the text after such a name. `I am careful to` goes on in another way.
static NAME_ENDS: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^[*_`]*(?:[,.;:!)]|[ \t]*(?:[\r\n(—–]|$)| (?:and|by|from|here|speaking|I)\b)")
});
/// A line, maybe a comment, that signs the work.
static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"(?im)^[^\w\n]*(?:(?:co-authored-by|signed-off-by|author|signed|model|agent|assistant)[*_]*:|",
        r"(?:generated|written|answered|answer|response|fixed|fix|patch|authored) (?:by|from)\b|",
        r"generated with\b|(?<alone>(?:best |kind )?regards,\s*|[—–]|-- ))[ \t]*(?<names>.+)"
    ))
});
/// Names that no list has, where the words around them leave no doubt.
static SELF_DESCRIPTIONS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let name = r"[A-Z][\w-]*(?:\.\w+)*(?: [A-Z0-9][\w-]*(?:\.\w+)*){0,3}";
    let me = r"(?i:I am|I['’]m|as)";
    let kind = r"(?i:an? (?:[\w-]+ ){0,2}(?:AI|LLM|language model|assistant|chatbot)(?: model| assistant| agent)?)";
    let made = r"(?i:made|created|trained|developed|built|designed)";
    [
        format!(r"\b{me} (?<a>{name}), {kind}\b"),
        format!(r"\b{me} (?:{name}, )?{kind},? (?:(?:called|named) (?<a>{name}),? )?(?:{made} )?(?:by|from) (?<b>{name})"),
        format!(r"\b{me} {kind},? (?:called|named) (?<a>{name})"),
        format!(r"\b(?:I am|I['’]m) (?:{name}|an? (?:[\w-]+ )?model),? (?:{made} by|from) (?<a>{name})"),
        format!(r"\b(?:I was|I am|I['’]m) {made} by (?<a>{name})"),
        format!(r"\b(?i:my name is|my (?:makers?|creators?) (?:is|are|at)) (?<a>{name})"),
    ]
    .iter()
    .map(|pattern| text::pattern(pattern))
    .collect()
});
/// A library that an entry uses is part of what it is about.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?m)^\+?[ \t]*(?:import [^\n]+|from [\w.]+ import [^\n]+|use [\w:]+[^\n]*;)|require\([^)\n]+\)",
    )
});

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// It has other uses.
    Word,
    /// It is a model's where a version follows.
    Family,
    Name,
    /// A name that a version may follow.
    Brand,
}

pub struct Mask {
    /// In lower case, with nothing between their parts.
    names: BTreeMap<String, Kind>,
    /// The families of the lineup's own models.
    families: BTreeSet<String>,
}

/// A name in a text.
struct Mention<'a> {
    name: &'a str,
    /// With its version.
    place: Range<usize>,
    is_plainly_a_name: bool,
}

impl Mask {
    pub fn for_lineup<'a>(lineup: impl IntoIterator<Item = &'a Contestant>) -> Self {
        let lists = [(MAKERS, Kind::Word), (FAMILIES, Kind::Family), (BRANDS, Kind::Brand)];
        let listed =
            lists.iter().flat_map(|(list, kind)| list.split(' ').map(|it| (it.to_owned(), *kind)));
        let mut mask = Self { names: listed.collect(), families: BTreeSet::new() };
        for contestant in lineup {
            mask.learn(&contestant.name);
            let Entrant::Agent(settings) = &contestant.entrant else { continue };
            let bare = bare_name(&settings.model);
            let untagged = bare.split(':').next().unwrap_or_default().trim_end_matches("-free");
            let names = settings.model.split('/').chain([&*settings.agent, &bare, untagged]);
            names.for_each(|name| mask.learn(name));
            if let Some(family) = parts(&bare).first().map(|part| &bare[part.clone()]) {
                mask.names.entry(family.to_owned()).or_insert(Kind::Word);
                mask.families.extend(
                    (family.len() > 2 && !is_listed(ORDINARY, family)).then(|| family.to_owned()),
                );
            }
        }
        mask
    }

    fn learn(&mut self, written: &str) {
        let parts: Vec<String> =
            parts(written).into_iter().map(|it| written[it].to_lowercase()).collect();
        let name = parts.concat();
        let is_word = parts.iter().all(|part| is_listed(ORDINARY, part))
            || name.chars().count() < 3 && parts.len() == 1
            || !name.contains(char::is_alphabetic);
        if !name.is_empty() {
            self.names.entry(name).or_insert(if is_word { Kind::Word } else { Kind::Name });
        }
    }

    /// `subject` is text that the author was given: the brief, and the code that a patch keeps.
    pub fn apply(&self, entry: &str, subject: &str) -> String {
        let imports = IMPORT.find_iter(entry).map(|import| import.as_str());
        let given = imports.chain([subject]).flat_map(|text| self.mentions(text));
        let subjects: BTreeSet<&str> = given.map(|mention| mention.name).collect();
        let mentions = self.mentions(entry);

        let gives_away = |mention: &&Mention<'_>| {
            mention.is_plainly_a_name && !subjects.contains(mention.name)
                || is_introduced(entry, &mention.place)
        };
        let mut places: Vec<_> =
            mentions.iter().filter(gives_away).map(|it| it.place.clone()).collect();
        places.extend(signatures(entry, &mentions));
        for found in SELF_DESCRIPTIONS.iter().flat_map(|pattern| pattern.captures_iter(entry)) {
            let names = ["a", "b"].into_iter().filter_map(|group| found.name(group));
            places.extend(names.map(|name| name.range()));
        }
        places.sort_by_key(|place| place.start);

        let (mut masked, mut done) = (String::new(), 0);
        for place in places {
            // Two names in a row would tell how many words the author's has.
            let between = entry.get(done..place.start).unwrap_or_default();
            if !masked.ends_with(MASK) || !["", " ", "/", "-"].contains(&between) {
                masked.extend([between, MASK]);
            }
            done = done.max(place.end);
        }
        masked + &entry[done..]
    }

    fn mentions(&self, text: &str) -> Vec<Mention<'_>> {
        let parts = parts(text);
        let mut mentions = Vec::new();
        let mut at = 0;
        while at < parts.len() {
            let Some((name, kind, count)) = self.longest_name(text, &parts[at..]) else {
                at += 1;
                continue;
            };
            let rest = &parts[at + count - 1..];
            let is_ours = self.families.contains(name);
            let version = if is_ours || matches!(kind, Kind::Family | Kind::Brand) {
                version_length(text, rest)
            } else {
                0
            };
            let place = parts[at].start..rest[version].end;
            let written = &text[place.clone()];
            let is_capital = written.starts_with(char::is_uppercase);
            let has_version = version > 0 && (is_capital || !written.contains(' '));
            let is_plainly_a_name = match kind {
                Kind::Word => is_ours && (is_capital || has_version),
                Kind::Family => has_version || is_ours && is_capital,
                // `gives up` is not the contestant `gives-up`.
                Kind::Name | Kind::Brand => {
                    let bare = &text[place.start..rest[0].end];
                    is_capital
                        || !bare.contains(' ')
                        || bare.contains(|it: char| it.is_ascii_digit())
                }
            };
            mentions.push(Mention { name, place, is_plainly_a_name });
            at += count + version;
        }
        mentions
    }

    /// The name that these parts begin with, and how many of them it takes.
    fn longest_name(&self, text: &str, parts: &[Range<usize>]) -> Option<(&str, Kind, usize)> {
        let (mut joined, mut longest) = (String::new(), None);
        for (index, part) in parts.iter().enumerate() {
            if index > 0
                && !["", "-", "_", ".", " ", ":"].contains(&&text[parts[index - 1].end..part.start])
            {
                break;
            }
            joined.push_str(&text[part.clone()].to_lowercase());
            let next = self.names.range(joined.clone()..).next();
            let Some((name, kind)) = next.filter(|(name, _)| name.starts_with(&joined)) else {
                break;
            };
            // A short name turns up by chance inside hashes, and across words.
            let is_whole_word = !text[..parts[0].start].ends_with(char::is_alphanumeric)
                && !text[part.end..].starts_with(char::is_alphanumeric)
                && !text[parts[0].start..part.end].contains(' ');
            if *name == joined
                && (is_whole_word || name.len() > 4 || matches!(kind, Kind::Brand | Kind::Family))
            {
                longest = Some((name.as_str(), *kind, index + 1));
            }
        }
        longest
    }
}

/// The runs of letters and of digits in a text. `askClaude4` has three.
fn parts(text: &str) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut before = ' ';
    for (at, letter) in text.char_indices() {
        // Chinese is written with no space around a name.
        let is_same_run = before.is_alphanumeric()
            && before.is_numeric() == letter.is_numeric()
            && (before < '\u{2E80}') == (letter < '\u{2E80}')
            && !(before.is_lowercase() && letter.is_uppercase());
        match parts.last_mut().filter(|_| is_same_run) {
            _ if !letter.is_alphanumeric() => {}
            Some(part) => part.end = at + letter.len_utf8(),
            None => parts.push(at..at + letter.len_utf8()),
        }
        before = letter;
    }
    parts
}

/// How many of the parts after the first are its version, as in `Claude Opus 4.5` or `gpt-4o-mini`.
fn version_length(text: &str, parts: &[Range<usize>]) -> usize {
    let is_number =
        |part: &Range<usize>| text[part.clone()].starts_with(|it: char| it.is_ascii_digit());
    let goes_on = |&at: &usize| {
        let (before, part) = (&parts[at - 1], &parts[at]);
        let word = &text[part.clone()];
        let is_tier = is_listed(TIERS, &word.to_lowercase());
        let is_prefix = word.len() == 1
            && parts.get(at + 1).is_some_and(|it| it.start == part.end && is_number(it));
        match &text[before.end..part.start] {
            "" => is_number(part) || is_number(before) && word.len() == 1,
            "." => is_number(before) && is_number(part),
            "-" | "‑" | ":" => is_number(part) || is_tier || is_prefix,
            " " => {
                is_number(part) || (is_tier || is_prefix) && word.starts_with(char::is_uppercase)
            }
            _ => false,
        }
    };
    (1..parts.len()).take_while(goes_on).count()
}

fn is_introduced(entry: &str, place: &Range<usize>) -> bool {
    let before = &entry[entry.floor_char_boundary(place.start.saturating_sub(24))..place.start];
    let Some(found) = INTRODUCTION.captures(before) else { return false };
    let after = &entry[place.end..];
    // `This is wrong.` and `such as Claude,` introduce nobody.
    let opens_sentence = || {
        let earlier = before[..found.get(0).map_or(0, |it| it.start())].trim_end_matches(' ');
        !earlier.ends_with(char::is_alphanumeric) || earlier.to_lowercase().ends_with("speaking")
    };
    let is_capital = entry[place.start..].starts_with(char::is_uppercase);
    NAME_ENDS.is_match(after) && (found.name("weak").is_none() || is_capital && opens_sentence())
}

/// The whole of each signature that holds a name, since its address and its link tell as much.
fn signatures(entry: &str, mentions: &[Mention<'_>]) -> Vec<Range<usize>> {
    let signed = |found: regex::Captures<'_>| {
        let names = found.name("names")?;
        let place = names.start()..names.start() + names.as_str().trim_end().len();
        let mention = mentions.iter().find(|mention| place.contains(&mention.place.start))?;
        let has_words =
            |text: Option<&str>| text.is_some_and(|it| it.contains(char::is_alphanumeric));
        let (before, after) =
            (entry.get(place.start..mention.place.start), entry.get(mention.place.end..place.end));
        let is_alone = !has_words(after.and_then(|it| it.split([',', '(']).next()));
        let has_link = after.is_some_and(|it| it.contains(['@', '/']));
        match (has_words(before), is_alone || has_link) {
            (false, true) => Some(place),
            (false, false) if found.name("alone").is_none() && mention.is_plainly_a_name => {
                Some(mention.place.clone())
            }
            _ => None,
        }
    };
    SIGNATURE.captures_iter(entry).filter_map(signed).collect()
}

/// The lines of a patch that the base has too, and the paths of the files that it changes.
pub fn kept_by(patch: &str) -> String {
    let kept = patch.lines().filter(|line| line.starts_with([' ', '-', '@']));
    kept.collect::<Vec<_>>().join("\n")
}
