//! `arena man`.

use std::path::PathBuf;

use super::{CliError, Exit, console, path, public_commands};
use crate::files::{self, FileContext};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write a page for every command into this folder [default: print the main page]
    #[arg(long, value_name = "DIR", value_parser = path())]
    out: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    if let Some(folder) = &arguments.out {
        files::create_folder(folder)?;
        clap_mangen::generate_to(public_commands(), folder).cannot("write into", folder)?;
        console::say(&format!("The pages are in {}", folder.display()));
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(public_commands().disable_help_subcommand(true)).render(&mut page)?;
        console::print(&String::from_utf8_lossy(&page))?;
    }
    Ok(Exit::Done)
}
