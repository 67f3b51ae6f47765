//! npm and its kin.

use super::{Ecosystem, file_name};
use crate::patch::FileEdit;

const DEPENDENCY_FILES: &[&str] =
    &["package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"];

pub struct Node;

impl Ecosystem for Node {
    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        DEPENDENCY_FILES.contains(&file_name(&edit.name()))
    }
}
