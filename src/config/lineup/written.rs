//! A contestant as it is written, and the checks that make it a `Contestant`.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentSettings, Contestant, Entrant, Price, URL_ADVICE, as_name, last_part};
use crate::config::values::{self, SAFE_NAME_ADVICE, Strings, WrittenEnv};
use crate::config::yaml::{Document, Spanned};
use crate::config::{ConfigError, Vocabulary, patch_sets};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Contestant")]
pub struct WrittenContestant {
    /// Unique. The default is the model's last part, or the name of the patch.
    name: Option<String>,
    /// A built-in agent.
    agent: Option<Spanned<String>>,
    /// The agent's model.
    model: Option<String>,
    /// A gateway or a local server, in place of the provider's own.
    base_url: Option<Spanned<String>>,
    /// More arguments for the agent's program.
    args: Option<Strings>,
    /// In place of `agent`: a shell command. The brief is its input, and its output is its final
    /// message.
    command: Option<String>,
    /// In place of `agent`: a saved patch against the base.
    patch: Option<Spanned<String>>,
    /// In place of `patch`: a folder with one for each task.
    patches: Option<Spanned<String>>,
    /// A file of the results that were published for those patches.
    published: Option<Spanned<String>>,
    /// The final message to grade a saved patch with.
    message: Option<String>,
    /// Variables to set. A run stores their names only.
    #[schemars(with = "Option<crate::config::schema::Env>")]
    pub env: Option<WrittenEnv>,
    /// Variables to pass on from your own environment.
    pass_env: Option<Strings>,
    /// The most that one trial may cost.
    budget_usd: Option<Spanned<String>>,
    /// For an agent that reports no cost.
    price: Option<WrittenPrice>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Price")]
struct WrittenPrice {
    /// US dollars for a million input tokens.
    input: Spanned<String>,
    /// The same for cached ones. The default is `input`.
    cached: Option<Spanned<String>>,
    /// The same for output tokens.
    output: Spanned<String>,
}

pub fn read_contestants(
    document: &Document,
    entries: &[Spanned<WrittenContestant>],
    vocabulary: &Vocabulary,
) -> Result<Vec<Contestant>, ConfigError> {
    let mut names = BTreeSet::new();
    let read = |entry: &Spanned<WrittenContestant>| {
        let written = &entry.value;
        let entrant = read_entrant(document, entry, vocabulary)?;
        let Some(name) = written.name() else {
            return Err(document.error_at(entry, "a `command` contestant needs a `name`."));
        };
        if !values::is_safe_name(&name) {
            let problem = format!("`{name}` cannot be a contestant's `name`. {SAFE_NAME_ADVICE}");
            return Err(document.error_at(entry, problem));
        }
        // A run may be copied to a file system that ignores case.
        if !names.insert(name.to_lowercase()) {
            let problem = format!("two contestants are called `{name}`. Give each its own `name`.");
            return Err(document.error_at(entry, problem));
        }
        Ok(Contestant {
            name,
            entrant,
            env: values::read_env(document, written.env.clone())?,
            pass_env: read_pass_env(document, entry)?,
            budget_usd: written
                .budget_usd
                .as_ref()
                .map(|budget| read_budget(document, budget))
                .transpose()?,
            price: written.price.as_ref().map(|price| price.read(document)).transpose()?,
            published_in: written
                .published
                .as_ref()
                .map(|file| document.existing_path("published", file))
                .transpose()?,
            published: None,
        })
    };
    entries.iter().map(read).collect()
}

fn read_entrant(
    document: &Document,
    entry: &Spanned<WrittenContestant>,
    vocabulary: &Vocabulary,
) -> Result<Entrant, ConfigError> {
    let written = &entry.value;
    let dependent_keys = [
        ("model", written.model.is_some(), "agent", written.agent.is_some()),
        ("base_url", written.base_url.is_some(), "agent", written.agent.is_some()),
        ("args", written.args.is_some(), "agent", written.agent.is_some()),
        ("budget_usd", written.budget_usd.is_some(), "agent", written.agent.is_some()),
        ("price", written.price.is_some(), "agent", written.agent.is_some()),
        ("message", written.message.is_some(), "patch", written.saved().is_some()),
        ("published", written.published.is_some(), "patches", written.saved().is_some()),
    ];
    for (key, is_set, needed, has_needed) in dependent_keys {
        if is_set && !has_needed {
            let problem =
                format!("`{key}` goes with `{needed}`. Add `{needed}`, or remove `{key}`.");
            return Err(document.error_at(entry, problem));
        }
    }
    match (&written.agent, &written.command, written.saved()) {
        (Some(agent), None, None) => {
            document.expect_one_of(agent, ("agent", &agent.value), &vocabulary.agents)?;
            let model = written.model.as_deref().map(str::trim).filter(|model| !model.is_empty());
            Ok(Entrant::Agent(AgentSettings {
                agent: agent.value.clone(),
                model: model
                    .map(str::to_owned)
                    .ok_or_else(|| document.error_at(entry, "an `agent` needs a `model`."))?,
                base_url: written
                    .base_url
                    .as_ref()
                    .map(|url| read_url(document, url))
                    .transpose()?,
                args: written.args.as_ref().map(|args| as_arguments(&args.0)).unwrap_or_default(),
            }))
        }
        (None, Some(command), None) if !command.trim().is_empty() => {
            Ok(Entrant::Command { command: command.clone(), folder: document.folder.clone() })
        }
        (None, None, Some(saved)) => Ok(Entrant::Patch {
            path: patch_sets::find_saved(
                document,
                saved,
                [written.patch.is_some(), written.patches.is_some()],
            )?,
            message: written.message.clone(),
        }),
        _ => Err(document.error_at(
            entry,
            "a contestant has exactly one of `agent`, `command`, `patch` and `patches`.",
        )),
    }
}

fn read_url(document: &Document, written: &Spanned<String>) -> Result<String, ConfigError> {
    let url = written.value.trim();
    if is_web_url(url) {
        return Ok(url.to_owned());
    }
    Err(document.error_at(written, format!("`base_url` {URL_ADVICE}")))
}

pub fn is_web_url(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// No program takes `--max-turns 5` as one argument, so a lone string of that form is several.
pub fn as_arguments(written: &[String]) -> Vec<String> {
    let is_command_line = |line: &str| {
        line.split_once(' ').is_some_and(|(flag, rest)| {
            flag.starts_with('-') && (!flag.contains('=') || rest.trim_start().starts_with('-'))
        })
    };
    match written {
        [line] if is_command_line(line) => shlex::split(line).unwrap_or_else(|| written.to_vec()),
        _ => written.to_vec(),
    }
}

fn read_pass_env(
    document: &Document,
    entry: &Spanned<WrittenContestant>,
) -> Result<Vec<String>, ConfigError> {
    let written = entry.value.pass_env.iter().flat_map(|names| &names.0);
    let names = written.flat_map(|names| names.split([',', ' '])).filter(|name| !name.is_empty());
    let read = |name: &str| {
        if name.contains(['=', '\0', '*']) {
            let problem = "`pass_env` takes the whole names of variables. Set a value under `env`.";
            return Err(document.error_at(entry, problem));
        }
        Ok(name.trim_start_matches('$').trim_matches(['{', '}']).to_owned())
    };
    names.map(read).collect()
}

fn read_budget(document: &Document, written: &Spanned<String>) -> Result<f64, ConfigError> {
    values::dollars(&written.value).filter(|&budget| budget > 0.0).ok_or_else(|| {
        let problem = format!(
            "`budget_usd` is `{}`. Write US dollars above zero, such as 2.50, or remove it.",
            written.value
        );
        document.error_at(written, problem)
    })
}

impl WrittenPrice {
    fn read(&self, document: &Document) -> Result<Price, ConfigError> {
        let read = |written: &Spanned<String>| {
            values::dollars(&written.value).ok_or_else(|| {
                let problem = format!(
                    "`{}` is not a price. Write US dollars for a million tokens, such as 0.25.",
                    written.value
                );
                document.error_at(written, problem)
            })
        };
        Ok(Price {
            input: read(&self.input)?,
            cached: self.cached.as_ref().map(read).transpose()?,
            output: read(&self.output)?,
        })
    }
}

impl WrittenContestant {
    fn saved(&self) -> Option<&Spanned<String>> {
        self.patch.as_ref().or(self.patches.as_ref())
    }

    /// The name that it is given, or else the one that follows from its model or its patch.
    pub fn name(&self) -> Option<String> {
        let of_model = || Some(as_name(last_part(self.model.as_ref()?.trim())));
        let of_patch = || {
            let path = Path::new(&self.saved()?.value);
            let name = if self.patch.is_some() { path.file_stem() } else { path.file_name() };
            Some(as_name(&name?.to_string_lossy()))
        };
        self.name.clone().or_else(of_model).or_else(of_patch)
    }
}
