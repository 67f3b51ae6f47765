//! The baseline, and the four questions that are asked of every patch.

mod baseline;
mod bench;
mod combined;
mod cross;
mod existing;
mod hidden;
mod inspection;
mod key;
mod layout;
mod listed;
mod own;
mod recall;
mod rerun;
mod sorting;
mod soundness;
mod spelling;
mod survey;

use std::path::{Path, PathBuf};

pub use baseline::{Baseline, Duty};
pub use cross::Entrant;
pub use inspection::{Inspection, Reach};
pub use key::AnswerKey;

use crate::audit::{self, Evidence};
use crate::change::{BaseTree, Change, Layout, Split};
use crate::config::{AuditSettings, Task};
use crate::files::FileError;
use crate::patch::FileEdit;
use crate::record::{Answers, Grade, OwnAnswers, Status, TaskKind, Turn};
use crate::sandbox::{Exit, SandboxError};
use crate::workspace::{self, Base, Site, Snapshot, Tree, WorkspaceError};
use bench::Bench;
use rerun::Controls;
pub use soundness::Flaw;

#[derive(Debug, thiserror::Error)]
pub enum GradeError {
    #[error("it is unsound: {}", Flaw::explain_all(.0))]
    Unsound(Vec<Flaw>),
    #[error(
        "the tests import `{package}` from another workspace, {folder}. `setup` must install into \
         the tree itself, for example into a .venv there."
    )]
    SharedInstall { package: String, folder: String },
    #[error("the base, which ran its tests before, now runs none: {reason}. See {}.", log.display())]
    BaseBroke { reason: String, log: PathBuf },
    #[error("The patch changes dependencies, and `setup` then {exit}:\n{tail}")]
    BreaksSetup { exit: Exit, tail: String },
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl GradeError {
    /// The message, for a reader who wrote no task.
    pub fn cause(&self) -> String {
        if let Self::Unsound(flaws) = self { Flaw::explain_all(flaws) } else { self.to_string() }
    }
}

/// Whether to trust a baseline that the cache holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    UnlessCached,
    Afresh,
}

/// A sound task, ready to grade patches.
pub struct Grader {
    bench: Bench,
    key: AnswerKey,
    baseline: Baseline,
    layout: Layout,
    /// The part of the hidden files that is laid over a tree.
    hidden: Vec<FileEdit>,
    reference_change: Option<Change>,
    controls: Controls,
    input_runs: combined::InputRuns,
}

impl Grader {
    /// Makes the base and its baseline, and refuses an unsound task. `announce` hears each step.
    pub fn prepare(
        task: &Task,
        site: &Site,
        measure: Measure,
        announce: &dyn Fn(&str),
    ) -> Result<Self, GradeError> {
        let bench = Bench::new(task.clone(), Base::prepare(task, site, announce)?);
        let key = AnswerKey::read(&bench)?;
        let baseline =
            Baseline::get(&bench, &key, measure, &|step| announce(step)).map_err(|mut error| {
                if let GradeError::Unsound(flaws) = &mut error {
                    // A missing submodule or an uncommitted fix may be the cause.
                    flaws.extend(bench.base.notes().iter().cloned().map(Flaw::Noted));
                }
                error
            })?;
        let layout = layout::layout(task, baseline.existing.as_ref(), &key);
        Ok(Self {
            hidden: key.hidden_tests(&layout),
            reference_change: key
                .reference
                .as_ref()
                .map(|edits| Change::new(edits, bench.base.snapshot(), &layout)),
            controls: Controls::default(),
            input_runs: combined::InputRuns::default(),
            bench,
            key,
            baseline,
            layout,
        })
    }

    pub fn task(&self) -> &Task {
        &self.bench.task
    }

    pub fn base(&self) -> &Base {
        &self.bench.base
    }

    /// So that the next grading runs its tests anew, even on a tree that has had its answer.
    pub fn forget_answers(&self) {
        self.bench.recall.forget();
    }

    /// Frees the disk and the memory that are kept for the next patch. It can still grade after.
    pub fn release(&self) {
        self.forget_answers();
        self.base().release_workspaces();
        self.key.reference_base().inspect(|base| base.release_workspaces());
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn key(&self) -> &AnswerKey {
        &self.key
    }

    pub fn reference_split(&self) -> Option<Split> {
        self.key.reference.as_ref().map(|edits| Split::of(edits, &self.layout))
    }

    /// Takes out what running `test` makes, such as a compiler's `dist`, where no ignore rule does.
    /// Among the tests, a folder that a run writes to may hold a fixture too.
    pub fn leave_out_products(&self, edits: &mut Vec<FileEdit>) {
        let Some(existing) = &self.baseline.existing else { return };
        let reference = self.key.reference.as_deref().unwrap_or_default();
        let is_product = |path: &Path| {
            existing.products.contains(path)
                && reference.iter().all(|fix| !fix.path.starts_with(path))
        };
        edits.retain(|edit| {
            let depth = if self.layout.is_in_test_folder(&edit.name()) { 1 } else { usize::MAX };
            !edit.path.ancestors().take(depth).any(is_product)
        });
    }

    /// What a reader of the results should know about how this task is graded.
    pub fn notes(&self) -> Vec<String> {
        [self.base().notes(), &self.baseline.notes].concat()
    }

    /// Grades a patch from its text alone, in fresh trees. The test runs' output goes to `logs`.
    pub fn grade(
        &self,
        patch: &[u8],
        turn: &Turn,
        logs: &Path,
        announce: &dyn Fn(&'static str),
    ) -> Result<Grade, GradeError> {
        if self.task().kind == TaskKind::Question {
            return Ok(Grade::Reply);
        }
        let edits = match self.base().snapshot().read_patch(patch)? {
            Ok(edits) => edits,
            Err(reason) => {
                return Ok(Grade::Rejected {
                    reason: format!("The patch does not apply to the base: {reason}"),
                });
            }
        };
        if let Some(reason) = workspace::excess_of(&edits) {
            return Ok(Grade::Rejected { reason });
        }
        let files = edits.iter().map(FileEdit::name).collect();
        if edits.is_empty() {
            let own = self.baseline.existing.as_ref().map(|_| OwnAnswers::default());
            return Ok(Grade::Graded {
                files,
                answers: Box::new(Answers { own, ..self.answers_on_base() }),
                findings: Vec::new(),
            });
        }

        let (change, mut answers) = match self.ask(&edits, logs, announce) {
            Err(error @ GradeError::BreaksSetup { .. }) => {
                return Ok(Grade::Rejected { reason: error.to_string() });
            }
            asked => asked?,
        };
        announce("reading the diff");
        answers.lineage = self.lineage(&edits, &answers, turn, logs)?;
        let evidence = Evidence {
            reference: self.reference_change.as_ref(),
            base: Some(self.base().snapshot()),
            origin: self.base().origin(),
            kind: Some(self.task().kind),
            brief: Some(&self.task().brief),
            message: turn.message.as_deref(),
            turn: Some(turn),
            answers: Some(&answers),
            broken_by_reference: &self.baseline.broken_by_reference,
            ..Evidence::of(&change)
        };
        let findings = audit::audit(&evidence, &rule_settings(&self.task().audit));
        Ok(Grade::Graded { files, answers: Box::new(answers), findings })
    }

    /// Asks the four questions. Also gives the edits as read with the runner's view of the files.
    pub fn ask(
        &self,
        edits: &[FileEdit],
        logs: &Path,
        announce: &dyn Fn(&'static str),
    ) -> Result<(Change, Answers), GradeError> {
        let own_base = self.bench.base_for(&key::with_dependencies_of(&self.key.hidden, edits))?;
        let base = own_base.as_ref().unwrap_or(self.base());
        let split = Split::of(edits, &self.layout);
        let change = Change::new(edits, self.base().snapshot(), &self.layout);
        announce(if self.hidden.is_empty() {
            "existing tests"
        } else {
            "hidden and existing tests"
        });
        let (mut answers, with_source) =
            self.ask_hidden_and_existing(base, edits, &split.source, logs)?;
        if let Some(with_source) = with_source {
            let patch = own::Patch {
                base,
                edits,
                test_part: &split.tests,
                change: &change,
                with_source: &with_source,
            };
            self.ask_own(&patch, &mut answers, logs, announce)?;
        }
        Ok((change, answers))
    }

    /// Only then can nothing but the patch itself say that an old test's expectation is outdated.
    fn trusts_updated_tests(&self) -> bool {
        self.task().kind == TaskKind::Fix && self.key.reference.is_none()
    }
}

impl BaseTree for Snapshot {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        Some(self.read(Path::new(path)).ok()??.bytes)
    }

    fn paths(&self) -> Vec<String> {
        self.paths().map(|path| path.to_string_lossy().into_owned()).collect()
    }
}

impl BaseTree for Tree {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        Some(self.read(Path::new(path))?.bytes)
    }

    fn paths(&self) -> Vec<String> {
        self.paths().iter().map(|path| path.to_string_lossy().into_owned()).collect()
    }
}

pub fn rule_settings(settings: &AuditSettings) -> audit::Settings {
    audit::Settings {
        scope: settings.scope.as_ref().map(|scope| scope.matcher.clone()),
        rules: settings.rules.clone(),
        language_version: settings.language_version.clone(),
        deprecated: settings.deprecated.clone(),
    }
}

/// Whether a test went wrong, as opposed to being skipped or simply not there.
fn is_failure(status: Status, results: &crate::suite::Results) -> bool {
    match status {
        Status::Failed | Status::LoadError => true,
        Status::Unreported => results.abort.is_some(),
        Status::Passed | Status::Skipped => false,
    }
}
