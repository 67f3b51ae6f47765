//! Jest, through a wrapper around the function with which it runs each file.

use super::{Ended, Instruments, Results, Runner, node};
use crate::files::FileError;

pub struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        node::starts(command, &["jest"])
    }

    /// [`node::Node`] loads the hooks of every runner on Node.js.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        node::read(ended, self.name())
    }
}
