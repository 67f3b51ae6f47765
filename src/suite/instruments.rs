//! A test command as it will run, with all that makes its runner report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::files::{self, FileContext, FileError};
use crate::record::TestId;
use crate::sandbox::Enclosure;

/// The file that hooks append [events](super::events) to. A runner takes this variable out of its
/// environment as it starts, so a hook that finds none is inside a test, and must do nothing.
const REPORT_VARIABLE: &str = "ARENA_REPORT";
pub const REPORT: &str = "report.jsonl";
const HOOKS_FOLDER: &str = "hooks";
const STAND_INS_FOLDER: &str = "bin";

/// Tests have no network, and these tools would look for one though the base has all that they need.
const OFFLINE: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("UV_OFFLINE", "1"),
    ("npm_config_update_notifier", "false"),
];

/// Sets `bare_path`, the PATH without the stand-ins, and `real`, the program that was meant.
const STAND_IN_START: &str = r#"#!/bin/sh
bare_path=:$PATH:
while case $bare_path in *":${0%/*}:"*) ;; *) false ;; esac; do
    bare_path=${bare_path%%":${0%/*}:"*}:${bare_path#*":${0%/*}:"}
done
bare_path=${bare_path#:}
bare_path=${bare_path%:}
real=$(PATH=$bare_path; command -v "${0##*/}") || { echo "${0##*/}: not found" >&2; exit 127; }
"#;

pub struct Instruments<'a> {
    pub enclosure: &'a Enclosure,
    pub script: String,
    /// On top of the enclosure's own.
    pub env: BTreeMap<String, String>,
}

impl<'a> Instruments<'a> {
    /// `only` reaches the hooks as a JSON list in the file `$ARENA_SELECTION`.
    pub fn new(
        enclosure: &'a Enclosure,
        script: String,
        only: Option<&BTreeSet<TestId>>,
    ) -> Result<Self, FileError> {
        let mut instruments = Self { enclosure, script, env: BTreeMap::new() };
        let offline = OFFLINE.iter().filter(|(name, _)| enclosure.variable(name).is_none());
        instruments.env.extend(offline.map(|&(name, value)| (name.to_owned(), value.to_owned())));
        let inside = enclosure.inside();
        instruments.set_path(REPORT_VARIABLE, &inside.exchange.join(REPORT));
        instruments.set_path("ARENA_WORKSPACE", &inside.workspace);
        instruments.set_path("ARENA_HOOKS", &instruments.hooks_folder());
        if let Some(only) = only {
            let file = enclosure.host().exchange.join("selection.json");
            files::write(&file, serde_json::to_vec(only).cannot("write", &file)?)?;
            instruments.set_path("ARENA_SELECTION", &inside.exchange.join("selection.json"));
        }
        Ok(instruments)
    }

    /// As the command sees it.
    pub fn hooks_folder(&self) -> PathBuf {
        self.enclosure.inside().exchange.join(HOOKS_FOLDER)
    }

    pub fn write_hooks(&self, hooks: &[(&str, &str)]) -> Result<(), FileError> {
        let folder = self.enclosure.host().exchange.join(HOOKS_FOLDER);
        hooks.iter().try_for_each(|(name, source)| files::write(&folder.join(name), source))
    }

    /// The value that the command would get so far.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).or_else(|| self.enclosure.variable(name))
    }

    pub fn set_path(&mut self, name: &str, path: &Path) {
        self.env.insert(name.to_owned(), path.to_string_lossy().into_owned());
    }

    /// Puts `value` in front of what the variable holds.
    pub fn prepend(&mut self, name: &str, value: &str, separator: &str) {
        let joined = match self.variable(name) {
            Some(rest) if !rest.is_empty() => format!("{value}{separator}{rest}"),
            _ => value.to_owned(),
        };
        self.env.insert(name.to_owned(), joined);
    }

    /// Has these lines of shell run in place of a program on the PATH, if there is such a program.
    /// They follow [`STAND_IN_START`].
    pub fn stand_in_for(&mut self, program: &str, lines: &str) -> Result<(), FileError> {
        if !self.enclosure.has_program(program) {
            return Ok(());
        }
        let file = self.enclosure.host().exchange.join(STAND_INS_FOLDER).join(program);
        files::write(&file, format!("{STAND_IN_START}{lines}"))?;
        fs::set_permissions(&file, Permissions::from_mode(0o755)).cannot("write", &file)?;
        let folder = self.enclosure.inside().exchange.join(STAND_INS_FOLDER);
        let folder = folder.to_string_lossy();
        if !self.variable("PATH").is_some_and(|path| path.starts_with(&*folder)) {
            self.prepend("PATH", &folder, ":");
        }
        Ok(())
    }
}
