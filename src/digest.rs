//! SHA-256 digests, for cache keys and for the hashes that a run records.

use std::fmt::Debug;

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A short folder name for a cache entry that is shaped by `inputs` alone.
///
/// It is short because socket paths under it must fit in 108 bytes. Debug output may change
/// between builds, which costs a cache miss and never gives a false hit.
pub fn cache_key(inputs: &impl Debug) -> String {
    let mut key = sha256(format!("{} {inputs:?}", env!("CARGO_PKG_VERSION")));
    key.truncate(16);
    key
}
