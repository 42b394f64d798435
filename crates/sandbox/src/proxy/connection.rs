//! One connection through the proxy: ask, check the address, connect, relay.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::timeout,
};

use super::{
    HostVerdict, may_resolve_to,
    request::{Request, Target, read_head},
    upstream::{Hop, Upstream},
};
#[cfg(unix)]
use crate::git::broker;
use crate::{Monitor, Refusal};

const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";
const CONNECTING: Duration = Duration::from_secs(30);
/// Behind a proxy, outside names often cannot be resolved at all.
const RESOLVING_BEHIND_PROXY: Duration = Duration::from_secs(2);
/// For an address that is not the host's last.
const EACH_ADDRESS: Duration = Duration::from_secs(4);

type Stream = BufReader<TcpStream>;

pub(crate) struct Proxy {
    pub upstream: Upstream,
    /// The registries in the person's own settings, which count as named.
    pub mirrors: Vec<Target>,
    /// Where the sandbox has a loopback of its own: connects to a port of that.
    pub dial_inside: Option<Dial>,
    #[cfg(unix)]
    pub broker: Option<broker::Broker>,
}

type Dial = Box<dyn Fn(u16) -> BoxFuture<'static, io::Result<TcpStream>> + Send + Sync>;

enum Failure {
    Refused(String),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

struct Route {
    server: Stream,
    /// Set when `server` is a further HTTP proxy that awaits the request itself.
    for_proxy: Option<String>,
}

impl Route {
    fn direct(server: TcpStream) -> Self {
        Self { server: BufReader::new(server), for_proxy: None }
    }
}

/// The person's own proxy, and whether the request for it is one for an `http://` address.
struct Via<'a> {
    proxy: &'a str,
    plain: bool,
}

impl Proxy {
    /// Serves a client that speaks to a proxy.
    pub async fn serve(self: Arc<Self>, client: TcpStream, monitor: Arc<Monitor>) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let head = timeout(CONNECTING, read_head(&mut client)).await??;
        let Some(Request { target, plain }) = Request::parse(&head) else {
            return answer(client, "400 Bad Request", "Tiller's proxy takes CONNECT and http:// requests.").await;
        };
        #[cfg(unix)]
        if let Some(broker) = self.broker.as_ref().filter(|_| target.host == broker::HOST) {
            if plain.is_some() {
                return broker.serve_http(head, client).await;
            }
            client.write_all(ESTABLISHED).await?;
            return broker.serve_shim(client, &monitor).await;
        }
        let route = tokio::select! {
            route = self.route_request(&target, plain.is_some(), &monitor) => route,
            () = hung_up(&mut client) => return Ok(()),
        };
        let Route { mut server, for_proxy } = match route {
            Ok(route) => route,
            Err(Failure::Refused(why)) => {
                let status = format!("403 Tiller refused {target}");
                return answer(client, &status, &format!("Tiller refused the connection to {target}: {why}")).await;
            }
            Err(Failure::Unreachable(error)) => {
                return answer(client, "502 Bad Gateway", &format!("Tiller could not reach {target}: {error}")).await;
            }
        };
        let Some(plain) = plain else {
            client.write_all(ESTABLISHED).await?;
            return tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop);
        };
        let ((from_client, mut to_client), (mut from_server, mut to_server)) =
            (tokio::io::split(&mut client), tokio::io::split(server));
        let ask = async {
            let mut from_client = BufReader::new(from_client);
            // A server may answer before it has read all; its answer still counts.
            _ = plain.pass_on(&mut from_client, &mut to_server, for_proxy.as_deref()).await;
            tokio::io::copy_buf(&mut from_client, &mut tokio::io::sink()).await
        };
        tokio::select! {
            asked = ask => return asked.map(drop),
            // Such a server resets the connection after its answer, which is no failure.
            _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
        }
        close(client).await
    }

    /// For a client that knows of no proxy, and so would not use the person's either.
    pub async fn connect_directly(&self, target: &Target, monitor: &Monitor) -> io::Result<TcpStream> {
        match self.route(target, None, monitor).await {
            Ok(route) => Ok(route.server.into_inner()),
            Err(Failure::Refused(why)) => Err(io::Error::new(io::ErrorKind::PermissionDenied, why)),
            Err(Failure::Unreachable(error)) => Err(error),
        }
    }

    async fn route_request(&self, target: &Target, plain: bool, monitor: &Monitor) -> Result<Route, Failure> {
        if let Some(dial) = self.dial_inside.as_ref().filter(|_| target.is_loopback())
            && let Ok(server) = dial(target.port).await
        {
            return Ok(Route::direct(server));
        }
        let via = self.upstream.proxy_for(target, plain).map(|proxy| Via { proxy, plain });
        self.route(target, via, monitor).await
    }

    /// Nothing leaves before the verdict, not even the name in a DNS query.
    async fn route(&self, target: &Target, via: Option<Via<'_>>, monitor: &Monitor) -> Result<Route, Failure> {
        let route = match monitor.decide(target).await {
            HostVerdict::Refuse(why) => Err(Failure::Refused(why)),
            HostVerdict::Allow => connect(target, via, self.mirrors.contains(target)).await,
            HostVerdict::AllowNamed => connect(target, via, true).await,
            HostVerdict::Redirect(address) => Ok(Route::direct(first_to_answer(&[address]).await?)),
        };
        if let Err(Failure::Refused(why)) = &route {
            monitor.note(Refusal::Connection { target: target.to_string(), why: why.clone() });
        }
        route
    }
}

async fn connect(target: &Target, via: Option<Via<'_>>, named: bool) -> Result<Route, Failure> {
    let connect = async {
        let addresses = permitted_addresses(target, named);
        let Some(Via { proxy, plain }) = via else {
            return Ok(Route::direct(first_to_answer(&addresses.await?).await?));
        };
        if let Ok(Err(refused @ Failure::Refused(_))) = timeout(RESOLVING_BEHIND_PROXY, addresses).await {
            return Err(refused);
        }
        let hop = Hop::open(proxy).await?;
        Ok(if plain && hop.speaks_http {
            Route { for_proxy: Some(hop.authorization()), server: hop.stream }
        } else {
            Route { server: hop.tunnel(target).await?, for_proxy: None }
        })
    };
    timeout(CONNECTING, connect).await.map_err(io::Error::from)?
}

async fn permitted_addresses(target: &Target, named: bool) -> Result<Vec<SocketAddr>, Failure> {
    let addresses: Vec<_> = tokio::net::lookup_host((target.host.as_str(), target.port)).await?.collect();
    match addresses.iter().find(|address| !may_resolve_to(&target.host, address.ip(), named)) {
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
            if let Ok(Ok(stream)) = timeout(EACH_ADDRESS, TcpStream::connect(address)).await {
                break 'connected stream;
            }
        }
        TcpStream::connect(last).await?
    };
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Behind a body that is not read yet, a hang-up cannot be seen.
async fn hung_up(client: &mut Stream) {
    if client.fill_buf().await.is_ok_and(|waiting| !waiting.is_empty()) {
        std::future::pending().await
    }
}

async fn answer(mut client: Stream, status: &str, text: &str) -> io::Result<()> {
    let length = text.len() + 1;
    let headers = format!("Content-Type: text/plain; charset=utf-8\r\nContent-Length: {length}\r\nConnection: close");
    client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").as_bytes()).await?;
    close(client).await
}

/// Closing with input unread would reset the connection, and the answer with it.
async fn close(mut client: Stream) -> io::Result<()> {
    client.shutdown().await?;
    timeout(CONNECTING, tokio::io::copy_buf(&mut client, &mut tokio::io::sink())).await?.map(drop)
}
