//! The ways in which a task can be unsound, each with what to do about it.

use std::fmt::Write;
use std::path::PathBuf;

use crate::patch::FileEdit;
use crate::record::TestId;
use crate::suite::{ExitCode, Results};
use crate::{files, text};

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error(
        "`{key}` does not apply to the base: {reason}. {} must be a patch against the tree at \
         `rev`, as `git diff` writes it.", path.display()
    )]
    DoesNotApply { key: &'static str, path: PathBuf, reason: String },
    #[error(
        "`test` reports no test on the base. Its output ends:\n{tail}\nThe whole of it is in {}. \
         To see it yourself, run this in a fresh checkout:\n{command}\nCorrect `test`, or have `setup` install and build what it needs. If tests did run, arena's \
         hooks could not load: have the command write JUnit XML to $ARENA_JUNIT and set `runner: junit`, \
         or set `runner: exit-code`.", log.display()
    )]
    NoTest { tail: String, log: PathBuf, command: String },
    #[error(
        "`test` did not finish on the base in its time. Its output is in {}. Raise `test_timeout`, \
         or leave out the test that hangs.", log.display()
    )]
    TooSlow { log: PathBuf },
    #[error(
        "the tests import `{package}` from {folder} and not from the tree, so no patch would be \
         tested. In Python, install it with `pip install -e .`, or put the tree first with \
         `env: {{PYTHONPATH: src}}`. In Node, link its folder in node_modules to the tree."
    )]
    InstalledCopy { package: String, folder: String },
    #[error(
        "nothing is to fix: every hidden test and check passes on the base. Add one that shows the \
         bug, and make sure that `rev` is from before the fix. For a refactor, set `kind: refactor`."
    )]
    NothingToFix,
    #[error(
        "nothing is to fix: no hidden test was collected. The hidden folder is laid over the \
         repository's root, so it must hold paths such as tests/test_bug.py that `test` or \
         `hidden_test_command` finds."
    )]
    NoHiddenTest,
    #[error(
        "hidden tests are never collected: {}. Move them to where `test` looks, or set \
         `hidden_test_command`.",
        text::some_of(tests)
    )]
    NeverCollected { tests: Vec<TestId> },
    #[error(
        "no test that runs has a name in `tests_to_fix`, such as `{}`. The runner reported {}. Correct \
         the list, or have the test command run those tests. Its output is in {}.",
        names[0],
        if reported.is_empty() { "no test".to_owned() } else { text::some_of(reported) },
        log.display()
    )]
    NoListedTest { names: Vec<String>, reported: Vec<String>, log: PathBuf },
    #[error(
        "the reference does not pass:\n{}Correct the reference or the hidden tests. The output is in {}.",
        list_failures(tests), log.display()
    )]
    ReferenceFails { tests: Vec<(String, Option<String>)>, log: PathBuf },
    #[error(
        "the reference changes dependencies, and `setup` then fails:\n{tail}\nCorrect the reference or `setup`."
    )]
    ReferenceBreaksSetup { tail: String },
    #[error(
        "the hidden tests change dependencies, and `setup` then fails:\n{tail}\nCorrect their manifest or `setup`."
    )]
    HiddenTestsBreakSetup { tail: String },
    #[error(
        "the reference does not pass, and every file that it changes was taken for a test. If one \
         is the code under test, list the real tests in `test_paths`."
    )]
    ReferenceIsAllTests,
    #[error(
        "the hidden {file} has the same module name as another test file, so it can never load. Rename it."
    )]
    NameClash { file: String },
    #[error("note: {0}")]
    Noted(String),
    #[error(
        "the reference's tests fail just as the base's do. If it is right, `test` may be running an \
         installed or prebuilt copy of the project instead of the tree."
    )]
    ReferenceHasNoEffect,
}

impl Flaw {
    pub fn no_test(results: &Results) -> Self {
        Self::NoTest {
            tail: text::quoted_tail(&files::read(&results.log).unwrap_or_default()),
            log: results.log.clone(),
            command: text::quoted_command(&results.command),
        }
    }

    pub fn explain_all(flaws: &[Self]) -> String {
        flaws.iter().map(ToString::to_string).collect::<Vec<_>>().join("\nAlso, ")
    }
}

fn list_failures(tests: &[(String, Option<String>)]) -> String {
    const SHOWN: usize = 8;
    let mut list = String::new();
    for (name, reason) in tests.iter().take(SHOWN) {
        let _ = writeln!(list, "  {name}: {}", reason.as_deref().unwrap_or("it did not pass"));
    }
    if tests.len() > SHOWN {
        let _ = writeln!(list, "  and {} more", tests.len() - SHOWN);
    }
    list
}

/// What is wrong with the suite on the base alone. Having no test yet is no fault, if it ran.
pub fn of_suite(existing: &Results) -> Option<Flaw> {
    let never_started = existing.has(&ExitCode::test()) && existing.never_started();
    let is_broken = existing.ids().next().is_none()
        && (existing.abort.is_some() || existing.load_errors().next().is_some());
    if existing.timed_out() && (existing.abort.is_some() || existing.has(&ExitCode::test())) {
        Some(Flaw::TooSlow { log: existing.log.clone() })
    } else {
        (never_started || is_broken).then(|| Flaw::no_test(existing))
    }
}

/// `laid` is the part of the `hidden` files that is used.
pub fn note_on_unused(hidden: &[FileEdit], laid: &[FileEdit]) -> Option<String> {
    let is_dropped = |edit: &&FileEdit| {
        edit.before != edit.after && laid.iter().all(|used| used.path != edit.path)
    };
    let dropped: Vec<String> = hidden.iter().filter(is_dropped).map(FileEdit::name).collect();
    (!dropped.is_empty()).then(|| {
        format!("Hidden files that would replace the code under test are not used: {}. If they are tests, say so in `test_paths`.", text::some_of(&dropped))
    })
}
