//! Contestants, from a lineup file, a task or the flags.

mod panel;
mod written;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::audit::WrittenAudit;
use super::limits::{self, Limit, WrittenLimits};
use super::values;
use super::yaml::{Document, Spanned};
use super::{ConfigError, Vocabulary};
use crate::record::Published;
use crate::text;
pub use panel::Nominee;
use written::is_web_url;
pub(super) use written::{WrittenContestant, read_contestants};

const URL_ADVICE: &str = "must be a URL such as \"http://localhost:11434/v1\".";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contestant {
    pub name: String,
    pub entrant: Entrant,
    /// Only the names are stored with a run, because the values may be keys. Read back from a run,
    /// each value is empty.
    #[serde(serialize_with = "names_only", deserialize_with = "without_values")]
    pub env: BTreeMap<String, String>,
    /// Variables of the user's own environment that it gets.
    pub pass_env: Vec<String>,
    /// The most that one of its trials may cost.
    pub budget_usd: Option<f64>,
    pub price: Option<Price>,
    /// The file of its published results, until it is dealt its task.
    #[serde(skip)]
    pub published_in: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Published>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    /// Unset, cached tokens cost as much as other input.
    pub cached: Option<f64>,
    pub output: f64,
}

/// What does a contestant's work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entrant {
    Agent(AgentSettings),
    Command {
        command: String,
        /// Where the lineup is, and so where the command's own program may be.
        folder: PathBuf,
    },
    Patch {
        /// A folder, until the contestant is dealt its task.
        path: PathBuf,
        message: Option<String>,
    },
}

/// What a lineup says about a built-in agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentSettings {
    pub agent: String,
    pub model: String,
    pub base_url: Option<String>,
    pub args: Vec<String>,
}

/// `arena.yaml`, or any lineup file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Lineup")]
pub(super) struct WrittenProject<Contestants> {
    /// Who attempts the tasks.
    contestants: Option<Contestants>,
    /// Rate limits, by the start of a model's name.
    limits: Option<WrittenLimits>,
    /// For `arena judge`.
    panel: Option<panel::WrittenPanel>,
    /// The settings of `arena audit` in this repository.
    pub audit: Option<WrittenAudit>,
}

/// The contestants of a task or of a lineup, whatever else the file holds.
#[derive(Deserialize)]
struct WrittenContestants {
    contestants: Option<Vec<Spanned<WrittenContestant>>>,
}

/// `arena.yaml` or a file given to `--lineup`, read once: it may be a pipe.
pub struct LineupFile(Document);

impl LineupFile {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Document::read(path).map(Self)
    }

    /// Absolute.
    pub fn path(&self) -> PathBuf {
        self.0.absolute_path()
    }

    pub fn contestants(&self, vocabulary: &Vocabulary) -> Result<Vec<Contestant>, ConfigError> {
        let written = self.0.parse::<Option<WrittenProject<Vec<_>>>>()?;
        let written = written.and_then(|lineup| lineup.contestants).unwrap_or_default();
        if written.is_empty() {
            return Err(self.0.error(
                "the lineup is empty. List entries under `contestants:`, such as \
                 `- {agent: opencode, model: opencode/big-pickle}`.",
            ));
        }
        read_contestants(&self.0, &written, vocabulary)
    }

    pub fn update_limits(&self, limits: &mut Vec<Limit>) -> Result<(), ConfigError> {
        let written = self.0.parse::<Option<WrittenProject<IgnoredAny>>>()?;
        limits::update(&self.0, written.and_then(|file| file.limits).unwrap_or_default(), limits)
    }

    /// The `env` of the contestant with this name. The file may be a task, too.
    pub fn env_of(&self, name: &str) -> Result<BTreeMap<String, String>, ConfigError> {
        let written = self.0.parse::<Option<WrittenContestants>>()?;
        let entries = written.and_then(|file| file.contestants).unwrap_or_default();
        let mut entries = entries.into_iter().map(|entry| entry.value);
        let entry = entries.find(|entry| entry.name().as_deref() == Some(name));
        values::read_env(&self.0, entry.and_then(|entry| entry.env))
    }
}

pub fn lineup_from_flags(
    agent: &str,
    models: &[String],
    base_url: Option<&str>,
    vocabulary: &Vocabulary,
) -> Result<Vec<Contestant>, ConfigError> {
    if !vocabulary.agents.contains(&agent) {
        let advice = text::suggestion(agent, &vocabulary.agents);
        return Err(ConfigError::Usage(format!("--agent: unknown agent `{agent}`. {advice}")));
    }
    if base_url.is_some_and(|url| !is_web_url(url)) {
        return Err(ConfigError::Usage(format!("--base-url {URL_ADVICE}")));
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
            base_url: base_url.map(str::to_owned),
            args: Vec::new(),
        });
        lineup.push(Contestant::plain(name, entrant));
    }
    Ok(lineup)
}

impl Contestant {
    /// With no further settings.
    pub fn plain(name: String, entrant: Entrant) -> Self {
        Self {
            name,
            entrant,
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            budget_usd: None,
            price: None,
            published_in: None,
            published: None,
        }
    }

    /// Only a built-in agent has one.
    pub fn model(&self) -> Option<&str> {
        match &self.entrant {
            Entrant::Agent(settings) => Some(&settings.model),
            Entrant::Command { .. } | Entrant::Patch { .. } => None,
        }
    }
}

/// Whether a contestant can take its name from this model.
pub(super) fn can_name_model(model: &str) -> bool {
    values::is_safe_name(&as_name(last_part(model)))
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

fn without_values<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    Ok(names.into_iter().map(|name| (name, String::new())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contestant(keys: &str) -> Contestant {
        let text = format!("[{{agent: a, model: p/m, {keys}}}]");
        let document = Document::from_bytes(Path::new("arena.yaml"), text.as_bytes()).unwrap();
        let vocabulary = Vocabulary { agents: vec!["a"], ..Vocabulary::default() };
        let entries: Vec<_> = document.parse().unwrap();
        read_contestants(&document, &entries, &vocabulary).unwrap().remove(0)
    }

    #[test]
    fn each_way_to_write_a_contestant_gives_the_same_one() {
        for (plain, other) in [
            ("args: [--turns, '5']", "args: [--turns, 5]"),
            ("args: [--say, a b]", "args: --say 'a b'"),
            ("args: [--a=1, --b]", "args: --a=1 --b"),
            ("pass_env: [A, B]", "pass_env: 'A, $B'"),
            (
                "env: {A: '1.10', B: 'true', C: '007', D: ''}",
                "env: {A: 1.10, B: true, C: 007, D: }",
            ),
            ("budget_usd: 2", "budget_usd: $2.00"),
            ("price: {input: 0, output: 0.5}", "price: {input: $0, cached: , output: '.5'}"),
        ] {
            assert_eq!(format!("{:?}", contestant(other)), format!("{:?}", contestant(plain)));
        }
        assert_eq!(written::as_arguments(&["--say=a b".to_owned()]), ["--say=a b"]);
    }

    #[test]
    fn a_stored_contestant_keeps_the_names_of_its_variables_and_no_value() {
        let stored = serde_json::to_string(&contestant("env: {KEY: secret}")).unwrap();
        assert!(!stored.contains("secret"), "{stored}");
        let read: Contestant = serde_json::from_str(&stored).unwrap();
        assert_eq!(read.env, [("KEY".to_owned(), String::new())].into());
    }
}
