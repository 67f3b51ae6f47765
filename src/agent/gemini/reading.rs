//! Gemini CLI's events, its log of retries, and the chats that it records.

use serde_json::Value;

use crate::agent::driver::Output;
use crate::agent::events::{self, Counts, items, prose, text};
use crate::agent::failure::{self, Failure};
use crate::record::{Ending, Speaker, Trajectory, Turn, Usage};
use crate::sandbox::Exit;

const OF_A_REPLY: Counts =
    Counts { input: &["/input", "/tool"], cached: &["/cached"], output: &["/output", "/thoughts"] };
const OF_THE_RUN: Counts =
    Counts { input: &["/input_tokens"], cached: &["/cached"], output: &["/output_tokens"] };
const EXIT_WITHOUT_LOGIN: Exit = Exit::Code(41);
const EXIT_AT_LIMIT_OF_TURNS: Exit = Exit::Code(53);

pub fn read(output: &Output) -> Turn {
    let events = events::parse(&output.stdout);
    let mut trajectory = Trajectory::default();
    for event in &events {
        match text(&event["type"]) {
            "init" => text(&event["session_id"]).clone_into(&mut trajectory.session_id),
            "message" if event["role"] == "assistant" => {
                trajectory.reply().message.push_str(text(&event["content"]));
            }
            "tool_use" => trajectory.reply().call(
                text(&event["tool_id"]),
                text(&event["tool_name"]),
                &event["parameters"],
            ),
            "tool_result" => {
                let said = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
                trajectory.observe(text(&event["tool_id"]), said);
            }
            _ => {}
        }
    }
    let mut recorded = Usage::default();
    for chat in output.recorded_events() {
        let messages = latest_messages(&chat);
        recorded =
            recorded + messages.iter().map(|message| OF_A_REPLY.read(&message["tokens"])).sum();
        if let Some(about) = chat.iter().find(|entry| entry["kind"] == "subagent") {
            let subagent = trajectory.subagent(text(&about["sessionId"]));
            for message in messages {
                add_message(subagent, message);
            }
        }
    }
    let result = events.iter().rfind(|event| event["type"] == "result");
    let ending = ending(result, &events, output, !trajectory.replies().is_empty());
    ending.with_work(
        trajectory,
        result.and_then(|result| total(&result["stats"])).unwrap_or(recorded),
    )
}

/// It writes a message again each time that it changes.
fn latest_messages(chat: &[Value]) -> Vec<&Value> {
    let mut messages: Vec<&Value> = Vec::new();
    for entry in chat.iter().filter(|entry| entry["id"].is_string()) {
        match messages.iter_mut().rfind(|earlier| earlier["id"] == entry["id"]) {
            Some(earlier) => *earlier = entry,
            None => messages.push(entry),
        }
    }
    messages
}

fn add_message(trajectory: &mut Trajectory, message: &Value) {
    let said = prose(&message["content"]);
    if message["type"] == "user" && !said.is_empty() {
        trajectory.add(Speaker::User, &said);
    } else if message["type"] == "gemini" {
        trajectory.add(Speaker::Agent, &said).meter(OF_A_REPLY.read(&message["tokens"]));
        for call in items(&message["toolCalls"]) {
            trajectory.last_reply().call(text(&call["id"]), text(&call["name"]), &call["args"]);
            if let Some(result) = call.pointer("/result/0/functionResponse/response/output") {
                trajectory.observe(text(&call["id"]), text(result));
            }
        }
    }
}

/// Reasoning is only in its total.
fn total(stats: &Value) -> Option<Usage> {
    let usage = OF_THE_RUN.read(stats);
    let beyond_input = stats["total_tokens"]
        .as_u64()
        .map(|total| total.saturating_sub(usage.input_tokens.unwrap_or(0)));
    usage
        .input_tokens
        .map(|_| Usage { output_tokens: usage.output_tokens.max(beyond_input), ..usage })
}

fn ending(result: Option<&Value>, events: &[Value], output: &Output, model_replied: bool) -> Turn {
    let ended =
        |ending, reason: &str| Turn::ended(ending, Some(reason.trim_end_matches('.').to_owned()));
    let complaint = events.iter().rfind(|event| {
        event["type"] != "result"
            && ["error", "message", "tool_use"].contains(&text(&event["type"]))
    });
    let complaint =
        complaint.filter(|event| event["type"] == "error").map(|event| text(&event["message"]));
    let error = result.and_then(|result| result["error"]["message"].as_str());
    match (output.exit, error, complaint) {
        (EXIT_WITHOUT_LOGIN, ..) => {
            ended(Ending::Auth, error.unwrap_or(&output.exit_with_last_words()))
        }
        (EXIT_AT_LIMIT_OF_TURNS, ..) => ended(Ending::Budget, "it reached its limit of turns"),
        (exit, Some(error), _) if error.contains("API Error") => {
            // It exits with the low byte of the HTTP status.
            let status = match exit {
                Exit::Code(code @ 144..=255) => u64::try_from(code + 256).ok(),
                _ => None,
            };
            Failure::new(status, error).turn(exit)
        }
        (_, None, Some(complaint)) if result.is_some() => {
            ended(if model_replied { Ending::Crashed } else { Ending::Provider }, complaint)
        }
        (_, None, None) if result.is_some() && model_replied => Turn::ended(Ending::Finished, None),
        // It does not send a request that it knows is too long, and calls that a success.
        (_, None, None) if result.is_some() => {
            ended(Ending::ContextLength, "the brief does not fit the model")
        }
        _ => failure::cut_short(
            output,
            events.iter().any(|event| event["type"] == "init"),
            model_replied,
        ),
    }
}

pub fn failed_attempt(log: &str) -> Option<Failure> {
    let line =
        log.lines().rfind(|line| line.starts_with("Attempt ") && line.contains(" failed"))?;
    let wait = line.rsplit_once("Retrying after ").and_then(|(_, wait)| wait.split_once("ms"));
    let retry_after = wait
        .and_then(|(milliseconds, _)| milliseconds.parse::<f64>().ok())
        .map(|wait| wait / 1000.0);
    Some(Failure { retry_after, ..Failure::new(line.contains("with 429").then_some(429), line) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_without_a_reply_is_no_finish() {
        let reply = json!({"type": "message", "role": "assistant", "content": "Hm."});
        let result = |status| json!({"type": "result", "status": status});
        let empty =
            json!({"type": "error", "severity": "error", "message": "The reply was empty."});
        let unreachable =
            json!({"type": "result", "error": {"message": "[API Error: fetch failed]"}});
        let cases = [
            (vec![empty.clone(), reply.clone(), result("success")], 0, Ending::Finished),
            (vec![result("success")], 0, Ending::ContextLength),
            (vec![reply.clone(), empty.clone(), result("error")], 0, Ending::Crashed),
            (vec![empty, result("error")], 0, Ending::Provider),
            (vec![reply.clone(), unreachable], 1, Ending::Provider),
            (vec![], 41, Ending::Auth),
            (vec![], 1, Ending::Harness),
            (vec![reply], 137, Ending::Crashed),
        ];
        for (events, code, expected) in cases {
            assert_eq!(read(&Output::of(&events, Exit::Code(code))).ending, expected, "{events:?}");
        }
    }

    #[test]
    fn its_log_says_what_it_is_waiting_out() {
        let limited =
            failed_attempt("Attempt 2 failed: Quota exceeded. Retrying after 4500ms...\n").unwrap();
        assert_eq!((limited.ending(), limited.retry_after), (Ending::RateLimit, Some(4.5)));
        let broken =
            failed_attempt("Attempt 1 failed with status 503. Retrying with backoff...\n  at x\n");
        assert_eq!(broken.unwrap().status, Some(503));
        assert_eq!(failed_attempt("Ripgrep is not available.\n"), None);
    }
}
