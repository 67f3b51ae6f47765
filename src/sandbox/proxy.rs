//! The only way out of a sandbox whose network is `model` or a list of hosts.
//!
//! The proxy is a copy of arena that stays in the host's network, and ends with its trial. The
//! sandbox's network is empty. Its first program, the [door], listens on the loopback there and
//! hands the listening sockets out, so that no bridge has to run beside the agent.

pub mod door;
mod http;
mod route;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Process, SandboxError};
use crate::files;
use crate::hosts::{Destination, HostRule};
use route::{Routes, Unreached};

/// As the first argument, it makes arena a proxy.
pub const PROXY_ARGUMENT: &str = "--proxy-for-a-sandbox";

/// Further ones wait their turn. With two sockets each, they fit the usual limit on open files.
const MOST_CONNECTIONS: usize = 400;
const MOST_REFUSALS_LOGGED: usize = 1000;
const PAUSE: Duration = Duration::from_millis(20);

/// The proxy's orders.
#[derive(Debug, Serialize, Deserialize)]
pub struct Policy {
    allowed: Vec<HostRule>,
    routes: Routes,
    refusals: Option<PathBuf>,
}

impl Policy {
    /// Takes the user's own proxy out of `env`, so that its password stays outside the sandbox.
    pub fn new(
        process: &Process,
        env: &mut BTreeMap<String, String>,
    ) -> Result<Self, SandboxError> {
        let read = |entry: &String| {
            entry.parse().map_err(|advice| format!("`{entry}` is not a host. {advice}"))
        };
        let allowed = process.hosts.iter().map(read).collect::<Result<_, _>>();
        process.refusals.as_deref().map(files::remove).transpose()?;
        Ok(Self {
            allowed: allowed.map_err(SandboxError::Start)?,
            routes: Routes::take_from(env).map_err(SandboxError::Start)?,
            refusals: process.refusals.clone(),
        })
    }

    /// The allowed servers on the host's loopback. Each appears at the same address inside.
    pub fn local_servers(&self) -> Vec<Destination> {
        self.allowed.iter().filter_map(HostRule::local_server).collect()
    }

    /// Starts the proxy, and gives the socket that the door takes as its standard input.
    pub fn start(&self, real_input: &File) -> io::Result<UnixStream> {
        let (inner, outer) = UnixStream::pair()?;
        door::send(&outer, 0, real_input.as_fd())?;
        let proxy = Command::new("/proc/self/exe")
            .arg(PROXY_ARGUMENT)
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(outer))
            .stderr(Stdio::null())
            .spawn()?;
        serde_json::to_writer(proxy.stdin.ok_or(io::ErrorKind::BrokenPipe)?, self)?;
        Ok(inner)
    }
}

/// The proxy's side. It is all that such a process does, until its supervisor kills it.
pub fn serve() -> io::Result<()> {
    crate::kernel::die_with_parent()?;
    let proxy = Proxy::new(serde_json::from_reader(io::stdin().lock())?);
    let servers = proxy.policy.local_servers();
    let listeners = door::listeners(io::stdout())?;
    thread::scope(|scope| {
        for (listener, server) in &listeners {
            let (proxy, server) = (&proxy, server.and_then(|index| servers.get(index)));
            scope.spawn(move || proxy.accept(scope, listener, server));
        }
    });
    Ok(())
}

struct Proxy {
    policy: Policy,
    connections: AtomicUsize,
    refused: Mutex<BTreeSet<String>>,
}

impl Proxy {
    fn new(policy: Policy) -> Self {
        Self { policy, connections: AtomicUsize::new(0), refused: Mutex::default() }
    }

    /// With a `server`, every connection goes straight there. Without, each says where it goes.
    fn accept<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        listener: &TcpListener,
        server: Option<&'scope Destination>,
    ) {
        loop {
            let has_room = self.connections.load(Ordering::Relaxed) < MOST_CONNECTIONS;
            let Some(Ok((client, _))) = has_room.then(|| listener.accept()) else {
                thread::sleep(PAUSE);
                continue;
            };
            self.connections.fetch_add(1, Ordering::Relaxed);
            scope.spawn(move || {
                // A connection that breaks is closed, which is all that its client can be told.
                let _ = client.set_nodelay(true).and_then(|()| match server {
                    Some(server) => splice(&client, &client, &route::direct(server)?),
                    None => http::serve(&client, self),
                });
                self.connections.fetch_sub(1, Ordering::Relaxed);
            });
        }
    }

    /// Connects, if the policy allows it. Nothing is looked up before that is settled.
    fn reach<T>(
        &self,
        destination: &Destination,
        connect: impl FnOnce(&Routes) -> Result<T, Unreached>,
    ) -> Result<T, Unreached> {
        let is_allowed = self.policy.allowed.iter().any(|rule| rule.allows(destination));
        let reached =
            if is_allowed { connect(&self.policy.routes) } else { Err(Unreached::NotListed) };
        if reached.as_ref().is_err_and(Unreached::is_refusal) {
            // The client is refused whether or not the log can be written.
            let _ = self.log_refusal(destination);
        }
        reached
    }

    fn log_refusal(&self, destination: &Destination) -> io::Result<()> {
        let Some(log) = &self.policy.refusals else { return Ok(()) };
        let mut refused = self.refused.lock().expect("no thread panics while it logs");
        let line = format!("{destination}\n");
        if refused.len() < MOST_REFUSALS_LOGGED && refused.insert(line.clone()) {
            File::options().append(true).create(true).open(log)?.write_all(line.as_bytes())?;
        }
        Ok(())
    }
}

/// Copies bytes both ways as they come, until the server has no more to say.
fn splice(
    mut from_client: impl Read + Send,
    client: &TcpStream,
    server: &TcpStream,
) -> io::Result<()> {
    converse(
        client,
        server,
        |mut server| io::copy(&mut from_client, &mut server).map(drop),
        || io::copy(&mut &*server, &mut &*client).map(drop),
    )
}

/// Sends and receives at once, since a server may answer before it has read everything.
fn converse(
    client: &TcpStream,
    server: &TcpStream,
    send: impl FnOnce(&TcpStream) -> io::Result<()> + Send,
    receive: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = send(server);
            let _ = server.shutdown(Shutdown::Write);
        });
        let received = receive();
        let _ = client.shutdown(if received.is_ok() { Shutdown::Write } else { Shutdown::Both });
        received
    })
}

#[cfg(test)]
mod tests;
