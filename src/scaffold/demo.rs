//! The example project, which is built into the binary.

use std::path::{Path, PathBuf};

use super::{create, is_taken};
use crate::config::LINEUP_FILES;
use crate::files::{self, FileError};

macro_rules! shipped {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../", $path))),)*]
    };
}

/// The demo as this repository has it. Cargo would leave a folder with a `Cargo.toml` out of the
/// package, so it can have none.
const DEMO: &[(&str, &str)] = shipped![
    "briefs/demo.md",
    "hidden-tests/demo/tests/test_retry_coroutines.py",
    "schemas/arena-lineup.json",
    "schemas/arena-task.json",
    "tasks/demo.yaml",
    "tasks/demo/fix.patch",
    "tasks/demo/repo/.gitignore",
    "tasks/demo/repo/README.md",
    "tasks/demo/repo/notebooks/01-latency-percentiles.ipynb",
    "tasks/demo/repo/notebooks/02-uptime-budget.ipynb",
    "tasks/demo/repo/notebooks/03-queue-depth.ipynb",
    "tasks/demo/repo/notebooks/04-serial-availability.ipynb",
    "tasks/demo/repo/notebooks/05-replica-count.ipynb",
    "tasks/demo/repo/notebooks/06-cache-hit-rate.ipynb",
    "tasks/demo/repo/notebooks/07-outage-lengths.ipynb",
    "tasks/demo/repo/notebooks/08-fan-out.ipynb",
    "tasks/demo/repo/patience/__init__.py",
    "tasks/demo/repo/patience/backoff.py",
    "tasks/demo/repo/patience/decorator.py",
    "tasks/demo/repo/pyproject.toml",
    "tasks/demo/repo/tests/__init__.py",
    "tasks/demo/repo/tests/test_backoff.py",
    "tasks/demo/repo/tests/test_retry.py",
    "tasks/demo/scripted.py",
];
const PROJECT: &[(&str, &str)] =
    &[(LINEUP_FILES[0], include_str!("lineup.yaml")), (".gitignore", "/runs/\n__pycache__/\n")];

#[derive(Default)]
pub struct Written {
    pub created: usize,
    /// The files that were there already, with other contents.
    pub kept: Vec<PathBuf>,
}

/// Writes the files that `folder` does not have yet.
pub fn write_demo(folder: &Path) -> Result<Written, FileError> {
    let mut written = Written::default();
    files::create_folder(folder)?;
    for &(name, text) in DEMO.iter().chain(PROJECT) {
        // A new file would be read in place of one with the other ending.
        let twin = name.strip_suffix(".yaml").map(|stem| format!("{stem}.yml"));
        let mut names = [name].into_iter().chain(twin.as_deref());
        match names.find(|name| is_taken(&folder.join(name))) {
            Some(name) if files::read(&folder.join(name)).is_ok_and(|it| it == text.as_bytes()) => {
            }
            Some(name) => written.kept.push(name.into()),
            None => {
                create(&folder.join(name), text.as_bytes())?;
                written.created += 1;
            }
        }
    }
    Ok(written)
}
