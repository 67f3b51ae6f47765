//! The first program in a sandbox that has a proxy. It listens where the agent will look, hands
//! those sockets to the proxy outside, and then becomes the agent.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};

use super::route;
use crate::hosts::Destination;

/// As the first argument, it makes arena a door.
pub const DOOR_ARGUMENT: &str = "--open-the-door";

/// The label of the proxy's own listener, which comes last. The others have their server's index.
const PROXY: u16 = u16::MAX;
const LOOPBACK: &str = "localhost,127.0.0.1,::1,0.0.0.0";

/// What goes between arena and a command, to start it behind a door.
pub fn arguments(servers: &[Destination]) -> [OsString; 2] {
    let servers: Vec<_> = servers.iter().map(ToString::to_string).collect();
    [DOOR_ARGUMENT.into(), servers.join(",").into()]
}

/// The door's side. It returns only if it fails.
pub fn open(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let (servers, program) =
        arguments.next().zip(arguments.next()).ok_or(io::ErrorKind::InvalidInput)?;
    let socket = io::stdin();
    let (_, real_input) = receive(&socket)?;

    let mut is_direct = true;
    let mut listeners = Vec::new();
    let servers = servers.to_string_lossy();
    for (server, label) in servers.split(',').filter_map(Destination::from_authority).zip(0..) {
        for address in route::loopback_addresses(&server) {
            match TcpListener::bind(address) {
                Ok(listener) => listeners.push((label, listener)),
                // A port below 1024 takes a privilege, so that server is reached by the proxy.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => is_direct = false,
                // Two entries name one server, or the kernel has no IPv6.
                Err(_) => {}
            }
        }
    }
    let proxy = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", proxy.local_addr()?);
    listeners.push((PROXY, proxy));
    for (label, listener) in listeners {
        send(&socket, label, listener.as_fd())?;
    }

    let mut command = Command::new(program);
    let exempt = if is_direct { LOOPBACK } else { "" };
    for (name, value) in [("http_proxy", &*url), ("https_proxy", &url), ("no_proxy", exempt)] {
        command.env(name, value).env(name.to_uppercase(), value);
    }
    Err(command.args(arguments).stdin(real_input).exec())
}

/// The proxy's side: each listener, with the index of the local server that it stands for.
pub fn listeners(socket: impl AsFd) -> io::Result<Vec<(TcpListener, Option<usize>)>> {
    let mut listeners = Vec::new();
    loop {
        let (label, listener) = receive(&socket)?;
        listeners.push((listener.into(), (label != PROXY).then_some(label.into())));
        if label == PROXY {
            return Ok(listeners);
        }
    }
}

pub fn send(socket: impl AsFd, label: u16, file: BorrowedFd<'_>) -> io::Result<()> {
    let (files, label) = ([file], label.to_ne_bytes());
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut enclosed = SendAncillaryBuffer::new(&mut space);
    enclosed.push(SendAncillaryMessage::ScmRights(&files));
    rustix::net::sendmsg(socket, &[IoSlice::new(&label)], &mut enclosed, SendFlags::empty())?;
    Ok(())
}

pub fn receive(socket: impl AsFd) -> io::Result<(u16, OwnedFd)> {
    let mut label = [0; 2];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut enclosed = RecvAncillaryBuffer::new(&mut space);
    let flags = crate::kernel::RECEIVE_PRIVATELY;
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut label)], &mut enclosed, flags)?;
    let file = enclosed.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((u16::from_ne_bytes(label), file.ok_or(io::ErrorKind::UnexpectedEof)?))
}
