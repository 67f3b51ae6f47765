//! Codex, run headless as `codex exec --json`.

mod reading;

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Item, table, value};

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::login::{Layout, Login};
use super::provider::{self, Provider};
use super::user::{self, Variables};
use super::user_variable;
use crate::config::AgentSettings;
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "codex",
    program: Some("codex"),
    install: "npm install -g @openai/codex",
    log_in: "Log in with `codex login`, or set OPENAI_API_KEY",
    find_login,
    locate,
};

const OWN_KEY: &str = "CODEX_API_KEY";
const KEYS: &[&str] = &[OWN_KEY, "OPENAI_API_KEY"];
/// The name of the provider at a `base_url`.
const GATEWAY: &str = "gateway";
const CONFIG: &str = r#"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
# A login shell sets the PATH anew, and loses the task's tools.
allow_login_shell = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
# These come with the user's account.
plugins = false
apps = false
# It would wait until the deadline for a host that is down.
unbounded_connection_retries = false
"#;

struct Codex {
    program: PathBuf,
    settings: AgentSettings,
    config: DocumentMut,
    env: BTreeMap<String, String>,
    login: Option<Login>,
    hosts: Vec<String>,
}

fn folder() -> PathBuf {
    user::folder("CODEX_HOME", ".codex")
}

fn subscription() -> Option<Login> {
    let layout = Layout {
        entry: "tokens".to_owned(),
        beside: &["auth_mode", "last_refresh"],
        access: "access_token",
        refresh: "refresh_token",
        expiry: None,
    };
    Login::find(folder().join("auth.json"), ".codex/auth.json", layout)
}

/// The key that `codex login` saved, unless a subscription was chosen over it.
fn saved_key() -> Option<String> {
    let saved = user::settings(&folder().join("auth.json"));
    let key = saved["OPENAI_API_KEY"]
        .as_str()
        .filter(|key| !key.is_empty() && saved["auth_mode"] != "chatgpt");
    key.map(str::to_owned)
}

/// The provider that the user's configuration defines and chooses, with its name.
fn own_provider() -> Option<(String, Item)> {
    let config: DocumentMut = user::file(&folder().join("config.toml")).parse().ok()?;
    let name = config.get("model_provider")?.as_str()?;
    let definition =
        config.get("model_providers")?.get(name).filter(|item| item.is_table_like())?;
    Some((name.to_owned(), definition.clone()))
}

fn find_login() -> Option<String> {
    let is_saved = saved_key().is_some() || subscription().is_some();
    let file = own_provider().map(|_| "config.toml").or(is_saved.then_some("auth.json"));
    file.map(|file| folder().join(file).display().to_string())
        .or_else(|| Variables::default().place_of(KEYS))
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let program = AGENT.find_program()?;
    let own_key = KEYS.iter().find_map(|name| own_env.get(*name).cloned());
    let saved_provider =
        own_provider().filter(|_| settings.base_url.is_none() && own_key.is_none());
    let gateway = settings.base_url.clone().or_else(|| {
        let users = || {
            user_variable("OPENAI_BASE_URL")
                .filter(|_| own_key.is_none() && subscription().is_none())
        };
        own_env.get("OPENAI_BASE_URL").cloned().or_else(users)
    });
    // As in Codex itself, a saved login comes before the variable that many programs share.
    let shared_key = || {
        user_variable("OPENAI_API_KEY").filter(|_| gateway.is_some() || subscription().is_none())
    };
    let key = own_key.or_else(|| user_variable(OWN_KEY)).or_else(|| match gateway {
        Some(_) => shared_key().or_else(saved_key),
        None => saved_key().or_else(shared_key),
    });

    let mut codex = Codex {
        program,
        settings: settings.clone(),
        config: CONFIG.parse().expect("the configuration is valid"),
        login: if key.is_some() { None } else { subscription() },
        env: key.map(|key| (OWN_KEY.to_owned(), key)).into_iter().collect(),
        hosts: Provider::named("openai").hosts(),
    };
    let has_login = codex.login.is_some() || !codex.env.is_empty();
    if let Some((name, definition)) = saved_provider {
        codex.adopt(&name, definition, own_env)?;
    } else if let Some(url) = gateway {
        let mut definition = table();
        definition["name"] = value(GATEWAY);
        definition["base_url"] = value(url);
        definition["requires_openai_auth"] = value(has_login);
        codex.choose(GATEWAY, definition);
    } else if !has_login
        && !settings
            .args
            .iter()
            .any(|argument| argument == "--oss" || argument.contains("model_provider"))
    {
        return Err(AGENT.no_login());
    } else if codex.login.is_some() {
        codex.hosts = vec!["chatgpt.com".to_owned()];
    }
    Ok(Box::new(codex))
}

impl Codex {
    /// Takes over the user's own provider, with the variables that it names.
    fn adopt(
        &mut self,
        name: &str,
        mut definition: Item,
        own_env: &BTreeMap<String, String>,
    ) -> Result<(), String> {
        // Under this name its key is masked, whatever the user calls it.
        const KEY: &str = "CODEX_PROVIDER_KEY";
        if definition.get("requires_openai_auth").and_then(Item::as_bool) != Some(true) {
            (self.login, self.env) = (None, BTreeMap::new());
        }
        let variables = Variables::default().or_env_file(folder().join(".env"));
        if let Some(headers) = definition.get("env_http_headers").and_then(Item::as_table_like) {
            let names: Vec<_> = headers.iter().filter_map(|(_, name)| name.as_str()).collect();
            self.env.extend(variables.only(&names));
        }
        if let Some(variable) = definition.get("env_key").and_then(Item::as_str) {
            let key = own_env.get(variable).cloned().or_else(|| variables.get(variable));
            let key = key
                .ok_or_else(|| format!("your Codex provider `{name}` wants {variable}. Set it."))?;
            self.env.insert(KEY.to_owned(), key);
            definition["env_key"] = value(KEY);
        }
        self.choose(name, definition);
        Ok(())
    }

    fn choose(&mut self, name: &str, definition: Item) {
        let url = definition.get("base_url").and_then(Item::as_str);
        self.hosts = url.and_then(provider::host_of).into_iter().collect();
        self.config["model_provider"] = value(name);
        self.config["model_providers"] = table();
        self.config["model_providers"][name] = definition;
    }
}

impl Driver for Codex {
    fn memory_mb(&self) -> u64 {
        400
    }

    fn hosts(&self) -> Vec<String> {
        self.hosts
            .iter()
            .cloned()
            .chain(self.login.iter().map(|_| "auth.openai.com".to_owned()))
            .collect()
    }

    fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let mut config = self.config.clone();
        if !setting.is_online {
            config["web_search"] = value("disabled");
        }
        let model = self.settings.model.as_str();
        // A gateway may want the prefix.
        let bare = model.strip_prefix("openai/").filter(|_| !config.contains_key("model_provider"));
        let options = [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--dangerously-bypass-approvals-and-sandbox",
            "--model",
            bare.unwrap_or(model),
        ];
        let arguments =
            options.into_iter().chain(self.settings.args.iter().map(String::as_str)).chain(["-"]);
        Invocation {
            env: self.env.clone(),
            files: vec![(".codex/config.toml".into(), config.to_string())],
            records: vec![".codex/sessions".into()],
            ..Invocation::of(&self.program, arguments)
        }
    }

    fn read(&self, output: &Output) -> Turn {
        reading::read(output)
    }

    fn announces_tool_calls(&self) -> bool {
        true
    }
}
