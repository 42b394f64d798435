//! Where a command wants to connect to.

use std::fmt;

use url::{Host, Url};

/// A host in its one canonical spelling, and a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub host: String,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = match Host::parse(host).ok()? {
            Host::Domain(name) => name.trim_end_matches('.').to_owned(),
            Host::Ipv4(address) => address.to_string(),
            Host::Ipv6(address) => address.to_string(),
        };
        let plain = |letter: u8| letter.is_ascii_alphanumeric() || b"-._:".contains(&letter);
        let valid = (1..=253).contains(&host.len()) && host.bytes().all(plain);
        valid.then_some(Self { host, port })
    }

    pub fn of(url: &Url) -> Option<Self> {
        // Only for schemes that it knows does `Url` normalise the host.
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    pub fn is_loopback(&self) -> bool {
        super::is_loopback(&self.host)
    }

    /// Whether both mean one server, however they spell this machine.
    pub fn is_same(&self, other: &Self) -> bool {
        self.port == other.port && (self.host == other.host || (self.is_loopback() && other.is_loopback()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(formatter, "[{host}]:{port}") } else { write!(formatter, "{host}:{port}") }
    }
}
