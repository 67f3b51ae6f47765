//! Commands that get the network to download things: `fetch`, `setup` and the warm-up.

use std::path::Path;

use super::{Site, WorkspaceError};
use crate::config::Task;
use crate::record::Network;
use crate::sandbox::{Enclosure, Exit, Process, Toolchain};
use crate::{files, text};

/// A command with the network, and with the user's caches and settings for installers.
pub fn installer(
    enclosure: &Enclosure,
    command: &str,
    task: &Task,
    site: &Site,
    log: &Path,
) -> Process {
    let mut env = site.toolchain.network_env.clone();
    env.extend(site.toolchain.installer_env.clone());
    env.retain(|name, _| enclosure.variable(name).is_none());
    let shown = [Toolchain::paths_named_by(&env), site.toolchain.caches().into()].concat();
    Process {
        env,
        shown,
        network: Network::Open,
        ..Process::shell(command, task.setup_timeout.0, log)
    }
}

/// Runs the task's `setup` or `fetch`.
pub fn install(
    enclosure: &Enclosure,
    (key, command): (&'static str, &str),
    task: &Task,
    site: &Site,
    log: &Path,
    advice: &'static str,
) -> Result<(), WorkspaceError> {
    match enclosure.run(&installer(enclosure, command, task, site, log))? {
        Exit::Code(0) => Ok(()),
        exit => Err(WorkspaceError::Command {
            key,
            exit,
            tail: text::quoted_tail(&files::read(log)?),
            log: log.to_owned(),
            advice: if matches!(exit, Exit::TimedOut(_)) {
                "Raise `setup_timeout` if it needs longer."
            } else {
                advice
            },
        }),
    }
}
