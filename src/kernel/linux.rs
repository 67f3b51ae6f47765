//! The calls, as Linux offers them.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::net::RecvFlags;
use rustix::process::{DumpableBehavior, Signal, Uid};
use rustix::thread::{CapabilitySet, CapabilitySets};

/// Keeps a file that arrives on a socket from the programs that are started later.
pub const RECEIVE_PRIVATELY: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// Landlock's rights that are newer than the kernel's are left out.
const NEWEST: ABI = ABI::V9;
/// Before this one (Linux 5.19), no file can be moved between folders, and that breaks git.
const OLDEST: ABI = ABI::V2;

pub fn sync_file_system(holder_of: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(holder_of)?)
}

/// On tmpfs, a write through a memory map may leave a file's times as they were.
pub fn stamps_every_write(folder: &Path) -> bool {
    // Their types differ between C libraries.
    rustix::fs::statfs(folder).is_ok_and(|it| i128::from(it.f_type) != libc::TMPFS_MAGIC.into())
}

/// Keeps the files that this process inherited, but for the standard streams, from its children.
#[expect(unsafe_code, reason = "an inherited descriptor has no owner to borrow it from")]
pub fn withhold_inherited_files() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        let number = entry?.file_name().to_str().and_then(|name| name.parse().ok());
        if let Some(number) = number.filter(|&number| number > libc::STDERR_FILENO) {
            // SAFETY: this sets a flag, and touches no memory.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Once glibc has freed a large block, it serves the next from a heap that it keeps, one for each
/// thread. A few floods of output would then stay in memory for good.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "the allocator's settings have no safe wrapper")]
pub fn keep_heaps_small() {
    // SAFETY: these only set numbers, and there is no other thread yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

pub fn die_with_parent() -> io::Result<()> {
    Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Closes this process's files and memory in `/proc` to others of the same user.
pub fn forbid_inspection() -> io::Result<()> {
    Ok(rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub fn user_of_peer(socket: &UnixStream) -> io::Result<Uid> {
    Ok(rustix::net::sockopt::socket_peercred(socket)?.uid)
}

/// Holds the calling thread, and whatever it starts, to these paths. Other threads stay free.
pub fn confine_this_thread(readable: &[PathBuf], writable: &[PathBuf]) -> io::Result<()> {
    enforce(readable, writable).map_err(io::Error::other)?;
    // Landlock does not cover all that root may do, such as loading a kernel module.
    let none = CapabilitySet::empty();
    let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

fn enforce(readable: &[PathBuf], writable: &[PathBuf]) -> Result<(), RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))?
        .restrict_self()
        .map(drop)
}

/// Gives this process a network with nothing in it but loopback. It must have only one thread.
#[expect(unsafe_code, reason = "neither system call has a safe wrapper")]
pub fn enter_own_network() -> io::Result<()> {
    let succeeded = |status| if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    // SAFETY: these flags leave memory and file descriptors as they are.
    succeeded(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET) })?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;

    // A new network has its loopback down, which would fail every test that starts a server.
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: `ifreq` is plain data, for which all zeroes is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (letter, byte) in request.ifr_name.iter_mut().zip(b"lo") {
        *letter = libc::c_char::from_ne_bytes([*byte]);
    }
    request.ifr_ifru.ifru_flags = libc::IFF_UP.try_into().map_err(io::Error::other)?;
    // SAFETY: the call reads one `ifreq`, and `request` outlives it.
    succeeded(unsafe {
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    })
}
