//! A patch read by syntax and split in two.

mod layout;

pub use layout::Layout;
