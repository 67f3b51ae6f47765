//! Gets arena's hooks into whichever Python the test command starts.
//!
//! No one way reaches them all. `PYTHONPATH` is lost where a makefile sets its own, a `.pth` file
//! cannot be put into an environment on the host, and a virtual environment ignores the user's
//! site folder. So all three are used, and for a runner behind a script, stand-ins on the PATH too.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Instruments, Results, events};
use crate::files::{self, FileContext, FileError};
use crate::sandbox::Enclosure;

pub const HOOKS: [(&str, &str); 5] = [
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("arena_start.py", include_str!("python/arena_start.py")),
    ("arena_events.py", include_str!("python/arena_events.py")),
    ("arena_pytest.py", include_str!("python/arena_pytest.py")),
    ("arena_unittest.py", include_str!("python/arena_unittest.py")),
];
const HOOKS_FOLDER: &str = "hooks";
const REPORT: &str = "python-report.jsonl";
const MINOR_VERSIONS: std::ops::RangeInclusive<u8> = 6..=18;

pub fn instrument(enclosure: &Enclosure, instruments: &mut Instruments) -> Result<(), FileError> {
    if instruments.env.contains_key("ARENA_REPORT") {
        return Ok(());
    }
    let (host, inside) = (enclosure.host(), enclosure.inside());
    for (name, source) in HOOKS {
        files::write(&host.exchange.join(HOOKS_FOLDER).join(name), source)?;
    }
    let hooks = inside.exchange.join(HOOKS_FOLDER);
    instruments.set_path("ARENA_REPORT", &inside.exchange.join(REPORT));
    instruments.set_path("ARENA_WORKSPACE", &inside.workspace);
    instruments.set_path("ARENA_HOOKS", &hooks);

    let hooks = hooks.to_string_lossy();
    let import_path =
        enclosure.variable("PYTHONPATH").map_or(hooks.to_string(), |own| format!("{hooks}:{own}"));
    instruments.env.insert("PYTHONPATH".to_owned(), import_path);
    instruments.script = instruments.script.replace("PYTHONPATH=", "PYTHONPATH=${ARENA_HOOKS}:");

    if !super::RUNNERS.iter().any(|runner| runner.is_named_by(&instruments.script)) {
        intercept_launchers(enclosure, instruments)?;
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

/// Puts the hooks back on the import path at the last moment, whatever a script has set it to.
fn intercept_launchers(
    enclosure: &Enclosure,
    instruments: &mut Instruments,
) -> Result<(), FileError> {
    const STAND_IN: &str = r#"#!/bin/sh
PYTHONPATH=$ARENA_HOOKS${PYTHONPATH:+:$PYTHONPATH}
PATH=${PATH%%"${0%/*}":*}${PATH#*"${0%/*}":}
export PYTHONPATH
exec "${0##*/}" "$@"
"#;
    let search_path = enclosure.variable("PATH").unwrap_or_default();
    for name in ["python", "python3", "pytest"] {
        if which::which_in(name, Some(search_path), "/").is_ok() {
            let file = enclosure.host().exchange.join("bin").join(name);
            files::write(&file, STAND_IN)?;
            fs::set_permissions(&file, Permissions::from_mode(0o755)).cannot("write", &file)?;
        }
    }
    instruments.env.insert(
        "PATH".to_owned(),
        format!("{}:{search_path}", enclosure.inside().exchange.join("bin").display()),
    );
    Ok(())
}

/// The package folders of the virtual environments at the top of the workspace, relative to it.
fn environment_sites(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let list = |folder: &Path| files::list(folder).unwrap_or_default();
    let environments =
        list(workspace).into_iter().filter(|folder| folder.join("pyvenv.cfg").exists());
    let sites = environments
        .flat_map(move |folder| list(&folder.join("lib")))
        .map(|python| python.join("site-packages"));
    sites
        .filter(|site| site.is_dir())
        .filter_map(move |site| Some(site.strip_prefix(workspace).ok()?.to_owned()))
}

/// The report, if `runner` was the first to write to it.
pub fn read(enclosure: &Enclosure, runner: &str) -> Option<Results> {
    let report = files::read_untrusted(&enclosure.host().exchange.join(REPORT))?;
    events::read(&report).filter(|results| results.runner == runner)
}
