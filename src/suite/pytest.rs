//! pytest, through a plugin that it loads from the environment.

use super::{Ended, Instruments, Results, Runner, events, python};
use crate::files::FileError;

pub struct Pytest;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        super::program_words(command)
            .any(|word| ["pytest", "py.test", "pytest-3", "-mpytest"].contains(&word))
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        python::HOOKS
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        python::instrument(instruments)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        events::read(ended, self.name())
    }
}
