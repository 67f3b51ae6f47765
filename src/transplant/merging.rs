//! Adds one file's tests and helpers to another version of that file, and alters nothing in it.

use std::cmp::Reverse;

use super::document::{Document, Item, Kind};
use super::imports;
use super::pruning::is_import;
use crate::syntax::text;

/// Where both have a helper of one name, the host's stays.
pub fn merged(host: &Document<'_>, donor: &Document<'_>) -> String {
    let mut merger = Merger { host, donor, insertions: Vec::new() };
    merger.merge(&host.items, &donor.items, 0);
    // Where a class ends the file, its new members come before what is new to the file.
    merger.insertions.sort_by_key(|insertion| (insertion.line, Reverse(insertion.depth)));
    let has_crlf = host.lines.first().is_some_and(|line| line.ends_with("\r\n"));
    let line_end = if has_crlf { "\r\n" } else { "\n" };
    let mut text = String::new();
    for at in 0..=host.lines.len() {
        for insertion in merger.insertions.iter().filter(|insertion| insertion.line == at) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push_str(line_end);
            }
            text.extend(insertion.text.lines().flat_map(|line| [line, line_end]));
        }
        text.extend(host.lines.get(at).copied());
    }
    text
}

struct Merger<'a> {
    host: &'a Document<'a>,
    donor: &'a Document<'a>,
    insertions: Vec<Insertion>,
}

struct Insertion {
    /// The host's line that it goes before.
    line: usize,
    depth: usize,
    text: String,
}

impl Merger<'_> {
    fn merge(&mut self, hosts: &[Item], items: &[Item], depth: usize) {
        let (host, donor) = (self.host, self.donor);
        let head = |document: &Document<'_>, item: &Item| squeezed(document.lines[item.head]);
        // Nothing after a script's entry point would run.
        let before_main = hosts.iter().take_while(|it| !head(host, it).starts_with("if__name__"));
        let end = before_main.last().map_or(0, |last| last.lines.end);
        let first_test = hosts.iter().find(|it| matches!(it.kind, Kind::Test(_) | Kind::Group(_)));
        for item in items {
            let is_twin = |other: &&Item| {
                head(host, other) == head(donor, item)
                    || item.name.is_some() && other.name == item.name
            };
            let group = hosts.iter().filter(is_twin).find(|twin| !twin.members().is_empty());
            let above = donor.lines[..item.lines.start].iter().rev();
            let gap = "\n".repeat(above.take_while(|line| line.trim().is_empty()).count().max(1));
            let text = format!("{}\n", donor.text(item).trim_end());
            let insertion = match (&item.kind, group, first_test) {
                (Kind::Code | Kind::Comment, ..) => None,
                (Kind::Group(members), Some(group), _) => {
                    self.merge(group.members(), members, depth + 1);
                    None
                }
                (Kind::Other, ..) if is_import(donor, item) => self.import(hosts, item),
                (Kind::Other, ..) if hosts.iter().any(|other| is_twin(&other)) => None,
                // A decorator or a suite's body may use a helper as soon as it is read.
                (Kind::Other, _, Some(test)) => Some((test.lines.start, text + &gap)),
                _ => Some((end, gap + &text)),
            };
            self.insertions.extend(insertion.map(|(line, text)| Insertion { line, depth, text }));
        }
    }

    /// Only the names that are new, as most languages refuse one that is imported twice.
    fn import(&self, hosts: &[Item], item: &Item) -> Option<(usize, String)> {
        let host = self.host;
        let is_opening = |item: &&Item| {
            let statement = host.statement(item);
            imports::is_import(&statement) || statement.starts_with("package ")
        };
        let present: Vec<_> =
            hosts.iter().filter(is_opening).map(|it| host.statement(it)).collect();
        let statement = self.donor.statement(item);
        let is_new = |name: &str| {
            let gives_it = |it: &String| imports::keeping(it, &|other| other != name) != *it;
            !present.iter().any(|it| text::mentions(it, name) && gives_it(it))
        };
        let kept = imports::keeping(&statement, &is_new);
        if kept.is_empty() || present.iter().any(|it| squeezed(it) == squeezed(&statement)) {
            return None;
        }
        let first = hosts.iter().find(|it| !matches!(it.kind, Kind::Comment));
        let place = hosts.iter().rfind(is_opening).map(|last| last.lines.end);
        let attributes = self.donor.lines[item.lines.start..item.head].concat();
        Some((place.or(first.map(|it| it.lines.start)).unwrap_or(0), attributes + &kept))
    }
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
