//! Django's runner, which is unittest's with a database around it.

use super::unittest::Unittest;
use super::{Ended, Instruments, Results, Runner, events};
use crate::files::FileError;
use crate::record::TestId;

const PROGRAMS: &[&str] = &["manage.py", "django-admin", "django"];

pub struct Django;

impl Runner for Django {
    fn name(&self) -> &'static str {
        "django"
    }

    fn is_named_by(&self, command: &str) -> bool {
        let words: Vec<_> = super::program_words(command).collect();
        words.windows(2).any(|pair| PROGRAMS.contains(&pair[0]) && pair[1] == "test")
    }

    fn can_collect(&self, id: &TestId) -> bool {
        Unittest.can_collect(id)
    }

    /// pytest's hooks serve it too.
    fn instrument(&self, _: &mut Instruments<'_>) -> Result<(), FileError> {
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        events::read(ended, self.name())
    }
}
