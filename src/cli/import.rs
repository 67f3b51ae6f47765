//! `arena import`.

mod swebench;

use super::{CliError, Exit};

#[derive(clap::Subcommand)]
pub enum Format {
    /// SWE-bench's instances, predictions and published results
    Swebench(swebench::Arguments),
}

pub fn main(format: &Format) -> Result<Exit, CliError> {
    match format {
        Format::Swebench(arguments) => swebench::main(arguments),
    }
}
