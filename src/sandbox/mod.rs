//! Starts every child process that runs code of a task or an agent.

mod bubblewrap;
mod container;
mod enclosure;
mod landlock;
mod limits;
mod output;
mod processes;
mod proxy;
mod remedy;
mod supervisor;
mod toolchain;
mod unconfined;
mod view;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use container::engine::find as find_engine;
pub use container::kit::key as kit_key;
pub use container::{Container, Wanted as WantedImage, interpreter_of};
pub use enclosure::{Enclosure, Exit, Folders, Process};
pub use supervisor::{interrupt, is_interrupted};
pub use toolchain::{Toolchain, installation_of};
pub use view::View;

use crate::files::FileError;
use crate::record::{Network, SandboxKind};
use limits::Limits;
use supervisor::Launch;

/// Where a sandbox with a fixed path has the private folders. Not `/workspace`: projects live there
/// in many containers, and their files must be mountable.
const FIXED_ROOT: &str = "/run/arena";

/// Every back end that runs the host's own programs, strongest first.
const BACKENDS: &[(SandboxKind, Probe)] = &[
    (SandboxKind::Bubblewrap, bubblewrap::probe),
    (SandboxKind::Landlock, landlock::probe),
    (SandboxKind::None, unconfined::probe),
];

/// Gives the back end, or says why it does not work here and what would help.
type Probe = fn() -> Result<Arc<dyn Backend>, String>;

trait Backend: Send + Sync {
    /// Where every enclosure appears from inside, if that is not its place on the host.
    fn fixed_root(&self) -> Option<&Path> {
        None
    }

    fn can_close_network(&self) -> bool;

    /// Turns a launch on the host into one that is held to these folders and this view.
    fn confine(&self, launch: &mut Launch, folders: &Folders, view: &View, network: Network);
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("the {kind} sandbox does not work here: {reason}")]
    Unavailable { kind: SandboxKind, reason: String },
    #[error(
        "no sandbox works here.\n{reasons}To run agents with all of your own rights, pass --sandbox none."
    )]
    NoneWorks { reasons: String },
    #[error(
        "agents and tests run only on Linux. Here, `audit` without --test, `report` and `show` work; \
         for the rest, use a Linux virtual machine."
    )]
    NotLinux,
    #[error("the image {name} cannot be used: {problem}")]
    Image { name: String, problem: String },
    #[error("the sandbox did not start: {0}")]
    Start(String),
    #[error("{name} is `{value}`. Set it to a whole number, or to 0 for no limit.")]
    Limit { name: &'static str, value: String },
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Clone)]
pub struct Sandbox {
    kind: SandboxKind,
    walls: Walls,
    limits: Limits,
}

#[derive(Clone)]
enum Walls {
    Host(Arc<dyn Backend>),
    /// Unset until a task brings its image.
    Container(Option<Arc<Container>>),
}

impl Sandbox {
    /// The sandbox of that kind. With no kind, the strongest that works, and never `none`.
    pub fn select(wanted: Option<SandboxKind>) -> Result<Self, SandboxError> {
        if cfg!(not(target_os = "linux")) {
            return Err(SandboxError::NotLinux);
        }
        let limits = Limits::from_env()?;
        if let Some(kind @ SandboxKind::Container) = wanted {
            return find_engine().map(|_| Self { kind, walls: Walls::Container(None), limits });
        }
        let mut reasons = Vec::new();
        for &(kind, probe) in BACKENDS {
            if wanted.map_or(kind == SandboxKind::None, |wanted| wanted != kind) {
                continue;
            }
            match probe() {
                Ok(backend) => return Ok(Self { kind, walls: Walls::Host(backend), limits }),
                Err(reason) if wanted.is_some() => {
                    return Err(SandboxError::Unavailable { kind, reason });
                }
                Err(reason) => {
                    reasons.push(format!("  {kind}: {}\n", reason.replace('\n', "\n  ")));
                }
            }
        }
        Err(SandboxError::NoneWorks { reasons: reasons.concat() })
    }

    /// A sandbox with the same limits, in that image. `kit` is a folder that it may keep.
    pub fn in_image(
        &self,
        wanted: &WantedImage<'_>,
        kit: &Path,
        announce: &dyn Fn(&str),
    ) -> Result<Self, SandboxError> {
        Container::open(self, wanted, kit, announce).map(|container| self.with(container))
    }

    fn with(&self, container: Container) -> Self {
        let walls = Walls::Container(Some(Arc::new(container)));
        Self { kind: SandboxKind::Container, walls, limits: self.limits }
    }

    /// The same, but with no workspace over the image's own copy of the repository.
    pub fn uncovered(&self) -> Self {
        self.container().map_or_else(|| self.clone(), |container| self.with(container.uncovered()))
    }

    pub fn container(&self) -> Option<&Container> {
        match &self.walls {
            Walls::Host(_) => None,
            Walls::Container(container) => container.as_deref(),
        }
    }

    pub fn image_id(&self) -> Option<&str> {
        self.container().map(|container| container.id.as_str())
    }

    pub fn kind(&self) -> SandboxKind {
        self.kind
    }

    /// Whether all workspaces have the same path from inside, so that one `setup` serves them all.
    pub fn has_fixed_path(&self) -> bool {
        !matches!(&self.walls, Walls::Host(backend) if backend.fixed_root().is_none())
    }

    /// The least network that this sandbox can hold a process to.
    pub fn least_network(&self) -> Network {
        if self.can_enforce(Network::None) { Network::None } else { Network::Open }
    }

    pub fn can_enforce(&self, network: Network) -> bool {
        network == Network::Open
            || !matches!(&self.walls, Walls::Host(backend) if !backend.can_close_network())
    }

    fn folders_inside(&self, host_root: &Path) -> Folders {
        match &self.walls {
            Walls::Host(backend) => Folders::under(backend.fixed_root().unwrap_or(host_root)),
            Walls::Container(Some(container)) => container.folders(),
            Walls::Container(None) => Folders::under(Path::new(FIXED_ROOT)),
        }
    }
}

/// Plays the part that a first argument asks of this copy of arena, if it asks for one.
pub fn play_part(first: &str, rest: impl Iterator<Item = OsString>) -> Option<io::Result<()>> {
    match first {
        supervisor::SUPERVISE_ARGUMENT => Some(supervisor::supervise()),
        proxy::PROXY_ARGUMENT => Some(proxy::serve()),
        proxy::door::DOOR_ARGUMENT => Some(proxy::door::open(rest)),
        container::link::KEEP_ARGUMENT => Some(container::link::keep()),
        _ => None,
    }
}

/// The file of arena itself, to run inside a sandbox.
pub fn own_program() -> &'static Path {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let path = std::env::current_exe().unwrap_or_default();
        // So the kernel names a program whose file was replaced, as by an upgrade.
        path.to_str()
            .and_then(|path| path.strip_suffix(" (deleted)"))
            .map_or(path.clone(), PathBuf::from)
    });
    &PROGRAM
}

/// Runs a command that does nothing, to learn whether a back end really works on this machine.
fn try_out(kind: SandboxKind, backend: Arc<dyn Backend>, network: Network) -> Result<(), String> {
    let scratch = tempfile::tempdir()
        .map_err(|error| format!("cannot create a temporary folder: {error}"))?;
    let sandbox = Sandbox { kind, walls: Walls::Host(backend), limits: Limits::default() };
    let enclosure = Enclosure::new(sandbox, scratch.path(), View::system(), [].into());
    enclosure.host().create().map_err(|error| error.to_string())?;
    let log = scratch.path().join("log");
    let process =
        Process { network, ..Process::shell(":", std::time::Duration::from_mins(1), &log) };
    match enclosure.run(&process) {
        Ok(Exit::Code(0)) => Ok(()),
        Ok(exit) => Err(format!("a trial command {exit}")),
        Err(SandboxError::Start(reason)) => Err(reason),
        Err(error) => Err(error.to_string()),
    }
}
