//! The descriptor on which a filter's notifications arrive.

use std::os::fd::{AsRawFd, OwnedFd};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{Errno, retry_on_intr},
};

use super::super::seccomp::ALIASES;

/// Has the kernel switch between a caller and its listener on one core, which is several times faster. Since 6.6.
const SYNC_WAKE_UP: libc::c_ulong = 1;

pub(super) struct Listener(OwnedFd);

/// The answer to a call that is not to fail.
pub(super) enum Reply {
    /// The kernel makes the call.
    Continue,
    /// Tiller has made it, and it returns 0.
    Done,
}

/// A system call that waits for its answer.
#[derive(Clone, Copy)]
pub(super) struct Notification {
    id: u64,
    /// The calling thread's id, as Tiller's own namespace numbers it.
    pub thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

#[allow(unsafe_code)]
impl Listener {
    pub fn new(descriptor: OwnedFd) -> Self {
        // SAFETY: this request takes a number, and touches no memory.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// Waits for the next call. `None` once no thread is left that could make one.
    pub fn receive(&self) -> Option<Notification> {
        loop {
            let mut listener = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut listener, None)).ok()?;
            if listener[0].revents().contains(PollFlags::HUP) {
                return None;
            }
            // SAFETY: the structure holds only numbers, and the kernel wants it zeroed.
            let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the request fills in that structure. It fails if the caller was interrupted meanwhile.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw) } == 0 {
                let number = ALIASES.iter().fold(raw.data.nr.into(), |number: libc::c_long, alias| number & !alias);
                return Some(Notification { id: raw.id, thread: raw.pid, number, arguments: raw.data.args });
            }
        }
    }

    pub fn reply(&self, notification: &Notification, outcome: Result<Reply, Errno>) {
        let (error, flags) = match outcome {
            Ok(Reply::Continue) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::Done) => (0, 0),
            Err(error) => (-error.raw_os_error(), 0),
        };
        let mut reply = libc::seccomp_notif_resp { id: notification.id, val: 0, error, flags };
        // SAFETY: the request reads that structure. It fails only if the caller is gone.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
    }

    pub fn is_waiting(&self, notification: &Notification) -> bool {
        // SAFETY: the request reads the one number.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &notification.id) == 0 }
    }
}
