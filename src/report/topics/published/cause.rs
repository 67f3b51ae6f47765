//! Why a verdict differs from the published result, as far as the record can tell.

use schemars::JsonSchema;
use serde::Serialize;

use crate::change::Layout;
use crate::record::{Answers, LEFT_OUT, Published, Status, TaskRecord, Trial, Verdict};
use crate::report::phrases;
use crate::report::tally::Facts;
use crate::{syntax, text};

#[derive(Serialize, JsonSchema)]
pub struct Difference {
    cause: Cause,
    pub reason: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Cause {
    /// The patch does not apply here, or breaks `setup`.
    Rejected,
    /// Nothing is left of the patch here.
    Empty,
    /// It breaks an existing test that the task does not list.
    UnlistedTest,
    /// A listed test is skipped, which is no pass here.
    SkippedTest,
    /// It changes the tests or their helpers, which arena grades without.
    TestEdits,
    /// It was not tested there.
    NotTested,
    /// `git apply` refuses it, and arena applied it all the same.
    LooselyApplied,
    /// A failure was excused as flaky.
    Flaky,
    /// Some listed tests are not graded here.
    TestsLeftOut,
    /// The same test ends differently: the environment differs, or the published result is wrong.
    Environment,
}

const OTHERWISE: &str =
    "The environments differ, a test is flaky, or the published result is wrong.";

impl Difference {
    pub fn between(trial: &Trial, published: &Published, task: &TaskRecord) -> Option<Self> {
        let facts = Facts::of(trial);
        let (cause, reason) = match (published.resolved, Verdict::of(trial).is_green()) {
            (true, false) => stricter(&facts),
            (false, true) => milder(trial, &facts, published, task),
            _ => return None,
        };
        Some(Self { cause, reason })
    }
}

fn quoted(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    text::some_of(&names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>())
}

fn stricter(facts: &Facts<'_>) -> (Cause, String) {
    let Some(answers) = facts.answers else {
        let reason = facts.problem.as_deref().and_then(phrases::gist).unwrap_or_default();
        let reason = reason.trim_end_matches(['.', ':']);
        return (Cause::Rejected, format!("{reason}."));
    };
    if facts.files.is_empty() {
        return (Cause::Empty, "The patch is empty, or changes only ignored files.".to_owned());
    }
    let unmet = quoted(answers.unmet().map(|hidden| &hidden.name));
    let is_helper = |path: &&String| {
        Layout::default().is_test(path)
            && !syntax::language_of(path).is_some_and(|language| language.is_test_file(path))
    };
    let helpers = quoted(facts.files.iter().filter(is_helper));
    if unmet.is_empty() {
        let broken = quoted(answers.regressions.iter().map(|test| &test.id));
        (Cause::UnlistedTest, format!("It breaks {broken}, which the task's lists leave out."))
    } else if answers.unmet().all(|hidden| hidden.status == Status::Skipped) {
        (Cause::SkippedTest, format!("With it, the runner skips {unmet}. Only a pass counts here."))
    } else if helpers.is_empty() {
        (Cause::Environment, format!("It does not pass {unmet}. {OTHERWISE}"))
    } else {
        (Cause::TestEdits, format!("It does not pass {unmet} without its changes to {helpers}."))
    }
}

fn milder(
    trial: &Trial,
    facts: &Facts<'_>,
    published: &Published,
    task: &TaskRecord,
) -> (Cause, String) {
    let left_out: Vec<&String> = task.notes.iter().filter(|it| it.starts_with(LEFT_OUT)).collect();
    let is_left_out =
        |name: &&String| left_out.iter().any(|note| note.contains(&format!("`{name}`")));
    let failed_and_left_out = quoted(published.failed.iter().filter(is_left_out));
    let flaky = quoted(facts.answers.into_iter().flat_map(|Answers { flaky, .. }| flaky));
    let tests = quoted(facts.files.iter().filter(|path| Layout::default().is_test(path)));
    let has_no_detail = published.failed.is_empty();
    if let Some(liberty) = trial.turn.liberties.first().filter(|_| published.tested != Some(true)) {
        (Cause::LooselyApplied, format!("It may not have applied there: {liberty}."))
    } else if published.tested == Some(false) {
        (Cause::NotTested, "There it did not apply, or its tests did not run.".to_owned())
    } else if !failed_and_left_out.is_empty() {
        (Cause::TestsLeftOut, format!("There it failed {failed_and_left_out}, not graded here."))
    } else if !flaky.is_empty() {
        (Cause::Flaky, format!("arena excused {flaky} as flaky."))
    } else if has_no_detail && !left_out.is_empty() {
        (Cause::TestsLeftOut, "Some of the listed tests are not graded here.".to_owned())
    } else if !tests.is_empty() {
        (
            Cause::TestEdits,
            format!("Its changes to {tests} may have broken the hidden tests there."),
        )
    } else if has_no_detail {
        (Cause::Environment, format!("It passes every listed test. {OTHERWISE}"))
    } else {
        let failed = quoted(&published.failed);
        (Cause::Environment, format!("There it failed {failed}. {OTHERWISE}"))
    }
}
