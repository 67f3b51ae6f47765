//! Turns test results into observations, one for each cause.

use std::collections::BTreeMap;

use super::{Evidence, rule::Observation};
use crate::{
    record::{Status, TestId, TestResult},
    syntax::{self, Function, Source, text},
};

/// Results that share a cause.
pub struct Group<'a> {
    pub first: &'a TestResult,
    pub results: Vec<&'a TestResult>,
}

/// Folds the cases of one test, and the tests that did not run for one reason.
pub fn fold<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Vec<Group<'a>> {
    let mut groups: BTreeMap<_, Group<'a>> = BTreeMap::new();
    for result in results {
        let cause = match result.status {
            Status::Passed | Status::Failed => (Some(result.id.without_case()), "", None),
            status => (None, outcome(status).0, result.reason.as_deref()),
        };
        let group = groups.entry(cause).or_insert(Group { first: result, results: Vec::new() });
        group.results.push(result);
    }
    groups.into_values().collect()
}

/// What happened to one test, and to several.
fn outcome(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Passed => ("passes", "pass"),
        Status::Failed => ("fails", "fail"),
        Status::Skipped => ("is skipped", "are skipped"),
        Status::LoadError => ("cannot be loaded", "cannot be loaded"),
        Status::Unreported => ("is not run", "are not run"),
    }
}

impl Group<'_> {
    /// `circumstance` goes between the outcome and the reason, as in `fails with the patch: ...`.
    pub fn observe(&self, circumstance: &str, lines: &mut Lines<'_>) -> Observation {
        let TestResult { id, status, reason } = self.first;
        let name = if id.name().is_empty() { id.file() } else { id.name() };
        let (singular, plural) = outcome(*status);
        let count = self.results.len();
        let is_one_test = self.results.iter().all(|it| it.id.without_case() == id.without_case());
        let what = match count {
            1 if id.title().is_empty() => format!("`{id}` {singular}"),
            1 => format!("`{}` {singular}", id.title()),
            _ if is_one_test => format!("{count} cases of `{name}` {plural}"),
            _ => format!("{count} tests, `{name}` among them, {plural}"),
        };
        let reason = reason.as_ref().map(|it| format!(": {}", it.trim_end_matches('.')));
        let message = format!("{what} {circumstance}{}.", reason.unwrap_or_default());
        let observation = Observation::new(message).about(name);
        // A command with no report stands for one test, which has no file.
        if id.title().is_empty() && syntax::language_of(id.file()).is_none() {
            return observation;
        }
        observation.at(id.file(), lines.of(id))
    }
}

/// Finds the lines of tests, reading each file once.
pub struct Lines<'a> {
    evidence: Evidence<'a>,
    is_patched: bool,
    unchanged: BTreeMap<String, Option<Source>>,
}

impl<'a> Lines<'a> {
    pub fn in_base(evidence: &Evidence<'a>) -> Self {
        Self { evidence: *evidence, is_patched: false, unchanged: BTreeMap::new() }
    }

    pub fn in_patched_tree(evidence: &Evidence<'a>) -> Self {
        Self { is_patched: true, ..Self::in_base(evidence) }
    }

    pub fn of(&mut self, id: &TestId) -> Option<usize> {
        Some(self.test(id)?.line)
    }

    pub fn test(&mut self, id: &TestId) -> Option<&Function> {
        let (path, id) = (id.file(), id.without_case());
        let files = self.evidence.change.files().iter();
        let sides = files.map(|it| if self.is_patched { &it.after } else { &it.before });
        let source = match sides.flatten().find(|version| version.path == path) {
            Some(version) => &version.source,
            None => self.unchanged.entry(path.to_owned()).or_insert_with(|| {
                let text = text::decode(&self.evidence.base?.read(path)?)?;
                Some(syntax::language_of(path)?.read(path, &text, true))
            }),
        };
        let test =
            source.as_ref()?.tests.iter().find(|test| test.collection.ids(path).contains(&id))?;
        Some(&test.function)
    }
}
