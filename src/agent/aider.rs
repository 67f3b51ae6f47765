//! Aider, for one message. It has no tools: the model answers with edits, which aider applies.

use std::collections::BTreeMap;

use serde_json::Value;

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::events::items;
use super::litellm::{self, Program, Saved};
use super::{calls, chat};
use crate::config::AgentSettings;
use crate::files;
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "aider",
    program: Some("aider"),
    install: "uv tool install --python 3.12 aider-chat",
    log_in: "Set the provider's key, such as OPENAI_API_KEY, or save it in ~/.aider.conf.yml",
    find_login: || litellm::find_login(&saved_variables()),
    locate,
};

const FLAGS: &str = "--yes-always --no-auto-commits --no-dirty-commits --no-gitignore \
                     --no-check-update --no-analytics --no-show-release-notes \
                     --no-show-model-warnings --no-detect-urls --no-pretty --no-fancy-input \
                     --no-stream";

struct Aider(Program);

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    Ok(Box::new(Aider(Program::locate(&AGENT, settings, own_env, &saved_variables())?)))
}

fn saved_variables() -> Saved {
    let Some(home) = std::env::home_dir() else { return Saved::new() };
    let mut saved =
        litellm::read_env_files([".aider/oauth-keys.env", ".env"].map(|file| home.join(file)));
    let file = home.join(".aider.conf.yml");
    let settings = files::read(&file).unwrap_or_default();
    let variables = variables_in(&String::from_utf8_lossy(&settings));
    saved.extend(variables.into_iter().map(|(name, value)| (name, (value, file.clone()))));
    saved
}

/// The keys and addresses in aider's settings, as the variables that it turns them into.
fn variables_in(settings: &str) -> Vec<(String, String)> {
    let settings: Value = serde_saphyr::from_str(settings).unwrap_or_default();
    let named = ["openai-api-key", "anthropic-api-key", "openai-api-base"].into_iter();
    let named = named.filter_map(|name| Some((name.to_owned(), settings[name].as_str()?)));
    let listed = |list: &str, ending: &'static str| {
        let entries = items(&settings[list]).iter().chain([&settings[list]]);
        let pairs = entries.filter_map(|entry| entry.as_str()?.split_once('='));
        pairs.map(move |(name, value)| (format!("{}{ending}", name.trim()), value))
    };
    let all = listed("set-env", "").chain(listed("api-key", "-api-key")).chain(named);
    all.map(|(name, value)| (name.to_uppercase().replace('-', "_"), value.trim().to_owned()))
        .collect()
}

impl Driver for Aider {
    fn memory_mb(&self) -> u64 {
        400
    }

    fn hosts(&self) -> Vec<String> {
        self.0.hosts.clone()
    }

    fn metering(&self) -> Metering {
        Metering::Cost
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let mut arguments: Vec<_> = FLAGS.split_whitespace().map(str::to_owned).collect();
        arguments.push(format!("--model={}", self.0.model));
        for history in ["chat-history", "input-history"] {
            arguments
                .push(format!("--{history}-file={}", setting.inside.tmp.join(history).display()));
        }
        arguments.extend(setting.is_question.then(|| "--chat-mode=ask".to_owned()));
        // It opens the links in an error.
        self.0.invocation(setting, arguments, &[("BROWSER", "true")])
    }

    fn read(&self, output: &Output) -> Turn {
        let turn = calls::read(output);
        Turn { message: turn.message.as_deref().map(chat::without_edits), ..turn }
    }

    fn whole_reply(&self, turn: &Turn) -> Option<String> {
        turn.trajectory.as_ref()?.final_message()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_and_addresses_are_taken_from_its_settings() {
        let variables = |settings| {
            let pairs = variables_in(settings).into_iter();
            pairs.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>()
        };
        assert_eq!(
            variables("read: MINE.md\nopenai-api-key: a\napi-key:\n  - gemini=b\n"),
            ["GEMINI_API_KEY=b", "OPENAI_API_KEY=a"]
        );
        assert_eq!(variables("api-key: openrouter=c"), ["OPENROUTER_API_KEY=c"]);
        assert_eq!(variables("- [broken"), [""; 0]);
    }
}
