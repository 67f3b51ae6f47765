//! Follows a run's jobs to their end. Their notes and permits tell most of it, so Slurm is asked
//! seldom, and only to learn of the jobs that it has lost.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::orders::{Note, Orders};
use super::submit::{Submitted, Submitter};
use super::{ClusterError, ClusterEvent, is_done, now, pause};
use crate::record::TrialId;
use crate::run::notices::Notices;
use crate::run::{Event, Observer, Outcome, RunError};
use crate::slurm::{self, Job, Queue};
use crate::store::{OpenArray, RunFolder};
use crate::{files, sandbox, text};

/// Each wait is a tenth of the time so far, within these bounds.
const BETWEEN_LOOKS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(5));
const BETWEEN_QUESTIONS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_mins(1));
/// How long the jobs have to save their agents' work, before Slurm ends them its own way.
const GRACE: Duration = Duration::from_mins(1);
/// Reasons for a job to wait that pass by themselves.
const ORDINARY_WAITS: [&str; 8] = [
    "None",
    "Priority",
    "Resources",
    "Dependency",
    "JobArrayTaskLimit",
    "BeginTime",
    "Cleaning",
    "Prolog",
];

pub struct Watch<'a> {
    folder: &'a RunFolder,
    orders: &'a Orders,
    submitter: Submitter<'a>,
    notices: Notices<'a>,
    observer: &'a Observer,
    live: Vec<Submitted>,
    /// What each trial with a job at work was last shown to be doing.
    shown: BTreeMap<TrialId, String>,
    /// Trials that adopted jobs did not finish. They go out together, once those are all over.
    again: Vec<TrialId>,
    said: BTreeSet<String>,
    outcome: Outcome,
}

impl<'a> Watch<'a> {
    pub fn new(
        folder: &'a RunFolder,
        orders: &'a Orders,
        submitter: Submitter<'a>,
        notices: Notices<'a>,
        observer: &'a Observer,
    ) -> Self {
        Self {
            folder,
            orders,
            submitter,
            notices,
            observer,
            live: Vec::new(),
            shown: BTreeMap::new(),
            again: Vec::new(),
            said: BTreeSet::new(),
            outcome: Outcome::default(),
        }
    }

    pub fn run(mut self, adopted: Vec<OpenArray>) -> Outcome {
        self.live.extend(adopted.into_iter().map(|open| Submitted { open, lane: None }));
        let (started, mut asked) = (Instant::now(), Instant::now());
        let wait = |(least, most)| (started.elapsed() / 10).clamp(least, most);
        while !sandbox::is_interrupted() {
            self.submit();
            let waiting = if self.outcome.failure.is_some() { 0 } else { self.submitter.waiting() };
            if self.live.is_empty() && waiting == 0 {
                return self.outcome;
            }
            self.show_queue(waiting);
            pause(wait(BETWEEN_LOOKS));
            self.look();
            if asked.elapsed() >= wait(BETWEEN_QUESTIONS) {
                if let Err(error) = self.ask_slurm() {
                    self.say_once(
                        "squeue",
                        &format!("{error}\nThe jobs go on, and so does arena."),
                    );
                }
                asked = Instant::now();
            }
        }
        if let Err(error) = self.cancel() {
            self.fail(ClusterError::NotCancelled(error, self.jobs().join(" ")).into());
        }
        self.outcome
    }

    fn submit(&mut self) {
        if self.outcome.failure.is_some() {
            return;
        }
        if self.live.iter().all(|array| array.lane.is_some()) {
            self.submitter.enqueue(std::mem::take(&mut self.again));
        }
        match self.submitter.submit(&mut self.live, |note| self.notices.note(note)) {
            Ok(None) => {}
            Ok(Some(refusal)) => self.say_once(
                "sbatch",
                &format!(
                    "Slurm takes no more jobs for now, so arena will submit the rest when it does. \
                     {refusal}"
                ),
            ),
            // What is queued already may as well run.
            Err(error) => self.fail(error),
        }
    }

    fn fail(&mut self, error: RunError) {
        self.outcome.failure.get_or_insert(error);
    }

    fn say_once(&mut self, subject: &str, note: &str) {
        if self.said.insert(subject.to_owned()) {
            self.notices.note(note);
        }
    }

    fn show_queue(&self, unsubmitted: usize) {
        let jobs: usize = self.live.iter().map(|array| array.open.permits.len()).sum();
        let (running, queued) = (self.shown.len(), jobs.saturating_sub(self.shown.len()));
        (self.observer)(Event::Cluster(ClusterEvent::Queue { running, queued, unsubmitted }));
    }

    fn look(&mut self) {
        let mut live = std::mem::take(&mut self.live);
        for array in &mut live {
            // A file server may be away for a while, and Slurm still tells when the jobs are over.
            let Ok(permits) = array.open.folder.permits() else { continue };
            let begun = array.open.folder.begun();
            for index in array.open.permits.clone() {
                if !permits.contains(&index) {
                    self.settle(array, index, None);
                } else if begun.contains(&index) {
                    self.show(&array.open, index);
                }
            }
        }
        self.keep(live);
    }

    fn keep(&mut self, mut live: Vec<Submitted>) {
        live.retain(|array| !array.open.permits.is_empty());
        self.live = live;
    }

    fn show(&mut self, open: &OpenArray, index: usize) {
        let Ok(note) = files::read_json::<Note>(&open.folder.note(index)) else { return };
        let (trial, doing) = (&open.array.trials[index], format!("{} ({})", note.doing, note.node));
        if self.shown.get(trial) != Some(&doing) {
            let event = ClusterEvent::Doing { trial, doing: &doing, is_news: note.is_news };
            (self.observer)(Event::Cluster(event));
            self.shown.insert(trial.clone(), doing);
        }
    }

    fn ask_slurm(&mut self) -> Result<(), slurm::SlurmError> {
        let names: Vec<_> = self.live.iter().map(|array| array.open.array.name.as_str()).collect();
        let queue = Queue::of(&names)?;
        let mut live = std::mem::take(&mut self.live);
        for array in &mut live {
            for index in array.open.permits.clone() {
                match queue.job(&array.open.array.name, index) {
                    Some(job) if job.is_live() => self.heed_wait(&mut array.open, index, job),
                    ended => {
                        if let Err(error) = array.open.folder.revoke(index) {
                            self.fail(error.into());
                        }
                        self.settle(array, index, ended);
                    }
                }
            }
        }
        self.keep(live);
        Ok(())
    }

    fn heed_wait(&mut self, open: &mut OpenArray, index: usize, job: &Job) {
        open.job.clone_from(&job.array);
        if job.state != "PENDING" {
            return;
        }
        let trial = &open.array.trials[index];
        if self.shown.remove(trial).is_some() {
            // Its last word is out of date, and it will write another when it starts.
            let _ = files::remove(&open.folder.note(index));
            let event = ClusterEvent::Doing { trial, doing: "requeued by Slurm", is_news: true };
            (self.observer)(Event::Cluster(event));
        }
        if !ORDINARY_WAITS.contains(&job.reason.as_str()) {
            let Job { array, reason, .. } = job;
            self.say_once(reason, &format!("Slurm keeps job {array} waiting: {reason}"));
        }
    }

    /// Takes note of a job that can write no more. `job` is Slurm's last word on it.
    fn settle(&mut self, array: &mut Submitted, index: usize, job: Option<&Job>) {
        let open = &mut array.open;
        open.permits.remove(&index);
        let id = &open.array.trials[index];
        self.shown.remove(id);
        let note: Note = files::read_json(&open.folder.note(index)).unwrap_or_default();
        if note.built_own_base {
            let note = format!(
                "The node {} has other tools than this machine, so its jobs run `setup` and the \
                 baseline again. To spare such nodes that, run arena on one of them.",
                note.node
            );
            self.say_once("tools", &note);
        }
        let (is_done, is_stopped) = (is_done(self.folder, id), sandbox::is_interrupted());
        if array.lane.is_none() && !is_done && !is_stopped {
            return self.again.push(id.clone());
        }
        let record = self.folder.trial(id).record().ok().flatten();
        if let Some(trial) = &record {
            self.notices.heed_cost(id, &trial.turn);
            (self.observer)(Event::Finished(trial));
        } else {
            (self.observer)(Event::Left(id));
        }
        // Otherwise the record is an earlier job's.
        let has_ended_itself = job.is_none_or(|job| job.state == "COMPLETED");
        let reason = match note.left.map(|left| left.into_obstacle(&self.orders.terms)) {
            _ if is_done => return,
            Some(Ok(obstacle)) => self.notices.reason(obstacle, now()),
            Some(Err(fault)) => {
                self.warn(format!("A job could not go on, on the node {}: {fault}", note.node))
            }
            None if is_stopped || record.is_some() && has_ended_itself => return,
            None => self.warn(explain_loss(open, index, job)),
        };
        self.outcome.left.entry(reason).or_default().push(id.clone());
    }

    /// One bad node can turn away job after job, so the user hears of it at once.
    fn warn(&mut self, reason: String) -> String {
        const MOST_WARNINGS: usize = 10;
        if self.outcome.left.len() < MOST_WARNINGS {
            self.say_once(&reason, &reason);
        }
        reason
    }

    fn jobs(&self) -> Vec<&str> {
        self.live.iter().map(|array| array.open.job.as_str()).filter(|it| !it.is_empty()).collect()
    }

    /// Signals only the arena in each job, which stops its agent and saves the patch.
    fn cancel(&mut self) -> Result<(), slurm::SlurmError> {
        if self.live.is_empty() {
            return Ok(());
        }
        self.notices.note("Cancelling the jobs, and waiting for them to save their work.");
        // These also fail for a job that has just ended. One that they miss is cancelled below.
        let _ = slurm::cancel(&["--state=PENDING"], &self.jobs());
        let _ = slurm::cancel(&["--state=RUNNING", "--batch", "--signal=TERM"], &self.jobs());
        let (started, mut is_forced) = (Instant::now(), false);
        while !self.live.is_empty() {
            let (least, most) = BETWEEN_LOOKS;
            std::thread::sleep((started.elapsed() / 2).clamp(least, most));
            self.ask_slurm()?;
            if started.elapsed() > GRACE && !std::mem::replace(&mut is_forced, true) {
                slurm::cancel(&[], &self.jobs())?;
            }
        }
        Ok(())
    }
}

/// Why a job ended with no word of its own. Trials that met the same fate get the same text.
fn explain_loss(open: &OpenArray, index: usize, job: Option<&Job>) -> String {
    let Some(Job { state, node, .. }) = job else {
        return format!("A job ended without a result. See {}.", open.folder.logs().display());
    };
    let log = files::read(&open.folder.logs().join(format!("{index}.log")));
    let last_line = log.as_ref().ok().and_then(|log| text::plain_lines(log).pop());
    match (state.as_str(), last_line) {
        ("TIMEOUT" | "DEADLINE", _) => {
            "Slurm stopped a job at its time limit. Ask for more, as with --sbatch '--time=6:00:00'."
                .to_owned()
        }
        ("OUT_OF_MEMORY", _) => format!("Slurm stopped a job: {}", ClusterError::OutOfMemory),
        ("NODE_FAIL" | "BOOT_FAIL", _) => format!("The node {node} failed."),
        ("CANCELLED", _) => "A job was cancelled.".to_owned(),
        ("PREEMPTED", _) => "Slurm gave a job's place to another.".to_owned(),
        _ if log.is_err() => format!(
            "The node {node} could not write to {}. Keep the run where every node has it at the \
             same path.",
            open.array.run.display()
        ),
        (_, Some(line)) if !open.folder.note(index).exists() => {
            format!("A job could not start on the node {node}: {line}")
        }
        _ => format!("A job was killed on the node {node}. See {}.", open.folder.logs().display()),
    }
}
