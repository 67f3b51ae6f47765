//! A source's files as they travel: with no history, and told apart by their content alone.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::capture::{self, IgnoreRules};
use super::source::SourceTree;
use super::{Site, WorkspaceError, archive};
use crate::config::{Carried, Task};
use crate::digest;
use crate::files::{self, FileContext, FileError};

pub type Entries = Vec<(PathBuf, Metadata)>;

/// A zip cannot date a file before 1980, and some builds put their sources into one.
const PACKED_AT: u64 = 946_684_800;

/// A task's source as it is in the cache.
pub struct SourceFiles {
    tree: SourceTree,
    tracked: Entries,
    /// What a plain folder's ignore rules cover.
    ignored: Entries,
}

impl SourceFiles {
    pub fn get(task: &Task, site: &Site) -> Result<Self, WorkspaceError> {
        Ok(Self::of(SourceTree::get(task, site, &site.secrets)?)?)
    }

    pub(super) fn of(tree: SourceTree) -> Result<Self, FileError> {
        let mut rules = IgnoreRules::of(&tree.folder);
        let (ignored, tracked) =
            files::walk(&tree.folder, |_, _| true)?.into_iter().partition(|(path, metadata)| {
                tree.holds_ignored_files && rules.cover(path, metadata.is_dir())
            });
        Ok(Self { tree, tracked, ignored })
    }

    /// The same wherever the same files are tracked.
    pub fn digest(&self) -> Result<String, FileError> {
        let mut digest = Sha256::new();
        for (path, _) in &self.tracked {
            if let Some(content) = capture::read_content(&self.tree.folder, path)? {
                digest.update(path.as_os_str().as_bytes());
                digest.update([0, content.mode as u8]);
                digest.update(Sha256::digest(&content.bytes));
            }
        }
        Ok(hex::encode(digest.finalize()))
    }

    /// The outermost ones.
    pub fn ignored_paths(&self) -> Vec<&Path> {
        let mut paths: Vec<&Path> = self.ignored.iter().map(|(path, _)| path.as_path()).collect();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        paths
    }

    /// Writes an archive into `folder`, under its digest's name. `inspect` sees each file.
    pub fn pack(
        &self,
        folder: &Path,
        with_ignored: bool,
        mut inspect: impl FnMut(&Path, &[u8]),
    ) -> Result<Carried, FileError> {
        let ignored = self.ignored.iter().filter(|_| with_ignored);
        let mut entries: Entries = self.tracked.iter().chain(ignored).cloned().collect();
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        for (path, _) in &entries {
            capture::read_content(&self.tree.folder, path)?.inspect(|it| inspect(path, &it.bytes));
        }
        let draft = folder.join("draft");
        files::create_folder(folder)?;
        let write = || {
            let file = BufWriter::new(File::create(&draft)?);
            write_tar(file, &self.tree.folder, &entries, Path::new("source"))?.flush()
        };
        write().cannot("write", &draft)?;
        let sha256 = digest::sha256(files::read(&draft)?);
        let archive = folder.join(format!("{sha256}.tar"));
        files::rename(&draft, &archive)?;
        let SourceTree { commit, tag, origin, holds_ignored_files, .. } = self.tree.clone();
        Ok(Carried { archive, sha256, commit, tag, origin, holds_ignored_files })
    }
}

/// The digest of the archive at this address today.
pub fn digest_at(url: &str, task: &Task) -> Result<String, WorkspaceError> {
    Ok(digest::sha256(archive::download(url, task.setup_timeout.0)?))
}

/// Says nothing of who owned the files, or when. The entries go into the folder `top`.
pub fn write_tar<W: Write>(out: W, root: &Path, entries: &Entries, top: &Path) -> io::Result<W> {
    let mut tar = tar::Builder::new(out);
    for (path, metadata) in entries {
        let (from, name) = (root.join(path), top.join(path));
        let mut header = tar::Header::new_gnu();
        header.set_mode(public_mode(metadata));
        header.set_mtime(PACKED_AT);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(0);
        if metadata.is_dir() {
            header.set_entry_type(tar::EntryType::Directory);
            tar.append_data(&mut header, name, io::empty())?;
        } else if metadata.is_symlink() {
            header.set_entry_type(tar::EntryType::Symlink);
            tar.append_link(&mut header, name, from.read_link()?)?;
        } else if metadata.is_file() {
            header.set_size(metadata.len());
            tar.append_data(&mut header, name, File::open(from)?)?;
        }
    }
    tar.into_inner()
}

pub fn public_mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 }
}
