//! For the commands that take a bundle in place of a run's folder.

use std::path::{Path, PathBuf};

use super::{CliError, console, path};
use crate::config::{self, Task};
use crate::interop::bundle::{self, Bundle, Grants};
use crate::store::RunFolder;

/// A run to read. A bundle stays unpacked for as long as this lives.
pub enum Readable {
    Folder(RunFolder),
    Bundle(Box<Bundle>),
}

impl Readable {
    pub fn find(path: Option<&Path>) -> Result<Self, CliError> {
        if let Some(path) = path.filter(|path| bundle::is_bundle(path)) {
            return Ok(Self::Bundle(Bundle::open(path)?.into()));
        }
        let folder = RunFolder::find(path)?;
        // The latest under runs/ may be a bundle that was unpacked there.
        if bundle::is_bundle(folder.path()) {
            return Self::find(Some(folder.path()));
        }
        Ok(Self::Folder(folder))
    }

    /// Where the user finds this path of the run. A bundle's own is gone once arena ends.
    pub fn describe(&self, path: &Path) -> String {
        console::printable_lines(&match path.strip_prefix(self.path()) {
            Ok(inside) if matches!(self, Self::Bundle(_)) => {
                format!("the bundle's {}", inside.display())
            }
            _ => path.display().to_string(),
        })
    }
}

impl std::ops::Deref for Readable {
    type Target = RunFolder;

    fn deref(&self) -> &RunFolder {
        match self {
            Self::Folder(folder) => folder,
            Self::Bundle(bundle) => bundle.folder(),
        }
    }
}

/// A bundle's tasks get nothing of this machine unless the user gives it.
#[derive(clap::Args)]
#[command(next_help_heading = "For a bundle")]
pub struct Granted {
    /// Let its tasks read this path, in place of those that its author exposed
    #[arg(long, value_name = "PATH", value_parser = path())]
    expose: Vec<PathBuf>,
    /// Set a variable for its tasks, such as one that its author withheld
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
}

fn variable(written: &str) -> Result<(String, String), &'static str> {
    let parts = written.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

impl Granted {
    pub fn grants(&self) -> Result<Grants, CliError> {
        let mut expose = Vec::new();
        for path in &self.expose {
            let refuse = |error| format!("--expose: cannot find {}: {error}", path.display());
            expose.extend([path.canonicalize().map_err(refuse)?, std::path::absolute(path)?]);
        }
        expose.dedup();
        Ok(Grants { expose, env: self.env.iter().cloned().collect() })
    }

    pub fn expect_none(&self) -> Result<(), CliError> {
        if self.expose.is_empty() && self.env.is_empty() {
            return Ok(());
        }
        Err("--expose and --env are for a bundle. Set `expose` and `env` in the task.".into())
    }
}

/// The tasks that the arguments of `arena run` name, and the bundle that they are from, if the first
/// argument is one.
pub fn find_tasks(
    arguments: &[String],
    granted: &Granted,
) -> Result<(Vec<Task>, Option<Bundle>), CliError> {
    let is_bundle = |argument: &String| bundle::is_bundle(&config::with_home(argument));
    match arguments {
        [_, rest @ ..] if rest.iter().any(is_bundle) => {
            Err("a run repeats one bundle. Name it first, and then any of its tasks.".into())
        }
        [first, names @ ..] if is_bundle(first) => {
            let bundle = Bundle::open(&config::with_home(first))?;
            Ok((bundle.tasks(names, &granted.grants()?)?, Some(bundle)))
        }
        _ => {
            granted.expect_none()?;
            Ok((config::find_tasks(arguments, &super::vocabulary())?, None))
        }
    }
}
