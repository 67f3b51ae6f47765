//! Go modules. No file configures `go test`, so none splits by key.

use super::{Ecosystem, file_name};
use crate::patch::FileEdit;

const DEPENDENCY_FILES: &[&str] = &["go.mod", "go.sum", "go.work", "go.work.sum"];

pub struct Go;

impl Ecosystem for Go {
    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        let path = edit.name();
        DEPENDENCY_FILES.contains(&file_name(&path)) && !path.split('/').any(|it| it == "testdata")
    }
}
