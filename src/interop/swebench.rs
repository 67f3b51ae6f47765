//! SWE-bench's instances, predictions and results: read into a project, and written from a run.

mod audit;
mod export;
mod input;
mod instance;
mod project;
mod results;
mod script;
mod suite;
mod task;

use std::path::PathBuf;

pub use audit::audit_predictions;
pub use export::export;
pub use input::{Input, Prediction};
pub use project::{Choice, Imported, import};

use crate::config::ConfigError;
use crate::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum SwebenchError {
    #[error("{}: {problem}", path.display())]
    InFile { path: PathBuf, problem: String },
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    File(#[from] FileError),
}
