//! What aider and mini share: both are Python programs that reach their models through `LiteLLM`.
//!
//! They run under their own Python inside `record.py`, which writes the events of [`super::calls`].

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::chat::key_for;
use super::driver::{BuiltIn, Invocation, Setting};
use super::provider::{self, Provider};
use super::user_variable;
use crate::config::AgentSettings;
use crate::{files, text};

const RECORDER: &str = include_str!("litellm/record.py");
const RECORDER_FILE: &str = ".arena/record.py";
/// A local server wants no key, but the client library insists on one.
const NO_KEY: &str = "none";

/// Whose model a name with no prefix is, by how it starts. Some are aider's aliases.
const MAKERS: &[(&str, &[&str])] = &[
    ("anthropic", &["claude", "sonnet", "opus", "haiku"]),
    ("openai", &["gpt", "chatgpt", "codex", "o1", "o3", "o4", "4o"]),
    ("gemini", &["gemini", "flash"]),
    ("deepseek", &["deepseek", "r1"]),
    ("xai", &["grok"]),
];

/// Variables that the user saved for one program, each with the file that holds it.
pub type Saved = BTreeMap<String, (String, PathBuf)>;

pub struct Program {
    name: &'static str,
    python: PathBuf,
    /// As `LiteLLM` spells it.
    pub model: String,
    pub hosts: Vec<String>,
    env: BTreeMap<String, String>,
    own_arguments: Vec<String>,
}

impl Program {
    pub fn locate(
        agent: &BuiltIn,
        settings: &AgentSettings,
        own_env: &BTreeMap<String, String>,
        saved: &Saved,
    ) -> Result<Self, String> {
        let program = agent.find_program()?;
        let python = python_of(&program).ok_or_else(|| {
            format!(
                "cannot tell which Python runs {}. Install it with: {}",
                program.display(),
                agent.install
            )
        })?;
        let (provider, model) = choose_provider(&settings.model, settings.base_url.is_some())?;
        let variable = |name: &String| {
            let saved = || saved.get(name).map(|(value, _)| value.clone());
            own_env.get(name).cloned().or_else(|| user_variable(name)).or_else(saved)
        };
        let prefix = provider.name.trim_end_matches("_chat").to_uppercase();
        let addresses = ["API_BASE", "BASE_URL"].map(|end| format!("{prefix}_{end}"));
        let base_url = settings.base_url.clone().or_else(|| addresses.iter().find_map(variable));

        let names = provider.key_variables();
        let mut key = names.iter().find_map(variable);
        let mut env = provider.env();
        if let Some(base_url) = &base_url {
            if provider.name == "openai" {
                key = key_for(base_url, own_env, key);
            }
            key.get_or_insert(NO_KEY.to_owned());
            env.insert(addresses[0].clone(), base_url.clone());
        } else if key.is_none() && provider.needs_key() {
            return Err(format!("no key was found for `{model}`. Set {}.", names[0]));
        }
        // LiteLLM has a name of its own for some keys. Bedrock's two are of different kinds.
        if let Some(key) = key.filter(|_| provider.name != "bedrock") {
            env.extend(names.into_iter().map(|name| (name, key.clone())));
        }
        env.insert("LITELLM_LOCAL_MODEL_COST_MAP".to_owned(), "True".to_owned());
        let own_host = base_url.as_deref().and_then(provider::host_of);
        Ok(Self {
            name: agent.name,
            python,
            model,
            hosts: own_host.map_or_else(|| provider.hosts(), |host| vec![host]),
            env,
            own_arguments: settings.args.clone(),
        })
    }

    /// The contestant's `args` come after `arguments`, and so override them.
    pub fn invocation(
        &self,
        setting: &Setting<'_>,
        arguments: Vec<String>,
        env: &[(&str, &str)],
    ) -> Invocation {
        let recorder = setting.inside.home.join(RECORDER_FILE).to_string_lossy().into_owned();
        // With -E, the task's PYTHONPATH reaches the agent's commands and not the agent itself.
        let start = ["-E", "-u", "-Xutf8", &recorder, self.name].map(str::to_owned);
        let arguments = start.into_iter().chain(arguments).chain(self.own_arguments.clone());
        let mut invocation = Invocation::of(&self.python, arguments);
        // That follows the link out of a virtual environment, which must be shown too.
        let environment =
            self.python.ancestors().nth(2).filter(|it| it.join("pyvenv.cfg").is_file());
        invocation.shown.extend(environment.map(Path::to_owned));
        invocation.files.push((RECORDER_FILE.into(), RECORDER.to_owned()));
        invocation.env.clone_from(&self.env);
        invocation.env.extend(env.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        invocation
    }
}

/// The provider, and the model's name with the prefix that `LiteLLM` needs.
fn choose_provider(model: &str, has_base_url: bool) -> Result<(Provider, String), String> {
    let named = model.split_once('/').map(|(prefix, _)| Provider::named(prefix));
    match named {
        // At a server of the user's own, `google/gemma` is a model's whole name.
        Some(provider) if !has_base_url || is_litellm_prefix(&provider) => {
            Ok((provider, model.to_owned()))
        }
        _ if has_base_url => Ok((Provider::named("openai"), format!("openai/{model}"))),
        _ => {
            let is_maker = |starts: &[&str]| starts.iter().any(|start| model.starts_with(start));
            let (maker, _) = MAKERS.iter().find(|(_, starts)| is_maker(starts)).ok_or(format!(
                "cannot tell whose model `{model}` is. Write it as PROVIDER/{model}, or set `base_url`."
            ))?;
            let needs_prefix = model.contains('-')
                && !["anthropic", "openai"].contains(maker)
                && !model.starts_with("flash");
            Ok((
                Provider::named(maker),
                if needs_prefix { format!("{maker}/{model}") } else { model.to_owned() },
            ))
        }
    }
}

fn is_litellm_prefix(provider: &Provider) -> bool {
    const MAKERS_ALONE: &[&str] = &["google", "nvidia", "moonshotai", "alibaba"];
    const SERVERS: &[&str] = &["hosted_vllm", "litellm_proxy"];
    let name = provider.name.as_str();
    provider.is_known() && !MAKERS_ALONE.contains(&name) || SERVERS.contains(&name)
}

/// The Python that a script's first line names, or else the one beside it.
fn python_of(script: &Path) -> Option<PathBuf> {
    let real = script.canonicalize().ok()?;
    let mut first_line = String::new();
    BufReader::new(std::fs::File::open(&real).ok()?.take(1024)).read_line(&mut first_line).ok()?;
    let is_python =
        |word: &&str| word.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
    let named = first_line.strip_prefix("#!")?.split_whitespace().find(is_python);
    let beside = || which::which(real.with_file_name("python")).ok();
    named.and_then(|python| which::which(python).ok()).or_else(beside)
}

/// The variables in files of `NAME=value` lines. A later file overrides an earlier one.
pub fn read_env_files(paths: impl IntoIterator<Item = PathBuf>) -> Saved {
    let mut saved = Saved::new();
    for path in paths {
        let bytes = files::read(&path).unwrap_or_default();
        let lines = String::from_utf8_lossy(&text::without_byte_order_mark(&bytes)).into_owned();
        let variables = lines.split(['\n', '\r']).filter_map(assignment);
        saved.extend(variables.map(|(name, value)| (name, (value, path.clone()))));
    }
    saved
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = shlex::split(value)?.into_iter().next().filter(|value| !value.is_empty())?;
    (!name.starts_with('#')).then(|| (name.trim().to_owned(), value))
}

/// The user's variables that hold a key, or else a file of this program's that does.
pub fn find_login(saved: &Saved) -> Option<String> {
    let is_key = |name: &str| {
        name.strip_suffix("_API_KEY")
            .is_some_and(|name| Provider::named(&name.to_lowercase()).is_known())
    };
    let file = saved.iter().find(|(name, _)| is_key(name)).map(|(_, (_, file))| file);
    provider::any_key().or_else(|| file.map(|file| file.display().to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_gets_the_prefix_that_litellm_needs() {
        let cases = [
            ("sonnet", false, "anthropic", "sonnet"),
            ("gemini-2.5-pro", false, "gemini", "gemini/gemini-2.5-pro"),
            ("openrouter/qwen/qwen3", false, "openrouter", "openrouter/qwen/qwen3"),
            ("qwen3", true, "openai", "openai/qwen3"),
            ("google/gemma-3", true, "openai", "openai/google/gemma-3"),
            ("ollama_chat/qwen3", true, "ollama_chat", "ollama_chat/qwen3"),
        ];
        for (written, has_base_url, provider, model) in cases {
            let chosen = choose_provider(written, has_base_url).unwrap();
            assert_eq!((&*chosen.0.name, &*chosen.1), (provider, model));
        }
        assert!(
            choose_provider("qwen3", false).is_err_and(|advice| advice.contains("PROVIDER/qwen3"))
        );
    }

    #[test]
    fn saved_variables_are_read_as_people_write_them() {
        for line in ["A=b-1", "export A='b-1'\r", " A = \"b-1\" # mine"] {
            assert_eq!(assignment(line), Some(("A".into(), "b-1".into())), "{line}");
        }
        for line in ["# A=b", "A=", "A=''", "A='open", "words"] {
            assert_eq!(assignment(line), None, "{line}");
        }
    }
}
