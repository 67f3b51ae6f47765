//! `arena export`.

mod bundle;
mod multivac;
mod swebench;

use super::{CliError, Exit};

#[derive(clap::Subcommand)]
pub enum Format {
    /// One archive that anyone can read, check and repeat. It contains the hidden tests
    #[command(after_help = "Example:\n  arena export bundle runs/monday --output monday.tar.gz")]
    Bundle(bundle::Arguments),
    /// A run's patches, as predictions for SWE-bench's harness
    Swebench(swebench::Arguments),
    /// A judged run's matrix, in the form that the Multivac's site exports
    #[command(after_help = "Example:\n  arena export multivac runs/monday --output matrix.json")]
    Multivac(multivac::Arguments),
}

pub fn main(format: &Format) -> Result<Exit, CliError> {
    match format {
        Format::Bundle(arguments) => super::interruptible(|| bundle::main(arguments)),
        Format::Swebench(arguments) => swebench::main(arguments),
        Format::Multivac(arguments) => multivac::main(arguments),
    }
}
