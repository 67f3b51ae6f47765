//! The part of the host that a sandboxed process may read.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use walkdir::WalkDir;

use crate::files;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/nix/store",
];
/// Each sandbox has its own, or none.
const NOT_THE_HOSTS: &[&str] = &["/proc", "/sys", "/dev", "/run"];

/// Root owns these, so it could read them even in a sandbox that gives it no privilege.
static PRIVATE_SYSTEM_FILES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut private = Vec::new();
    if !rustix::process::geteuid().is_root() {
        return private;
    }
    let mut entries = WalkDir::new("/etc").into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        if entry.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o004 == 0) {
            if entry.file_type().is_dir() {
                entries.skip_current_dir();
            }
            private.push(entry.into_path());
        }
    }
    private
});

/// The deepest shown or hidden path above a file decides, and hiding wins a tie.
#[derive(Clone, Debug, Default)]
pub struct View {
    shown: BTreeSet<PathBuf>,
    hidden: BTreeSet<PathBuf>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Layer {
    Show(PathBuf),
    Hide(PathBuf),
}

impl View {
    /// The operating system's programs, libraries and public settings.
    pub fn system() -> Self {
        let mut view = Self::default();
        view.show(SYSTEM);
        view.hide(PRIVATE_SYSTEM_FILES.iter());
        view
    }

    /// All of the host's files.
    pub fn everything() -> Self {
        let mut view = Self::system();
        view.show(["/"]);
        view
    }

    /// The same secrets, for other paths to be shown around.
    pub(super) fn with_nothing_shown(&self) -> Self {
        Self { shown: BTreeSet::new(), hidden: self.hidden.clone() }
    }

    pub fn show(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = path.as_ref();
            let Ok(real) = path.canonicalize() else { continue };
            if real == Path::new("/") {
                let mut top = files::list(&real).unwrap_or_default();
                top.retain(|path| {
                    let real = path.canonicalize().unwrap_or_default();
                    real != Path::new("/")
                        && !NOT_THE_HOSTS.iter().any(|own| real == Path::new(own))
                });
                self.show(top);
                continue;
            }
            if path.is_absolute() && !path.iter().any(|part| part == "..") {
                self.shown.insert(path.to_owned());
            }
            self.shown.insert(real);
        }
    }

    pub fn hide(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = path.as_ref();
            // It may not exist yet, as with the folder of the run to come.
            self.hidden.extend(path.canonicalize().or_else(|_| std::path::absolute(path)));
        }
    }

    /// The fewest mounts that give this view, outermost first.
    pub(super) fn layers(&self) -> Vec<Layer> {
        let mut is_shown: BTreeMap<PathBuf, bool> =
            self.shown.iter().map(|path| (path.clone(), true)).collect();
        for hidden in self.hidden.iter().filter(|path| path.exists()) {
            is_shown.insert(hidden.clone(), false);
            // A folder that is shown under a link's name holds the same secrets there.
            for shown in &self.shown {
                let real = shown.canonicalize().unwrap_or_default();
                if let Ok(rest) = hidden.strip_prefix(&real)
                    && !self.is_inside_shown(shown)
                {
                    is_shown.insert(shown.join(rest).components().collect(), false);
                }
            }
        }
        let around =
            |path: &Path| path.ancestors().skip(1).find_map(|outer| is_shown.get(outer).copied());
        let changes =
            is_shown.iter().filter(|&(path, &shown)| shown != around(path).unwrap_or(false));
        changes
            .map(
                |(path, &shown)| {
                    if shown { Layer::Show(path.clone()) } else { Layer::Hide(path.clone()) }
                },
            )
            .collect()
    }

    fn is_inside_shown(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|outer| self.shown.contains(outer))
    }

    /// Paths that are readable all the way down, for a sandbox that can only allow.
    pub(super) fn readable_paths(&self) -> Vec<PathBuf> {
        let is_real = |path: &&PathBuf| path.canonicalize().is_ok_and(|real| real == **path);
        let mut pending: Vec<PathBuf> = self.shown.iter().filter(is_real).cloned().collect();
        let mut readable = Vec::new();
        while let Some(path) = pending.pop() {
            if !self.hidden.iter().any(|hidden| hidden.starts_with(&path)) {
                readable.push(path);
            } else if !self.hidden.contains(&path) {
                // A rule on a link would open whatever it points at.
                pending.extend(
                    files::list(&path).into_iter().flatten().filter(|path| !path.is_symlink()),
                );
            }
        }
        readable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_cut_out_of_a_shown_folder_and_a_tool_inside_it_comes_back() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().canonicalize().unwrap().join(path);
        for file in ["opt/readme", "opt/project/answer", "opt/project/tool/run", "elsewhere/key"] {
            files::write(&at(file), "").unwrap();
        }
        std::os::unix::fs::symlink(at("opt/project"), at("opt/link")).unwrap();
        let mut view = View::default();
        view.show([at("opt"), at("opt/readme"), at("opt/project/tool")]);
        view.hide([at("opt/project"), at("elsewhere")]);

        assert_eq!(
            view.layers(),
            [
                Layer::Show(at("opt")),
                Layer::Hide(at("opt/project")),
                Layer::Show(at("opt/project/tool"))
            ]
        );
        let readable: BTreeSet<_> = view.readable_paths().into_iter().collect();
        assert_eq!(readable, [at("opt/project/tool"), at("opt/readme")].into());
    }
}
