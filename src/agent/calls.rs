//! A transcript of calls to a model, as arena's own code writes it for aider, mini and chat.
//!
//! Each line is an object with an `event`, and `at`, the seconds since the start:
//!
//! - `start`: the program's `version`.
//! - `request`: the `messages` that are new since the last reply.
//! - `writing`: the reply has begun to arrive, or is still arriving.
//! - `reply`: its `text`, `reasoning`, `tool_calls`, `usage` and `cost`, and `is_cut_off`.
//! - `failure`: the `status`, `message` and `retry_after` of a request that failed.
//! - `end`: the program's own `ending` and `reason`, and maybe its final `message`.
//!
//! A call that is `aside` from the work, such as for a summary, counts only for its usage.

use serde_json::Value;

use super::driver::Output;
use super::events::{self, Counts, items, text};
use super::failure::{Failure, cut_short};
use crate::record::{Ending, Speaker, Trajectory, Turn, Usage};
use crate::sandbox::Exit;

const COUNTS: Counts = Counts {
    input: &["/prompt_tokens"],
    cached: &["/prompt_tokens_details/cached_tokens"],
    output: &["/completion_tokens"],
};

pub fn read(output: &Output) -> Turn {
    let all = events::parse(&output.stdout);
    let events: Vec<&Value> = all.iter().filter(|event| event["aside"] != true).collect();
    let last = |kinds: &[&str]| {
        events.iter().copied().rfind(|event| kinds.contains(&text(&event["event"])))
    };
    let (answer, end) = (last(&["writing", "reply", "failure"]), last(&["end"]));
    let model_replied =
        last(&["reply"]).is_some() || answer.is_some_and(|it| it["event"] == "writing");
    let own_ending = end.and_then(|end| serde_json::from_value(end["ending"].clone()).ok());

    let turn = match (answer, own_ending, output.exit) {
        (Some(failure), ..) if failure["event"] == "failure" => failed(failure, output.exit),
        (Some(reply), Some(Ending::Finished), _) if reply["is_cut_off"] == true => {
            let reason = "its reply reached the limit on tokens, and none of it was applied";
            Turn::ended(Ending::ContextLength, Some(reason.to_owned()))
        }
        (.., Exit::TimedOut(limit))
            if is_stalled(last(&["request", "writing", "reply"]), limit.as_secs_f64()) =>
        {
            let reason =
                format!("it {}, after the provider was silent for most of that time", output.exit);
            Turn::ended(Ending::Provider, Some(reason))
        }
        (_, Some(ending), _) if model_replied || ending == Ending::Harness => {
            Turn::ended(ending, end.and_then(|end| end["reason"].as_str()).map(str::to_owned))
        }
        _ => cut_short(output, last(&["request"]).is_some(), model_replied),
    };
    let trajectory = trajectory(&events);
    let own_message = end.and_then(|end| end["message"].as_str()).map(str::to_owned);
    Turn {
        model_replied,
        message: own_message.or_else(|| trajectory.final_message()),
        usage: all.iter().filter(|event| event["event"] == "reply").map(usage).sum(),
        trajectory: Some(trajectory),
        ..turn
    }
}

fn failed(event: &Value, exit: Exit) -> Turn {
    let message = text(&event["message"]);
    let failure = Failure::new(event["status"].as_u64(), message);
    let turn = failure.with_retry_after(event["retry_after"].as_str()).turn(exit);
    // LiteLLM words its own complaints as if a provider had made them.
    let is_mistake = ["LLM Provider NOT provided", "UnsupportedParamsError"];
    if is_mistake.iter().any(|words| message.contains(words)) {
        return Turn { ending: Ending::Harness, ..turn };
    }
    turn
}

/// Any agent is mostly waiting for its model, so only one long wait is the provider's doing.
fn is_stalled(last_sign_of_life: Option<&Value>, time_limit: f64) -> bool {
    let waiting = last_sign_of_life.filter(|event| event["event"] != "reply");
    waiting.and_then(|event| event["at"].as_f64()).is_some_and(|since| since < time_limit / 2.0)
}

fn usage(reply: &Value) -> Usage {
    let report = &reply["usage"];
    let mut usage = COUNTS.read(report);
    usage.cached_tokens = usage.cached_tokens.or(report["prompt_cache_hit_tokens"].as_u64());
    // Some providers leave reasoning out of the completion, and count it only in the total.
    let beyond_input = report["total_tokens"].as_u64().zip(usage.input_tokens);
    let beyond_input = beyond_input.and_then(|(total, input)| total.checked_sub(input));
    usage.output_tokens = usage.output_tokens.max(beyond_input);
    // With the user's own key at OpenRouter, `cost` is only its fee.
    let upstream = report["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| report["is_byok"] == true).unwrap_or(0.0);
    usage.cost_usd = report["cost"].as_f64().map(|cost| cost + upstream).or(reply["cost"].as_f64());
    usage
}

fn trajectory(events: &[&Value]) -> Trajectory {
    let mut trajectory = Trajectory::default();
    for event in events {
        match text(&event["event"]) {
            "start" => text(&event["version"]).clone_into(&mut trajectory.agent.version),
            "request" => {
                for message in items(&event["messages"]) {
                    let content = text(&message["content"]);
                    match text(&message["role"]) {
                        "tool" => trajectory.observe(text(&message["tool_call_id"]), content),
                        "user" => _ = trajectory.add(Speaker::User, content),
                        _ => _ = trajectory.add(Speaker::System, content),
                    }
                }
            }
            "reply" => {
                let (reasoning, said) = crate::completion::split_reasoning(text(&event["text"]));
                let step = trajectory.add(Speaker::Agent, said);
                step.think(text(&event["reasoning"]));
                step.think(reasoning);
                step.meter(usage(event));
                for call in items(&event["tool_calls"]) {
                    let written = &call["arguments"];
                    let arguments = serde_json::from_str(text(written)).unwrap_or(written.clone());
                    step.call(text(&call["id"]), text(&call["name"]), &arguments);
                }
            }
            _ => {}
        }
    }
    trajectory
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    const DEADLINE: Exit = Exit::TimedOut(Duration::from_secs(100));

    fn turn(events: &[&Value], exit: Exit) -> Turn {
        let lines: Vec<_> = events.iter().map(ToString::to_string).collect();
        let stdout = lines.join("\n") + "\n{\"event\": \"new\"}\n{\"event\": \"rep";
        read(&Output { exit, stdout, stderr: String::new(), records: [].into() })
    }

    #[test]
    fn the_last_answer_decides_whatever_the_exit_code() {
        let at = |event: &str, at: u32| json!({"event": event, "at": at});
        let failure = |status: u32, message: &str| json!({"event": "failure", "status": status, "message": message});
        let (ask, reply) = (&at("request", 1), &json!({"event": "reply", "text": "Done."}));
        let cut_off = &json!({"event": "reply", "is_cut_off": true});
        let end = &json!({"event": "end", "ending": "finished"});
        let spent = &json!({"event": "end", "ending": "budget"});
        let aside = &json!({"event": "failure", "status": 500, "aside": true});
        let (limited, done) = (&failure(429, "Slow down"), Exit::Code(0));
        let cases: [(&[&Value], Exit, Ending, bool); 15] = [
            (&[ask, limited, ask, limited, end], done, Ending::RateLimit, false),
            (&[ask, reply, ask, &failure(500, "Oops"), end], done, Ending::Provider, false),
            (&[ask, limited, &at("request", 99)], DEADLINE, Ending::RateLimit, false),
            (&[ask, &failure(400, "LLM Provider NOT provided"), end], done, Ending::Harness, false),
            (&[ask, limited, ask, reply, aside, end], done, Ending::Finished, true),
            (
                &[ask, reply, ask, &failure(400, "maximum context length")],
                done,
                Ending::ContextLength,
                true,
            ),
            (&[ask, cut_off, end], done, Ending::ContextLength, true),
            (&[ask, cut_off, ask, reply, end], done, Ending::Finished, true),
            (&[ask, reply, spent], done, Ending::Budget, true),
            (&[ask, reply, &at("request", 90)], DEADLINE, Ending::Timeout, true),
            (&[ask, reply, &at("request", 10)], DEADLINE, Ending::Provider, false),
            (&[ask, &at("writing", 95)], DEADLINE, Ending::Timeout, true),
            (&[ask, &at("writing", 5)], DEADLINE, Ending::Provider, false),
            (&[ask, reply], Exit::Code(1), Ending::Crashed, true),
            (&[end], done, Ending::Harness, false),
        ];
        for (events, exit, ending, is_own) in cases {
            let turn = turn(events, exit);
            assert_eq!((turn.ending, turn.ending_is_own()), (ending, is_own), "{events:?}");
        }
    }

    #[test]
    fn each_providers_usage_comes_to_one_convention() {
        let used = |report: Value| {
            let Usage { input_tokens, cached_tokens, output_tokens, cost_usd } =
                usage(&json!({"usage": report}));
            json!([input_tokens, cached_tokens, output_tokens, cost_usd])
        };
        assert_eq!(used(json!(null)), json!([null, null, null, null]));
        assert_eq!(
            used(
                json!({"prompt_tokens": 9, "prompt_cache_hit_tokens": 4, "completion_tokens": 2, "total_tokens": 14, "cost": 0})
            ),
            json!([9, 4, 5, 0.0])
        );
        let own_key =
            json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 5}});
        assert_eq!(used(own_key)[3], 5.25);
    }
}
