//! One reply from an OpenAI-compatible API, with no tools.
//!
//! A copy of arena makes the request from inside the sandbox, so that it is confined, timed and
//! recorded like any other agent.

mod blocks;
mod edits;
mod program;
mod prompt;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub use blocks::without_edits;
pub use program::play_part;

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::provider::{self, Provider};
use super::{calls, user_variable};
use crate::completion::Request;
use crate::config::{AgentSettings, Globs};
use crate::record::Turn;
use crate::sandbox;
use program::{CHAT_ARGUMENT, KEY_VARIABLE, Orders};

pub const AGENT: BuiltIn = BuiltIn {
    name: "chat",
    program: None,
    install: "",
    log_in: "Set the provider's key, such as OPENROUTER_API_KEY, or name its variable in `pass_env`",
    find_login: provider::any_key,
    locate,
};

/// Some 100,000 tokens.
const MOST_BYTES: u64 = 400_000;
/// Prefixes that name a service, and are never the start of a model's own name.
const SERVICES: &[&str] = &["openrouter", "ollama", "ollama_chat", "lmstudio", "lm_studio"];

struct Chat {
    orders: Orders,
    key: Option<String>,
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let mut fields = read_arguments(&settings.args)?;
    let most_bytes = fields.remove("max_bytes").map_or(Some(MOST_BYTES), |it| it.as_u64());
    let most_bytes = most_bytes.ok_or("`max_bytes` in `args` must be a whole number.")?;
    let files = fields.remove("files").map(|files| {
        let patterns =
            files.as_str().ok_or("`files` in `args` must be patterns with commas between.")?;
        let patterns: Vec<_> = patterns.split(',').map(str::to_owned).collect();
        Globs::from_flag(&patterns)
            .map_err(|_| "`files` in `args` has a pattern that cannot be read.")?;
        Ok::<_, &str>(patterns)
    });
    let (request, key) = endpoint(settings, own_env)?;
    let orders = Orders {
        request: Request { fields, ..request },
        files: files.transpose()?.unwrap_or_default(),
        most_bytes,
        is_question: false,
    };
    Ok(Box::new(Chat { orders, key: only_key_in(own_env).or(key) }))
}

/// Where a model is, and the key for it.
fn endpoint(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<(Request, Option<String>), String> {
    let variable = |name: &str| own_env.get(name).cloned().or_else(|| user_variable(name));
    let key_of = |provider: &Provider| key_of(provider, own_env);
    let request = |base_url: &str, model: &str| Request {
        base_url: base_url.to_owned(),
        model: model.to_owned(),
        fields: Map::new(),
    };
    let written = settings.model.as_str();
    let (prefix, model) = written.split_once('/').unwrap_or(("", written));
    let provider = Provider::named(prefix);

    if let Some(base_url) = &settings.base_url {
        let is_service = SERVICES.contains(&prefix);
        let usual = key_of(&if is_service { provider } else { Provider::named("openai") });
        let model = if is_service { model } else { written };
        return Ok((request(base_url, model), key_for(base_url, own_env, usual)));
    }
    let gateway = variable("OPENAI_BASE_URL").or_else(|| variable("OPENAI_API_BASE"));
    if let Some(base_url) = gateway.filter(|_| ["", "openai"].contains(&prefix)) {
        let key = key_for(&base_url, own_env, key_of(&Provider::named("openai")));
        return Ok((request(&base_url, model), key));
    }
    let api = provider.api().ok_or(format!(
        "cannot tell where `{written}` is. Begin it with its provider, as in `openrouter/{written}` \
         or `ollama/{written}`, or set `base_url`."
    ))?;
    match only_key_in(own_env).or_else(|| key_of(&provider)) {
        None if provider.needs_key() => {
            Err(format!("no key was found for `{written}`. Set {}.", provider.key_variables()[0]))
        }
        key => Ok((request(api, model), key)),
    }
}

/// The key for an OpenAI-compatible server: that of the provider at this address, or else the
/// `usual` one. So a gateway gets `OPENAI_API_KEY`, and another provider never does.
pub fn key_for(
    base_url: &str,
    own_env: &BTreeMap<String, String>,
    usual: Option<String>,
) -> Option<String> {
    match serving(base_url).filter(|provider| provider.name != "openai") {
        Some(provider) => key_of(&provider, own_env),
        None => usual,
    }
}

/// The provider whose API is at this address.
fn serving(url: &str) -> Option<Provider> {
    const NAMED_OTHERWISE: [&str; 6] =
        ["gemini", "xai", "together_ai", "fireworks_ai", "zai", "dashscope"];
    let host = provider::host_of(url)?;
    let mut providers = host.split('.').chain(NAMED_OTHERWISE).map(Provider::named);
    providers.find(|provider| provider.api().and_then(provider::host_of).as_ref() == Some(&host))
}

fn key_of(provider: &Provider, own_env: &BTreeMap<String, String>) -> Option<String> {
    let name = provider.key_variable(own_env)?;
    own_env.get(&name).cloned().or_else(|| user_variable(&name))
}

/// With no tools, a contestant's one key can only be meant for its API, whatever its name.
fn only_key_in(own_env: &BTreeMap<String, String>) -> Option<String> {
    let mut keys =
        own_env.iter().filter(|(name, _)| name.ends_with("KEY") || name.ends_with("TOKEN"));
    keys.next().filter(|_| keys.next().is_none()).map(|(_, key)| key.clone())
}

/// Reads `name=value` and `--name value`. A value is JSON, or else a string.
fn read_arguments(arguments: &[String]) -> Result<Map<String, Value>, String> {
    let mut fields = Map::new();
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let flag_and_value = || Some((argument.strip_prefix("--")?, arguments.next()?));
        let (name, value) = argument.split_once('=').or_else(flag_and_value).ok_or(format!(
            "`args` has `{argument}`. For `chat`, write fields of the request, such as `temperature=0.2`."
        ))?;
        let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
        fields.insert(name.trim_start_matches('-').replace('-', "_"), value);
    }
    Ok(fields)
}

impl Driver for Chat {
    fn memory_mb(&self) -> u64 {
        30
    }

    fn hosts(&self) -> Vec<String> {
        provider::host_of(&self.orders.request.base_url).into_iter().collect()
    }

    fn metering(&self) -> Metering {
        Metering::Cost
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let mut orders = Orders { is_question: setting.is_question, ..self.orders.clone() };
        if orders.files.is_empty() {
            orders.files = setting.scope.to_vec();
        }
        let orders = serde_json::to_string(&orders).expect("its keys are all strings");
        let arena = sandbox::own_program();
        Invocation {
            arguments: vec![arena.to_string_lossy().into_owned(), CHAT_ARGUMENT.to_owned(), orders],
            env: self.key.iter().map(|key| (KEY_VARIABLE.to_owned(), key.clone())).collect(),
            shown: vec![arena.to_owned()],
            ..Invocation::default()
        }
    }

    fn read(&self, output: &Output) -> Turn {
        calls::read(output)
    }
}
