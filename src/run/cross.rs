//! `arena cross`: the tests of each trial against the reference and every green fix.

mod adopt;

use std::num::NonZero;

pub use adopt::{Adopted, Refusal};

use super::trial::contained;
use super::workers::{jobs_or_cores, side_by_side};
use super::{Event, Observer, Resumption, RunError, disk, plan, resume};
use crate::config::Task;
use crate::grade::{Entrant, GradeError, Grader, Measure};
use crate::record::{Crossing, Grade, Run, SandboxKind, Status, TaskRecord, Trial, TrialId};
use crate::store::RunFolder;
use crate::transplant::Known;
use crate::workspace::Site;
use crate::{files, sandbox, text};

/// The caller holds the run's lock.
pub struct Crosser<'a> {
    pub folder: &'a RunFolder,
    pub run: &'a Run,
    pub sandbox: Option<SandboxKind>,
    /// How many trials' tests are run at once. Unset, one for each core.
    pub jobs: Option<NonZero<usize>>,
    pub observer: &'a Observer,
}

/// One task, ready for its tests to be crossed.
struct Stage<'a> {
    grader: &'a Grader,
    record: &'a TaskRecord,
    fixes: &'a [Entrant],
    known: &'a Known,
}

impl Crosser<'_> {
    /// Does what is not done yet. Gives the trials whose tests could not be run, and why.
    pub fn cross(&self) -> Result<Vec<(TrialId, String)>, RunError> {
        let resumption = Resumption::read(self.folder)?;
        let entries = resumption.graded_entries()?;
        let site = resumption.site(&entries, self.sandbox)?;
        disk::watch(&[&site.cache, self.folder.path(), &std::env::temp_dir()])?;
        let mut broken = Vec::new();
        for entry in &entries {
            let Some(record) = self.run.manifest.task(&entry.task.name) else { continue };
            let authors = self.run.uncrossed(record);
            if authors.is_empty() || sandbox::is_interrupted() {
                continue;
            }
            let task = resume::frozen_task(&entry.task, record, &self.folder.task(&record.name))?;
            let grader = self.prepare(&task, record, &site)?;
            resume::expect_same_key(&grader, record)?;
            let fixes = self.run.green_fixes(record).into_iter();
            let fixes =
                fixes.map(|fix| self.entrant(&grader, &fix.id)).collect::<Result<Vec<_>, _>>()?;
            let known = grader.known().map_err(|cause| RunError::in_task(&task, cause))?;
            (self.observer)(Event::Note(&format!(
                "{}: running the tests of {} against {}.",
                task.name,
                text::counted(authors.len(), "trial"),
                text::counted(fixes.len(), "green trial"),
            )));
            let stage = Stage { grader: &grader, record, fixes: &fixes, known: &known };
            broken.extend(self.cross_all(&stage, &authors));
        }
        Ok(broken)
    }

    fn prepare(&self, task: &Task, record: &TaskRecord, site: &Site) -> Result<Grader, RunError> {
        resume::expect_same_base(task, record, site, self.observer)?;
        plan::prepare(task, site, Measure::UnlessCached, self.observer)
            .map_err(|cause| RunError::in_task(task, cause))
    }

    fn entrant(&self, grader: &Grader, id: &TrialId) -> Result<Entrant, RunError> {
        let folder = self.folder.trial(id);
        let edits = grader.base().snapshot().read_patch(&folder.patch()?);
        let edits = edits.map_err(|cause| RunError::in_task(grader.task(), cause))?;
        let edits = edits.map_err(|_| RunError::Altered(folder.path().to_owned()))?;
        Ok(Entrant { id: id.clone(), edits })
    }

    fn cross_all(&self, stage: &Stage<'_>, authors: &[&Trial]) -> Vec<(TrialId, String)> {
        let cross = |author: &&Trial| {
            if sandbox::is_interrupted() {
                return None;
            }
            let label = author.id.to_string();
            (self.observer)(Event::Preparing { task: &label, step: "running its tests" });
            let crossed = contained(|| self.cross_one(stage, author).map_err(|it| it.to_string()));
            (self.observer)(Event::Prepared { task: &label });
            let reason = crossed.flatten().err()?;
            disk::heed(&reason);
            Some((author.id.clone(), reason))
        };
        let outcomes = side_by_side(authors, jobs_or_cores(self.jobs), cross);
        let mut broken: Vec<_> = outcomes.into_iter().flatten().collect();
        broken.sort();
        broken
    }

    /// Saves nothing after an interruption, which may have failed any test.
    fn cross_one(&self, stage: &Stage<'_>, author: &Trial) -> Result<(), RunError> {
        let Stage { grader, record, fixes, known } = *stage;
        let (logs, started) = (self.folder.crossing_logs(&author.id), std::time::Instant::now());
        files::remove(&logs)?;
        let is_news = |fix: &&Entrant| fix.id != author.id || !passes_own_tests(author);
        let others: Vec<&Entrant> = fixes.iter().filter(is_news).collect();
        let edits = self.entrant(grader, &author.id)?.edits;
        let tests = grader.cross(&edits, &author.written_tests(), &others, known, &logs);
        let tests = tests.map_err(|cause: GradeError| RunError::in_task(grader.task(), cause))?;
        if disk::had_room(started, &logs) && !sandbox::is_interrupted() {
            self.folder.save_crossing(&Crossing {
                author: author.id.clone(),
                reference_sha256: record.reference_sha256.clone(),
                fixes: fixes.iter().map(|fix| fix.id.clone()).collect(),
                tests,
            })?;
        }
        Ok(())
    }
}

fn passes_own_tests(trial: &Trial) -> bool {
    let Grade::Graded { answers, .. } = &trial.grade else { return false };
    answers.own.iter().flat_map(|own| &own.tests).all(|test| test.with_fix != Status::Failed)
}
