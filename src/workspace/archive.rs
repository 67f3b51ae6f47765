//! Downloads, verifies and unpacks source archives.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::WorkspaceError;
use crate::digest;
use crate::files::{self, FileContext};

/// Source code shrinks to about a tenth.
const MOST_EXPANSION: u64 = 100;
const LEAST_ROOM: u64 = 1 << 30;
const MOST_ENTRIES: usize = 1_000_000;
const LARGEST_DOWNLOAD: u64 = 4 << 30;

#[derive(Clone, Copy)]
enum Format {
    Zip,
    Tar,
    Gzip,
    Bzip2,
    Xz,
}

impl Format {
    /// By content, because a download's name may say anything.
    fn of(bytes: &[u8]) -> Option<Self> {
        let signatures: [(usize, &[u8], Self); 5] = [
            (257, b"ustar", Self::Tar),
            (0, b"PK\x03\x04", Self::Zip),
            (0, b"\x1f\x8b", Self::Gzip),
            (0, b"BZh", Self::Bzip2),
            (0, b"\xfd7zXZ\0", Self::Xz),
        ];
        let has = |offset: usize, signature| {
            bytes.get(offset..).is_some_and(|rest| rest.starts_with(signature))
        };
        signatures
            .into_iter()
            .find(|&(offset, signature, _)| has(offset, signature))
            .map(|(.., format)| format)
    }

    /// Unset for a zip.
    fn as_tar(self, archive: &[u8]) -> Option<tar::Archive<Box<dyn Read + '_>>> {
        Some(tar::Archive::new(match self {
            Self::Zip => return None,
            Self::Tar => Box::new(archive),
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(archive)),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(archive)),
            Self::Xz => Box::new(lzma_rust2::XzReader::new(archive, true)),
        }))
    }

    /// Reads through the archive, and writes nothing.
    fn fits(self, archive: &[u8], most_bytes: u64) -> io::Result<bool> {
        let mut bytes: u64 = 0;
        if let Some(mut tar) = self.as_tar(archive) {
            for (count, entry) in (1..).zip(tar.entries()?) {
                bytes = bytes.saturating_add(entry?.size());
                if bytes > most_bytes || count > MOST_ENTRIES {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        // A zip's stated sizes need not be true.
        let mut zip = zip::ZipArchive::new(Cursor::new(archive))?;
        for index in 0..zip.len() {
            bytes +=
                io::copy(&mut zip.by_index(index)?.take(most_bytes - bytes + 1), &mut io::sink())?;
            if bytes > most_bytes || index >= MOST_ENTRIES {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub fn is_archive(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && Format::of(&start).is_some()
}

pub fn download(url: &str, time_limit: Duration) -> Result<Vec<u8>, WorkspaceError> {
    let client = crate::http::client().timeout_global(Some(time_limit)).build().new_agent();
    let download = || {
        let response = client.get(url).header("Accept-Encoding", "identity").call()?;
        response.into_body().into_with_config().limit(LARGEST_DOWNLOAD).read_to_vec()
    };
    download()
        .map_err(|error| WorkspaceError::Download { url: url.to_owned(), cause: error.to_string() })
}

pub fn verify(archive: &[u8], expected: Option<&str>) -> Result<(), WorkspaceError> {
    let Some(expected) = expected else { return Ok(()) };
    let actual = digest::sha256(archive);
    if actual == expected {
        Ok(())
    } else {
        Err(WorkspaceError::Checksum { expected: expected.to_owned(), actual })
    }
}

/// Unpacks into `folder` and gives the tree's root there.
pub fn unpack(archive: &[u8], name: &str, folder: &Path) -> Result<PathBuf, WorkspaceError> {
    let failed = |cause: io::Error| WorkspaceError::Archive {
        name: name.to_owned(),
        cause: cause.to_string(),
    };
    let format =
        Format::of(archive).ok_or_else(|| failed(io::Error::other("it is not an archive")))?;
    let most_bytes = LEAST_ROOM.max(archive.len() as u64 * MOST_EXPANSION);
    if !format.fits(archive, most_bytes).map_err(failed)? {
        let limit = format!("{} MB or {MOST_ENTRIES} files", most_bytes >> 20);
        return Err(WorkspaceError::ArchiveTooLarge { name: name.to_owned(), limit });
    }
    files::create_folder(folder)?;
    let unzip = || Ok(zip::ZipArchive::new(Cursor::new(archive))?.extract(folder)?);
    format.as_tar(archive).map_or_else(unzip, |mut tar| tar.unpack(folder)).map_err(failed)?;
    // The Finder adds this beside the folder that it compresses.
    files::remove(&folder.join("__MACOSX"))?;
    tree_root(folder)
}

/// A release unpacks into one folder named after it, and that folder is the root.
pub fn tree_root(folder: &Path) -> Result<PathBuf, WorkspaceError> {
    Ok(match files::list(folder)?.as_slice() {
        [only] if fs::symlink_metadata(only).cannot("read", only)?.is_dir() => only.clone(),
        _ => folder.to_owned(),
    })
}
