//! The thread behind an intercepted call, and when it is done with a file. Only Linux has callers.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

#[derive(Clone, Debug)]
pub struct Caller {
    /// The thread's id, as Tiller's own namespace numbers it.
    thread: u32,
    is_released: Arc<AtomicBool>,
}

impl Caller {
    pub(crate) fn new(thread: u32) -> Self {
        Self { thread, is_released: Arc::default() }
    }

    /// The name and the arguments of the caller's program, as it reports them.
    pub fn arguments(&self) -> Vec<String> {
        let line = fs::read(proc(self.thread, "cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
    }

    /// Notes that the call has had its answer.
    pub(crate) fn release(&self) {
        self.is_released.store(true, Ordering::Release);
    }

    /// Whether the call is known to be over. The kernel does not report that, but a released thread neither sleeps
    /// nor exits until then.
    pub fn has_returned(&self) -> bool {
        self.is_released.load(Ordering::Acquire)
            && match status(self.thread) {
                Ok(fields) => fields.starts_with(['S', 'Z', 'X']),
                Err(cause) => cause.kind() == ErrorKind::NotFound,
            }
    }

    /// Whether this call has returned, given that `next` has made a later one.
    pub fn has_returned_before(&self, next: &Self) -> bool {
        self.thread == next.thread || self.has_returned()
    }

    /// The confined process that may still write `file` with no further call: the caller, or one that it left its
    /// descriptor to. A program of the person's that has the file open does not count.
    pub fn writer_of(&self, file: &Path) -> Option<Self> {
        if is_open_for_writing(file) == Some(false) {
            return None;
        }
        let mut candidates = std::iter::once(self.thread).chain(std::iter::once_with(confined_processes).flatten());
        let thread = candidates.find(|process| has_open(*process, file))?;
        Some(Self { thread, is_released: Arc::new(true.into()) })
    }
}

fn proc(process: u32, name: &str) -> PathBuf {
    format!("/proc/{process}/{name}").into()
}

/// The fields of `stat` from the state on. The program's name comes before them, in brackets, and may hold anything.
fn status(process: u32) -> std::io::Result<String> {
    let stat = fs::read(proc(process, "stat"))?;
    Ok(String::from_utf8_lossy(&stat).rsplit(") ").next().unwrap_or_default().into())
}

/// Tiller's descendants that are in a sandbox.
fn confined_processes() -> impl Iterator<Item = u32> {
    let tiller = std::process::id();
    let namespace = |process| fs::read_link(proc(process, "ns/pid")).ok();
    let own = namespace(tiller);
    let parent = |process: &u32| status(*process).ok()?.split(' ').nth(1)?.parse().ok();
    let all =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    all.filter(move |process| namespace(*process).is_some_and(|theirs| Some(theirs) != own))
        .filter(move |process| std::iter::successors(Some(*process), parent).any(|ancestor| ancestor == tiller))
}

fn has_open(process: u32, file: &Path) -> bool {
    let mut descriptors = fs::read_dir(proc(process, "fd")).into_iter().flatten().flatten();
    let is_mapped = |maps: Vec<u8>| {
        maps.split(|byte| *byte == b'\n').any(|line| line.ends_with(file.as_os_str().as_encoded_bytes()))
    };
    descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == file))
        || fs::read(proc(process, "maps")).is_ok_and(is_mapped)
}

/// Whether any process has the file open or mapped for writing. `None` where the system does not tell.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn is_open_for_writing(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags};

    const F_SETSIG: libc::c_int = 10;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    // SAFETY: these commands take a number, and touch no memory.
    let control = |command, number: libc::c_int| match unsafe { libc::fcntl(file.as_raw_fd(), command, number) } {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok(()),
    };
    // The kernel grants a read lease only while there is no writer. One that comes during the lease raises a signal,
    // which by default would be the fatal SIGIO.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        // Closing is not enough while a child that is just starting shares the descriptor.
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(refusal) => (refusal.kind() == ErrorKind::WouldBlock).then_some(true),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_path: &Path) -> Option<bool> {
    None
}
