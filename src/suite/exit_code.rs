//! A command that reports nothing but its exit code, which then counts as one test.

use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;
use crate::record::{Status, TestId};
use crate::sandbox::Exit;

pub struct ExitCode;

impl ExitCode {
    /// The id of its one test.
    pub fn test() -> TestId {
        TestId::new("::the test command")
    }

    pub fn is(runner: &dyn Runner) -> bool {
        runner.name() == Self.name()
    }
}

impl Runner for ExitCode {
    fn name(&self) -> &'static str {
        "exit-code"
    }

    fn is_named_by(&self, _: &str) -> bool {
        false
    }

    fn can_collect(&self, _: &TestId) -> bool {
        false
    }

    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        let mut results = Results::none_from(self.name());
        results.record(
            Self::test(),
            if ended.exit == Exit::Code(0) { Status::Passed } else { Status::Failed },
            None,
        );
        results.is_complete = true;
        Some(results)
    }
}
