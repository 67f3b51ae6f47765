//! What a turn costs, and whether a budget can hold it.

use super::driver::Metering;
use crate::config::Price;
use crate::record::{Ending, Usage};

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

pub fn reached(budget_usd: Option<f64>) -> (Ending, String) {
    let amount = budget_usd.map(|usd| format!(" of ${}", (usd * 1e6).round() / 1e6));
    (Ending::Budget, format!("it reached its budget{}", amount.unwrap_or_default()))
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
