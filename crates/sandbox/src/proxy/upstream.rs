//! Which of the person's own proxies, if any, a connection goes on through.

use std::net::IpAddr;

use super::Target;
use crate::Environment;

pub(crate) struct Upstream {
    for_tunnels: Option<String>,
    for_plain: Option<String>,
    exceptions: String,
}

impl Upstream {
    /// `fallback` is a proxy from a package manager's settings.
    pub fn new(environment: &Environment, fallback: Option<&str>) -> Self {
        let get = |name: &str| {
            let spellings = [environment.get(name), environment.get(&name.to_ascii_uppercase())];
            spellings.into_iter().flatten().find(|value| !value.is_empty())
        };
        let proxy = |name| get(name).or(get("all_proxy")).or(fallback).map(str::to_owned);
        let exceptions = get("no_proxy").unwrap_or("").to_ascii_lowercase();
        Self { for_tunnels: proxy("https_proxy"), for_plain: proxy("http_proxy"), exceptions }
    }

    /// `plain` is for a request to an `http://` address, as opposed to a tunnel.
    pub fn proxy_for(&self, target: &Target, plain: bool) -> Option<&str> {
        let excepted = target.is_loopback() || self.exceptions.split([',', ' ']).any(|entry| covers(entry, target));
        if plain { &self.for_plain } else { &self.for_tunnels }.as_deref().filter(|_| !excepted)
    }
}

/// Whether an entry of `NO_PROXY` (a domain, a host and port, an address range or `*`) holds a target.
fn covers(entry: &str, target: &Target) -> bool {
    if let Some((network, bits)) = entry.split_once('/') {
        let differing = match (network.parse(), target.host.parse()) {
            (Ok(IpAddr::V4(network)), Ok(IpAddr::V4(host))) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            (Ok(IpAddr::V6(network)), Ok(IpAddr::V6(host))) => (network.to_bits() ^ host.to_bits()).leading_zeros(),
            _ => return false,
        };
        return bits.parse().is_ok_and(|bits: u32| differing >= bits);
    }
    let domain = entry.trim_start_matches(['*', '.']);
    let within = |name: &str| name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    entry == "*" || (!domain.is_empty() && (within(&target.host) || within(&target.to_string())))
}
