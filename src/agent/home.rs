//! Files in an agent's private HOME, where `setup` or the agent may have left links.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::files::{self, FileError};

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
    files::write(&place, text)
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
pub fn read_all(home: &Path, paths: &[PathBuf]) -> BTreeMap<PathBuf, String> {
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "json" || end == "jsonl");
    let files_at = |path: &PathBuf| match reach(home, path) {
        Some(folder) if files::is_real_folder(&folder) => {
            let below = files::walk(&folder, |_, _| true).unwrap_or_default();
            below.into_iter().map(|(file, _)| path.join(file)).filter(is_json).collect()
        }
        _ => vec![path.clone()],
    };
    let with_text = |path: PathBuf| read(home, &path).map(|text| (path, text));
    paths.iter().flat_map(files_at).filter_map(with_text).collect()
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
