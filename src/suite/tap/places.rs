//! Finds the file of each test in a TAP stream, which names none, by looking for its title.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::stream::Point;
use super::{UNTITLED, progress};
use crate::record::{Status, TestId};
use crate::suite::node::entries::{Entry, Progress, Shape};
use crate::suite::node::sources::{self, Written};
use crate::{files, syntax, text};

const TEST_WORDS: &str = "t test tests spec specs bats";
const LARGEST_FILE: u64 = 1 << 20;

/// A file that may hold tests.
struct Candidate {
    path: String,
    text: String,
    /// The titles of each test, where syntax can read them.
    written: OnceLock<Vec<Vec<String>>>,
}

impl Candidate {
    /// Only streams with headings need this, and a large repository takes seconds to parse.
    fn written(&self) -> &[Vec<String>] {
        self.written.get_or_init(|| Written::new(&self.path, &self.text).tests)
    }
}

pub struct Places {
    /// Sorted by path, which is the order in which a pattern of the shell lists them.
    candidates: Vec<Candidate>,
    /// The candidate that the last test was found in.
    current: usize,
    /// The titles that have been found in each candidate.
    taken: BTreeSet<(usize, Vec<String>)>,
}

impl Places {
    pub fn new(workspace: &Path) -> Self {
        let is_ours = |path: &Path, _| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with('.') && !["node_modules", "target", "vendor"].contains(&&*name)
        };
        let candidate = |(path, metadata): (PathBuf, Metadata)| {
            let name = path.to_string_lossy().into_owned();
            let is_candidate = metadata.is_file()
                && metadata.len() <= LARGEST_FILE
                && syntax::text::name_parts(&name)
                    .iter()
                    .any(|word| syntax::text::is_listed(TEST_WORDS, word));
            let bytes = is_candidate.then(|| files::read_untrusted(&workspace.join(path)))??;
            Some(Candidate { path: name, text: text::from_bytes(bytes), written: OnceLock::new() })
        };
        let all = files::walk(workspace, is_ours).unwrap_or_default();
        let candidates = all.into_par_iter().filter_map(candidate).collect();
        Self { candidates, current: 0, taken: BTreeSet::new() }
    }

    /// Gives each entry its file: the one that the harness names, or else the one with its title.
    pub fn assign(&mut self, entries: &mut [Entry], named: Option<&str>) {
        let named = named.and_then(|name| self.file_named(name));
        let mut found: Vec<Option<String>> = Vec::new();
        let mut files = BTreeMap::new();
        for entry in entries.iter_mut() {
            let outermost = entry.titles[0].clone();
            // node-tap makes each file a subtest.
            if let Some(file) = self.file_named(&outermost).filter(|_| named.is_none()) {
                if entry.shape == Shape::Parent || entry.titles.len() > 1 {
                    entry.titles.remove(0);
                } else {
                    UNTITLED.clone_into(&mut entry.titles[0]);
                }
                found.push(Some(file));
                continue;
            }
            if entry.titles.len() == 1 {
                files.insert(outermost.clone(), named.clone().or_else(|| self.find(&outermost)));
            }
            found.push(files.get(&outermost).cloned().flatten());
        }
        // A computed title is in no file, and is likeliest to share one with its neighbour.
        let only = (self.candidates.len() == 1).then(|| self.candidates[0].path.clone());
        let mut last = found.iter().flatten().next().cloned().or(only).unwrap_or_default();
        for (entry, file) in entries.iter_mut().zip(found) {
            last = file.unwrap_or(last);
            entry.file.clone_from(&last);
        }
    }

    /// The tests of a stream in which a comment names each one. Any other comment looks the same,
    /// so once one is known to be written as a test, only those that are count.
    pub fn of_headings(&mut self, points: &[Point]) -> Vec<Entry> {
        let mut comments = points.iter().flat_map(|point| &point.comments);
        let knows_titles = comments.any(|it| self.matches(&TestId::part(it)).next().is_some());
        let mut entries: Vec<Entry> = Vec::new();
        let mut starts = Vec::new();
        for (at, point) in points.iter().enumerate() {
            for (place, comment) in point.comments.iter().enumerate() {
                let waived = comment.strip_prefix("SKIP ").or(comment.strip_prefix("TODO "));
                let found = self.find_written(waived.unwrap_or(comment), waived.is_some());
                let is_last = place + 1 == point.comments.len();
                if found.is_none() && !(is_last && (!knows_titles || entries.is_empty())) {
                    continue;
                }
                let title = vec![TestId::part(waived.unwrap_or(comment))];
                let (file, titles) =
                    found.unwrap_or_else(|| (self.find(&title[0]).unwrap_or_default(), title));
                let progress =
                    if waived.is_some() { Progress::Declined } else { Progress::Waiting };
                entries.push(Entry { file, titles, shape: Shape::Test, progress });
                starts.push(at);
            }
        }
        starts.push(points.len());
        for (entry, span) in entries.iter_mut().zip(starts.windows(2)) {
            let outcome = progress(&points[span[0]..span[1]]);
            if entry.progress == Progress::Waiting
                || matches!(outcome, Progress::Ended(Status::Failed, _))
            {
                entry.progress = outcome;
            }
        }
        entries
    }

    fn file_named(&self, name: &str) -> Option<String> {
        let name = name.trim_start_matches("./");
        let paths = || self.candidates.iter().map(|it| &it.path);
        let is_file_name = name.contains('.');
        let below = || paths().find(|it| is_file_name && it.ends_with(&format!("/{name}")));
        paths().find(|path| *path == name).or_else(below).cloned()
    }

    /// Each place where a test or a suite is written with this title, and the titles down to it.
    fn matches<'a>(&'a self, title: &'a str) -> impl Iterator<Item = (usize, &'a [String])> {
        self.candidates.iter().enumerate().flat_map(move |(at, candidate)| {
            let paths =
                candidate.written().iter().flat_map(|it| (1..=it.len()).map(|end| &it[..end]));
            paths.filter(move |it| sources::fits(&it[it.len() - 1], title)).map(move |it| (at, it))
        })
    }

    /// A skipped test's title may be followed by the reason.
    fn find_written(&mut self, heading: &str, may_go_on: bool) -> Option<(String, Vec<String>)> {
        let cuts = heading.rmatch_indices(' ').map(|(at, _)| at).filter(|_| may_go_on);
        let titles =
            std::iter::once(heading.len()).chain(cuts).map(|at| TestId::part(&heading[..at]));
        let (at, titles) = titles.into_iter().find_map(|title| {
            let options = self.matches(&title).map(|(at, written)| {
                let (name, groups) = written.split_last().unwrap_or((&title, &[]));
                (*name != title, at, [groups, std::slice::from_ref(&title)].concat())
            });
            let best =
                options.min_by_key(|(is_loose, at, titles)| (*is_loose, self.rank(*at, titles)));
            best.map(|(_, at, titles)| (at, titles))
        })?;
        Some((self.take(at, titles.clone()), titles))
    }

    /// The file that has this title, best of all in quotes.
    fn find(&mut self, title: &str) -> Option<String> {
        let plain = title.trim_end().replace(r"\[", "[").replace(r":\:", "::");
        let quoted = ['"', '\'', '`'].map(|quote| format!("{quote}{plain}{quote}"));
        let titles = vec![title.to_owned()];
        let options = self.candidates.iter().enumerate().filter(|(_, it)| it.text.contains(&plain));
        let (at, _) = options.min_by_key(|(at, candidate)| {
            (!quoted.iter().any(|it| candidate.text.contains(it)), self.rank(*at, &titles))
        })?;
        Some(self.take(at, titles))
    }

    /// Files run one after the other, so a title that two of them have goes to each in turn.
    fn rank(&self, at: usize, titles: &[String]) -> (bool, bool, usize) {
        (self.taken.contains(&(at, titles.to_vec())), at < self.current, at)
    }

    fn take(&mut self, at: usize, titles: Vec<String>) -> String {
        self.current = at;
        self.taken.insert((at, titles));
        self.candidates[at].path.clone()
    }
}
