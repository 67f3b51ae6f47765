//! A patch as whole files: what stood at each path before, and what stands there after.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Regular,
    Executable,
    /// The content is the link's target.
    Symlink,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub mode: FileMode,
    pub bytes: Vec<u8>,
}

/// One changed path. A rename is two edits: a removal and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEdit {
    /// Relative to the repository's root.
    pub path: PathBuf,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

impl FileEdit {
    /// The same edit, but leaving this text.
    pub fn with_text(&self, text: String) -> Self {
        let mode = self.after.as_ref().map_or(FileMode::Regular, |content| content.mode);
        Self { after: Some(Content { mode, bytes: text.into_bytes() }), ..self.clone() }
    }

    /// The path as findings, globs and test ids spell it.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}
