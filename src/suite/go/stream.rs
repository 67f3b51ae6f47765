//! Reads what the launcher kept of one package's test binary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::files;
use crate::record::Status;
use crate::syntax::text;

/// The `testing` package puts this before each of its own lines.
const MARK: char = '\u{16}';

static LOGGED: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^(\S+\.go:[0-9]+: |Error: )."));

#[derive(Default)]
pub struct Run {
    /// The package's folder, as the command saw it.
    pub folder: String,
    /// By their names at run time, as in `TestTotal/empty`.
    pub tests: BTreeMap<String, Outcome>,
    /// Set if the binary ended before it came to its tests, in an `init` or in `TestMain`.
    pub refusal: Option<Outcome>,
    pub is_complete: bool,
}

#[derive(Clone)]
pub struct Outcome {
    pub status: Status,
    pub reason: String,
}

pub fn text_of(file: &Path) -> String {
    String::from_utf8_lossy(&files::read_untrusted(file).unwrap_or_default()).into_owned()
}

impl Run {
    pub fn read(folder: &Path) -> Self {
        let mut run = Self { folder: text_of(&folder.join("folder")), ..Self::default() };
        let is_marked = !folder.join("unmarked").exists();
        for number in 1.. {
            let file = |ending: &str| folder.join(format!("{number}.{ending}"));
            let Some(output) = files::read_untrusted(&file("output")) else { break };
            let output = String::from_utf8_lossy(&output);
            let status = text_of(&file("status"));
            let status = status.trim();
            // `testing` makes this file as its tests begin, and fills it when they are over. What
            // is printed without it does not come from tests.
            let Some(log) = files::read_untrusted(&file("began")) else {
                run.is_complete = !status.is_empty();
                run.refusal = run.is_complete.then(|| refusal(&output, status));
                break;
            };
            let attempt = Attempt::read(&output, is_marked);
            run.is_complete = attempt.has_ended && !log.is_empty();
            let culprit = Some(text_of(&file("culprit"))).filter(|name| !name.is_empty());
            let culprit = culprit.or_else(|| attempt.current.map(str::to_owned));
            for (name, outcome) in &attempt.tests {
                run.record(name, outcome.clone());
            }
            if let Some(culprit) = culprit.filter(|_| !run.is_complete) {
                let reason = match (attempt.panic, status) {
                    (Some(panic), _) => panic.to_owned(),
                    (None, "") => "the test run was stopped while it ran".to_owned(),
                    (None, status) => format!("the test binary exited with {status} while it ran"),
                };
                let ends = culprit.match_indices('/').map(|(end, _)| end).chain([culprit.len()]);
                for end in ends {
                    let outcome = Outcome { status: Status::Failed, reason: reason.clone() };
                    run.tests.insert(culprit[..end].to_owned(), outcome);
                }
            }
        }
        run
    }

    /// A test that is reported more than once keeps its worst result.
    fn record(&mut self, name: &str, outcome: Outcome) {
        if self.tests.get(name).is_none_or(|earlier| is_worse(outcome.status, earlier.status)) {
            self.tests.insert(name.to_owned(), outcome);
        }
    }
}

fn is_worse(status: Status, earlier: Status) -> bool {
    let order = [Status::Unreported, Status::Passed, Status::Skipped, Status::Failed];
    let place = |status| order.iter().position(|it| *it == status);
    place(status) > place(earlier)
}

fn refusal(output: &str, status: &str) -> Outcome {
    let mut lines = output.lines().filter(|line| !line.trim().is_empty());
    let words =
        lines.clone().find(|line| line.starts_with("panic: ")).or_else(|| lines.next_back());
    let words = words.map(|line| format!(": {line}")).unwrap_or_default();
    Outcome {
        status: if status == "0" { Status::Skipped } else { Status::LoadError },
        reason: format!("the test binary exited with {status} before its tests{words}"),
    }
}

/// The output of one process.
#[derive(Default)]
struct Attempt<'a> {
    tests: BTreeMap<&'a str, Outcome>,
    /// The test that was last heard of.
    current: Option<&'a str>,
    /// Top-level tests that have started, and have neither ended nor paused.
    running: BTreeSet<&'a str>,
    last_words: BTreeMap<&'a str, &'a str>,
    panic: Option<&'a str>,
    has_ended: bool,
}

impl<'a> Attempt<'a> {
    fn read(output: &'a str, is_marked: bool) -> Self {
        let mut attempt = Self::default();
        for line in output.lines() {
            // A test's last words need not end their line.
            let mut parts = line.split(MARK);
            let printed = parts.next().unwrap_or_default();
            attempt.note(printed);
            for part in parts.chain((!is_marked).then_some(printed)) {
                attempt.follow(part.trim());
            }
        }
        attempt
    }

    fn note(&mut self, line: &'a str) {
        if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            self.panic.get_or_insert(line);
        } else if let Some(test) = self.current.filter(|_| LOGGED.is_match(line.trim())) {
            self.last_words.insert(test, line.trim());
        }
    }

    fn follow(&mut self, line: &'a str) {
        let mut words = line.split_whitespace();
        let (sign, verb, name) = (words.next(), words.next(), words.next().unwrap_or_default());
        let status = match (sign, verb) {
            (Some("PASS" | "FAIL"), None) => {
                self.has_ended = true;
                return;
            }
            (Some("==="), Some(verb)) if !name.is_empty() => return self.update(verb, name),
            (Some("---"), Some("PASS:")) => Status::Passed,
            (Some("---"), Some("SKIP:")) => Status::Skipped,
            (Some("---"), Some("FAIL:")) => Status::Failed,
            _ => return,
        };
        self.running.remove(name);
        if let Some(outcome) = self.tests.get_mut(name).filter(|it| is_worse(status, it.status)) {
            let words = self.last_words.get(name).filter(|_| status != Status::Passed);
            let words = words.map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "));
            *outcome = Outcome { status, reason: words.unwrap_or_default() };
        }
    }

    fn update(&mut self, verb: &str, name: &'a str) {
        let is_top_level = !name.contains('/');
        match verb {
            // Tests start one at a time, so this line was printed by the one that is running.
            "RUN" if is_top_level && !self.running.is_empty() => return,
            "RUN" => {
                let blank = Outcome { status: Status::Unreported, reason: String::new() };
                self.tests.entry(name).or_insert(blank);
                self.running.extend(is_top_level.then_some(name));
                self.has_ended = false;
            }
            "PAUSE" => drop(self.running.remove(name)),
            _ => {}
        }
        if self.tests.contains_key(name) {
            self.current = Some(name);
        }
    }
}
