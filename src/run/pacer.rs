//! Decides which trials start, which wait and which are given up. It is told the time, and starts
//! nothing itself.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Terms;
use crate::config::Limit;
use crate::files::FileError;
use crate::record::{Ending, Turn};

/// A provider that asks for more patience than this is left for `resume`.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
/// No provider means more, and any more would overflow a date.
const LONGEST_ASKED: Duration = Duration::from_hours(24 * 366);
const BACKOFF_GROWTH: u32 = 3;
/// Sums of cents are not exact.
const NO_MONEY: f64 = 1e-9;

/// What the pacer needs to know of a contestant.
#[derive(Clone, Default)]
pub struct Profile {
    /// The same for one contestant on every task.
    pub identity: String,
    pub model: Option<String>,
    /// The most that one of its tries may cost.
    pub budget_usd: Option<f64>,
    /// A saved patch costs nothing.
    pub is_free: bool,
}

/// The count of today's starts, which other runs add to.
pub trait Quota {
    fn is_spent(&self, limit: &Limit) -> bool;

    /// Counts one start against all of these, unless one of them is spent.
    fn take(&mut self, limits: &[&Limit]) -> Result<bool, FileError>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision<'a> {
    Start,
    Wait(Wait<'a>),
    GiveUp(Obstacle<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait<'a> {
    Seat,
    Retry {
        after: Ending,
        number: u32,
        of: u32,
        wait: Duration,
    },
    /// Its provider turned away another trial of the same contestant.
    Provider,
    Parallel(&'a Limit),
    Rpm(&'a Limit),
    /// The trials under way may spend what is left.
    Budget,
}

/// What no wait within this run would get a trial past.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle<'a> {
    /// With the reason that the refused trial gave.
    Auth(String),
    /// The provider wants no request until this time.
    Provider(Duration),
    Quota(&'a Limit),
    Budget,
}

#[derive(Debug, PartialEq)]
pub enum AfterTry<'a> {
    Grade,
    /// It would be tried again but for this.
    GradeForNow(Obstacle<'a>),
    /// It is back in the queue.
    Retry(Wait<'a>),
}

/// What a provider has said to a contestant. It holds for that one's trials on other machines too.
#[derive(Default, Serialize, Deserialize)]
pub struct Standing {
    /// Why its login was refused.
    pub refusal: Option<String>,
    pub quiet_until: Duration,
}

struct Contestant<'a> {
    profile: Profile,
    /// Indexes into `Pacer::gates`.
    gates: Vec<usize>,
    working: u32,
    /// Unset until a try has shown it. An agent that reports no cost counts as free.
    dearest_try: Option<f64>,
    quiet_until: Duration,
    obstacle: Option<Obstacle<'a>>,
}

struct Gate<'a> {
    limit: &'a Limit,
    working: u32,
    opens: Duration,
    is_spent: bool,
}

struct Ticket<'a> {
    contestant: usize,
    retries: u32,
    due: Duration,
    /// What it was last said to wait for.
    wait: Wait<'a>,
}

/// Times are durations since any fixed moment. Trials are numbered by the caller, and start in
/// that order where nothing holds them back.
pub struct Pacer<'a> {
    terms: &'a Terms,
    free_seats: usize,
    spent_usd: f64,
    gates: Vec<Gate<'a>>,
    contestants: Vec<Contestant<'a>>,
    tickets: BTreeMap<usize, Ticket<'a>>,
    queue: BTreeSet<usize>,
    alarm: Option<Duration>,
}

impl<'a> Pacer<'a> {
    pub fn new(terms: &'a Terms, seats: usize, spent_usd: f64) -> Self {
        let gate = |limit| Gate { limit, working: 0, opens: Duration::ZERO, is_spent: false };
        Self {
            terms,
            free_seats: seats,
            spent_usd,
            gates: terms.limits.iter().map(gate).collect(),
            contestants: Vec::new(),
            tickets: BTreeMap::new(),
            queue: BTreeSet::new(),
            alarm: None,
        }
    }

    pub fn enqueue(&mut self, trial: usize, profile: &Profile) {
        let known =
            self.contestants.iter().position(|known| known.profile.identity == profile.identity);
        let contestant = known.unwrap_or_else(|| {
            let covers = |&gate: &usize| {
                profile.model.as_ref().is_some_and(|model| self.gates[gate].limit.covers(model))
            };
            self.contestants.push(Contestant {
                profile: profile.clone(),
                gates: (0..self.gates.len()).filter(covers).collect(),
                working: 0,
                dearest_try: None,
                quiet_until: Duration::ZERO,
                obstacle: None,
            });
            self.contestants.len() - 1
        });
        let ticket = Ticket { contestant, retries: 0, due: Duration::ZERO, wait: Wait::Seat };
        self.tickets.insert(trial, ticket);
        self.queue.insert(trial);
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn spent_usd(&self) -> f64 {
        self.spent_usd
    }

    /// When time alone may next change a decision.
    pub fn alarm(&self) -> Option<Duration> {
        self.alarm
    }

    /// What is new for the trials in the queue. One that must wait holds up no other.
    pub fn decide(
        &mut self,
        now: Duration,
        quota: &mut impl Quota,
    ) -> Result<Vec<(usize, Decision<'a>)>, FileError> {
        self.alarm = None;
        self.read_quota(quota);
        let mut decisions = Vec::new();
        for trial in self.queue.clone() {
            let mut decision = self.decide_for(trial, now);
            while decision == Decision::Start && !self.start(trial, now, quota)? {
                // Another run took the last start of the day.
                decision = self.decide_for(trial, now);
            }
            if let Decision::Wait(wait) = decision {
                if std::mem::replace(&mut self.ticket(trial).wait, wait) == wait {
                    continue;
                }
            } else {
                self.queue.remove(&trial);
            }
            decisions.push((trial, decision));
        }
        Ok(decisions)
    }

    fn ticket(&mut self, trial: usize) -> &mut Ticket<'a> {
        self.tickets.get_mut(&trial).expect("every trial was enqueued")
    }

    fn read_quota(&mut self, quota: &impl Quota) {
        for gate in self.gates.iter_mut().filter(|gate| gate.limit.rpd.is_some()) {
            gate.is_spent = quota.is_spent(gate.limit);
        }
    }

    fn decide_for(&mut self, trial: usize, now: Duration) -> Decision<'a> {
        let ticket = &self.tickets[&trial];
        let contestant = &self.contestants[ticket.contestant];
        if let Some(obstacle) = self.obstacle(contestant) {
            return Decision::GiveUp(obstacle);
        }
        let gates = || contestant.gates.iter().map(|&gate| &self.gates[gate]);
        let is_full =
            |gate: &&Gate<'_>| gate.limit.parallel.is_some_and(|most| gate.working >= most.get());
        if let Some(gate) = gates().find(is_full).filter(|_| ticket.due <= now) {
            return Decision::Wait(Wait::Parallel(gate.limit));
        }
        let mut times = [(ticket.due, ticket.wait), (contestant.quiet_until, Wait::Provider)]
            .into_iter()
            .chain(gates().map(|gate| (gate.opens, Wait::Rpm(gate.limit))));
        if let Some((time, wait)) = times.find(|&(time, _)| time > now) {
            self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
            return Decision::Wait(wait);
        }
        if self.free_seats == 0 {
            Decision::Wait(Wait::Seat)
        } else if self.may_overspend(contestant) {
            Decision::Wait(Wait::Budget)
        } else {
            Decision::Start
        }
    }

    fn obstacle(&self, contestant: &Contestant<'a>) -> Option<Obstacle<'a>> {
        let mut gates = contestant.gates.iter().map(|&gate| &self.gates[gate]);
        let quota = gates.find(|gate| gate.is_spent).map(|gate| Obstacle::Quota(gate.limit));
        let is_broke = self.left_for(contestant).is_some_and(|left| left < NO_MONEY);
        contestant.obstacle.clone().or(is_broke.then_some(Obstacle::Budget)).or(quota)
    }

    /// What is left of the run's budget, if that binds this contestant.
    fn left_for(&self, contestant: &Contestant<'_>) -> Option<f64> {
        let budget = self.terms.budget_usd.filter(|_| !contestant.profile.is_free)?;
        Some(budget - self.spent_usd)
    }

    /// A cost is known only when its try ends. Were every trial started at once, no budget would
    /// stop any of them.
    fn may_overspend(&self, contestant: &Contestant<'_>) -> bool {
        let Some(left) = self.left_for(contestant) else { return false };
        let estimate = |of: &Contestant<'_>| of.profile.budget_usd.or(of.dearest_try);
        let promised = |to: &Contestant<'_>| f64::from(to.working) * estimate(to).unwrap_or(0.0);
        contestant.working > 0 && estimate(contestant).is_none()
            || left - self.contestants.iter().map(promised).sum::<f64>() < NO_MONEY
    }

    fn start(
        &mut self,
        trial: usize,
        now: Duration,
        quota: &mut impl Quota,
    ) -> Result<bool, FileError> {
        let contestant = self.tickets[&trial].contestant;
        let limits = self.contestants[contestant].gates.iter().map(|&gate| self.gates[gate].limit);
        let daily: Vec<&Limit> = limits.filter(|limit| limit.rpd.is_some()).collect();
        if !daily.is_empty() {
            let is_granted = quota.take(&daily)?;
            self.read_quota(quota);
            if !is_granted {
                return Ok(false);
            }
        }
        self.free_seats -= 1;
        let contestant = &mut self.contestants[contestant];
        contestant.working += 1;
        for &gate in &contestant.gates {
            let gate = &mut self.gates[gate];
            gate.working += 1;
            // Evenly, since each start is followed by requests that arena does not see.
            let interval = gate.limit.rpm.map(|rpm| Duration::from_mins(1) / rpm.get());
            gate.opens = now + interval.unwrap_or_default();
        }
        Ok(true)
    }

    /// Frees the seat of a try that has ended, and says what follows it.
    pub fn end(&mut self, trial: usize, turn: &Turn, now: Duration) -> AfterTry<'a> {
        let Ticket { contestant, retries, .. } = self.tickets[&trial];
        let backoff = self.backoff(trial, retries);
        let contestant = &mut self.contestants[contestant];
        self.free_seats += 1;
        contestant.working -= 1;
        for &gate in &contestant.gates {
            self.gates[gate].working -= 1;
        }
        let cost = turn.usage.cost_usd.unwrap_or(0.0).max(0.0);
        self.spent_usd += cost;
        // A try that was cut short says little of what a whole one costs.
        if turn.ending_is_own() {
            contestant.dearest_try = Some(contestant.dearest_try.unwrap_or(0.0).max(cost));
        }

        if turn.ending == Ending::Auth {
            let reason = turn.ending_reason.clone().unwrap_or_default();
            contestant.obstacle = Some(Obstacle::Auth(reason));
        }
        if !matches!(turn.ending, Ending::RateLimit | Ending::Provider) {
            return AfterTry::Grade;
        }
        let asked =
            turn.retry_after.filter(|&seconds| seconds > 0.0).map_or(Duration::ZERO, |seconds| {
                Duration::from_secs_f64(seconds.min(LONGEST_ASKED.as_secs_f64()))
            });
        if asked > LONGEST_WAIT {
            let obstacle = contestant.obstacle.get_or_insert(Obstacle::Provider(now + asked));
            return AfterTry::GradeForNow(obstacle.clone());
        }
        contestant.quiet_until = contestant.quiet_until.max(now + asked);
        if retries >= self.terms.retries {
            return AfterTry::Grade;
        }
        let wait = backoff.max(asked);
        let (number, of) = (retries + 1, self.terms.retries);
        let retry = Wait::Retry { after: turn.ending, number, of, wait };
        let ticket = self.ticket(trial);
        (ticket.retries, ticket.due, ticket.wait) = (number, now + wait, retry);
        self.queue.insert(trial);
        AfterTry::Retry(retry)
    }

    /// Of this trial's contestant, for pacers that keep the same time.
    pub fn standing(&self, trial: usize) -> Standing {
        let Contestant { obstacle, quiet_until, .. } =
            &self.contestants[self.tickets[&trial].contestant];
        match obstacle {
            Some(Obstacle::Auth(reason)) => {
                Standing { refusal: Some(reason.clone()), quiet_until: *quiet_until }
            }
            Some(Obstacle::Provider(until)) => Standing { refusal: None, quiet_until: *until },
            _ => Standing { refusal: None, quiet_until: *quiet_until },
        }
    }

    /// Takes in what other pacers know of this trial's contestant, and what all have spent.
    pub fn hear(&mut self, trial: usize, standing: Standing, spent_usd: f64, now: Duration) {
        let Standing { refusal, quiet_until } = standing;
        let contestant = &mut self.contestants[self.tickets[&trial].contestant];
        let is_too_long = quiet_until > now + LONGEST_WAIT;
        let obstacle =
            refusal.map(Obstacle::Auth).or(is_too_long.then_some(Obstacle::Provider(quiet_until)));
        contestant.obstacle = contestant.obstacle.take().or(obstacle);
        contestant.quiet_until = contestant.quiet_until.max(quiet_until);
        self.spent_usd = self.spent_usd.max(spent_usd);
    }

    /// Up to a quarter more for some trials, so that those turned away together come back apart.
    fn backoff(&self, trial: usize, retries: u32) -> Duration {
        let grown = self.terms.backoff.0.saturating_mul(BACKOFF_GROWTH.saturating_pow(retries));
        let wait = grown.min(LONGEST_WAIT);
        wait + wait / 28 * u32::try_from(trial % 8).unwrap_or(0)
    }
}

/// The most that one trial waits for its retries, unless its provider asks for ever more.
pub fn longest_waits(terms: &Terms) -> Duration {
    LONGEST_WAIT.saturating_mul(terms.retries)
}

#[cfg(test)]
mod tests;
