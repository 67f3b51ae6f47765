//! Writes what users would otherwise write by hand: an example project, and new tasks.

mod brief;
mod demo;
mod draft;
mod guess;
mod issue;
mod parts;
mod review;
mod task_file;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use demo::write_demo;
pub use draft::{Draft, Request};
pub use issue::Sighting;
pub use review::review_task;

use crate::config::ConfigError;
use crate::files::{self, FileContext, FileError};
use crate::github::GitHubError;
use crate::workspace::{HistoryError, WorkspaceError};

#[derive(Debug, thiserror::Error)]
pub enum ScaffoldError {
    #[error("`{name}` cannot be a task's name. {advice}")]
    BadName { name: String, advice: &'static str },
    #[error("{} exists, and is never overwritten. Choose another name, or remove it.", .0.display())]
    Exists(PathBuf),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    GitHub(#[from] GitHubError),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    File(#[from] FileError),
}

fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Fails where anything stands at `path`, a link to nowhere included.
fn create(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    files::create_parent(path)?;
    let mode = if bytes.starts_with(b"#!/") { 0o777 } else { 0o666 };
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    let written = file.cannot("create", path)?.write_all(bytes).cannot("write", path);
    written.inspect_err(|_| drop(files::remove(path)))
}
