//! The files in a git index, to look up by path or by folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Index, IndexEntry, IndexTime, Oid};

use crate::patch::FileMode;

#[derive(PartialEq, Eq)]
pub struct Listed {
    pub path: PathBuf,
    pub id: Oid,
    pub mode: FileMode,
}

/// Sorted by their paths' bytes, which compare far faster than their parts.
pub struct Listing(Vec<Listed>);

impl Listing {
    /// Submodules are left out: they have no content here.
    pub fn read(index: &Path) -> Result<Self, git2::Error> {
        let listed = |entry: IndexEntry| {
            let modes = [FileMode::Regular, FileMode::Executable, FileMode::Symlink];
            let mode = modes.into_iter().find(|&mode| git_mode(mode) == entry.mode)?;
            Some(Listed { path: OsStr::from_bytes(&entry.path).into(), id: entry.id, mode })
        };
        let mut files: Vec<Listed> = Index::open(index)?.iter().filter_map(listed).collect();
        files.sort_by(|left, right| bytes(&left.path).cmp(bytes(&right.path)));
        Ok(Self(files))
    }

    pub fn all(&self) -> &[Listed] {
        &self.0
    }

    pub fn get(&self, path: &Path) -> Option<&Listed> {
        let place = self.0.binary_search_by(|file| bytes(&file.path).cmp(bytes(path)));
        place.ok().map(|place| &self.0[place])
    }

    /// The file at `path`, or those inside the folder there.
    pub fn within(&self, path: &Path) -> &[Listed] {
        if path.as_os_str().is_empty() {
            return &self.0;
        }
        let prefix = [bytes(path), b"/"].concat();
        let rest = &self.0[self.0.partition_point(|file| bytes(&file.path) < &prefix[..])..];
        match &rest[..rest.partition_point(|file| bytes(&file.path).starts_with(&prefix))] {
            [] => self.get(path).map_or(&[], std::slice::from_ref),
            inside => inside,
        }
    }
}

impl Listed {
    pub fn index_entry(&self) -> IndexEntry {
        let never = IndexTime::new(0, 0);
        IndexEntry {
            id: self.id,
            mode: git_mode(self.mode),
            path: bytes(&self.path).to_vec(),
            ctime: never,
            mtime: never,
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        }
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn git_mode(mode: FileMode) -> u32 {
    match mode {
        FileMode::Regular => 0o100_644,
        FileMode::Executable => 0o100_755,
        FileMode::Symlink => 0o120_000,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_holds_only_what_is_below_it() {
        let id = Oid::from_bytes(&[0; 20]).unwrap();
        let listed = |path: &str| Listed { path: path.into(), id, mode: FileMode::Regular };
        let listing = Listing(["a-b", "a.py", "a/b/c", "a/d", "ab"].map(listed).into());
        let within = |path: &str| -> Vec<_> {
            listing.within(Path::new(path)).iter().map(|it| it.path.to_str().unwrap()).collect()
        };
        assert_eq!(within("a"), ["a/b/c", "a/d"]);
        assert_eq!(within("a.py"), ["a.py"]);
        assert_eq!(within("").len(), 5);
        assert!(within("a/b/c/d").is_empty() && within("b").is_empty());
    }
}
