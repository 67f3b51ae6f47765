//! `OpenCode`, run headless as `opencode run --format json`.

mod reading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::{Captures, regex};
use serde_json::{Value, json};

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::events::{items, text};
use super::login::{Layout, Login};
use super::provider::{self, Provider};
use super::user::{self, Variables};
use super::user_variable;
use crate::config::AgentSettings;
use crate::patch::{Content, FileEdit};
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "opencode",
    program: Some("opencode"),
    install: "npm install -g opencode-ai",
    log_in: "Log in with `opencode auth login`, or set the provider's key",
    find_login,
    locate,
};

const SWITCHED_OFF: &[&str] = &[
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_CLAUDE_CODE",
];
/// The provider of a model that a gateway serves under a bare name.
const GATEWAY: &str = "gateway";
const LOGINS: &str = ".local/share/opencode/auth.json";
const RECORDER: &[(&str, &str)] = &[
    (".config/opencode/plugins/recorder.js", include_str!("opencode/recorder.js")),
    // Without these it waits for npm to install a library that the plug-in does not use.
    (".config/opencode/node_modules/.keep", ""),
    (
        ".config/opencode/package-lock.json",
        r#"{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}"#,
    ),
];

struct OpenCode {
    program: PathBuf,
    /// As `provider/model`.
    model: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// A saved login that needs no renewal.
    lasting_login: Option<String>,
    login: Option<Login>,
    hosts: Vec<String>,
    knows_free_models: bool,
    metering: Metering,
}

fn logins_file() -> PathBuf {
    user::folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}

fn find_login() -> Option<String> {
    let file = logins_file();
    let has_one = user::settings(&file).as_object().is_some_and(|logins| !logins.is_empty());
    has_one.then(|| file.display().to_string()).or_else(provider::any_key)
}

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let (name, model) = match settings.model.split_once('/') {
        Some(parts) => parts,
        None if settings.base_url.is_some() => (GATEWAY, settings.model.as_str()),
        None => {
            return Err(format!(
                "OpenCode names a model as provider/model, and `{}` has no provider. `opencode models` lists them.",
                settings.model
            ));
        }
    };
    let (program, provider) = (AGENT.find_program()?, Provider::named(name));
    let mut env = provider.env();
    let mut definition = own_definition(name, own_env);
    let is_custom = definition.is_object();
    env.extend(
        Variables::default().only(&items(&definition["env"]).iter().map(text).collect::<Vec<_>>()),
    );
    let has_own_key = provider.key_variables().iter().any(|name| own_env.contains_key(name));
    let (lasting_login, login) = if has_own_key { (None, None) } else { saved_login(name) };

    let key_variable = provider.key_variable(own_env);
    let has_login = key_variable.is_some() || lasting_login.is_some() || login.is_some();
    let is_configured = is_custom
        || settings.base_url.is_some()
        || own_env.keys().any(|name| name.starts_with("OPENCODE_"));
    if provider.needs_key() && !has_login && !is_configured {
        return Err(format!(
            "no login was found for `{name}`. Log in with `opencode auth login`, or set {}.",
            provider.key_variables()[0]
        ));
    }
    if let Some(base_url) = &settings.base_url {
        let mut overlay = json!({"options": {"baseURL": base_url}, "models": {model: {}}});
        if let Some(variable) = key_variable {
            overlay["options"]["apiKey"] = format!("{{env:{variable}}}").into();
        }
        merge(&mut definition, overlay);
        env.insert("OPENCODE_DISABLE_MODELS_FETCH".to_owned(), "1".to_owned());
    }
    let url = definition["options"]["baseURL"].as_str().or(definition["api"].as_str());
    let mut hosts =
        url.and_then(provider::host_of).map_or_else(|| provider.hosts(), |host| vec![host]);
    if login.is_some() && name == "openai" {
        hosts.extend(["chatgpt.com", "auth.openai.com"].map(str::to_owned));
    }
    let has_price = definition["models"][model]["cost"].is_object();
    let is_listed = url.is_none() || provider.is_known();

    // Its own snapshots of the tree cost time at every step, and arena takes the patch anyway.
    let mut config = json!({"share": "disabled", "autoupdate": false, "snapshot": false});
    let knows_free_models = has_price || !definition.is_object() || name == "opencode";
    if definition.is_object() {
        config["provider"] = json!({name: definition});
    }
    env.insert("OPENCODE_CONFIG_CONTENT".to_owned(), config.to_string());
    env.extend(SWITCHED_OFF.iter().map(|name| ((*name).to_owned(), "1".to_owned())));
    Ok(Box::new(OpenCode {
        program,
        model: format!("{name}/{model}"),
        args: settings.args.clone(),
        env,
        lasting_login,
        login,
        hosts,
        knows_free_models,
        metering: if has_price || is_listed { Metering::Cost } else { Metering::Tokens },
    }))
}

/// The user's login for this provider and no other: one that lasts, or one that expires.
fn saved_login(provider: &str) -> (Option<String>, Option<Login>) {
    let given = user_variable("OPENCODE_AUTH_CONTENT").map(|logins| user::parse_settings(&logins));
    let is_saved = given.is_none();
    let mut entry = given.unwrap_or_else(|| user::settings(&logins_file()))[provider].clone();
    if entry["type"] == "oauth" && entry["expires"].as_u64().is_some_and(|time| time > 0) {
        let layout = Layout {
            entry: provider.to_owned(),
            beside: &[],
            access: "access",
            refresh: "refresh",
            expiry: Some("expires"),
        };
        if is_saved {
            return (None, Login::find(logins_file(), LOGINS, layout));
        }
        // There is nowhere to keep a new token, so this one is not spent.
        entry["refresh"] = "".into();
    }
    (entry.is_object().then(|| json!({provider: entry}).to_string()), None)
}

/// What the user's own configuration says of this provider, and of nothing else.
fn own_definition(provider: &str, own_env: &BTreeMap<String, String>) -> Value {
    let folder = user::folder("XDG_CONFIG_HOME", ".config").join("opencode");
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let files = files.into_iter().chain(user_variable("OPENCODE_CONFIG").map(PathBuf::from));
    let texts = files.map(|file| (user::file(&file), file.with_file_name("")));
    let mut definition = Value::Null;
    for (text, folder) in
        texts.chain(user_variable("OPENCODE_CONFIG_CONTENT").map(|text| (text, PathBuf::new())))
    {
        let found = user::parse_settings(&text)["provider"][provider].to_string();
        let found = user::parse_settings(&filled_in(&found, &folder, own_env));
        if found.is_object() {
            merge(&mut definition, found);
        }
    }
    definition
}

/// JSON with the values of its `{env:NAME}` and `{file:PATH}`, which a sandbox would not have.
fn filled_in(json: &str, folder: &Path, own_env: &BTreeMap<String, String>) -> String {
    let reference = regex!(r#"\{(env|file):([^}"]+)\}"#);
    let value = |found: &Captures<'_>| {
        let value = match (&found[1], &found[2]) {
            ("env", name) => {
                own_env.get(name).cloned().or_else(|| user_variable(name)).unwrap_or_default()
            }
            (_, path) => user::file(
                &path
                    .strip_prefix("~/")
                    .map_or_else(|| folder.join(path), |rest| user::home().join(rest)),
            ),
        };
        let quoted = Value::from(value.trim()).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    reference.replace_all(json, value).into_owned()
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay,
    }
}

impl Driver for OpenCode {
    fn memory_mb(&self) -> u64 {
        900
    }

    fn hosts(&self) -> Vec<String> {
        self.hosts.clone()
    }

    fn login(&self) -> Option<&Login> {
        self.login.as_ref()
    }

    fn metering(&self) -> Metering {
        self.metering
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let workspace = setting.inside.workspace.to_string_lossy();
        // Without --auto one refused permission ends the run, and without --title it asks for one.
        let options = ["run", "--format", "json", "--auto", "--title", "trial", "--print-logs"];
        let arguments = options.into_iter().chain(["--dir", &workspace, "--model", &self.model]);
        let recorder = RECORDER.iter().map(|&(path, text)| (path.into(), text.to_owned()));
        Invocation {
            env: self.env.clone(),
            files: recorder
                .chain(self.lasting_login.clone().map(|login| (LOGINS.into(), login)))
                .collect(),
            records: vec!["opencode-events.jsonl".into()],
            ..Invocation::of(&self.program, arguments.chain(self.args.iter().map(String::as_str)))
        }
    }

    fn read(&self, output: &Output) -> Turn {
        reading::read(output, self.knows_free_models)
    }

    fn announces_tool_calls(&self) -> bool {
        !self.args.iter().any(|argument| argument == "--pure")
    }

    fn is_dropping(&self, edit: &FileEdit) -> bool {
        is_dropping(edit)
    }
}

fn is_dropping(edit: &FileEdit) -> bool {
    let name = edit.path.file_name().unwrap_or_default().to_string_lossy();
    let in_its_folder = edit.path.parent().is_some_and(|folder| folder.ends_with(".opencode"));
    match (&edit.before, &edit.after) {
        (None, _) if edit.path.starts_with(".opencode/node_modules") => true,
        (None, Some(_)) => {
            in_its_folder
                && [".gitignore", "package.json", "package-lock.json", "bun.lock"].contains(&&*name)
        }
        (Some(before), Some(after)) => {
            name.starts_with("opencode.json") && without_schema(before) == without_schema(after)
        }
        (_, None) => false,
    }
}

/// It adds a `$schema` key to every configuration file that it reads.
fn without_schema(config: &Content) -> String {
    let text: String = String::from_utf8_lossy(&config.bytes).split_whitespace().collect();
    text.replacen(r#""$schema":"https://opencode.ai/config.json","#, "", 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::FileMode;

    #[test]
    fn its_own_edit_to_its_configuration_is_a_dropping_and_the_models_is_not() {
        let is_dropping = |after: &str| {
            let content =
                |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
            let edit = FileEdit {
                path: "opencode.json".into(),
                before: content("{\"a\": 1}"),
                after: content(after),
            };
            super::is_dropping(&edit)
        };
        assert!(is_dropping("{\n  \"$schema\": \"https://opencode.ai/config.json\",\"a\": 1}"));
        assert!(!is_dropping("{\n  \"$schema\": \"https://opencode.ai/config.json\",\"a\": 2}"));
    }
}
