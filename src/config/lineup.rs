//! Contestants, from a lineup file, a task or the flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

use super::audit::WrittenAudit;
use super::values::{self, SAFE_NAME_ADVICE, Strings, WrittenEnv};
use super::yaml::{Document, Spanned};
use super::{ConfigError, Vocabulary};
use crate::text;

#[derive(Clone, Debug, Serialize)]
pub struct Contestant {
    pub name: String,
    pub entrant: Entrant,
    /// Only the names are stored with a run, because the values may be keys.
    #[serde(serialize_with = "names_only")]
    pub env: BTreeMap<String, String>,
    /// Variables of the user's own environment that it gets.
    pub pass_env: Vec<String>,
    /// The most that one of its trials may cost.
    pub budget_usd: Option<f64>,
    pub price: Option<Price>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// Unset, cached tokens cost as much as other input.
    pub cached: Option<f64>,
    pub output: f64,
}

/// What does a contestant's work.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entrant {
    Agent(AgentSettings),
    Command {
        command: String,
        /// Where the lineup is, and so where the command's own program may be.
        folder: PathBuf,
    },
    Patch {
        path: PathBuf,
        message: Option<String>,
    },
}

/// What a lineup says about a built-in agent.
#[derive(Clone, Debug, Serialize)]
pub struct AgentSettings {
    pub agent: String,
    pub model: String,
    pub base_url: Option<String>,
    pub args: Vec<String>,
}

/// `arena.yaml`, or any lineup file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenProject<Contestants> {
    contestants: Option<Contestants>,
    pub audit: Option<WrittenAudit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenContestant {
    name: Option<String>,
    agent: Option<Spanned<String>>,
    model: Option<String>,
    base_url: Option<Spanned<String>>,
    args: Option<Strings>,
    command: Option<String>,
    patch: Option<Spanned<String>>,
    message: Option<String>,
    env: Option<WrittenEnv>,
    pass_env: Option<Strings>,
    budget_usd: Option<f64>,
    price: Option<Price>,
}

pub fn load_lineup(path: &Path, vocabulary: &Vocabulary) -> Result<Vec<Contestant>, ConfigError> {
    let document = Document::read(path)?;
    let written =
        document.parse::<Option<WrittenProject<Vec<_>>>>()?.and_then(|lineup| lineup.contestants);
    let lineup = read_contestants(&document, &written.unwrap_or_default(), vocabulary)?;
    if lineup.is_empty() {
        return Err(document.error(
            "the lineup is empty. List entries under `contestants:`, such as \
             `- {agent: opencode, model: opencode/big-pickle}`.",
        ));
    }
    Ok(lineup)
}

pub fn lineup_from_flags(
    agent: &str,
    models: &[String],
    vocabulary: &Vocabulary,
) -> Result<Vec<Contestant>, ConfigError> {
    if !vocabulary.agents.contains(&agent) {
        let advice = text::suggestion(agent, &vocabulary.agents);
        return Err(ConfigError::Usage(format!("--agent: unknown agent `{agent}`. {advice}")));
    }
    let mut lineup: Vec<Contestant> = Vec::new();
    for model in models {
        // Two providers may serve one model, and flags have no `name` to tell them apart.
        let namesakes = models.iter().filter(|other| last_part(other) == last_part(model)).count();
        let name = as_name(if namesakes > 1 { model } else { last_part(model) });
        if !values::is_safe_name(&name) || lineup.iter().any(|other| other.name == name) {
            return Err(ConfigError::Usage(format!(
                "--model: `{model}` is given twice or is not a model's name. \
                 To try a model several times, use --attempts."
            )));
        }
        let entrant = Entrant::Agent(AgentSettings {
            agent: agent.to_owned(),
            model: model.clone(),
            base_url: None,
            args: Vec::new(),
        });
        lineup.push(Contestant {
            name,
            entrant,
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            budget_usd: None,
            price: None,
        });
    }
    Ok(lineup)
}

pub(super) fn read_contestants(
    document: &Document,
    entries: &[Spanned<WrittenContestant>],
    vocabulary: &Vocabulary,
) -> Result<Vec<Contestant>, ConfigError> {
    let mut names = BTreeSet::new();
    let read = |entry: &Spanned<WrittenContestant>| {
        let written = &entry.value;
        let entrant = read_entrant(document, entry, vocabulary)?;
        let Some(name) = written.name.clone().or_else(|| default_name(&entrant)) else {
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
        let env = values::read_env(document, written.env.clone())?;
        let pass_env = written.pass_env.as_ref().map(|names| names.0.clone()).unwrap_or_default();
        Ok(Contestant {
            name,
            entrant,
            env,
            pass_env,
            budget_usd: written.budget_usd,
            price: written.price,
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
        ("message", written.message.is_some(), "patch", written.patch.is_some()),
    ];
    for (key, is_set, needed, has_needed) in dependent_keys {
        if is_set && !has_needed {
            let problem =
                format!("`{key}` goes with `{needed}`. Add `{needed}`, or remove `{key}`.");
            return Err(document.error_at(entry, problem));
        }
    }
    match (&written.agent, &written.command, &written.patch) {
        (Some(agent), None, None) => {
            document.expect_one_of(agent, ("agent", &agent.value), &vocabulary.agents)?;
            let model = written.model.clone().filter(|model| !model.trim().is_empty());
            Ok(Entrant::Agent(AgentSettings {
                agent: agent.value.clone(),
                model: model
                    .ok_or_else(|| document.error_at(entry, "an `agent` needs a `model`."))?,
                base_url: written
                    .base_url
                    .as_ref()
                    .map(|url| read_url(document, url))
                    .transpose()?,
                args: written.args.as_ref().map(|args| args.0.clone()).unwrap_or_default(),
            }))
        }
        (None, Some(command), None) if !command.trim().is_empty() => {
            Ok(Entrant::Command { command: command.clone(), folder: document.folder.clone() })
        }
        (None, None, Some(patch)) => Ok(Entrant::Patch {
            path: document.existing_path("patch", patch)?,
            message: written.message.clone(),
        }),
        _ => Err(document
            .error_at(entry, "a contestant has exactly one of `agent`, `command` and `patch`.")),
    }
}

fn read_url(document: &Document, written: &Spanned<String>) -> Result<String, ConfigError> {
    let url = written.value.trim();
    if url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Ok(url.to_owned());
    }
    Err(document
        .error_at(written, "`base_url` must be a URL such as \"http://localhost:11434/v1\"."))
}

fn default_name(entrant: &Entrant) -> Option<String> {
    match entrant {
        Entrant::Agent(settings) => Some(as_name(last_part(&settings.model))),
        Entrant::Patch { path, .. } => {
            path.file_stem().map(|stem| as_name(&stem.to_string_lossy()))
        }
        Entrant::Command { .. } => None,
    }
}

fn last_part(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

fn as_name(text: &str) -> String {
    text.replace(|character| !values::is_name_character(character), "-")
}

fn names_only<S: Serializer>(
    env: &BTreeMap<String, String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(env.keys())
}
