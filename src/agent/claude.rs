//! Claude Code, run headless as `claude --print`.

mod reading;

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::login::{Layout, Login};
use super::provider::{self, Provider};
use super::user::{self, Variables};
use crate::config::AgentSettings;
use crate::patch::FileEdit;
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "claude",
    program: Some("claude"),
    install: "npm install -g @anthropic-ai/claude-code",
    log_in: "Log in with `claude auth login`, or set ANTHROPIC_API_KEY",
    find_login,
    locate,
};

const API_KEY: &str = "ANTHROPIC_API_KEY";
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const BEDROCK: &str = "CLAUDE_CODE_USE_BEDROCK";
const VERTEX: &str = "CLAUDE_CODE_USE_VERTEX";
/// Each is a way to be let in.
const LOGINS: &[&str] =
    &[API_KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", BEDROCK, VERTEX];
/// These say where a login is good, and what the models are called there.
const ROUTING: &[&str] = &[
    BASE_URL,
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "CLOUD_ML_REGION",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
];
const SWITCHES: &[(&str, &str)] = &[
    // Without this it will not skip its permission prompts for root.
    ("IS_SANDBOX", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    // The connectors of the user's account are as personal as their plug-ins.
    ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
];

struct Claude {
    program: PathBuf,
    settings: AgentSettings,
    env: BTreeMap<String, String>,
    files: Vec<(PathBuf, String)>,
    login: Option<Login>,
    hosts: Vec<String>,
}

fn folder() -> PathBuf {
    user::folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn variables() -> Variables {
    Variables::default().or_settings(folder().join("settings.json"))
}

fn subscription() -> Option<Login> {
    let layout = Layout {
        entry: "claudeAiOauth".to_owned(),
        beside: &[],
        access: "accessToken",
        refresh: "refreshToken",
        expiry: Some("expiresAt"),
    };
    Login::find(folder().join(".credentials.json"), ".claude/.credentials.json", layout)
}

/// The key that a login to the Console leaves, and the file that holds it.
fn console_key() -> Option<(String, PathBuf)> {
    let file = user::folder("CLAUDE_CONFIG_DIR", "").join(".claude.json");
    Some((user::settings(&file)["primaryApiKey"].as_str()?.to_owned(), file))
}

fn find_login() -> Option<String> {
    let file = || subscription().map(|login| login.file).or_else(|| Some(console_key()?.1));
    variables().place_of(LOGINS).or_else(|| Some(file()?.display().to_string()))
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let program = AGENT.find_program()?;
    let has_login =
        |env: &BTreeMap<String, String>| LOGINS.iter().any(|name| env.contains_key(*name));
    // A contestant with a login of its own gets none of the user's.
    let mut env = if has_login(own_env) {
        BTreeMap::new()
    } else {
        variables().only(&[LOGINS, ROUTING].concat())
    };
    env.extend(own_env.clone());
    let is_on = |value: &str| !["", "0", "false"].contains(&value);
    env.retain(|name, value| {
        ![BEDROCK, VERTEX].contains(&name.as_str()) || is_on(value) && settings.base_url.is_none()
    });
    env.extend(
        settings.base_url.iter().map(|url| (BASE_URL.to_owned(), provider::without_version(url))),
    );

    let login = if has_login(&env) { None } else { subscription() };
    if !has_login(&env) && login.is_none() {
        let placeholder = || env.contains_key(BASE_URL).then(|| provider::NO_KEY.to_owned());
        let key = console_key()
            .map(|(key, _)| key)
            .or_else(placeholder)
            .ok_or_else(|| AGENT.no_login())?;
        env.insert(API_KEY.to_owned(), key);
    }
    let mut hosts = env
        .get(BASE_URL)
        .and_then(|url| provider::host_of(url))
        .map_or_else(|| Provider::named("anthropic").hosts(), |host| vec![host]);
    let mut files = Vec::new();
    if env.contains_key(BEDROCK) {
        hosts = Provider::named("bedrock").hosts();
        env.extend(Provider::named("bedrock").env());
    } else if env.contains_key(VERTEX) {
        hosts = provider::vertex_hosts(env.get("CLOUD_ML_REGION"));
        files.extend(user::google_cloud_login());
    }
    env.extend(SWITCHES.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
    Ok(Box::new(Claude { program, settings: settings.clone(), env, files, login, hosts }))
}

impl Driver for Claude {
    fn memory_mb(&self) -> u64 {
        400
    }

    fn hosts(&self) -> Vec<String> {
        let renewal =
            self.login.iter().flat_map(|_| ["platform.claude.com", "console.anthropic.com"]);
        self.hosts.iter().cloned().chain(renewal.map(str::to_owned)).collect()
    }

    fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    fn metering(&self) -> Metering {
        Metering::Itself
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let model = self.settings.model.as_str();
        // A gateway may want the prefix.
        let bare = model.strip_prefix("anthropic/").filter(|_| !self.env.contains_key(BASE_URL));
        let options = [
            "--print",
            "--output-format",
            "stream-json",
            "--verbose",
            "--dangerously-skip-permissions",
        ];
        let mut invocation = Invocation::of(
            &self.program,
            options.into_iter().chain(["--model", bare.unwrap_or(model)]),
        );
        // It guesses the price of a model that it does not know, so the lineup's is held from outside.
        if let Some(budget_usd) = setting.budget_usd.filter(|_| setting.price.is_none()) {
            invocation.arguments.push(format!("--max-budget-usd={budget_usd}"));
        }
        if !setting.is_online {
            invocation.arguments.push("--disallowedTools=WebSearch".to_owned());
        }
        invocation.arguments.extend(self.settings.args.clone());
        Invocation {
            env: self.env.clone(),
            files: self.files.clone(),
            records: vec![".claude/projects".into()],
            ..invocation
        }
    }

    fn read(&self, output: &Output) -> Turn {
        reading::read(output)
    }

    fn announces_tool_calls(&self) -> bool {
        true
    }

    fn is_dropping(&self, edit: &FileEdit) -> bool {
        let own =
            ["worktrees", "settings.local.json", "scheduled_tasks.json", "scheduled_tasks.lock"];
        edit.before.is_none()
            && own.iter().any(|name| edit.path.starts_with(format!(".claude/{name}")))
    }
}
