//! What a turn costs, and stopping it at its budget.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::driver::{Driver, Metering, Output};
use super::home;
use crate::config::Price;
use crate::files;
use crate::record::{Ending, Usage};
use crate::sandbox::Exit;

/// Why no budget can be held, and what would help.
pub fn obstacle(metering: Metering, price: Option<Price>) -> Option<&'static str> {
    match metering {
        Metering::Nothing => Some("a command does not say what it uses."),
        Metering::Tokens if price.is_none() => Some(
            "the agent reports tokens and no cost. Add `price: {input: ..., output: ...}`, in \
             dollars for a million tokens.",
        ),
        _ => None,
    }
}

/// The agent's own cost, or else that of its tokens at this price.
pub fn priced(usage: Usage, price: Option<Price>) -> Usage {
    #[expect(clippy::cast_precision_loss, reason = "no count of tokens comes near 2^52")]
    let millions = |tokens: u64| tokens as f64 / 1e6;
    let from_price = || {
        let (price, input) = (price?, usage.input_tokens?);
        let cached = usage.cached_tokens.unwrap_or(0).min(input);
        Some(
            millions(input - cached) * price.input
                + millions(cached) * price.cached.unwrap_or(price.input)
                + millions(usage.output_tokens.unwrap_or(0)) * price.output,
        )
    };
    let cost = usage.cost_usd.or_else(from_price);
    Usage { cost_usd: cost.map(|cost| (cost * 1e9).round() / 1e9), ..usage }
}

/// Reads a running agent's output, to learn what it has spent.
pub struct Meter {
    pub driver: Arc<dyn Driver>,
    pub budget_usd: f64,
    pub price: Option<Price>,
    pub stdout: PathBuf,
    pub home: PathBuf,
    pub records: Vec<PathBuf>,
    pub next_reading: Mutex<Instant>,
    /// Why it stopped the agent, once it has.
    pub stop: OnceLock<(Ending, String)>,
}

impl Meter {
    pub fn is_spent(&self) -> bool {
        const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
        let mut next_reading = self.next_reading.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        if self.stop.get().is_none() && started >= *next_reading {
            if let Some(stop) = self.reason_to_stop() {
                self.stop.get_or_init(|| stop);
            }
            // A long transcript is read less often, so that reading takes little of a core.
            *next_reading = started + SHORTEST_PAUSE.max(started.elapsed() * 20);
        }
        self.stop.get().is_some()
    }

    fn reason_to_stop(&self) -> Option<(Ending, String)> {
        let output = Output {
            exit: Exit::TimedOut(Duration::ZERO),
            stdout: String::from_utf8_lossy(&files::read(&self.stdout).ok()?).into_owned(),
            stderr: String::new(),
            records: home::read_all(&self.home, &self.records),
        };
        let turn = self.driver.read(&output);
        let cost = priced(turn.usage, self.price).cost_usd?;
        // One that has given its last reply spends no more, and is left to end by itself.
        (cost >= self.budget_usd && turn.ending != Ending::Finished)
            .then(|| (Ending::Budget, format!("it reached its budget of ${}", self.budget_usd)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_own_cost_comes_before_the_price_and_an_unknown_one_stays_unknown() {
        let usage = Usage {
            input_tokens: Some(3000),
            cached_tokens: Some(1000),
            output_tokens: Some(100),
            cost_usd: None,
        };
        let price = Price { input: 2.0, cached: Some(0.5), output: 10.0 };
        assert_eq!(priced(usage, Some(price)).cost_usd, Some(0.0055));
        assert_eq!(priced(usage, Some(Price { cached: None, ..price })).cost_usd, Some(0.007));
        assert_eq!(priced(Usage { cost_usd: Some(1.0), ..usage }, Some(price)).cost_usd, Some(1.0));
        assert_eq!(priced(usage, None).cost_usd, None);
        assert_eq!(priced(Usage::default(), Some(price)).cost_usd, None);
    }
}
