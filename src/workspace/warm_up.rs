//! The last step of setting up, for tools that download and build only when the tests are run.
//!
//! Without it every trial would build the dependencies again, and could not, having no network.

use std::collections::BTreeMap;
use std::path::Path;

use crate::config::Task;
use crate::{files, text};

const BUILDING_PROGRAMS: &[&str] =
    &["cargo", "go", "gotestsum", "mvn", "mvnw", "gradle", "gradlew", "tox", "uv", "uvx"];
const TASK_RUNNERS: &[&str] = &["make", "gmake", "just", "task"];
/// What shows such a tool, when a makefile or a script hides it.
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "go.work",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "tox.ini",
    "tox.toml",
    "uv.lock",
];
const TOX_FILES: &[&str] = &["tox.ini", "tox.toml", "setup.cfg", "pyproject.toml"];
/// From Cargo, Go, Maven, Gradle, uv and pip, in that order.
const DOWNLOAD_FAILURE: &str = r#"(?m)^error: failed to (get|download|load source)|^\S*go\S*: .*: Get "https?:|^\[ERROR\].*Could not transfer artifact|^\s+> Could not (GET|HEAD) '|Caused by: Failed to fetch: `|^ERROR: Could not find a version that satisfies"#;
/// Where these tools keep their downloads and builds, below HOME.
pub const CACHES: &[&str] = &[".cargo", ".m2", ".gradle", "go", ".cache"];

pub struct WarmUp {
    /// The task's `test`, so that the features and flags of the build are the same.
    pub command: String,
    /// What every later process needs as well, to find things as this one leaves them.
    pub lasting_env: BTreeMap<String, String>,
}

impl WarmUp {
    pub fn for_task(task: &Task, source: &Path) -> Option<Self> {
        let command = task.test.as_ref()?;
        let names =
            |programs: &[&str]| text::program_words(command).any(|word| programs.contains(&word));
        let is_script =
            |word: &str| Path::new(word).extension().is_some_and(|ending| ending == "sh");
        let is_indirect = names(TASK_RUNNERS)
            || text::program_words(command).any(is_script)
            || command.trim_start().starts_with("./");
        let holds_manifest = || MANIFESTS.iter().any(|name| source.join(name).is_file());
        (names(BUILDING_PROGRAMS) || is_indirect && holds_manifest()).then(|| Self {
            command: command.clone(),
            lasting_env: [("TOX_OVERRIDE".to_owned(), tox_overrides(source))].into(),
        })
    }

    /// Whether the output has a tool's own words for a package that it could not get.
    pub fn could_not_download(output: &[u8]) -> bool {
        text::pattern(DOWNLOAD_FAILURE).is_match(&String::from_utf8_lossy(output))
    }

    /// Builds all that there is, and runs no test where the tool allows that.
    pub fn env(tmp: &Path) -> BTreeMap<String, String> {
        let cargo_runner = format!(
            "CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER",
            std::env::consts::ARCH.to_uppercase()
        );
        let report = tmp.join("junit.xml").to_string_lossy().into_owned();
        let variables = [
            ("ARENA_JUNIT", report.as_str()),
            (cargo_runner.as_str(), "true"),
            ("GOFLAGS", "-exec=true"),
            ("PYTEST_ADDOPTS", "--collect-only"),
            // These two fetch their test engines only when they run tests.
            ("MAVEN_OPTS", "-Dmaven.test.failure.ignore=true"),
            ("GRADLE_OPTS", "-Dorg.gradle.continue=true -Dorg.gradle.daemon=false"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }
}

/// tox installs the project at every run. From a source archive, its default, that takes the network.
fn tox_overrides(source: &Path) -> String {
    let chosen =
        text::pattern(r#"(?m)^\s*package\s*=\s*["']?(skip|editable|external|deps-only|wheel)"#);
    let has_chosen = TOX_FILES
        .iter()
        .filter_map(|name| files::read(&source.join(name)).ok())
        .any(|file| chosen.is_match(&String::from_utf8_lossy(&file)));
    let overrides = |section: &str| {
        let package = (!has_chosen).then(|| format!("{section}.package=wheel"));
        package.into_iter().chain([format!("{section}.pass_env+=ARENA_*,PYTEST_ADDOPTS")])
    };
    ["testenv", "env_run_base", "tool.tox.env_run_base"]
        .into_iter()
        .flat_map(overrides)
        .collect::<Vec<_>>()
        .join(";")
}
