//! Maven and Gradle.

use super::{Ecosystem, file_name};
use crate::patch::FileEdit;

const DEPENDENCY_FILES: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts"];

pub struct Jvm;

impl Ecosystem for Jvm {
    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        DEPENDENCY_FILES.contains(&file_name(&edit.name()))
    }
}
