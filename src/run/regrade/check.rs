//! `arena regrade --check`: whether a run's grades follow from its own frozen files.

use std::path::{Path, PathBuf};

use super::{Regrading, differences, is_broken, why_broken};
use crate::config::Task;
use crate::files::{self, FileContext};
use crate::grade::{Grader, Measure};
use crate::record::{
    Environment, Grade, GradeChange, RegradedTask, Run, TaskKind, TaskRecord, Trial, Verdict,
};
use crate::run::{Entry, Event, RunError, disk, plan, resume};
use crate::sandbox::{self, SandboxError};
use crate::store::KeyPart;
use crate::workspace::{self, Site};
use crate::{digest, text};

/// How often a grade that differs is worked out before it is believed.
const GRADINGS: usize = 3;

#[derive(Default)]
pub struct Checked {
    /// Each task's `changes` are real differences.
    pub tasks: Vec<RegradedTask>,
    /// How many trials got the grade that they have.
    pub confirmed: usize,
    /// How many are answers to a question, which only a panel grades.
    pub answers: usize,
    /// The run's own files that contradict its records.
    pub altered: Vec<String>,
    /// What could not be checked, and why.
    pub doubts: Vec<String>,
    pub notes: Vec<String>,
    /// Where the output of the tests is, if it is worth a look.
    pub logs: Option<PathBuf>,
}

impl Checked {
    pub fn differs(&self) -> bool {
        !self.altered.is_empty() || self.tasks.iter().any(|task| !task.changes.is_empty())
    }
}

struct Stage<'a> {
    grader: Grader,
    record: &'a TaskRecord,
    environment: Option<Environment>,
    trials: Vec<&'a Trial>,
}

enum Outcome {
    /// At this grading, counted from 1.
    Same(usize),
    Differs(GradeChange, Box<Trial>),
    Unsure(String),
}

pub fn check(
    regrading: &Regrading<'_>,
    run: &Run,
    entries: &[Entry],
    site: &Site,
) -> Result<Checked, RunError> {
    let temporary = std::env::temp_dir();
    disk::watch(&[&site.cache, &temporary])?;
    let logs = tempfile::Builder::new().prefix("arena-check-").tempdir();
    let logs = logs.cannot("create a folder in", &temporary)?;
    let mut checked = Checked::default();
    checked.survey(regrading, run);

    let mut stages = Vec::new();
    for Entry { task, .. } in entries {
        let Some(record) = run.manifest.task(&task.name) else { continue };
        let is_its = |trial: &&Trial| trial.id.task == task.name && !is_broken(trial);
        let trials: Vec<_> = run.trials.iter().filter(is_its).collect();
        checked.notes.extend(lacks(task).iter().map(|it| format!("{} lacks {it}.", task.name)));
        match prepare(regrading, task, record, site, &mut checked) {
            Ok((grader, environment)) => {
                if entries.len() > 1 {
                    grader.release();
                }
                stages.push(Stage { grader, record, environment, trials });
            }
            Err(_) if sandbox::is_interrupted() => break,
            Err(RunError::Altered(path)) => {
                let name = path.file_name().unwrap_or_default().display();
                let name = format!("tasks/{}/{name}", task.name);
                checked.altered.push(format!("{name} is not the file that the run recorded."));
            }
            Err(error) => checked.doubts.push(error.to_string()),
        }
    }

    let work: Vec<_> = stages.iter().map(|stage| (&stage.grader, &stage.trials[..])).collect();
    let found =
        regrading.each_trial(&work, |grader, trial| examine(regrading, grader, trial, logs.path()));
    if sandbox::is_interrupted() {
        return Err(SandboxError::Interrupted.into());
    }
    for (stage, found) in stages.iter().zip(found) {
        checked.enter(stage, found);
    }
    let has_logs = !files::list(logs.path())?.is_empty();
    if has_logs && (checked.differs() || !checked.doubts.is_empty()) {
        checked.logs = Some(logs.keep());
    }
    Ok(checked)
}

fn prepare(
    regrading: &Regrading<'_>,
    task: &Task,
    record: &TaskRecord,
    site: &Site,
    checked: &mut Checked,
) -> Result<(Grader, Option<Environment>), RunError> {
    let (frozen, observer) = (regrading.folder.task(&record.name), regrading.observer);
    for (part, recorded) in [
        (KeyPart::HiddenTests, Some(&record.hidden_tests_sha256)),
        (KeyPart::Reference, record.reference_sha256.as_ref()),
    ] {
        let Some(recorded) = recorded else { continue };
        let patch = frozen.key_patch(part);
        if digest::sha256(files::read(&patch)?) != *recorded {
            return Err(RunError::Altered(patch));
        }
    }
    let mut task = resume::frozen_task(task, record, &frozen)?;
    // An image that was built anew is another environment, which is said and not refused.
    task.hold_to_image(None);
    let task = &task;

    let base =
        crate::run::prepare_base(task, site, observer).map_err(|it| RunError::in_task(task, it))?;
    let environment = workspace::environment_of(task, &base).ok();
    // It is entered now, as it may be why the task turns out unsound here.
    checked.tasks.push(RegradedTask {
        task: record.name.clone(),
        changed_keys: Vec::new(),
        environment: differences(record, environment.as_ref()),
        trials: 0,
        changes: Vec::new(),
    });
    let is_same_base = base.snapshot().id() == record.base;
    if !is_same_base {
        let is_same_source = match record.environment.as_ref().zip(environment.as_ref()) {
            Some((then, now)) => then.source_sha256 == now.source_sha256,
            None => record.commit.is_some(),
        };
        if !is_same_source {
            let (task, recorded) = (task.name.clone(), record.base.clone());
            return Err(RunError::OtherBase { task, recorded, base: base.snapshot().id() });
        }
        checked.notes.push(format!(
            "{}: the source is the run's, and `setup` left some of its files otherwise.",
            task.name
        ));
    }
    drop(base);
    let grader = plan::prepare(task, site, Measure::UnlessCached, observer)
        .map_err(|cause| RunError::in_task(task, cause))?;
    if is_same_base {
        resume::expect_same_key(&grader, record)?;
    }
    Ok((grader, environment))
}

/// A test that the patch leaves to chance may fall either way, so one match confirms a grade.
fn examine(regrading: &Regrading<'_>, grader: &Grader, trial: &Trial, logs: &Path) -> Outcome {
    let logs = logs.join(trial.id.to_string());
    let mut gradings: Vec<(Trial, GradeChange)> = Vec::new();
    for number in 1..=GRADINGS {
        let Some(now) = regrading.grade(grader, trial, &logs.join(number.to_string())) else {
            return Outcome::Unsure("it was interrupted.".to_owned());
        };
        let change = GradeChange::between(trial, &now).filter(GradeChange::is_real);
        if is_broken(&now) || change.is_none() || number == GRADINGS {
            (regrading.observer)(Event::Finished(&now));
        }
        match (why_broken(&now), change) {
            (Some(reason), _) => return Outcome::Unsure(format!("grading broke: {reason}")),
            (None, None) => return Outcome::Same(number),
            (None, Some(change)) => gradings.push((now, change)),
        }
        grader.forget_answers();
    }
    let (now, change) = gradings.swap_remove(0);
    let differs = |other: &Trial| GradeChange::between(&now, other).is_some_and(|it| it.is_real());
    let is_unsteady = gradings.iter().any(|(other, _)| differs(other));
    let keeps_verdict = |change: &GradeChange| change.verdict == change.verdict_before;
    if is_unsteady && (keeps_verdict(&change) || gradings.iter().any(|it| keeps_verdict(&it.1))) {
        return Outcome::Unsure("its tests fare otherwise each time that they run.".to_owned());
    }
    Outcome::Differs(change, now.into())
}

impl Checked {
    /// What needs no grading to be seen.
    fn survey(&mut self, regrading: &Regrading<'_>, run: &Run) {
        let (mut unreadable, mut unplayed) = (Vec::new(), Vec::new());
        for id in run.missing() {
            let is_unreadable = regrading.folder.trial(id).record().is_err();
            if is_unreadable { &mut unreadable } else { &mut unplayed }.push(id);
        }
        unplayed.extend(run.trials.iter().filter(|it| is_broken(it)).map(|trial| &trial.id));
        self.doubts.extend(unreadable.iter().map(|id| format!("{id}: its record is unreadable.")));
        if !unplayed.is_empty() {
            self.notes
                .push(format!("There is no grade to check for {}.", text::some_of(&unplayed)));
        }
        for trial in run.trials.iter().filter(|trial| !is_broken(trial)) {
            match run.manifest.task(&trial.id.task).map(|task| task.kind) {
                Some(TaskKind::Question) if trial.is_of_question() => self.answers += 1,
                Some(TaskKind::Question) | None => {
                    self.altered
                        .push(format!("{}: the run has no task with such a grade.", trial.id));
                }
                Some(_) => {}
            }
            let saved = regrading.folder.trial(&trial.id).saved_turn();
            if let Some(ending) =
                saved.map(|it| it.turn.ending).filter(|it| *it != trial.turn.ending)
            {
                self.altered.push(format!(
                    "{}: its record has the ending `{}`, and its turn.json `{ending}`.",
                    trial.id, trial.turn.ending
                ));
            }
        }
        if self.answers > 0 {
            let answers = text::counted(self.answers, "answer");
            self.notes.push(format!("Only a panel can grade {answers}, and none was asked again."));
        }
        let version = env!("CARGO_PKG_VERSION");
        if run.manifest.version != version {
            self.notes.push(format!(
                "The grades are from arena {}, and this is {version}, whose rules may differ.",
                run.manifest.version
            ));
        }
    }

    fn enter(&mut self, stage: &Stage<'_>, found: Vec<Outcome>) {
        let lacks = lacks(stage.grader.task());
        let is_same_base = stage.grader.base().snapshot().id() == stage.record.base;
        let is_confirmed_green = |(trial, found): (&&Trial, &Outcome)| {
            matches!(found, Outcome::Same(_)) && Verdict::of(trial).is_green()
        };
        // If some patch passes here, then nothing that a pass needs is missing.
        let can_pass = lacks.is_empty()
            || stage.grader.key().reference.is_some()
            || stage.trials.iter().zip(&found).any(is_confirmed_green);
        let mut changes = Vec::new();
        for (trial, found) in stage.trials.iter().zip(found) {
            let id = &trial.id;
            match found {
                Outcome::Same(number) => {
                    self.confirmed += 1;
                    self.notes.extend((number > 1).then(|| {
                        format!("{id} got its grade only at try {number}: a test of it is flaky.")
                    }));
                }
                Outcome::Unsure(why) => self.doubts.push(format!("{id}: {why}")),
                Outcome::Differs(change, now) => {
                    match excuse(trial, &now, is_same_base, if can_pass { &[] } else { lacks }) {
                        Some(why) => self.doubts.push(format!("{id}: {why}")),
                        None => changes.push(change),
                    }
                }
            }
        }
        if stage.record.environment.is_none() && stage.environment.is_some() {
            let name = &stage.record.name;
            self.notes.push(format!("{name}: the run did not record its environment."));
        }
        if let Some(task) = self.tasks.iter_mut().find(|task| task.task == stage.record.name) {
            (task.trials, task.changes) = (stage.trials.len(), changes);
        }
    }
}

/// What the task had on its author's machine, and its bundle does not bring.
fn lacks(task: &Task) -> &[String] {
    task.from_bundle.as_ref().map_or(&[], |bundle| &bundle.lacks)
}

/// Why a worse grade may be this machine's doing.
fn excuse(before: &Trial, now: &Trial, is_same_base: bool, lacks: &[String]) -> Option<String> {
    match &now.grade {
        Grade::Rejected { reason } if !is_same_base => {
            Some(format!("`setup` left another base here. {reason}"))
        }
        _ if !lacks.is_empty() && Verdict::of(now) < Verdict::of(before) => Some(format!(
            "it is `{}` here, and not `{}`, but the task lacks {}.",
            Verdict::of(now),
            Verdict::of(before),
            lacks.join(", ")
        )),
        _ => None,
    }
}
