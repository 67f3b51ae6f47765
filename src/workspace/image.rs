//! What a task takes from its container image.

use super::source::SourceTree;
use super::{Site, WorkspaceError};
use crate::config::Task;
use crate::record::SandboxKind;
use crate::sandbox::SandboxError;

pub fn tree(_: &Task, _: &Site) -> Result<SourceTree, WorkspaceError> {
    let (kind, reason) = (SandboxKind::Container, "it has no back end".to_owned());
    Err(SandboxError::Unavailable { kind, reason }.into())
}
