//! Contestants, from a lineup file, a task or the flags.

mod panel;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::audit::WrittenAudit;
use super::limits::{self, Limit, WrittenLimits};
use super::values::{self, SAFE_NAME_ADVICE, Strings, WrittenEnv};
use super::yaml::{Document, Spanned};
use super::{ConfigError, Vocabulary, patch_sets};
use crate::record::Published;
use crate::text;
pub use panel::Nominee;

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Contestant")]
pub(super) struct WrittenContestant {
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
    #[schemars(with = "Option<super::schema::Env>")]
    env: Option<WrittenEnv>,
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

pub(super) fn read_contestants(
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

fn is_web_url(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// No program takes `--max-turns 5` as one argument, so a lone string of that form is several.
fn as_arguments(written: &[String]) -> Vec<String> {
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
    fn name(&self) -> Option<String> {
        let of_model = || Some(as_name(last_part(self.model.as_ref()?.trim())));
        let of_patch = || {
            let path = Path::new(&self.saved()?.value);
            let name = if self.patch.is_some() { path.file_stem() } else { path.file_name() };
            Some(as_name(&name?.to_string_lossy()))
        };
        self.name.clone().or_else(of_model).or_else(of_patch)
    }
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
        assert_eq!(as_arguments(&["--say=a b".to_owned()]), ["--say=a b"]);
    }

    #[test]
    fn a_stored_contestant_keeps_the_names_of_its_variables_and_no_value() {
        let stored = serde_json::to_string(&contestant("env: {KEY: secret}")).unwrap();
        assert!(!stored.contains("secret"), "{stored}");
        let read: Contestant = serde_json::from_str(&stored).unwrap();
        assert_eq!(read.env, [("KEY".to_owned(), String::new())].into());
    }
}
