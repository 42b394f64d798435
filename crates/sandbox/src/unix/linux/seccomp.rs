//! The system calls that would get round the namespaces.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED: &[libc::c_long] = &[
    // A ring opens sockets without a system call.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The kernel's keyrings hold the person's credentials.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // In a namespace of its own making, a command could shed the mounts that pin paths.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    // No build needs these, and exploits of the kernel do.
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
];

/// x86-64 has a second number for each call.
pub(super) const ALIASES: &[libc::c_long] = if cfg!(target_arch = "x86_64") { &[0, 0x4000_0000] } else { &[0] };
const SOCKET_TYPE_BITS: u64 = 0xf;

type Rules = BTreeMap<libc::c_long, Vec<SeccompRule>>;

/// `has_landlock` says that the kernel keeps commands from the host's Unix sockets.
pub(super) fn install_in_supervisor(has_landlock: bool) -> Result<(), seccompiler::Error> {
    let mut rules: Rules = REFUSED.iter().map(|call| (*call, Vec::new())).collect();
    // The first three end at the network namespace. Each keeper decides about the last.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_UNIX].into_iter();
    let other_family = families.map(|family| argument(0, SeccompCmpOp::Ne, family)).collect::<Result<_, _>>()?;
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(other_family)?]);
    if !has_landlock {
        // A datagram socket can send to a path with no `connect`, also if it is one of a pair.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let is_of_kind = argument(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_BITS), kind)?;
            let rule = SeccompRule::new(vec![argument(0, SeccompCmpOp::Eq, libc::AF_UNIX)?, is_of_kind])?;
            rules.entry(libc::SYS_socket).or_default().push(rule.clone());
            rules.entry(libc::SYS_socketpair).or_default().push(rule);
        }
    }
    refuse(&rules)
}

/// `are_sockets_guarded` says that something tells the commands' own Unix sockets from the host's.
pub(super) fn install_in_keeper(are_sockets_guarded: bool) -> Result<(), seccompiler::Error> {
    // Once Tiller is dead, a command could otherwise listen to its own calls, and let them through.
    let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let listens = argument(1, SeccompCmpOp::MaskedEq(listen), listen as libc::c_int)?;
    let mut rules = Rules::from([(libc::SYS_seccomp, vec![SeccompRule::new(vec![listens])?])]);
    if !are_sockets_guarded {
        rules.insert(libc::SYS_socket, vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Eq, libc::AF_UNIX)?])?]);
    }
    refuse(&rules)
}

fn argument(index: u8, test: SeccompCmpOp, value: libc::c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
}

/// Binds the calling thread and all that it starts.
fn refuse(rules: &Rules) -> Result<(), seccompiler::Error> {
    let rules = ALIASES.iter().flat_map(|alias| rules.iter().map(move |(call, rule)| (call | alias, rule.clone())));
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
