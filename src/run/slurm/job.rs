//! One job: an arena on a node that takes one trial as far as it can go.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::board::Board;
use super::node::{self, Allocation, Scratch};
use super::orders::{Left, Note, Orders};
use super::{ClusterError, now, pause};
use crate::config::{Limit, LineupFile};
use crate::grade::Grader;
use crate::record::{Ending, Placement, TrialId, Turn, Verdict};
use crate::run::notices::spent_on;
use crate::run::pacer::{AfterTry, Decision, Obstacle, Pacer, Profile};
use crate::run::plan::Step;
use crate::run::quota::DailyCounts;
use crate::run::trial::{PlannedTrial, Player, Work};
use crate::run::{Event, Observer, Phase, Plan, Resumption, RunError, Wait, full_disk};
use crate::sandbox::{self, Sandbox, Toolchain};
use crate::slurm;
use crate::store::{Claim, RunFolder, SavedTurn, cache};
use crate::workspace::{Loan, Site};

const BOARD_POLL: Duration = Duration::from_secs(1);
const CLAIM_POLL: Duration = Duration::from_secs(5);
/// Slurm signals a job's processes one after the other, and arena may be the last.
const SIGNAL_SPREAD: Duration = Duration::from_millis(200);
const CUT_OFF: &str = "its Slurm job was stopped while it worked";

/// Does the trial of this job, which belongs to the array of that number and name. `log` hears
/// what happens.
pub fn work(run: &Path, number: u32, name: &str, log: Observer) -> Result<(), RunError> {
    let allocation = Allocation::from_env()?;
    let run = RunFolder::find(Some(run))?;
    let folder = run.array(number);
    let array = folder.array().ok().filter(|array| array.name == name);
    let id = array.and_then(|array| array.trials.into_iter().nth(allocation.index));
    let claim =
        id.as_ref().map(|id| folder.claim(&run, (allocation.index, id), allocation.restart));
    let Some((id, claim)) = id.zip(claim.transpose()?.flatten()) else {
        log(Event::Note("This job's trial is done, or is another job's now."));
        return Ok(());
    };
    let Allocation { job, node, .. } = &allocation;
    log(Event::Note(&format!("Job {job} has {id}, on {node}.")));

    let reporter = Arc::new(Reporter {
        claim,
        file: folder.note(allocation.index),
        note: Mutex::new(Note { node: node.clone(), ..Note::default() }),
        agent_started: Mutex::new(None),
    });
    reporter.update(|note| "starting".clone_into(&mut note.doing));
    reporter.stop_when_revoked();
    let observer = reporter.observer(log);
    let done = folder.orders().map_err(RunError::from).and_then(|orders: Orders| {
        let scratch = Scratch::create(orders.terms.slurm.scratch.as_deref(), node)?;
        let job = Job {
            id: &id,
            run: &run,
            allocation: &allocation,
            board: Board::of(&run, &orders),
            orders: &orders,
            scratch: &scratch,
            reporter: &reporter,
            observer: &observer,
            memory_kills: node::memory_kills(),
        };
        job.run()
    });
    match (full_disk(), &done) {
        (Some(full), _) => reporter.leave(Left::Fault(full.to_string())),
        // It keeps its permit, since Slurm may start it again.
        (None, _) if sandbox::is_interrupted() => return done,
        (None, Err(error)) => reporter.leave(Left::Fault(error.to_string())),
        (None, Ok(())) => {}
    }
    reporter.claim.give_back()?;
    done
}

/// Keeps the job's note for whoever is watching the run.
struct Reporter {
    claim: Claim,
    file: std::path::PathBuf,
    note: Mutex<Note>,
    agent_started: Mutex<Option<Duration>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reporter {
    fn update(&self, change: impl FnOnce(&mut Note)) {
        let mut note = locked(&self.note);
        change(&mut note);
        // A run folder that takes no note takes no result either, and that is reported.
        let _ = self.claim.write_json(&self.file, &*note);
    }

    fn leave(&self, left: Left) {
        self.update(|note| note.left = Some(left));
    }

    fn observer(self: &Arc<Self>, log: Observer) -> Observer {
        let reporter = Arc::clone(self);
        Arc::new(move |event| {
            if let Event::Phase { phase, .. } = event {
                reporter.update(|note| {
                    (note.doing, note.is_news) = (phase.to_string(), phase.is_news());
                });
                if matches!(phase, Phase::Working) {
                    *locked(&reporter.agent_started) = Some(now());
                }
            }
            // The log's counter of finished trials would mean nothing.
            if !matches!(event, Event::Finished(_)) {
                log(event);
            }
        })
    }

    /// An agent whose work can no longer be saved should not go on spending.
    fn stop_when_revoked(self: &Arc<Self>) {
        let reporter = Arc::downgrade(self);
        std::thread::spawn(move || {
            while let Some(is_held) = reporter.upgrade().map(|reporter| reporter.claim.is_held()) {
                if !is_held {
                    return sandbox::interrupt();
                }
                std::thread::sleep(CLAIM_POLL);
            }
        });
    }
}

struct Job<'a> {
    id: &'a TrialId,
    run: &'a RunFolder,
    allocation: &'a Allocation,
    orders: &'a Orders,
    board: Board,
    scratch: &'a Scratch,
    reporter: &'a Reporter,
    observer: &'a Observer,
    /// As it was when the job began.
    memory_kills: u64,
}

impl<'a> Job<'a> {
    fn run(&self) -> Result<(), RunError> {
        let Some(plan) = self.plan()? else { return Ok(()) };
        for stage in &plan.stages {
            for (_, step) in &stage.trials {
                let work = match step {
                    Step::Play(player) => self.play(&stage.grader, player)?,
                    Step::Grade(saved) => Some(Work { saved: (**saved).clone(), problem: None }),
                };
                work.map(|work| self.grade(&stage.grader, work)).transpose()?;
            }
        }
        Ok(())
    }

    /// A plan of this one trial, unless it has its verdict.
    fn plan(&self) -> Result<Option<Plan>, RunError> {
        let (orders, own) = (self.orders, env!("CARGO_PKG_VERSION"));
        if orders.version != own {
            return Err(
                ClusterError::OtherVersion { own, submitter: orders.version.clone() }.into()
            );
        }
        self.run.trial(self.id).refresh();
        let mut resumption = Resumption::read(self.run)?;
        resumption.terms = orders.terms.clone();
        let lineup = orders.lineup.as_deref().map(LineupFile::read).transpose()?;
        let Some(order) = resumption.order_of(self.id, lineup.as_ref())? else { return Ok(None) };

        let offer = orders.loans.get(&self.id.task).filter(|offer| offer.exists());
        let offer = offer.ok_or_else(|| ClusterError::CacheUnseen(orders.cache.clone()))?;
        let cache = self.scratch.path.join("cache");
        let loan = Loan::take(offer, &cache)?;
        let mut secrets: Vec<_> = orders.hidden.iter().cloned().collect();
        secrets.push(self.scratch.neighbourhood().to_owned());
        let site = Site {
            sandbox: Sandbox::select(Some(orders.sandbox))?,
            toolchain: Toolchain::discover(),
            cache,
            secrets,
            repositories: cache::known_runs(&orders.cache),
        };
        // Hundreds of jobs must not keep asking the shared disk how full it is.
        let (all, out) = (vec![self.id.clone()], Some(self.scratch.path.as_path()));
        let plan =
            Plan::from_orders(vec![order], all, site, orders.terms.clone(), out, self.observer)?;
        if !plan.stages.iter().all(|stage| loan.covers(stage.grader.base())) {
            self.reporter.update(|note| note.built_own_base = true);
        }
        Ok(Some(plan))
    }

    /// The trial, in a new copy of its folder on this node.
    fn trial<'b>(&'b self, grader: &'b Grader) -> Result<PlannedTrial<'b>, RunError> {
        let folder = self.reporter.claim.copy_in(&self.scratch.path)?;
        Ok(PlannedTrial { id: self.id, grader, folder, observer: self.observer })
    }

    /// Gives the last try, unless there was none or it was cut off.
    fn play(&self, grader: &Grader, player: &Player) -> Result<Option<Work>, RunError> {
        let (terms, profile, ticket) = (&self.orders.terms, &player.profile, self.allocation.index);
        player.agent().inspect(|agent| agent.forgo_renewal());
        let mut counts = DailyCounts::in_cache(&self.orders.cache);
        let mut pacer = Pacer::new(terms, 1, 0.0);
        pacer.enqueue(ticket, profile);
        let mut latest = None;
        while !sandbox::is_interrupted() {
            let spent_usd = terms.budget_usd.map_or(0.0, |_| self.board.spent_usd());
            pacer.hear(ticket, self.board.standing(profile), spent_usd, now());
            match pacer.decide(now(), &mut counts)?.pop().map(|(_, decision)| decision) {
                Some(Decision::Start) => {}
                Some(Decision::GiveUp(obstacle)) => {
                    if let (None, Obstacle::Auth(reason)) = (&latest, &obstacle) {
                        self.record_refused_login(grader, reason)?;
                    }
                    self.reporter.leave(Left::by(obstacle, terms));
                    return Ok(latest);
                }
                waiting => {
                    if let Some(Decision::Wait(wait)) = waiting {
                        self.show(wait);
                    }
                    let until_alarm = pacer.alarm().map(|alarm| alarm.saturating_sub(now()));
                    pause(until_alarm.unwrap_or(BOARD_POLL).min(BOARD_POLL));
                    continue;
                }
            }
            self.await_start(profile)?;
            let Some(work) = self.try_once(grader, player)? else { break };
            let after = pacer.end(ticket, &work.saved.turn, now());
            self.board.tell_standing(profile, &pacer.standing(ticket))?;
            match after {
                AfterTry::Grade => return Ok(Some(work)),
                AfterTry::GradeForNow(obstacle) => {
                    self.reporter.leave(Left::by(obstacle, terms));
                    return Ok(Some(work));
                }
                AfterTry::Retry(wait) => self.show(wait),
            }
            latest = Some(work);
        }
        Ok(None)
    }

    fn show(&self, wait: Wait<'_>) {
        (self.observer)(Event::Phase { trial: self.id, phase: Phase::Waiting(wait) });
    }

    /// Keeps within each `rpm`, together with the run's other jobs.
    fn await_start(&self, profile: &Profile) -> Result<(), RunError> {
        let covers = |limit: &&Limit| profile.model.as_ref().is_some_and(|it| limit.covers(it));
        let limits: Vec<&'a Limit> = self.orders.terms.limits.iter().filter(covers).collect();
        let mut shown = None;
        while !sandbox::is_interrupted()
            && let Some((limit, part)) = self.board.take_start(&limits, now())?
        {
            if shown.replace(limit) != Some(limit) {
                self.show(Wait::Rpm(limit));
            }
            pause(part / 2);
        }
        Ok(())
    }

    /// Publishes the try however it ends, and gives it unless it was cut off.
    fn try_once(&self, grader: &Grader, player: &Player) -> Result<Option<Work>, RunError> {
        if sandbox::is_interrupted() {
            return Ok(None);
        }
        let claim = &self.reporter.claim;
        let lost = Turn::ended(Ending::Harness, Some(CUT_OFF.to_owned()));
        claim.set_try_aside()?;
        let trial = self.trial(grader)?;
        let turn = Turn { placement: Some(self.placement()), ..lost };
        claim.announce_try(&SavedTurn { turn, sandbox: None })?;

        let mut work = trial.work(player)?;
        let turn = &mut work.saved.turn;
        turn.placement = Some(self.placement());
        let is_cut_off = self.is_being_ended(turn.ending != Ending::Finished);
        let memory = self.expect_memory();
        if is_cut_off || memory.is_err() {
            let reason = if is_cut_off { CUT_OFF } else { "its Slurm job ran out of memory" };
            (turn.ending, turn.ending_reason) = (Ending::Harness, Some(reason.to_owned()));
        }
        trial.folder.save_turn(&work.saved)?;
        claim.publish_try(&trial.folder)?;
        self.board.tell_cost(self.id, spent_on(&trial.folder))?;
        memory?;
        Ok(Some(work).filter(|_| !is_cut_off))
    }

    fn placement(&self) -> Placement {
        Placement {
            node: self.allocation.node.clone(),
            job: self.allocation.job.clone(),
            started: locked(&self.reporter.agent_started).take().map(|it| it.as_secs_f64()),
        }
    }

    fn grade(&self, grader: &Grader, work: Work) -> Result<(), RunError> {
        let trial = self.trial(grader)?;
        trial.grade(work)?;
        let Some(record) = trial.folder.record()? else { return Ok(()) };
        // No test that was killed can have made a trial clean.
        let verdict = Verdict::of(&record);
        if ![Verdict::Clean, Verdict::NoChange, Verdict::Answered].contains(&verdict) {
            self.expect_memory()?;
            if self.is_being_ended(true) {
                return Ok(());
            }
        }
        Ok(self.reporter.claim.publish_record(&trial.folder)?)
    }

    fn record_refused_login(&self, grader: &Grader, reason: &str) -> Result<(), RunError> {
        self.reporter.claim.set_try_aside()?;
        let trial = self.trial(grader)?;
        trial.record_refused_login(reason)?;
        Ok(self.reporter.claim.publish_record(&trial.folder)?)
    }

    /// Whether what has just ended may have ended because Slurm is ending the job. Slurm itself is
    /// asked only about what looks like a failure.
    fn is_being_ended(&self, has_failed: bool) -> bool {
        pause(SIGNAL_SPREAD);
        if has_failed && !sandbox::is_interrupted() && slurm::is_ending(&self.allocation.job) {
            sandbox::interrupt();
        }
        sandbox::is_interrupted()
    }

    fn expect_memory(&self) -> Result<(), ClusterError> {
        if node::memory_kills() > self.memory_kills {
            Err(ClusterError::OutOfMemory)
        } else {
            Ok(())
        }
    }
}
