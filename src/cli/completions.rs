//! `arena completions`.

use clap_complete::Shell;

use super::{CliError, Exit, console, public_commands};

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    // The generator panics when a write fails, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut public_commands(), "arena", &mut script);
    console::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}
