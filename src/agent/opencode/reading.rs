//! `OpenCode`'s events, its log, and what arena's plug-in records.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::agent::driver::Output;
use crate::agent::events::{self, Counts, text};
use crate::agent::failure::{self, Failure};
use crate::record::{Ending, Speaker, Step, Trajectory, Turn, Usage};
use crate::sandbox::Exit;

const COUNTS: Counts = Counts {
    input: &["/input", "/cache/read", "/cache/write"],
    cached: &["/cache/read"],
    output: &["/output", "/reasoning"],
};

/// It prices a model that it does not know at zero, which is free only if it `knows_free_models`.
pub fn read(output: &Output, knows_free_models: bool) -> Turn {
    let (events, recorded) = (events::parse(&output.stdout), output.recorded_events().concat());
    let usage_of = |part: &Value| {
        let usage = COUNTS.read(&part["tokens"]);
        let is_known =
            |cost: &f64| usage.input_tokens.is_some() && (*cost > 0.0 || knows_free_models);
        Usage { cost_usd: part["cost"].as_f64().filter(is_known), ..usage }
    };
    let mut root = Trajectory::default();
    for event in &events {
        add_part(&mut root, text(&event["type"]), &event["part"], usage_of(&event["part"]));
    }
    let sessions = recorded.iter().filter(|event| event["type"] == "session.created");
    for about in sessions.map(|event| &event["properties"]["info"]) {
        let parts = recorded
            .iter()
            .map(|event| &event["properties"]["part"])
            .filter(|part| part["sessionID"] == about["id"]);
        if about["parentID"].is_string() {
            let subagent = root.subagent(text(&about["id"]));
            for part in parts {
                add_part(subagent, text(&part["type"]), part, usage_of(part));
            }
        } else {
            text(&about["id"]).clone_into(&mut root.session_id);
            text(&about["version"]).clone_into(&mut root.agent.version);
            // It prints a call only when that has ended.
            for part in parts.filter(|part| part["state"]["status"] == "running") {
                add_part(&mut root, "tool", part, Usage::default());
            }
        }
    }
    // The record has the subagents' steps, and those that a long output loses from its middle.
    let printed = events.iter().map(|event| &event["part"]);
    let parts = printed.chain(recorded.iter().map(|event| &event["properties"]["part"]));
    let mut counted = BTreeSet::new();
    let once = parts
        .filter(|part| part["tokens"].is_object())
        .filter(|part| part["id"].as_str().is_none_or(|id| counted.insert(id)));
    let usage = once.map(usage_of).sum();
    ending(&events, &recorded, output, !root.replies().is_empty()).with_work(root, usage)
}

fn add_part(trajectory: &mut Trajectory, kind: &str, part: &Value, usage: Usage) {
    let said = text(&part["text"]);
    // Only a subagent's trajectory has an id this early.
    let is_prompt =
        trajectory.steps.is_empty() && !trajectory.session_id.is_empty() && part["time"].is_null();
    match kind {
        "text" if part["synthetic"] == true || is_prompt => {
            trajectory.add(Speaker::User, said);
        }
        "text" if !said.is_empty() => open_reply(trajectory).say(said),
        "reasoning" if !said.is_empty() => open_reply(trajectory).think(said),
        "tool" | "tool_use" => {
            let (id, state) =
                (part["id"].as_str().unwrap_or(text(&part["callID"])), &part["state"]);
            if !trajectory.steps.iter().flat_map(|step| &step.tool_calls).any(|call| call.id == id)
            {
                open_reply(trajectory).call(id, text(&part["tool"]), &state["input"]);
            }
            if let Some(result) = state["output"].as_str().or(state["error"].as_str()) {
                trajectory.observe(id, result);
            }
        }
        "step-finish" | "step_finish" => open_reply(trajectory).finish(usage),
        _ => {}
    }
}

/// One reply's calls are printed one by one, each with its result, until the step finishes.
fn open_reply(trajectory: &mut Trajectory) -> &mut Step {
    if trajectory
        .steps
        .last()
        .is_some_and(|step| step.source == Speaker::Agent && !step.is_finished())
    {
        trajectory.last_reply()
    } else {
        trajectory.add(Speaker::Agent, "")
    }
}

/// From the events, because it exits with 1 after an error that it recovered from, and with 0 when
/// it stops half-way.
fn ending(events: &[Value], recorded: &[Value], output: &Output, model_replied: bool) -> Turn {
    let last =
        events.iter().rfind(|event| event["type"] == "error" || event["type"] == "step_finish");
    let last = last.unwrap_or(&Value::Null);
    let about_requests =
        |line: &&str| line.contains("message=stream ") || line.contains("message=\"stream error\"");
    let last_request = output.stderr.lines().rfind(about_requests);
    let is_timed_out = matches!(output.exit, Exit::TimedOut(_));
    if last["type"] == "error" && last["error"]["name"] != "MessageAbortedError" {
        error_ending(&last["error"], output.exit, model_replied, last_request.is_some())
    } else if let Some(failure) = awaited_retry(recorded, last_request).filter(|_| is_timed_out) {
        failure.turn(output.exit)
    } else if last["part"]["reason"] == "stop" && !is_timed_out {
        Turn::ended(Ending::Finished, None)
    } else {
        failure::cut_short(output, last_request.is_some(), model_replied)
    }
}

fn error_ending(error: &Value, exit: Exit, model_replied: bool, has_asked: bool) -> Turn {
    let (name, data) = (error["name"].as_str().unwrap_or("error"), &error["data"]);
    let message = data["message"].as_str().unwrap_or(name).trim_end_matches('.');
    let ended = |ending, reason: String| Turn::ended(ending, Some(reason));
    match name {
        "ContextOverflowError" => ended(Ending::ContextLength, message.to_owned()),
        "ProviderAuthError" => ended(Ending::Auth, message.to_owned()),
        "MessageOutputLengthError" => {
            ended(Ending::Crashed, "the model's reply outgrew its limit".to_owned())
        }
        // A stream that breaks off arrives under no particular name.
        _ if name == "APIError" || model_replied || has_asked => {
            let status = data["statusCode"].as_u64();
            // The body's code tells an empty account from a passing limit.
            if Failure::new(status, text(&data["responseBody"])).ending() == Ending::Auth {
                return ended(Ending::Auth, message.to_owned());
            }
            Failure::new(status, message)
                .with_retry_after(data["responseHeaders"]["retry-after"].as_str())
                .turn(exit)
        }
        _ => ended(
            Ending::Harness,
            format!("{message}. Check that `opencode models` lists the model"),
        ),
    }
}

/// It prints no event while it waits to retry a request.
fn awaited_retry(recorded: &[Value], last_request: Option<&str>) -> Option<Failure> {
    let is_retry = |event: &Value| event["properties"]["status"]["type"] == "retry";
    let last =
        recorded.iter().rfind(|event| is_retry(event) || event["properties"]["part"].is_object());
    if let Some(event) = last.filter(|event| is_retry(event)) {
        let status = &event["properties"]["status"];
        let wait = status["next"]
            .as_f64()
            .zip(event["at"].as_f64())
            .map(|(next, at)| ((next - at) / 1000.0).round());
        return Some(Failure {
            retry_after: wait.filter(|&wait| wait > 0.0),
            ..Failure::new(None, text(&status["message"]))
        });
    }
    let line =
        last_request.filter(|line| line.contains("stream error") && !line.contains("Abort"))?;
    Some(Failure::new(
        None,
        line.rsplit_once("error=").map_or(line, |(_, error)| error).trim_matches('"'),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn step(reason: &str, cost: f64) -> Value {
        let tokens =
            json!({"input": 5, "output": 3, "reasoning": 4, "cache": {"read": 20, "write": 100}});
        json!({"type": "step_finish", "part": {"type": "step-finish", "reason": reason, "cost": cost, "tokens": tokens}})
    }

    fn error(name: &str, status: Option<u64>) -> Value {
        json!({"type": "error", "error": {"name": name, "data": {"message": "No.", "statusCode": status}}})
    }

    fn turn(events: &[Value], code: i32) -> Turn {
        read(&Output::of(events, Exit::Code(code)), false)
    }

    #[test]
    fn usage_includes_the_cache_and_reasoning_and_an_unknown_price_is_not_zero() {
        let expected = Usage {
            input_tokens: Some(250),
            cached_tokens: Some(40),
            output_tokens: Some(14),
            cost_usd: Some(0.75),
        };
        assert_eq!(turn(&[step("tool-calls", 0.25), step("stop", 0.5)], 0).usage, expected);
        assert_eq!(turn(&[step("stop", 0.0)], 0).usage.cost_usd, None);
        assert_eq!(turn(&[], 1).usage, Usage::default());
    }

    #[test]
    fn a_step_that_is_printed_and_recorded_counts_once_and_one_that_was_cut_out_counts_too() {
        let [printed, lost] = ["a", "b"].map(|id| {
            let mut step = step("stop", 0.25);
            step["part"]["id"] = id.into();
            step
        });
        let recorded = [&lost, &printed].map(|step| json!({"properties": step}));
        let output = Output::of(&[printed], Exit::Code(0)).with_record(&recorded);
        assert_eq!(read(&output, false).usage.cost_usd, Some(0.5));
    }

    #[test]
    fn the_final_message_is_the_last_text_that_the_model_wrote() {
        let text = |text, synthetic| json!({"type": "text", "part": {"type": "text", "time": {}, "text": text, "synthetic": synthetic}});
        let events = [
            text("Looking.", false),
            step("tool-calls", 0.0),
            text("Done.", false),
            text("Go on.", true),
            step("stop", 0.0),
        ];
        assert_eq!(turn(&events, 0).message.as_deref(), Some("Done."));
    }

    #[test]
    fn the_ending_comes_from_the_events_and_not_the_exit_code() {
        let work = step("tool-calls", 0.0);
        let cases = [
            (vec![error("ContextOverflowError", None), step("stop", 0.0)], Ending::Finished),
            (vec![work.clone(), error("APIError", Some(401))], Ending::Auth),
            (vec![error("APIError", Some(429))], Ending::RateLimit),
            (vec![error("APIError", Some(500))], Ending::Provider),
            (vec![error("ContextOverflowError", None)], Ending::ContextLength),
            (vec![error("UnknownError", None)], Ending::Harness),
            (vec![], Ending::Harness),
            (vec![work], Ending::Crashed),
        ];
        for (events, expected) in cases {
            assert_eq!(turn(&events, 1).ending, expected, "{events:?}");
        }
    }

    #[test]
    fn a_deadline_spent_waiting_on_the_provider_is_the_providers() {
        let at_deadline = |events: &[Value], log: &str| {
            read(&Output { stderr: log.to_owned(), ..Output::of(events, Output::DEADLINE) }, false)
                .ending
        };
        let work = [step("tool-calls", 0.0)];
        let asked = "level=INFO message=stream providerID=p\n";
        let refused =
            format!("{asked}level=ERROR message=\"stream error\" error=\"Rate limit reached\"\n");
        let recovered = format!("{refused}{asked}");
        assert_eq!(at_deadline(&work, &refused), Ending::RateLimit);
        assert_eq!(at_deadline(&work, &recovered), Ending::Timeout);
        assert_eq!(at_deadline(&[], asked), Ending::Provider);
        assert_eq!(at_deadline(&[], ""), Ending::Harness);
    }
}
