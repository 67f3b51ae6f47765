//! Adds one file's tests and helpers to another version of that file, and alters nothing in it.

use std::collections::BTreeMap;

use super::document::{Document, Item, Kind};
use super::imports;
use super::pruning::is_import;
use crate::syntax::text;

/// Where both have a helper of one name, the host's stays.
pub fn merged(host: &Document<'_>, donor: &Document<'_>) -> String {
    let mut merger = Merger { host, donor, insertions: BTreeMap::new() };
    merger.merge(&host.items, &donor.items);
    let line_end =
        if host.lines.first().is_some_and(|it| it.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let mut text = String::new();
    for at in 0..=host.lines.len() {
        if let Some(insertion) = merger.insertions.get(&at) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push_str(line_end);
            }
            text.extend(insertion.lines().flat_map(|line| [line, line_end]));
        }
        text.extend(host.lines.get(at).copied());
    }
    text
}

struct Merger<'a> {
    host: &'a Document<'a>,
    donor: &'a Document<'a>,
    /// By the host's line that they go before.
    insertions: BTreeMap<usize, String>,
}

impl Merger<'_> {
    fn merge(&mut self, hosts: &[Item], items: &[Item]) {
        let (host, donor) = (self.host, self.donor);
        let head = |document: &Document<'_>, item: &Item| squeezed(document.lines[item.head]);
        // Nothing after a script's entry point would run.
        let before_main = hosts.iter().take_while(|it| !head(host, it).starts_with("if__name__"));
        let end = before_main.last().map_or(0, |last| last.lines.end);
        for item in items {
            let is_twin = |other: &&Item| {
                head(host, other) == head(donor, item)
                    || item.name.is_some() && other.name == item.name
            };
            let group = hosts.iter().filter(is_twin).find(|twin| !twin.members().is_empty());
            match (&item.kind, group) {
                (Kind::Code | Kind::Comment, _) => {}
                (Kind::Group(members), Some(group)) => self.merge(group.members(), members),
                (Kind::Other, _) if is_import(donor, item) => self.import(hosts, item),
                (Kind::Other, _) if hosts.iter().any(|other| is_twin(&other)) => {}
                _ => {
                    let above = donor.lines[..item.lines.start].iter().rev();
                    let gap = above.take_while(|line| line.trim().is_empty()).count().max(1);
                    self.insert(end, &format!("{}{}", "\n".repeat(gap), donor.text(item)));
                }
            }
        }
    }

    /// Most languages refuse a name that is imported twice.
    fn import(&mut self, hosts: &[Item], item: &Item) {
        let host = self.host;
        let is_opening = |it: &&Item| {
            imports::is_import(&host.statement(it)) || host.statement(it).starts_with("package ")
        };
        let present: Vec<String> =
            hosts.iter().filter(is_opening).map(|it| host.statement(it)).collect();
        let statement = self.donor.statement(item);
        let is_new = |name: &str| {
            let gives_it = |it: &String| imports::keeping(it, &|other| other != name) != *it;
            !present.iter().any(|it| text::mentions(it, name) && gives_it(it))
        };
        let kept = imports::keeping(&statement, &is_new);
        if !kept.is_empty() && !present.iter().any(|it| squeezed(it) == squeezed(&statement)) {
            let first = hosts.iter().find(|it| !matches!(it.kind, Kind::Comment));
            let place = hosts.iter().rfind(is_opening).map(|last| last.lines.end);
            let attributes = self.donor.lines[item.lines.start..item.head].concat();
            self.insert(
                place.or(first.map(|it| it.lines.start)).unwrap_or(0),
                &(attributes + &kept),
            );
        }
    }

    fn insert(&mut self, line: usize, text: &str) {
        self.insertions.entry(line).or_default().extend([text.trim_end(), "\n"]);
    }
}

pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
