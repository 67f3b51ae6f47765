//! Landlock: the kernel's own file rules, which need no program and no privilege.
//!
//! It has no fixed path, and lets a process learn that a file exists. Where user namespaces are
//! allowed, one is added to close the network.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Backend, Folders, Launch, View};
use crate::kernel;
use crate::record::{Network, SandboxKind};

const KERNEL_FOLDERS: &[&str] = &["/proc", "/sys"];
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

struct Landlock {
    can_close_network: bool,
}

pub fn probe() -> Result<Arc<dyn Backend>, String> {
    let closing = Arc::new(Landlock { can_close_network: true });
    if super::try_out(SandboxKind::Landlock, closing.clone(), Network::None).is_ok() {
        return Ok(closing);
    }
    let open = Arc::new(Landlock { can_close_network: false });
    super::try_out(SandboxKind::Landlock, open.clone(), Network::Open).map_err(|reason| {
        format!("{reason}. It needs Linux 5.19 or later, with Landlock enabled.")
    })?;
    Ok(open)
}

impl Backend for Landlock {
    fn can_close_network(&self) -> bool {
        self.can_close_network
    }

    fn confine(&self, launch: &mut Launch, folders: &Folders, view: &View, network: Network) {
        let mut readable = view.readable_paths();
        readable.extend(KERNEL_FOLDERS.iter().map(PathBuf::from));
        let own = folders.all().into_iter().map(Path::to_owned);
        launch.landlock = Some(Rules {
            readable,
            writable: own.chain(DEVICES.iter().map(PathBuf::from)).collect(),
        });
        launch.closes_network = network != Network::Open && self.can_close_network;
    }
}

/// What the supervisor imposes on its child.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
}

impl Rules {
    pub fn restrict_this_thread(&self) -> io::Result<()> {
        kernel::confine_this_thread(&self.readable, &self.writable)
    }
}
