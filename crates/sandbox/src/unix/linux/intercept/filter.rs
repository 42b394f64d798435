//! The keeper's side: the filter that says which calls wait for Tiller.

use std::{
    io,
    os::fd::{FromRawFd, OwnedFd},
};

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{
    super::{
        landlock,
        seccomp::{self, ALIASES},
    },
    decode::{CALLS, WRITING_FLAGS},
};

/// The first version in which a call can be continued, and a listener tells that its last caller is gone.
const OLDEST_KERNEL: (u32, u32) = (5, 8);

/// Binds the calling thread and all that it starts. `None` if the kernel is too old, or a container around Tiller has
/// taken the one listener that a process can have.
#[allow(unsafe_code)]
pub fn install() -> Option<OwnedFd> {
    if kernel_version()? < OLDEST_KERNEL {
        return None;
    }
    let mut instructions = program().ok()?;
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr().cast() };
    // With the second flag, which came in 5.19, a signal does not interrupt a call that Tiller is working on.
    let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    [listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, listen].into_iter().find_map(|flags| {
        // SAFETY: `program` and its instructions outlive the call.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        // SAFETY: the descriptor is new, and nothing else owns it.
        (listener >= 0).then(|| unsafe { OwnedFd::from_raw_fd(listener as libc::c_int) })
    })
}

/// Makes a call that would fail, by which Tiller finds out what it may do for a caller. It has the call succeed if it
/// will make the commands' connections.
pub fn send_probe() -> bool {
    rustix::fs::unlinkat(rustix::fs::CWD, c"", rustix::fs::AtFlags::empty()).is_ok()
}

/// The keeper's last step before it starts a shell. `is_guarded` says that Tiller makes the commands' connections.
pub fn seal(is_guarded: bool) -> io::Result<()> {
    seccomp::install_in_keeper(is_guarded || landlock::confines_sockets()).map_err(io::Error::other)
}

fn kernel_version() -> Option<(u32, u32)> {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").ok()?;
    let mut numbers = release.split(|letter: char| !letter.is_ascii_digit()).map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn program() -> Result<BpfProgram, BackendError> {
    let mut rules = Vec::new();
    for (number, call) in CALLS {
        // An open for reading never leaves the kernel.
        let conditions = match call.flags_argument() {
            Some(index) => WRITING_FLAGS.iter().map(|flag| has_flag(index, *flag)).collect::<Result<_, _>>()?,
            None => Vec::new(),
        };
        rules.extend(ALIASES.iter().map(|alias| (number | alias, conditions.clone())));
    }
    rules.extend(ALIASES.iter().map(|alias| (libc::SYS_connect | alias, Vec::new())));
    // seccompiler has no action for a notification, so another stands in while it compiles.
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter =
        SeccompFilter::new(rules.into_iter().collect(), SeccompAction::Allow, SeccompAction::Log, architecture);
    let mut program = BpfProgram::try_from(filter?)?;
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET && instruction.k == libc::SECCOMP_RET_LOG {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

fn has_flag(argument: u8, flag: libc::c_int) -> Result<SeccompRule, BackendError> {
    let is_set = SeccompCmpOp::MaskedEq(flag as u64);
    SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, is_set, flag as u64)?])
}
