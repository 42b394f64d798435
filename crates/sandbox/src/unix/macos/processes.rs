//! How macOS tells who descends from whom.

use std::{
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    ptr::null_mut,
    time::Duration,
};

use rustix::{
    event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue},
    process::Pid,
};

const MOST_PROCESSES: usize = 4096;

/// Descendants whose parents have ended. They go to launchd, and are known only by their group.
pub struct Strays(OwnedFd);

impl Strays {
    pub fn new() -> io::Result<Self> {
        Ok(Self(kqueue()?))
    }

    /// The group's living members. When one of them ends, [`Self::ended`] can be read.
    #[allow(unsafe_code)]
    pub fn watch(&self, group: Option<Pid>) -> Vec<Pid> {
        let submit = |changes: &[Event], mut events: Vec<Event>| {
            // SAFETY: the events name processes, and no descriptor that could be closed meanwhile.
            unsafe { kevent(&self.0, changes, events.spare_capacity_mut(), Some(Duration::ZERO)) }.is_ok()
        };
        submit(&[], Vec::with_capacity(MOST_PROCESSES));
        let mut members = group.map(|group| list(libc::proc_listpgrppids, group)).unwrap_or_default();
        members.retain(|pid| {
            let exit = EventFilter::Proc { pid: *pid, flags: ProcessEvents::EXIT };
            submit(&[Event::new(exit, EventFlags::ADD | EventFlags::ONESHOT, null_mut())], Vec::new())
        });
        members
    }

    pub fn ended(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }
}

pub fn children(parent: Pid) -> Vec<Pid> {
    list(libc::proc_listchildpids, parent)
}

#[allow(unsafe_code)]
fn list(ask: unsafe extern "C" fn(libc::pid_t, *mut libc::c_void, libc::c_int) -> libc::c_int, of: Pid) -> Vec<Pid> {
    let mut found: Vec<libc::pid_t> = vec![0; MOST_PROCESSES];
    // SAFETY: it writes no more than the number of bytes given.
    unsafe { ask(of.as_raw_nonzero().get(), found.as_mut_ptr().cast(), size_of_val(&found[..]) as libc::c_int) };
    found.into_iter().map_while(Pid::from_raw).collect()
}

/// Kills what has left its process group, as a daemon does. It still has the sandbox's folder `temp` in its variables,
/// which no other process has.
pub async fn kill_daemons(temp: &std::path::Path) {
    let mut ps = tokio::process::Command::new("/bin/ps");
    ps.args(["-x", "-E", "-ww", "-o", "pid=,command="]);
    let Ok(listed) = crate::system::helper::isolate(&mut ps).output().await else { return };
    let mark = format!("TMPDIR={}", temp.display());
    for line in String::from_utf8_lossy(&listed.stdout).lines() {
        let mut words = line.split_whitespace();
        let process = words.next().and_then(|id| Pid::from_raw(id.parse().ok()?));
        if let Some(process) = process.filter(|_| words.any(|word| word == mark)) {
            _ = rustix::process::kill_process(process, rustix::process::Signal::KILL);
        }
    }
}
