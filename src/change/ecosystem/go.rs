//! Go modules.

use super::{Ecosystem, file_name};
use crate::patch::FileEdit;

const DEPENDENCY_FILES: &[&str] = &["go.mod", "go.sum"];

pub struct Go;

impl Ecosystem for Go {
    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        DEPENDENCY_FILES.contains(&file_name(&edit.name()))
    }
}
