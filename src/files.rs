//! File operations whose errors say what was being done, and to which path.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

pub trait FileContext<T> {
    /// Names the action and the path, as in `.cannot("read", path)`.
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Into<io::Error>> FileContext<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError { action, path: path.to_owned(), cause: cause.into() })
    }
}

/// What writes a file's contents, piece by piece.
pub trait Fill: FnOnce(&mut dyn Write) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write) -> io::Result<()>> Fill for F {}

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    fs::read(path).cannot("read", path)
}

/// Reads a file that sandboxed code could have swapped for a link or a pipe. Those read as absent,
/// and so does one that is too large to be a report or a transcript.
pub fn read_untrusted(path: &Path) -> Option<Vec<u8>> {
    const LARGEST: u64 = 256 << 20;
    let mut file = open_untrusted(path)?;
    let mut bytes = Vec::new();
    file.metadata().ok().filter(|file| file.len() <= LARGEST)?;
    file.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Unset for a link, a pipe, and all else that is not a plain file.
pub fn open_untrusted(path: &Path) -> Option<File> {
    let mut options = File::options();
    let file =
        options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

pub fn create_folder(path: &Path) -> Result<(), FileError> {
    fs::create_dir_all(path).cannot("create", path)
}

pub fn create_parent(path: &Path) -> Result<(), FileError> {
    path.parent().map_or(Ok(()), create_folder)
}

/// Writes a scratch file, and the folders above it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
    create_parent(path)?;
    fs::write(path, bytes).cannot("write", path)
}

/// `write` for what is too large to hold.
pub fn stream(path: &Path, fill: impl Fill) -> Result<(), FileError> {
    create_parent(path)?;
    File::create(path).and_then(|file| fill_buffered(file, fill)).cannot("write", path)
}

/// `stream` for a path that the user names. It is not touched until the contents are made, and is
/// then written in place, as it may be a link, a pipe or a private file.
pub fn stream_when_made(path: &Path, fill: impl Fill) -> Result<(), FileError> {
    const LARGEST_IN_MEMORY: usize = 8 << 20;
    let mut draft = tempfile::spooled_tempfile(LARGEST_IN_MEMORY);
    fill_buffered(&mut draft, fill)
        .and_then(|()| draft.rewind())
        .cannot("write a draft in", &std::env::temp_dir())?;
    stream(path, |out| io::copy(&mut draft, out).map(drop))
}

pub fn fill_buffered(out: impl Write, fill: impl Fill) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    fill(&mut out).and_then(|()| out.flush())
}

/// Creates an empty file, and says whether it is new. Of all who try, even over NFS, one succeeds.
pub fn create_once(path: &Path) -> Result<bool, FileError> {
    create_parent(path)?;
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true).cannot("create", path),
    }
}

/// Writes a file so that a reader, even after a crash, finds all of it or none.
pub fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
    stream_whole(path, |out| out.write_all(bytes.as_ref()))
}

/// `write_whole` for what is too large to hold.
pub fn stream_whole(path: &Path, fill: impl Fill) -> Result<(), FileError> {
    create_parent(path)?;
    let write = || -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        // The umask decides, as for any file; a temporary one would be private.
        builder.permissions(fs::Permissions::from_mode(0o666));
        let draft = builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        fill_buffered(draft.as_file(), fill)?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        Ok(())
    };
    write().cannot("write", path)
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), FileError> {
    let mut json = serde_json::to_vec_pretty(value).cannot("write", path)?;
    json.push(b'\n');
    write_whole(path, json)
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    serde_json::from_slice(&read(path)?).cannot("read", path)
}

/// The paths in a folder, sorted.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let entries = fs::read_dir(folder).cannot("list", folder)?;
    let paths: io::Result<Vec<_>> = entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths = paths.cannot("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Whether something between `root` and the relative `path` is not a real folder.
pub fn leads_through_link(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    !folders.all(|folder| is_real_folder(&root.join(folder)))
}

/// Whether a folder stands at this very path, and not a link to one.
pub fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Removes whatever is at `path`, if anything, without following links.
pub fn remove(path: &Path) -> Result<(), FileError> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if !metadata.is_dir() {
        return fs::remove_file(path).cannot("remove", path);
    }
    fs::remove_dir_all(path)
        .or_else(|_| {
            unlock_folders(path);
            fs::remove_dir_all(path)
        })
        .cannot("remove", path)
}

/// An ordinary user cannot empty a folder that a test or an agent left read-only.
fn unlock_folders(root: &Path) {
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        // A failure here shows in the removal that follows.
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        pending.extend(list(&folder).into_iter().flatten().filter(|path| is_real_folder(path)));
    }
}

/// Opens a file to lock. The lock lasts until the file is closed or the process ends.
pub fn open_lock(path: &Path) -> Result<File, FileError> {
    create_parent(path)?;
    File::options().append(true).create(true).open(path).cannot("open", path)
}

/// Waits until no other thread or process holds the lock at `path`.
pub fn lock(path: &Path) -> Result<File, FileError> {
    let file = open_lock(path)?;
    file.lock().cannot("lock", path)?;
    Ok(file)
}

pub fn rename(from: &Path, to: &Path) -> Result<(), FileError> {
    create_parent(to)?;
    fs::rename(from, to).cannot("move into place", to)
}

/// Moves a tree into place once it is on the disk, so that a power cut cannot leave it hollow.
pub fn rename_tree(from: &Path, to: &Path) -> Result<(), FileError> {
    File::open(from)
        .and_then(|tree| crate::kernel::sync_file_system(&tree))
        .cannot("write", from)?;
    rename(from, to)
}

/// Every path below `root`, relative to it and sorted, each folder before what is in it. Links are
/// not followed, and a folder that `keep` refuses is not entered.
pub fn walk(
    root: &Path,
    mut keep: impl FnMut(&Path, fs::FileType) -> bool,
) -> Result<Vec<(PathBuf, fs::Metadata)>, FileError> {
    let relative = |entry: &walkdir::DirEntry| {
        entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned()
    };
    let entries = walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let kept = entries.filter_entry(|entry| keep(&relative(entry), entry.file_type()));
    kept.map(|entry| {
        entry.and_then(|entry| Ok((relative(&entry), entry.metadata()?))).or_else(|error| {
            let path = error.path().unwrap_or(root).to_owned();
            Err(error).cannot("read", &path)
        })
    })
    .collect()
}

/// Fails unless this repository's generated file holds `text`. `ARENA_BLESS=1` writes it first.
#[cfg(test)]
pub fn expect_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let is_current = || read(&path).is_ok_and(|held| held == text.as_bytes());
    if std::env::var_os("ARENA_BLESS").is_some() && !is_current() {
        std::fs::write(&path, text).unwrap();
    }
    assert!(is_current(), "{name} is stale: run `ARENA_BLESS=1 cargo test --bin arena current`");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_file_keeps_its_contents_until_the_new_ones_are_made_and_its_link_and_mode_after() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let large = vec![b'x'; 9 << 20];
        let make = |out: &mut dyn Write| {
            out.write_all(&large)?;
            assert_eq!(read(&file).unwrap(), b"old");
            Ok(())
        };
        stream_when_made(&link, make).unwrap();
        assert!(read(&file).unwrap() == large && link.is_symlink());
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
