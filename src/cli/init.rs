//! `arena init`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::{CliError, Exit, console, path};
use crate::{files, scaffold, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write it. A file that is there already is kept
    #[arg(value_name = "DIR", value_parser = path(), default_value = ".")]
    folder: PathBuf,
}

pub fn main(Arguments { folder }: &Arguments) -> Result<Exit, CliError> {
    let written = scaffold::write_demo(folder)?;
    let is_here = folder == Path::new(".");
    let name = folder.to_string_lossy();
    let place = if is_here { "this folder" } else { &name };
    let mut message = match written.created {
        0 => format!("The example project is in {place} already.\n"),
        count => {
            format!("Wrote an example project to {place}: {}.\n", text::counted(count, "file"))
        }
    };
    for kept in &written.kept {
        let _ = writeln!(message, "Kept your {} as it is.", kept.display());
    }
    let ignored = files::read(&folder.join(".gitignore")).unwrap_or_default();
    if !String::from_utf8_lossy(&ignored)
        .lines()
        .any(|line| line.trim().trim_matches('/') == "runs")
    {
        message.push_str(
            "Add `/runs/` to .gitignore: a run holds transcripts and the hidden tests.\n",
        );
    }
    message.push_str("\nNext:\n");
    if !is_here {
        let _ = writeln!(message, "  cd {}", text::shell_word(&name));
    }
    message.push_str(
        "  arena run       scripted contestants attempt a small bug; needs no key and no network\n  \
         arena doctor    which agents work here; list yours in arena.yaml\n  \
         arena new NAME --repo REPO --fix COMMIT    a task from a bug of your own",
    );
    console::print(&(console::printable_lines(&message) + "\n"))?;
    Ok(Exit::Done)
}
