//! Works out an instance's task from its record and the overrides.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::instance::{Instance, Record as Keys};
use super::script::{Script, WORKDIR};
use super::suite::{self, Commands, TestFiles};
use crate::change::Layout;
use crate::config::{self, Overrides};
use crate::{patch, text};

/// The keys that come first in a task's file. The lists come last.
const FIRST_KEYS: &str =
    "image workdir activate repo rev fetch sha256 reference setup test hidden_test_command";
/// Parts of the names of SWE-bench's log parsers, for runners that do not report to arena.
const OTHER_RUNNERS: &str = "ant cucumber doctest googletest jasmine jekyll jq karma micropython minitest phpunit redis rspec ruby";

/// Why an instance cannot be run, and the keys of the overrides that would let it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub reason: String,
    pub keys: Vec<&'static str>,
}

const SETUP: &str = "setup: python3 -m venv .venv && .venv/bin/pip install -e . pytest";
const TEST: &str = "test: .venv/bin/python -m pytest {tests}";
const ENV: &str = r#"env: {PATH: ".venv/bin:$PATH"}"#;
const REPO: &str = "repo: URL or PATH, of a git repository or an archive";

impl Gap {
    pub fn new(reason: impl Into<String>, keys: &[&'static str]) -> Self {
        Self { reason: reason.into(), keys: keys.to_vec() }
    }
}

pub struct Draft {
    pub keys: Keys,
    /// Empty where the overrides name other hidden tests, or there are none.
    pub test_patch: String,
}

/// The overrides' entries for this instance, the closer over the more general.
pub fn overrides_for(instance: &Instance, overrides: &Overrides) -> Keys {
    let entries = overrides.entries.iter();
    let mut entries: Vec<_> =
        entries.filter_map(|(name, keys)| Some((instance.closeness(name)?, keys))).collect();
    entries.sort_by_key(|(closeness, _)| *closeness);
    let mut merged = Keys::new();
    for (_, keys) in entries {
        if keys.contains_key("repo") || keys.contains_key("fetch") {
            merged.retain(|key, _| !["repo", "rev", "fetch", "sha256"].contains(&key.as_str()));
        }
        lay_over(&mut merged, keys.clone());
    }
    for (key, value) in &mut merged {
        let values = if let Value::Array(items) = value {
            &mut items[..]
        } else {
            std::slice::from_mut(value)
        };
        for value in values.iter_mut().filter(|_| !key.starts_with("tests_to_")) {
            let Value::String(written) = value else { continue };
            *written = fill_in(written, instance);
            let is_url =
                key == "repo" && written.split('/').next().is_some_and(|it| it.contains(':'));
            if ["repo", "hidden_tests", "reference", "expose"].contains(&key.as_str()) && !is_url {
                *written = overrides
                    .folder
                    .join(config::with_home(written))
                    .to_string_lossy()
                    .into_owned();
            }
        }
    }
    merged
}

fn lay_over(keys: &mut Keys, closer: Keys) {
    for (key, value) in closer {
        match (keys.get_mut(&key), value) {
            (Some(Value::Object(pairs)), Value::Object(more)) => pairs.extend(more),
            (_, value) => drop(keys.insert(key, value)),
        }
    }
}

fn fill_in(written: &str, instance: &Instance) -> String {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"\$?\{(instance_id|version|base_commit)\}"));
    let field = |found: &Captures<'_>| match &found[0] {
        "{instance_id}" => instance.id.clone(),
        "{version}" => instance.version.clone(),
        "{base_commit}" => instance.base_commit.clone(),
        of_the_shell => of_the_shell.to_owned(),
    };
    FIELD.replace_all(written, field).into_owned()
}

fn text_of<'a>(keys: &'a Keys, key: &str) -> Option<&'a str> {
    keys.get(key)?.as_str()
}

impl Draft {
    /// `changes_compiled_code` says whether some patch for it needs the project built again.
    pub fn new(
        instance: &Instance,
        mut given: Keys,
        changes_compiled_code: bool,
    ) -> Result<Self, Gap> {
        let script = Script::read(&instance.eval_script);
        let written =
            [&instance.test_patch, &script.test_patch].into_iter().find(|it| !it.trim().is_empty());
        let test_patch = written.cloned().unwrap_or_default();
        let has_own_tests = given.contains_key("hidden_tests");
        let patches = match patch::read(test_patch.as_bytes()) {
            Ok(patches)
                if !patches.iter().any(|it| it.is_binary)
                    || test_patch.contains("\nGIT binary patch") =>
            {
                patches
            }
            read if has_own_tests => read.unwrap_or_default(),
            read => {
                let problem =
                    read.map_or("is not a patch", |_| "lacks the content of a binary file");
                return Err(Gap::new(
                    format!("the test patch {problem}"),
                    &["hidden_tests: FOLDER or PATCH"],
                ));
            }
        };
        if instance.to_fix.is_empty()
            && patches.is_empty()
            && !has_own_tests
            && !given.contains_key("tests_to_fix")
        {
            return Err(Gap::new(
                "there is no test patch, and no test to fix",
                &["tests_to_fix: [NAME]"],
            ));
        }

        let mut keys = source(instance, &script, &mut given)?;
        let is_in_image = keys.contains_key("workdir");
        let files = TestFiles::new(instance, &patches);
        let command = match text_of(&given, "test") {
            Some(command) => command.to_owned(),
            None => own_command(instance, &script, is_in_image && changes_compiled_code)?,
        };
        let fill = |command: &str| {
            files
                .fill_in(command)
                .ok_or_else(|| Gap::new("no file of tests is known", &["test: COMMAND"]))
        };
        let Commands { test, hidden_test_command } = match text_of(&given, "hidden_test_command") {
            Some(hidden) => Commands {
                test: files.split(&fill(&command)?).test,
                hidden_test_command: Some(fill(hidden)?),
            },
            None => files.split(&fill(&command)?),
        };
        given.retain(|key, _| !["test", "hidden_test_command", "skip"].contains(&key.as_str()));

        let has_lists = !instance.to_fix.is_empty() || given.contains_key("tests_to_fix");
        let derived = json!({
            "reference": (!instance.patch.trim().is_empty()).then(|| format!("../references/{}.patch", instance.id)),
            // With no list, only `test` can show which tests are to fix.
            "test": test.or_else(|| hidden_test_command.clone().filter(|_| !has_lists)),
            "hidden_test_command": hidden_test_command,
            "env": env(instance, &script, text_of(&keys, "workdir")),
            "test_paths": test_paths(&files),
            // The brief is an issue, which asks for no tests.
            "rules": {"no-tests": "off"},
            "tests_to_fix": instance.to_fix,
            "tests_to_keep": has_lists.then_some(&instance.to_keep),
        });
        keys.extend(derived.as_object().cloned().unwrap_or_default());
        lay_over(&mut keys, given);
        keys.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
        Ok(Self { keys, test_patch: if has_own_tests { String::new() } else { test_patch } })
    }

    pub fn to_yaml(&self) -> Result<String, String> {
        let mut keys: Vec<_> = self.keys.iter().collect();
        keys.sort_by_key(|(key, _)| {
            let first = FIRST_KEYS.split(' ').position(|first| first == *key);
            (key.starts_with("tests_to_"), first.unwrap_or(usize::MAX))
        });
        let write = |(key, value): (&String, &Value)| serde_saphyr::to_string(&json!({key: value}));
        keys.into_iter().map(write).collect::<Result<_, _>>().map_err(|error| error.to_string())
    }
}

/// The image, or the repository and its revision. Takes `image` out of `given`.
fn source(instance: &Instance, script: &Script, given: &mut Keys) -> Result<Keys, Gap> {
    let has_source = given.contains_key("repo") || given.contains_key("fetch");
    let image = match given.remove("image").as_ref().and_then(Value::as_str) {
        Some("none") => None,
        Some(image) => Some(image.to_owned()),
        None if has_source => None,
        None if !instance.image.is_empty() => Some(instance.image.clone()),
        // Whoever says how to set it up has no use for an image that was only guessed.
        None => suite::public_image(instance).filter(|_| !given.contains_key("setup")),
    };
    let mut keys = Keys::new();
    let mut set = |key: &str, value: &str| drop(keys.insert(key.to_owned(), value.into()));
    if let Some(image) = &image {
        set("image", image);
    }
    if has_source {
        if text_of(given, "repo").is_some_and(is_git)
            && !given.contains_key("sha256")
            && !instance.base_commit.is_empty()
        {
            set("rev", &instance.base_commit);
        }
    } else if image.is_some() {
        set("workdir", script.workdir.as_deref().unwrap_or(WORKDIR));
    } else if instance.repo.is_empty()
        || instance.base_commit.is_empty() && !given.contains_key("rev")
    {
        return Err(Gap::new(
            "there is no image, and no `repo` with a `base_commit`",
            &[REPO, SETUP, TEST],
        ));
    } else if given.contains_key("setup") {
        set("repo", &format!("https://github.com/{}", instance.repo));
        set("rev", &instance.base_commit);
    } else {
        let has_command = !script.test.is_empty() || suite::known_command(instance).is_some();
        let keys = [SETUP, if has_command { ENV } else { TEST }];
        return Err(Gap::new("there is no image, so the environment is unknown", &keys));
    }
    Ok(keys)
}

fn is_git(repo: &str) -> bool {
    static ARCHIVE: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?i)\.(tar|t?gz|t?bz2|t?xz|zip|crate|whl)($|[?#])"));
    let path = Path::new(repo);
    if path.is_absolute() {
        path.join(".git").exists() || path.join("HEAD").is_file()
    } else {
        !ARCHIVE.is_match(repo)
    }
}

fn own_command(instance: &Instance, script: &Script, builds_again: bool) -> Result<String, Gap> {
    static TOX: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^tox --current-env .* --( |$)"));
    static BASH: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"\[\[|<\(|&>|\|&|\b(source|pushd|pipefail)\s"));
    if instance
        .log_parser
        .split('_')
        .any(|word| OTHER_RUNNERS.split(' ').any(|other| other == word))
    {
        let reason =
            format!("the runner behind `{}` does not report to arena", instance.log_parser);
        return Err(Gap::new(
            reason,
            &["test: a COMMAND that writes JUnit XML to $ARENA_JUNIT, or prints TAP"],
        ));
    }
    // tox only passes the files on to pytest, and would keep arena's variables from it.
    let scripted = TOX.replace(&script.test, format!("{} ", suite::PYTEST)).into_owned();
    let test =
        Some(scripted).filter(|test| !test.is_empty()).or_else(|| suite::known_command(instance));
    let test = test.ok_or_else(|| Gap::new("the test runner is unknown", &["test: COMMAND"]))?;
    let mut steps = Vec::new();
    if builds_again {
        steps.push("python setup.py build_ext --inplace".to_owned());
    }
    steps.extend(script.preparation.iter().cloned().chain([test]));
    let command = steps.join("\n");
    let quoted = shlex::try_quote(&command).ok().filter(|_| BASH.is_match(&command));
    Ok(quoted.map_or_else(|| command.clone(), |quoted| format!("bash -c {quoted}")))
}

/// A project that the image holds a second copy of must come from the tree.
fn env(instance: &Instance, script: &Script, workdir: Option<&str>) -> Value {
    let mut env = script.env.clone();
    let is_django = instance.repo == suite::DJANGO;
    let is_copied =
        |step: &String| step.contains("setup.py install") || step.ends_with("install .");
    if let Some(workdir) = workdir.filter(|_| is_django || script.install.iter().any(is_copied)) {
        env.entry("PYTHONPATH".to_owned()).or_insert_with(|| workdir.to_owned());
    }
    if is_django && workdir.is_some() {
        env.entry("LC_ALL".to_owned()).or_insert_with(|| "C.UTF-8".to_owned());
    }
    json!(env)
}

/// A test patch may change a helper that lies among the sources, which arena would not lay down.
fn test_paths(files: &TestFiles<'_>) -> Option<Vec<String>> {
    let is_python =
        |path: &&String| Path::new(path).extension().is_some_and(|ending| ending == "py");
    let helpers =
        files.changed.iter().filter(is_python).filter(|path| !Layout::default().is_test(path));
    let helpers: Vec<String> = helpers.map(|path| globset::escape(path)).collect();
    let usual = ["**/tests", "test", "testing", "test_*.py", "*_test.py"].map(str::to_owned);
    (!helpers.is_empty()).then(|| usual.into_iter().chain(helpers).collect())
}

/// Whether a patch changes a compiled extension of a Python project.
pub fn changes_compiled_code(instance: &Instance, patch: &str) -> bool {
    static COMPILED: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?m)^--- a/\S+\.(pyx|pxd|pxi|tp|c|cc|cpp|h)\s"));
    instance.listed().any(|test| test.contains(".py::")) && COMPILED.is_match(patch)
}
