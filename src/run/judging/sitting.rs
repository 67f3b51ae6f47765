//! Makes a docket's calls, paced, retried and budgeted as trials are.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::{Case, Docket, Hearing};
use crate::agent::Agent;
use crate::config::{ConfigError, Contestant};
use crate::files::FileError;
use crate::panel::Booth;
use crate::record::{Judgment, Network, Ruling, TrialId};
use crate::report::dollars;
use crate::run::notices::Notices;
use crate::run::pacer::{AfterTry, Decision, Obstacle, Pacer, Profile};
use crate::run::quota::DailyCounts;
use crate::run::trial::{Player, Worker};
use crate::run::{Observer, RunError, Terms, Wait, disk, memory, plan};
use crate::workspace::{Site, User};
use crate::{sandbox, text};

const INTERRUPT_POLL: Duration = Duration::from_millis(100);

/// How a sitting ended.
#[derive(Default)]
pub struct Adjournment {
    /// The judges whose calls were left, once for each call, by the reason for it.
    pub left: BTreeMap<String, Vec<String>>,
    /// What stopped it.
    pub failure: Option<FileError>,
}

/// A judge, with all that it needs found on this machine.
struct Seat {
    agent: Agent,
    network: Network,
    profile: Profile,
}

struct Room<'a> {
    case: &'a Case,
    booth: Booth,
    /// By the judge's index. One with nothing left to judge need not be installed.
    seats: BTreeMap<usize, Seat>,
}

struct Call<'a> {
    room: &'a Room<'a>,
    seat: &'a Seat,
    hearing: &'a Hearing,
    /// Unset while a thread has it.
    judgment: Option<Judgment>,
}

pub(super) struct Sitting<'a> {
    terms: &'a Terms,
    site: &'a Site,
    rooms: Vec<Room<'a>>,
    spent_usd: f64,
}

/// Keeps the books of a sitting. It starts nothing itself.
struct Clerk<'a> {
    calls: Vec<Call<'a>>,
    pacer: Pacer<'a>,
    notices: Notices<'a>,
    started: Instant,
    finished: usize,
    /// The reasons for waiting that have had a line of their own.
    said: BTreeSet<String>,
    names_tasks: bool,
    adjournment: Adjournment,
}

impl<'a> Sitting<'a> {
    /// Refuses a judge that is missing, before any other is paid.
    pub fn prepare(docket: &'a Docket<'a>, site: &'a Site) -> Result<Self, RunError> {
        disk::watch(&[&site.cache, docket.folder.path(), &std::env::temp_dir()])?;
        let mut rooms = Vec::new();
        for case in docket.cases.iter().filter(|case| !case.hearings.is_empty()) {
            let in_task = |cause| RunError::in_task(&case.task, cause);
            let booth = Booth::open(&case.task, site, docket.folder.panel(&case.task.name))
                .map_err(in_task)?;
            let mut seats = BTreeMap::new();
            for judge in case.hearings.iter().map(|hearing| hearing.judge).collect::<BTreeSet<_>>()
            {
                let seat = Seat::of(case.bench.judges[judge].contestant(), case, site)?;
                if seat.agent.may_be_missing() {
                    seat.agent.expect_in(
                        booth.base().workspace(User::Nobody).map_err(in_task)?.enclosure(),
                    )?;
                }
                seats.insert(judge, seat);
            }
            rooms.push(Room { case, booth, seats });
        }
        Ok(Self { terms: &docket.resumption.terms, site, rooms, spent_usd: docket.spent_usd })
    }

    pub fn hold(&self, observer: &Observer) -> Adjournment {
        let mut clerk = self.clerk(observer);
        let mut counts = DailyCounts::in_cache(&self.site.cache);
        let (sender, ended) = mpsc::channel();
        let mut under_way = 0;
        thread::scope(|scope| {
            loop {
                let due =
                    if sandbox::is_interrupted() { Vec::new() } else { clerk.due(&mut counts) };
                for index in due {
                    let Call { room, seat, hearing, judgment } = &mut clerk.calls[index];
                    let (room, seat, hearing, sender) = (*room, *seat, *hearing, sender.clone());
                    let mut judgment = judgment.take().expect("a call is started once at a time");
                    under_way += 1;
                    scope.spawn(move || {
                        let hear = || {
                            room.booth.hear(
                                &seat.agent,
                                seat.network,
                                &hearing.prompt,
                                &mut judgment,
                            )
                        };
                        // The loop must hear of the thread's end however it comes.
                        let heard = panic::catch_unwind(AssertUnwindSafe(hear));
                        let _ = sender.send((index, judgment, heard));
                    });
                }
                if under_way == 0 && (sandbox::is_interrupted() || clerk.pacer.is_empty()) {
                    return;
                }
                let Ok((index, judgment, heard)) = ended.recv_timeout(INTERRUPT_POLL) else {
                    continue;
                };
                under_way -= 1;
                match heard {
                    Ok(Ok(())) if sandbox::is_interrupted() => {}
                    Ok(Ok(())) => clerk.after_call(index, judgment),
                    Ok(Err(error)) => clerk.stop_on(error),
                    Err(panic) => {
                        sandbox::interrupt();
                        panic::resume_unwind(panic);
                    }
                }
            }
        });
        clerk.adjournment
    }

    fn clerk<'b>(&'b self, observer: &'b Observer) -> Clerk<'b> {
        let mut calls = Vec::new();
        for room in &self.rooms {
            calls.extend(room.case.hearings.iter().map(|hearing| Call {
                room,
                seat: &room.seats[&hearing.judge],
                hearing,
                judgment: Some(hearing.judgment.clone()),
            }));
        }
        let hungriest = calls.iter().map(|call| call.seat.agent.memory_mb()).max().unwrap_or(0);
        let jobs = self.terms.jobs.unwrap_or_else(|| memory::room_for_agents(hungriest));
        let mut pacer = Pacer::new(self.terms, jobs, self.spent_usd);
        for (index, call) in calls.iter().enumerate() {
            pacer.enqueue(index, &call.seat.profile);
        }

        let mut notices =
            Notices::new(self.terms, DailyCounts::in_cache(&self.site.cache), observer);
        let models: Vec<&str> =
            calls.iter().filter_map(|call| call.seat.profile.model.as_deref()).collect();
        notices.state_limits(&models);
        if let Some(budget) = self.terms.budget_usd {
            let (budget, spent) = (dollars(budget), dollars(self.spent_usd));
            notices.note(&format!(
                "Budget: {budget}, of which trials and judgments have spent {spent}."
            ));
            for call in &calls {
                if let Some(why) = call.seat.agent.why_unmetered() {
                    notices.note_unmetered(&call.as_trial(), why);
                }
            }
        }
        let (jobs, sandbox) = (jobs.min(calls.len()), self.site.sandbox.kind());
        notices.note(&format!("Asking {jobs} at a time. Sandbox: {sandbox}."));
        Clerk {
            calls,
            pacer,
            notices,
            started: Instant::now(),
            finished: 0,
            said: BTreeSet::new(),
            names_tasks: self.rooms.len() > 1,
            adjournment: Adjournment::default(),
        }
    }
}

impl Seat {
    fn of(judge: &Contestant, Case { task, .. }: &Case, site: &Site) -> Result<Self, RunError> {
        // A task with no network may have been done by commands, and be judged by models.
        let needs_more = task.network == Network::None && judge.model().is_some();
        let network = if needs_more { Network::Model } else { task.network };
        if task.image.is_none() && !site.sandbox.can_enforce(network) {
            return Err(RunError::Network {
                task: task.name.clone(),
                network,
                sandbox: site.sandbox.kind(),
            });
        }
        let Player { profile, worker: Worker::Agent(agent) } = plan::player(judge, task, site)?
        else {
            let problem =
                format!("the judge `{}` is a saved patch, which cannot reply.", judge.name);
            return Err(ConfigError::Usage(problem).into());
        };
        Ok(Self { agent: *agent, network, profile })
    }
}

impl Call<'_> {
    /// Notices about money know a payer by its trial.
    fn as_trial(&self) -> TrialId {
        let Judgment { judge, entry, .. } = &self.hearing.judgment;
        TrialId { contestant: judge.clone(), ..entry.clone() }
    }
}

impl<'a> Clerk<'a> {
    /// The calls to start now.
    fn due(&mut self, counts: &mut DailyCounts) -> Vec<usize> {
        let decided = self.pacer.decide(self.started.elapsed(), counts);
        let mut due = Vec::new();
        for (index, decision) in decided.map_err(|error| self.stop_on(error)).unwrap_or_default() {
            match decision {
                Decision::Start => due.push(index),
                Decision::Wait(Wait::Seat | Wait::Budget | Wait::Retry { .. }) => {}
                Decision::Wait(wait) => {
                    if self.said.insert(wait.to_string()) {
                        self.tell(index, &wait.to_string());
                    }
                }
                Decision::GiveUp(obstacle) => self.leave_for(index, obstacle),
            }
        }
        due
    }

    fn after_call(&mut self, index: usize, judgment: Judgment) {
        let turn = judgment.turns.last().expect("a call leaves its turn");
        self.notices.heed_cost(&self.calls[index].as_trial(), turn);
        match (self.pacer.end(index, turn, self.started.elapsed()), &judgment.ruling) {
            (AfterTry::Retry(wait), _) => self.tell(index, &wait.to_string()),
            (AfterTry::GradeForNow(obstacle), _) => self.leave_for(index, obstacle),
            (AfterTry::Grade, Ruling::Scored(marks)) => {
                self.finish(index, &format!("{:.2}", marks.score));
            }
            (AfterTry::Grade, Ruling::Failed { reason }) => {
                self.finish(index, &format!("failed, as {reason}"));
            }
            (AfterTry::Grade, Ruling::Unfinished { reason, .. }) if turn.ending_is_own() => {
                self.tell(index, &format!("asking once more, as {reason}"));
                self.pacer.enqueue(index, &self.calls[index].seat.profile);
            }
            (AfterTry::Grade, Ruling::Unfinished { reason, .. }) => {
                self.tell(index, &format!("error ({})", turn.ending));
                self.leave(index, format!("A judge gave no reply, as {reason}"));
            }
        }
        self.calls[index].judgment = Some(judgment);
    }

    fn finish(&mut self, index: usize, result: &str) {
        self.finished += 1;
        self.tell(index, &format!("{result} ({} of {})", self.finished, self.calls.len()));
    }

    fn tell(&self, index: usize, news: &str) {
        let Judgment { judge, entry, .. } = &self.calls[index].hearing.judgment;
        let task = if self.names_tasks { format!("{}/", entry.task) } else { String::new() };
        let attempt = if entry.attempt > 1 { format!("@{}", entry.attempt) } else { String::new() };
        self.notices.note(&format!(
            "{judge} on {task}{}{attempt}  {}",
            entry.contestant,
            text::shorten(news, 300)
        ));
    }

    fn leave_for(&mut self, index: usize, obstacle: Obstacle<'a>) {
        let reason = self.notices.reason(obstacle, self.started.elapsed());
        self.leave(index, reason);
    }

    fn leave(&mut self, index: usize, reason: String) {
        let judge = self.calls[index].hearing.judgment.judge.clone();
        self.adjournment.left.entry(reason).or_default().push(judge);
    }

    /// With no way to store a judgment, more calls are waste.
    fn stop_on(&mut self, error: FileError) {
        disk::heed(&error.to_string());
        sandbox::interrupt();
        self.adjournment.failure.get_or_insert(error);
    }
}
