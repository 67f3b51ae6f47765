//! Qwen Code's events, and its record of each request.

use serde_json::Value;

use crate::agent::content_blocks;
use crate::agent::driver::Output;
use crate::agent::events::{self, Counts, prose, text};
use crate::agent::failure::{self, Failure};
use crate::record::{Ending, Turn, Usage};
use crate::sandbox::Exit;

const OF_AN_EVENT: Counts = Counts {
    input: &["/input_tokens"],
    cached: &["/cache_read_input_tokens"],
    output: &["/output_tokens"],
};
const OF_A_REQUEST: Counts = Counts {
    input: &["/input_token_count"],
    cached: &["/cached_content_token_count"],
    output: &["/output_token_count"],
};
const API_ERROR: &str = "[API Error:";
const EXIT_AT_LIMIT_OF_TURNS: Exit = Exit::Code(53);

pub fn read(output: &Output) -> Turn {
    let (events, records) = (events::parse(&output.stdout), output.recorded_events());
    let trajectory = content_blocks::trajectory(
        &events,
        |event| api_error(event).is_some(),
        |message| OF_AN_EVENT.read(&message["usage"]),
    );
    let requests: Vec<&Value> =
        (records.iter().flatten().map(|entry| &entry["systemPayload"]["uiEvent"]))
            .filter(|event| {
                ["qwen-code.api_response", "qwen-code.api_error"]
                    .contains(&text(&event["event.name"]))
            })
            .collect();

    let result = events.iter().rfind(|event| event["type"] == "result");
    let reported = result
        .map(|result| OF_AN_EVENT.read(&result["usage"]))
        .filter(|usage| usage.input_tokens.is_some());
    let usage = reported.unwrap_or_else(|| {
        requests.iter().map(|request| OF_A_REQUEST.read(request)).sum::<Usage>()
    });
    let model_replied = !trajectory.replies().is_empty();
    let is_success = result.is_some_and(|result| result["is_error"] != true);
    let ending = match failure(&events, requests.last().copied(), is_success) {
        Some(failure) => failure.turn(output.exit),
        None if is_success && model_replied => Turn::ended(Ending::Finished, None),
        None if output.exit == EXIT_AT_LIMIT_OF_TURNS => {
            Turn::ended(Ending::Budget, Some("it reached its limit of turns".to_owned()))
        }
        None => failure::cut_short(
            output,
            events.iter().any(|event| event["subtype"] == "init"),
            model_replied,
        ),
    };
    ending.with_work(trajectory, usage)
}

/// It gives an error as if the model had said it, after whatever the model did say.
fn api_error(event: &Value) -> Option<String> {
    let said = prose(&event["message"]["content"]);
    let is_unpaid = event["message"]["usage"]["input_tokens"].as_u64().unwrap_or(0) == 0;
    let start = said
        .rfind(API_ERROR)
        .filter(|&start| is_unpaid && (start == 0 || said.trim_end().ends_with(']')))?;
    Some(said[start..].to_owned())
}

/// The failure that it did not get past. Older versions call such a run a success.
fn failure(events: &[Value], last_request: Option<&Value>, is_success: bool) -> Option<Failure> {
    let last =
        events.iter().rfind(|event| event["type"] == "assistant" || event["subtype"] == "retry");
    let said = last.and_then(api_error);
    if is_success && said.is_none() {
        return None;
    }
    let is_waiting = last.is_some_and(|event| event["subtype"] == "retry");
    let wait = events
        .iter()
        .rev()
        .take_while(|event| event["type"] != "assistant")
        .find_map(|event| event["data"]["delayMs"].as_f64());
    let refusal = last_request.filter(|request| request["event.name"] == "qwen-code.api_error");
    // It records being stopped in mid-request as an error too.
    let refusal =
        refusal.filter(|request| !text(&request["error_message"]).to_lowercase().contains("abort"));
    let failure = match (refusal, said) {
        (Some(request), _) => {
            Failure::new(request["status_code"].as_u64(), text(&request["error_message"]))
        }
        (None, Some(said)) => Failure::new(None, &said),
        // Only a rate limit makes it wait for whole minutes.
        (None, None) if is_waiting && wait? >= 60_000.0 => {
            Failure::new(Some(429), "the provider limits its requests")
        }
        (None, None) => return None,
    };
    Some(Failure { retry_after: failure.retry_after.or(wait.map(|wait| wait / 1000.0)), ..failure })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn said(text: &str, tokens: u64) -> Value {
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}], "usage": {"input_tokens": tokens}}})
    }

    #[test]
    fn an_error_that_an_old_version_calls_a_success_is_an_error_and_a_quoted_one_is_not() {
        let success = json!({"type": "result", "subtype": "success", "is_error": false});
        let ended = |reply| read(&Output::of(&[reply, success.clone()], Exit::Code(0)));
        let turn = ended(said("[API Error: Connection error. (cause: refused)]", 0));
        assert_eq!(
            (turn.ending, turn.model_replied, turn.message),
            (Ending::Provider, false, None)
        );
        assert_eq!(ended(said("[API Error: 401 Wrong key]", 0)).ending, Ending::Auth);
        assert_eq!(
            ended(said("It no longer prints [API Error: 401]", 900)).ending,
            Ending::Finished
        );
    }

    #[test]
    fn a_deadline_is_the_providers_while_its_last_request_stands_refused() {
        let request = |name: &str, status: u64| json!({"systemPayload": {"uiEvent": {"event.name": format!("qwen-code.{name}"), "status_code": status}}});
        let at_deadline = |requests: &[Value]| {
            read(&Output::of(&[said("Hm.", 9)], Output::DEADLINE).with_record(requests)).ending
        };
        assert_eq!(
            at_deadline(&[request("api_response", 200), request("api_error", 429)]),
            Ending::RateLimit
        );
        assert_eq!(
            at_deadline(&[request("api_error", 429), request("api_response", 200)]),
            Ending::Timeout
        );

        let retry = |data| json!({"type": "system", "subtype": "retry", "data": data});
        let turn = read(&Output::of(
            &[retry(json!({"delayMs": 120_000})), retry(json!({}))],
            Output::DEADLINE,
        ));
        assert_eq!((turn.ending, turn.retry_after), (Ending::RateLimit, Some(120.0)));
    }
}
