//! Downloads, verifies and unpacks source archives.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use super::WorkspaceError;
use crate::digest;
use crate::files::{self, FileContext};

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
}

pub fn is_archive(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && Format::of(&start).is_some()
}

pub fn download(url: &str, time_limit: Duration) -> Result<Vec<u8>, WorkspaceError> {
    // The system's certificates, so that a company's proxy works as it does for pip and git.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let client: ureq::Agent = ureq::Agent::config_builder()
        .timeout_global(Some(time_limit))
        .tls_config(tls)
        .build()
        .into();
    let download = || {
        let response = client.get(url).header("Accept-Encoding", "identity").call()?;
        response.into_body().into_with_config().read_to_vec()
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
    files::create_folder(folder)?;
    let untar = |tar: &mut dyn Read| tar::Archive::new(tar).unpack(folder);
    let unpacked = match Format::of(archive) {
        Some(Format::Zip) => zip::ZipArchive::new(Cursor::new(archive))
            .and_then(|mut zip| zip.extract(folder))
            .map_err(io::Error::from),
        Some(Format::Tar) => untar(&mut &archive[..]),
        Some(Format::Gzip) => untar(&mut flate2::read::MultiGzDecoder::new(archive)),
        Some(Format::Bzip2) => untar(&mut bzip2::read::MultiBzDecoder::new(archive)),
        Some(Format::Xz) => untar(&mut lzma_rust2::XzReader::new(archive, true)),
        None => Err(io::Error::other("it is not an archive")),
    };
    unpacked.map_err(|cause| WorkspaceError::Archive {
        name: name.to_owned(),
        cause: cause.to_string(),
    })?;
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
