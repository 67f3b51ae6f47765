//! Other tools' formats, read and written.

pub mod bundle;
pub mod multivac;
pub mod swebench;
