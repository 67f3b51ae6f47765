//! Gemini CLI, run headless with `--output-format stream-json`.

mod reading;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::failure::Failure;
use super::provider::{self, Provider};
use super::user::{self, Variables};
use crate::config::AgentSettings;
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "gemini",
    program: Some("gemini"),
    install: "npm install -g @google/gemini-cli",
    log_in: "Start `gemini` once to log in, or set GEMINI_API_KEY",
    find_login,
    locate,
};

const API_KEY: &str = "GEMINI_API_KEY";
const BASE_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const USE_VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
const PROJECT: &[&str] =
    &["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION"];
/// Google's refresh tokens work any number of times, so a copy of this harms nothing.
const ACCOUNT: &str = "oauth_creds.json";
/// Where it encrypts a key that was typed into it, on a machine with no keyring.
const VAULT: &str = "gemini-credentials.json";

/// The ways to be let in, by the names that its settings give them.
const BY_KEY: &str = "gemini-api-key";
const BY_ACCOUNT: &str = "oauth-personal";
const BY_VERTEX: &str = "vertex-ai";

const SWITCHES: &[(&str, &str)] = &[
    // Its flag for this takes effect too late for the repository's own settings.
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    // It would start a second copy of itself, or a container, or wait for a browser.
    ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ("GEMINI_SANDBOX", "false"),
    ("NO_BROWSER", "true"),
];

struct Gemini {
    program: PathBuf,
    settings: AgentSettings,
    access: Access,
}

#[derive(Default)]
struct Access {
    method: &'static str,
    env: BTreeMap<String, String>,
    files: Vec<(PathBuf, String)>,
    hosts: Vec<String>,
}

fn folder() -> PathBuf {
    user::folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn variables() -> Variables {
    Variables::default().or_env_file(folder().join(".env")).or_env_file(user::home().join(".env"))
}

fn saved(name: &str) -> Option<(PathBuf, String)> {
    let text = user::file(&folder().join(name));
    (!text.trim().is_empty()).then(|| (PathBuf::from(".gemini").join(name), text))
}

fn find_login() -> Option<String> {
    let file = [ACCOUNT, VAULT].into_iter().find(|name| saved(name).is_some());
    variables()
        .place_of(&[API_KEY, USE_VERTEX])
        .or_else(|| Some(folder().join(file?).display().to_string()))
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let program = AGENT.find_program()?;
    let variables = variables();
    let get = |name: &str| own_env.get(name).cloned().or_else(|| variables.get(name));
    let gateway =
        settings.base_url.as_deref().map(provider::without_version).or_else(|| get(BASE_URL));
    let by_key = || {
        let key = get(API_KEY).or_else(|| get("GOOGLE_API_KEY"));
        let vault = saved(VAULT).filter(|_| key.is_none() && gateway.is_none());
        let key = key.or_else(|| gateway.as_ref().map(|_| provider::NO_KEY.to_owned()));
        let env = [(API_KEY, key.clone()), (BASE_URL, gateway.clone())];
        (key.is_some() || vault.is_some()).then(|| Access {
            method: BY_KEY,
            env: env
                .into_iter()
                .filter_map(|(name, value)| Some((name.to_owned(), value?)))
                .collect(),
            files: vault.into_iter().collect(),
            hosts: gateway
                .as_deref()
                .and_then(provider::host_of)
                .map_or_else(|| Provider::named("gemini").hosts(), |host| vec![host]),
        })
    };
    let by_account = || {
        Some(Access {
            method: BY_ACCOUNT,
            env: variables.only(PROJECT),
            files: vec![saved(ACCOUNT)?],
            hosts: ["cloudcode-pa", "oauth2", "www"]
                .map(|host| format!("{host}.googleapis.com"))
                .into(),
        })
    };
    let by_vertex = || Access {
        method: BY_VERTEX,
        env: variables.only(&[PROJECT, &["GOOGLE_API_KEY"]].concat()),
        files: user::google_cloud_login().into_iter().collect(),
        hosts: provider::vertex_hosts(get("GOOGLE_CLOUD_LOCATION").as_ref()),
    };
    let chosen =
        &user::settings(&folder().join("settings.json"))["security"]["auth"]["selectedType"];
    let access = if settings.base_url.is_some() || own_env.contains_key(API_KEY) {
        by_key()
    } else if chosen == BY_VERTEX || get(USE_VERTEX).as_deref() == Some("true") {
        Some(by_vertex())
    } else if chosen == BY_ACCOUNT {
        by_account().or_else(by_key)
    } else {
        by_key().or_else(by_account)
    };
    Ok(Box::new(Gemini {
        program,
        settings: settings.clone(),
        access: access.ok_or_else(|| AGENT.no_login())?,
    }))
}

impl Driver for Gemini {
    fn memory_mb(&self) -> u64 {
        700
    }

    fn hosts(&self) -> Vec<String> {
        self.access.hosts.clone()
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let mut settings = json!({
            "security": {"auth": {"selectedType": self.access.method}},
            "privacy": {"usageStatisticsEnabled": false},
            // Or a decorator in the brief, such as `@retry`, pastes in any file with a like name.
            "context": {"fileFiltering": {"enableRecursiveFileSearch": false}},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        });
        if !setting.is_online {
            settings["tools"] = json!({"exclude": ["google_web_search", "web_fetch"]});
        }
        let mut files = self.access.files.clone();
        files.push((".gemini/settings.json".into(), settings.to_string()));
        let mut env = self.access.env.clone();
        env.extend(SWITCHES.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));

        let model = self.settings.model.as_str();
        let bare = ["google/", "gemini/"].into_iter().find_map(|prefix| model.strip_prefix(prefix));
        let bare = bare.filter(|_| !env.contains_key(BASE_URL));
        let options =
            ["--output-format", "stream-json", "--yolo", "--model", bare.unwrap_or(model)];
        let arguments = options.into_iter().chain(self.settings.args.iter().map(String::as_str));
        Invocation {
            env,
            files,
            records: vec![".gemini/tmp".into()],
            ..Invocation::of(&self.program, arguments)
        }
    }

    fn read(&self, output: &Output) -> Turn {
        reading::read(output)
    }

    fn failure_in_log(&self, since_last_event: &str) -> Option<Failure> {
        reading::failed_attempt(since_last_event)
    }

    fn announces_tool_calls(&self) -> bool {
        true
    }
}
