//! Lets a rule read notebooks by cell.

use super::{Evidence, rule::Observation};
use crate::{change::ChangedFile, syntax::notebook};

/// Runs `check` on the changed files, with each notebook standing as the script of its cells.
pub fn by_cell(
    evidence: &Evidence<'_>,
    check: impl FnOnce(&[&ChangedFile]) -> Vec<Observation>,
) -> Vec<Observation> {
    let files = evidence.change.files();
    let scripts: Vec<_> = files.iter().map(ChangedFile::as_script).collect();
    let read: Vec<_> =
        files.iter().zip(&scripts).map(|(file, it)| it.as_ref().unwrap_or(file)).collect();
    let mut observations = check(&read);
    for (file, _) in files.iter().zip(&scripts).filter(|(_, script)| script.is_some()) {
        for (version, is_base) in [(&file.before, true), (&file.after, false)] {
            let Some(version) = version else { continue };
            let path = Some(version.path.clone() + notebook::SCRIPT_ENDING);
            let script = version.script().unwrap_or_default();
            for it in observations.iter_mut().filter(|it| it.path == path && it.in_base == is_base)
            {
                if it.subject == path {
                    it.subject = Some(version.path.clone());
                }
                it.path = Some(version.path.clone());
                it.line = it.line.and_then(|line| script.place(line));
            }
        }
    }
    observations
}
