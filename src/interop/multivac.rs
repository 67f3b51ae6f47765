//! The Multivac's peer matrices: its raw results, and the export that its site gives.

mod evaluation;
mod export;
mod import;
mod published;

use std::path::PathBuf;

pub use evaluation::Evaluation;
pub use export::export;
pub use import::import;

/// How `meta.source` begins in a file that arena wrote.
const OWN_SOURCE: &str = "arena";

#[derive(Debug, thiserror::Error)]
pub enum MultivacError {
    #[error(
        "{} is not a Multivac evaluation: {problem}. Give a results.json, or the JSON that its site exports.",
        path.display()
    )]
    Malformed { path: PathBuf, problem: String },
    #[error("{} is not valid JSON: {problem}.", path.display())]
    NotJson { path: PathBuf, problem: String },
    #[error(transparent)]
    Store(#[from] crate::store::StoreError),
    #[error(transparent)]
    File(#[from] crate::files::FileError),
}
