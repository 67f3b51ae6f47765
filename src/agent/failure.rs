//! What a provider's error, or an agent's silence, means for the ending.

use std::sync::LazyLock;

use regex::Regex;

use super::driver::Output;
use crate::record::{Ending, Turn};
use crate::sandbox::Exit;
use crate::text;

const LONGEST_REASON: usize = 300;

fn pattern(source: &str) -> Regex {
    text::pattern(&format!("(?i){source}"))
}

static OVERFLOW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "context.?(length|window|overflow)|context (size|limit)|(prompt|input) (is )?too long\
         |prompt_too_long|input token count.*exceeds|maximum prompt length|reduce the length of\
         |range of input length|exceeded model token limit|request_too_large",
    )
});
/// No wait will cure these, whatever their status.
static UNPAID_OR_UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "insufficient.(quota|credits|balance)|credit balance|api.?key (is )?(not valid|expired)\
         |api_key_invalid|(invalid|incorrect) (x-)?api.?key",
    )
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "unauthori[sz]ed|unauthenticated|authentication|permission.?denied.?error|not logged in\
         |invalid_grant|(access|refresh|oauth) token|token (has )?expired|token refresh|(log|sign) ?in again",
    )
});
static RATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "rate.?limit|too many requests|quota|resource.{0,10}exhausted|usage limit|hit your limit",
    )
});
static STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:status(?:.?code)?|http|error|"code")["':= ]{1,4}([45]\d\d)\b"#));
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:try again in|retry in|retry.?after|retryDelay|reset after)["':= ]{1,4}((?:[\d.]+ ?(?:ms|h|m|s)?[a-z]* ?)+)"#,
    )
});
static WAIT_PART: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\d+(?:\.\d+)?) ?(ms|milli|h|m|s)?"));

/// A request that the provider refused, or that never reached it.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub status: Option<u64>,
    pub text: String,
    /// In seconds.
    pub retry_after: Option<f64>,
}

impl Failure {
    /// A status that is not given, and a wait, are looked for in the text.
    pub fn new(status: Option<u64>, text: &str) -> Self {
        let status = status.or_else(|| STATUS.captures(text)?[1].parse().ok());
        Self { status, text: text.to_owned(), retry_after: wait_in(text) }
    }

    /// With the value of a `Retry-After` header, in seconds or as a date.
    pub fn with_retry_after(self, header: Option<&str>) -> Self {
        let seconds = |header: &str| {
            let seconds = header.trim().parse::<f64>().ok();
            seconds.filter(|seconds| (0.0..1e9).contains(seconds)).or_else(|| seconds_until(header))
        };
        Self { retry_after: header.and_then(seconds).or(self.retry_after), ..self }
    }

    pub fn ending(&self) -> Ending {
        let says = |signs: &Regex| signs.is_match(&self.text);
        match self.status {
            Some(401..=403) => Ending::Auth,
            _ if says(&UNPAID_OR_UNKNOWN) => Ending::Auth,
            Some(429) => Ending::RateLimit,
            _ if says(&OVERFLOW) => Ending::ContextLength,
            Some(500..) => Ending::Provider,
            _ if says(&RATE) => Ending::RateLimit,
            Some(413) => Ending::ContextLength,
            _ if says(&LOGIN) => Ending::Auth,
            // A model or a path that does not exist is a mistake in the lineup, which no retry cures.
            Some(404) => Ending::Harness,
            _ => Ending::Provider,
        }
    }

    /// The turn that this failure ended, or whose time ran out while it waited to try again.
    pub fn turn(&self, exit: Exit) -> Turn {
        let words = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut reason = text::shorten(words.trim_end_matches('.'), LONGEST_REASON);
        if let Some(status) = self.status.filter(|status| !reason.contains(&status.to_string())) {
            reason = if reason.is_empty() {
                format!("HTTP {status}")
            } else {
                format!("{reason} (HTTP {status})")
            };
        }
        if let Exit::TimedOut(_) = exit {
            reason = format!("it {exit}, while it waited to retry: {reason}");
        }
        let ending = self.ending();
        if ending == Ending::Harness {
            reason.push_str(". Check the contestant's `model` and `base_url`");
        }
        let may_pass = matches!(ending, Ending::RateLimit | Ending::Provider);
        Turn {
            retry_after: self.retry_after.filter(|_| may_pass),
            ..Turn::ended(ending, Some(reason))
        }
    }
}

/// The turn of an agent that neither finished nor named a failure. `has_asked` says whether it got
/// as far as its first request.
pub fn cut_short(output: &Output, has_asked: bool, model_replied: bool) -> Turn {
    let exit = output.exit;
    let (ending, reason) = match exit {
        Exit::TimedOut(_) if model_replied => (Ending::Timeout, format!("it {exit}")),
        Exit::TimedOut(_) if has_asked => {
            (Ending::Provider, format!("it {exit}, and the model had not yet replied"))
        }
        Exit::TimedOut(_) => (Ending::Harness, format!("it {exit}, before it had sent a request")),
        Exit::Code(_) if !model_replied => {
            (Ending::Harness, format!("no model replied; {}", output.exit_with_last_words()))
        }
        Exit::Code(0) => return Turn { model_replied, ..Turn::ended(Ending::Finished, None) },
        Exit::Code(_) => (Ending::Crashed, output.exit_with_last_words()),
    };
    Turn { model_replied, ..Turn::ended(ending, Some(reason)) }
}

fn wait_in(text: &str) -> Option<f64> {
    let wait = WAIT.captures(text)?;
    let seconds = WAIT_PART.captures_iter(&wait[1]).filter_map(|part| {
        let unit = match part.get(2).map(|unit| unit.as_str().to_lowercase()).as_deref() {
            Some("ms" | "milli") => 0.001,
            Some("m") => 60.0,
            Some("h") => 3600.0,
            _ => 1.0,
        };
        Some(part[1].parse::<f64>().ok()? * unit)
    });
    seconds.reduce(|total, part| total + part).filter(|seconds| *seconds < 1e9)
}

/// From now to a date such as `Fri, 25 Dec 2026 08:42:09 GMT`.
fn seconds_until(date: &str) -> Option<f64> {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let [_, day, month, year, time, "GMT"] = date.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let month = MONTHS.iter().position(|&name| name == month)? + 1;
    let then = humantime::parse_rfc3339(&format!("{year}-{month:02}-{day}T{time}Z")).ok()?;
    Some(then.duration_since(std::time::SystemTime::now()).unwrap_or_default().as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_and_the_words_decide_together() {
        let cases = [
            (Some(401), "", Ending::Auth),
            (Some(400), "API key not valid. Please pass a valid API key.", Ending::Auth),
            (Some(429), "You exceeded your current quota: insufficient_quota", Ending::Auth),
            (Some(400), "Your credit balance is too low", Ending::Auth),
            (Some(429), "Too many tokens for this context window, slow down", Ending::RateLimit),
            (None, "exceeded retry limit, last status: 429 Too Many Requests", Ending::RateLimit),
            (Some(413), "Request too large: rate_limit_exceeded", Ending::RateLimit),
            (Some(400), "the request exceeds the available context size", Ending::ContextLength),
            (None, "[API Error: 400 prompt is too long: 250000 tokens]", Ending::ContextLength),
            (Some(503), "The authentication service is down", Ending::Provider),
            (None, "connect ECONNREFUSED 127.0.0.1:4010", Ending::Provider),
            (None, "context deadline exceeded", Ending::Provider),
            (Some(404), "The model does not exist", Ending::Harness),
        ];
        for (status, text, expected) in cases {
            assert_eq!(Failure::new(status, text).ending(), expected, "{text}");
        }
    }

    #[test]
    fn the_wait_comes_from_the_header_or_else_the_words() {
        let wait = |text, header| Failure::new(None, text).with_retry_after(header).retry_after;
        assert_eq!(wait("Please try again in 1m30.5s. Visit us.", None), Some(90.5));
        assert_eq!(wait("Try again in 250ms", None), Some(0.25));
        assert_eq!(wait("Retry after 2 minutes", Some("soon")), Some(120.0));
        assert_eq!(wait("Please retry in 5s", Some("7")), Some(7.0));
        assert_eq!(wait("", Some("Wed, 21 Oct 2015 07:28:00 GMT")), Some(0.0));
        assert_eq!(wait("Try again later", Some("-1")), None);
    }
}
