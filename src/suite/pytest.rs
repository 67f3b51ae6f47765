//! pytest, through a plugin that it loads from the environment.

use super::{Instruments, Results, Runner, python};
use crate::files::FileError;
use crate::sandbox::{Enclosure, Exit};

pub struct Pytest;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        super::program_words(command)
            .any(|word| ["pytest", "py.test", "pytest-3", "-mpytest"].contains(&word))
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
