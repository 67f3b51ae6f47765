//! What arena needs to know of one program in order to run it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::failure::Failure;
use super::login::Login;
use crate::config::{AgentSettings, Price};
use crate::patch::FileEdit;
use crate::record::Turn;
use crate::sandbox::{Exit, Folders, installation_of};
use crate::text;

/// An agent that a lineup can name.
pub struct BuiltIn {
    pub name: &'static str,
    /// Its name on the PATH. Unset, it is a part of arena.
    pub program: Option<&'static str>,
    /// The command that installs it.
    pub install: &'static str,
    /// How to log in, as a sentence without its full stop. It ends the reason of every `auth`.
    pub log_in: &'static str,
    /// Where the user has a login: a variable's name or a file's path.
    pub find_login: fn() -> Option<String>,
    pub locate: Locate,
}

/// Finds the program and its login, or says what is missing and how to get it. `own_env` is the
/// contestant's `env` and `pass_env`, which will override the driver's variables.
pub type Locate =
    fn(&AgentSettings, own_env: &BTreeMap<String, String>) -> Result<Box<dyn Driver>, String>;

impl BuiltIn {
    pub fn find_program(&self) -> Result<PathBuf, String> {
        let program = self.program.unwrap_or(self.name);
        which::which(program).map_err(|_| {
            format!("`{program}` is not on the PATH. Install it with: {}", self.install)
        })
    }

    /// The refusal of a contestant that has no login.
    pub fn no_login(&self) -> String {
        format!("no login was found for `{}`. {}.", self.name, self.log_in)
    }
}

/// What is not on this machine, and so must come with the workspace or the shell.
pub enum Unfound {
    Program(String),
    /// What an interpreter is given.
    Script(String),
}

/// All that is particular to one program.
pub trait Driver: Send + Sync {
    /// What one copy takes at its peak, with its tools.
    fn memory_mb(&self) -> u64;

    fn unfound(&self) -> Option<&Unfound> {
        None
    }

    /// Its provider's hosts, for `network: model`. A `base_url` takes their place.
    fn hosts(&self) -> Vec<String> {
        Vec::new()
    }

    /// A saved login that must be lent with care. Any other goes into the invocation.
    fn login(&self) -> Option<&Login> {
        None
    }

    fn metering(&self) -> Metering;

    /// It has no side effect, since one is also made only to learn the credentials in it.
    fn invocation(&self, setting: &Setting<'_>) -> Invocation;

    /// The ending, message, usage and steps. The cost is the program's own figure, or unset. Under
    /// a budget it is also called for the usage so far, while the program runs.
    fn read(&self, output: &Output) -> Turn;

    /// What it replied to a question, where `read` leaves a part of that out of the message.
    fn whole_reply(&self, _turn: &Turn) -> Option<String> {
        None
    }

    /// The failed request in the end of its log, for a program whose events say nothing of one.
    fn failure_in_log(&self, _since_last_event: &str) -> Option<Failure> {
        None
    }

    /// Whether `read` shows a tool call from its start, so that silence can be told from work.
    fn announces_tool_calls(&self) -> bool {
        false
    }

    /// Whether `read` looks at more than the end of what it printed.
    fn prints_events(&self) -> bool {
        true
    }

    /// Whether the program itself made this edit, and not the model.
    fn is_dropping(&self, _edit: &FileEdit) -> bool {
        false
    }
}

/// How a budget can be held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metering {
    /// The program stops at `Setting::budget_usd`, and `read` gives the ending `budget`.
    Itself,
    /// `read` gives the cost so far, if the program knows the model's price.
    Cost,
    /// `read` gives the tokens so far, so it takes the lineup's `price`.
    Tokens,
    Nothing,
}

/// One turn, as the program will find it.
pub struct Setting<'a> {
    pub inside: &'a Folders,
    /// The same folders, for arena to read.
    pub host: &'a Folders,
    pub brief: &'a str,
    /// Whether the reply is the work, and no edit is wanted.
    pub is_question: bool,
    /// The brief's path from inside.
    pub brief_file: &'a Path,
    /// The task's `scope`.
    pub scope: &'a [String],
    /// Whether it may reach any host. If not, its provider must not search the web for it either.
    pub is_online: bool,
    pub budget_usd: Option<f64>,
    pub price: Option<Price>,
}

impl<'a> Setting<'a> {
    /// With no task.
    pub fn bare(inside: &'a Folders, host: &'a Folders, brief_file: &'a Path) -> Self {
        Self {
            inside,
            host,
            brief: "",
            is_question: false,
            brief_file,
            scope: &[],
            is_online: false,
            budget_usd: None,
            price: None,
        }
    }
}

#[derive(Default)]
pub struct Invocation {
    pub arguments: Vec<String>,
    /// Values that are named like credentials are masked in all that is stored.
    pub env: BTreeMap<String, String>,
    /// Its standard input, if that is not the brief as it stands.
    pub input: Option<String>,
    /// The host paths that the program is made of.
    pub shown: Vec<PathBuf>,
    /// Written into its HOME for the turn. Credentials in JSON are masked, as they were given and as
    /// it leaves them.
    pub files: Vec<(PathBuf, String)>,
    /// Files in its HOME, or folders of JSON files, in which it records its work. They are kept.
    pub records: Vec<PathBuf>,
}

impl Invocation {
    pub fn of(program: &Path, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let first = program.to_string_lossy().into_owned();
        Self {
            arguments: [first].into_iter().chain(arguments.into_iter().map(Into::into)).collect(),
            shown: [installation_of(program), vec![program.to_owned()]].concat(),
            ..Self::default()
        }
    }
}

pub struct Output {
    pub exit: Exit,
    /// The middle of a very long one is left out.
    pub stdout: String,
    pub stderr: String,
    /// What it left of `Invocation::records`, by the path in its HOME.
    pub records: BTreeMap<PathBuf, String>,
}

impl Output {
    /// The events in each of its records.
    pub fn recorded_events(&self) -> Vec<Vec<serde_json::Value>> {
        self.records.values().map(|lines| super::events::parse(lines)).collect()
    }

    /// How it ended, with the last thing that it complained of.
    pub fn exit_with_last_words(&self) -> String {
        match text::last_lines(self.stderr.as_bytes(), 1).pop() {
            Some(line) => format!("it {}: {}", self.exit, line.trim()),
            None => format!("it {}", self.exit),
        }
    }
}

#[cfg(test)]
impl Output {
    pub const DEADLINE: Exit = Exit::TimedOut(std::time::Duration::from_secs(9));

    /// These events, among what a newer version might print, and with a last line that is cut off.
    pub fn of(events: &[serde_json::Value], exit: Exit) -> Self {
        let lines: Vec<_> = events.iter().map(|event| format!("{event}\n")).collect();
        let stdout =
            format!("A banner\n[1]\n{}{{\"type\":\"novel\"}}\n{{\"type\":\"te", lines.concat());
        Self { exit, stdout, stderr: String::new(), records: BTreeMap::new() }
    }

    pub fn with_record(mut self, events: &[serde_json::Value]) -> Self {
        self.records
            .insert(self.records.len().to_string().into(), Self::of(events, self.exit).stdout);
        self
    }
}
