//! A task's source and bases, lent from a cache that a cluster shares to a node's own cache.
//!
//! The node only reads the shared one, so no lock has to reach across machines. A base's key covers
//! the tools that built it: a node with other tools finds no base in the loan, and builds its own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Base;
use super::source::SourceTree;
use crate::digest;
use crate::files::{self, FileContext, FileError};

/// In a cache that has borrowed, the source of its one task.
const SOURCE: &str = "borrowed-source.json";
const BASELINES: &str = "baselines";
const BASELINE: &str = "baseline.json";
const INVENTORY: &str = "environment-";

#[derive(Serialize, Deserialize)]
pub struct Loan {
    source: SourceTree,
    /// The task's own comes first.
    bases: Vec<LentBase>,
}

#[derive(Serialize, Deserialize)]
struct LentBase {
    folder: PathBuf,
    /// Unset for a tree that works only at the path where it was set up.
    tree: Option<PathBuf>,
}

impl Loan {
    pub fn of(base: &Base, variant: Option<&Base>) -> Self {
        let lend = |base: &Base| LentBase {
            folder: base.folder().to_owned(),
            tree: base.movable_tree().map(Path::to_owned),
        };
        let bases = [base].into_iter().chain(variant).map(lend).collect();
        Self { source: base.source().clone(), bases }
    }

    /// Whether a node can do without running `setup`.
    pub fn is_whole(&self) -> bool {
        self.bases.iter().all(|base| base.tree.is_some())
    }

    /// The entries of the cache that must stay while it is out.
    pub fn entries(&self) -> impl Iterator<Item = PathBuf> {
        // An image's tree lies inside its entry.
        let source = self.source.folder.ancestors().take(2);
        self.bases.iter().map(|base| base.folder.as_path()).chain(source).map(Path::to_owned)
    }

    /// Gives the file for a node to read. It stays in the cache, as a repository's address may
    /// hold a password.
    pub fn offer(&self, base: &Base) -> Result<PathBuf, FileError> {
        let json = serde_json::to_vec(self).cannot("write to", base.folder())?;
        let file = base.folder().join(format!("loan-{}.json", digest::cache_key(&json)));
        files::write_whole(&file, json).map(|()| file)
    }

    /// Makes an empty cache pass for one in which the task has been prepared.
    pub fn take(offer: &Path, cache: &Path) -> Result<Self, FileError> {
        let loan: Self = files::read_json(offer)?;
        files::write_json(&cache.join(SOURCE), &loan.source)?;
        for LentBase { folder, tree } in &loan.bases {
            let own = cache.join("bases").join(folder.file_name().unwrap_or_default());
            let own_path = |path: &Path| own.join(path.strip_prefix(folder).unwrap_or(path));
            if let Some(tree) = tree {
                let link = own_path(tree);
                files::create_parent(&link)?;
                std::os::unix::fs::symlink(tree, &link).cannot("write", &link)?;
            }
            for file in measurements(folder) {
                files::write(&own_path(&file), files::read(&file)?)?;
            }
        }
        Ok(loan)
    }

    /// Whether this base of the node's is the one that was lent.
    pub fn covers(&self, base: &Base) -> bool {
        self.bases.iter().any(|lent| lent.folder.file_name() == base.folder().file_name())
    }
}

/// What has been worked out from a base, and kept beside it.
fn measurements(base: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let list = |folder: &Path| files::list(folder).unwrap_or_default().into_iter();
    let is_inventory = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(INVENTORY))
    };
    let baselines = list(&base.join(BASELINES)).map(|folder| folder.join(BASELINE));
    baselines.chain(list(base).filter(is_inventory)).filter(|file| file.is_file())
}

pub(super) fn source_in(cache: &Path) -> Option<SourceTree> {
    files::read_json(&cache.join(SOURCE)).ok()
}
