//! What each ecosystem's files mean to a patch: which steer the runner, and which `setup` installs from.

mod go;
mod jvm;
mod node;
mod python;
mod rust;

use crate::patch::FileEdit;
use crate::syntax::text::file_name;

const ECOSYSTEMS: &[&dyn Ecosystem] =
    &[&go::Go, &jvm::Jvm, &node::Node, &python::Python, &rust::Rust];

/// Gives `host` with the runner's settings of `donor`, or nothing if either cannot be read.
pub type Graft = fn(host: &str, donor: &str) -> Option<String>;

trait Ecosystem: Sync {
    /// For a file that holds both a project's settings and its runner's, and so splits by key.
    fn graft_for(&self, _path: &str) -> Option<Graft> {
        None
    }

    /// Whether all of the file configures a runner.
    fn is_runner_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether it is a new file that runs, or stands in for a runner, with no test importing it.
    fn hooks_the_runner(&self, _edit: &FileEdit) -> bool {
        false
    }

    /// Whether the edit changes what `setup` would install.
    fn changes_dependencies(&self, edit: &FileEdit) -> bool;
}

pub fn graft_for(path: &str) -> Option<Graft> {
    ECOSYSTEMS.iter().find_map(|ecosystem| ecosystem.graft_for(path))
}

pub fn is_runner_file(path: &str) -> bool {
    ECOSYSTEMS.iter().any(|ecosystem| ecosystem.is_runner_file(path))
}

pub fn hooks_the_runner(edit: &FileEdit) -> bool {
    ECOSYSTEMS.iter().any(|ecosystem| ecosystem.hooks_the_runner(edit))
}

pub fn changes_dependencies(edit: &FileEdit) -> bool {
    ECOSYSTEMS.iter().any(|ecosystem| ecosystem.changes_dependencies(edit))
}
