//! Keeps a run's `report.html` in step with its records.

use super::console;
use crate::record::Run;
use crate::report::{self, Format};
use crate::store::RunFolder;

/// Writes the page anew, and says where it is. The records are safe without it, so a failure is
/// only reported.
pub fn refresh(folder: &RunFolder, run: &Run) {
    let message = match folder.save_page(&report::render(run, folder, Format::Html)) {
        Ok(path) => format!("The page to read and share is {}", path.display()),
        Err(error) => format!(
            "The page was not written: {error}. The results are saved, and `arena report --format \
             html --output FILE` writes it elsewhere."
        ),
    };
    console::say(&console::printable_lines(&message));
}
