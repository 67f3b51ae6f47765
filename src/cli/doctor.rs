//! `arena doctor`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::{CliError, Exit, console};
use crate::agent::{self, Description};
use crate::record::{Network, SandboxKind};
use crate::sandbox::{
    self, Container, Enclosure, Process, Sandbox, SandboxError, Toolchain, View, WantedImage,
    installation_of,
};
use crate::{files, text, workspace};

const TIME_FOR_A_VERSION: Duration = Duration::from_mins(1);
const TIME_TO_PULL: Duration = Duration::from_mins(30);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// It is there, but needs attention.
    Limited,
    Absent,
}

struct Row {
    state: State,
    name: String,
    summary: String,
    /// What to do. A line that starts with a space is a command.
    advice: String,
}

impl Row {
    fn new(
        state: State,
        name: &str,
        summary: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self { state, name: name.to_owned(), summary: summary.into(), advice: advice.into() }
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Start the container engine too, and try the agents in this image. It is pulled if need be
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let sandboxes = [SandboxKind::Bubblewrap, SandboxKind::Landlock]
        .map(|kind| (kind, Sandbox::select(Some(kind))));
    let chosen = sandboxes.iter().find_map(|(_, sandbox)| sandbox.as_ref().ok());
    let mut rows: Vec<_> =
        sandboxes.iter().map(|(kind, sandbox)| sandbox_row(*kind, sandbox, chosen)).collect();
    let in_image = arguments.image.as_deref().map(open_image);
    rows.push(container_row(in_image.as_ref()));
    console::print(&section("Sandboxes", &rows))?;
    console::print(&section("Tools", &[git_row()]))?;

    let in_image = in_image.and_then(Result::ok);
    let offline = in_image.as_ref().or(chosen.filter(|sandbox| sandbox.can_enforce(Network::None)));
    let toolchain = Toolchain::discover();
    let toolchain = &offline.map_or(toolchain.clone(), |sandbox| toolchain.within(sandbox));
    let descriptions = agent::descriptions();
    let ask = |agent: &_| agent_row(agent, offline, toolchain);
    let agents = crate::run::side_by_side(&descriptions, descriptions.len(), ask);
    if sandbox::is_interrupted() {
        return Ok(Exit::Interrupted);
    }
    let heading = if in_image.is_some() { "Agents, in the image" } else { "Agents" };
    console::print(&section(heading, &agents))?;

    let ready: Vec<_> =
        agents.iter().filter(|row| row.state == State::Ready).map(|row| &*row.name).collect();
    let runs = if in_image.is_some() { "Tasks with that image" } else { "Runs" };
    let conclusion = match in_image.as_ref().or(chosen) {
        None => "No sandbox works, so a run needs `--sandbox none`, which gives agents all of your rights.".to_owned(),
        Some(sandbox) if ready.is_empty() => {
            format!("{runs} will use {}. No agent has a login yet; commands, saved patches and local models need none.", sandbox.kind())
        }
        Some(sandbox) => format!("{runs} will use {}. Ready: {}.", sandbox.kind(), ready.join(", ")),
    };
    console::print(&format!("{}\n", text::wrapped(&conclusion, "")))?;
    Ok(Exit::Done)
}

fn sandbox_row(
    kind: SandboxKind,
    sandbox: &Result<Sandbox, SandboxError>,
    chosen: Option<&Sandbox>,
) -> Row {
    let name = &kind.to_string();
    match sandbox {
        Ok(sandbox) if sandbox.can_enforce(Network::None) => {
            Row::new(State::Ready, name, "works, and can restrict the network", "")
        }
        Ok(_) => {
            let advice = "Tests will run with the network open, and a task's `network` must be `open`. \
                          Bubblewrap can restrict it.";
            let matters = chosen.is_some_and(|chosen| chosen.kind() == kind);
            Row::new(
                State::Limited,
                name,
                "works, but cannot restrict the network",
                if matters { advice } else { "" },
            )
        }
        Err(SandboxError::Unavailable { reason, .. }) => {
            Row::new(State::Absent, name, "does not work", reason)
        }
        Err(error) => Row::new(State::Absent, name, "does not work", error.to_string()),
    }
}

fn open_image(name: &str) -> Result<Sandbox, SandboxError> {
    let wanted = WantedImage {
        name,
        id: None,
        workdir: None,
        activate: None,
        search_path: None,
        exposed: &[],
        time_to_pull: TIME_TO_PULL,
    };
    let host = Sandbox::select(Some(SandboxKind::Container))?;
    workspace::open_image(&host, &wanted, &workspace::cache_folder()?, &|step| console::say(step))
}

/// An engine is started only on request: it may set up a store, or call a daemon that is not ours.
fn container_row(in_image: Option<&Result<Sandbox, SandboxError>>) -> Row {
    let name = &SandboxKind::Container.to_string();
    let absent = |summary, error: &SandboxError| match error {
        SandboxError::Unavailable { reason, .. } => Row::new(State::Absent, name, summary, reason),
        error => Row::new(State::Absent, name, summary, error.to_string()),
    };
    match in_image {
        None => match sandbox::find_engine() {
            Ok((program, _)) => Row::new(
                State::Ready,
                name,
                format!("{} is there for tasks with an `image`", program.display()),
                "It was not started. To try it:\n  arena doctor --image NAME",
            ),
            Err(error) => absent("no engine, which only tasks with an `image` need", &error),
        },
        Some(Err(error)) => absent("does not work", error),
        Some(Ok(sandbox)) => {
            let summary = sandbox.container().map(Container::describe);
            Row::new(State::Ready, name, summary.unwrap_or_default(), "")
        }
    }
}

fn git_row() -> Row {
    let printed = Command::new("git").arg("--version").output().ok();
    match printed.and_then(|printed| version_in(&printed.stdout)) {
        Some(version) => Row::new(State::Ready, "git", version, ""),
        None => Row::new(
            State::Absent,
            "git",
            "not installed",
            "Tasks from git repositories need it, and so do most agents.",
        ),
    }
}

fn agent_row(agent: &Description, offline: Option<&Sandbox>, toolchain: &Toolchain) -> Row {
    let version = match (agent.program.map(which::which), offline) {
        (None, _) => "built in".to_owned(),
        (Some(Err(_)), _) => {
            return Row::new(
                State::Absent,
                agent.name,
                format!("not installed: {}", agent.install),
                "",
            );
        }
        // Some agents call home as they start, so none is started with a network.
        (Some(Ok(_)), None) => "installed".to_owned(),
        (Some(Ok(program)), Some(sandbox)) => {
            match ask_version(&program, agent.version_arguments, sandbox, toolchain) {
                Ok(version) => version,
                Err(problem) => {
                    let advice = format!("{problem}\nTo install it again:\n  {}", agent.install);
                    return Row::new(
                        State::Limited,
                        agent.name,
                        "does not start in the sandbox",
                        advice,
                    );
                }
            }
        }
    };
    match &agent.login {
        Some(login) => {
            Row::new(State::Ready, agent.name, format!("{version:8}  login found: {login}"), "")
        }
        None => Row::new(
            State::Limited,
            agent.name,
            format!("{version:8}  no login found"),
            format!("{}.", agent.log_in),
        ),
    }
}

fn ask_version(
    program: &Path,
    arguments: &[&str],
    sandbox: &Sandbox,
    toolchain: &Toolchain,
) -> Result<String, String> {
    let scratch = tempfile::tempdir()
        .map_err(|error| format!("cannot create a temporary folder: {error}"))?;
    let mut view = if sandbox.container().is_some() { View::default() } else { View::system() };
    view.show(&toolchain.paths);
    let enclosure = Enclosure::new(sandbox.clone(), scratch.path(), view, toolchain.env.clone());
    let folders = enclosure.host();
    folders
        .create()
        .and_then(|()| toolchain.furnish(&folders.home))
        .map_err(|error| error.to_string())?;

    let [stdout, stderr] = ["stdout", "stderr"].map(|log| scratch.path().join(log));
    let words = [program.to_string_lossy().into_owned()].into_iter();
    let process = Process {
        arguments: words.chain(arguments.iter().map(|&word| word.to_owned())).collect(),
        host_program: Some(program.to_owned()),
        shown: installation_of(program),
        stderr: Some(stderr.clone()),
        ..Process::shell("", TIME_FOR_A_VERSION, &stdout)
    };
    let exit = enclosure.run(&process).map_err(|error| error.to_string())?;
    // The exit code says nothing: mini prints its version, and then refuses the flag.
    version_in(&files::read(&stdout).unwrap_or_default()).ok_or_else(|| {
        let complaints = text::plain_lines(&files::read(&stderr).unwrap_or_default());
        let telling = complaints.iter().find(|line| line.contains("Error")).or(complaints.last());
        format!("It {exit}: {}", telling.map_or("it printed no version.", |line| line.trim()))
    })
}

fn version_in(output: &[u8]) -> Option<String> {
    let lines = text::plain_lines(output);
    let words = lines.iter().flat_map(|line| line.split_whitespace());
    let mut words = words.map(|word| word.trim_start_matches('v').trim_end_matches(['.', ',']));
    words
        .find(|word| word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.'))
        .map(str::to_owned)
}

fn section(heading: &str, rows: &[Row]) -> String {
    const INDENT: &str = "                 ";
    const BOLD: Style = Style::new().bold();
    let mut lines = format!("{BOLD}{heading}{BOLD:#}\n");
    for Row { state, name, summary, advice } in rows {
        let (sign, colour) = match state {
            State::Ready => ("ok", AnsiColor::Green),
            State::Limited => ("!", AnsiColor::Yellow),
            State::Absent => ("no", AnsiColor::Red),
        };
        let style = colour.on_default().bold();
        let _ =
            writeln!(lines, "  {style}{sign:2}{style:#} {name:11} {}", text::printable(summary));
        for line in advice.lines() {
            // A command stays on one line, so that it can be copied.
            let is_command = line.starts_with(' ');
            let line = if is_command {
                format!("{INDENT}{}", text::printable(line))
            } else {
                text::wrapped(line, INDENT)
            };
            let _ = writeln!(lines, "{line}");
        }
    }
    lines + "\n"
}
