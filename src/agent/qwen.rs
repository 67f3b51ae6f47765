//! Qwen Code, run headless with `--output-format stream-json`.

mod reading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::events::{items, text};
use super::provider::{self, Provider};
use super::user::{self, Variables};
use crate::config::AgentSettings;
use crate::patch::{Content, FileEdit};
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "qwen",
    program: Some("qwen"),
    install: "npm install -g @qwen-code/qwen-code",
    log_in: "Add the model with `/auth` in `qwen`, or set DASHSCOPE_API_KEY, or OPENAI_API_KEY with a `base_url`",
    find_login,
    locate,
};

const API_KEY: &str = "OPENAI_API_KEY";
const BASE_URL: &str = "OPENAI_BASE_URL";

struct Qwen {
    program: PathBuf,
    args: Vec<String>,
    route: Route,
}

/// How the model is reached.
struct Route {
    model: String,
    protocol: String,
    /// The user's own entry for the model.
    entry: Option<Value>,
    url: Option<String>,
    env: BTreeMap<String, String>,
}

fn settings_file() -> PathBuf {
    user::folder("QWEN_HOME", ".qwen").join("settings.json")
}

fn variables() -> Variables {
    Variables::default()
        .or_env_file(settings_file().with_file_name(".env"))
        .or_settings(settings_file())
}

/// The models in the user's settings, each with its protocol.
fn entries() -> Vec<(String, Value)> {
    let settings = user::settings(&settings_file());
    let groups = settings["modelProviders"].as_object().into_iter().flatten();
    let with_protocol = |(name, group): (&String, &Value)| {
        let protocol = group["protocol"].as_str().unwrap_or(name).to_owned();
        let models = items(group.get("models").unwrap_or(group)).to_vec();
        models.into_iter().map(move |entry| (protocol.clone(), entry))
    };
    groups.flat_map(with_protocol).collect()
}

fn find_login() -> Option<String> {
    let entries = entries();
    let named = entries.iter().filter_map(|(_, entry)| entry["envKey"].as_str());
    let has_key = user::settings(&settings_file())["security"]["auth"]["apiKey"].is_string();
    let place =
        variables().place_of(&named.chain(["DASHSCOPE_API_KEY", API_KEY]).collect::<Vec<_>>());
    place.or_else(|| has_key.then(|| settings_file().display().to_string()))
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let program = AGENT.find_program()?;
    let route = route(settings, own_env).ok_or_else(|| AGENT.no_login())?;
    Ok(Box::new(Qwen { program, args: settings.args.clone(), route }))
}

/// A key goes only to the address that it was set with.
fn route(settings: &AgentSettings, own_env: &BTreeMap<String, String>) -> Option<Route> {
    let (variables, saved) = (variables(), &user::settings(&settings_file())["security"]["auth"]);
    let get = |name: &str| own_env.get(name).cloned().or_else(|| variables.get(name));
    let saved = |name: &str| saved[name].as_str().map(str::to_owned);
    let to = |model: &str, url: String, key: String| Route {
        model: model.to_owned(),
        protocol: "openai".to_owned(),
        entry: None,
        env: [(API_KEY.to_owned(), key), (BASE_URL.to_owned(), url.clone())].into(),
        url: Some(url),
    };
    let model = settings.model.as_str();
    let own_url = settings.base_url.clone().or_else(|| own_env.get(BASE_URL).cloned());

    let listed = entries().into_iter().filter(|(_, entry)| entry["id"] == model).find_map(
        |(protocol, mut entry)| {
            let name = entry["envKey"]
                .as_str()
                .map_or_else(|| format!("{}_API_KEY", protocol.to_uppercase()), str::to_owned);
            let env = [(API_KEY.to_owned(), get(&name)?)].into();
            entry["envKey"] = API_KEY.into();
            if let Some(url) = &own_url {
                entry["baseUrl"] = url.as_str().into();
            }
            let url = Some(text(&entry["baseUrl"]).to_owned());
            Some(Route { model: model.to_owned(), protocol, entry: Some(entry), url, env })
        },
    );
    if listed.is_some() {
        return listed;
    }
    if let Some(url) = own_url {
        let key = get(API_KEY).or_else(|| get("DASHSCOPE_API_KEY")).or_else(|| saved("apiKey"));
        return Some(to(model, url, key.unwrap_or_else(|| provider::NO_KEY.to_owned())));
    }
    let at_provider = |name: &str, model: &str| {
        let provider = Provider::named(name);
        let key = provider.key_variables().iter().find_map(|name| get(name));
        let key = key.or_else(|| (!provider.needs_key()).then(|| provider::NO_KEY.to_owned()));
        Some(to(model, provider.api()?.to_owned(), key?))
    };
    (get(BASE_URL).zip(get(API_KEY)).or_else(|| saved("baseUrl").zip(saved("apiKey"))))
        .map(|(url, key)| to(model, url, key))
        .or_else(|| match model.split_once('/') {
            Some((provider, model)) => at_provider(provider, model),
            None => at_provider("dashscope", model),
        })
}

/// Qwen changes the spaces around every `@` in a message, but not in the prompt of a command.
fn as_own_command(brief: &str) -> Option<String> {
    let is_expanded = ["{{args}}", "!{", "@{"].iter().any(|mark| brief.contains(mark));
    (brief.contains('@') && !is_expanded).then(|| format!("prompt = {}\n", toml_edit::value(brief)))
}

impl Driver for Qwen {
    fn memory_mb(&self) -> u64 {
        700
    }

    fn hosts(&self) -> Vec<String> {
        let host = self.route.url.as_deref().and_then(provider::host_of);
        host.map_or_else(|| Provider::named(&self.route.protocol).hosts(), |host| vec![host])
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let Route { model, protocol, entry, env, .. } = &self.route;
        let mut settings = json!({
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false},
            // These cost requests, and write into the repository for a next time that never comes.
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        });
        if let Some(entry) = entry {
            settings["modelProviders"] = json!({protocol: [entry]});
        }
        if !setting.is_online {
            settings["permissions"] = json!({"deny": ["web_search"]});
        }
        let switches = [
            ("QWEN_CODE_NO_RELAUNCH", "true"),
            ("QWEN_SANDBOX", "false"),
            ("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1"),
            ("QWEN_DISABLE_AUTO_TITLE", "1"),
        ];
        let mut env = env.clone();
        env.extend(switches.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let formats = ["--input-format", "stream-json", "--output-format", "stream-json"];
        let options =
            formats.into_iter().chain(["--yolo", "--auth-type", protocol, "--model", model]);
        let mut files = vec![(".qwen/settings.json".into(), settings.to_string())];
        let command = as_own_command(setting.brief);
        let content = if command.is_some() { "/arena-brief" } else { setting.brief };
        files.extend(command.map(|text| (".qwen/commands/arena-brief.toml".into(), text)));
        // It adds blank lines to a brief in plain text.
        let message = json!({"type": "user", "message": {"role": "user", "content": content}});
        Invocation {
            env,
            input: Some(format!("{message}\n")),
            files,
            records: vec![".qwen/projects".into()],
            ..Invocation::of(&self.program, options.chain(self.args.iter().map(String::as_str)))
        }
    }

    fn read(&self, output: &Output) -> Turn {
        reading::read(output)
    }

    fn announces_tool_calls(&self) -> bool {
        true
    }

    fn is_dropping(&self, edit: &FileEdit) -> bool {
        let own = ["tmp", "worktrees", "settings.json.orig"];
        match (&edit.before, &edit.after) {
            (None, _) => own.iter().any(|name| edit.path.starts_with(format!(".qwen/{name}"))),
            (Some(before), Some(after)) => {
                edit.path == Path::new(".qwen/settings.json")
                    && without_version(before)
                        .is_some_and(|before| Some(before) == without_version(after))
            }
            (_, None) => false,
        }
    }
}

/// It adds a `$version` key to every settings file that it reads.
fn without_version(settings: &Content) -> Option<Value> {
    let mut settings = user::parse_settings(&String::from_utf8_lossy(&settings.bytes));
    settings.as_object_mut()?.remove("$version");
    Some(settings)
}
