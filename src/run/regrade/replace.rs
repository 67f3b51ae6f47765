//! `arena regrade`: new grades, from today's task files, in place of the old.
//!
//! A task's grades change together or not at all, since they must all be of its frozen files.

use std::path::PathBuf;
use std::time::SystemTime;

use super::{Regrading, differences, is_broken, why_broken};
use crate::config::{self, Task, Vocabulary};
use crate::files::FileError;
use crate::grade::{Grader, Measure};
use crate::record::{
    GradeChange, Manifest, Regrade, RegradedTask, Run, SandboxKind, TaskRecord, Trial, TrialId,
};
use crate::run::{Entry, Event, Resumption, RunError, disk, plan, resume};
use crate::sandbox::{self, SandboxError};
use crate::store::Draft;
use crate::workspace::{self, Site};
use crate::{audit, digest, files};

/// The keys of a definition that say where its files are, which is no change to the task.
const PLACES: &[&str] = &["file", "source", "hidden_tests", "reference"];

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "task `{task}`: its file, {}, is gone. Run this in the project that has tasks/{task}.yaml, \
         or pass --check to grade against the run's own copies.",
        file.display()
    )]
    NoFile { task: String, file: PathBuf },
    #[error(
        "task `{0}`: its brief has changed, and the patches answer the earlier one. Put it back (the \
         run has it as tasks/{0}/brief.md), or start a new run."
    )]
    OtherBrief(String),
    #[error(
        "task `{task}`: its base has changed, and the patches were made against the earlier one. \
         {advice}, or start a new run."
    )]
    OtherBase { task: String, advice: String },
}

pub struct Regraded {
    /// Unset if no task got new grades.
    pub regrade: Option<Regrade>,
    /// The trials whose grading broke, and why. Their tasks keep all of their earlier grades.
    pub broken: Vec<(TrialId, String)>,
}

struct Stage<'a> {
    grader: Grader,
    before: &'a TaskRecord,
    now: TaskRecord,
    trials: Vec<&'a Trial>,
}

/// The caller holds the run's lock.
pub fn regrade(
    regrading: &Regrading<'_>,
    run: &Run,
    sandbox: Option<SandboxKind>,
    vocabulary: &Vocabulary,
) -> Result<Regraded, RunError> {
    let resumption = Resumption::read(regrading.folder)?;
    let mut entries = resumption.graded_entries()?;
    let mut today = Vec::new();
    for Entry { task, .. } in &entries {
        let Some(record) = run.manifest.task(&task.name) else { continue };
        today.push((todays_task(regrading, task, record, vocabulary)?, record));
    }
    for (task, record) in &today {
        let mut task = task.clone();
        task.hold_to_image(record.image_id.as_deref());
        entries.push(Entry { task, lineup: Vec::new() });
    }
    let site = resumption.site(&entries, sandbox)?;
    disk::watch(&[&site.cache, regrading.folder.path(), &std::env::temp_dir()])?;
    for (task, record) in &today {
        expect_same_base(regrading, task, record, &site)?;
    }

    let draft = regrading.folder.draft();
    let mut stages = Vec::new();
    for (task, before) in &today {
        let grader = plan::prepare(task, &site, Measure::UnlessCached, regrading.observer)
            .map_err(|cause| RunError::in_task(task, cause))?;
        let now = freeze(&grader, before, &draft)?;
        if today.len() > 1 {
            grader.release();
        }
        let is_its = |trial: &&Trial| trial.id.task == task.name && regrading.has_work(trial);
        stages.push(Stage {
            grader,
            before,
            now,
            trials: run.trials.iter().filter(is_its).collect(),
        });
    }

    let work: Vec<_> = stages.iter().map(|stage| (&stage.grader, &stage.trials[..])).collect();
    let graded = regrading.each_trial(&work, |grader, trial| {
        draft_grade(regrading, &draft, grader, trial).inspect_err(|_| sandbox::interrupt())
    });
    let graded = graded.into_iter().map(|trials| trials.into_iter().collect::<Result<Vec<_>, _>>());
    let graded = graded.collect::<Result<Vec<_>, _>>()?;
    if sandbox::is_interrupted() {
        return Err(SandboxError::Interrupted.into());
    }
    let graded = graded.into_iter().map(|trials| trials.into_iter().flatten().collect());
    let mut manifest = run.manifest.clone();
    if let Some(secrets) = manifest.terms.pointer_mut("/origin/secrets") {
        // Wherever an answer has been must stay hidden from a resume's agents.
        *secrets = site.secrets.iter().map(|path| path.to_string_lossy()).collect();
    }
    Ok(commit(&draft, manifest, stages.iter().zip(graded).collect())?)
}

/// How the agents were confined is history, and stays as the run has it.
fn todays_task(
    regrading: &Regrading<'_>,
    recorded: &Task,
    record: &TaskRecord,
    vocabulary: &Vocabulary,
) -> Result<Task, RunError> {
    // With no file of its own, only the rules can have changed.
    if recorded.file.as_os_str().is_empty() {
        let frozen = regrading.folder.task(&record.name);
        let mut task = resume::frozen_task(recorded, record, &frozen)?;
        task.hold_to_image(None);
        return Ok(task);
    }
    let file = config::todays_file(recorded).ok_or_else(|| Refusal::NoFile {
        task: record.name.clone(),
        file: recorded.file.clone(),
    })?;
    let task = Task::load(&file, vocabulary)?;
    if digest::sha256(&task.brief) != record.brief_sha256 {
        return Err(Refusal::OtherBrief(record.name.clone()).into());
    }
    Ok(Task {
        name: record.name.clone(),
        timeout: recorded.timeout,
        network: recorded.network,
        hosts: recorded.hosts.clone(),
        inputs: regrading.folder.task(&record.name).with_patches(&recorded.inputs)?,
        ..task
    })
}

fn expect_same_base(
    regrading: &Regrading<'_>,
    task: &Task,
    record: &TaskRecord,
    site: &Site,
) -> Result<(), RunError> {
    let Some(base) = resume::other_base(task, record, site, regrading.observer)? else {
        return Ok(());
    };
    let advice = match &record.commit {
        Some(commit) if base.commit() != Some(commit) => format!("Set `rev: {commit}` in the task"),
        _ => "Put the source and `setup` back as they were".to_owned(),
    };
    Err(Refusal::OtherBase { task: task.name.clone(), advice }.into())
}

/// Copies the hidden tests and the reference into the draft, and gives the task's new record.
fn freeze(grader: &Grader, before: &TaskRecord, draft: &Draft) -> Result<TaskRecord, RunError> {
    let task = grader.task();
    let environment = workspace::environment_of(task, grader.base()).ok();
    draft.clear_task(&task.name)?;
    let now = plan::freeze(grader, &draft.task(&task.name), before.lineup.clone(), environment)
        .map_err(|cause| RunError::in_task(task, cause))?;
    draft.begin(&now)?;
    Ok(now)
}

/// A grade that a stopped regrade left is used, unless a resume has played the trial again since.
fn draft_grade(
    regrading: &Regrading<'_>,
    draft: &Draft,
    grader: &Grader,
    trial: &Trial,
) -> Result<Option<Trial>, FileError> {
    let folder = draft.trial(&trial.id);
    let patch = regrading.folder.trial(&trial.id).patch().unwrap_or_default();
    let stands = |drafted: &Trial| {
        drafted.turn == trial.turn
            && !is_broken(drafted)
            && folder.patch().is_ok_and(|graded| graded == digest::sha256(&patch).as_bytes())
    };
    let mut regraded = folder.record().ok().flatten().filter(stands);
    if regraded.is_none() {
        files::remove(folder.path())?;
        // The patch's digest is enough to know it again by.
        folder.save_patch(digest::sha256(&patch).as_bytes())?;
        regraded = regrading.grade(grader, trial, &folder.logs());
        regraded.as_ref().map(|regraded| folder.save_record(regraded)).transpose()?;
    }
    Ok(regraded.inspect(|regraded| (regrading.observer)(Event::Finished(regraded))))
}

fn commit(
    draft: &Draft,
    mut manifest: Manifest,
    mut stages: Vec<(&Stage<'_>, Vec<Trial>)>,
) -> Result<Regraded, FileError> {
    let mut broken = Vec::new();
    stages.retain(|(stage, graded)| {
        let pairs = stage.trials.iter().zip(graded).filter(|(before, _)| !is_broken(before));
        let losses = pairs.filter_map(|(_, now)| Some((now.id.clone(), why_broken(now)?.into())));
        let so_far = broken.len();
        broken.extend(losses);
        broken.len() == so_far
    });
    if stages.is_empty() {
        return Ok(Regraded { regrade: None, broken });
    }
    let regrade = Regrade {
        number: draft.latest_number() + 1,
        at: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        tasks: stages.iter().map(|(stage, graded)| stage.changes(graded)).collect(),
    };
    for record in &mut manifest.tasks {
        if let Some((stage, _)) = stages.iter().find(|(stage, _)| stage.now.name == record.name) {
            record.clone_from(&stage.now);
        }
    }
    if broken.is_empty() {
        manifest.version.clone_from(&regrade.version);
        manifest.rules = audit::rule_ids().into_iter().map(str::to_owned).collect();
    }
    manifest.regrades.push(regrade.clone());
    let tasks: Vec<_> = stages.iter().map(|(stage, _)| stage.now.name.as_str()).collect();
    let trials: Vec<_> = stages.iter().flat_map(|(_, graded)| graded).map(|it| &it.id).collect();
    draft.commit(regrade.number, &manifest, &tasks, &trials)?;
    if broken.is_empty() {
        draft.discard()?;
    }
    Ok(Regraded { regrade: Some(regrade), broken })
}

impl Stage<'_> {
    fn changes(&self, graded: &[Trial]) -> RegradedTask {
        let pairs = self.trials.iter().zip(graded);
        RegradedTask {
            task: self.now.name.clone(),
            changed_keys: self.changed_keys(),
            environment: differences(self.before, self.now.environment.as_ref()),
            trials: graded.len(),
            changes: pairs.filter_map(|(before, now)| GradeChange::between(before, now)).collect(),
        }
    }

    fn changed_keys(&self) -> Vec<String> {
        let (before, now) = (self.before, &self.now);
        let frozen = [
            ("hidden_tests", before.hidden_tests_sha256 != now.hidden_tests_sha256),
            ("reference", before.reference_sha256 != now.reference_sha256),
        ];
        let keys = now.definition.as_object().into_iter().flatten();
        let keys = keys.filter(|(key, _)| !PLACES.contains(&key.as_str())).map(|(key, value)| {
            (key.as_str(), before.definition.get(key).is_some_and(|earlier| earlier != value))
        });
        let all = frozen.into_iter().chain(keys);
        all.filter(|(_, has_changed)| *has_changed).map(|(key, _)| key.to_owned()).collect()
    }
}
