//! The files that Git LFS keeps outside a repository, in place of their pointers.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::WorkspaceError;
use super::git::{git, in_repository, succeed};
use super::git_source::Revision;
use crate::files::{self, FileContext, FileError};
use crate::text;

const POINTER_LINE: &str = "^oid sha256:[0-9a-f]{64}$";
const LARGEST_POINTER: usize = 1024;

#[derive(Default)]
pub struct LargeFiles {
    /// Each path, and where its content is on this machine.
    found: Vec<(String, PathBuf)>,
    /// The paths that stay pointers.
    pub missing: Vec<String>,
}

impl LargeFiles {
    /// Takes each from the repository's own store, or has git-lfs download it into the cache.
    pub fn find(revision: &Revision, cache: &Path) -> Result<Self, WorkspaceError> {
        let mut large_files = Self::default();
        let search = |arguments: &[&str]| revision.ask(&[&["grep", "-z"], arguments].concat());
        let attributes = ":(top,glob)**/.gitattributes";
        if search(&["-q", "filter=lfs", &revision.commit, "--", attributes]).is_none() {
            return Ok(large_files);
        }
        let own_store = revision.ask(&["rev-parse", "--path-format=absolute", "--git-common-dir"]);
        let stores = [
            Path::new(&own_store.unwrap_or_default()).join("lfs"),
            cache.join("repositories/large-files"),
        ];
        crate::store::cache::hold(&stores[1])?;
        let lines = search(&[
            "-I",
            "-E",
            "--no-line-number",
            "--no-column",
            "--no-color",
            "--no-full-name",
            POINTER_LINE,
            &revision.commit,
        ]);
        let mut can_download = true;
        for line in lines.unwrap_or_default().lines() {
            let Some((name, oid)) = line.split_once("\0oid sha256:") else { continue };
            let path = &name[revision.commit.len() + 1..];
            let blob = format!("{}:{}{path}", revision.commit, revision.prefix);
            let is_pointer = |text: &String| {
                text.len() < LARGEST_POINTER && text.starts_with("version https://git-lfs")
            };
            let Some(pointer) = revision.ask(&["cat-file", "blob", &blob]).filter(is_pointer)
            else {
                continue;
            };
            let object = Path::new("objects").join(&oid[..2]).join(&oid[2..4]).join(oid);
            let find =
                || stores.iter().map(|store| store.join(&object)).find(|file| file.is_file());
            if find().is_none() && can_download {
                can_download = download(revision, &pointer, &stores[1], &object)?;
            }
            match find() {
                Some(object) => large_files.found.push((path.to_owned(), object)),
                None => large_files.missing.push(path.to_owned()),
            }
        }
        Ok(large_files)
    }

    /// `tree` holds their pointers, whose modes they keep.
    pub fn copy_into(&self, tree: &Path) -> Result<(), FileError> {
        self.found.iter().try_for_each(|(path, object)| {
            let path = tree.join(path);
            let copy = || std::io::copy(&mut File::open(object)?, &mut File::create(&path)?);
            copy().map(drop).cannot("write", &path)
        })
    }

    /// `folder` is where their repository lies in the source.
    pub fn note(&self, folder: &Path) -> Option<String> {
        let paths: Vec<_> =
            self.missing.iter().map(|path| folder.join(path).display().to_string()).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "Some Git LFS files could not be had, and are left as pointers: {}. If the tests need \
                 them, install git-lfs and check your access to their server.",
                text::some_of(&paths)
            )
        })
    }
}

/// From a repository of its own, because git-lfs adds hooks and settings to the one that it runs in.
fn download(
    revision: &Revision,
    pointer: &str,
    store: &Path,
    object: &Path,
) -> Result<bool, WorkspaceError> {
    let Some(origin) = revision.origin() else { return Ok(false) };
    files::create_folder(store)?;
    let scratch = tempfile::tempdir_in(store).cannot("create a folder in", store)?;
    let folder = scratch.path();
    succeed(git().args(["init", "--quiet", "--template="]).arg(folder), &origin)?;
    succeed(in_repository(folder).args(["remote", "add", "--", "origin", &origin]), &origin)?;
    let settings = revision.ask(&["cat-file", "blob", &format!("{}:.lfsconfig", revision.commit)]);
    files::write(&folder.join(".lfsconfig"), settings.unwrap_or_default())?;
    files::write(&folder.join("pointer"), format!("{pointer}\n"))?;
    let mut smudge = in_repository(folder);
    smudge
        .args(["lfs", "smudge"])
        .env_remove("GIT_LFS_SKIP_SMUDGE")
        .stdin(File::open(folder.join("pointer")).cannot("read", folder)?)
        .stdout(Stdio::null());
    let downloaded = folder.join(".git/lfs").join(object);
    Ok(succeed(&mut smudge, &origin).is_ok()
        && files::rename(&downloaded, &store.join(object)).is_ok())
}
