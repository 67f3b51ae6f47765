//! unittest, through hooks on the result that its runner fills in.

use super::{Ended, Instruments, Results, Runner, events};
use crate::files::FileError;
use crate::record::TestId;

pub struct Unittest;

impl Runner for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        super::program_words(command).any(|word| ["unittest", "-munittest"].contains(&word))
    }

    /// It finds methods only.
    fn can_collect(&self, id: &TestId) -> bool {
        id.without_case().title().contains("::")
    }

    /// pytest's hooks serve both.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        events::read(ended, self.name())
    }
}
