//! A run as one archive that anyone can check: its folder, made fit to publish, with its sources.

mod checksums;
mod export;
mod open;
mod packing;
mod private;
mod readme;
mod scrub;
mod tasks;
mod trust;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use export::{Choices, export};
pub use open::{Bundle, is_bundle};
pub use trust::Grants;

use crate::files::FileError;
use crate::run::RunError;
use crate::store::StoreError;
use crate::text;
use crate::workspace::WorkspaceError;

/// The version of a bundle's layout.
const FORMAT: u32 = 1;
const README: &str = "README.md";
const PAGE: &str = "report.html";
const SOURCES: &str = "sources";
const SCRIPTS: &str = "scripts";

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("{} is not a bundle: {why}. `arena export bundle` makes one.", path.display())]
    NotABundle { path: PathBuf, why: String },
    #[error("{} is in format {format}, and this arena reads up to {FORMAT}. Use a newer arena.", path.display())]
    TooNew { path: PathBuf, format: u32 },
    #[error(
        "{} has been altered since it was made: {}. Get it again from its author.",
        path.display(),
        text::some_of(changes)
    )]
    Altered { path: PathBuf, changes: Vec<String> },
    #[error("the bundle's task `{task}` is refused: {why}. Ask its author to export it again.")]
    Untrusted { task: String, why: String },
    #[error("the bundle has no task `{name}`. {advice}")]
    NoTask { name: String, advice: String },
    #[error("{} is a folder. Give --output a file, such as run.tar.gz.", .0.display())]
    OutputIsFolder(PathBuf),
    #[error(
        "task `{0}`: its source has changed since the run, so the patches could not be checked \
         against it. Put it back as it was."
    )]
    OtherSource(String),
    #[error("task `{task}`: {cause}")]
    Source { task: String, cause: WorkspaceError },
    #[error(
        "no bundle was written, since it would publish credentials in files that grading reads, \
         and that cannot be altered:\n{}\nTake them out and run or regrade again. If they are \
         harmless, pass --allow-credentials.",
        .0.iter().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
    )]
    Credentials(Vec<String>),
    #[error("taking out names and paths would change the results of this run. Please report this.")]
    Unfaithful,
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// `bundle.json`.
#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// The version of arena that exported it.
    version: String,
    /// By task, what the author's had and the bundle's has not.
    #[serde(default)]
    withheld: BTreeMap<String, Withheld>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Withheld {
    /// The names of variables under `env`.
    variables: Vec<String>,
    /// The last part of each path under `expose`.
    exposed: Vec<String>,
    /// What a plain folder's ignore rules cover.
    ignored_files: Vec<String>,
}

impl Withheld {
    fn describe(&self) -> Vec<String> {
        let variables = self.variables.iter().map(|name| format!("the variable {name}"));
        let exposed = self.exposed.iter().map(|name| format!("the exposed path …/{name}"));
        let ignored = (!self.ignored_files.is_empty())
            .then(|| format!("its ignored files ({})", text::some_of(&self.ignored_files)));
        variables.chain(exposed).chain(ignored).collect()
    }
}
