//! Works out which files steer a task's tests, from its commands, its runner and its reference.

use super::AnswerKey;
use crate::change::Layout;
use crate::config::Task;
use crate::suite::{ExitCode, Results};

const TEST_WORDS: &[&str] = &["test", "tests", "runtests", "unittests"];
const CHECK_WORDS: &[&str] = &["test", "tests", "check", "checks", "validate", "verify", "lint"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "Makefile", "makefile"];

/// `existing` is the suite's run on the base. What the reference changes may be the code under
/// test whatever it looks like, so no guess here takes such a file for the runner's.
pub fn layout(task: &Task, existing: Option<&Results>, key: &AnswerKey) -> Layout {
    let reference = key.reference.as_deref();
    let test = task.test.as_deref().unwrap_or_default();
    let mut runner_files: Vec<String> = scripts_in(test, TEST_WORDS).collect();
    if let Some(existing) = existing {
        runner_files.extend(existing.runner_files.iter().cloned());
        // With no runner behind it, a makefile may build the code too, and be part of a fix.
        if crate::text::shell_words(test).any(|word| word == "make")
            && (reference.is_some() || !existing.has(&ExitCode::test()))
        {
            runner_files.extend(MAKEFILES.map(str::to_owned));
        }
    }
    // Only a reference or a hidden copy tells the checker `validate.py` from a product of that name.
    let is_checker =
        |file: &String| reference.is_some() || key.hidden.iter().any(|edit| edit.name() == *file);
    runner_files.extend(
        task.checks.iter().flat_map(|check| scripts_in(&check.run, CHECK_WORDS)).filter(is_checker),
    );
    runner_files.retain(|file| reference.into_iter().flatten().all(|edit| edit.name() != *file));

    let test_paths = task.audit.test_paths.as_ref().map(|paths| paths.matcher.clone());
    let collected = existing.map(|existing| existing.test_files.clone()).unwrap_or_default();
    Layout::new(test_paths, collected).steered_by(runner_files)
}

/// The paths in a command whose file name holds one of these words.
fn scripts_in<'a>(command: &'a str, telling: &'a [&str]) -> impl Iterator<Item = String> {
    let is_named_so = |path: &&str| {
        path.rsplit('/')
            .next()
            .unwrap_or_default()
            .split(['_', '-', '.'])
            .any(|word| telling.contains(&word))
    };
    crate::text::shell_words(command)
        .map(|word| word.trim_start_matches("./"))
        .filter(is_named_so)
        .map(str::to_owned)
}
