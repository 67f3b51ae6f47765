//! One set of private folders inside a sandbox, and the processes that run there.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::proxy::Policy;
use super::supervisor::{self, Launch};
use super::{Container, Sandbox, SandboxError, View, Walls, container};
use crate::files::{self, FileError};
use crate::record::Network;

/// All that a sandboxed process may write to.
#[derive(Clone, Debug)]
pub struct Folders {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub tmp: PathBuf,
    /// For what passes between arena and the process: the brief, hooks, a test report.
    pub exchange: PathBuf,
}

impl Folders {
    pub fn under(root: &Path) -> Self {
        Self {
            workspace: root.join("workspace"),
            home: root.join("home"),
            tmp: root.join("tmp"),
            exchange: root.join("exchange"),
        }
    }

    pub fn all(&self) -> [&Path; 4] {
        [&self.workspace, &self.home, &self.tmp, &self.exchange]
    }

    pub fn create(&self) -> Result<(), FileError> {
        self.all().into_iter().try_for_each(files::create_folder)
    }
}

pub struct Process {
    pub arguments: Vec<String>,
    /// The argument that names a program installed on the host, which an image will not have.
    pub host_program: Option<PathBuf>,
    /// On top of the enclosure's own.
    pub env: BTreeMap<String, String>,
    /// Host paths that this process alone may read.
    pub shown: Vec<PathBuf>,
    pub network: Network,
    /// What `model` and `hosts` allow: `name`, `name:port`, `*.name` or a URL.
    pub hosts: Vec<String>,
    /// A file on the host that gets a line, `name:port`, for each destination that was refused.
    pub refusals: Option<PathBuf>,
    /// A file on the host. Unset, the input is empty.
    pub stdin: Option<PathBuf>,
    pub stdout: PathBuf,
    /// Unset, it joins `stdout`.
    pub stderr: Option<PathBuf>,
    pub time_limit: Duration,
    /// Asked several times a second. Once it holds, the process is stopped.
    pub stop_when: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

impl Process {
    /// A shell script with no network, and all of its output in `log`.
    pub fn shell(script: &str, time_limit: Duration, log: &Path) -> Self {
        Self {
            arguments: ["/bin/sh", "-c", script].map(str::to_owned).into(),
            host_program: None,
            env: BTreeMap::new(),
            shown: Vec::new(),
            network: Network::None,
            hosts: Vec::new(),
            refusals: None,
            stdin: None,
            stop_when: None,
            stdout: log.to_owned(),
            stderr: None,
            time_limit,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// As a shell gives it: a signal is 128 and its number.
    Code(i32),
    TimedOut(Duration),
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with {code}"),
            Self::TimedOut(limit) => {
                write!(formatter, "was stopped after {}", humantime::format_duration(*limit))
            }
        }
    }
}

pub struct Enclosure {
    sandbox: Sandbox,
    host: Folders,
    inside: Folders,
    view: View,
    env: BTreeMap<String, String>,
}

impl Enclosure {
    /// `env` is the whole environment, but for the variables that point at the private folders.
    pub fn new(
        sandbox: Sandbox,
        root: &Path,
        view: View,
        mut env: BTreeMap<String, String>,
    ) -> Self {
        let inside = sandbox.folders_inside(root);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let folder_variables = [
            ("HOME", text(&inside.home)),
            ("TMPDIR", text(&inside.tmp)),
            // Caches go with the temporary files, so that `setup` leaves none in the base.
            ("XDG_CACHE_HOME", text(&inside.tmp.join("cache"))),
            // Some agents trust this over the real working directory.
            ("PWD", text(&inside.workspace)),
        ];
        env.extend(folder_variables.map(|(name, value)| (name.to_owned(), value)));
        if let Some(search_path) = env.get_mut("PATH") {
            *search_path = format!("{search_path}:{}", text(&inside.home.join(".local/bin")));
        }
        // A relative entry would mean other code to a child that starts in another folder.
        if let Some(import_path) = env.get_mut("PYTHONPATH") {
            let entries = import_path.split(':').map(|entry| text(&inside.workspace.join(entry)));
            *import_path = entries.collect::<Vec<_>>().join(":");
        }
        Self { sandbox, host: Folders::under(root), inside, view, env }
    }

    /// The folders as arena sees them.
    pub fn host(&self) -> &Folders {
        &self.host
    }

    /// The folders as a process inside sees them.
    pub fn inside(&self) -> &Folders {
        &self.inside
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    pub fn container(&self) -> Option<&Container> {
        self.sandbox.container()
    }

    /// Whether a program of that name is on the PATH, outside the private folders.
    pub fn has_program(&self, name: &str) -> bool {
        let search_path = self.variable("PATH");
        let Some(container) = self.container() else {
            return which::which_in(name, search_path, "/").is_ok();
        };
        std::env::split_paths(search_path.unwrap_or_default())
            .any(|folder| container.survey.programs.contains(&folder.join(name)))
    }

    /// Runs the process to its end, or to a limit. Nothing that it started is left after.
    pub fn run(&self, process: &Process) -> Result<Exit, SandboxError> {
        let mut env = self.env.clone();
        env.extend(process.env.clone());
        let has_proxy = matches!(process.network, Network::Model | Network::Hosts);
        if has_proxy && !self.sandbox.can_enforce(process.network) {
            return Err(SandboxError::Start("it cannot restrict the network here".to_owned()));
        }
        let policy = has_proxy.then(|| Policy::new(process, &mut env)).transpose()?;
        let mut launch = Launch::new(process, &self.host, env, self.sandbox.limits);
        match &self.sandbox.walls {
            Walls::Host(backend) => {
                let mut view = self.view.clone();
                view.show(&process.shown);
                if let Some(policy) = policy {
                    view.show([super::own_program()]);
                    launch.put_behind(policy, vec![super::own_program().into()]);
                }
                backend.confine(&mut launch, &self.host, &view, process.network);
            }
            Walls::Container(Some(container)) => {
                container.confine(&mut launch, process, &self.host, &self.view)?;
                if let Some(policy) = policy {
                    launch.put_behind(policy, container::kit::arena());
                }
            }
            Walls::Container(None) => {
                return Err(SandboxError::Start("a container needs an `image`".to_owned()));
            }
        }
        supervisor::run(&launch, process)
    }
}
