//! Gives a process a network of its own, with nothing in it but loopback.

use std::os::fd::AsRawFd;
use std::{fs, io};

/// The process must have only one thread.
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
