//! Gets arena's hooks into whichever Python the test command starts.
//!
//! No one way reaches them all. `PYTHONPATH` is lost where a makefile sets its own, a `.pth` file
//! cannot be put into an environment on the host, and a virtual environment ignores the user's
//! site folder. So all three are used, and for a runner behind a script, stand-ins on the PATH too.

use std::path::{Path, PathBuf};

use super::pytest::Pytest;
use super::unittest::Unittest;
use super::{Instruments, Runner};
use crate::files::{self, FileError};

pub const HOOKS: &[(&str, &str)] = &[
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("arena_start.py", include_str!("python/arena_start.py")),
    ("arena_events.py", include_str!("python/arena_events.py")),
    ("arena_pytest.py", include_str!("python/arena_pytest.py")),
    ("arena_unittest.py", include_str!("python/arena_unittest.py")),
];
const MINOR_VERSIONS: std::ops::RangeInclusive<u8> = 6..=18;

/// Puts the hooks back on the import path at the last moment, whatever a script has set it to.
/// A version manager's shim searches the PATH, and must not find the stand-in again.
const STAND_IN: &str = r#"export PYTHONPATH=$ARENA_HOOKS${PYTHONPATH:+:$PYTHONPATH}
PATH=$bare_path exec "$real" "$@"
"#;

pub fn instrument(instruments: &mut Instruments<'_>) -> Result<(), FileError> {
    let host = instruments.enclosure.host();
    let hooks = instruments.hooks_folder().to_string_lossy().into_owned();
    instruments.prepend("PYTHONPATH", &hooks, ":");
    instruments.script = instruments.script.replace("PYTHONPATH=", "PYTHONPATH=${ARENA_HOOKS}:");

    if !Pytest.is_named_by(&instruments.script) && !Unittest.is_named_by(&instruments.script) {
        for launcher in ["python", "python3", "pytest"] {
            instruments.stand_in_for(launcher, STAND_IN)?;
        }
    }

    let user_sites = MINOR_VERSIONS
        .map(|minor| PathBuf::from(format!(".local/lib/python3.{minor}/site-packages")));
    let sites = user_sites
        .map(|site| (&host.home, site))
        .chain(environment_sites(&host.workspace).map(|site| (&host.workspace, site)));
    for (root, site) in sites {
        // A patch may have put a link on the way, and arena must not write through it.
        if !site.ancestors().any(|folder| root.join(folder).is_symlink()) {
            let file = root.join(site).join("arena.pth");
            files::remove(&file)?;
            files::write(&file, format!("{hooks}\nimport arena_start\n"))?;
        }
    }
    Ok(())
}

/// The package folders of the virtual environments at the workspace's top, and of tox's, relative to it.
fn environment_sites(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let list = |folder: &Path| files::list(folder).unwrap_or_default();
    let holders = [workspace.to_owned(), workspace.join(".tox"), workspace.join(".nox")];
    let environments = holders
        .into_iter()
        .flat_map(move |holder| list(&holder))
        .filter(|folder| folder.join("pyvenv.cfg").exists());
    let sites = environments
        .flat_map(move |folder| list(&folder.join("lib")))
        .map(|python| python.join("site-packages"));
    sites
        .filter(|site| site.is_dir())
        .filter_map(move |site| Some(site.strip_prefix(workspace).ok()?.to_owned()))
}
