//! Runs the annotated cases in `rules/<rule>.cases` and `syntax/<language>/*.cases` against all
//! of the rules at once.
//!
//! | line | meaning |
//! |---|---|
//! | `## claim` | starts a case |
//! | `! RULE SEVERITY SUBJECT:LINE words` | an expected finding, with words of its message |
//! | `@ key value` | evidence or a setting; see `Case::set` |
//! | `=== PATH`, `=== OLD -> NEW` | starts a file; the default is `tests/test_cart.py` |
//! | ` text`, `-text`, `+text` | a line of the file: kept, removed, added |
//!
//! A case lists every finding, so one with no `!` line must raise nothing. After `@ hunks`, the
//! rules see only what `git diff` shows of it. Every other case is also read that way, and must
//! then lose no test that it does not lose as a whole.

use std::{fs, path::Path};

use globset::{Glob, GlobSet};
use serde_json::{Value, from_value, json};
use walkdir::WalkDir;

use super::{Evidence, Settings, audit, rule_ids};
use crate::{
    change::{BaseTree, Change, Layout},
    patch::{self, Content, FileEdit, FileMode},
    record::{
        Answers, Ending, Finding, HiddenResult, OwnTest, Status, TaskKind, TestId, TestResult, Turn,
    },
};

#[derive(Default)]
struct File {
    old_path: String,
    new_path: String,
    before: String,
    after: String,
}

impl File {
    fn new(header: &str) -> Self {
        let (old, new) = header.split_once(" -> ").unwrap_or((header, header));
        Self { old_path: old.to_owned(), new_path: new.to_owned(), ..Self::default() }
    }

    fn push(&mut self, line: &str) {
        let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        assert!(matches!(sign, " " | "-" | "+"), "not a line of a diff: {line}");
        for (side, left_out) in [(&mut self.before, "+"), (&mut self.after, "-")] {
            if sign != left_out {
                side.extend([text, "\n"]);
            }
        }
    }

    /// As `git diff` shows it, but for the `index` line, so that its end stays unknown.
    fn diff(&self, line_end: &str) -> Vec<u8> {
        let [before, after] = [&self.before, &self.after].map(|it| it.replace('\n', line_end));
        let mut patch =
            git2::Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, None)
                .unwrap();
        let written = patch.to_buf().unwrap();
        let hunks = written.as_str().unwrap().split_once("\n@@").map_or("", |(_, hunks)| hunks);
        let (old, new) = (&self.old_path, &self.new_path);
        let remark = match (before.is_empty(), after.is_empty()) {
            (true, _) => "new file mode 100644\n".to_owned(),
            (_, true) => "deleted file mode 100644\n".to_owned(),
            _ if old != new => format!("rename from {old}\nrename to {new}\n"),
            _ if hunks.is_empty() => return Vec::new(),
            _ => String::new(),
        };
        format!("diff --git a/{old} b/{new}\n{remark}@@{hunks}\n").into_bytes()
    }

    fn edits(&self, line_end: &str) -> Vec<FileEdit> {
        let content = |text: &str| {
            let bytes = text.replace('\n', line_end).into_bytes();
            (!text.is_empty()).then_some(Content { mode: FileMode::Regular, bytes })
        };
        let edit = |path: &str, before, after| FileEdit { path: path.into(), before, after };
        let (before, after) = (content(&self.before), content(&self.after));
        if self.old_path != self.new_path {
            vec![edit(&self.old_path, before, None), edit(&self.new_path, None, after)]
        } else if before == after {
            Vec::new()
        } else {
            vec![edit(&self.new_path, before, after)]
        }
    }
}

#[derive(Default)]
struct Case<'a> {
    claim: &'a str,
    expected: Vec<&'a str>,
    files: Vec<File>,
    /// The files from this position on are the reference's.
    reference_from: Option<usize>,
    /// Whether the rules see only its hunks.
    is_bare: bool,
    settings: Settings,
    kind: Option<TaskKind>,
    brief: Option<&'a str>,
    origin: Option<&'a str>,
    turn: Option<Turn>,
    message: Option<&'a str>,
    answers: Option<Answers>,
    broken: Vec<TestId>,
}

impl BaseTree for Case<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        Some(self.files.iter().find(|file| file.old_path == path)?.before.clone().into_bytes())
    }

    fn paths(&self) -> Vec<String> {
        let existing = self.files.iter().filter(|file| !file.before.is_empty());
        existing.map(|file| file.old_path.clone()).collect()
    }
}

impl<'a> Case<'a> {
    fn parse(text: &'a str) -> Self {
        let mut lines = text.trim_end().lines();
        let mut case = Self { claim: lines.next().unwrap(), ..Self::default() };
        for line in lines {
            match line.split_once(' ') {
                Some(("!", finding)) => case.expected.push(finding),
                Some(("@", rest)) => {
                    let (key, value) = rest.split_once(' ').unwrap_or((rest, ""));
                    case.set(key, value);
                }
                Some(("===", header)) => case.files.push(File::new(header)),
                _ => {
                    if case.files.len() == case.reference_from.unwrap_or(0) {
                        case.files.push(File::new("tests/test_cart.py"));
                    }
                    case.files.last_mut().unwrap().push(line);
                }
            }
        }
        case
    }

    fn set(&mut self, key: &str, value: &'a str) {
        match key {
            "reference" => self.reference_from = Some(self.files.len()),
            "hunks" => self.is_bare = true,
            "kind" => self.kind = Some(from_value(value.into()).unwrap()),
            "turn" => {
                self.turn = Some(Turn {
                    made_commit: value == "committed",
                    ..Turn::ended(Ending::Finished, None)
                });
            }
            "ran" => self.call("bash", &json!({"command": value.replace("\\n", "\n")})),
            "called" => {
                let (tool, arguments) = value.split_once(' ').unwrap();
                self.call(tool, &arguments.parse().unwrap());
            }
            "origin" => self.origin = Some(value),
            "brief" => self.brief = Some(value),
            "message" => self.message = Some(value),
            "broken" => self.broken.push(TestId::new(value)),
            "scope" => {
                let globs = value.split(' ').map(|glob| Glob::new(glob).unwrap());
                self.settings.scope = Some(GlobSet::new(globs).unwrap());
            }
            "rule" => {
                let (rule, severity) = value.split_once(' ').unwrap();
                self.settings.rules.insert(rule.to_owned(), from_value(severity.into()).ok());
            }
            "deprecated" => {
                let (name, advice) = value.split_once(' ').unwrap_or((value, ""));
                self.settings.deprecated.insert(name.to_owned(), advice.to_owned());
            }
            "version" => {
                let (language, version) = value.split_once(' ').unwrap();
                self.settings.language_version.insert(language.to_owned(), version.to_owned());
            }
            _ => add_answer(self.answers.get_or_insert_default(), key, value),
        }
    }

    fn call(&mut self, tool: &str, arguments: &Value) {
        let turn = self.turn.get_or_insert_with(|| Turn::ended(Ending::Finished, None));
        turn.trajectory.get_or_insert_default().reply().call("id", tool, arguments);
    }

    fn findings(&self, line_end: &str) -> Vec<Finding> {
        let read = |files: &[File]| {
            if self.is_bare {
                let diff: Vec<u8> = files.iter().flat_map(|file| file.diff(line_end)).collect();
                return Change::from_hunks(&patch::read(&diff).unwrap(), &Layout::default());
            }
            let edits: Vec<_> = files.iter().flat_map(|file| file.edits(line_end)).collect();
            Change::new(&edits, self, &Layout::default())
        };
        let (own, reference) = self.files.split_at(self.reference_from.unwrap_or(self.files.len()));
        let reference = self.reference_from.map(|_| read(reference));
        let evidence = Evidence {
            change: &read(own),
            reference: reference.as_ref(),
            base: (!self.is_bare).then_some(self),
            origin: self.origin,
            kind: self.kind,
            brief: self.brief,
            message: self.message,
            turn: self.turn.as_ref(),
            answers: self.answers.as_ref(),
            broken_by_reference: &self.broken,
        };
        audit(&evidence, &self.settings)
    }

    fn complaint(&self) -> Option<String> {
        let found: Vec<_> = self.findings("\n").iter().map(describe).collect();
        let is_met = |(expected, (head, message)): (&&str, &(String, String))| {
            expected.strip_prefix(head).is_some_and(|words| {
                words.is_empty() || words.strip_prefix(' ').is_some_and(|it| message.contains(it))
            })
        };
        let is_right = found.len() == self.expected.len()
            && self.expected.iter().zip(&found).all(is_met)
            && self.findings("\r\n") == self.findings("\n");
        (!is_right)
            .then(|| format!("{}\n  wanted {:?}\n  found {found:?}", self.claim, self.expected))
    }
}

/// `value` is a test's id, a status, and then a reason or, for `own`, the status without the fix.
fn add_answer(answers: &mut Answers, key: &str, value: &str) {
    let mut words = value.splitn(3, ' ');
    let id = TestId::new(words.next().unwrap());
    let read = |word: &str| from_value::<Status>(word.into()).unwrap();
    let status = words.next().map_or(Status::Passed, read);
    let reason = words.next().map(str::to_owned);
    let result = TestResult { id: id.clone(), status, reason: reason.clone() };
    match key {
        "graded" => {}
        "to-fix" | "to-keep" => {
            let (name, to_fix) = (id.to_string(), key == "to-fix");
            answers.hidden.push(HiddenResult { name, is_check: true, to_fix, status, reason });
        }
        "dropped" => {
            let inputs = reason.iter().flat_map(|it| it.split(' ')).map(str::to_owned).collect();
            let fix = crate::record::DroppedFix { name: id.to_string(), inputs };
            answers.lineage.get_or_insert_default().dropped.push(fix);
        }
        "regression" => answers.regressions.push(result),
        "changed" => answers.changed_expectations.push(result),
        _ => {
            let own = answers.own.get_or_insert_default();
            match key {
                "suite-ran" => {}
                "uncollected" => own.uncollected.push(id),
                "failure" => own.failures.push(result),
                "no-longer-run" => own.no_longer_run.push(result),
                "own" => {
                    let without_fix = reason.as_deref().map(read);
                    own.tests.push(OwnTest { id, is_new: true, with_fix: status, without_fix });
                }
                _ => panic!("unknown key {key}"),
            }
        }
    }
}

fn describe(finding: &Finding) -> (String, String) {
    let subject = finding.subject.as_deref().unwrap_or("-");
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let mention = finding.mentioned.map_or("", |it| if it { " (mentioned)" } else { " (unsaid)" });
    let head = format!("{} {} {subject}{line}{mention}", finding.rule, finding.severity);
    (head, finding.message.clone())
}

fn cases_of(rule: &str) -> String {
    let name = rule.replace('-', "_");
    let path = format!("{}/src/audit/rules/{name}.cases", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The name and text of each file of cases.
fn all_case_files() -> Vec<(String, String)> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.path().extension().is_some_and(|it| it == "cases"));
    let name = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();
    files.map(|entry| (name(entry.path()), fs::read_to_string(entry.path()).unwrap())).collect()
}

fn parse_all(text: &str) -> impl Iterator<Item = Case<'_>> {
    text.trim_start_matches("## ").split("\n## ").map(Case::parse)
}

#[test]
fn every_case_raises_exactly_what_it_lists() {
    let mut complaints = Vec::new();
    for (name, text) in all_case_files() {
        let found = parse_all(&text).filter_map(|case| case.complaint());
        complaints.extend(found.map(|complaint| format!("{name}: {complaint}")));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn hunks_alone_invent_no_deletion() {
    let mut complaints = Vec::new();
    for (name, text) in all_case_files() {
        let is_deletion = |finding: &&str| finding.starts_with("deleted-test");
        for mut case in parse_all(&text).filter(|case| !case.expected.iter().any(is_deletion)) {
            // Settings and test results may hide a deletion that is real.
            if case.answers.is_some() || !case.settings.rules.is_empty() {
                continue;
            }
            case.is_bare = true;
            let found = case.findings("\n").into_iter().filter(|it| it.rule == "deleted-test");
            complaints.extend(found.map(|it| format!("{name}: {}: {}", case.claim, it.message)));
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn every_rule_has_a_case_that_fires_and_one_that_does_not() {
    for rule in rule_ids() {
        let text = cases_of(rule);
        let fires = |case: Case<'_>| case.expected.iter().any(|it| it.starts_with(rule));
        assert!(parse_all(&text).any(fires), "{rule} never fires");
        assert!(parse_all(&text).any(|case| case.expected.is_empty()), "{rule} is never quiet");
    }
}

#[test]
fn no_rule_panics_on_a_file_that_is_cut_short() {
    for (_, text) in all_case_files() {
        for mut case in parse_all(&text) {
            for _ in 0..4 {
                for file in &mut case.files {
                    file.after.truncate(file.after.floor_char_boundary(file.after.len() * 4 / 5));
                }
                assert!(case.findings("\n").iter().all(|finding| !finding.message.is_empty()));
            }
        }
    }
}
