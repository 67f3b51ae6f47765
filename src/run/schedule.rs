//! Runs a plan's trials. Agents mostly wait on their models, so the pacer seats them; tests use the
//! processor, so they queue apart for the cores.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant, SystemTime};

use super::pacer::{AfterTry, Decision, Obstacle, Pacer};
use super::plan::{Plan, Step};
use super::quota::DailyCounts;
use super::trial::{PlannedTrial, Player, Work};
use super::{Event, Observer, Phase, disk};
use crate::agent::Agent;
use crate::config::Limit;
use crate::files::FileError;
use crate::record::{TrialId, Turn};
use crate::report::{dollars, duration};
use crate::sandbox;
use crate::store::RunFolder;

const INTERRUPT_POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Outcome {
    /// The trials that were left for `resume`, by the reason for it.
    pub left: BTreeMap<String, Vec<TrialId>>,
    /// What stopped the run.
    pub failure: Option<FileError>,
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
    /// The contestants of whom it was said that their cost is unknown.
    unmetered: BTreeSet<&'a str>,
    /// In the words of the first trial that met each, since they tell the time.
    obstacles: Vec<(Obstacle<'a>, String)>,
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
    let closed = slots.iter().try_for_each(|slot| match slot.step {
        Step::Play(player) => slot.trial.close_cut_off_try(player),
        Step::Grade(_) => Ok(()),
    });
    let turns = plan.all_trials.iter().flat_map(|id| folder.trial(id).turns());
    let spent_usd = turns.filter_map(|turn| turn.usage.cost_usd).fold(0.0, |all, cost| all + cost);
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
        unmetered: BTreeSet::new(),
        obstacles: Vec::new(),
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
        self.state_terms();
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

    fn players(&self) -> impl Iterator<Item = (&'a TrialId, &'a Player)> + use<'a> {
        self.slots.iter().filter_map(|slot| match slot.step {
            Step::Play(player) => Some((slot.trial.id, &**player)),
            Step::Grade(_) => None,
        })
    }

    fn state_terms(&mut self) {
        let applies = |limit: &&Limit| {
            let mut models = self.players().filter_map(|(_, player)| player.profile.model.as_ref());
            models.any(|model| limit.covers(model))
        };
        // A list of models has a limit on each line, which its keeper knows.
        for limit in
            self.plan.terms.limits.iter().filter(applies).filter(|limit| !limit.is_one_model)
        {
            let used = limit.rpd.map(|_| format!(" ({} used)", self.counts.used(limit)));
            self.note(&format!("Limits for {limit}{}.", used.unwrap_or_default()));
        }
        let Some(budget) = self.plan.terms.budget_usd else { return };
        self.note(&format!(
            "Budget: {}, of which {} is spent. Trials under way are never cut off for it, so it can be \
             passed by what they cost.",
            dollars(budget),
            dollars(self.pacer.spent_usd())
        ));
        for (id, player) in self.players() {
            if let Some(why) = player.agent().and_then(Agent::why_unmetered) {
                self.note_unmetered(id, why);
            }
        }
    }

    fn note(&self, note: &str) {
        (self.observer)(Event::Note(note));
    }

    fn note_unmetered(&mut self, id: &'a TrialId, why: &str) {
        if self.unmetered.insert(&id.contestant) {
            self.note(&format!("The budget cannot count what `{}` costs: {why}", id.contestant));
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
            has_news = false;
            // A message may come just after the wait has run out.
            for message in first.into_iter().chain(messages.try_iter()) {
                has_news = true;
                self.receive(message);
            }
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
            let base = self.plan.stages[stage].grader.base();
            scope.spawn(|| base.release_workspaces());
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
            self.outcome.failure.get_or_insert(error);
        }
    }

    fn after_try(&mut self, index: usize, work: Work) {
        let turn = &work.saved.turn;
        if self.plan.terms.budget_usd.is_some() && hides_its_cost(turn) {
            self.note_unmetered(
                self.slots[index].trial.id,
                "it reported no cost. Give it a `price`.",
            );
        }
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
        let reason = if let Some((_, reason)) =
            self.obstacles.iter().find(|(known, _)| *known == obstacle)
        {
            reason.clone()
        } else {
            let reason = self.explain(&obstacle);
            self.obstacles.push((obstacle, reason.clone()));
            reason
        };
        self.outcome.left.entry(reason).or_default().push(self.slots[index].trial.id.clone());
    }

    fn explain(&self, obstacle: &Obstacle<'_>) -> String {
        match obstacle {
            Obstacle::Auth(reason) => format!("The login was refused: {reason}"),
            Obstacle::Provider(until) => {
                let wait = until.saturating_sub(self.started.elapsed());
                format!(
                    "The provider asked for no request until {}, which is in {}.",
                    humantime::format_rfc3339_seconds(SystemTime::now() + wait),
                    duration(wait.as_secs_f64())
                )
            }
            Obstacle::Quota(limit) => format!(
                "The daily limit of {} for {} is spent. It renews at 00:00 UTC, which is in {}.",
                limit.rpd.map_or(0, NonZero::get),
                limit.name(),
                duration(self.counts.until_tomorrow().as_secs_f64())
            ),
            Obstacle::Budget => format!(
                "The budget of {} is spent. Resume with a higher --budget-usd.",
                dollars(self.plan.terms.budget_usd.unwrap_or_default())
            ),
        }
    }

    fn queue_grading(&mut self, index: usize, work: Work) {
        self.show(index, Phase::Queued);
        self.to_grade.push_back((index, work));
    }

    fn show(&self, index: usize, phase: Phase<'_>) {
        (self.observer)(Event::Phase { trial: self.slots[index].trial.id, phase });
    }
}

fn hides_its_cost(turn: &Turn) -> bool {
    turn.model_replied && turn.usage.cost_usd.is_none()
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
