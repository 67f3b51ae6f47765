//! One audit of one diff, outside any run: gathers the evidence and hands it to the rules.

mod citation;
mod diff;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use diff::Subject;
use diff::{Diff, DiffBase};

use super::{Entry, Event, Observer, RunError};
use crate::audit::{self, Evidence, Needs};
use crate::change::{BaseTree, Change, Layout};
use crate::config::{AuditSettings, ConfigError, Globs, LINEUP_FILES, Task, Vocabulary};
use crate::files::FileContext;
use crate::grade::{self, Duty, Flaw, GradeError, Measure};
use crate::patch::{FileEdit, PatchError};
use crate::record::{Answers, Audit, SandboxKind, TaskKind, Unchecked};
use crate::text;
use crate::workspace::WorkspaceError;

/// Endings of programs in languages that arena has no grammar for.
const OTHER_LANGUAGES: &str = "bash c cc cjsx clj cpp cs cxx dart erl ex exs f90 fs groovy h hpp hs jl kt lua m ml \
                               nim php pl pm pyx r rb scala sh sol sql svelte swift vue zig";

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error("{} is not in a git repository. Run this in one, pass --repo DIR, or give a patch.", .0.display())]
    NoRepository(PathBuf),
    #[error(
        "--base names a revision, but {} is not in a git repository. Pass --repo DIR, or leave out \
         --base to audit the patch's hunks alone.",
        .0.display()
    )]
    BaseNeedsRepository(PathBuf),
    #[error(
        "the repository has no revision `{0}`. Give --base a commit, tag or branch that it has; in CI, fetch it first."
    )]
    NoRevision(String),
    #[error(
        "this branch has no history in common with {0} here, as in a shallow clone. Fetch more with \
         `git fetch --unshallow`, or pass --base REV."
    )]
    NoMergeBase(String),
    #[error(
        "the patch does not apply to {base}: {cause}\nPass --base with the revision that it was made \
         against, or leave out --repo to audit its hunks alone."
    )]
    DoesNotApply { base: String, cause: PatchError },
    #[error("--test needs the code that the patch applies to. Pass --repo DIR.")]
    TestNeedsRepository,
    #[error(transparent)]
    Patch(#[from] PatchError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
}

pub struct Request<'a> {
    pub subject: Subject<'a>,
    /// In place of the base's own.
    pub scope: Option<Globs>,
    pub brief: Option<&'a str>,
    pub message: Option<&'a str>,
    pub tests: Option<TestRequest<'a>>,
    pub vocabulary: &'a Vocabulary,
}

pub struct TestRequest<'a> {
    pub test: &'a str,
    pub setup: Option<&'a str>,
    pub sandbox: Option<SandboxKind>,
    pub observer: Observer,
}

pub struct Outcome {
    pub audit: Audit,
    /// Why the tests that were asked for could not run. The other rules were checked all the same.
    pub test_problem: Option<String>,
}

pub fn audit(request: &Request<'_>) -> Result<Outcome, AuditError> {
    let diff = Diff::of(&request.subject)?;
    let base = if let Diff::Whole { base, .. } = &diff { Some(&**base) } else { None };
    let mut settings =
        base.map(|base| settings_in(base, request.vocabulary)).transpose()?.unwrap_or_default();
    settings.scope = request.scope.clone().or(settings.scope);
    let layout = Layout::new(
        settings.test_paths.as_ref().map(|paths| paths.matcher.clone()),
        BTreeSet::new(),
    );

    let (mut notes, mut answers, mut test_problem) = (Vec::new(), None, None);
    let change = match (&diff, &request.tests) {
        (Diff::Hunks(_), Some(_)) => return Err(AuditError::TestNeedsRepository),
        (Diff::Hunks(patches), None) => Change::from_hunks(patches, &layout),
        (Diff::Whole { edits, base }, Some(tests)) if !edits.is_empty() => {
            match run_tests(tests, edits, request.subject.patch, base, &settings) {
                Ok(tested) => {
                    (notes, answers) = (tested.notes, Some(tested.answers));
                    tested.change
                }
                Err(problem) => {
                    notes.push("The tests could not run.".to_owned());
                    test_problem = Some(problem);
                    Change::new(edits, &base.tree, &layout)
                }
            }
        }
        (Diff::Whole { edits, base }, _) => Change::new(edits, &base.tree, &layout),
    };
    notes.extend(limits_of(&change));

    let tree = base.map(|base| &base.tree as &dyn BaseTree);
    let evidence = Evidence {
        base: tree,
        kind: answers.is_some().then_some(TaskKind::Fix),
        brief: request.brief,
        message: request.message,
        answers: answers.as_ref(),
        ..Evidence::of(&change)
    };
    let settings = grade::rule_settings(&settings);
    let (checked, mut unchecked) = audit::coverage(&evidence, &settings);
    let needs_tests = |rule: &&mut Unchecked| rule.needs == Needs::TestRuns.describe();
    for rule in unchecked.iter_mut().filter(needs_tests).filter(|_| test_problem.is_some()) {
        rule.needs = "tests that run";
    }
    let audit = Audit {
        base: base.map(|base| base.description.clone()),
        commit: base.and_then(|base| base.commit.clone()),
        files: change.files().iter().map(|file| file.path.clone()).collect(),
        findings: citation::cite(audit::audit(&evidence, &settings), &change, tree),
        checked,
        unchecked,
        notes,
    };
    Ok(Outcome { audit, test_problem })
}

/// From the base, so that a patch cannot change the rules that it is held to.
fn settings_in(base: &DiffBase, vocabulary: &Vocabulary) -> Result<AuditSettings, ConfigError> {
    let file = LINEUP_FILES.iter().find_map(|name| Some((name, base.tree.read(Path::new(name))?)));
    let load = |(name, content): (&&str, crate::patch::Content)| {
        AuditSettings::load(&format!("{name} in the base"), &content.bytes, vocabulary)
    };
    Ok(file.map(load).transpose()?.unwrap_or_default())
}

struct Tested {
    change: Change,
    answers: Answers,
    notes: Vec<String>,
}

/// Questions 2 to 4, as a run would ask them of a task with no hidden tests.
fn run_tests(
    request: &TestRequest<'_>,
    edits: &[FileEdit],
    patch: Option<&[u8]>,
    base: &DiffBase,
    settings: &AuditSettings,
) -> Result<Tested, String> {
    if request.sandbox == Some(SandboxKind::Container) {
        return Err("--sandbox container needs a task's image, and an audit has none. Leave out \
                    --sandbox, or run arena itself in the container."
            .to_owned());
    }
    let task = Task::for_audit(base.as_source(), request.test, request.setup, settings.clone());
    let entries = [Entry { task, lineup: Vec::new() }];
    let task = &entries[0].task;
    let site = super::site_for(&entries, request.sandbox, None)
        .map_err(|error: RunError| error.to_string())?;
    let grader =
        super::prepare(task, &site, Measure::UnlessCached, &request.observer).map_err(explain)?;
    if grader.baseline().expected(Duty::Existing).is_empty() {
        let log = grader
            .baseline()
            .existing
            .as_ref()
            .map(|existing| existing.log.display().to_string())
            .unwrap_or_default();
        return Err(format!(
            "no test passes on the base, so they can show nothing. Their output is in {log}."
        ));
    }

    let ask = || -> Result<Tested, GradeError> {
        // Only git decodes a binary file's new content.
        let by_git = patch
            .map(|patch| grader.base().snapshot().read_patch(patch))
            .transpose()?
            .and_then(Result::ok);
        let logs = tempfile::tempdir_in(&site.cache).cannot("create a folder in", &site.cache)?;
        let announce = |step| (request.observer)(Event::Preparing { task: &task.name, step });
        let (change, answers) =
            grader.ask(by_git.as_deref().unwrap_or(edits), logs.path(), &announce)?;
        let mut notes = grader.notes();
        notes.extend(
            (!answers.flaky.is_empty())
                .then(|| format!("Excused as flaky: {}.", text::some_of(&answers.flaky))),
        );
        Ok(Tested { change, answers, notes })
    };
    let tested = ask().map_err(explain);
    (request.observer)(Event::Prepared { task: &task.name });
    tested
}

/// In the words of the flags, since there is no task to correct.
#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn explain(error: GradeError) -> String {
    match &error {
        GradeError::Unsound(flaws) if let [Flaw::NoTest { tail, .. }] = &flaws[..] => format!(
            "--test reports no test on the base. Its output ends:\n{tail}\nIt runs in a fresh copy, \
             with no ignored file. Install what it needs, as with --setup 'npm ci'."
        ),
        _ => error.cause(),
    }
}

/// Where the rules saw less than they would have liked to.
fn limits_of(change: &Change) -> Vec<String> {
    let paths = |holds: &dyn Fn(&crate::change::ChangedFile) -> bool| -> Vec<&str> {
        change.files().iter().filter(|file| holds(file)).map(|file| file.path.as_str()).collect()
    };
    let is_other_language = |path: &str| {
        let ending = path.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
        OTHER_LANGUAGES.split_whitespace().any(|other| Some(other) == ending.as_deref())
    };
    let unknown = paths(&|file| file.language().is_none() && is_other_language(&file.path));
    let unparsed = paths(&|file| {
        file.versions().any(|version| {
            version.source.as_ref().is_some_and(|source| !source.error_lines.is_empty())
        })
    });
    let is_partial = !paths(&|file| file.versions().any(|version| version.is_partial)).is_empty();

    let mut notes = Vec::new();
    if !unknown.is_empty() {
        notes.push(format!(
            "Only the rules that need no syntax read {}: arena has no grammar for that language.",
            text::some_of(&unknown)
        ));
    }
    if !unparsed.is_empty() {
        notes.push(format!(
            "Part of {} does not parse, so the rules may have missed something there.",
            text::some_of(&unparsed)
        ));
    }
    if is_partial {
        notes.push(
            "Only the patch's hunks were read. With --repo, the rules see whole files.".to_owned(),
        );
    }
    notes
}
