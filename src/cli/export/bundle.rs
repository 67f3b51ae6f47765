//! `arena export bundle`.

use std::path::PathBuf;

use crate::cli::{CliError, Exit, console, path};
use crate::interop::bundle::{self, Choices};
use crate::record::TaskKind;
use crate::store::RunFolder;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// The archive to write: a zip or a plain tar if it is named so, and else a tar.gz
    #[arg(long, value_name = "PATH", value_parser = path())]
    output: PathBuf,
    /// Publish this variable's value, though it looks private
    #[arg(long, value_name = "NAME")]
    keep_env: Vec<String>,
    /// Also pack the files that a plain folder's .gitignore covers
    #[arg(long)]
    with_ignored: bool,
    /// Also pack the sources that are at public addresses, in case those go away
    #[arg(long)]
    with_remote_sources: bool,
    /// Write the bundle even if a patch, a source or a task's command holds a credential
    #[arg(long)]
    allow_credentials: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let folder = RunFolder::find(arguments.run.as_deref())?;
    let choices = Choices {
        public_variables: arguments.keep_env.clone(),
        with_ignored: arguments.with_ignored,
        with_remote_sources: arguments.with_remote_sources,
        allow_credentials: arguments.allow_credentials,
    };
    let exported = bundle::export(&folder, &arguments.output, &choices)?;
    for warning in &exported.warnings {
        console::say(&format!("warning: {}", text::printable(warning)));
    }
    let output = arguments.output.to_string_lossy();
    let sources = match &exported.carried[..] {
        [] => String::new(),
        tasks => format!(", and the whole source of {}", text::some_of(tasks)),
    };
    let has_tests = folder.manifest()?.tasks.iter().any(|task| task.kind != TaskKind::Question);
    let contents = if has_tests { "the hidden tests" } else { "the questions and the answers" };
    console::say(&format!(
        "Wrote {output} ({} kB). It contains {contents}{sources}.\n\
         Anyone can check it with: arena regrade --check {}",
        exported.bytes.div_ceil(1000),
        text::shell_word(&output)
    ));
    console::print(&format!("{}  {output}\n", exported.sha256))?;
    Ok(Exit::Done)
}
