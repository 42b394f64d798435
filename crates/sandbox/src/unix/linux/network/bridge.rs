//! Carries a command's TCP connection out of the sandbox, whatever its protocol, and with no proxy setting.
//!
//! The command's socket never leaves the sandbox's network. Tiller connects outside, has that socket connect to a
//! listener of its own inside, and copies between the two.

use std::{
    collections::BTreeMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::BorrowedFd,
    sync::Arc,
    time::Duration,
};

use rustix::{io::Errno, net::Shutdown};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use super::{super::servers, Network, PROXY_PORT, relay_each};
use crate::{Monitor, proxy::Target};

/// More are refused, so that a command cannot use up Tiller's descriptors.
const MOST_CONNECTIONS: usize = 1024;
/// A connection on loopback is there at once, unless its socket was closed meanwhile.
const ACCEPTING: Duration = Duration::from_secs(2);

/// Where no interceptor is to be had, Tiller listens inside on each port of the machine's, and asks as a client comes.
pub(super) type StandIns = BTreeMap<u16, AbortOnDropHandle<()>>;

/// Listens inside for a single connection.
struct BriefListener(TcpListener);

impl BriefListener {
    async fn accept_from(&self, port: u16) -> io::Result<TcpStream> {
        loop {
            let (client, peer) = self.0.accept().await?;
            if peer.port() == port {
                return Ok(client);
            }
        }
    }
}

impl Drop for BriefListener {
    fn drop(&mut self) {
        // Closing is not enough while the supervisor, or a child between fork and exec, still has a copy of the socket.
        // The next connection would take it for a command's server, and be reset.
        _ = rustix::net::shutdown(&self.0, Shutdown::Read);
    }
}

impl Network {
    /// Does what `connect` would on a command's TCP socket, were there no sandbox and if the monitor allows it.
    /// `None` if the address is the sandbox's own, and the socket can simply connect.
    pub(in crate::system) async fn bridge(
        self: &Arc<Self>,
        socket: BorrowedFd<'_>,
        address: SocketAddr,
        monitor: &Arc<Monitor>,
    ) -> Option<Result<(), Errno>> {
        let wanted = SocketAddr::new(meaning(address.ip()), address.port());
        if wanted.ip().is_loopback() && wanted.port() == PROXY_PORT {
            self.note_client(socket, address, monitor);
            return None;
        }
        let target = self.target(wanted).await?;
        let connect = async {
            if self.running_tasks().len() >= MOST_CONNECTIONS {
                return Err(Errno::NOBUFS.into());
            }
            let server = self.proxy.connect_directly(&target, monitor).await?;
            self.hand_over(socket, address, server).await
        };
        Some(connect.await.unwrap_or_else(|error| Err(errno_of(&error))))
    }

    /// What lies behind an address, if that is outside.
    async fn target(self: &Arc<Self>, wanted: SocketAddr) -> Option<Target> {
        let port = wanted.port();
        if let Some(host) = self.names.name_of(wanted.ip()) {
            return Some(Target { host, port });
        }
        if wanted.ip().is_loopback() {
            if self.ports().await.contains(&port) {
                return None;
            }
            // Without this, Tiller's listener for a server that has just stopped would pass for one of the person's.
            self.update_forwards().await;
            servers::on_loopback().iter().find(|server| server.accepts(wanted))?;
        }
        Some(Target { host: wanted.ip().to_string(), port })
    }

    /// Lets the proxy know whose connection is about to come.
    fn note_client(&self, socket: BorrowedFd, proxy: SocketAddr, monitor: &Arc<Monitor>) {
        // Binding fails for a socket that has its port already.
        _ = rustix::net::bind(socket, &SocketAddr::new(proxy.ip(), 0));
        if let Ok(port) = local_port(socket) {
            self.clients.expect(port, monitor.clone());
        }
    }

    /// Gives what the caller's `connect` is to return, which for a socket that does not block is `EINPROGRESS`.
    async fn hand_over(
        &self,
        socket: BorrowedFd<'_>,
        address: SocketAddr,
        mut server: TcpStream,
    ) -> io::Result<Result<(), Errno>> {
        let _alone = self.handing_over.lock().await;
        let listener = BriefListener(self.listen_in_place_of(address).await?);
        let mut inside = listener.0.local_addr()?;
        if let (IpAddr::V4(plain), true) = (inside.ip(), address.is_ipv6()) {
            inside.set_ip(plain.to_ipv6_mapped().into());
        }
        let outcome = rustix::net::connect(socket, &inside);
        if matches!(outcome, Ok(()) | Err(Errno::INPROGRESS)) {
            let mut client = tokio::time::timeout(ACCEPTING, listener.accept_from(local_port(socket)?)).await??;
            client.set_nodelay(true)?;
            self.spawn(async move { _ = tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
        Ok(outcome)
    }

    /// At the very address if it can be had, since a client may connect again to what `getpeername` gives.
    async fn listen_in_place_of(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let own = match meaning(address.ip()) {
            own if own.is_loopback() => own,
            IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        };
        match self.socket_factory.listen((own, address.port()).into()).await {
            Ok(listener) => Ok(listener),
            Err(_) => self.socket_factory.listen((own, 0).into()).await,
        }
    }

    pub(super) async fn renew_stand_ins(&self) {
        let forwarded = self.forwards.lock().await.host_ports();
        let mut wanted = servers::on_loopback();
        wanted.retain(|server| !forwarded.contains(&server.address.port()));
        self.stand_ins.lock().retain(|port, _| wanted.iter().any(|server| server.address.port() == *port));

        for server in wanted {
            let port = server.address.port();
            let Ok(listener) = self.socket_factory.listen((Ipv4Addr::LOCALHOST, port).into()).await else { continue };
            let target = Target { host: meaning(server.address.ip()).to_string(), port };
            let proxy = self.proxy.clone();
            let clients = self.clients.clone();
            let connect = move || {
                let proxy = proxy.clone();
                let target = target.clone();
                let monitor = clients.latest();
                async move { proxy.connect_directly(&target, &monitor).await }
            };
            self.stand_ins.lock().insert(port, AbortOnDropHandle::new(tokio::spawn(relay_each(listener, connect))));
        }
    }
}

/// The address that the kernel connects to when it is given this one.
fn meaning(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        other => other,
    }
}

fn local_port(socket: BorrowedFd) -> io::Result<u16> {
    Ok(SocketAddr::try_from(rustix::net::getsockname(socket)?)?.port())
}

fn errno_of(error: &io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(match error.kind() {
        io::ErrorKind::PermissionDenied => Errno::ACCESS,
        io::ErrorKind::TimedOut => Errno::TIMEDOUT,
        _ => Errno::HOSTUNREACH,
    })
}
