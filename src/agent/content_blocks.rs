//! The `stream-json` events that Claude Code and Qwen Code share: messages made of content blocks.

use serde_json::Value;

use super::events::{items, prose, text};
use crate::record::{Speaker, Step, Trajectory, Usage};

/// `is_notice` picks out the messages that the program wrote in the model's name, and `usage` gives
/// what a message used.
pub fn trajectory(
    events: &[Value],
    is_notice: impl Fn(&Value) -> bool,
    usage: impl Fn(&Value) -> Usage,
) -> Trajectory {
    let mut root = Trajectory::default();
    for event in events {
        if event["subtype"] == "init" {
            text(&event["session_id"]).clone_into(&mut root.session_id);
            let version =
                event["claude_code_version"].as_str().or(event["qwen_code_version"].as_str());
            version.unwrap_or_default().clone_into(&mut root.agent.version);
            root.agent.model_name = event["model"].as_str().map(str::to_owned);
        }
        let trajectory = match event["parent_tool_use_id"].as_str() {
            Some(call) => root.subagent(call),
            None => &mut root,
        };
        let message = &event["message"];
        match text(&event["type"]) {
            "assistant" if is_notice(event) => {
                trajectory.add(Speaker::System, &prose(&message["content"]));
            }
            "assistant" => {
                let step = trajectory.reply();
                for block in items(&message["content"]) {
                    add_block(step, block);
                }
                step.meter(usage(message));
            }
            "user" => {
                for block in
                    items(&message["content"]).iter().filter(|block| block["type"] == "tool_result")
                {
                    trajectory.observe(text(&block["tool_use_id"]), &prose(&block["content"]));
                }
                let said = prose(&message["content"]);
                if !said.is_empty() {
                    trajectory.add(Speaker::User, &said);
                }
            }
            // Work in the background can wake it after a result, for a reply of its own.
            "result" if events.last() != Some(event) && !trajectory.steps.is_empty() => {
                trajectory.add(Speaker::System, "The turn ended.");
            }
            _ => {}
        }
    }
    root
}

fn add_block(step: &mut Step, block: &Value) {
    match text(&block["type"]) {
        "text" => step.say(text(&block["text"])),
        "thinking" => step.think(text(&block["thinking"])),
        "tool_use" | "server_tool_use" => {
            step.call(text(&block["id"]), text(&block["name"]), &block["input"]);
        }
        _ => {}
    }
}
