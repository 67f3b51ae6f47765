//! The same calls on another Unix.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::net::RecvFlags;
use rustix::process::Uid;

pub const RECEIVE_PRIVATELY: RecvFlags = RecvFlags::empty();

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "it needs Linux"))
}

pub fn sync_file_system(holder_of: &File) -> io::Result<()> {
    rustix::fs::sync();
    holder_of.sync_all()
}

pub fn stamps_every_write(_: &Path) -> bool {
    false
}

pub fn withhold_inherited_files() -> io::Result<()> {
    unsupported()
}

pub fn adopt_orphans() -> io::Result<()> {
    unsupported()
}

pub fn die_with_parent() -> io::Result<()> {
    unsupported()
}

pub fn forbid_inspection() -> io::Result<()> {
    unsupported()
}

pub fn user_of_peer(_: &UnixStream) -> io::Result<Uid> {
    unsupported()
}

pub fn confine_this_thread(_: &[PathBuf], _: &[PathBuf]) -> io::Result<()> {
    unsupported()
}

pub fn enter_own_network() -> io::Result<()> {
    unsupported()
}
