//! The files of one commit or one folder, read as they are needed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::git::{in_repository, succeed_with_bytes};
use super::{WorkspaceError, capture};
use crate::files;
use crate::patch::{Content, FileMode};

/// A submodule, like a missing file, has no content here.
pub(super) fn file_mode(mode: &str) -> Option<FileMode> {
    match mode {
        "100644" | "100664" => Some(FileMode::Regular),
        "100755" => Some(FileMode::Executable),
        "120000" => Some(FileMode::Symlink),
        _ => None,
    }
}

/// Each file's mode and id. A `Path` as the key would be many times slower to compare.
type Listing = BTreeMap<OsString, (FileMode, String)>;

/// The files that a diff is against.
pub struct Tree {
    root: PathBuf,
    kind: TreeKind,
    listing: OnceLock<Listing>,
    reader: Mutex<Option<BlobReader>>,
}

enum TreeKind {
    Commit(Option<String>),
    Folder,
}

impl Tree {
    /// With no commit, it is empty.
    pub fn of_commit(checkout: &Path, commit: Option<String>) -> Self {
        Self { kind: TreeKind::Commit(commit), ..Self::of_folder(checkout) }
    }

    pub fn of_folder(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            kind: TreeKind::Folder,
            listing: OnceLock::new(),
            reader: Mutex::new(None),
        }
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        match &self.kind {
            TreeKind::Commit(_) => self.listing().keys().map(PathBuf::from).collect(),
            TreeKind::Folder => {
                let mut ignore_rules = capture::IgnoreRules::of(&self.root);
                let kept = files::walk(&self.root, |path, kind| {
                    !capture::is_never_source(path) && !ignore_rules.cover(path, kind.is_dir())
                });
                kept.into_iter()
                    .flatten()
                    .filter(|(_, metadata)| !metadata.is_dir())
                    .map(|(path, _)| path)
                    .collect()
            }
        }
    }

    /// Does ahead of time what the first read would.
    pub fn preload(&self) {
        self.listing();
    }

    pub fn read(&self, path: &Path) -> Option<Content> {
        if matches!(self.kind, TreeKind::Folder) {
            return capture::read_content(&self.root, path).ok()?;
        }
        let (mode, id) = self.listing().get(path.components().collect::<PathBuf>().as_os_str())?;
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        if reader.is_none() {
            *reader = BlobReader::start(in_repository(&self.root)).ok();
        }
        reader.as_mut()?.read(id, *mode).ok()
    }

    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| {
            let TreeKind::Commit(Some(commit)) = &self.kind else { return [].into() };
            let listing = succeed_with_bytes(
                in_repository(&self.root).args(["ls-tree", "-r", "-z", commit]),
                "",
            )
            .unwrap_or_default();
            let entry = |entry: &[u8]| {
                let (fields, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
                let mut fields = str::from_utf8(fields).ok()?.split(' ');
                let (mode, id) = (file_mode(fields.next()?)?, fields.nth(1)?.to_owned());
                Some((OsStr::from_bytes(&path[1..]).to_owned(), (mode, id)))
            };
            listing.split(|&byte| byte == 0).filter_map(entry).collect()
        })
    }
}

/// One `git cat-file` that serves every read.
pub(super) struct BlobReader {
    git: Child,
    replies: BufReader<ChildStdout>,
}

impl BlobReader {
    pub fn start(mut git: Command) -> Result<Self, WorkspaceError> {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = git.spawn().map_err(WorkspaceError::GitMissing)?;
        Ok(Self { replies: BufReader::new(git.stdout.take().expect("its output is piped")), git })
    }

    pub fn read(&mut self, id: &str, mode: FileMode) -> std::io::Result<Content> {
        self.git
            .stdin
            .as_mut()
            .expect("its input is piped")
            .write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size: usize = header
            .trim_end()
            .rsplit(' ')
            .next()
            .and_then(|size| size.parse().ok())
            .ok_or(std::io::ErrorKind::NotFound)?;
        // A line break follows the content.
        let mut bytes = vec![0; size + 1];
        self.replies.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Content { mode, bytes })
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.git.wait();
    }
}
