//! `SymPy`'s own runner, `bin/test`, through hooks on its reporter.

use super::{Ended, Instruments, Results, Runner, events};
use crate::files::FileError;
use crate::record::TestId;

pub struct Sympy;

impl Runner for Sympy {
    fn name(&self) -> &'static str {
        "sympy"
    }

    /// Any project may have a script called `bin/test`.
    fn is_named_by(&self, command: &str) -> bool {
        command.contains("sympy.test(")
    }

    /// It finds functions only.
    fn can_collect(&self, id: &TestId) -> bool {
        !id.title().contains("::")
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        &[("arena_sympy.py", include_str!("python/arena_sympy.py"))]
    }

    /// pytest's hooks start it too.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        events::read(ended, self.name())
    }
}
