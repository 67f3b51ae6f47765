//! Looks on while an agent runs: what it has spent, whether it can get anywhere, and when it last moved.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::driver::{Driver, Output};
use super::{budget, home};
use crate::config::Price;
use crate::record::{Ending, Trajectory, Turn};
use crate::sandbox::Exit;
use crate::{logs, text};

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// Some agents send a refused key again and again, for minutes.
const PATIENCE_WITH_A_REFUSED_LOGIN: Duration = Duration::from_secs(10);
/// No model takes this long over one reply.
const LONGEST_REPLY: Duration = Duration::from_mins(10);
/// After so many replies, an agent that has named no cost never will.
const REPLIES_WITHOUT_COST: usize = 3;

pub struct Terms {
    pub driver: Arc<dyn Driver>,
    pub time_limit: Duration,
    pub budget_usd: Option<f64>,
    /// Whether a turn whose cost cannot be known must not go on.
    pub needs_cost: bool,
    pub price: Option<Price>,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
    pub home: PathBuf,
    pub records: Vec<PathBuf>,
}

pub struct Watch {
    terms: Terms,
    started: Instant,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    next_look: Duration,
    /// Of its events and records together.
    size: u64,
    size_when_read: u64,
    log_size: u64,
    last_move: Duration,
    /// The size of its log just before its last move.
    log_size_at_last_move: u64,
    model_replied: bool,
    refused: Option<(Duration, Option<String>)>,
    stop: Option<(Ending, Option<String>)>,
}

impl Watch {
    pub fn new(terms: Terms) -> Self {
        Self { terms, started: Instant::now(), seen: Mutex::default() }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn must_stop(&self) -> bool {
        let (terms, mut seen, now) = (&self.terms, self.seen(), self.started.elapsed());
        if seen.stop.is_some() || now < seen.next_look || now >= terms.time_limit {
            return seen.stop.is_some();
        }
        let size_of = |path: &Path| path.symlink_metadata().map_or(0, |file| file.len());
        let records = home::find_all(&terms.home, &terms.records);
        let size = records.iter().fold(size_of(&terms.stdout), |size, record| {
            size.saturating_add(size_of(&terms.home.join(record)))
        });
        if size != seen.size {
            (seen.size, seen.last_move, seen.log_size_at_last_move) = (size, now, seen.log_size);
        }
        seen.log_size = size_of(&terms.stderr);

        if size != seen.size_when_read && (terms.budget_usd.is_some() || !seen.model_replied) {
            seen.size_when_read = size;
            let turn = self.turn_so_far();
            seen.model_replied = turn.model_replied;
            seen.stop = self.overspent(&turn).map(|(ending, reason)| (ending, Some(reason)));
            let since = seen.refused.take().map_or(now, |(since, _)| since);
            let is_refused = turn.ending == Ending::Auth && !turn.model_replied;
            seen.refused = is_refused.then_some((since, turn.ending_reason));
        }
        if let Some((since, reason)) = seen.refused.clone()
            && now >= since + PATIENCE_WITH_A_REFUSED_LOGIN
        {
            seen.stop = Some((Ending::Auth, reason));
        }
        // A long transcript is read less often, so that reading takes little of a core.
        let effort = self.started.elapsed().saturating_sub(now);
        seen.next_look = now + (effort * 10).clamp(SHORTEST_PAUSE, Duration::from_secs(5));
        seen.stop.is_some()
    }

    fn turn_so_far(&self) -> Turn {
        let (stdout, _permit) = logs::whole(&self.terms.stdout).ok().unzip();
        self.terms.driver.read(&Output {
            exit: Exit::Code(1),
            stdout: text::from_bytes(stdout.unwrap_or_default()),
            stderr: String::new(),
            records: home::read_all(&self.terms.home, &self.terms.records),
        })
    }

    fn overspent(&self, turn: &Turn) -> Option<(Ending, String)> {
        // One that has given its last reply spends no more, and is left to end by itself.
        let budget_usd = self.terms.budget_usd.filter(|_| turn.ending != Ending::Finished)?;
        if let Some(cost) = budget::priced(turn.usage, self.terms.price).cost_usd {
            return (cost >= budget_usd).then(|| budget::reached(Some(budget_usd)));
        }
        let replies = turn.trajectory.as_ref()?.replies().len();
        (self.terms.needs_cost && replies >= REPLIES_WITHOUT_COST).then(|| {
            let reason = "it was stopped, because it reports no cost and so `budget_usd` cannot be \
                enforced. Give it a `price`, or remove `budget_usd`";
            (Ending::Harness, reason.to_owned())
        })
    }

    /// What the agent's log has gained since it last moved.
    pub fn recent_log(&self) -> String {
        let recent = logs::end_after(&self.terms.stderr, self.seen().log_size_at_last_move);
        text::from_bytes(recent.unwrap_or_default())
    }

    /// Corrects the ending by what only an onlooker can know.
    pub fn amend(&self, turn: &mut Turn, exit: Exit, recent_log: &str) {
        let (seen, driver) = (self.seen(), &self.terms.driver);
        if let Some((ending, reason)) = seen.stop.clone() {
            (turn.ending, turn.ending_reason, turn.retry_after) = (ending, reason, None);
            return;
        }
        let Exit::TimedOut(limit) = exit else { return };
        if !matches!(turn.ending, Ending::Timeout | Ending::Provider) {
            return;
        }
        let silence = limit.saturating_sub(seen.last_move);
        if let Some(failure) = driver.failure_in_log(recent_log) {
            let Turn { ending, ending_reason, retry_after, .. } = failure.turn(exit);
            (turn.ending, turn.ending_reason, turn.retry_after) =
                (ending, ending_reason, retry_after);
        } else if turn.ending == Ending::Timeout
            && silence >= LONGEST_REPLY.min(limit / 2)
            && driver.announces_tool_calls()
            && turn.trajectory.as_ref().is_some_and(Trajectory::awaits_reply)
        {
            let silence = humantime::format_duration(Duration::from_secs(silence.as_secs()));
            turn.ending = Ending::Provider;
            turn.ending_reason =
                Some(format!("it {exit}, when it had waited {silence} for a reply"));
        }
    }
}
