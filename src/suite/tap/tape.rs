//! tape, through the events of its tests. Unlike its output, those tell each test's file.

use crate::files::FileError;
use crate::suite::{Ended, Instruments, Results, Runner, node};

pub struct Tape;

impl Runner for Tape {
    fn name(&self) -> &'static str {
        "tape"
    }

    fn is_named_by(&self, command: &str) -> bool {
        node::starts(command, &["tape"])
    }

    /// [`node::Node`] loads the hooks of every runner on Node.js.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        node::read(ended, self.name())
    }
}
