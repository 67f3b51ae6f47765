//! `SHA256SUMS`, in the form that `sha256sum` writes and checks.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::digest;
use crate::files::{self, FileError};

pub const FILE: &str = "SHA256SUMS";

/// The digest of each file, by its path as `sha256sum` spells it.
type Sums = BTreeMap<Vec<u8>, String>;

pub fn write(root: &Path) -> Result<(), FileError> {
    let mut list = Vec::new();
    for (name, digest) in measure(root)? {
        list.extend(name.contains(&b'\\').then_some(b'\\'));
        list.extend([digest.as_bytes(), b"  ", &name, b"\n"].concat());
    }
    files::write(&root.join(FILE), list)
}

/// A phrase for each file that is not as the list has it. `root` must hold no link.
pub fn changes(root: &Path) -> Result<Vec<String>, FileError> {
    if !root.join(FILE).is_file() {
        return Ok(vec![format!("{FILE} is missing")]);
    }
    let (listed, found) = (parse(&files::read(&root.join(FILE))?), measure(root)?);
    let say = |name: &[u8], what| format!("{} {what}", String::from_utf8_lossy(name));
    let changed = listed.iter().filter_map(|(name, digest)| match found.get(name) {
        None => Some(say(name, "is missing")),
        Some(actual) => (actual != digest).then(|| say(name, "does not match its checksum")),
    });
    let added = found.keys().filter(|name| !listed.contains_key(*name));
    Ok(changed.chain(added.map(|name| say(name, "has no checksum"))).collect())
}

fn measure(root: &Path) -> Result<Sums, FileError> {
    let mut sums = Sums::new();
    for (path, metadata) in files::walk(root, |_, _| true)? {
        let name = path.as_os_str().as_bytes();
        if metadata.is_file() && is_covered(name) {
            let spelled = name.iter().flat_map(|byte| match byte {
                b'\\' => br"\\",
                b'\n' => br"\n",
                b'\r' => br"\r",
                _ => std::slice::from_ref(byte),
            });
            sums.insert(
                spelled.copied().collect(),
                digest::sha256(files::read(&root.join(path.clone()))?),
            );
        }
    }
    Ok(sums)
}

/// The Finder leaves its own file in any folder that it opens.
fn is_covered(name: &[u8]) -> bool {
    name != FILE.as_bytes() && name.rsplit(|&byte| byte == b'/').next() != Some(b".DS_Store")
}

fn parse(list: &[u8]) -> Sums {
    let entry = |line: &[u8]| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let (digest, rest) = line.strip_prefix(b"\\").unwrap_or(line).split_at_checked(64)?;
        // After the space comes another, or a star.
        let name = rest.get(2..)?;
        let name = name.strip_prefix(b"./").unwrap_or(name);
        is_covered(name).then(|| (name.to_vec(), String::from_utf8_lossy(digest).to_lowercase()))
    };
    list.split(|&byte| byte == b'\n').filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sha256sum_agrees_and_every_kind_of_change_is_named() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for name in ["edited", "removed", "a b/line\nbreak\\é"] {
            files::write(&root.join(name), name).unwrap();
        }
        write(root).unwrap();
        let mut check = std::process::Command::new("sha256sum");
        assert!(check.args(["--quiet", "-c", FILE]).current_dir(root).status().unwrap().success());
        assert_eq!(changes(root).unwrap(), [""; 0]);

        files::write(&root.join("edited"), "").unwrap();
        files::rename(&root.join("removed"), &root.join("added")).unwrap();
        let expected =
            ["edited does not match its checksum", "removed is missing", "added has no checksum"];
        assert_eq!(changes(root).unwrap(), expected);
    }
}
