//! Takes stock of the environment that a base's tests run in.

mod packages;

use std::path::Path;
use std::time::Duration;

use super::{Base, SourceFiles, User, WorkspaceError};
use crate::config::Task;
use crate::files::FileContext;
use crate::record::{Environment, Versions};
use crate::sandbox::Process;
use crate::{digest, files, text};

const SYSTEM: &str = r#"(. /etc/os-release && echo "system $PRETTY_NAME")"#;
const PYTHON_WORDS: &[&str] = &["python", "pytest", "pip", "uv", "tox"];
const PYTHON: &str = r#"for python in .venv/bin/python venv/bin/python python3 python; do
    command -v $python >/dev/null && break
done
echo "python $($python -V 2>&1)""#;
const PYTEST: &str = r#"echo "pytest $($python -c 'from importlib.metadata import version; print(version("pytest"))')""#;
const JAVA: &str = r#"echo "java $(java -version 2>&1 | grep ' version ')""#;
/// A manifest, and what prints the name and version of the tool that it calls for.
const TOOLS: &[(&str, &str)] = &[
    ("package.json", r#"echo "node $(node --version)""#),
    ("Cargo.toml", r#"echo "rustc $(rustc --version)""#),
    ("go.mod", r#"echo "go $(go version)""#),
    ("pom.xml", JAVA),
    ("build.gradle", JAVA),
    ("build.gradle.kts", JAVA),
];

/// It is measured inside the sandbox, once for each base.
pub fn environment_of(task: &Task, base: &Base) -> Result<Environment, WorkspaceError> {
    let script = script(task, base);
    let file = base.folder().join(format!("environment-{}.json", digest::cache_key(&script)));
    if let Ok(cached) = files::read_json(&file) {
        return Ok(cached);
    }
    let workspace = base.workspace(User::Nobody)?;
    let enclosure = workspace.enclosure();
    let packages = packages::installed(enclosure.host(), base.snapshot())?;

    let scratch = tempfile::tempdir_in(base.folder());
    let scratch = scratch.cannot("create a folder in", base.folder())?;
    let log = scratch.path().join("versions");
    enclosure.run(&Process {
        network: base.site().sandbox.least_network(),
        stderr: Some(scratch.path().join("errors")),
        ..Process::shell(&script, Duration::from_mins(1), &log)
    })?;
    let lines = text::plain_lines(&files::read(&log)?);
    let os = lines.iter().find_map(|line| line.strip_prefix("system "));

    let environment = Environment {
        os: os.unwrap_or(std::env::consts::OS).to_owned(),
        architecture: std::env::consts::ARCH.to_owned(),
        sandbox: base.site().sandbox.kind().to_string(),
        image: base.site().sandbox.image_id().map(str::to_owned),
        tools: versions(&lines),
        packages,
        source_sha256: SourceFiles::of(base.source().clone())?.digest()?,
    };
    files::write_json(&file, &environment)?;
    Ok(environment)
}

fn script(task: &Task, base: &Base) -> String {
    let commands = [&task.setup, &task.test, &task.hidden_test_command].into_iter().flatten();
    let commands = commands.chain(task.checks.iter().map(|check| &check.run));
    let words: Vec<&str> = commands.flat_map(|command| text::program_words(command)).collect();
    let names = |program: &str| words.iter().any(|word| word.starts_with(program));
    let has = |manifest: &str| base.snapshot().tracks(Path::new(manifest));

    let mut lines = vec![SYSTEM];
    if PYTHON_WORDS.iter().any(|word| names(word)) || has("pyproject.toml") || has("setup.py") {
        lines.push(PYTHON);
        lines.extend(names("pytest").then_some(PYTEST));
    }
    let is_used = |(manifest, _): &&(&str, &str)| {
        has(manifest) || *manifest == "package.json" && names("node")
    };
    lines.extend(TOOLS.iter().filter(is_used).map(|(_, line)| *line));
    lines.dedup();
    lines.join("\n")
}

/// From lines such as `go go version go1.24.1 linux/amd64`. A tool that is missing has no number.
fn versions(lines: &[String]) -> Versions {
    let line = text::pattern(r"^(python|pytest|node|rustc|go|java) \D*(\d[\w.+-]*)");
    let is_found = |line: &&String| !line.contains("not found");
    let found = lines.iter().filter(is_found).filter_map(|text| line.captures(text));
    found.map(|parts| (parts[1].to_owned(), parts[2].to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_way_to_state_its_version_is_read() {
        let lines = [
            "system Debian 13",
            "python Python 3.13.5",
            "node v22.1.0",
            "go go version go1.24.1 linux/amd64",
            r#"java openjdk version "21.0.8" 2025-07-15"#,
            "rustc",
        ];
        let found: Vec<_> = versions(&lines.map(str::to_owned)).into_values().collect();
        assert_eq!(found, ["1.24.1", "21.0.8", "22.1.0", "3.13.5"]);
    }
}
