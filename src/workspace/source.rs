//! Gets a task's source into the cache, as a plain tree that holds no history and no answer.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::base::Site;
use super::git_source::Revision;
use super::install::install;
use super::large_files::LargeFiles;
use super::{WorkspaceError, archive, capture, copy, submodules};
use crate::config::{ArchiveLocation, Carried, Source, Task};
use crate::digest;
use crate::files::{self, FileError};
use crate::sandbox::{Enclosure, View};
use crate::store::cache;

/// Python takes its bytecode as current when a file's size and whole second match. With the source
/// this old, no edit can share its second.
const SOURCE_AGE: Duration = Duration::from_hours(1);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct SourceTree {
    pub folder: PathBuf,
    pub commit: Option<String>,
    pub tag: Option<String>,
    pub origin: Option<String>,
    /// A plain folder holds its build products too, and its ignore rules say which they are.
    pub holds_ignored_files: bool,
    pub notes: Vec<String>,
}

impl SourceTree {
    /// `secrets` are left out of the tree where they lie inside the source.
    pub fn get(task: &Task, site: &Site, secrets: &[PathBuf]) -> Result<Self, WorkspaceError> {
        if let Some(borrowed) = super::loan::source_in(&site.cache) {
            return Ok(borrowed);
        }
        let root = task.source.local_path();
        let inside = |secret: &PathBuf| Some(secret.strip_prefix(root.as_ref()?).ok()?.to_owned());
        let shelf =
            Shelf { cache: &site.cache, left_out: secrets.iter().filter_map(inside).collect() };
        let plain = |folder| Self {
            folder,
            commit: None,
            tag: None,
            origin: None,
            holds_ignored_files: false,
            notes: Vec::new(),
        };
        Ok(match &task.source {
            Source::Carried(carried) => {
                let folder = shelf.get(&carried.sha256, |scratch| {
                    let bytes = files::read(&carried.archive)?;
                    archive::verify(&bytes, Some(&carried.sha256))?;
                    archive::unpack(&bytes, "the bundle's source", &scratch.join("tree"))
                })?;
                let Carried { commit, tag, origin, holds_ignored_files, .. } = carried.clone();
                Self { commit, tag, origin, holds_ignored_files, ..plain(folder) }
            }
            Source::Image => super::image::tree(task, site)?,
            Source::Nothing => {
                let folder = site.cache.join("sources/nothing");
                cache::hold(&folder)?;
                files::create_folder(&folder)?;
                plain(folder)
            }
            Source::GitUrl { url, rev } => {
                Self::from_git(&shelf, Revision::at_url(url, rev, &site.cache)?)?
            }
            Source::GitPath { path, rev } => {
                let mut revision = Revision::in_folder(path, rev)?;
                // An audit, which has no task file, is of that very work.
                if !task.file.as_os_str().is_empty() {
                    revision.notes.extend(revision.note_on_uncommitted_work(&shelf.left_out));
                }
                Self::from_git(&shelf, revision)?
            }
            Source::Folder { path } => {
                // Any write changes a file's ctime, so this tells versions apart without reading them.
                let version = |(path, file): (PathBuf, std::fs::Metadata)| {
                    (
                        path,
                        (!file.is_dir())
                            .then(|| (file.ino(), file.size(), file.ctime(), file.ctime_nsec())),
                    )
                };
                let versions: Vec<_> = shelf.entries(path)?.into_iter().map(version).collect();
                Self {
                    holds_ignored_files: true,
                    ..plain(shelf.get(&(path, versions), |_| Ok(path.clone()))?)
                }
            }
            Source::Archive { location: ArchiveLocation::Path(path), sha256 } => {
                let bytes = files::read(path)?;
                archive::verify(&bytes, sha256.as_deref())?;
                let name = path.display().to_string();
                plain(shelf.get(&digest::sha256(&bytes), |scratch| {
                    archive::unpack(&bytes, &name, &scratch.join("tree"))
                })?)
            }
            Source::Archive { location: ArchiveLocation::Url(url), sha256 } => {
                plain(shelf.get(&task.source, |scratch| {
                    let bytes = archive::download(url, task.setup_timeout.0)?;
                    archive::verify(&bytes, sha256.as_deref())?;
                    archive::unpack(&bytes, url, &scratch.join("tree"))
                })?)
            }
            Source::Fetch { command, sha256 } => plain(shelf.get(&task.source, |scratch| {
                fetch(command, sha256.as_deref(), task, site, scratch)
            })?),
        })
    }

    fn from_git(shelf: &Shelf<'_>, revision: Revision) -> Result<Self, WorkspaceError> {
        let (commit, tag, mut notes) = (revision.commit.clone(), revision.tag(), Vec::new());
        let origin = revision.origin();
        let mut parts = Vec::new();
        for (path, mut part) in submodules::with_submodules(revision, shelf.cache) {
            notes.append(&mut part.notes);
            let large_files = LargeFiles::find(&part, shelf.cache)?;
            notes.extend(large_files.note(&path));
            parts.push((path, part, large_files));
        }
        // A part that could not be had yesterday may be there today.
        let identity: Vec<_> = parts
            .iter()
            .map(|(path, part, large_files)| {
                (path, &part.commit, &part.prefix, &large_files.missing)
            })
            .collect();
        let folder = shelf.get(&identity, |scratch| {
            let tree = scratch.join("tree");
            for (path, part, large_files) in &parts {
                part.export(&tree.join(path), &scratch.join("index"))?;
                large_files.copy_into(&tree.join(path))?;
            }
            Ok(tree)
        })?;
        Ok(Self { folder, commit: Some(commit), tag, origin, holds_ignored_files: false, notes })
    }
}

/// The cache's source trees.
struct Shelf<'a> {
    cache: &'a Path,
    /// Relative to the source's root.
    left_out: Vec<PathBuf>,
}

impl Shelf<'_> {
    /// The tree with this identity. If it is not here yet, `make` gets a scratch folder and says
    /// where to copy it from.
    fn get(
        &self,
        identity: &impl std::fmt::Debug,
        make: impl FnOnce(&Path) -> Result<PathBuf, WorkspaceError>,
    ) -> Result<PathBuf, WorkspaceError> {
        let folder =
            self.cache.join("sources").join(digest::cache_key(&(identity, &self.left_out)));
        cache::hold(&folder)?;
        let _lock = files::lock(&folder.with_extension("lock"))?;
        if !folder.exists() {
            let scratch = folder.with_extension("draft");
            files::remove(&scratch)?;
            files::create_folder(&scratch)?;
            let original = make(&scratch)?;
            let entries = self.entries(&original)?;
            if entries.iter().all(|(_, metadata)| metadata.is_dir()) {
                return Err(WorkspaceError::EmptySource);
            }
            let copy = scratch.join("copy");
            copy::copy_entries(&original, &entries, &copy, Some(SystemTime::now() - SOURCE_AGE))?;
            files::rename_tree(&copy, &folder)?;
            files::remove(&scratch)?;
        }
        Ok(folder)
    }

    fn entries(&self, root: &Path) -> Result<Vec<(PathBuf, std::fs::Metadata)>, FileError> {
        files::walk(root, |path, kind| {
            let folder = kind.is_dir().then(|| root.join(path));
            // A virtual environment holds its own path, and would run the original's code.
            let is_foreign =
                folder.is_some_and(|folder| is_run(&folder) || is_usable_environment(&folder));
            !(is_foreign
                || capture::is_never_source(path)
                || self.left_out.iter().any(|secret| secret == path))
        })
    }
}

fn is_run(folder: &Path) -> bool {
    ["manifest.json", "tasks", "trials"].iter().all(|name| folder.join(name).exists())
}

/// A test's fixture may have the marker file alone.
fn is_usable_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() && folder.join("bin/python").is_symlink()
}

fn fetch(
    command: &str,
    sha256: Option<&str>,
    task: &Task,
    site: &Site,
    scratch: &Path,
) -> Result<PathBuf, WorkspaceError> {
    // It is the author's own command and no contestant's, so it may read the host.
    let enclosure = Enclosure::new(
        site.sandbox.clone(),
        scratch,
        View::everything(),
        site.toolchain.env.clone(),
    );
    enclosure.host().create()?;
    site.toolchain.furnish(&enclosure.host().home)?;
    let advice = "It runs in an empty folder, and can write only there.";
    install(&enclosure, ("fetch", command), task, site, &scratch.join("fetch.log"), advice)?;

    let left = &enclosure.host().workspace;
    match files::list(left)?.as_slice() {
        [only] if archive::is_archive(only) => {
            let bytes = files::read(only)?;
            archive::verify(&bytes, sha256)?;
            archive::unpack(
                &bytes,
                &only.file_name().unwrap_or_default().to_string_lossy(),
                &scratch.join("tree"),
            )
        }
        [] => Err(WorkspaceError::EmptySource),
        _ if sha256.is_some() => Err(WorkspaceError::NothingToPin),
        _ => archive::tree_root(left),
    }
}
