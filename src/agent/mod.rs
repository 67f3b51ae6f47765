//! Runs a contestant's program in a workspace, and reads how it went.

mod command;
mod credentials;
mod opencode;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::config::{AgentSettings, Contestant};
use crate::files;
use crate::patch::FileEdit;
use crate::record::{Ending, Network, Turn};
use crate::sandbox::{Enclosure, Exit, Process, SandboxError, Toolchain};
use crate::text;
use credentials::Credentials;

/// Every built-in agent, by the name that a lineup gives it.
const BUILT_IN: &[(&str, Locate)] = &[("opencode", opencode::locate)];

/// Finds the program on this machine, or says what is missing and how to get it.
type Locate =
    fn(&AgentSettings, own_env: &BTreeMap<String, String>) -> Result<Box<dyn Driver>, String>;

/// All that is particular to one program.
trait Driver: Send + Sync {
    /// What one copy takes at its peak, with its tools.
    fn memory_mb(&self) -> u64;

    /// A program that is not on this machine, and so must come with the workspace or the shell.
    fn unfound_program(&self) -> Option<&str> {
        None
    }

    /// The brief goes to its standard input.
    fn invocation(&self, workspace: &Path) -> Invocation;

    /// Everything but the time.
    fn read(&self, output: &Output) -> Turn;

    /// Whether the program itself made this edit, and not the model.
    fn is_dropping(&self, _edit: &FileEdit) -> bool {
        false
    }
}

struct Invocation {
    arguments: Vec<String>,
    env: BTreeMap<String, String>,
    /// The host paths that the program is made of.
    shown: Vec<PathBuf>,
}

struct Output {
    exit: Exit,
    stdout: String,
    stderr: String,
}

impl Output {
    /// How it ended, with the last thing that it complained of.
    fn exit_with_last_words(&self) -> String {
        match text::plain_lines(self.stderr.as_bytes()).pop() {
            Some(line) => format!("it {}: {}", self.exit, line.trim()),
            None => format!("it {}", self.exit),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("contestant `{contestant}`: {problem}")]
pub struct AgentError {
    contestant: String,
    problem: String,
}

/// The terms of one turn.
pub struct Assignment<'a> {
    pub brief: &'a str,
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
    driver: Box<dyn Driver>,
    credentials: Credentials,
    env: BTreeMap<String, String>,
}

pub fn names() -> Vec<&'static str> {
    BUILT_IN.iter().map(|&(name, _)| name).collect()
}

impl Agent {
    pub fn built_in(contestant: &Contestant, settings: &AgentSettings) -> Result<Self, AgentError> {
        Self::new(contestant, |env| {
            match BUILT_IN.iter().find(|(name, _)| *name == settings.agent) {
                Some((_, locate)) => locate(settings, env),
                None => Err(format!("unknown agent `{}`", settings.agent)),
            }
        })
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
        let driver = locate(&env)
            .map_err(|problem| AgentError { contestant: contestant.name.clone(), problem })?;
        let mut given = driver.invocation(Path::new("")).env;
        given.extend(env.clone());
        Ok(Self {
            contestant: contestant.name.clone(),
            driver,
            credentials: Credentials::among(&given),
            env,
        })
    }

    /// Whether only a workspace can show that its program exists.
    pub fn may_be_missing(&self) -> bool {
        self.driver.unfound_program().is_some()
    }

    /// Asks the shell in a workspace whether it could start the program.
    pub fn expect_in(&self, enclosure: &Enclosure) -> Result<(), AgentError> {
        let Some(program) = self.driver.unfound_program() else { return Ok(()) };
        let script = r#"case $1 in */*) test -x "$1" ;; *) command -v -- "$1" ;; esac"#;
        let mut search =
            Process::shell(script, Duration::from_mins(1), &enclosure.host().tmp.join("log"));
        search.arguments.extend(["sh", program].map(str::to_owned));
        search.env.clone_from(&self.env);
        let problem = match enclosure.run(&search) {
            Ok(Exit::Code(0)) => return Ok(()),
            Ok(_) => format!(
                "there is no program `{program}` beside the lineup, on the PATH or in the repository. Install it, or give its path."
            ),
            Err(error) => error.to_string(),
        };
        Err(AgentError { contestant: self.contestant.clone(), problem })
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

    /// Lets the agent work until it stops or its time is up. A fault of ours is the ending `harness`,
    /// and an interrupted turn has no ending at all.
    pub fn work(&self, enclosure: &Enclosure, assignment: &Assignment<'_>) -> Option<Turn> {
        match self.run(enclosure, assignment) {
            Ok(turn) => Some(turn),
            Err(SandboxError::Interrupted) => None,
            Err(error) => Some(Turn::ended(Ending::Harness, Some(error.to_string()))),
        }
    }

    fn run(
        &self,
        enclosure: &Enclosure,
        assignment: &Assignment<'_>,
    ) -> Result<Turn, SandboxError> {
        const BRIEF: &str = "brief.md";
        let brief = enclosure.host().exchange.join(BRIEF);
        files::write(&brief, assignment.brief)?;
        let invocation = self.driver.invocation(&enclosure.inside().workspace);
        let mut env = assignment.toolchain.network_env.clone();
        env.retain(|name, _| enclosure.variable(name).is_none());
        let shown = [Toolchain::paths_named_by(&env), invocation.shown].concat();
        env.extend(invocation.env);
        env.extend(self.env.clone());
        env.insert(
            "ARENA_BRIEF".to_owned(),
            enclosure.inside().exchange.join(BRIEF).to_string_lossy().into_owned(),
        );
        let (stdout, stderr) =
            (assignment.logs.join("transcript.txt"), assignment.logs.join("agent.log"));
        let process = Process {
            arguments: invocation.arguments,
            env,
            shown,
            network: assignment.network,
            hosts: assignment.hosts.to_vec(),
            refusals: Some(assignment.logs.join("refused-hosts.log")),
            stop_when: None,
            stdin: Some(brief),
            stdout: stdout.clone(),
            stderr: Some(stderr.clone()),
            time_limit: assignment.time_limit,
        };

        let started = Instant::now();
        let exit = enclosure.run(&process);
        let seconds = Some((started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0);
        // Before anything is read from them, and even after an interruption.
        let (stdout, stderr) = (self.mask_log(&stdout), self.mask_log(&stderr));
        let output = Output { exit: exit?, stdout: stdout?, stderr: stderr? };
        Ok(Turn { seconds, ..self.driver.read(&output) })
    }

    fn mask_log(&self, log: &Path) -> Result<String, files::FileError> {
        let masked = self.credentials.mask(files::read(log)?);
        files::write(log, &masked)?;
        Ok(String::from_utf8_lossy(&masked).into_owned())
    }
}

fn user_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
