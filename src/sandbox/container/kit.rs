//! What lets this machine's programs start in an image that has another libc, or none: copies of
//! the machine's loader and of arena's libraries, kept in the cache.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::elf::{self, Loader};
use super::guest::inside;
use super::mounts::Mounts;
use crate::digest;
use crate::files::{self, FileContext, FileError};
use crate::sandbox::own_program;

const ARENA: &str = "/run/arena/arena";
const KIT: &str = "/run/arena/kit";
const LOADER: &str = "/run/arena/kit/ld.so";
/// The loader's copy reads these in place of the image's. Each is as long as what it replaces.
const LIBRARY_LIST: (&str, &str) = ("/etc/ld.so.cache", "/run/arena/cache");
const PRELOADS: (&str, &str) = ("/etc/ld.so.preload", "/run/arena/preload");

#[derive(Clone)]
pub struct Kit {
    folder: PathBuf,
}

/// Unset on a machine whose programs are all static.
pub fn host_loader() -> Option<&'static Path> {
    static LOADER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let mut programs = [own_program(), Path::new("/bin/sh")].into_iter();
        Some(programs.find_map(Loader::of)?.path)
    });
    LOADER.as_deref()
}

/// A name for the kit's folder, which changes with what goes in it.
pub fn key() -> String {
    let files = [own_program(), Path::new(LIBRARY_LIST.0)].into_iter().chain(host_loader());
    digest::cache_key(&files.map(version).collect::<Vec<_>>())
}

fn version(file: &Path) -> Option<(PathBuf, u64, i64)> {
    file.metadata().ok().map(|metadata| (file.to_owned(), metadata.size(), metadata.ctime()))
}

impl Kit {
    pub(super) fn pack(folder: &Path) -> Result<Self, FileError> {
        let kit = Self { folder: folder.to_owned() };
        files::create_folder(&kit.shared())?;
        let Some(loader) = host_loader() else { return Ok(kit) };
        kit.add("ld.so", |draft| {
            let mut bytes = fs::read(loader)?;
            for (old, new) in [LIBRARY_LIST, PRELOADS] {
                elf::overwrite(&mut bytes, old, new);
            }
            fs::write(draft, bytes)?;
            fs::set_permissions(draft, Permissions::from_mode(0o755))
        })?;
        kit.add("ld.so.cache", |draft| {
            let moved = |path: &Path| inside(&path.canonicalize().unwrap_or(path.to_owned()));
            let list = fs::read(LIBRARY_LIST.0).unwrap_or_default();
            fs::write(draft, elf::relocate_cache(&list, moved).unwrap_or_default())
        })?;
        kit.add("lib", |draft| {
            fs::create_dir(draft)?;
            let listed = Command::new(loader).arg("--list").arg(own_program()).output()?.stdout;
            for line in String::from_utf8_lossy(&listed).lines() {
                if let Some((name, rest)) = line.trim().split_once(" => ")
                    && let Some((path, _)) = rest.rsplit_once(" (")
                    && !name.contains('/')
                {
                    fs::copy(path, draft.join(name))?;
                }
            }
            Ok(())
        })?;
        Ok(kit)
    }

    /// The part that containers see.
    fn shared(&self) -> PathBuf {
        self.folder.join("shared")
    }

    /// A place for temporary folders that the engine can mount, which `/tmp` may not be.
    pub(super) fn scratch(&self) -> &Path {
        &self.folder
    }

    pub(super) fn loader(&self) -> PathBuf {
        self.shared().join("ld.so")
    }

    /// Has `make` write the entry, unless the kit has it.
    fn add(
        &self,
        name: &str,
        make: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<PathBuf, FileError> {
        let entry = self.shared().join(name);
        let _packing = files::lock(&self.folder.with_extension("lock"))?;
        if !entry.exists() {
            let draft = self.folder.join("draft");
            files::remove(&draft)?;
            make(&draft).cannot("write", &entry)?;
            files::rename_tree(&draft, &entry)?;
        }
        Ok(entry)
    }

    pub(super) fn mount(&self, mounts: &mut Mounts) {
        mounts.read_only(&self.shared(), Path::new(KIT));
        mounts.read_only(own_program(), Path::new(ARENA));
    }

    /// Lets the loader find all of the host's libraries, where the system's folders are shown.
    pub(super) fn mount_library_list(&self, mounts: &mut Mounts) {
        if host_loader().is_some() {
            mounts.read_only(&self.shared().join("ld.so.cache"), Path::new(LIBRARY_LIST.1));
        }
    }

    /// A copy of a program that starts with the host's loader by itself.
    pub(super) fn rehomed(&self, program: &Path, loader: &Loader) -> Result<PathBuf, FileError> {
        self.add(&digest::cache_key(&version(program)), |draft| {
            fs::copy(program, draft)?;
            fs::set_permissions(draft, Permissions::from_mode(0o755))?;
            loader.replace_in(&File::options().write(true).open(draft)?, LOADER)
        })
    }

    /// The Python, inside, of a virtual environment that has this one's packages. The real one's
    /// links and settings lead to where the host keeps its Python, and the image may keep its own.
    pub(super) fn environment(&self, real: &Path, python: &Path) -> Result<PathBuf, FileError> {
        let name = digest::cache_key(&(real, python));
        self.add(&name, |draft| {
            let home = inside(python.parent().unwrap_or(python));
            let settings = fs::read_to_string(real.join("pyvenv.cfg"))?;
            let others = settings.lines().filter(|line| line.starts_with("include-system"));
            let others: String = others.collect();
            fs::create_dir_all(draft.join("bin"))?;
            fs::write(draft.join("pyvenv.cfg"), format!("home = {}\n{others}\n", home.display()))?;
            symlink(inside(python), draft.join("bin/python"))?;
            ["lib", "lib64"]
                .iter()
                .try_for_each(|it| symlink(inside(&real.join(it)), draft.join(it)))
        })?;
        Ok(Path::new(KIT).join(name).join("bin/python"))
    }
}

/// The words that start arena in a container.
pub fn arena() -> Vec<OsString> {
    loading(own_program(), &Path::new(KIT).join("lib"), Path::new(ARENA))
}

/// The words that start a program of the host's, which is at `place` inside. No variable is set,
/// so what it starts in turn is the image's as ever.
pub(super) fn loading(program: &Path, libraries: &Path, place: &Path) -> Vec<OsString> {
    match Loader::of(program) {
        Some(_) => vec![LOADER.into(), "--library-path".into(), libraries.into(), place.into()],
        None => vec![place.into()],
    }
}
