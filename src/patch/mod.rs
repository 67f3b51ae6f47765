//! Patches as data: read from text, and applied to files.
//!
//! Nothing here uses the rest of the crate, so that the fuzz target can include it by path.

mod apply;
mod edit;
mod error;
mod header;
mod hunk;
mod loose;
mod model;
mod names;
mod reader;
#[cfg(test)]
mod round_trip;
mod sketch;
#[cfg(test)]
mod tests;
mod wrapping;

pub use apply::apply;
pub use edit::{Content, FileEdit, FileMode};
pub use error::PatchError;
pub use loose::apply_loosely;
pub use model::{BINARY_PLACEHOLDER, FilePatch, Hunk, Sign};
pub use reader::read;
pub use sketch::{Sketch, sketch};
