//! `arena import`.

mod multivac;
mod swebench;

use super::{CliError, Exit};

#[derive(clap::Subcommand)]
pub enum Format {
    /// SWE-bench's instances, predictions and published results
    Swebench(swebench::Arguments),
    /// The Multivac's blind peer matrices, as a run with its rankings recomputed
    #[command(after_help = "Example:\n  arena import multivac results.json --out runs/multivac")]
    Multivac(multivac::Arguments),
}

pub fn main(format: &Format) -> Result<Exit, CliError> {
    match format {
        Format::Swebench(arguments) => swebench::main(arguments),
        Format::Multivac(arguments) => multivac::main(arguments),
    }
}
