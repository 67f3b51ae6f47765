//! Holds the help and the manual against the real definitions. `tests/cli/manual.rs` runs the
//! examples that need no model.

use std::collections::BTreeSet;
use std::path::Path;

use clap::Parser;
use serde_json::{Value, json};

use super::{Arguments, public_commands, vocabulary};
use crate::config::{AuditSettings, ConfigError, LineupFile, Overrides, Task};
use crate::record::Network;
use crate::{files, text};

/// Every command with its whole name, as in `arena export bundle`.
fn all_commands() -> Vec<(String, clap::Command)> {
    let (mut all, mut pending) = (Vec::new(), vec![("arena".to_owned(), public_commands())]);
    while let Some((name, command)) = pending.pop() {
        let below = command.get_subcommands();
        pending.extend(below.map(|it| (format!("{name} {}", it.get_name()), it.clone())));
        all.push((name, command));
    }
    all
}

fn manual() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = ["", "docs", "docs/runners"].map(|folder| files::list(&root.join(folder)).unwrap());
    let pages = pages.iter().flatten().filter(|path| path.extension() == Some("md".as_ref()));
    pages.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Parses each call of arena in a script, and gives the calls.
fn expect_valid(script: &str, place: &str) -> Vec<String> {
    let call = text::pattern(r"(?m)(?:^ *|[|&(] *)(arena [^|&>#)\n]*)");
    let script = script.replace("\\\n", "");
    let calls: Vec<_> = call.captures_iter(&script).map(|it| it[1].trim().to_owned()).collect();
    for call in &calls {
        if let Err(error) = Arguments::try_parse_from(shlex::split(call).unwrap()) {
            assert!(!error.use_stderr(), "{place}: {call}\n{error}");
        }
    }
    calls
}

#[test]
fn every_help_has_a_valid_example_of_its_own_command() {
    for (name, command) in all_commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let calls = expect_valid(&help, &name);
        assert!(calls.iter().any(|call| call.starts_with(&name)), "`{name}` has no example");
    }
}

#[test]
fn every_command_line_in_the_manual_is_valid() {
    let script = text::pattern(r"(?s)```sh\n(.*?)```");
    let mut calls = Vec::new();
    for (page, text) in manual() {
        calls.extend(script.captures_iter(&text).flat_map(|it| expect_valid(&it[1], &page)));
    }
    assert!(calls.len() > 50, "{calls:?}");
}

#[test]
fn the_manual_names_every_command_and_flag() {
    let manual: String = manual().into_iter().map(|(_, text)| text).collect();
    let mut unnamed = BTreeSet::new();
    for (name, command) in all_commands() {
        let flags = command.get_arguments().filter_map(clap::Arg::get_long);
        let names = flags.map(|flag| format!("--{flag}")).chain([name]);
        unnamed.extend(names.filter(|name| !manual.contains(name)));
    }
    assert_eq!(unnamed, BTreeSet::new());
}

/// Loads a block as what its first key makes it, among the files that the examples name.
fn load(block: &str) -> Result<(), ConfigError> {
    let project = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        files::write(&project.path().join(name), text).unwrap();
        project.path().join(name)
    };
    let named = "briefs/a.md hidden-tests/a/test_a.py tasks/mean/fix.patch fixes/monday.patch \
                 my-agent.sh my-judge.sh patches/gpt/a.patch archives/Flask-2.2.2.tar.gz";
    named.split(' ').for_each(|name| drop(write(name, "text")));
    let published = write("published/gpt.yaml", "a: resolved");
    let lineup = |text: &str| LineupFile::read(&write("arena.yaml", text));
    let with_set = "contestants: [{patches: patches/gpt, published: published/gpt.yaml}]";
    let first = block.lines().find(|line| !line.starts_with('#')).unwrap();
    match first.split(':').next().unwrap() {
        // Other programs' files. The tests of the audit's formats give them to those programs.
        "name" | "repos" => Ok(()),
        "audit" => AuditSettings::load("arena.yaml", block.as_bytes(), &vocabulary()).map(drop),
        "contestants" => lineup(block)?.contestants(&vocabulary()).map(drop),
        "- {patches" => {
            lineup(&format!("contestants:\n{block}"))?.contestants(&vocabulary()).map(drop)
        }
        "mean" => {
            files::write(&published, block)?;
            lineup(with_set)?.contestants(&vocabulary()).map(drop)
        }
        "limits" => lineup(block)?.update_limits(&mut Vec::new()),
        "panel" => {
            let file = lineup(&format!("{block}contestants: [{{agent: claude, model: sonnet}}]"))?;
            file.judges(&file.contestants(&vocabulary())?, &vocabulary())?;
            file.criteria().map(drop)
        }
        "\"*\"" => Overrides::load(&write("overrides.yaml", block)).map(drop),
        key => {
            let mut task: Value = serde_saphyr::from_str(block).unwrap();
            if key == "activate" {
                task["image"] = json!("python:3.12");
            }
            if key != "kind" && task["workdir"].is_null() && task["repo"].is_null() {
                task["repo"] = json!("https://example.com/name");
            }
            if key != "kind" && task["test"].is_null() {
                task["test"] = json!("pytest");
            }
            if key == "kind" {
                files::remove(&project.path().join("hidden-tests"))?;
            }
            Task::load(&write("tasks/a.yaml", &task.to_string()), &vocabulary()).map(drop)
        }
    }
}

#[test]
fn every_yaml_example_in_the_manual_loads() {
    let (block, mut loaded) = (text::pattern(r"(?s)```yaml\n(.*?)```"), 0);
    for (page, text) in manual() {
        for found in block.captures_iter(&text) {
            load(&found[1]).unwrap_or_else(|error| panic!("{page}: {error}\n{}", &found[1]));
            loaded += 1;
        }
    }
    assert!(loaded > 15);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let link = text::pattern(r"\]\(([^):#]*)(?:#([^)]+))?\)");
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let mut broken = Vec::new();
    for (page, text) in manual() {
        for found in link.captures_iter(&text) {
            let path = Path::new(&page);
            let target =
                if found[1].is_empty() { path.into() } else { path.with_file_name(&found[1]) };
            let has = |anchor: regex::Match<'_>| {
                let text = std::fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// These keys need a network, an image or a model, so no test can run them.
#[test]
fn the_tasks_and_the_lineup_of_format_1_load() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1/project");
    let tasks = files::list(&project.join("unrun")).unwrap();
    let tasks = tasks.iter().map(|file| Task::load(file, &vocabulary()).unwrap());
    let networks: Vec<_> = tasks.map(|task| task.network).collect();
    assert_eq!(networks, [Network::Model, Network::None, Network::Hosts]);

    let lineup = LineupFile::read(&project.join("models.yaml")).unwrap();
    let contestants = lineup.contestants(&vocabulary()).unwrap();
    assert_eq!(
        contestants.iter().map(|it| &it.name).collect::<Vec<_>>(),
        ["sonnet", "qwen3", "monday"]
    );
    assert_eq!(lineup.judges(&contestants, &vocabulary()).unwrap().unwrap().len(), 2);
}
