//! What a run tells its user about limits, budgets and waits, wherever its trials take place.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZero;
use std::time::{Duration, SystemTime};

use super::pacer::Obstacle;
use super::plan::{Plan, Step};
use super::quota::DailyCounts;
use super::trial::Player;
use super::{Event, Observer, Phase, Terms, Wait};
use crate::agent::Agent;
use crate::config::Limit;
use crate::record::{TrialId, Turn};
use crate::report::{dollars, duration};
use crate::store::TrialFolder;

pub struct Notices<'a> {
    terms: &'a Terms,
    observer: &'a Observer,
    counts: DailyCounts,
    /// The contestants of whom it was said that their cost is unknown.
    unmetered: BTreeSet<String>,
    /// In the words of the first trial that met each, since they tell the time.
    obstacles: Vec<(Obstacle<'a>, String)>,
}

impl Plan {
    /// The trials that have a try to come.
    pub(super) fn players(&self) -> impl Iterator<Item = (&TrialId, &Player)> {
        self.stages.iter().flat_map(|stage| &stage.trials).filter_map(|(id, step)| match step {
            Step::Play(player) => Some((id, &**player)),
            Step::Grade(_) => None,
        })
    }
}

/// What all of a trial's tries are known to have cost.
pub fn spent_on(trial: &TrialFolder) -> f64 {
    trial.turns().iter().filter_map(|turn| turn.usage.cost_usd).fold(0.0, |all, cost| all + cost)
}

impl<'a> Notices<'a> {
    pub fn new(terms: &'a Terms, counts: DailyCounts, observer: &'a Observer) -> Self {
        Self { terms, observer, counts, unmetered: BTreeSet::new(), obstacles: Vec::new() }
    }

    pub fn note(&self, note: &str) {
        (self.observer)(Event::Note(note));
    }

    /// Those that bind any of these models.
    pub fn state_limits(&self, models: &[&str]) {
        let applies = |limit: &&Limit| models.iter().any(|model| limit.covers(model));
        // A list of models has a limit on each line, which its keeper knows.
        for limit in self.terms.limits.iter().filter(applies).filter(|limit| !limit.is_one_model) {
            let used = limit.rpd.map(|_| format!(" ({} used)", self.counts.used(limit)));
            self.note(&format!("Limits for {limit}{}.", used.unwrap_or_default()));
        }
    }

    pub fn state_terms(&mut self, plan: &Plan, spent_usd: f64) {
        let models = plan.players().filter_map(|(_, player)| player.profile.model.as_deref());
        self.state_limits(&models.collect::<Vec<_>>());
        let Some(budget) = self.terms.budget_usd else { return };
        self.note(&format!(
            "Budget: {}, of which {} is spent. Trials under way are never cut off for it, so it can be \
             passed by what they cost.",
            dollars(budget),
            dollars(spent_usd)
        ));
        for (id, player) in plan.players() {
            if let Some(why) = player.agent().and_then(Agent::why_unmetered) {
                self.note_unmetered(id, why);
            }
        }
    }

    /// Says so if the budget cannot count this try.
    pub fn heed_cost(&mut self, id: &TrialId, turn: &Turn) {
        if self.terms.budget_usd.is_some() && turn.model_replied && turn.usage.cost_usd.is_none() {
            self.note_unmetered(id, "it reported no cost. Give it a `price`.");
        }
    }

    pub fn note_unmetered(&mut self, id: &TrialId, why: &str) {
        if self.unmetered.insert(id.contestant.clone()) {
            self.note(&format!("The budget cannot count what `{}` costs: {why}", id.contestant));
        }
    }

    /// Why a trial is left for `resume`. `now` is by the pacer's clock.
    pub fn reason(&mut self, obstacle: Obstacle<'a>, now: Duration) -> String {
        if let Some((_, reason)) = self.obstacles.iter().find(|(known, _)| *known == obstacle) {
            return reason.clone();
        }
        let reason = self.explain(&obstacle, now);
        self.obstacles.push((obstacle, reason.clone()));
        reason
    }

    fn explain(&self, obstacle: &Obstacle<'_>, now: Duration) -> String {
        match obstacle {
            Obstacle::Auth(reason) => format!("The login was refused: {reason}"),
            Obstacle::Provider(until) => {
                let wait = until.saturating_sub(now);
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
                dollars(self.terms.budget_usd.unwrap_or_default())
            ),
        }
    }
}

impl Phase<'_> {
    /// Whether it is worth a line where there is no live display.
    pub fn is_news(self) -> bool {
        matches!(self, Self::Working | Self::Waiting(Wait::Retry { .. }))
    }
}

impl fmt::Display for Phase<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting(wait) => write!(out, "{wait}"),
            Self::Copying => write!(out, "preparing its workspace"),
            Self::Working => write!(out, "working"),
            Self::Queued => write!(out, "waiting for a core"),
            Self::Grading(question) => write!(out, "grading: {question}"),
        }
    }
}

impl fmt::Display for Wait<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let most = |number: Option<NonZero<u32>>| number.map_or(0, u32::from);
        match self {
            Self::Seat => write!(out, "waiting for a seat"),
            Self::Retry { after, number, of, wait } => write!(
                out,
                "waiting {} for retry {number} of {of}, after `{after}`",
                duration(wait.as_secs_f64())
            ),
            Self::Provider => write!(out, "waiting: its provider asked for a pause"),
            Self::Parallel(limit) => {
                write!(out, "waiting: {} allows {} at once", limit.name(), most(limit.parallel))
            }
            Self::Rpm(limit) => {
                write!(out, "waiting: {} allows {} a minute", limit.name(), most(limit.rpm))
            }
            Self::Budget => {
                write!(out, "waiting to see what the trials under way leave of the budget")
            }
        }
    }
}
