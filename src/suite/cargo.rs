//! `cargo test`, through wrappers that Cargo starts around rustc, rustdoc and each test binary.

mod harness;
mod records;
mod sources;

use std::path::Path;

use toml_edit::{DocumentMut, Item};

use super::{Ended, Instruments, Results, Runner};
use crate::files::{self, FileError};

const HOOKS: &[(&str, &str)] = &[
    ("cargo-stand-in.sh", include_str!("cargo/stand-in.sh")),
    ("cargo-rustc.sh", include_str!("cargo/rustc.sh")),
    ("cargo-rustdoc.sh", include_str!("cargo/rustdoc.sh")),
    ("cargo-binary.sh", include_str!("cargo/binary.sh")),
];
pub(super) const STAND_IN: &str =
    "PATH=$bare_path exec /bin/sh \"$ARENA_HOOKS/cargo-stand-in.sh\" \"$real\" \"$@\"\n";
/// In the exchange folder.
const RECORDS: &str = "cargo";
/// Keys of `[target]` that are sure to fit this machine, beside its triples.
const FITTING_CONDITIONS: &[&str] = &["cfg(all())", "cfg(unix)", "cfg(target_os=\"linux\")"];

pub struct Cargo;

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn is_named_by(&self, command: &str) -> bool {
        subcommands(command).any(|words| matches!(words[..], ["test" | "t", ..]))
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        HOOKS
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let enclosure = instruments.enclosure;
        instruments.set_path("ARENA_CARGO_RECORDS", &enclosure.inside().exchange.join(RECORDS));
        let variable = |triple: String| {
            format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace('-', "_"))
        };
        let variables = triples().map(variable).join(" ");
        instruments.env.insert("ARENA_CARGO_RUNNER_VARIABLES".to_owned(), variables);
        instruments
            .env
            .extend(own_wrappers(&enclosure.host().workspace, &enclosure.inside().workspace));
        instruments.stand_in_for("cargo", STAND_IN)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(ended, self.name())
    }
}

/// What the runs of Cargo that were this runner's have left.
pub(super) fn read(ended: &Ended<'_>, runner: &str) -> Option<Results> {
    records::read(ended, &ended.enclosure.host().exchange.join(RECORDS), runner)
}

/// For each `cargo` that is looked up on the PATH, the words after it that are not options.
pub(super) fn subcommands(command: &str) -> impl Iterator<Item = Vec<&str>> {
    command.split(['\n', ';', '&', '|', '(', ')', '"', '\'']).filter_map(|step| {
        let words: Vec<&str> = step.split_whitespace().collect();
        let at = words.iter().position(|word| *word == "cargo")?;
        // These start another Cargo than the PATH's, or run no test.
        if words[..at].contains(&"rustup") || words.contains(&"--no-run") {
            return None;
        }
        let is_option = |pair: &&[&str]| {
            pair[1].starts_with(['+', '-'])
                || ["-C", "-Z", "--color", "--config"].contains(&pair[0])
        };
        Some(words[at..].windows(2).filter(|pair| !is_option(pair)).map(|pair| pair[1]).collect())
    })
}

/// The targets whose binaries this machine runs by itself.
fn triples() -> [String; 2] {
    ["gnu", "musl"].map(|library| format!("{}-unknown-linux-{library}", std::env::consts::ARCH))
}

/// The project's own runner and rustc wrapper, which ours must start in their turn.
fn own_wrappers(workspace: &Path, inside: &Path) -> Vec<(String, String)> {
    let read = |name| -> Option<DocumentMut> {
        String::from_utf8(files::read_untrusted(&workspace.join(name))?).ok()?.parse().ok()
    };
    let Some(settings) = read(".cargo/config").or_else(|| read(".cargo/config.toml")) else {
        return Vec::new();
    };
    let command = |item: &Item| {
        let words = item.as_array().into_iter().flatten().filter_map(|word| word.as_str());
        let words = words.chain(item.as_str()).collect::<Vec<_>>().join(" ");
        let is_path = words.split(' ').next().is_some_and(|program| program.contains('/'));
        if is_path { inside.join(words).to_string_lossy().into_owned() } else { words }
    };
    let fits = |key: &str| {
        let key = key.replace(' ', "");
        triples().contains(&key) || FITTING_CONDITIONS.contains(&key.as_str())
    };
    let targets = settings.get("target").and_then(Item::as_table_like).into_iter();
    let mut targets = targets.flat_map(|targets| targets.iter()).filter(|(key, _)| fits(key));
    let runner = targets.find_map(|(_, target)| target.get("runner"));
    let wrapper = settings.get("build").and_then(|build| build.get("rustc-wrapper"));
    let named = [("ARENA_CARGO_OWN_RUNNER", runner), ("ARENA_CARGO_OWN_WRAPPER", wrapper)];
    named.into_iter().filter_map(|(name, item)| Some((name.to_owned(), command(item?)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::nextest::Nextest;

    #[test]
    fn only_a_command_that_runs_tests_names_the_runner() {
        for command in
            ["cargo t", "A=1 cargo +stable --color never -q test -p a", "cd a && cargo test"]
        {
            assert!(Cargo.is_named_by(command) && !Nextest.is_named_by(command), "{command}");
        }
        for command in ["cargo nextest run test", "cargo-nextest nextest r"] {
            assert!(Nextest.is_named_by(command) && !Cargo.is_named_by(command), "{command}");
        }
        for command in
            ["cargo run test", "cargo test --no-run", "cargo build; test -f a", "/opt/cargo test"]
        {
            assert!(!Cargo.is_named_by(command) && !Nextest.is_named_by(command), "{command}");
        }
    }
}
