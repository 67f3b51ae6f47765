//! What users write, read into checked types.

mod audit;
mod carried;
mod image;
mod issue;
mod limits;
mod lineup;
mod listed;
mod model_list;
mod overrides;
mod patch_sets;
mod project;
pub mod schema;
mod source;
mod task;
mod values;
mod yaml;

use std::path::PathBuf;

pub use audit::AuditSettings;
pub use carried::{Carried, FromBundle};
pub use image::Image;
pub use issue::IssueRecord;
pub use limits::Limit;
pub use lineup::{
    AgentSettings, Contestant, Entrant, LineupFile, Nominee, Price, lineup_from_flags,
};
pub use listed::ListedTests;
pub use model_list::ModelList;
pub use overrides::Overrides;
pub use patch_sets::PatchSets;
pub use project::{LINEUP_FILES, RUNS_FOLDER, default_lineup_file, find_tasks, todays_file};
pub use source::{ArchiveLocation, Source};
pub use task::{Check, Task};
pub use values::{Globs, SAFE_NAME_ADVICE, TimeLimit, dollars, is_safe_name, safe_name, with_home};

/// The names that a task or a lineup may use. They belong to the layers above.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub agents: Vec<&'static str>,
    pub languages: Vec<&'static str>,
    pub rules: Vec<&'static str>,
    pub runners: Vec<&'static str>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    File(#[from] crate::files::FileError),
    #[error("{}: {problem}", path.display())]
    InFile { path: PathBuf, problem: String },
    #[error("{}:{line}: {problem}\n{line:>4} | {excerpt}", path.display())]
    AtLine { path: PathBuf, line: usize, excerpt: String, problem: String },
    #[error("{0}")]
    Usage(String),
}
