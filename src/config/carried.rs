//! What a task has when it comes from a bundle.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::record::Environment;

/// A source's files in an archive, with what its history said about them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Carried {
    pub archive: PathBuf,
    pub sha256: String,
    pub commit: Option<String>,
    /// Some builds take their version from it.
    pub tag: Option<String>,
    /// The address of the repository, by which `sought-answer` knows it.
    pub origin: Option<String>,
    pub holds_ignored_files: bool,
}

/// It marks a task as a stranger's, whose commands get none of the user's credentials.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FromBundle {
    /// That of the bundle's own run.
    pub environment: Option<Environment>,
    /// What its author's task had, and this one has not.
    pub lacks: Vec<String>,
}
