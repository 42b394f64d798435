//! Which addresses the proxy connects to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether a host's name or address means this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}

/// Whether an allowed host may be reached at this address. One that is not on the public internet
/// (this machine, its networks, a cloud's metadata service) has to be named by the person.
pub fn may_connect(address: IpAddr, named: bool) -> bool {
    named
        || match address {
            IpAddr::V4(address) => is_public_v4(address),
            IpAddr::V6(address) => is_public_v6(address),
        }
}

/// Like [`may_connect`], for an address that `host` resolved to. Whoever owns a name can point it at a cloud's metadata
/// service, so a link-local address is open only to a person who named the address itself.
pub fn may_resolve_to(host: &str, address: IpAddr, named: bool) -> bool {
    let is_link_local = match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    may_connect(address, named && (!is_link_local || host.parse() == Ok(address)))
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [168, 63, 129, 16]
    );
    !(reserved || address.is_private() || address.is_loopback() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses carry an IPv4 one.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
