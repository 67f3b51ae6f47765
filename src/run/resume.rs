//! Plans what is left of a run, from what the run itself recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::plan::{self, Order, Plan};
use super::{Entry, Event, Observer, RunError, Terms};
use crate::config::{Contestant, Entrant, LineupFile, Task};
use crate::digest;
use crate::files::{self, FileContext};
use crate::grade::Grader;
use crate::record::{Manifest, SandboxKind, TaskKind, TaskRecord, TrialId};
use crate::store::{FrozenTask, KeyPart, Progress, RunFolder};
use crate::workspace::{Base, Site};

/// A run that has begun, read back.
pub struct Resumption<'a> {
    folder: &'a RunFolder,
    manifest: Manifest,
    relocation: Relocation,
    pub terms: Terms,
}

impl<'a> Resumption<'a> {
    pub fn read(folder: &'a RunFolder) -> Result<Self, RunError> {
        folder.expect_own()?;
        let manifest = folder.manifest()?;
        let here = folder.path().canonicalize().cannot("find", folder.path())?;
        let origin = manifest.terms["origin"]["folder"].as_str().map_or(here.as_path(), Path::new);
        let relocation = Relocation::between(origin, &here);
        let terms: Option<Terms> = relocation.read(&manifest.terms, folder)?;
        Ok(Self { folder, manifest, relocation, terms: terms.unwrap_or_default() })
    }

    /// Unset when every trial has a verdict that stands. `lineup` is where to look for the
    /// contestants' `env`, before the files that they came from.
    pub fn plan(
        mut self,
        sandbox: Option<SandboxKind>,
        lineup: Option<&LineupFile>,
        observer: &Observer,
    ) -> Result<Option<Plan>, RunError> {
        let entries = self.entries()?;
        let mut orders = Vec::new();
        let mut by_task: BTreeMap<&str, Vec<&TrialId>> = BTreeMap::new();
        for id in &self.manifest.trials {
            by_task.entry(&id.task).or_default().push(id);
        }
        for (entry, record) in entries.iter().zip(&self.manifest.tasks) {
            let ids = by_task.remove(&*record.name).unwrap_or_default();
            orders.extend(self.order_for(entry, record, &ids, lineup)?);
        }
        if orders.is_empty() {
            return Ok(None);
        }
        let version = env!("CARGO_PKG_VERSION");
        if self.manifest.version != version {
            observer(Event::Note(&format!(
                "The run was started by arena {}, and this is {version}, whose rules may differ.",
                self.manifest.version
            )));
        }

        let site = self.site(&entries, sandbox)?;
        let (all, out) = (self.manifest.trials.clone(), Some(self.folder.path()));
        let plan = Plan::from_orders(orders, all, site, self.terms, out, observer)?;
        plan.terms.keep_in(&mut self.manifest.terms);
        self.manifest.jobs = self.manifest.jobs.max(plan.jobs);
        self.folder.save_manifest(&self.manifest)?;
        plan.remember(self.folder)?;
        Ok(Some(plan))
    }

    /// What is left to do of one trial, if anything.
    pub(super) fn order_of(
        self,
        id: &TrialId,
        lineup: Option<&LineupFile>,
    ) -> Result<Option<Order>, RunError> {
        let record = self.manifest.task(&id.task).filter(|_| self.manifest.trials.contains(id));
        record.map_or(Ok(None), |it| self.order_for(&self.entry(it)?, it, &[id], lineup))
    }

    /// Something that the run stored, with its paths as they are now.
    pub(super) fn relocated<T: DeserializeOwned>(&self, stored: &Value) -> Result<T, RunError> {
        self.relocation.read(stored, self.folder)
    }

    pub(super) fn entry(&self, record: &TaskRecord) -> Result<Entry, RunError> {
        let mut task: Task = self.relocation.read(&record.definition, self.folder)?;
        task.hold_to_image(record.image_id.as_deref());
        Ok(Entry { task, lineup: self.relocation.read(&record.lineup, self.folder)? })
    }

    pub fn entries(&self) -> Result<Vec<Entry>, RunError> {
        self.manifest.tasks.iter().map(|record| self.entry(record)).collect()
    }

    /// The tasks that have patches to grade, with the paths that they first had.
    pub fn graded_entries(&self) -> Result<Vec<Entry>, RunError> {
        let graded = self.manifest.tasks.iter().filter(|task| task.kind != TaskKind::Question);
        graded.map(|record| self.entry(record)).collect()
    }

    /// From the tasks' first paths: the originals must stay as hidden as the run's copies.
    pub fn site(&self, entries: &[Entry], sandbox: Option<SandboxKind>) -> Result<Site, RunError> {
        let mut site = plan::site_for(entries, sandbox, Some(self.folder.path()))?;
        site.secrets.extend(self.terms.origin.secrets.iter().cloned());
        site.secrets.sort();
        site.secrets.dedup();
        Ok(site)
    }

    fn order_for(
        &self,
        entry: &Entry,
        record: &TaskRecord,
        ids: &[&TrialId],
        lineup_file: Option<&LineupFile>,
    ) -> Result<Option<Order>, RunError> {
        let mut trials = Vec::new();
        for &id in ids {
            match self.folder.trial(id).progress() {
                Progress::Done => {}
                Progress::Ungraded(saved) => trials.push((id.clone(), Some(saved))),
                Progress::Unplayed => trials.push((id.clone(), None)),
            }
        }
        if trials.is_empty() {
            return Ok(None);
        }
        if self.manifest.terms["imported"] == true {
            return Err(RunError::Imported);
        }
        let frozen = self.folder.task(&record.name);
        let task = frozen_task(&entry.task, record, &frozen)?;

        let first_file = self.terms.lineup_files.get(&record.name).unwrap_or(&task.file);
        let plays = |contestant: &&Contestant| {
            trials.iter().any(|(id, saved)| id.contestant == contestant.name && saved.is_none())
        };
        let mut lineup: Vec<Contestant> = entry.lineup.iter().filter(plays).cloned().collect();
        for contestant in &mut lineup {
            let copy = frozen.entry(&contestant.name);
            match &mut contestant.entrant {
                Entrant::Patch { path, .. } if copy.exists() => *path = copy,
                _ => restore_env(contestant, lineup_file, first_file)?,
            }
        }
        Ok(Some(Order { task, lineup, trials, recorded: Some(record.clone()) }))
    }
}

/// The task as it was when the run started, whatever has become of its files and its branch.
pub fn frozen_task(
    task: &Task,
    record: &TaskRecord,
    frozen: &FrozenTask,
) -> Result<Task, RunError> {
    let brief = files::read(&frozen.brief())?;
    if digest::sha256(&brief) != record.brief_sha256 {
        return Err(RunError::Altered(frozen.brief()));
    }
    let copy = |original: &Option<PathBuf>, part| {
        let path = frozen.key_part(part);
        original.as_ref().map(|_| path.canonicalize().cannot("find", &path)).transpose()
    };
    let mut task = Task {
        brief: String::from_utf8_lossy(&brief).into_owned(),
        hidden_tests: copy(&task.hidden_tests, KeyPart::HiddenTests)?,
        reference: copy(&task.reference, KeyPart::Reference)?,
        inputs: frozen.with_patches(&task.inputs)?,
        ..task.clone()
    };
    if let Some(commit) = &record.commit {
        task.source.pin(commit);
    }
    Ok(task)
}

/// A run stores only the names of these variables.
pub(super) fn restore_env(
    contestant: &mut Contestant,
    given: Option<&LineupFile>,
    first_file: &Path,
) -> Result<(), RunError> {
    if contestant.env.is_empty() {
        return Ok(());
    }
    let mut written = given.map_or(Ok(BTreeMap::new()), |file| file.env_of(&contestant.name))?;
    if contestant.env.keys().any(|name| !written.contains_key(name)) && first_file.is_file() {
        let given = std::mem::replace(
            &mut written,
            LineupFile::read(first_file)?.env_of(&contestant.name)?,
        );
        written.extend(given);
    }
    for (name, value) in &mut contestant.env {
        *value = written.remove(name).ok_or_else(|| RunError::LostVariable {
            contestant: contestant.name.clone(),
            name: name.clone(),
            file: given.map_or_else(|| first_file.to_owned(), LineupFile::path),
        })?;
    }
    Ok(())
}

/// Patches against one base say nothing about another. This comes before the baseline, which on
/// another base could fail for reasons that would only mislead.
pub(super) fn expect_same_base(
    task: &Task,
    record: &TaskRecord,
    site: &Site,
    observer: &Observer,
) -> Result<(), RunError> {
    let Some(base) = other_base(task, record, site, observer)? else { return Ok(()) };
    let (recorded, base) = (record.base.clone(), base.snapshot().id());
    Err(RunError::OtherBase { task: task.name.clone(), recorded, base })
}

/// The task's base today, unless that is the recorded one.
pub(super) fn other_base(
    task: &Task,
    record: &TaskRecord,
    site: &Site,
    observer: &Observer,
) -> Result<Option<Base>, RunError> {
    let base = plan::prepare_base(task, site, observer);
    let base = base.map_err(|cause| RunError::in_task(task, cause))?;
    Ok((base.snapshot().id() != record.base).then_some(base))
}

pub(super) fn expect_same_key(grader: &Grader, record: &TaskRecord) -> Result<(), RunError> {
    let (task, key) = (grader.task(), grader.key());
    let parts = [
        (&task.hidden_tests, Some(&key.hidden), Some(&record.hidden_tests_sha256)),
        (&task.reference, key.reference.as_ref(), record.reference_sha256.as_ref()),
    ];
    for part in parts {
        let (Some(path), Some(edits), Some(recorded)) = part else { continue };
        let written = grader.base().snapshot().write_patch(edits);
        if digest::sha256(written.map_err(|cause| RunError::in_task(task, cause))?) != *recorded {
            return Err(RunError::Altered(path.clone()));
        }
    }
    Ok(())
}

/// A run is often moved with the project that holds it, and then so is all that its tasks name.
struct Relocation {
    from: PathBuf,
    to: PathBuf,
}

impl Relocation {
    /// The folders that differ once the endings that the run's two paths share are taken off.
    fn between(mut from: &Path, mut to: &Path) -> Self {
        while from.file_name() == to.file_name()
            && let Some(parents) = from.parent().zip(to.parent())
        {
            (from, to) = parents;
        }
        Self { from: from.to_owned(), to: to.to_owned() }
    }

    fn read<T: DeserializeOwned>(&self, stored: &Value, run: &RunFolder) -> Result<T, RunError> {
        let mut stored = stored.clone();
        if self.from != self.to {
            self.apply(&mut stored);
        }
        Ok(serde_json::from_value(stored).cannot("read the manifest of", run.path())?)
    }

    fn apply(&self, stored: &mut Value) {
        match stored {
            Value::String(text) => {
                if let Some(moved) = self.moved(Path::new(text)) {
                    *text = moved.to_string_lossy().into_owned();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.apply(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Where a path that is gone now is.
    fn moved(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix(&self.from).ok().filter(|_| !path.exists())?;
        Some(self.to.join(inside)).filter(|moved| moved.exists())
    }
}
