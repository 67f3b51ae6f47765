//! Bubblewrap: a private file system, process list and network, with every workspace at one path.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::view::Layer;
use super::{Backend, FIXED_ROOT, Folders, Launch, View};
use crate::record::{Network, SandboxKind};

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --die-with-parent \
                         --new-session --cap-drop ALL --proc /proc --dev /dev";

struct Bubblewrap {
    program: PathBuf,
}

pub fn probe() -> Result<Arc<dyn Backend>, String> {
    let program = which::which("bwrap")
        .map_err(|_| "`bwrap` is not on the PATH. Install the package bubblewrap.")?;
    let backend = Arc::new(Bubblewrap { program });
    super::try_out(SandboxKind::Bubblewrap, backend.clone(), Network::None).map_err(|reason| {
        format!("{}. {}", reason.trim_end_matches('.'), super::remedy::for_user_namespaces())
    })?;
    Ok(backend)
}

impl Backend for Bubblewrap {
    fn fixed_root(&self) -> Option<&Path> {
        Some(Path::new(FIXED_ROOT))
    }

    fn can_close_network(&self) -> bool {
        true
    }

    fn confine(&self, launch: &mut Launch, folders: &Folders, view: &View, network: Network) {
        let mut arguments: Vec<OsString> = vec![self.program.clone().into()];
        arguments.extend(ISOLATION.split_whitespace().map(OsString::from));
        let mut add = |option: &str, paths: &[&Path]| {
            arguments.push(option.into());
            arguments.extend(paths.iter().map(OsString::from));
        };
        if network != Network::Open {
            add("--unshare-net", &[]);
        }
        add("--bind", &[&folders.tmp, Path::new("/tmp")]);
        for layer in view.layers() {
            match layer {
                Layer::Show(path) => add("--ro-bind-try", &[&path, &path]),
                Layer::Hide(path) if path.is_dir() => add("--tmpfs", &[&path]),
                Layer::Hide(path) => add("--ro-bind", &[Path::new("/dev/null"), &path]),
            }
        }
        // One mount each, so that nothing inside can swap one of them for a link.
        let inside = Folders::under(Path::new(FIXED_ROOT));
        for (host, inside) in folders.all().into_iter().zip(inside.all()) {
            add("--bind", &[host, inside]);
        }
        add("--chdir", &[&inside.workspace]);
        add("--", &[]);
        launch.arguments.splice(0..0, arguments);
        launch.folder = "/".into();
    }
}
