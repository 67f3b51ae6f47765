//! `go test`, through a script that it starts each package's tests with.
//!
//! `-json` would change what the command prints, and so break a pipeline that reads it. With
//! `-exec`, the script gets the same framed stream that `-json` is made from, and the cache of
//! results is off.

mod package;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use self::package::Package;
use self::stream::Run;
use super::junit::sources::{Sources, folder_of};
use super::junit::{self, Remains};
use super::results::WHOLE_SUITE;
use super::{Ended, Instruments, Results, Runner};
use crate::files::{self, FileContext, FileError};
use crate::record::{Status, TestId};
use crate::syntax::text;

const FOLDER: &str = "go";
const LAUNCHER: &str = "arena_go_test.sh";
const STAND_IN: &str = include_str!("go/stand_in.sh");

/// Also matches inside a line of `-json`. Printing it can only count against a package that never ran.
static UNBUILT: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"FAIL(?:\\t|\s+)(\S+) \[(?:build|setup) failed\]"));
static COMPILE_ERROR: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(?:vet: )?(\S+\.go):[0-9]+:[0-9]+: "));

pub struct Go;

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn is_named_by(&self, command: &str) -> bool {
        let words: Vec<&str> = super::program_words(command).filter(|it| !it.is_empty()).collect();
        let runs_tests =
            words.windows(2).any(|pair| pair == ["go", "test"]) && !words.contains(&"-c");
        runs_tests || words.iter().any(|word| word.split('@').next() == Some("gotestsum"))
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (LAUNCHER, include_str!("go/arena_go_test.sh")),
            ("arena_go_crash.awk", include_str!("go/arena_go_crash.awk")),
        ]
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let (host, inside) = (instruments.enclosure.host(), instruments.enclosure.inside());
        let folder = host.exchange.join(FOLDER);
        files::remove(&folder)?;
        let launcher = folder.join(LAUNCHER);
        files::write(&launcher, self.hooks()[0].1)?;
        fs::set_permissions(&launcher, Permissions::from_mode(0o755)).cannot("write", &launcher)?;
        instruments.set_path("ARENA_GO", &inside.exchange.join(FOLDER));

        let launcher = inside.exchange.join(FOLDER).join(LAUNCHER).to_string_lossy().into_owned();
        let exec = if launcher.contains(' ') {
            format!("'-exec=\"{launcher}\"'")
        } else {
            format!("-exec={launcher}")
        };
        let flags = format!("{exec} -failfast=false");
        instruments.env.insert("ARENA_GOFLAGS".to_owned(), flags.clone());
        // These reach a `go` that is named by its path. To set GOFLAGS where it is unset would
        // override a makefile's `GOFLAGS ?=`.
        if let Some(own) = instruments.variable("GOFLAGS") {
            instruments.env.insert("GOFLAGS".to_owned(), format!("{own} {flags}"));
        } else {
            let file = Path::new(".config/go/env");
            let settings = files::read_untrusted(&host.home.join(file)).unwrap_or_default();
            let settings = String::from_utf8_lossy(&settings);
            let own = settings.lines().rev().find_map(|line| line.strip_prefix("GOFLAGS="));
            let line = format!("GOFLAGS={} {flags}\n", own.unwrap_or_default());
            junit::add_to_settings(&host.home, file, &line)?;
        }
        instruments.stand_in_for("go", STAND_IN)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(&Remains::of(ended))
    }
}

fn read(remains: &Remains<'_>) -> Option<Results> {
    let folders = |kind: &str| -> Vec<PathBuf> {
        let folder = remains.host.exchange.join(FOLDER);
        let mut found = files::list(&folder).unwrap_or_default();
        found.retain(|path| {
            files::is_real_folder(&folder)
                && files::is_real_folder(path)
                && path.file_stem().is_some_and(|stem| stem == kind)
        });
        found
    };
    let (commands, packages) = (folders("command"), folders("package"));
    let ends_unbuilt = || UNBUILT.is_match(&String::from_utf8_lossy(&remains.output.end));
    if commands.is_empty() && packages.is_empty() && !ends_unbuilt() {
        return None;
    }
    let log = String::from_utf8_lossy(remains.output.whole());

    let sources = remains.sources();
    let mut results = Results::none_from(Go.name());
    results.is_complete = !(remains.timed_out() && packages.is_empty());
    let mut started = BTreeSet::new();
    for run in packages.iter().map(|folder| Run::read(folder)) {
        let folder = remains.relative(&run.folder);
        results.is_complete &= run.is_complete;
        Package::new(&sources, folder).record(&mut results, &run);
        started.insert(folder.to_owned());
    }

    let printed: Vec<String> =
        commands.iter().map(|it| stream::text_of(&it.join("output"))).collect();
    let printed = || printed.iter().map(String::as_str).chain([&*log]);
    let errors = compile_errors(printed());
    let unbuilt: BTreeSet<&str> = printed()
        .flat_map(|text| UNBUILT.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect();
    let modules = if unbuilt.is_empty() { Vec::new() } else { modules(&sources) };
    for folder in unbuilt.iter().filter_map(|package| folder_of_package(&modules, package)) {
        let is_own = |line: &&String| {
            let file = COMPILE_ERROR.captures(line).and_then(|it| it.get(1));
            file.is_some_and(|it| folder.ends_with(folder_of(it.as_str().trim_start_matches("./"))))
        };
        let reason = errors.iter().find(is_own).or(errors.first());
        let reason = reason.map_or("its package does not build", String::as_str);
        if !started.contains(&folder) {
            Package::new(&sources, &folder).record_unloaded(
                &mut results,
                Status::LoadError,
                reason,
            );
        }
    }

    let has_failed = |it: &PathBuf| !matches!(stream::text_of(&it.join("status")).trim(), "" | "0");
    let is_blank = results.ids().next().is_none() && results.load_errors().next().is_none();
    if is_blank && commands.iter().any(has_failed) {
        let reason = errors
            .first()
            .cloned()
            .or_else(|| crate::text::last_lines(&remains.output.end, 1).pop());
        results.record_unloaded(TestId::new(WHOLE_SUITE), Status::LoadError, reason.as_deref());
    } else if is_blank && packages.is_empty() && !log.contains("[no test files]") {
        // As with `go test -c`, which only builds what another step runs.
        return None;
    }
    Some(results)
}

fn compile_errors<'a>(outputs: impl Iterator<Item = &'a str>) -> Vec<String> {
    #[derive(serde::Deserialize)]
    struct Event {
        #[serde(rename = "Output")]
        output: String,
    }
    let plain =
        |line: &str| serde_json::from_str(line).map_or(line.to_owned(), |it: Event| it.output);
    let lines = outputs.flat_map(str::lines).filter(|line| line.contains(".go:")).map(plain);
    lines.filter(|line| COMPILE_ERROR.is_match(line)).collect()
}

/// The import path and the folder of each module in the tree.
fn modules(sources: &Sources) -> Vec<(String, &str)> {
    let module = |file| {
        let text = sources.text(file);
        let line = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        let path = line.split_whitespace().next()?.trim_matches('"');
        Some((path.to_owned(), folder_of(file)))
    };
    sources
        .with_stem("go")
        .filter(|it| text::file_name(it) == "go.mod")
        .filter_map(module)
        .collect()
}

fn folder_of_package(modules: &[(String, &str)], package: &str) -> Option<String> {
    let holders = modules.iter().filter_map(|(path, folder)| {
        let rest = package.strip_prefix(path).filter(|it| it.is_empty() || it.starts_with('/'))?;
        Some((rest, *folder))
    });
    let (rest, folder) = holders.min_by_key(|(rest, folder)| (rest.len(), folder.len()))?;
    Some(format!("{folder}{rest}").trim_start_matches('/').to_owned())
}
