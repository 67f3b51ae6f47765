//! Claude Code's events and session files.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::agent::driver::Output;
use crate::agent::events::{self, Counts, items, prose, text};
use crate::agent::failure::{self, Failure};
use crate::agent::{budget, content_blocks};
use crate::record::{Ending, Turn, Usage};
use crate::sandbox::Exit;

const OF_A_MESSAGE: Counts = Counts {
    input: &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"],
    cached: &["/cache_read_input_tokens"],
    output: &["/output_tokens"],
};
const OF_A_MODEL: Counts = Counts {
    input: &["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"],
    cached: &["/cacheReadInputTokens"],
    output: &["/outputTokens"],
};

pub fn read(output: &Output) -> Turn {
    let events = events::parse(&output.stdout);
    // A message's event comes before its output is counted, and its record after.
    let recorded: BTreeMap<String, Usage> = (output.recorded_events().iter().flatten())
        .filter(|entry| entry["type"] == "assistant")
        .map(|entry| {
            (
                text(&entry["message"]["id"]).to_owned(),
                OF_A_MESSAGE.read(&entry["message"]["usage"]),
            )
        })
        .collect();
    let usage_of =
        |message: &Value| recorded.get(text(&message["id"])).copied().unwrap_or_default();
    let trajectory = content_blocks::trajectory(&events, is_notice, usage_of);

    let last = events.iter().rfind(|event| {
        event["type"] == "result"
            || event["subtype"] == "api_retry"
            || event["type"] == "assistant" && !is_notice(event)
    });
    let result = last.filter(|event| event["type"] == "result");
    let usage = result.and_then(total).unwrap_or_else(|| recorded.values().copied().sum());
    let ending = last.and_then(|last| ending(last, &events, output.exit)).unwrap_or_else(|| {
        let has_asked = events.iter().any(|event| event["subtype"] == "init");
        failure::cut_short(output, has_asked, !trajectory.replies().is_empty())
    });
    ending.with_work(trajectory, usage)
}

fn is_notice(event: &Value) -> bool {
    event["message"]["model"] == "<synthetic>"
}

/// The result's own `usage` leaves out subagents, and that of each model does not.
fn total(result: &Value) -> Option<Usage> {
    let models = result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let by_model: Usage = models.clone().map(|model| OF_A_MODEL.read(model)).sum();
    let tokens = [by_model, OF_A_MESSAGE.read(&result["usage"])]
        .into_iter()
        .find(|usage| usage.input_tokens.is_some())?;
    // It prices a model that it does not know as if it were one of its own.
    let knows_prices = models.into_iter().all(|model| model["costBasis"] != "unknown");
    Some(Usage {
        cost_usd: result["total_cost_usd"].as_f64().filter(|&cost| knows_prices && cost > 0.0),
        ..tokens
    })
}

/// A failure's `subtype` is `success` too.
fn ending(last: &Value, events: &[Value], exit: Exit) -> Option<Turn> {
    let ended = |ending, reason: &str| Some(Turn::ended(ending, Some(reason.to_owned())));
    if last["subtype"] == "api_retry" {
        let said = match last["error_status"].as_u64() {
            Some(_) => text(&last["error"]),
            None => "the provider could not be reached",
        };
        let retry_after = last["retry_delay_ms"].as_f64().map(|milliseconds| milliseconds / 1000.0);
        return Some(
            Failure { retry_after, ..Failure::new(last["error_status"].as_u64(), said) }.turn(exit),
        );
    }
    if last["type"] != "result" {
        return None;
    }
    if last["subtype"] == "error_max_budget_usd" {
        let (ending, reason) = budget::reached(None);
        return ended(ending, &reason);
    }
    if last["is_error"] != true && last["subtype"] == "success" {
        // A brief that it takes for one of its own commands ends well, with no model.
        let has_reply =
            events.iter().any(|event| event["type"] == "assistant" && !is_notice(event));
        if has_reply {
            return Some(Turn::ended(Ending::Finished, None));
        }
        return ended(Ending::Harness, &format!("no model replied: {}", text(&last["result"])));
    }
    let notice = events.iter().rfind(|event| is_notice(event)).unwrap_or(&Value::Null);
    let errors: Vec<_> = items(&last["errors"]).iter().map(text).collect();
    let said =
        [text(&last["result"]).to_owned(), errors.join("; "), prose(&notice["message"]["content"])];
    let said =
        said.iter().find(|said| !said.is_empty()).map_or(text(&last["subtype"]), String::as_str);
    match (text(&last["terminal_reason"]), text(&last["subtype"]), text(&notice["error"])) {
        ("prompt_too_long" | "blocking_limit", ..) => ended(Ending::ContextLength, said),
        (_, "error_max_turns", _) => ended(Ending::Budget, "it reached its limit of turns"),
        (_, "success", "max_output_tokens") => ended(Ending::Crashed, said),
        (_, "success", _) if last["stop_reason"] == "refusal" => ended(Ending::Crashed, said),
        (_, "success", "authentication_failed" | "billing_error") => ended(Ending::Auth, said),
        (_, "success", _) | ("api_error", ..) => {
            Some(Failure::new(last["api_error_status"].as_u64(), said).turn(exit))
        }
        // It reports being stopped as an error of its own, so the event before that decides.
        _ => {
            let before = events.iter().rfind(|event| {
                event["subtype"] == "api_retry" || event["type"] == "assistant" && !is_notice(event)
            });
            ending(before?, events, exit)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reply() -> Value {
        let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 7});
        json!({"type": "assistant", "message": {"id": "m", "content": [{"type": "text", "text": "Hm."}], "usage": usage}})
    }

    #[test]
    fn a_deadline_or_an_error_is_whose_the_last_event_says() {
        let retry = |status: Value| json!({"type": "system", "subtype": "api_retry", "error_status": status, "retry_delay_ms": 30000});
        let stopped =
            json!({"type": "result", "subtype": "error_during_execution", "is_error": true});
        let failed = |said: &str| json!({"type": "result", "subtype": "success", "is_error": true, "result": said});
        let cases = [
            (vec![reply(), retry(json!(429))], Ending::RateLimit),
            (vec![reply(), retry(json!(529)), stopped.clone()], Ending::Provider),
            (vec![retry(Value::Null)], Ending::Provider),
            (vec![retry(json!(429)), reply(), stopped], Ending::Timeout),
            (vec![json!({"type": "system", "subtype": "init"})], Ending::Provider),
            (vec![], Ending::Harness),
            (vec![failed("Not logged in · Please run /login")], Ending::Auth),
            (vec![reply(), failed("You've hit your limit · resets 3pm")], Ending::RateLimit),
            (vec![json!({"type": "result", "subtype": "success"})], Ending::Harness),
        ];
        for (events, expected) in cases {
            assert_eq!(read(&Output::of(&events, Output::DEADLINE)).ending, expected, "{events:?}");
        }
        assert_eq!(
            read(&Output::of(&[retry(json!(429))], Output::DEADLINE)).retry_after,
            Some(30.0)
        );
        assert_eq!(read(&Output::of(&[reply()], Exit::Code(137))).ending, Ending::Crashed);
    }

    #[test]
    fn with_no_result_each_recorded_message_counts_once() {
        let turn = read(&Output::of(&[reply()], Output::DEADLINE).with_record(&[reply(), reply()]));
        let expected = Usage {
            input_tokens: Some(25),
            cached_tokens: Some(20),
            output_tokens: Some(7),
            cost_usd: None,
        };
        assert_eq!(turn.usage, expected);
    }
}
