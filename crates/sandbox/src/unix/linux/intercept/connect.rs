//! Makes a command's `connect` for it.
//!
//! The call is never let through, since another thread could change its address or its descriptor after Tiller has
//! looked. Tiller takes a copy of both, judges those, and connects the copy, which is the same socket.

use std::{
    fs,
    net::SocketAddr,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    sync::Arc,
};

use rustix::{
    fs::{AtFlags, CWD, FileType, Mode, OFlags, StatVfsMountFlags, StatxFlags},
    io::Errno,
    net::{AddressFamily, SocketAddrAny, SocketAddrUnix, SocketType, sockopt},
    process::{Pid, PidfdFlags, PidfdGetfdFlags},
};

use super::{
    super::{
        mount_table::MountTable,
        sock_diag::{SockDiag, SocketFile},
    },
    Interceptor,
    decode::read_memory,
    listener::Notification,
};
use crate::{Monitor, Refusal};

/// The C library tries these before it reads its own files, so that nobody misses them.
const NAME_SERVICES: &[&str] = &["avahi-daemon", "nscd", "resolve", "sss", "userdb"];

impl Interceptor {
    pub(super) fn connect(&self, call: &Notification, monitor: &Arc<Monitor>) -> Result<(), Errno> {
        let [descriptor, pointer, length, ..] = call.arguments;
        let socket = descriptor_of(call.thread, descriptor as libc::c_int)?;
        let mut address = [0; size_of::<libc::sockaddr_storage>()];
        let address = address.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
        read_memory(call.thread, pointer, address)?;
        // Had the caller ended, its number could be another process's by now.
        if !self.listener.is_waiting(call) {
            return Err(Errno::INTR);
        }

        let parsed = parse(address)?;
        if let Some(path) = path_in(&parsed, address) {
            return self.connect_to_path(call, socket.as_fd(), path, monitor);
        }
        if let Ok(wanted) = SocketAddr::try_from(parsed.clone())
            && is_tcp(socket.as_fd(), parsed.address_family())?
            && let Some(outcome) = self.wait(call, self.sandbox.network.bridge(socket.as_fd(), wanted, monitor))?
        {
            return outcome;
        }
        // Every other address ends at the socket's own network namespace.
        rustix::net::connect(&socket, &parsed)
    }

    fn connect_to_path(
        &self,
        call: &Notification,
        socket: BorrowedFd,
        path: &Path,
        monitor: &Monitor,
    ) -> Result<(), Errno> {
        let path = self.resolver.resolve(call.thread, libc::AT_FDCWD, path, true)?;
        let error = match self.resolver.open(&path) {
            // Through the descriptor, so that it is the very file that was judged.
            Ok(file) if self.is_own(&file, call.thread) => {
                let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
                return rustix::net::connect(socket, &address);
            }
            // Programs take this to mean that the file is left over, as it may well be.
            Ok(_) => Errno::CONNREFUSED,
            Err(error) => error,
        };
        if !is_hosts(&path) {
            return Err(error);
        }
        if !path.iter().any(|part| NAME_SERVICES.iter().any(|name| part == *name)) {
            monitor.note(Refusal::Socket(path));
        }
        Err(Errno::ACCESS)
    }

    fn is_own(&self, file: &OwnedFd, thread: u32) -> bool {
        let is_writable =
            rustix::fs::fstatvfs(file).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::RDONLY));
        is_writable && identify(file, &thread.to_string()).is_some_and(|file| self.sandbox.network.has_bound(&file))
    }
}

/// Whether a program outside the sandbox has a socket at this path.
fn is_hosts(path: &Path) -> bool {
    let file = rustix::fs::openat(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let is_bound = |file| SockDiag::of_host().and_then(|host| host.socket_files()).is_ok_and(|all| all.contains(&file));
    file.ok().and_then(|file| identify(&file, "self")).is_some_and(is_bound)
}

/// The device and the inode of a socket's file. `None` for any other file. `process` is a name in `/proc`, of one that
/// sees the file's mount.
fn identify(file: &OwnedFd, process: &str) -> Option<SocketFile> {
    let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::MNT_ID;
    let status = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, wanted).ok()?;
    if FileType::from_raw_mode(status.stx_mode.into()) != FileType::Socket {
        return None;
    }
    // On Btrfs and on overlays, the device that `stat` gives is not the file system's.
    let device = MountTable::of(process).iter().find(|mount| mount.id == status.stx_mnt_id)?.device;
    Some(SocketFile { device, inode: status.stx_ino as u32 })
}

/// A copy of a thread's descriptor.
pub(super) fn descriptor_of(thread: u32, descriptor: libc::c_int) -> Result<OwnedFd, Errno> {
    let status = fs::read(format!("/proc/{thread}/status")).map_err(|_| Errno::SRCH)?;
    let status = String::from_utf8_lossy(&status);
    let process = status.lines().find_map(|line| Pid::from_raw(line.strip_prefix("Tgid:")?.trim().parse().ok()?));
    let process = rustix::process::pidfd_open(process.ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
    rustix::process::pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
}

#[allow(unsafe_code)]
fn parse(address: &[u8]) -> Result<SocketAddrAny, Errno> {
    let family = address.first_chunk().map(|family| libc::sa_family_t::from_ne_bytes(*family));
    let shortest = match family.ok_or(Errno::INVAL)?.into() {
        libc::AF_INET => size_of::<libc::sockaddr_in>(),
        libc::AF_INET6 => size_of::<libc::sockaddr_in6>(),
        _ => 0,
    };
    if address.len() < shortest {
        return Err(Errno::INVAL);
    }
    // SAFETY: the bytes are initialised, hold a family, and are no more than a `sockaddr_storage`.
    Ok(unsafe { SocketAddrAny::read(address.as_ptr().cast(), address.len() as u32) })
}

/// The path in a Unix address, if it has one. An abstract address begins with a NUL.
fn path_in<'a>(parsed: &SocketAddrAny, address: &'a [u8]) -> Option<&'a Path> {
    let name = address.get(size_of::<libc::sa_family_t>()..)?.split(|byte| *byte == 0).next()?;
    (parsed.address_family() == AddressFamily::UNIX && !name.is_empty())
        .then(|| Path::new(std::ffi::OsStr::from_bytes(name)))
}

/// Whether it is a TCP socket of that family, and not connected yet: some programs call `connect` again to find out.
fn is_tcp(socket: BorrowedFd, family: AddressFamily) -> Result<bool, Errno> {
    Ok(sockopt::socket_domain(socket)? == family
        && sockopt::socket_type(socket)? == SocketType::STREAM
        && rustix::net::getpeername(socket).is_err())
}
