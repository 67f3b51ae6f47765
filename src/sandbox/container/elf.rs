//! The two things in glibc's way of starting a program that name paths: the loader's place in an
//! executable, and the loader's list of libraries.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Of 64 bits, with the low byte first.
const ELF_MAGIC: &[u8] = b"\x7fELF\x02\x01";
const PT_INTERP: u64 = 3;
const LONGEST_PATH: u64 = 4096;

const CACHE_MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const CACHE_HEADER: usize = 48;
const CACHE_ENTRY: usize = 24;

/// Where an executable names its loader.
pub struct Loader {
    pub path: PathBuf,
    offset: u64,
    room: usize,
}

impl Loader {
    /// Unset for a static program, and for any other kind of file.
    pub fn of(program: &Path) -> Option<Self> {
        let file = File::open(program).ok()?;
        let bytes = |offset: u64, length: usize| {
            let mut bytes = vec![0; length];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        let header = bytes(0, 64).filter(|header| header.starts_with(ELF_MAGIC))?;
        let (table, size) = (number(&header, 32, 8)?, number(&header, 54, 2)?);
        let segments = (0..number(&header, 56, 2)?)
            .map_while(|index| bytes(table.checked_add(index * size)?, 56));
        let mut segments = segments.filter(|segment| number(segment, 0, 4) == Some(PT_INTERP));
        let segment = segments.next()?;
        let offset = number(&segment, 8, 8)?;
        let room = usize::try_from(number(&segment, 32, 8)?.min(LONGEST_PATH)).ok()?;
        Some(Self { path: path_at(&bytes(offset, room)?, 0)?.to_owned(), offset, room })
    }

    /// Has a copy of the program name another loader, whose path may be no longer.
    pub fn replace_in(&self, copy: &File, loader: &str) -> std::io::Result<()> {
        if loader.len() >= self.room {
            return Err(std::io::Error::other("the path of its loader is too short to replace"));
        }
        let mut bytes = loader.as_bytes().to_vec();
        bytes.resize(self.room, 0);
        copy.write_all_at(&bytes, self.offset)
    }
}

/// `/etc/ld.so.cache`, with each library at the path that `moved` gives it.
pub fn relocate_cache(cache: &[u8], moved: impl Fn(&Path) -> PathBuf) -> Option<Vec<u8>> {
    // Before glibc 2.32, a list in an older format came first.
    let start = cache.windows(CACHE_MAGIC.len()).position(|window| window == CACHE_MAGIC)?;
    let old = &cache[start..];
    let mut new = old.to_vec();
    // Without the extensions, the loader passes over the builds for newer processors.
    new.get_mut(32..36)?.fill(0);
    for index in 0..usize::try_from(number(old, 20, 4)?).ok()? {
        let field = CACHE_HEADER + index * CACHE_ENTRY + 8;
        let library = path_at(old, usize::try_from(number(old, field, 4)?).ok()?)?;
        let end = u32::try_from(new.len()).ok()?;
        new[field..field + 4].copy_from_slice(&end.to_le_bytes());
        new.extend(moved(library).as_os_str().as_bytes());
        new.push(0);
    }
    Some(new)
}

/// Overwrites each `old` with `new`, which is as long.
pub fn overwrite(bytes: &mut [u8], old: &str, new: &str) {
    let find = |bytes: &[u8]| bytes.windows(old.len()).position(|window| window == old.as_bytes());
    while let Some(start) = find(bytes) {
        bytes[start..start + old.len()].copy_from_slice(new.as_bytes());
    }
}

fn number(bytes: &[u8], start: usize, length: usize) -> Option<u64> {
    let bytes = bytes.get(start..start + length)?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn path_at(bytes: &[u8], start: usize) -> Option<&Path> {
    let text = CStr::from_bytes_until_nul(bytes.get(start..)?).ok()?;
    Some(Path::new(OsStr::from_bytes(text.to_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_program_names_another_loader() {
        let scratch = tempfile::tempdir().unwrap();
        let copy = scratch.path().join("sh");
        std::fs::copy("/bin/sh", &copy).unwrap();
        let loader = Loader::of(&copy).unwrap();
        assert!(loader.path.is_file(), "{}", loader.path.display());
        let file = File::options().write(true).open(&copy).unwrap();
        loader.replace_in(&file, "/other").unwrap();
        assert_eq!(Loader::of(&copy).unwrap().path, Path::new("/other"));
        assert!(loader.replace_in(&file, &"/long".repeat(900)).is_err());

        file.set_len(100).unwrap();
        assert!(Loader::of(&copy).is_none());
    }

    #[test]
    fn a_list_of_libraries_is_relocated_unless_it_is_cut_off() {
        let mut list = CACHE_MAGIC.to_vec();
        list.resize(CACHE_HEADER + CACHE_ENTRY, 0);
        (list[20], list[52], list[56]) = (1, 77, 72);
        list.extend(b"/lib/libz.so.1\0");
        let moved = |path: &Path| PathBuf::from(format!("/host{}", path.display()));

        let new =
            relocate_cache(&[b"ld.so-1.7.0 and its list", &list[..]].concat(), moved).unwrap();
        assert_eq!(path_at(&new, new[52].into()).unwrap(), Path::new("libz.so.1"));
        assert_eq!(path_at(&new, new[56].into()).unwrap(), Path::new("/host/lib/libz.so.1"));
        for length in 0..list.len() {
            assert_eq!(relocate_cache(&list[..length], moved), None);
        }
    }
}
