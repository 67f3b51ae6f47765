//! How large a patch may be. It is held in memory and parsed, so a runaway's must not be.

use std::path::Path;

use crate::patch::{Content, FileEdit, FileMode};

const MOST_MEGABYTES: u64 = 100;
const MOST_FILES: usize = 20_000;
/// Well short of what the kernel can open, wherever the workspace lies.
const LONGEST_PATH: usize = 2_000;
/// A patch that was cut short adds this file, so that the patch alone still tells how to grade it.
const NOTICE: &str = ".arena-patch-too-large";

#[derive(Default)]
pub struct Allowance {
    bytes: u64,
    files: usize,
    excess: Option<String>,
}

impl Allowance {
    /// Whether a new file or folder may still be looked at, after so many new files.
    pub fn admits(&mut self, path: &Path, found: usize) -> bool {
        if path.as_os_str().len() > LONGEST_PATH {
            self.excess = Some(format!("has a path of more than {LONGEST_PATH} bytes"));
        }
        self.excess.is_none() && found <= MOST_FILES
    }

    /// Counts one changed file, and says whether there is room for it.
    pub fn take(&mut self, bytes: u64) -> bool {
        let excess = if self.bytes.saturating_add(bytes) > MOST_MEGABYTES << 20 {
            format!("is larger than {MOST_MEGABYTES} MB")
        } else if self.files >= MOST_FILES {
            format!("changes more than {MOST_FILES} files")
        } else {
            (self.bytes, self.files) = (self.bytes + bytes, self.files + 1);
            return true;
        };
        self.excess.get_or_insert(excess);
        false
    }

    /// Gives back what a file took that turned out to be as it was.
    pub fn give_back(&mut self, bytes: u64) {
        (self.bytes, self.files) = (self.bytes - bytes, self.files - 1);
    }

    pub fn is_exceeded(&self) -> bool {
        self.excess.is_some()
    }

    /// The edit that marks a patch as cut short, if this one was.
    pub fn notice(self) -> Option<FileEdit> {
        let text = format!(
            "The patch {}, so it was not graded. Only its changes to existing files were saved.\n",
            self.excess?
        );
        let after = Some(Content { mode: FileMode::Regular, bytes: text.into_bytes() });
        Some(FileEdit { path: NOTICE.into(), before: None, after })
    }
}

/// Why these edits are not all that the contestant made, if they are not.
pub fn excess_of(edits: &[FileEdit]) -> Option<String> {
    let notice = edits.iter().find(|edit| edit.path == Path::new(NOTICE))?.after.as_ref()?;
    Some(crate::text::shorten(String::from_utf8_lossy(&notice.bytes).trim(), 200))
}
