//! Vitest, through a reporter that is added to its command line.

use super::{Ended, Instruments, Results, Runner, node};
use crate::files::FileError;

pub struct Vitest;

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        node::starts(command, &["vitest"])
    }

    /// [`node::Node`] loads the hooks of every runner on Node.js.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        node::read(ended, self.name())
    }
}
