//! UNFILLED

use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;

pub struct Maven;

impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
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
