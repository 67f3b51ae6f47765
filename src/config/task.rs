//! A task: a repository at one revision, a brief, hidden tests, and how to set up and test it.

mod question;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audit::{AuditSettings, Deprecated, WrittenAudit};
use super::image::{Image, ImageKeys};
use super::issue::{IssueRecord, WrittenIssue};
use super::lineup::{self, Contestant, WrittenContestant};
use super::source::{Source, SourceKeys};
use super::values::{self, SAFE_NAME_ADVICE, Strings, TimeLimit, WrittenEnv};
use super::yaml::{self, Document, Spanned};
use super::{ConfigError, ListedTests, Vocabulary};
use crate::files::FileContext;
use crate::hosts::HostRule;
use crate::record::{Input, Network, TaskKind};
use crate::text;

const TIMEOUT: TimeLimit = TimeLimit::minutes(15);
const SETUP_TIMEOUT: TimeLimit = TimeLimit::minutes(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    /// Empty for a task that no file describes.
    pub file: PathBuf,
    pub source: Source,
    #[serde(default)]
    pub image: Option<Image>,
    pub kind: TaskKind,
    /// The text itself. A run keeps it in a file of its own.
    #[serde(skip)]
    pub brief: String,
    /// A folder to lay over the tree, or a patch against the base.
    pub hidden_tests: Option<PathBuf>,
    pub reference: Option<PathBuf>,
    #[serde(default)]
    pub issue: Option<IssueRecord>,
    pub setup: Option<String>,
    pub test: Option<String>,
    pub hidden_test_command: Option<String>,
    pub runner: Option<String>,
    #[serde(default, skip_serializing_if = "ListedTests::is_empty")]
    pub listed: ListedTests,
    pub checks: Vec<Check>,
    #[serde(flatten)]
    pub audit: AuditSettings,
    pub timeout: TimeLimit,
    /// Unset, it follows from the baseline's time.
    pub test_timeout: Option<TimeLimit>,
    pub setup_timeout: TimeLimit,
    pub network: Network,
    /// What `network` lists.
    #[serde(default)]
    pub hosts: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub expose: Vec<PathBuf>,
    /// The patches to combine, in a round two. No task file has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_bundle: Option<super::FromBundle>,
    /// A run stores the lineup that it used instead.
    #[serde(skip)]
    pub contestants: Vec<Contestant>,
}

/// A hidden command that passes by exiting with 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// What reports call it.
    pub name: String,
    /// A shell command, run in the repository's root.
    pub run: String,
}

type Text = Option<Spanned<String>>;

/// A repository at one revision, a brief, hidden tests, and how to set up and test it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Task")]
pub(super) struct WrittenTask {
    /// A git URL or path, a plain folder, or an archive's path or URL.
    repo: Text,
    /// A commit, tag or branch. The default is `HEAD`.
    rev: Text,
    /// In place of `repo`: a command that leaves a tree, or one archive, in its empty folder.
    fetch: Text,
    /// Pins an archive.
    sha256: Text,
    /// The container image to run in.
    image: Text,
    /// Where the workspace is mounted in the image. With no `repo` or `fetch`, the tree is the
    /// image's own there.
    workdir: Text,
    /// A shell line that sets up the image's environment, in place of its profile.
    activate: Text,
    /// The default is `fix`.
    #[schemars(extend("enum" = ["fix", "refactor", "question", null]))]
    kind: Text,
    /// The file with what every contestant is told. The default is `../briefs/NAME.md`.
    brief: Text,
    /// A folder to lay over the tree, or a patch against the base. The default is `../hidden-
    /// tests/NAME`.
    hidden_tests: Text,
    /// A known good fix, as a patch or a folder.
    reference: Text,
    /// The GitHub issue that the task came from. `arena apply` looks at it again.
    issue: Option<WrittenIssue>,
    /// A command that installs what the tests need. It has the network, and its result is the base.
    setup: Text,
    /// The command that runs the whole suite, as a developer would type it.
    test: Text,
    /// For hidden tests that `test` would not collect.
    hidden_test_command: Text,
    /// The test runner, in place of whichever reports.
    runner: Text,
    /// The tests that a fix must make pass, in place of those that the baseline finds.
    tests_to_fix: Option<Strings>,
    /// The tests that must go on passing, in place of all the others.
    tests_to_keep: Option<Strings>,
    /// Hidden commands. Exit code 0 passes.
    checks: Option<Vec<Spanned<Check>>>,
    /// Patterns for the files that may change.
    scope: Option<Spanned<Strings>>,
    /// Patterns for the files that count as tests, in place of the guess.
    test_paths: Option<Spanned<Strings>>,
    /// The version that `deprecated-api` judges by, as in `{python: "3.12"}`.
    language_version: Option<BTreeMap<String, Spanned<String>>>,
    /// How much each rule's findings weigh.
    rules: Option<BTreeMap<String, Spanned<String>>>,
    /// Your own deprecated names, each with what replaces it.
    deprecated: Option<Deprecated>,
    /// The agent's time: `90s`, `10 min`, `1h` or a number of seconds. The default is `15m`.
    timeout: Text,
    /// For each test run. The default follows from the baseline's time.
    test_timeout: Text,
    /// For `setup`, `fetch` and a download. The default is `30m`.
    setup_timeout: Text,
    /// The agent's: `open` (the default), `model`, `none`, or a list of hosts.
    #[schemars(extend("examples" = ["open", "model", "none"]))]
    network: Option<Spanned<Strings>>,
    /// Variables for `setup`, the agent and the tests.
    #[schemars(with = "Option<super::schema::Env>")]
    env: Option<WrittenEnv>,
    /// More paths of your machine that they may read.
    expose: Option<Spanned<Strings>>,
    /// The task's own lineup.
    contestants: Option<Vec<Spanned<WrittenContestant>>>,
}

impl Task {
    pub fn load(path: &Path, vocabulary: &Vocabulary) -> Result<Self, ConfigError> {
        let document = &Document::read(path)?;
        let written = document.parse::<Option<WrittenTask>>()?.unwrap_or_default();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if !values::is_safe_name(&name) {
            return Err(document.error(format!(
                "rename this file: `{name}` cannot be a task's name. {SAFE_NAME_ADVICE}"
            )));
        }
        if let Some(runner) = &written.runner {
            document.expect_one_of(runner, ("runner", &runner.value), &vocabulary.runners)?;
        }
        let source_keys = SourceKeys {
            repo: written.repo.as_ref(),
            rev: written.rev.as_ref(),
            fetch: written.fetch.as_ref(),
            sha256: written.sha256.as_ref(),
        };
        let image_keys = ImageKeys {
            image: written.image.as_ref(),
            workdir: written.workdir.as_ref(),
            activate: written.activate.as_ref(),
        };
        let image = Image::read(document, &image_keys)?;
        let kind = read_kind(document, written.kind.as_ref())?;
        let (source, hidden_tests) = match kind {
            TaskKind::Question => (question::source(document, &written)?, None),
            _ => (
                match &image {
                    Some(image) => image.source(document, &source_keys)?,
                    None => Source::read(document, &source_keys)?,
                },
                find_hidden_tests(document, written.hidden_tests.as_ref(), &name)?,
            ),
        };
        let time_limit = |written: &Text| TimeLimit::read(document, written.as_ref());
        let reference =
            written.reference.as_ref().map(|path| document.existing_path("reference", path));
        let audit = WrittenAudit {
            scope: written.scope,
            test_paths: written.test_paths,
            language_version: written.language_version,
            rules: written.rules,
            deprecated: written.deprecated,
        };
        let (network, hosts) = read_network(document, written.network.as_ref())?;
        let task = Self {
            file: path.canonicalize().cannot("find", path)?,
            source,
            image,
            kind,
            brief: read_brief(document, written.brief.as_ref(), &name)?,
            hidden_tests,
            reference: reference.transpose()?,
            issue: written.issue.map(Into::into),
            setup: command(written.setup),
            test: command(written.test),
            hidden_test_command: command(written.hidden_test_command),
            runner: written.runner.map(|runner| runner.value),
            listed: ListedTests::read(written.tests_to_fix, written.tests_to_keep),
            checks: read_checks(document, written.checks.unwrap_or_default())?,
            audit: AuditSettings::read(document, audit, vocabulary)?,
            timeout: time_limit(&written.timeout)?.unwrap_or(TIMEOUT),
            test_timeout: time_limit(&written.test_timeout)?,
            setup_timeout: time_limit(&written.setup_timeout)?.unwrap_or(SETUP_TIMEOUT),
            network,
            hosts,
            env: values::read_env(document, written.env)?,
            expose: read_expose(document, written.expose.as_ref())?,
            inputs: Vec::new(),
            from_bundle: None,
            contestants: lineup::read_contestants(
                document,
                &written.contestants.unwrap_or_default(),
                vocabulary,
            )?,
            name,
        };
        match task.what_is_missing() {
            Some(problem) => Err(document.error(problem)),
            None => Ok(task),
        }
    }

    /// A task with no brief and nothing hidden, through which an audit runs a diff's tests.
    pub fn for_audit(
        source: Source,
        test: &str,
        setup: Option<&str>,
        audit: AuditSettings,
    ) -> Self {
        Self {
            name: "audit".to_owned(),
            file: PathBuf::new(),
            source,
            image: None,
            kind: TaskKind::Fix,
            brief: String::new(),
            hidden_tests: None,
            reference: None,
            issue: None,
            setup: setup.map(str::to_owned),
            test: Some(test.to_owned()),
            hidden_test_command: None,
            runner: None,
            listed: ListedTests::default(),
            checks: Vec::new(),
            audit,
            timeout: TIMEOUT,
            test_timeout: None,
            setup_timeout: SETUP_TIMEOUT,
            network: Network::None,
            hosts: Vec::new(),
            env: BTreeMap::new(),
            expose: Vec::new(),
            inputs: Vec::new(),
            from_bundle: None,
            contestants: Vec::new(),
        }
    }

    /// Whether a hidden test or check must fail on the base.
    pub fn needs_something_to_fix(&self) -> bool {
        self.kind == TaskKind::Fix
            && (self.hidden_tests.is_some() || !self.checks.is_empty() || !self.listed.is_empty())
    }

    fn what_is_missing(&self) -> Option<String> {
        if !self.listed.is_empty() {
            return self.listed.what_is_missing(self);
        }
        if !self.checks.is_empty() || self.kind == TaskKind::Question {
            return None;
        }
        if self.test.is_none() {
            return Some(
                "the task has no `test`. Add the command that runs the whole suite, such as \
                 `test: python3 -m pytest`, or add `checks`."
                    .to_owned(),
            );
        }
        (self.kind == TaskKind::Fix && self.hidden_tests.is_none()).then(|| {
            format!(
                "nothing would show that the bug is fixed. Put hidden tests in \
                 ../hidden-tests/{}, name their place with `hidden_tests`, or add `checks`.",
                self.name
            )
        })
    }
}

fn command(written: Text) -> Option<String> {
    written.map(|command| command.value).filter(|command| !command.trim().is_empty())
}

fn read_kind(
    document: &Document,
    written: Option<&Spanned<String>>,
) -> Result<TaskKind, ConfigError> {
    let Some(written) = written else { return Ok(TaskKind::Fix) };
    let kind = written.value.to_lowercase();
    document.expect_one_of(written, ("kind", &kind), &["fix", "refactor", "question"])?;
    Ok(match kind.as_str() {
        "fix" => TaskKind::Fix,
        "refactor" => TaskKind::Refactor,
        _ => TaskKind::Question,
    })
}

fn read_brief(
    document: &Document,
    written: Option<&Spanned<String>>,
    name: &str,
) -> Result<String, ConfigError> {
    let default = format!("../briefs/{name}.md");
    let path = match written {
        Some(written) => document.existing_path("brief", written)?,
        None => document.host_path(&default),
    };
    if !path.exists() {
        return Err(document.error(format!(
            "the task has no brief. Write {default}, or name another file with `brief`."
        )));
    }
    let brief = yaml::read_text(&path)?;
    if brief.trim().is_empty() {
        let problem = "the brief is empty. Write what the agents are to do.".to_owned();
        return Err(ConfigError::InFile { path, problem });
    }
    Ok(brief)
}

fn find_hidden_tests(
    document: &Document,
    written: Option<&Spanned<String>>,
    name: &str,
) -> Result<Option<PathBuf>, ConfigError> {
    if let Some(written) = written {
        return document.existing_path("hidden_tests", written).map(Some);
    }
    let default = |ending| document.host_path(&format!("../hidden-tests/{name}{ending}"));
    Ok(["", ".patch", ".diff"].into_iter().map(default).find(|path| path.exists()))
}

fn read_checks(
    document: &Document,
    written: Vec<Spanned<Check>>,
) -> Result<Vec<Check>, ConfigError> {
    let mut names = BTreeSet::new();
    let read = |check: Spanned<Check>| {
        let Check { name, run } = &check.value;
        if name.trim().is_empty() || run.trim().is_empty() {
            return Err(document.error_at(&check, "a check needs a `name` and a command to `run`."));
        }
        if !names.insert(name.clone()) {
            return Err(
                document.error_at(&check, format!("two checks are called `{name}`. Rename one."))
            );
        }
        Ok(check.value)
    };
    written.into_iter().map(read).collect()
}

fn read_network(
    document: &Document,
    written: Option<&Spanned<Strings>>,
) -> Result<(Network, Vec<String>), ConfigError> {
    const SETTINGS: [&str; 3] = ["open", "model", "none"];
    let Some(written) = written else { return Ok((Network::Open, Vec::new())) };
    let refuse = |problem: String| document.error_at(written, problem);
    let entries = written.value.0.iter().flat_map(|entry| entry.split([',', ' ', '\n']));
    let entries: Vec<_> =
        entries.filter(|entry| !entry.is_empty()).map(str::to_lowercase).collect();
    let mut hosts = Vec::new();
    for entry in &entries {
        match entry.as_str() {
            "open" if entries.len() == 1 => return Ok((Network::Open, hosts)),
            "none" if entries.len() == 1 => return Ok((Network::None, hosts)),
            "open" | "none" => {
                return Err(refuse(format!("`network` cannot be both `{entry}` and a list.")));
            }
            "model" => {}
            // A lone word is far more often a mistyped setting than a machine's name.
            word if !word.contains(['.', ':', '*']) && word != "localhost" => {
                return Err(refuse(format!(
                    "`network` has `{word}`, which is neither a setting nor a full host name. {} \
                     A host whose name has no dot needs its port.",
                    text::suggestion(word, &SETTINGS)
                )));
            }
            host => {
                let rule: HostRule = host.parse().map_err(|advice| {
                    refuse(format!("`network` has `{host}`, which cannot be allowed. {advice}"))
                })?;
                hosts.push(rule.to_string());
            }
        }
    }
    if entries.is_empty() {
        let advice = "Write `open`, `model`, `none` or a list of hosts.";
        return Err(refuse(format!("`network` is empty. {advice}")));
    }
    Ok((if hosts.is_empty() { Network::Model } else { Network::Hosts }, hosts))
}

fn read_expose(
    document: &Document,
    written: Option<&Spanned<Strings>>,
) -> Result<Vec<PathBuf>, ConfigError> {
    let Some(written) = written else { return Ok(Vec::new()) };
    let mut paths = Vec::new();
    for entry in &written.value.0 {
        let path = document.host_path(entry);
        if !path.exists() {
            let problem =
                format!("`expose` names `{entry}`, which does not exist. Correct or remove it.");
            return Err(document.error_at(written, problem));
        }
        // Commands will use the path as it is written, links and all.
        if Path::new(entry).is_absolute() && path != Path::new(entry) {
            paths.push(entry.into());
        }
        paths.push(path);
    }
    Ok(paths)
}
