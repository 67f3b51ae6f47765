//! Mocha, through the events of its runner.

use super::{Ended, Instruments, Results, Runner, node};
use crate::files::FileError;

pub struct Mocha;

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn is_named_by(&self, command: &str) -> bool {
        node::starts(command, &["mocha", "_mocha"])
    }

    /// [`node::Node`] loads the hooks of every runner on Node.js.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        node::read(ended, self.name())
    }
}
