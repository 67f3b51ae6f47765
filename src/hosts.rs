//! Hosts as a task lists them, and as a connection names them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

/// What a name with no port allows.
const WEB_PORTS: [u16; 2] = [443, 80];

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    /// In the one spelling that [`plain_name`] gives.
    pub name: String,
    pub port: u16,
}

impl Destination {
    /// Reads `name:port`.
    pub fn from_authority(authority: &str) -> Option<Self> {
        let (name, port) = split_port(authority)?;
        Some(Self { name: plain_name(name)?, port: port? })
    }

    pub fn from_url(url: &Url) -> Option<Self> {
        Some(Self { name: plain_name(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    pub fn address(&self) -> Option<IpAddr> {
        address_in(&self.name)
    }

    /// Whether its very name says that it is this machine.
    pub fn is_loopback(&self) -> bool {
        names_loopback(&self.name)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.name, self.port)
    }
}

/// One entry of a list of allowed hosts: `name`, `*.name`, either with `:port`, or a URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostRule {
    name: String,
    /// Whether it stands for the names below `name`, and not for `name` itself.
    is_wildcard: bool,
    port: Option<u16>,
}

impl HostRule {
    pub fn allows(&self, destination: &Destination) -> bool {
        let is_named = if self.is_wildcard {
            destination.name.strip_suffix(&self.name).is_some_and(|rest| rest.ends_with('.'))
        } else {
            destination.name == self.name
        };
        is_named
            && self
                .port
                .as_ref()
                .map_or(&WEB_PORTS[..], std::slice::from_ref)
                .contains(&destination.port)
    }

    /// The server on this machine that it names, if it names one.
    pub fn local_server(&self) -> Option<Destination> {
        let server = Destination { name: self.name.clone(), port: self.port? };
        server.is_loopback().then_some(server)
    }
}

impl FromStr for HostRule {
    /// What to write instead.
    type Err = &'static str;

    fn from_str(entry: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str =
            "Write a name such as `pypi.org`, `*.example.com` or `example.com:8443`.";
        let entry = entry.trim();
        if entry.contains("://") {
            let url = Url::parse(entry).map_err(|_| ADVICE)?;
            let Destination { name, port } = Destination::from_url(&url).ok_or(ADVICE)?;
            return Ok(Self { name, is_wildcard: false, port: Some(port) });
        }
        if entry == "*" {
            return Err("To allow every host, write `network: open`.");
        }
        let below = entry.strip_prefix("*.");
        let (name, port) = split_port(below.unwrap_or(entry)).ok_or(ADVICE)?;
        let name = plain_name(name).ok_or(ADVICE)?;
        if below.is_some() && (names_loopback(&name) || address_in(&name).is_some()) {
            return Err(ADVICE);
        }
        if names_loopback(&name) && port.is_none() {
            return Err("Give the port of a server on this machine, as in `localhost:8080`.");
        }
        Ok(Self { name, is_wildcard: below.is_some(), port })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_wildcard { "*." } else { "" }, self.name)?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

/// Whether a connection to this address stays on the machine.
pub fn is_this_machine(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}

/// Whether a `NO_PROXY` list covers the destination, by the rules that curl and Go share.
pub fn is_exempt(no_proxy: &str, destination: &Destination) -> bool {
    let covers = |entry: &str| {
        let (network, bits) = entry.split_once('/').map_or((entry, None), |(a, b)| (a, Some(b)));
        if let Some(network) = address_in(network) {
            return destination.address().is_some_and(|it| is_in_network(it, network, bits));
        }
        let Some((name, port)) = split_port(entry.trim_start_matches(['*', '.'])) else {
            return false;
        };
        let rest = plain_name(name).and_then(|name| destination.name.strip_suffix(&name));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            && port.is_none_or(|port| port == destination.port)
    };
    no_proxy.split([',', ' ']).any(|entry| entry == "*" || covers(entry))
}

fn is_in_network(address: IpAddr, network: IpAddr, bits: Option<&str>) -> bool {
    let (difference, width) = match (address, network) {
        (IpAddr::V4(one), IpAddr::V4(other)) => {
            (u128::from(one.to_bits() ^ other.to_bits()) << 96, 32)
        }
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits(), 128),
        _ => return false,
    };
    bits.map_or(Ok(width), str::parse).is_ok_and(|bits| difference.leading_zeros() >= bits)
}

fn split_port(authority: &str) -> Option<(&str, Option<u16>)> {
    match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((name, port)) => Some((name, Some(port.parse().ok().filter(|&port| port > 0)?))),
        None => Some((authority, None)),
    }
}

/// In lower case and ASCII, with no closing dot. An address is in its usual form, with brackets
/// around IPv6.
fn plain_name(name: &str) -> Option<String> {
    let host = Host::parse(name.strip_suffix('.').unwrap_or(name)).ok()?;
    let is_label = |label: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        (1..64).contains(&label.len()) && label.bytes().all(is_plain)
    };
    match &host {
        Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
        _ => Some(host.to_string()),
    }
}

fn address_in(name: &str) -> Option<IpAddr> {
    name.trim_matches(['[', ']']).parse().ok()
}

fn names_loopback(name: &str) -> bool {
    name.rsplit('.').next() == Some("localhost") || address_in(name).is_some_and(is_this_machine)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to(authority: &str) -> Destination {
        Destination::from_authority(authority).unwrap()
    }

    #[test]
    fn a_rule_allows_its_own_name_and_ports_and_no_others() {
        let cases: [(&str, &[&str], &[&str]); 5] = [
            (
                "Api.test",
                &["api.test:443", "API.test.:80"],
                &["api.test:22", "x.api.test:443", "myapi.test:443", "api.test.invalid:443"],
            ),
            (
                "*.api.test",
                &["a.api.test:443", "a.b.api.test:80"],
                &["api.test:443", "xapi.test:443"],
            ),
            ("api.test:8443", &["api.test:8443"], &["api.test:443"]),
            ("https://key@api.test/v1", &["api.test:443"], &["api.test:80"]),
            ("[2001:db8::1]", &["[2001:DB8:0::1]:443"], &["[2001:db8::2]:443"]),
        ];
        for (rule, allowed, refused) in cases {
            let rule: HostRule = rule.parse().unwrap();
            assert!(allowed.iter().all(|it| rule.allows(&to(it))), "{rule}");
            assert!(!refused.iter().any(|it| rule.allows(&to(it))), "{rule}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        let entries =
            ["", "*", "a b", "a.test/path", "a*.test", "a.test:0", "a.test:http", "a..test"];
        for entry in
            entries.into_iter().chain(["localhost", "*.localhost:80", "*.192.0.2.1", "a,b"])
        {
            assert!(entry.parse::<HostRule>().is_err(), "{entry}");
        }
    }

    #[test]
    fn every_spelling_of_this_machine_is_a_local_server() {
        let server = |entry: &str| entry.parse::<HostRule>().unwrap().local_server();
        for name in ["localhost", "gateway.localhost", "127.1", "0.0.0.0", "[::1]"] {
            assert_eq!(server(&format!("http://{name}:81/v1")).unwrap().port, 81, "{name}");
        }
        assert_eq!(server("localhost.test:81"), None);
    }

    #[test]
    fn no_proxy_covers_domains_ports_and_networks() {
        let list = "corp.test, .lab.test,one.test:8080,192.0.2.0/24,2001:db8::1,,";
        for exempt in [
            "corp.test:1",
            "a.corp.test:1",
            "lab.test:1",
            "one.test:8080",
            "192.0.2.9:1",
            "[2001:db8::1]:1",
        ] {
            assert!(is_exempt(list, &to(exempt)), "{exempt}");
        }
        for other in ["mycorp.test:1", "one.test:80", "192.0.3.9:1", "[2001:db8::2]:1"] {
            assert!(!is_exempt(list, &to(other)) && is_exempt("*", &to(other)), "{other}");
        }
    }
}
