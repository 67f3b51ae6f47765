//! Lifts single tests out of a patch, and sets them among other tests. Nothing here reads the disk.
//!
//! It goes by lines and indentation, so that one way serves every language. What it makes is
//! always run before it is believed.

mod adoption;
mod document;
mod imports;
mod internals;
mod merging;
mod pruning;
#[cfg(test)]
mod tests;

pub use adoption::Adoptee;
pub use internals::{Internals, Known, TestText};
pub use pruning::TestPart;

use crate::patch::{Content, FileMode};

fn text_of(content: Option<&Content>) -> Option<&str> {
    str::from_utf8(&content.filter(|content| content.mode != FileMode::Symlink)?.bytes).ok()
}
