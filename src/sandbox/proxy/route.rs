//! How an allowed connection leaves the machine: directly, or through the user's own proxy.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use url::Url;

use super::http;
use crate::hosts::{self, Destination};

/// For each address of a name, and for an upstream proxy's answer.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum Unreached {
    #[error("the task's `network` does not allow it")]
    NotListed,
    #[error("its name leads to this machine. To allow that, write `localhost` and the port")]
    LeadsHome,
    #[error(transparent)]
    Failed(#[from] io::Error),
}

impl Unreached {
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::Failed(_))
    }
}

impl From<Unreached> for io::Error {
    fn from(unreached: Unreached) -> Self {
        Self::other(unreached)
    }
}

/// The user's proxy settings.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Routes {
    for_tunnels: Option<Upstream>,
    for_plain: Option<Upstream>,
    no_proxy: String,
}

impl Routes {
    pub fn take_from(env: &mut BTreeMap<String, String>) -> Result<Self, String> {
        let mut take = |name: &str| {
            let spellings = [env.remove(name), env.remove(&name.to_uppercase())];
            spellings.into_iter().flatten().find(|value| !value.trim().is_empty())
        };
        let (no_proxy, for_all) = (take("no_proxy").unwrap_or_default(), take("all_proxy"));
        let mut upstream = |name: &str| {
            let own = take(name).map(|url| (name, url));
            let Some((name, url)) = own.or(for_all.clone().map(|url| ("all_proxy", url))) else {
                return Ok(None);
            };
            // The message leaves the value out, since it may hold a password.
            Upstream::read(url.trim()).map(Some).ok_or(format!(
                "{} is not an http:// or socks5:// address, so arena's proxy cannot use it",
                name.to_uppercase()
            ))
        };
        Ok(Self {
            for_tunnels: upstream("https_proxy")?,
            for_plain: upstream("http_proxy")?,
            no_proxy,
        })
    }

    /// A connection that carries bytes to the destination itself.
    pub fn tunnel(&self, destination: &Destination) -> Result<TcpStream, Unreached> {
        match self.for_tunnels.as_ref().filter(|_| self.is_proxied(destination)) {
            Some(upstream) => Ok(upstream.tunnel(destination)?),
            None => direct(destination),
        }
    }

    /// A connection for one plain request. If it ends at a proxy, also the headers for that proxy.
    pub fn plain(
        &self,
        destination: &Destination,
    ) -> Result<(TcpStream, Option<String>), Unreached> {
        Ok(match self.for_plain.as_ref().filter(|_| self.is_proxied(destination)) {
            Some(upstream) if upstream.is_socks => (upstream.tunnel(destination)?, None),
            Some(upstream) => (upstream.connect()?, Some(upstream.headers())),
            None => (direct(destination)?, None),
        })
    }

    fn is_proxied(&self, destination: &Destination) -> bool {
        !destination.is_loopback() && !hosts::is_exempt(&self.no_proxy, destination)
    }
}

pub fn direct(destination: &Destination) -> Result<TcpStream, Unreached> {
    let addresses = if destination.is_loopback() {
        loopback_addresses(destination)
    } else {
        away_from_home(look_up(destination)?)?
    };
    Ok(connect(&addresses)?)
}

/// Where a server on this machine may listen. `localhost` is never looked up.
pub fn loopback_addresses(server: &Destination) -> Vec<SocketAddr> {
    let both = || vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let addresses = server.address().filter(IpAddr::is_loopback).map_or_else(both, |it| vec![it]);
    addresses.into_iter().map(|address| SocketAddr::new(address, server.port)).collect()
}

/// Whoever controls a name decides its addresses, and must not get this machine's servers by that.
pub(super) fn away_from_home(mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Unreached> {
    addresses.retain(|address| !hosts::is_this_machine(address.ip()));
    if addresses.is_empty() { Err(Unreached::LeadsHome) } else { Ok(addresses) }
}

fn look_up(destination: &Destination) -> io::Result<Vec<SocketAddr>> {
    Ok(destination.to_string().to_socket_addrs()?.collect())
}

fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = None;
    for address in addresses {
        match TcpStream::connect_timeout(address, PATIENCE) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or(io::ErrorKind::NotFound.into()))
}

#[derive(Debug, Serialize, Deserialize)]
struct Upstream {
    address: Destination,
    is_socks: bool,
    login: Option<[Vec<u8>; 2]>,
}

impl Upstream {
    fn read(text: &str) -> Option<Self> {
        const SOCKS_PORT: u16 = 1080;
        let scheme = if text.contains("://") { "" } else { "http://" };
        let mut url = Url::parse(&format!("{scheme}{text}")).ok()?;
        let is_socks = matches!(url.scheme(), "socks" | "socks5" | "socks5h");
        if is_socks {
            url.set_port(url.port().or(Some(SOCKS_PORT))).ok()?;
        } else if url.scheme() != "http" {
            return None;
        }
        let login = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_encoding::percent_decode_str(part).collect::<Vec<u8>>());
        let login = (!login[0].is_empty()).then_some(login);
        Some(Self { address: Destination::from_url(&url)?, is_socks, login })
    }

    fn connect(&self) -> io::Result<TcpStream> {
        look_up(&self.address).and_then(|addresses| connect(&addresses)).map_err(|error| {
            io::Error::other(format!("your proxy {} does not answer: {error}", self.address))
        })
    }

    fn headers(&self) -> String {
        let encoded = |login: &[Vec<u8>; 2]| BASE64_STANDARD.encode(login.join(&b':'));
        let header = |login| format!("Proxy-Authorization: Basic {}\r\n", encoded(login));
        self.login.as_ref().map(header).unwrap_or_default()
    }

    fn tunnel(&self, destination: &Destination) -> io::Result<TcpStream> {
        let mut stream = self.connect()?;
        stream.set_read_timeout(Some(PATIENCE * 4))?;
        if self.is_socks {
            self.ask_by_socks(&mut stream, destination)?;
        } else {
            self.ask_by_connect(&mut stream, destination)?;
        }
        stream.set_read_timeout(None)?;
        Ok(stream)
    }

    fn ask_by_connect(&self, stream: &mut TcpStream, to: &Destination) -> io::Result<()> {
        let request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n", self.headers());
        stream.write_all(request.as_bytes())?;
        let head = http::read_head(stream)?;
        let head = String::from_utf8_lossy(&head);
        let status =
            head.lines().next().and_then(|line| line.split_once(' ')).unwrap_or_default().1;
        if status.starts_with('2') { Ok(()) } else { Err(self.declined(status)) }
    }

    /// RFC 1928, with the login of RFC 1929. The upstream looks the name up.
    fn ask_by_socks(&self, stream: &mut TcpStream, to: &Destination) -> io::Result<()> {
        const BY_PASSWORD: u8 = 2;
        let counted = |bytes: &[u8]| -> io::Result<Vec<u8>> {
            Ok([&[u8::try_from(bytes.len()).map_err(io::Error::other)?], bytes].concat())
        };
        let mut ask = |request: &[u8], length: usize| {
            let mut answer = vec![0; length];
            stream.write_all(request).and_then(|()| stream.read_exact(&mut answer)).map(|()| answer)
        };
        let offer: &[u8] = if self.login.is_some() { &[5, 2, 0, BY_PASSWORD] } else { &[5, 1, 0] };
        let is_let_in = match (ask(offer, 2)?[1], &self.login) {
            (BY_PASSWORD, Some([user, password])) => {
                ask(&[vec![1], counted(user)?, counted(password)?].concat(), 2)?[1] == 0
            }
            (method, _) => method == 0,
        };
        if !is_let_in {
            return Err(self.declined("that the login is wrong or missing"));
        }
        let address = match to.address() {
            Some(IpAddr::V4(address)) => [&[1], &address.octets()[..]].concat(),
            Some(IpAddr::V6(address)) => [&[4], &address.octets()[..]].concat(),
            None => [vec![3], counted(to.name.as_bytes())?].concat(),
        };
        // The answer ends with an address and a port, whose first byte is read here.
        let answer = ask(&[&[5, 1, 0], &address[..], &to.port.to_be_bytes()].concat(), 5)?;
        match answer[1..] {
            [0, _, 1, _] => ask(&[], 3 + 2).map(drop),
            [0, _, 4, _] => ask(&[], 15 + 2).map(drop),
            [0, _, _, length] => ask(&[], usize::from(length) + 2).map(drop),
            _ => Err(self.declined(&format!("with the error {}", answer[1]))),
        }
    }

    fn declined(&self, answer: &str) -> io::Error {
        io::Error::other(format!("your proxy {} answered {answer}", self.address))
    }
}
