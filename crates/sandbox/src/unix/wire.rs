//! What Tiller and its supervisor say to each other.
//!
//! The control socket carries one line of [`Setup`], and from then on single bytes with
//! descriptors attached. Each request brings a socket of its own for the rest of its talk.

use std::{
    io::{self, BufRead, IoSlice, IoSliceMut, Read},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::PathBuf,
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{environment::Variables, git::shim::Shims, policy::Fixture};

/// The argument that makes Tiller's binary a supervisor.
pub const SUPERVISE: &str = "--supervise-commands";

/// From the supervisor, before it is ready: the listener for [`Setup::proxy_port`].
pub const LISTENER: u8 = b'l';
/// From the supervisor, once. Inside bubblewrap it attaches two sockets of its network, and its
/// mount namespace.
pub const READY: u8 = b'!';
/// Get ready for a command. Attached: a socket that brings the [`CommandRequest`] and takes its `Exit`, and the pipe
/// for its output; then its input, if it has any; then, for a program that is talked to, its standard output. Closing the
/// socket for writing stops the command. After an exit with no survivors, that socket takes this
/// request in turn, with only the pipe attached.
pub const RUN: u8 = b'r';
/// Attached: a socket that takes unconnected TCP sockets of the sandbox's network, IPv4 then IPv6.
pub const DIAL: u8 = b'd';
/// Let commands outlive Tiller. A keeper is sent Tiller's ends of its command's pipes with it: first the output's.
pub const RELEASE: u8 = b'x';

const MOST_ATTACHED: usize = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub shell: PathBuf,
    pub variables: Variables,
    /// The supervisor is in a sandbox. Each keeper then begins with [`READY`], and attaches the listener for its
    /// commands' calls if it can get one.
    pub confined: bool,
    /// The loopback port inside on which Tiller's proxy is to answer.
    pub proxy_port: Option<u16>,
    /// Settings for package managers. They go into the cache, where a command may have left links,
    /// so they are written from inside.
    pub files: Vec<(PathBuf, String)>,
    pub shims: Option<Shims>,
}

#[derive(Serialize, Deserialize)]
pub struct CommandRequest {
    pub line: String,
    pub cwd: PathBuf,
    pub fixtures: Vec<Fixture>,
    pub has_terminal: bool,
}

pub fn to_line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// Reads a line of JSON. Use it only on a socket on which nothing follows before an answer.
pub fn read_line<T: DeserializeOwned>(socket: impl Read) -> io::Result<T> {
    let mut line = Vec::new();
    io::BufReader::new(socket).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

pub fn send(socket: impl AsFd, kind: u8, attached: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_ATTACHED))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    if !attached.is_empty() {
        rights.push(SendAncillaryMessage::ScmRights(attached));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[kind])], &mut rights, SendFlags::empty())?;
    Ok(())
}

/// Fails with `UnexpectedEof` when the other side is gone.
pub fn receive(socket: impl AsFd) -> io::Result<(u8, Vec<OwnedFd>)> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_ATTACHED))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let mut kind = [0];
    let read = || rustix::net::recvmsg(&socket, &mut [IoSliceMut::new(&mut kind)], &mut rights, flags);
    if rustix::io::retry_on_intr(read)?.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut attached = Vec::new();
    for message in rights.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            attached.extend(descriptors);
        }
    }
    #[cfg(not(target_os = "linux"))]
    for descriptor in &attached {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok((kind[0], attached))
}
