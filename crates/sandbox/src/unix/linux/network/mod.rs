//! A sandbox's own network, which has only a loopback, and the ways between that and the machine's.
//!
//! A socket belongs to the network in which it was made, whoever uses it. So the supervisor lends Tiller sockets, and
//! Tiller listens and connects inside with those.

mod bridge;
mod forward;
mod names;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, OwnedFd},
    sync::{Arc, Weak},
};

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use rustix::net::{AddressFamily, SocketType};
use tiller_protocol::text;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
};

use self::{bridge::StandIns, forward::Forwards, names::Names};
use super::sock_diag::{self, SockDiag, SocketFile};
use crate::{
    Policy,
    proxy::{Proxy, accept_each},
    system::{Control, Started, confined::Clients, receive, socket_pair, wire},
};

/// Above the ports that the kernel hands out, in a network where nothing else listens yet.
pub(super) const PROXY_PORT: u16 = 61_080;
const BACKLOG: u32 = 128;

pub struct Network {
    socket_factory: SocketFactory,
    inside: SockDiag,
    proxy: Arc<Proxy>,
    clients: Arc<Clients>,
    names: Arc<Names>,
    /// The name server's socket, until that starts.
    name_socket: Mutex<Option<OwnedFd>>,
    /// Held while Tiller listens inside for a single connection, which must not be taken for a command's server.
    handing_over: tokio::sync::Mutex<()>,
    stand_ins: Mutex<StandIns>,
    forwards: tokio::sync::Mutex<Forwards>,
    tasks: Mutex<JoinSet<()>>,
}

/// The supervisor's side: the sockets that it hands over as it starts.
pub(super) fn sockets() -> io::Result<[OwnedFd; 2]> {
    Ok([sock_diag::socket()?, rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?])
}

impl Network {
    pub(in crate::system) fn new(
        started: &mut Started,
        proxy: Proxy,
        _: &Policy,
        clients: Arc<Clients>,
    ) -> io::Result<Self> {
        let [inside, name_socket] = <[OwnedFd; 2]>::try_from(std::mem::take(&mut started.attached))
            .map_err(|_| io::Error::other(text!("too-many-open-files")))?;
        let socket_factory = SocketFactory(Arc::downgrade(&started.control));
        let dialler = socket_factory.clone();
        let dial = move |port| dialler.clone().dial(port).boxed();
        Ok(Self {
            socket_factory,
            inside: SockDiag::new(inside),
            proxy: Arc::new(Proxy { dial_inside: Some(Box::new(dial)), ..proxy }),
            clients,
            names: Arc::default(),
            name_socket: Some(name_socket).into(),
            handing_over: Default::default(),
            stand_ins: Mutex::default(),
            forwards: Default::default(),
            tasks: Mutex::default(),
        })
    }

    pub fn proxy(&self) -> Arc<Proxy> {
        self.proxy.clone()
    }

    /// Called when the interceptor is known to make the connections. From then on names resolve inside, and no port
    /// needs a stand-in. Fails if the kernel does not tell whose a socket is.
    pub(super) fn rely_on_interceptor(&self) -> io::Result<()> {
        let mut name_socket = self.name_socket.lock();
        if name_socket.is_some() {
            self.inside.tcp_servers()?;
            self.inside.socket_files()?;
        }
        match name_socket.take().map(|socket| self.names.clone().serve(socket)) {
            Some(Ok(server)) => self.spawn(server),
            Some(Err(error)) => tracing::warn!(%error, "names will not resolve in the sandbox"),
            None => {}
        }
        Ok(())
    }

    pub async fn before_command(&self) {
        let is_intercepted = self.name_socket.lock().is_none();
        if !is_intercepted {
            self.renew_stand_ins().await;
        }
    }

    /// The ports on which commands listen.
    pub async fn ports(&self) -> Vec<u16> {
        let _alone = self.handing_over.lock().await;
        let stand_ins = self.stand_ins.lock();
        let ports = self.inside.tcp_servers().into_iter().flatten().map(|server| server.address.port());
        ports.filter(|port| *port != PROXY_PORT && !stand_ins.contains_key(port)).collect()
    }

    pub async fn dial(&self, port: u16) -> io::Result<TcpStream> {
        self.socket_factory.clone().dial(port).await
    }

    pub(super) fn has_bound(&self, file: &SocketFile) -> bool {
        self.inside.socket_files().is_ok_and(|files| files.contains(file))
    }

    pub async fn close(&self) {
        self.stand_ins.lock().clear();
        self.forwards.lock().await.close_all().await;
        self.tasks.lock().abort_all();
    }

    /// The task ends with the sandbox.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.running_tasks().spawn(task);
    }

    fn running_tasks(&self) -> MutexGuard<'_, JoinSet<()>> {
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks
    }
}

/// Gets sockets of the sandbox's network from its supervisor.
#[derive(Clone)]
struct SocketFactory(Weak<Control>);

impl SocketFactory {
    async fn socket_for(&self, address: IpAddr) -> io::Result<TcpSocket> {
        let (ours, theirs) = socket_pair()?;
        self.0.upgrade().ok_or(io::ErrorKind::NotConnected)?.send(wire::DIAL, &[theirs.as_fd()]).await?;
        drop(theirs);
        let (_, sockets) = receive(&ours).await?;
        let socket = sockets.into_iter().nth(address.is_ipv6().into()).ok_or(io::ErrorKind::AddrNotAvailable)?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    async fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_for(address.ip()).await?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    /// Connects to a server inside.
    async fn dial(self, port: u16) -> io::Result<TcpStream> {
        let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        for address in loopback {
            if let Ok(server) = self.socket_for(address).await?.connect((address, port).into()).await {
                server.set_nodelay(true)?;
                return Ok(server);
            }
        }
        Err(io::ErrorKind::ConnectionRefused.into())
    }
}

/// Joins each client of `listener` to the server that `connect` gives.
fn relay_each<F>(listener: TcpListener, connect: impl Fn() -> F) -> impl Future<Output = ()>
where
    F: Future<Output = io::Result<TcpStream>> + Send + 'static,
{
    accept_each(listener, move |mut client| {
        let server = connect();
        async move { tokio::io::copy_bidirectional(&mut client, &mut server.await?).await.map(drop) }
    })
}
