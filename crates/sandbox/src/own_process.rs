//! What Tiller's own processes, and the programs that they start outside any sandbox, need of the system.

use std::process::Command;

/// Raises the limit on open files, which commands inherit. Each connection that Tiller carries takes two, and a desktop
/// session allows 256 or 1,024 at first.
pub fn allow_more_descriptors() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        /// macOS gives no more.
        const WANTED: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let raised = current.map(|current| current.max(WANTED).min(maximum.unwrap_or(u64::MAX)));
        _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
    }
}

/// Starts the program in a session of its own. There, ssh or gpg fails at once where it would ask for a passphrase on
/// Tiller's terminal, and no signal that is meant for Tiller reaches it.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: `setsid` is a bare system call, which may be made between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Starts the program on a hidden console of its own.
#[cfg(windows)]
pub fn detach(command: &mut Command) {
    use std::os::windows::process::CommandExt;

    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
}

/// Kills a program that was started with [`detach`], and its process group. On Windows it does nothing.
pub fn kill_detached(id: u32) {
    #[cfg(unix)]
    if let Some(group) = i32::try_from(id).ok().and_then(rustix::process::Pid::from_raw) {
        _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(windows)]
    let _ = id;
}
