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

pub(super) fn install() -> Result<(), seccompiler::Error> {
    seccompiler::apply_filter(&program()?)
}

fn program() -> Result<BpfProgram, BackendError> {
    let argument =
        |index, test, value: libc::c_int| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|call| (*call, Vec::new())).collect();

    // These families end at the network namespace. A Unix socket reaches any that has a path.
    let confined = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter();
    let other_family = confined.map(|family| argument(0, SeccompCmpOp::Ne, family)).collect::<Result<_, _>>()?;
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(other_family)?]);
    // One of a pair of datagram sockets can still send to a path.
    let of_type = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_BITS), kind)?]);
    rules.insert(libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);

    let rules = ALIASES.iter().flat_map(|alias| rules.iter().map(move |(call, rule)| (call | alias, rule.clone())));
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}
