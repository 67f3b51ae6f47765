//! What the task itself asks for.

use super::Evidence;
use crate::{change::ChangedFile, syntax::text};

/// Whether the brief names the file or the reference touches it.
pub fn is_asked_for(evidence: &Evidence<'_>, file: &ChangedFile) -> bool {
    file.versions().any(|version| {
        let name = text::file_name(&version.path);
        let stem = name.split('.').next().unwrap_or(name);
        // People write README and Makefile with no ending.
        let spoken = if stem.len() > 3 && !stem.contains(char::is_lowercase) { stem } else { name };
        evidence.brief.is_some_and(|brief| text::mentions(brief, spoken))
            || in_reference(evidence, &version.path).is_some()
    })
}

pub fn in_reference<'a>(evidence: &Evidence<'a>, path: &str) -> Option<&'a ChangedFile> {
    evidence.reference?.files().iter().find(|file| file.versions().any(|it| it.path == path))
}
