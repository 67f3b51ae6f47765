//! The fenced blocks in a model's reply, and the file that each says it is for.

use std::ops::Range;

/// Files in which a fence is ordinary content.
const DOCUMENTS: &[&str] = &[".md", ".mdx", ".markdown", ".rst", ".txt"];
/// Files that have no dot or slash to tell their names from words.
const BARE_NAMES: &[&str] = &[
    "Makefile",
    "Dockerfile",
    "Gemfile",
    "Rakefile",
    "justfile",
    "LICENSE",
    "README",
    "CHANGELOG",
];
const LABELS: &[&str] = &[
    "file", "filename", "filepath", "path", "name", "new", "updated", "modified", "fixed", "full",
    "complete", "whole", "create", "created", "update", "title", "diff", "for", "content",
    "contents",
];
pub const SEARCH: &str = "<<<<<<< SEARCH";

pub struct Block {
    /// The first word after the opening fence.
    pub language: String,
    /// The path that the fence or the line above it gives, and does nothing else but give.
    pub title: Option<String>,
    /// The paths in the sentence above it.
    pub mentioned: Vec<String>,
    pub content: String,
    /// Its lines in the reply, with those of its fences and its title.
    lines: Range<usize>,
}

impl Block {
    pub fn is_diff(&self) -> bool {
        let is_patch_file = self
            .title
            .as_ref()
            .is_some_and(|it| [".patch", ".diff"].iter().any(|end| it.ends_with(end)));
        let starts = ["diff --git ", "--- a/", "--- /dev/null", "@@ -", "*** Begin Patch"];
        let is_marked = ["diff", "patch", "udiff"].contains(&self.language.as_str());
        let content = self.content.trim_start();
        let has_header = content.starts_with("--- ") && content.contains("\n+++ ");
        !is_patch_file
            && (is_marked || has_header || starts.iter().any(|start| content.starts_with(start)))
    }
}

struct Fence<'a> {
    indent: usize,
    mark: &'a str,
    info: &'a str,
}

fn fence(line: &str) -> Option<Fence<'_>> {
    let text = line.trim_start();
    let sign = text.chars().next().filter(|sign| ['`', '~'].contains(sign))?;
    let (mark, info) = text.split_at(text.len() - text.trim_start_matches(sign).len());
    (mark.len() >= 3 && !info.contains('`')).then(|| Fence {
        indent: line.len() - text.len(),
        mark,
        info: info.trim(),
    })
}

pub fn read(reply: &str) -> Vec<Block> {
    let lines: Vec<&str> = reply.lines().collect();
    let mut blocks: Vec<Block> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let Some(opening) = fence(lines[at]) else {
            at += 1;
            continue;
        };
        let prose = blocks.last().map_or(0, |block| block.lines.end)..at;
        let above = prose.rev().find(|&line| !lines[line].trim().is_empty());
        let heading = above.and_then(|line| title_in(lines[line]));
        let start = above.filter(|_| heading.is_some()).unwrap_or(at);
        let title =
            words(opening.info).into_iter().find(|word| is_path(word)).map(plain_path).or(heading);
        let is_document =
            title.as_ref().is_some_and(|it| DOCUMENTS.iter().any(|end| it.ends_with(end)));

        let rest = &lines[at + 1..];
        let body = &rest[..length(&opening, rest, is_document)];
        let unindented = |line: &&str| {
            let margin =
                line.bytes().take(opening.indent).take_while(u8::is_ascii_whitespace).count();
            format!("{}\n", &line[margin..])
        };
        let content: Vec<String> = body.iter().map(unindented).collect();
        at = lines.len().min(at + body.len() + 2);
        let sentence = above.map(|line| words(lines[line])).unwrap_or_default();
        blocks.push(Block {
            language: words(opening.info)
                .first()
                .map(|word| word.to_lowercase())
                .unwrap_or_default(),
            title,
            mentioned: sentence.into_iter().filter(|word| is_path(word)).map(plain_path).collect(),
            content: content.concat(),
            lines: start..at,
        });
    }
    blocks
}

/// How many lines come before the closing fence. Models nest fences of one length, which Markdown
/// does not allow, so a fence that looks like an opening is taken as one.
fn length(opening: &Fence<'_>, lines: &[&str], is_document: bool) -> usize {
    let counts = |it: &Fence<'_>| it.indent <= opening.indent && it.mark.starts_with(opening.mark);
    let fences: Vec<_> = lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((at, fence(line).filter(counts)?)))
        .collect();
    let mut is_nested = false;
    for (index, (at, fence)) in fences.iter().enumerate() {
        let next = lines.get(at + 1).copied().unwrap_or_default();
        let leads_to_text =
            !next.trim().is_empty() && title_in(next).is_none() && self::fence(next).is_none();
        let can_both_close = fences.len() > index + 2;
        if is_nested {
            is_nested = false;
        } else if !fence.info.is_empty() || is_document && leads_to_text && can_both_close {
            is_nested = true;
        } else {
            return *at;
        }
    }
    fences.last().map_or(lines.len(), |(at, _)| *at)
}

/// The path on a line such as `### 2. Updated file: **src/a.py**`, which says nothing more.
pub fn title_in(line: &str) -> Option<String> {
    // A remark in brackets does not make it a sentence.
    let line = line.split_once(" (").map_or(line, |(before, _)| before);
    let is_filler = |word: &&str| {
        LABELS.contains(&word.to_lowercase().as_str()) || !word.contains(char::is_alphabetic)
    };
    match words(line).into_iter().filter(|word| !is_filler(word)).collect::<Vec<_>>()[..] {
        [word] if is_path(word) => Some(plain_path(word)),
        _ => None,
    }
}

fn words(line: &str) -> Vec<&str> {
    let words =
        line.split(|letter: char| letter.is_whitespace() || "`*\"':,=#<>{}".contains(letter));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty()).collect()
}

fn is_path(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or_default();
    let is_ending =
        |end: &str| end.starts_with(char::is_alphabetic) && end.chars().all(char::is_alphanumeric);
    let has_ending = name.rsplit_once('.').is_some_and(|(_, end)| is_ending(end));
    let is_below = word.contains('/')
        && !word.starts_with(['/', '!'])
        && name.starts_with(char::is_alphanumeric);
    (has_ending || is_below || BARE_NAMES.contains(&name))
        && !word.starts_with("//")
        && !name.contains(['(', ')', ';'])
}

fn plain_path(word: &str) -> String {
    word.trim_start_matches("./").to_owned()
}

/// What a reply says in words. Its edits would name every test that they touch, mentioned or not.
pub fn without_edits(reply: &str) -> String {
    const LONGEST_SNIPPET: usize = 10;
    let is_edit = |block: &Block| {
        block.content.lines().count() > LONGEST_SNIPPET
            || block.title.is_some()
            || !block.mentioned.is_empty()
            || block.is_diff()
            || block.content.contains(SEARCH)
    };
    let edits: Vec<_> = read(reply).into_iter().filter(is_edit).collect();
    let is_kept = |at: &usize| !edits.iter().any(|edit| edit.lines.contains(at));
    let mut kept: Vec<_> =
        reply.lines().enumerate().filter(|(at, _)| is_kept(at)).map(|(_, line)| line).collect();
    kept.dedup_by(|line, before| line.is_empty() && before.is_empty());
    kept.join("\n").trim().to_owned()
}
