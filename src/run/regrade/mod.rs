//! Grades a run's saved patches again, with no agent and no model.

mod check;
mod replace;

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

pub use check::{Checked, check};
pub use replace::{Refusal, regrade};

use super::trial::contained;
use super::workers::{jobs_or_cores, side_by_side};
use super::{Event, Observer, Phase, disk};
use crate::config::Task;
use crate::grade::Grader;
use crate::record::{Environment, Grade, TaskRecord, Trial};
use crate::store::RunFolder;
use crate::{sandbox, text};

/// What every step of a regrade works with.
pub struct Regrading<'a> {
    pub folder: &'a RunFolder,
    /// How many trials are graded at once. Unset, one for each core.
    pub jobs: Option<NonZero<usize>>,
    pub observer: &'a Observer,
}

impl Regrading<'_> {
    /// The trial with a new grade. Unset after an interruption, which may have failed any step.
    fn grade(&self, grader: &Grader, trial: &Trial, logs: &Path) -> Option<Trial> {
        let (folder, started) = (self.folder.trial(&trial.id), Instant::now());
        let mut turn = trial.turn.clone();
        turn.trajectory = folder.trajectory();
        let was_never_started = !trial.turn.ending_is_own() && !folder.has_patch();
        let patch = if was_never_started { Ok(Vec::new()) } else { folder.patch() };
        let patch = patch.map_err(|error| error.to_string());
        let announce = |question| {
            (self.observer)(Event::Phase { trial: &trial.id, phase: Phase::Grading(question) });
        };
        let grade = patch.and_then(|patch| {
            contained(|| grader.grade(&patch, &turn, logs, &announce))?
                .map_err(|error| error.to_string())
        });
        grade.as_ref().err().inspect(|error| disk::heed(error));
        (disk::had_room(started, logs) && !sandbox::is_interrupted()).then(|| Trial {
            test_network: grader.base().site().sandbox.least_network(),
            grade: grade.unwrap_or_else(|reason| Grade::Broken { reason }),
            ..trial.clone()
        })
    }

    /// Takes each grader's trials through `step`, and gives the results in the same shape. A trial
    /// that an interruption kept from its turn has none.
    fn each_trial<R: Send>(
        &self,
        tasks: &[(&Grader, &[&Trial])],
        step: impl Fn(&Grader, &Trial) -> R + Sync,
    ) -> Vec<Vec<R>> {
        let places = tasks.iter().enumerate();
        let queue: Vec<(usize, &Trial)> =
            places.flat_map(|(task, it)| it.1.iter().map(move |&trial| (task, trial))).collect();
        let ids: Vec<_> = queue.iter().map(|(_, trial)| trial.id.clone()).collect();
        let jobs = jobs_or_cores(self.jobs).min(queue.len());
        if let Some(&(task, _)) = queue.first() {
            let sandbox = tasks[task].0.base().site().sandbox.kind();
            (self.observer)(Event::Started { trials: &ids, all: &ids, jobs, sandbox });
        }

        let left: Vec<_> = tasks.iter().map(|it| AtomicUsize::new(it.1.len())).collect();
        let done = side_by_side(&queue, jobs, |&(task, trial)| {
            let result = (!sandbox::is_interrupted()).then(|| step(tasks[task].0, trial))?;
            if left[task].fetch_sub(1, Ordering::Relaxed) == 1 {
                tasks[task].0.release();
            }
            Some((task, result))
        });
        let mut results: Vec<Vec<R>> = tasks.iter().map(|_| Vec::new()).collect();
        for (task, result) in done.into_iter().flatten() {
            results[task].push(result);
        }
        results
    }

    /// Whether there is anything to grade: a patch that could not even be taken leaves nothing.
    fn has_work(&self, trial: &Trial) -> bool {
        !is_broken(trial) || self.folder.trial(&trial.id).has_patch()
    }
}

fn is_broken(trial: &Trial) -> bool {
    why_broken(trial).is_some()
}

fn why_broken(trial: &Trial) -> Option<&str> {
    if let Grade::Broken { reason } = &trial.grade { Some(reason) } else { None }
}

/// Empty where either environment is unknown.
fn differences(record: &TaskRecord, now: Option<&Environment>) -> Vec<String> {
    let both = record.environment.as_ref().zip(now);
    both.map(|(then, now)| then.differences(now)).unwrap_or_default()
}

/// Says, before anything is spent, how a resumed run or a repeated bundle is not as it was.
pub fn note_differences(
    task: &Task,
    record: Option<&TaskRecord>,
    now: Option<&Environment>,
    observer: &Observer,
) {
    let bundle = task.from_bundle.as_ref();
    let then = record.map_or(bundle.map(|it| &it.environment), |it| Some(&it.environment));
    let both = then.and_then(Option::as_ref).zip(now);
    let differences = both.iter().flat_map(|(then, now)| then.differences(now));
    let lacks = bundle.iter().flat_map(|it| &it.lacks).map(|it| format!("it lacks {it}"));
    let all: Vec<_> = lacks.chain(differences).map(|it| format!("({it})")).collect();
    if !all.is_empty() {
        let some = text::some_of(&all);
        observer(Event::Note(&format!("{}: the environment differs: {some}.", task.name)));
    }
}
