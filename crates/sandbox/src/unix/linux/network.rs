//! Ports inside a sandbox's own network.

use std::{
    fs::File,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, OwnedFd},
    sync::Weak,
};

use rustix::fs::{Mode, OFlags};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::{
    proxy::accept_each,
    system::{Control, receive, socket_pair, wire},
};

const LISTEN: &str = "0A";

/// `process` is the `/proc` folder of a process in that network.
pub(super) fn listening(process: &OwnedFd) -> impl Iterator<Item = u16> {
    let read = move |table| {
        let table = rustix::fs::openat(process, table, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
        io::read_to_string(File::from(table)).ok()
    };
    let port = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTEN, ..] => u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok(),
        _ => None,
    };
    let tables = ["net/tcp", "net/tcp6"].into_iter().filter_map(read);
    tables.flat_map(move |table| table.lines().filter_map(port).collect::<Vec<_>>())
}

pub(super) async fn forward(control: Weak<Control>, port: u16) -> io::Result<(SocketAddr, impl Future<Output = ()>)> {
    let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Ok(listener) => listener,
        Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
    };
    let address = listener.local_addr()?;
    let serve = move |mut visitor: TcpStream| {
        let control = control.clone();
        async move { tokio::io::copy_bidirectional(&mut visitor, &mut dial(control, port).await?).await.map(drop) }
    };
    Ok((address, accept_each(listener, serve)))
}

/// A socket belongs to the network in which it was made, whoever connects it.
async fn dial(control: Weak<Control>, port: u16) -> io::Result<TcpStream> {
    let (ours, theirs) = socket_pair()?;
    control.upgrade().ok_or(io::ErrorKind::NotConnected)?.send(wire::DIAL, &[theirs.as_fd()]).await?;
    drop(theirs);
    let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    for (socket, address) in receive(&ours).await?.1.into_iter().zip(loopback) {
        rustix::io::ioctl_fionbio(&socket, true)?;
        if let Ok(server) = TcpSocket::from_std_stream(socket.into()).connect((address, port).into()).await {
            server.set_nodelay(true)?;
            return Ok(server);
        }
    }
    Err(io::ErrorKind::ConnectionRefused.into())
}
