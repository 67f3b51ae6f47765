//! nextest, through the same wrappers as `cargo test`.
//!
//! Its own reports would not do: they take a test that exits with 0 for passed, and a run that
//! hangs leaves none.

use super::{Ended, Instruments, Results, Runner, cargo};
use crate::files::FileError;

pub struct Nextest;

impl Runner for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn is_named_by(&self, command: &str) -> bool {
        cargo::subcommands(&command.replace("cargo-nextest", "cargo"))
            .any(|words| matches!(words[..], ["nextest", "run" | "r", ..]))
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        instruments.stand_in_for("cargo-nextest", cargo::STAND_IN)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        cargo::read(ended, self.name())
    }
}
