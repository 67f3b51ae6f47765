//! UNFILLED

use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;

pub struct Tap;

impl Runner for Tap {
    fn name(&self) -> &'static str {
        "tap"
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
