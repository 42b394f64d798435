//! Asks the kernel which sockets a network namespace holds: see sock_diag(7).

use std::{
    io,
    net::{IpAddr, SocketAddr},
    os::fd::OwnedFd,
};

use parking_lot::Mutex;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_VFS: u32 = 2;
const UNIX_DIAG_VFS: u16 = 1;
const TCP_LISTEN: u32 = 10;

/// The sizes of `nlmsghdr`, `inet_diag_req_v2`, `unix_diag_req` and `unix_diag_msg`.
const HEADER: usize = 16;
const INET_REQUEST: usize = 56;
const UNIX_REQUEST: usize = 24;
const UNIX_REPLY: usize = 16;
/// The kernel puts no more than this into one datagram.
const LONGEST_DATAGRAM: usize = 32 << 10;

/// Asks the kernel about sockets. It answers for the namespace in which its socket was made, whoever holds it.
pub(super) struct SockDiag(Mutex<OwnedFd>);

pub(super) struct TcpServer {
    pub address: SocketAddr,
    pub user: u32,
    /// The number in `/proc/PID/fd`'s `socket:[…]`.
    pub inode: u32,
}

/// The file that a Unix socket is bound to, as the kernel knows it.
#[derive(PartialEq, Eq)]
pub(super) struct SocketFile {
    /// The major and minor number of its file system.
    pub device: (u32, u32),
    /// The low half of the inode's number.
    pub inode: u32,
}

pub(super) fn socket() -> io::Result<OwnedFd> {
    let protocol = Some(netlink::SOCK_DIAG);
    Ok(rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?)
}

impl SockDiag {
    pub fn new(socket: OwnedFd) -> Self {
        Self(socket.into())
    }

    pub fn of_host() -> io::Result<Self> {
        socket().map(Self::new)
    }

    pub fn tcp_servers(&self) -> io::Result<Vec<TcpServer>> {
        let of_family = |family: libc::c_int| {
            let mut request = [0; INET_REQUEST];
            request[0] = family as u8;
            request[1] = libc::IPPROTO_TCP as u8;
            request[4..8].copy_from_slice(&(1u32 << TCP_LISTEN).to_ne_bytes());
            self.dump(&request, tcp_server)
        };
        let mut servers = of_family(libc::AF_INET)?;
        // A kernel may have no IPv6.
        servers.extend(of_family(libc::AF_INET6).into_iter().flatten());
        Ok(servers)
    }

    pub fn socket_files(&self) -> io::Result<Vec<SocketFile>> {
        let mut request = [0; UNIX_REQUEST];
        request[0] = libc::AF_UNIX as u8;
        request[4..8].copy_from_slice(&u32::MAX.to_ne_bytes());
        request[12..16].copy_from_slice(&UDIAG_SHOW_VFS.to_ne_bytes());
        self.dump(&request, socket_file)
    }

    /// Sends a request, and gives what `parse` makes of each reply.
    fn dump<T>(&self, request: &[u8], parse: fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
        let mut header = [0; HEADER];
        header[..4].copy_from_slice(&((HEADER + request.len()) as u32).to_ne_bytes());
        header[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        header[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
        let socket = self.0.lock();
        rustix::net::send(&*socket, &[&header, request].concat(), SendFlags::empty())?;

        let mut found = Vec::new();
        let mut datagram = vec![0; LONGEST_DATAGRAM];
        loop {
            let (length, _) = rustix::net::recv(&*socket, &mut datagram[..], RecvFlags::DONTWAIT)?;
            let mut rest = &datagram[..length];
            while !rest.is_empty() {
                let (kind, body) = next_message(&mut rest).ok_or(io::ErrorKind::InvalidData)?;
                if kind == SOCK_DIAG_BY_FAMILY {
                    found.extend(parse(body));
                    continue;
                }
                // The last message begins with a status.
                return match bytes(body, 0).map(i32::from_ne_bytes) {
                    Some(error @ ..0) => Err(io::Error::from_raw_os_error(-error)),
                    _ => Ok(found),
                };
            }
        }
    }
}

/// Takes a message off the front of a datagram, and gives its type and body.
fn next_message<'a>(datagram: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let length = u32::from_ne_bytes(bytes(datagram, 0)?) as usize;
    let kind = u16::from_ne_bytes(bytes(datagram, 4)?);
    let body = datagram.get(HEADER..length)?;
    *datagram = datagram.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some((kind, body))
}

/// Reads an `inet_diag_msg`.
fn tcp_server(reply: &[u8]) -> Option<TcpServer> {
    let address = match libc::c_int::from(*reply.first()?) {
        libc::AF_INET => IpAddr::from(bytes::<4>(reply, 8)?),
        _ => IpAddr::from(bytes::<16>(reply, 8)?),
    };
    Some(TcpServer {
        address: SocketAddr::new(address.to_canonical(), u16::from_be_bytes(bytes(reply, 4)?)),
        user: u32::from_ne_bytes(bytes(reply, 64)?),
        inode: u32::from_ne_bytes(bytes(reply, 68)?),
    })
}

/// Reads the attribute that follows a `unix_diag_msg`. The one that was asked for comes first, if there is a file.
fn socket_file(reply: &[u8]) -> Option<SocketFile> {
    const MINOR_BITS: u32 = 20;
    let attribute = reply.get(UNIX_REPLY..)?;
    if u16::from_ne_bytes(bytes(attribute, 2)?) != UNIX_DIAG_VFS {
        return None;
    }
    let device = u32::from_ne_bytes(bytes(attribute, 8)?);
    let device = (device >> MINOR_BITS, device & ((1 << MINOR_BITS) - 1));
    Some(SocketFile { device, inode: u32::from_ne_bytes(bytes(attribute, 4)?) })
}

fn bytes<const N: usize>(message: &[u8], at: usize) -> Option<[u8; N]> {
    message.get(at..)?.first_chunk().copied()
}

impl TcpServer {
    /// Whether a connection to a loopback address would come to it.
    pub fn accepts(&self, wanted: SocketAddr) -> bool {
        let own = self.address.ip();
        let takes_any = own.is_unspecified() && (own.is_ipv6() || wanted.is_ipv4());
        self.address.port() == wanted.port() && (takes_any || own == wanted.ip())
    }

    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().is_loopback() || self.address.ip().is_unspecified()
    }
}
