//! Patches as data.

mod edit;

pub use edit::{Content, FileEdit, FileMode};
