//! A process's descendants: waiting for them without polling, and ending them.

use std::{
    collections::HashSet,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    sync::atomic::{AtomicI32, Ordering},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec},
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group},
};

use crate::system::os::{self, Strays};

/// Between TERM and KILL.
const GRACE: Duration = Duration::from_secs(1);
/// Between rounds of KILL, for a process that was born during one.
const ROUND: Duration = Duration::from_millis(50);
const KILL_TIMEOUT: Duration = Duration::from_secs(3);

/// Where the signal handler writes.
static WAKE_FD: AtomicI32 = AtomicI32::new(-1);

pub(super) struct ProcessTree {
    wake_reader: OwnedFd,
    _wake_writer: OwnedFd,
    strays: Strays,
    /// The shell's process group. The supervisor has none.
    group: Option<Pid>,
}

impl ProcessTree {
    /// Makes this process answer for all below it. Polite signals no longer end it: only its
    /// socket's closing does, so that it always gets to clean up.
    #[allow(unsafe_code)]
    pub fn adopt() -> io::Result<Self> {
        extern "C" fn wake(_: libc::c_int) {
            // SAFETY: `write` may be called in a handler, and reads the one byte given.
            unsafe { libc::write(WAKE_FD.load(Ordering::Relaxed), [0u8].as_ptr().cast(), 1) };
        }
        WAKE_FD.store(-1, Ordering::Relaxed);
        let (wake_reader, wake_writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&wake_reader, true)?;
        rustix::io::ioctl_fionbio(&wake_writer, true)?;
        WAKE_FD.store(wake_writer.as_raw_fd(), Ordering::Relaxed);
        // Handled and not ignored, because a command would inherit the ignoring.
        for signal in [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // SAFETY: the handler does nothing but that write.
            unsafe { libc::signal(signal, wake as extern "C" fn(libc::c_int) as libc::sighandler_t) };
        }
        Ok(Self {
            wake_reader: wake_reader.into(),
            _wake_writer: wake_writer.into(),
            strays: Strays::new()?,
            group: None,
        })
    }

    pub fn set_group(&mut self, shell: Pid) {
        self.group = Some(shell);
    }

    /// Sleeps until a descendant may have ended. Tells whether `socket` can be read.
    pub fn wait(&self, socket: Option<BorrowedFd>, limit: Option<Duration>) -> bool {
        let sources = socket.into_iter().chain([self.wake_reader.as_fd()]).chain(self.strays.ended());
        let mut sources: Vec<_> = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        _ = rustix::event::poll(&mut sources, limit.and_then(|limit| Timespec::try_from(limit).ok()).as_ref());
        _ = rustix::io::read(&self.wake_reader, &mut [0; 256]);
        socket.is_some() && !sources[0].revents().is_empty()
    }

    /// Reports each child that has ended, with its code. Tells whether any descendant is left.
    pub fn reap(&mut self, mut ended: impl FnMut(Pid, i32)) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                // A stopped keeper could not be told to end its command.
                Ok(Some((child, status))) if status.stopped() => {
                    if self.group.is_none() {
                        _ = kill_process(child, Signal::CONT);
                    }
                }
                Ok(Some((child, status))) => {
                    ended(
                        child,
                        status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1),
                    );
                }
                Ok(None) => return true,
                Err(Errno::INTR) => {}
                Err(_) => return !self.strays.watch(self.group).is_empty(),
            }
        }
    }

    /// TERM to every descendant, and KILL to those who stay.
    pub fn end(&mut self, mut ended: impl FnMut(Pid, i32)) {
        if !self.reap(&mut ended) {
            return;
        }
        self.signal_all(&[Signal::TERM, Signal::CONT]);
        let deadline = Instant::now() + GRACE;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if !self.reap(&mut ended) {
                return;
            }
            self.wait(None, Some(left));
        }
        // One that is stuck in the kernel, or has become root, must not hold up the rest for ever.
        let deadline = Instant::now() + KILL_TIMEOUT;
        while self.reap(&mut ended) && Instant::now() < deadline {
            self.signal_all(&[Signal::KILL]);
            self.wait(None, Some(ROUND));
        }
    }

    /// Kills what a killed keeper has left behind.
    pub fn kill_all_but(&self, spared: &HashSet<Pid>) {
        let orphans = os::children(getpid()).into_iter().filter(|child| !spared.contains(child));
        for process in with_descendants(orphans.collect()) {
            _ = kill_process(process, Signal::KILL);
        }
    }

    fn signal_all(&self, signals: &[Signal]) {
        let mut eldest = os::children(getpid());
        eldest.extend(self.strays.watch(self.group));
        let members = with_descendants(eldest);
        // The group is signalled at one stroke, so none of it forks in between.
        let in_group =
            |member: &Pid| self.group.is_some() && rustix::process::getpgid(Some(*member)).ok() == self.group;
        let (grouped, others): (Vec<_>, Vec<_>) = members.into_iter().partition(in_group);
        for signal in signals {
            if let Some(group) = self.group.filter(|_| !grouped.is_empty()) {
                _ = kill_process_group(group, *signal);
            }
            for member in &others {
                _ = kill_process(*member, *signal);
            }
        }
    }
}

pub fn with_descendants(mut processes: Vec<Pid>) -> Vec<Pid> {
    let mut next = 0;
    while let Some(parent) = processes.get(next) {
        processes.extend(os::children(*parent));
        next += 1;
    }
    processes
}
