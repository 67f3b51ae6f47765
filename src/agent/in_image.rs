//! Finds out, before anything is spent, whether a contestant can start in a task's image.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::driver::{BuiltIn, Invocation, Setting};
use super::{Agent, AgentError};
use crate::sandbox::{self, Enclosure, Exit, Process};
use crate::{files, text};

const TIME_TO_START: Duration = Duration::from_mins(2);
/// What an agent starts without, and then cannot work without.
const NEEDS: &[(&str, &str)] =
    &[("aider", "git"), ("claude", "bash"), ("gemini", "bash"), ("qwen", "bash")];
/// Python finds its libraries only when it needs them.
const PYTHON_TRIAL: &str = "import importlib.util, ssl, sqlite3, sys, zlib
importlib.util.find_spec('litellm') or sys.exit('its packages are in no virtual environment')";

impl Agent {
    /// The name of its built-in program, which starts or fails alike with every model.
    pub fn program_name(&self) -> Option<&'static str> {
        self.built_in.as_ref().map(|(built_in, _)| built_in.name)
    }

    pub fn expect_in_image(&self, enclosure: &Enclosure) -> Result<(), AgentError> {
        let setting = Setting::bare(enclosure.inside(), enclosure.host(), Path::new("brief"));
        let invocation = self.driver.invocation(&setting);
        let outcome = match &self.built_in {
            Some((built_in, _)) => try_built_in(built_in, invocation, enclosure),
            None => self.try_command(invocation, enclosure),
        };
        outcome.map_err(|problem| AgentError { contestant: self.contestant.clone(), problem })
    }

    /// Its program must be there, and so must what runs that program.
    fn try_command(&self, invocation: Invocation, enclosure: &Enclosure) -> Result<(), String> {
        let script = invocation.arguments.last().map_or("", String::as_str);
        let Some((program, _)) = super::command::first_word(script) else { return Ok(()) };
        let is_brought = invocation.shown.iter().any(|path| path == Path::new(&program));
        let interpreter = is_brought.then(|| sandbox::interpreter_of(Path::new(&program)));
        let interpreter = interpreter.flatten().map(|path| path.display().to_string());
        let search = r#"for program; do
            case $program in */*) test -x "$program" ;; *) command -v -- "$program" >/dev/null ;; esac ||
                { echo "$program"; exit 1; }
        done"#;
        let mut process = Process::shell(search, TIME_TO_START, &log_in(enclosure));
        process.arguments.extend(["sh".to_owned(), program].into_iter().chain(interpreter));
        process.env.clone_from(&self.env);
        process.shown = invocation.shown;
        complaint(enclosure, &process)?.map_or(Ok(()), |missing| {
            Err(format!(
                "it needs `{missing}`, which the task's image does not have. Add that to the \
                 image, or bring it with `expose`."
            ))
        })
    }
}

/// Starts it with no network and no login.
fn try_built_in(
    agent: &BuiltIn,
    invocation: Invocation,
    enclosure: &Enclosure,
) -> Result<(), String> {
    let name = agent.name;
    let mut needs = NEEDS.iter().filter(|(agent, _)| *agent == name);
    if let Some((_, missing)) = needs.find(|(_, program)| !enclosure.has_program(program)) {
        return Err(format!(
            "`{name}` needs `{missing}`, which the task's image does not have. Add that to the \
             image, or choose another agent."
        ));
    }
    let program = invocation.arguments.into_iter().next().unwrap_or_default();
    let is_python = program.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
    let trial: &[&str] = if is_python { &["-E", "-c", PYTHON_TRIAL] } else { &["--version"] };
    let process = Process {
        arguments: [&*program].iter().chain(trial).map(|&word| word.to_owned()).collect(),
        host_program: Some(program.into()),
        shown: invocation.shown,
        ..Process::shell("", TIME_TO_START, &log_in(enclosure))
    };
    complaint(enclosure, &process)?.map_or(Ok(()), |complaint| {
        Err(format!(
            "this machine's `{name}` does not start in the task's image: {complaint}\nInstall it \
             with `{}`, or put it in the image and enter it as a `command`.",
            agent.install
        ))
    })
}

fn log_in(enclosure: &Enclosure) -> PathBuf {
    enclosure.host().tmp.join("log")
}

/// What the process said, if it failed.
fn complaint(enclosure: &Enclosure, process: &Process) -> Result<Option<String>, String> {
    let exit = enclosure.run(process).map_err(|error| error.to_string())?;
    let lines = text::plain_lines(&files::read_untrusted(&process.stdout).unwrap_or_default());
    let telling = lines.iter().find(|line| line.contains("Error")).or(lines.last());
    Ok((exit != Exit::Code(0)).then(|| telling.cloned().unwrap_or_else(|| format!("it {exit}"))))
}
