//! Starts the `git` program.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::WorkspaceError;
use crate::text;

/// The `git` program, deaf to the repository that arena may have been started in.
pub fn git() -> Command {
    const REPOSITORY_VARIABLES: &[&str] = &[
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_COMMON_DIR",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_NAMESPACE",
        "GIT_PREFIX",
    ];
    let mut git = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git.stdin(Stdio::null());
    git
}

pub fn in_repository(folder: &Path) -> Command {
    let mut git = git();
    git.arg("-C").arg(folder);
    // Under `safe.bareRepository=explicit`, git does not find a bare repository by itself.
    let is_bare = ["HEAD", "objects", "refs"].iter().all(|name| folder.join(name).exists());
    if is_bare && !folder.join(".git").exists() {
        git.arg("--git-dir=.");
    }
    git
}

pub fn resolve(folder: &Path, rev: &str) -> Result<Option<String>, WorkspaceError> {
    // A clone knows most branches only by their remote's name.
    for name in [rev.to_owned(), format!("origin/{rev}")] {
        let arguments =
            ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
        let output = output(in_repository(folder).args(arguments))?;
        if output.status.success() {
            return Ok(Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()));
        }
    }
    Ok(None)
}

pub fn output(git: &mut Command) -> Result<Output, WorkspaceError> {
    git.output().map_err(WorkspaceError::GitMissing)
}

pub fn succeed(git: &mut Command, repo: &str) -> Result<String, WorkspaceError> {
    Ok(String::from_utf8_lossy(&succeed_with_bytes(git, repo)?).trim_end_matches('\n').to_owned())
}

pub fn succeed_with_bytes(git: &mut Command, repo: &str) -> Result<Vec<u8>, WorkspaceError> {
    let output = output(git)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(WorkspaceError::Repository {
        repo: repo.to_owned(),
        output: text::quoted_tail(&output.stderr),
    })
}
