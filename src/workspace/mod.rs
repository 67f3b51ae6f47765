//! A task's source, the base that `setup` makes of it, and private copies of that base.

mod allowance;
mod archive;
mod base;
mod capture;
mod carried;
mod checkout;
mod copy;
mod destination;
mod git;
mod git_source;
mod history;
mod image;
mod install;
mod inventory;
mod large_files;
mod lay;
mod line_endings;
mod listing;
mod loan;
mod mirror;
mod pool;
mod recipe;
mod snapshot;
mod source;
mod spare;
mod stamp;
mod submodules;
mod tree;
mod warm_up;

use std::path::{Path, PathBuf};

pub use allowance::excess_of;
pub use archive::{is_archive, unpack};
pub use base::{Base, Site};
pub use capture::folder_as_edits;
pub use carried::{Entries, SourceFiles, digest_at, public_mode, write_tar};
pub use checkout::{BaseCommit, Checkout};
pub use destination::Delivery;
pub use history::{Fix, HistoryError, Start, patch_of};
pub use image::{open_image, play_part};
pub use inventory::environment_of;
pub use lay::lay;
pub use loan::Loan;
pub use pool::User;
pub use snapshot::{Snapshot, tracked_paths};
pub use tree::Tree;

use crate::files::{FileContext, FileError};
use crate::sandbox::{Exit, SandboxError};

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error(
        "git cannot read {repo}. Check the path or URL, and that you have access to it.\n{output}"
    )]
    Repository { repo: String, output: String },
    #[error("{} has an unresolved conflict. Resolve it, and `git add` it.", .0.display())]
    Conflict(PathBuf),
    #[error("{repo} has no revision `{rev}`. Set `rev` to a commit, tag or branch that it has.")]
    Revision { repo: String, rev: String },
    #[error(
        "{repo} is a shallow clone, and has no revision `{rev}`. Run `git fetch --unshallow` there."
    )]
    Shallow { repo: String, rev: String },
    #[error(
        "its address, {url}, is a path on this machine, which a remote repository may not name."
    )]
    LocalSubmodule { url: String },
    #[error("cannot download {url}: {cause}. Check `repo` and your connection.")]
    Download { url: String, cause: String },
    #[error(
        "cannot unpack {name}: {cause}. An archive must be zip or tar, plain or with gzip, bzip2 or xz."
    )]
    Archive { name: String, cause: String },
    #[error(
        "{name} would unpack to more than {limit}, which no source archive of its size does. If it is \
         right, unpack it yourself and give `repo` the folder."
    )]
    ArchiveTooLarge { name: String, limit: String },
    #[error(
        "the archive's sha256 is {actual}, not {expected}. If the new archive is right, update `sha256`."
    )]
    Checksum { expected: String, actual: String },
    #[error(
        "`sha256` pins an archive, but `fetch` left a tree. Have it leave one archive, or remove `sha256`."
    )]
    NothingToPin,
    #[error(
        "the source holds no file. `repo` must name a tree, and `fetch` must leave one in its own folder."
    )]
    EmptySource,
    #[error("`{key}` {exit}. Its output ends:\n{tail}\nThe whole of it is in {}. {advice}", log.display())]
    Command { key: &'static str, exit: Exit, tail: String, log: PathBuf, advice: &'static str },
    #[error("cannot run git: {0}. Install git, and put it on the PATH.")]
    GitMissing(std::io::Error),
    #[error("git failed on arena's own copy of the base: {}", .0.message())]
    Git(#[from] git2::Error),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// The folder that holds sources, bases and baselines between runs.
pub fn cache_folder() -> Result<PathBuf, FileError> {
    let chosen =
        std::env::var_os("ARENA_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| dirs::cache_dir().map(|cache| cache.join("arena")));
    let folder = folder.unwrap_or_else(|| Path::new(".arena-cache").to_owned());
    std::fs::create_dir_all(&folder)
        .cannot("create the cache (set ARENA_CACHE to move it)", &folder)?;
    folder.canonicalize().cannot("find", &folder)
}
