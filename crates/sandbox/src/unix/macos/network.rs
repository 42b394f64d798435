//! Commands share the machine's own loopback, so there is nothing to carry, and `lsof` tells who listens.

use std::{
    collections::BTreeSet,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use futures_util::FutureExt;
use rustix::process::Pid;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::denials;
use crate::{
    LocalServer, Policy, Seatbelt,
    proxy::Proxy,
    system::{Started, confined::Clients, helper, id_of, ports_below},
};

pub struct Network {
    supervisor: Option<Pid>,
    proxy: Arc<Proxy>,
    denials: AbortOnDropHandle<io::Result<()>>,
}

impl Network {
    pub(in crate::system) fn new(
        started: &mut Started,
        proxy: Proxy,
        policy: &Policy,
        clients: Arc<Clients>,
    ) -> io::Result<Self> {
        let listener = started.listeners.first().ok_or(io::ErrorKind::NotConnected)?;
        let port = SocketAddr::try_from(rustix::net::getsockname(listener)?)?.port();
        let denials = AbortOnDropHandle::new(tokio::spawn(denials::follow(port, policy.clone(), clients)));
        let supervisor = id_of(&started.child);
        let dial = move |port| dial_own(supervisor, port).boxed();
        Ok(Self { supervisor, proxy: Arc::new(Proxy { dial_inside: Some(Box::new(dial)), ..proxy }), denials })
    }

    pub fn proxy(&self) -> Arc<Proxy> {
        self.proxy.clone()
    }

    pub async fn ports(&self) -> Vec<u16> {
        ports_below(self.supervisor).await
    }

    pub async fn forward(&self, port: u16) -> io::Result<SocketAddr> {
        Ok((Ipv4Addr::LOCALHOST, port).into())
    }

    pub async fn before_command(&self) {}

    pub async fn update_forwards(&self) {}

    pub async fn close(&self) {
        self.denials.abort();
    }
}

/// Connects to a server of the sandbox's own, which needs no question.
async fn dial_own(supervisor: Option<Pid>, port: u16) -> io::Result<TcpStream> {
    if !ports_below(supervisor).await.contains(&port) {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    TcpStream::connect(("localhost", port)).await
}

/// The ports on which any program of any user listens.
pub(super) async fn machines_ports() -> io::Result<BTreeSet<u16>> {
    let mut netstat = tokio::process::Command::new("/usr/sbin/netstat");
    let listed = helper::isolate(netstat.args(["-an", "-p", "tcp"])).output().await?;
    if !listed.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&listed.stderr).trim()));
    }
    Ok(Seatbelt::listening_ports(&String::from_utf8_lossy(&listed.stdout)))
}

pub async fn local_server(port: u16) -> Option<LocalServer> {
    if let Some(program) = listed('c', &[&format!("-iTCP:{port}")]).await.into_iter().next() {
        return Some(LocalServer { program: Some(program) });
    }
    // Another user's program is not listed, but its port cannot be taken.
    let taken = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    taken.is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse).then_some(LocalServer { program: None })
}

/// The ports on which any of these processes listens.
pub async fn ports_of(processes: Vec<Pid>) -> Vec<u16> {
    let ids: Vec<_> = processes.iter().map(|process| process.as_raw_nonzero().to_string()).collect();
    let addresses = listed('n', &["-iTCP", "-p", &ids.join(",")]).await;
    addresses.iter().filter_map(|address| address.rsplit_once(':')?.1.parse().ok()).collect()
}

/// One field of each listening socket that `selection` matches.
async fn listed(field: char, selection: &[&str]) -> Vec<String> {
    let mut lsof = tokio::process::Command::new("/usr/sbin/lsof");
    lsof.args(["-nP", "-a", "-sTCP:LISTEN", &format!("-F{field}")]).args(selection);
    let Ok(listed) = helper::isolate(&mut lsof).output().await else { return Vec::new() };
    String::from_utf8_lossy(&listed.stdout).lines().filter_map(|line| Some(line.strip_prefix(field)?.into())).collect()
}
