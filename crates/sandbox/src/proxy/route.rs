//! From a host's name to an open connection: ask, check the address, connect.

use std::{io, net::SocketAddr, time::Duration};

use tokio::{net::TcpStream, time::timeout};

use super::{CONNECT_TIMEOUT, HostVerdict, Proxy, Target, hop::Hop, may_resolve_to};
use crate::{Monitor, Refusal};

/// Behind a proxy, outside names often cannot be resolved at all.
const LOOKUP_TIMEOUT_BEHIND_PROXY: Duration = Duration::from_secs(2);
/// How long each of a host's addresses but the last is tried.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) enum Failure {
    Refused(String),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Proxy {
    /// Connects for a client that knows of no proxy, and so would not use the person's either.
    pub async fn connect_directly(&self, target: &Target, monitor: &Monitor) -> io::Result<TcpStream> {
        match self.route(target, None, monitor).await {
            Ok(hop) => Ok(hop.stream),
            Err(Failure::Refused(why)) => Err(io::Error::new(io::ErrorKind::PermissionDenied, why)),
            Err(Failure::Unreachable(error)) => Err(error),
        }
    }

    /// Connects for a client of the proxy. A server on the sandbox's own loopback comes before any of the machine's.
    pub(super) async fn route_request(
        &self,
        target: &Target,
        is_tunnel: bool,
        monitor: &Monitor,
    ) -> Result<Hop, Failure> {
        if let Some(dial) = self.dial_inside.as_ref().filter(|_| target.is_loopback())
            && let Ok(server) = dial(target.port).await
        {
            return Ok(Hop::direct(server));
        }
        self.route(target, self.upstream.proxy_for(target, !is_tunnel), monitor).await
    }

    /// Nothing leaves before the verdict, not even the name in a DNS query. `upstream` is the person's own proxy.
    async fn route(&self, target: &Target, upstream: Option<&str>, monitor: &Monitor) -> Result<Hop, Failure> {
        let hop = match monitor.decide(target).await {
            HostVerdict::Refuse(why) => Err(Failure::Refused(why)),
            HostVerdict::Allow => connect(target, upstream, self.mirrors.contains(target)).await,
            HostVerdict::AllowNamed => connect(target, upstream, true).await,
            HostVerdict::Redirect(address) => Ok(Hop::direct(first_to_answer(&[address]).await?)),
        };
        if let Err(Failure::Refused(why)) = &hop {
            monitor.note(Refusal::Connection { target: target.to_string(), why: why.clone() });
        }
        hop
    }
}

async fn connect(target: &Target, upstream: Option<&str>, is_named: bool) -> Result<Hop, Failure> {
    let connect = async {
        let addresses = permitted_addresses(target, is_named);
        let Some(upstream) = upstream else {
            return Ok(Hop::direct(first_to_answer(&addresses.await?).await?));
        };
        if let Ok(Err(refused @ Failure::Refused(_))) = timeout(LOOKUP_TIMEOUT_BEHIND_PROXY, addresses).await {
            return Err(refused);
        }
        Ok(Hop::to_proxy(upstream).await?)
    };
    timeout(CONNECT_TIMEOUT, connect).await.map_err(io::Error::from)?
}

async fn permitted_addresses(target: &Target, is_named: bool) -> Result<Vec<SocketAddr>, Failure> {
    let addresses: Vec<_> = tokio::net::lookup_host((target.host.as_str(), target.port)).await?.collect();
    match addresses.iter().find(|address| !may_resolve_to(&target.host, address.ip(), is_named)) {
        None => Ok(addresses),
        Some(address) => Err(Failure::Refused(format!(
            "{} is a private address. The person can allow it with a host rule.",
            address.ip()
        ))),
    }
}

/// Connects to the very addresses that were checked; a second lookup could give others.
async fn first_to_answer(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let (last, others) = addresses.split_last().ok_or(io::ErrorKind::HostUnreachable)?;
    let stream = 'connected: {
        for address in others {
            if let Ok(Ok(stream)) = timeout(ADDRESS_TIMEOUT, TcpStream::connect(address)).await {
                break 'connected stream;
            }
        }
        TcpStream::connect(last).await?
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}
