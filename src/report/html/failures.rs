//! The tests that a trial did not pass, with their output.

use serde::Serialize;

use super::excerpt::{Excerpt, LONGEST_LINE};
use super::privacy::Privacy;
use crate::record::{Answers, Archive, Status, TaskRecord, TestId, TestResult, TrialFile, TrialId};
use crate::report::phrases;
use crate::text;

const MOST_LOGS: usize = 8;

#[derive(Default, Serialize)]
pub struct Failures {
    tests: Vec<Failure>,
    tests_left_out: usize,
    logs: Vec<Log>,
    /// On excused tests, and on runs that left no report.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Failure {
    name: String,
    /// As in `hidden test`.
    kind: &'static str,
    /// As in `still fails`.
    fate: &'static str,
    reason: Option<String>,
    /// The labels of the test runs that it can have been part of, the likeliest first.
    #[serde(skip)]
    runs: Vec<String>,
}

#[derive(Serialize)]
struct Log {
    file: String,
    output: Excerpt,
}

impl Failures {
    pub fn of(answers: &Answers, task: &TaskRecord, most: usize, privacy: &Privacy) -> Self {
        let hidden = answers.unmet().map(|hidden| Failure {
            name: hidden.name.clone(),
            kind: if hidden.is_check { "check" } else { "hidden test" },
            fate: phrases::unmet(hidden),
            reason: hidden.reason.clone(),
            runs: if hidden.is_check {
                Vec::from_iter(check_label(task, &hidden.name))
            } else {
                vec!["hidden-tests".to_owned(), "tests".to_owned()]
            },
        });
        let existing = answers.regressions.iter().chain(&answers.changed_expectations);
        let existing =
            existing.map(|it| Failure::of(it, "existing test", &["tests", "tests-without-hidden"]));
        let own = answers.own.iter().flat_map(|own| &own.failures);
        let own = own.map(|it| Failure::of(it, "in its own suite", &["own-tests"]));
        let mut tests: Vec<Failure> = hidden.chain(existing).chain(own).collect();
        let tests_left_out = tests.len().saturating_sub(most);
        tests.truncate(most);
        for reason in tests.iter_mut().filter_map(|test| test.reason.as_mut()) {
            *reason = text::shorten(&privacy.hide_in_output(reason), LONGEST_LINE);
        }
        let flaky = (!answers.flaky.is_empty())
            .then(|| format!("Excused as flaky: {}", text::some_of(&answers.flaky)));
        let notes = answers.missing_reports.iter().map(|note| privacy.hide_in_output(note));
        Self { tests, tests_left_out, logs: Vec::new(), notes: notes.chain(flaky).collect() }
    }

    pub fn add_logs(
        &mut self,
        id: &TrialId,
        archive: &dyn Archive,
        room: usize,
        privacy: &Privacy,
    ) {
        let mut logs: Vec<(&str, Excerpt)> = Vec::new();
        for label in self.tests.iter().flat_map(|test| &test.runs) {
            if logs.len() < MOST_LOGS
                && logs.iter().all(|(read, _)| read != label)
                && let Some(contents) = archive.trial_file(id, TrialFile::Log(label))
            {
                logs.push((label, Excerpt::of_file(&contents)));
            }
        }
        let titles: Vec<String> = self.tests.iter().map(Failure::title).collect();
        let source = |(test, title): (&Failure, &String)| {
            let own = || test.runs.iter().filter_map(|run| logs.iter().find(|log| log.0 == run));
            own()
                .find(|log| log.1.text.contains(title.as_str()))
                .or_else(|| own().next())
                .map(|log| log.0)
        };
        let wanted: Vec<&str> = self.tests.iter().zip(&titles).filter_map(source).collect();
        logs.retain(|(label, output)| wanted.contains(label) && !output.text.is_empty());
        let titles: Vec<&str> = titles.iter().map(String::as_str).collect();
        let log = |(label, read): &(&str, Excerpt)| {
            let mut output =
                Excerpt::around(&privacy.hide_in_output(&read.text), &titles, room / logs.len());
            output.is_cut |= read.is_cut;
            Log { file: TrialFile::Log(label).path(), output }
        };
        self.logs = logs.iter().map(log).collect();
    }
}

impl Failure {
    fn of(result: &TestResult, kind: &'static str, runs: &[&str]) -> Self {
        Self {
            name: result.id.to_string(),
            kind,
            fate: match result.status {
                Status::Failed | Status::Passed => "fails",
                Status::Skipped => "is skipped",
                Status::LoadError => "does not load",
                Status::Unreported => "gave no result",
            },
            reason: result.reason.clone(),
            runs: runs.iter().map(|&run| run.to_owned()).collect(),
        }
    }

    /// The part of its name that any runner would print.
    fn title(&self) -> String {
        let id = TestId::new(&self.name);
        if id.name().is_empty() { self.name.clone() } else { id.name().to_owned() }
    }
}

fn check_label(task: &TaskRecord, name: &str) -> Option<String> {
    let checks = task.definition["checks"].as_array()?;
    let index = checks.iter().position(|check| check["name"] == name)?;
    Some(format!("check-{}", index + 1))
}
