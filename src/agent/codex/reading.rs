//! Codex's events, and the session files that hold its subagents and its tokens so far.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::agent::driver::Output;
use crate::agent::events::{self, Counts, prose, text};
use crate::agent::failure::{self, Failure};
use crate::record::{Ending, Speaker, Trajectory, Turn, Usage};

const COUNTS: Counts = Counts {
    input: &["/input_tokens"],
    cached: &["/cached_input_tokens"],
    output: &["/output_tokens"],
};

pub fn read(output: &Output) -> Turn {
    let (events, sessions) = (events::parse(&output.stdout), output.recorded_events());
    let mut trajectory = Trajectory::default();
    for event in &events {
        if let Some(thread) =
            event["thread_id"].as_str().filter(|_| event["type"] == "thread.started")
        {
            thread.clone_into(&mut trajectory.session_id);
        }
        add_item(&mut trajectory, &event["item"], event["type"] == "item.completed");
    }
    for session in &sessions {
        let Some(about) = payloads(session, "session_meta").next() else { continue };
        text(&about["cli_version"]).clone_into(&mut trajectory.agent.version);
        if about["source"].get("subagent").is_some() {
            let subagent = trajectory.subagent(text(&about["id"]));
            payloads(session, "response_item").for_each(|item| add_recorded_item(subagent, item));
        }
    }

    // Error events also come in runs that recover, so only the last word counts.
    let last = events.iter().rfind(|event| {
        ["turn.completed", "turn.failed", "error"].contains(&text(&event["type"]))
            || is_work(&event["item"])
    });
    let last = last.unwrap_or(&Value::Null);
    let model_replied = !trajectory.replies().is_empty();
    let ending = match text(&last["type"]) {
        "turn.completed" => Turn::ended(Ending::Finished, None),
        "turn.failed" => Failure::new(None, text(&last["error"]["message"])).turn(output.exit),
        "error" => Failure::new(None, text(&last["message"])).turn(output.exit),
        _ => {
            let has_asked = events.iter().any(|event| event["type"] == "turn.started");
            failure::cut_short(output, has_asked, model_replied)
        }
    };
    ending.with_work(trajectory, usage(&events, &sessions))
}

fn payloads<'a>(session: &'a [Value], kind: &'a str) -> impl DoubleEndedIterator<Item = &'a Value> {
    session.iter().filter(move |entry| entry["type"] == kind).map(|entry| &entry["payload"])
}

fn is_work(item: &Value) -> bool {
    item.is_object() && item["type"] != "error"
}

fn add_item(trajectory: &mut Trajectory, item: &Value, is_complete: bool) {
    let (id, kind) = (text(&item["id"]), text(&item["type"]));
    match kind {
        "" | "error" | "todo_list" => {}
        "agent_message" | "reasoning" if !is_complete => {}
        "reasoning" => trajectory.reply().think(text(&item["text"])),
        "agent_message" => {
            // Each message is a reply of its own, even while a command runs on.
            let is_taken = trajectory
                .steps
                .last()
                .is_some_and(|step| !step.message.is_empty() || !step.tool_calls.is_empty());
            let step =
                if is_taken { trajectory.add(Speaker::Agent, "") } else { trajectory.reply() };
            step.say(text(&item["text"]));
        }
        _ => {
            let calls = trajectory.steps.iter().rev().flat_map(|step| &step.tool_calls);
            if !calls.into_iter().any(|call| call.id == id) || kind == "web_search" && is_complete {
                let mut arguments = item.as_object().cloned().unwrap_or_default();
                arguments.retain(|key, _| {
                    !["id", "type", "status", "aggregated_output", "exit_code", "result"]
                        .contains(&key.as_str())
                });
                // A search names its query only when it is done.
                let step = trajectory.reply();
                step.tool_calls.retain(|call| call.id != id);
                step.call(id, kind, &arguments.into());
            }
            if is_complete {
                trajectory.observe(
                    id,
                    item["aggregated_output"].as_str().unwrap_or(text(&item["status"])),
                );
            }
        }
    }
}

fn add_recorded_item(trajectory: &mut Trajectory, item: &Value) {
    let call = text(&item["call_id"]);
    match (text(&item["type"]), text(&item["role"])) {
        ("message", "assistant") => trajectory.reply().say(&prose(&item["content"])),
        ("message", "user") => {
            trajectory.add(Speaker::User, &prose(&item["content"]));
        }
        ("function_call", _) => {
            let arguments = serde_json::from_str(text(&item["arguments"]))
                .unwrap_or_else(|_| json!(item["arguments"]));
            trajectory.reply().call(call, text(&item["name"]), &arguments);
        }
        ("custom_tool_call", _) => {
            trajectory.reply().call(call, text(&item["name"]), &item["input"]);
        }
        ("function_call_output" | "custom_tool_call_output", _) => {
            trajectory.observe(call, &prose(&item["output"]));
        }
        _ => {}
    }
}

/// From the best source that this version has. The events count only a finished turn, without subagents.
fn usage(events: &[Value], sessions: &[Vec<Value>]) -> Usage {
    // A subagent may begin with a copy of its parent's records.
    let by_reply: BTreeMap<_, _> =
        (sessions.iter().flat_map(|session| payloads(session, "token_usage_record")))
            .map(|record| (text(&record["response_id"]), COUNTS.read(&record["usage"])))
            .collect();
    let by_session = sessions.iter().filter_map(|session| {
        payloads(session, "event_msg")
            .rev()
            .find_map(|event| event.pointer("/info/total_token_usage"))
    });
    let by_turn = events.iter().filter(|event| event["type"] == "turn.completed");
    let recorded =
        [by_reply.into_values().sum::<Usage>(), by_session.map(|total| COUNTS.read(total)).sum()];
    let recorded =
        recorded.into_iter().find(|usage| usage.input_tokens.is_some()).unwrap_or_default();
    let reported: Usage = by_turn.map(|turn| COUNTS.read(&turn["usage"])).sum();
    if recorded.input_tokens >= reported.input_tokens { recorded } else { reported }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Exit;

    #[test]
    fn an_error_counts_only_when_nothing_follows_it() {
        let work = json!({"type": "item.started", "item": {"id": "a", "type": "command_execution", "command": "ls"}});
        let warning =
            json!({"type": "item.completed", "item": {"type": "error", "message": "No metadata."}});
        let retry = json!({"type": "error", "message": "Reconnecting... 2/5 (Rate limit reached. Try again in 20s.)"});
        let cases = [
            (vec![work.clone(), retry.clone()], Ending::RateLimit),
            (vec![retry.clone(), work.clone(), warning.clone()], Ending::Timeout),
            (vec![retry.clone(), work, json!({"type": "turn.completed"})], Ending::Finished),
            (vec![warning.clone(), json!({"type": "turn.started"})], Ending::Provider),
            (vec![warning], Ending::Harness),
        ];
        for (events, expected) in cases {
            assert_eq!(read(&Output::of(&events, Output::DEADLINE)).ending, expected, "{events:?}");
        }
        assert_eq!(read(&Output::of(&[retry], Output::DEADLINE)).retry_after, Some(20.0));
    }

    #[test]
    fn a_reply_that_a_subagent_inherits_counts_once_and_lost_records_lose_only_subagents() {
        let usage = json!({"input_tokens": 10, "output_tokens": 1});
        let record = |id| json!({"type": "token_usage_record", "payload": {"response_id": id, "usage": usage}});
        let finished =
            || Output::of(&[json!({"type": "turn.completed", "usage": usage})], Exit::Code(0));
        let output =
            finished().with_record(&[record("a")]).with_record(&[record("a"), record("b")]);
        assert_eq!(read(&output).usage.input_tokens, Some(20));
        assert_eq!(read(&finished()).usage.input_tokens, Some(10));
    }
}
