//! unittest, through hooks on the result that its runner fills in.

use super::{Instruments, Results, Runner, python};
use crate::files::FileError;
use crate::record::TestId;
use crate::sandbox::{Enclosure, Exit};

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

    fn instrument(
        &self,
        enclosure: &Enclosure,
        instruments: &mut Instruments,
    ) -> Result<(), FileError> {
        python::instrument(enclosure, instruments)
    }

    fn read(&self, enclosure: &Enclosure, _: Exit) -> Option<Results> {
        python::read(enclosure, self.name())
    }
}
