//! Keeps a run's `report.html` in step with its records.

use std::path::Path;

use super::console;
use crate::record::Run;
use crate::report::{self, Format};
use crate::store::RunFolder;

/// Spares a large run the time that its page takes, when nothing on it has changed.
pub fn refresh_if_stale(folder: &RunFolder, run: &Run) {
    match folder.current_page(run) {
        Some(path) => console::say(&console::printable_lines(&place_of(&path))),
        None => refresh(folder, run),
    }
}

/// Writes the page anew, and says where it is. The records are safe without it, so a failure is
/// only reported.
pub fn refresh(folder: &RunFolder, run: &Run) {
    let message = match folder.save_page(|out| report::write(run, folder, Format::Html, out)) {
        Ok(path) => place_of(&path),
        Err(error) => format!(
            "The page was not written: {error}. The results are saved, and `arena report --format \
             html --output FILE` writes it elsewhere."
        ),
    };
    console::say(&console::printable_lines(&message));
}

fn place_of(page: &Path) -> String {
    format!("The page to read and share is {}", page.display())
}
