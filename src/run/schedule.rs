//! Runs a plan's trials. Agents mostly wait on their models, so the pacer seats them; tests use the
//! processor, so they queue apart for the cores.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::notices::{Notices, spent_on};
use super::pacer::{AfterTry, Decision, Obstacle, Pacer};
use super::plan::{Plan, Step};
use super::quota::DailyCounts;
use super::trial::{PlannedTrial, Work};
use super::{Event, Observer, Phase, RunError, disk};
use crate::files::FileError;
use crate::record::TrialId;
use crate::sandbox;
use crate::store::RunFolder;

const INTERRUPT_POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Outcome {
    /// The trials that were left for `resume`, by the reason for it.
    pub left: BTreeMap<String, Vec<TrialId>>,
    /// What stopped the run.
    pub failure: Option<RunError>,
}

enum Message {
    Worked(usize, Box<Work>),
    Graded(usize),
    Failed(FileError),
    Panicked,
}

struct Slot<'a> {
    trial: PlannedTrial<'a>,
    stage: usize,
    step: &'a Step,
}

struct Schedule<'a> {
    plan: &'a Plan,
    slots: &'a [Slot<'a>],
    observer: &'a Observer,
    started: Instant,
    pacer: Pacer<'a>,
    counts: DailyCounts,
    free_cores: usize,
    to_grade: VecDeque<(usize, Work)>,
    /// The latest try of each trial that waits for another. It is graded if none comes.
    to_retry: BTreeMap<usize, Work>,
    threads: usize,
    /// For each stage that holds workspaces, how many of its trials are using them.
    busy_stages: BTreeMap<usize, usize>,
    notices: Notices<'a>,
    outcome: Outcome,
}

/// Takes every trial of the plan as far as it can go.
pub fn execute(plan: &Plan, folder: &RunFolder, observer: &Observer) -> Outcome {
    let mut slots = Vec::new();
    for (index, stage) in plan.stages.iter().enumerate() {
        slots.extend(stage.trials.iter().map(|(id, step)| Slot {
            trial: PlannedTrial { id, grader: &stage.grader, folder: folder.trial(id), observer },
            stage: index,
            step,
        }));
    }
    let closed =
        plan.players().try_for_each(|(id, player)| player.close_cut_off_try(&folder.trial(id)));
    let spent_usd = plan.all_trials.iter().fold(0.0, |all, id| all + spent_on(&folder.trial(id)));
    let mut schedule = Schedule {
        plan,
        slots: &slots,
        observer,
        started: Instant::now(),
        pacer: Pacer::new(&plan.terms, plan.jobs, spent_usd),
        counts: DailyCounts::in_cache(&plan.site.cache),
        free_cores: thread::available_parallelism().map_or(1, NonZero::get),
        to_grade: VecDeque::new(),
        to_retry: BTreeMap::new(),
        threads: 0,
        busy_stages: BTreeMap::new(),
        notices: Notices::new(&plan.terms, DailyCounts::in_cache(&plan.site.cache), observer),
        outcome: Outcome::default(),
    };
    schedule.stop_on(closed);
    schedule.begin();
    thread::scope(|scope| schedule.run(scope));
    schedule.outcome
}

impl<'a> Schedule<'a> {
    fn begin(&mut self) {
        let trials = &self.plan.trial_ids();
        let (all, jobs, sandbox) =
            (&self.plan.all_trials, self.plan.jobs, self.plan.site.sandbox.kind());
        self.notices.state_terms(self.plan, self.pacer.spent_usd());
        (self.observer)(Event::Started { trials, all, jobs, sandbox });
        for (index, slot) in self.slots.iter().enumerate() {
            match slot.step {
                Step::Play(player) => self.pacer.enqueue(index, &player.profile),
                Step::Grade(saved) => {
                    self.queue_grading(index, Work { saved: (**saved).clone(), problem: None });
                }
            }
        }
    }

    fn run<'scope>(&mut self, scope: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        let (sender, messages) = mpsc::channel();
        let mut has_news = true;
        loop {
            let is_due = self.pacer.alarm().is_some_and(|alarm| alarm <= self.started.elapsed());
            if !sandbox::is_interrupted() && (has_news || is_due) {
                let dispatched = self.dispatch(scope, &sender);
                self.stop_on(dispatched);
            }
            let is_stopped = sandbox::is_interrupted();
            if self.threads == 0 && (is_stopped || self.pacer.is_empty()) {
                return;
            }
            let alarm = self.pacer.alarm().filter(|_| !is_stopped);
            let until_alarm = alarm.map(|alarm| alarm.saturating_sub(self.started.elapsed()));
            let first =
                messages.recv_timeout(until_alarm.unwrap_or(INTERRUPT_POLL).min(INTERRUPT_POLL));
            has_news = deliver(first.ok(), &messages, |message| self.receive(message));
        }
    }

    fn dispatch<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        sender: &Sender<Message>,
    ) -> Result<(), FileError>
    where
        'a: 'scope,
    {
        for (index, decision) in self.pacer.decide(self.started.elapsed(), &mut self.counts)? {
            let Slot { trial, step: Step::Play(player), .. } = &self.slots[index] else { continue };
            match decision {
                Decision::Start => {
                    self.to_retry.remove(&index);
                    self.occupy(index);
                    spawn(scope, sender, move || {
                        Ok(Message::Worked(index, trial.work(player)?.into()))
                    });
                }
                Decision::Wait(wait) => self.show(index, Phase::Waiting(wait)),
                Decision::GiveUp(obstacle) => self.give_up(index, obstacle)?,
            }
        }
        while self.free_cores > 0
            && let Some((index, work)) = self.to_grade.pop_front()
        {
            self.free_cores -= 1;
            self.occupy(index);
            let trial = &self.slots[index].trial;
            spawn(scope, sender, move || trial.grade(work).map(|()| Message::Graded(index)));
        }
        self.release_idle_stages(scope);
        Ok(())
    }

    fn occupy(&mut self, index: usize) {
        self.threads += 1;
        *self.busy_stages.entry(self.slots[index].stage).or_default() += 1;
    }

    fn vacate(&mut self, index: usize) {
        self.busy_stages.entry(self.slots[index].stage).and_modify(|busy| *busy -= 1);
    }

    /// A run of many tasks could not keep the workspaces of them all.
    fn release_idle_stages<'scope>(&mut self, scope: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        if self.plan.stages.len() == 1 {
            return;
        }
        for (stage, _) in self.busy_stages.extract_if(.., |_, busy| *busy == 0) {
            let grader = &self.plan.stages[stage].grader;
            scope.spawn(|| grader.release());
        }
    }

    fn receive(&mut self, message: Message) {
        self.threads -= 1;
        match message {
            Message::Worked(index, work) => {
                self.vacate(index);
                if !sandbox::is_interrupted() {
                    self.after_try(index, *work);
                }
            }
            Message::Graded(index) => {
                self.vacate(index);
                self.free_cores += 1;
            }
            Message::Failed(error) => self.stop_on(Err(error)),
            Message::Panicked => sandbox::interrupt(),
        }
    }

    /// The records are the product. With no way to write them, more work is waste.
    fn stop_on(&mut self, result: Result<(), FileError>) {
        if let Err(error) = result {
            disk::heed(&error.to_string());
            sandbox::interrupt();
            self.outcome.failure.get_or_insert(error.into());
        }
    }

    fn after_try(&mut self, index: usize, work: Work) {
        let turn = &work.saved.turn;
        self.notices.heed_cost(self.slots[index].trial.id, turn);
        match self.pacer.end(index, turn, self.started.elapsed()) {
            AfterTry::Grade => self.queue_grading(index, work),
            AfterTry::GradeForNow(obstacle) => {
                self.leave(index, obstacle);
                self.queue_grading(index, work);
            }
            AfterTry::Retry(wait) => {
                self.show(index, Phase::Waiting(wait));
                self.to_retry.insert(index, work);
            }
        }
    }

    fn give_up(&mut self, index: usize, obstacle: Obstacle<'a>) -> Result<(), FileError> {
        let trial = &self.slots[index].trial;
        match (self.to_retry.remove(&index), &obstacle) {
            (Some(work), _) => self.queue_grading(index, work),
            (None, Obstacle::Auth(reason)) => trial.record_refused_login(reason)?,
            (None, _) => (self.observer)(Event::Left(trial.id)),
        }
        self.leave(index, obstacle);
        Ok(())
    }

    fn leave(&mut self, index: usize, obstacle: Obstacle<'a>) {
        let reason = self.notices.reason(obstacle, self.started.elapsed());
        self.outcome.left.entry(reason).or_default().push(self.slots[index].trial.id.clone());
    }

    fn queue_grading(&mut self, index: usize, work: Work) {
        self.show(index, Phase::Queued);
        self.to_grade.push_back((index, work));
    }

    fn show(&self, index: usize, phase: Phase<'_>) {
        (self.observer)(Event::Phase { trial: self.slots[index].trial.id, phase });
    }
}

/// Hands over every message that has come, and says whether there was any. One may come just after
/// the wait for the `first` has run out, and no later one would make up for it if it is the last.
fn deliver<T>(first: Option<T>, rest: &Receiver<T>, mut receive: impl FnMut(T)) -> bool {
    let mut has_news = false;
    for message in first.into_iter().chain(rest.try_iter()) {
        has_news = true;
        receive(message);
    }
    has_news
}

/// The schedule hears of the thread's end however it comes, or it would wait for ever.
fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    sender: &Sender<Message>,
    step: impl FnOnce() -> Result<Message, FileError> + Send + 'scope,
) {
    let sender = sender.clone();
    scope.spawn(move || match panic::catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => drop(sender.send(result.unwrap_or_else(Message::Failed))),
        Err(panic) => {
            drop(sender.send(Message::Panicked));
            panic::resume_unwind(panic);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_comes_just_after_the_wait_has_run_out_is_news() {
        let (sender, messages) = mpsc::channel();
        let mut received = Vec::new();
        let first = messages.recv_timeout(Duration::ZERO).ok();
        sender.send("worked").unwrap();
        assert!(deliver(first, &messages, |message| received.push(message)));
        assert!(!deliver(None, &messages, |message| received.push(message)));
        assert_eq!(received, ["worked"]);
    }
}
