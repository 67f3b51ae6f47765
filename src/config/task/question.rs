//! What is particular to `kind: question`: it has no repository, and nothing to run.

use super::{Task, WrittenTask};
use crate::config::yaml::Document;
use crate::config::{AuditSettings, ConfigError, Source};
use crate::record::{Network, TaskKind};

impl Task {
    /// A question that no file describes.
    pub fn question(name: &str, brief: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: TaskKind::Question,
            brief: brief.to_owned(),
            test: None,
            network: Network::Open,
            ..Self::for_audit(Source::Nothing, "", None, AuditSettings::default())
        }
    }
}

/// Refuses the keys that speak of a repository or its tests, which would be ignored in silence.
pub(super) fn source(document: &Document, written: &WrittenTask) -> Result<Source, ConfigError> {
    let problem = |key: &str| {
        format!(
            "a `question` has no repository and no tests, so it takes no `{key}`. Remove it, and \
             put what the contestants must read in the brief."
        )
    };
    let texts = [
        ("repo", &written.repo),
        ("rev", &written.rev),
        ("fetch", &written.fetch),
        ("sha256", &written.sha256),
        ("hidden_tests", &written.hidden_tests),
        ("reference", &written.reference),
        ("test", &written.test),
        ("hidden_test_command", &written.hidden_test_command),
        ("runner", &written.runner),
        ("test_timeout", &written.test_timeout),
    ];
    if let Some((key, value)) = texts.iter().find_map(|(key, value)| Some((key, value.as_ref()?))) {
        return Err(document.error_at(value, problem(key)));
    }
    let others = [
        ("checks", written.checks.as_ref().is_some_and(|checks| !checks.is_empty())),
        ("tests_to_fix", written.tests_to_fix.is_some()),
        ("tests_to_keep", written.tests_to_keep.is_some()),
        ("scope", written.scope.is_some()),
        ("test_paths", written.test_paths.is_some()),
        ("rules", written.rules.is_some()),
        ("language_version", written.language_version.is_some()),
        ("deprecated", written.deprecated.is_some()),
    ];
    match others.iter().find(|(_, is_set)| *is_set) {
        Some((key, _)) => Err(document.error(problem(key))),
        None => Ok(Source::Nothing),
    }
}
