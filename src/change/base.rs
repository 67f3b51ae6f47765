//! The tree that a patch is taken against.

/// The tracked files of the base.
pub trait BaseTree: Sync {
    fn read(&self, path: &str) -> Option<Vec<u8>>;
    fn paths(&self) -> Vec<String>;
}
