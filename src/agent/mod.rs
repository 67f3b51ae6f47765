//! Runs a contestant's program in a workspace, and reads how it went.

mod aider;
mod budget;
mod calls;
mod chat;
mod claude;
mod codex;
mod command;
mod content_blocks;
mod credentials;
mod driver;
mod events;
mod failure;
mod gemini;
mod home;
mod in_image;
mod litellm;
mod login;
mod mini;
mod opencode;
mod provider;
mod qwen;
mod session;
mod user;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::config::{AgentSettings, Contestant, Price};
use crate::files::FileError;
use crate::patch::FileEdit;
use crate::record::{Ending, Network, Turn, Usage};
use crate::sandbox::{Enclosure, Exit, Process, SandboxError, Toolchain};
pub use chat::play_part;
pub use command::files_started_by;
use credentials::Credentials;
pub use credentials::is_named_like_one as is_named_like_a_credential;
use driver::{BuiltIn, Driver, Unfound};

const BUILT_IN: &[BuiltIn] = &[
    opencode::AGENT,
    claude::AGENT,
    codex::AGENT,
    gemini::AGENT,
    qwen::AGENT,
    aider::AGENT,
    mini::AGENT,
    chat::AGENT,
];

#[derive(Debug, thiserror::Error)]
#[error("contestant `{contestant}`: {problem}")]
pub struct AgentError {
    contestant: String,
    problem: String,
}

/// The terms of one turn.
pub struct Assignment<'a> {
    pub brief: &'a str,
    /// Whether the reply is the work, and no edit is wanted.
    pub is_question: bool,
    pub time_limit: Duration,
    pub network: Network,
    /// The hosts that the task lists.
    pub hosts: &'a [String],
    /// The task's `scope`.
    pub scope: &'a [String],
    pub toolchain: &'a Toolchain,
    /// The folder that takes its output.
    pub logs: &'a Path,
}

pub struct Agent {
    contestant: String,
    /// Unset for a command.
    built_in: Option<(&'static BuiltIn, AgentSettings)>,
    driver: Arc<dyn Driver>,
    credentials: Credentials,
    env: BTreeMap<String, String>,
    budget_usd: Option<f64>,
    price: Option<Price>,
}

/// What `arena doctor` says of a built-in agent.
pub struct Description {
    pub name: &'static str,
    /// Its name on the PATH. Unset, it is a part of arena.
    pub program: Option<&'static str>,
    /// The command that installs it.
    pub install: &'static str,
    pub version_arguments: &'static [&'static str],
    /// Where a login was found, as a variable's name or a file's path, and never its value.
    pub login: Option<String>,
    /// How to get one, as a sentence without its full stop.
    pub log_in: &'static str,
}

pub fn names() -> Vec<&'static str> {
    BUILT_IN.iter().map(|agent| agent.name).collect()
}

/// It looks for logins, and starts no program.
pub fn descriptions() -> Vec<Description> {
    let describe = |agent: &BuiltIn| Description {
        name: agent.name,
        program: agent.program,
        install: agent.install,
        version_arguments: &["--version"],
        login: (agent.find_login)(),
        log_in: agent.log_in,
    };
    BUILT_IN.iter().map(describe).collect()
}

impl Agent {
    pub fn built_in(contestant: &Contestant, settings: &AgentSettings) -> Result<Self, AgentError> {
        let known = BUILT_IN.iter().find(|agent| agent.name == settings.agent);
        let agent = Self::new(contestant, |env| match known {
            Some(known) => (known.locate)(settings, env),
            None => Err(format!("unknown agent `{}`", settings.agent)),
        })?;
        Ok(Self { built_in: known.map(|known| (known, settings.clone())), ..agent })
    }

    /// `folder` is where the lineup is, and `search_path` is the sandbox's PATH.
    pub fn command(
        contestant: &Contestant,
        command: &str,
        folder: &Path,
        search_path: &str,
    ) -> Result<Self, AgentError> {
        Self::new(contestant, |env| {
            command::locate(command, folder, env.get("PATH").map_or(search_path, String::as_str))
        })
    }

    fn new(
        contestant: &Contestant,
        locate: impl FnOnce(&BTreeMap<String, String>) -> Result<Box<dyn Driver>, String>,
    ) -> Result<Self, AgentError> {
        let passed = contestant
            .pass_env
            .iter()
            .filter_map(|name| Some((name.clone(), user_variable(name)?)));
        let env: BTreeMap<_, _> = passed.chain(contestant.env.clone()).collect();
        let refuse = |problem| AgentError { contestant: contestant.name.clone(), problem };
        let driver = locate(&env).map_err(refuse)?;
        if contestant.budget_usd.is_some()
            && let Some(obstacle) = budget::obstacle(driver.metering(), contestant.price)
        {
            return Err(refuse(format!("`budget_usd` cannot be enforced: {obstacle}")));
        }
        Ok(Self {
            contestant: contestant.name.clone(),
            built_in: None,
            driver: driver.into(),
            credentials: Credentials::default(),
            env,
            budget_usd: contestant.budget_usd,
            price: contestant.price,
        })
    }

    /// Why arena cannot tell what its trials cost, if it cannot, and what would help.
    pub fn why_unmetered(&self) -> Option<&'static str> {
        budget::obstacle(self.driver.metering(), self.price)
    }

    /// Whether only a workspace can show that its program exists.
    pub fn may_be_missing(&self) -> bool {
        self.driver.unfound().is_some()
    }

    /// Asks the shell in a workspace whether it could start the program.
    pub fn expect_in(&self, enclosure: &Enclosure) -> Result<(), AgentError> {
        let (program, noun, script) = match self.driver.unfound() {
            Some(Unfound::Program(name)) => (
                name,
                "program",
                r#"case $1 in */*) test -x "$1" ;; *) command -v -- "$1" ;; esac"#,
            ),
            Some(Unfound::Script(name)) => {
                (name, "script", r#"test -e "$1" || command -v -- "$1""#)
            }
            None => return Ok(()),
        };
        let mut search =
            Process::shell(script, Duration::from_mins(1), &enclosure.host().tmp.join("log"));
        search.arguments.extend(["sh", program].map(str::to_owned));
        search.env.clone_from(&self.env);
        let problem = match enclosure.run(&search) {
            Ok(Exit::Code(0)) => return Ok(()),
            Ok(_) => format!(
                "there is no {noun} `{program}` beside the lineup, on the PATH or in the repository. Install it, or give its path."
            ),
            Err(error) => error.to_string(),
        };
        Err(AgentError { contestant: self.contestant.clone(), problem })
    }

    /// Whether its model can open a file that it was not shown.
    pub fn reads_files(&self) -> bool {
        let is_toolless = |name| [chat::AGENT.name, aider::AGENT.name].contains(&name);
        self.built_in.as_ref().is_none_or(|(built_in, _)| !is_toolless(built_in.name))
    }

    /// The file of a login that has to be renewed now and then.
    pub fn saved_login(&self) -> Option<&Path> {
        self.driver.login().map(|login| login.file.as_path())
    }

    /// Uses that login only for as long as it lasts.
    pub fn forgo_renewal(&self) {
        self.driver.login().inspect(|login| login.forgo_renewal());
    }

    pub fn memory_mb(&self) -> u64 {
        self.driver.memory_mb()
    }

    /// Leaves the model's own work, fit to be stored: no droppings, and no credential.
    pub fn tidy(&self, edits: &mut Vec<FileEdit>) {
        edits.retain(|edit| !self.driver.is_dropping(edit));
        for edit in edits {
            self.credentials.mask_edit(edit);
        }
    }

    /// Masks the logs of a turn that arena did not live to see end.
    pub fn mask_logs(&self, folder: &Path) -> Result<(), FileError> {
        session::mask_logs(self, folder)
    }

    /// What the logs of a turn that was cut off show that it used.
    pub fn usage_in_logs(&self, folder: &Path) -> Usage {
        session::usage_in_logs(self, folder)
    }

    /// Lets the agent work until it stops or its time is up. A fault of ours is the ending `harness`,
    /// and an interrupted turn has no ending at all.
    pub fn work(&self, enclosure: &Enclosure, assignment: &Assignment<'_>) -> Option<Turn> {
        match session::run(self, enclosure, assignment) {
            Ok(turn) => Some(turn),
            Err(SandboxError::Interrupted) => None,
            Err(error) => Some(Turn::ended(Ending::Harness, Some(error.to_string()))),
        }
    }
}

fn user_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
