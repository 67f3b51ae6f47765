//! `arena clean`.

use indicatif::HumanBytes;

use super::{CliError, Exit, console};
use crate::store::cache::{self, Cleaned};
use crate::workspace;

pub fn main() -> Result<Exit, CliError> {
    let folder = workspace::cache_folder()?;
    let Cleaned { bytes, spared } = cache::clean(&folder)?;
    cache::sweep(&folder);
    let kept = if spared > 0 { " What a live run is using was kept." } else { "" };
    console::print(&format!("Freed {} in {}.{kept}\n", HumanBytes(bytes), folder.display()))?;
    Ok(Exit::Done)
}
