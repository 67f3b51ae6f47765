//! Files in an agent's private HOME, where `setup` or the agent may have left links.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::files::{self, FileContext, FileError};

/// A record beyond this is no log of one turn, and would not fit in memory beside others.
const LARGEST_RECORD: u64 = 64 << 20;

/// The path, if no link lies on the way to it.
fn reach(home: &Path, path: &Path) -> Option<PathBuf> {
    let is_direct =
        path.ancestors().skip(1).all(|folder| files::is_real_folder(&home.join(folder)));
    is_direct.then(|| home.join(path))
}

pub fn write(home: &Path, path: &Path, text: &str) -> Result<(), FileError> {
    let mut place = home.to_owned();
    for part in path {
        place.push(part);
        if !files::is_real_folder(&place) {
            files::remove(&place)?;
        }
    }
    files::create_parent(&place)?;
    // It may hold a login, and the cache may be open to others.
    let file = File::options().write(true).create_new(true).mode(0o600).open(&place);
    file.and_then(|mut file| file.write_all(text.as_bytes())).cannot("write", &place)
}

pub fn read(home: &Path, path: &Path) -> Option<String> {
    let file = reach(home, path)?;
    file.symlink_metadata().ok().filter(|metadata| metadata.len() <= LARGEST_RECORD)?;
    Some(String::from_utf8_lossy(&files::read_untrusted(&file)?).into_owned())
}

pub fn remove(home: &Path, path: &Path) -> Result<(), FileError> {
    reach(home, path).map_or(Ok(()), |path| files::remove(&path))
}

/// The files at these paths, and the JSON files below those that are folders.
pub fn find_all(home: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "json" || end == "jsonl");
    let files_at = |path: &PathBuf| match reach(home, path) {
        Some(folder) if files::is_real_folder(&folder) => {
            let below = files::walk(&folder, |_, _| true).unwrap_or_default();
            below.into_iter().map(|(file, _)| path.join(file)).filter(is_json).collect()
        }
        _ => vec![path.clone()],
    };
    paths.iter().flat_map(files_at).collect()
}

pub fn read_all(home: &Path, paths: &[PathBuf]) -> BTreeMap<PathBuf, String> {
    let with_text = |path: PathBuf| read(home, &path).map(|text| (path, text));
    let mut room = LARGEST_RECORD * 4;
    let fits = |(_, text): &(PathBuf, String)| {
        room = room.saturating_sub(text.len() as u64);
        room > 0
    };
    find_all(home, paths).into_iter().filter_map(with_text).take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_link_is_followed_out_of_the_home() {
        let scratch = tempfile::tempdir().unwrap();
        let (home, outside) = (scratch.path().join("home"), scratch.path().join("outside"));
        files::create_folder(&home).unwrap();
        files::write(&outside.join("a.json"), "theirs").unwrap();
        std::os::unix::fs::symlink(&outside, home.join(".agent")).unwrap();

        let path = Path::new(".agent/a.json");
        assert_eq!(read_all(&home, &[".agent".into(), path.into()]), BTreeMap::new());
        remove(&home, path).unwrap();
        write(&home, path, "ours").unwrap();
        assert_eq!(read_all(&home, &[".agent".into()]), [(path.into(), "ours".into())].into());
        assert_eq!(files::read(&outside.join("a.json")).unwrap(), b"theirs");
    }
}
