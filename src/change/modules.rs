//! Lines such as Rust's `mod tests;`, which stand for the tests of another file.

use super::{ChangedFile, specimen::Specimen};
use crate::syntax::{Collection, language_of};

/// Whether the test is such a line, and the patch moves or removes that file. Its tests are then
/// in sight, and are traced one by one.
pub fn goes_with_its_file(test: &Specimen<'_>, files: &[ChangedFile]) -> bool {
    let is_gone = |file: &ChangedFile| {
        let Some(path) = file.before.as_ref().map(|before| &before.path) else { return false };
        language_of(path).and_then(|it| it.module_name(path)) == test.name().rsplit(' ').next()
            && file.after.as_ref().is_none_or(|after| after.path != *path)
    };
    *test.collection == Collection::Titles(Vec::new()) && files.iter().any(is_gone)
}
