//! UNFILLED

use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;

pub struct Cargo;

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn is_named_by(&self, _: &str) -> bool {
        false
    }

    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, _: &Ended<'_>) -> Option<Results> {
        None
    }
}
