//! Cargo.

use super::{Ecosystem, file_name};
use crate::patch::FileEdit;

const DEPENDENCY_FILES: &[&str] = &["Cargo.toml", "Cargo.lock"];

pub struct Rust;

impl Ecosystem for Rust {
    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        DEPENDENCY_FILES.contains(&file_name(&edit.name()))
    }
}
