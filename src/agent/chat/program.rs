//! The copy of arena that runs in the sandbox: it asks, applies the reply, and prints the events.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{blocks, edits, prompt};
use crate::completion::{Failure, Reply, Request};
use crate::record::Ending;
use crate::workspace;

/// As the first argument, it makes arena the agent `chat`.
pub const CHAT_ARGUMENT: &str = "--ask-a-chat-model";
pub const KEY_VARIABLE: &str = "CHAT_API_KEY";

const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub struct Orders {
    pub request: Request,
    /// Patterns for the files to show. With none, all are shown.
    pub files: Vec<String>,
    pub most_bytes: u64,
    /// Then the brief is the whole prompt, and the reply is the whole message.
    pub is_question: bool,
}

/// Plays the agent `chat`, if a first argument asks that of this copy of arena.
pub fn play_part(first: &str, mut rest: impl Iterator<Item = OsString>) -> Option<io::Result<()>> {
    (first == CHAT_ARGUMENT).then(|| {
        let orders = serde_json::from_slice(rest.next().unwrap_or_default().as_encoded_bytes())?;
        chat(&orders, &io::read_to_string(io::stdin())?, Path::new("."))
    })
}

fn chat(orders: &Orders, brief: &str, root: &Path) -> io::Result<()> {
    let started = Instant::now();
    let emit = |kind: &str, mut event: Value| {
        event["event"] = kind.into();
        event["at"] = ((started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0).into();
        writeln!(io::stdout(), "{event}")
    };
    emit("start", json!({"version": env!("CARGO_PKG_VERSION")}))?;
    let shown = match prompt::files_to_show(root, &orders.files, orders.most_bytes) {
        Ok(shown) => shown,
        Err(reason) => return emit("end", json!({"ending": Ending::Harness, "reason": reason})),
    };
    let prompt = if orders.is_question { brief.to_owned() } else { prompt::write(brief, &shown) };
    // One message, since some chat templates have no place for a system's.
    let messages = json!([{"role": "user", "content": prompt}]);
    emit("request", json!({"messages": messages}))?;

    let mut next_sign = started;
    let mut progress = || {
        if Instant::now() >= next_sign {
            next_sign = Instant::now() + BETWEEN_SIGNS_OF_LIFE;
            // If the output is closed, the reply's own event fails too.
            let _ = emit("writing", json!({}));
        }
    };
    let key = std::env::var(KEY_VARIABLE).ok();
    let reply = orders.request.send(key.as_deref(), &messages, None, &mut progress);
    let reply = match reply.and_then(|reply| expect_whole_prompt_read(reply, prompt.len())) {
        Ok(reply) => reply,
        Err(Failure { status, message, retry_after }) => {
            return emit(
                "failure",
                json!({"status": status, "message": message, "retry_after": retry_after}),
            );
        }
    };
    let Reply { text, reasoning, usage, .. } = &reply;
    emit(
        "reply",
        json!({"text": text, "reasoning": reasoning, "usage": usage, "is_cut_off": reply.is_cut_off()}),
    )?;

    if orders.is_question {
        let mut end = json!({"ending": Ending::Finished});
        if reply.is_cut_off() {
            end["ending"] = json!(Ending::ContextLength);
            end["reason"] = "its reply was cut off at the limit on tokens".into();
        }
        return emit("end", end);
    }
    let mut end = json!({"ending": Ending::Finished, "message": blocks::without_edits(text)});
    if !reply.is_cut_off() {
        match edits::read(text, root, &shown) {
            Ok(changes) => workspace::lay(root, &changes).map_err(io::Error::other)?,
            Err(problem) => {
                end["ending"] = json!(Ending::Crashed);
                end["reason"] = format!("its reply cannot be applied: {problem}").into();
            }
        }
    }
    emit("end", end)
}

/// Ollama cuts a prompt down to its context, a power of two, and answers as if nothing were amiss.
fn expect_whole_prompt_read(reply: Reply, prompt_bytes: usize) -> Result<Reply, Failure> {
    /// Twice what code takes.
    const MOST_BYTES_A_TOKEN: u64 = 8;
    let tokens = reply.usage["prompt_tokens"].as_u64().unwrap_or(0);
    let is_a_context = (11..20).any(|power| tokens.abs_diff(1 << power) <= 8);
    if is_a_context && prompt_bytes as u64 > tokens * MOST_BYTES_A_TOKEN {
        let message = format!(
            "the server read only {tokens} tokens of a prompt of {prompt_bytes} bytes. Raise its \
             context length, or show fewer files"
        );
        return Err(Failure { message, ..Failure::default() });
    }
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_that_was_cut_in_silence_is_a_failure() {
        let is_whole = |tokens: u64, bytes| {
            let reply = Reply { usage: json!({"prompt_tokens": tokens}), ..Reply::default() };
            expect_whole_prompt_read(reply, bytes).is_ok()
        };
        assert!(!is_whole(4096, 100_000));
        assert!(is_whole(4096, 16_000) && is_whole(1000, 100_000));
    }
}
