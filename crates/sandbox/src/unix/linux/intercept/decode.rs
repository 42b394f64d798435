//! The system calls that change files, and what their arguments mean.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use libc::{c_int, c_long};
use rustix::io::Errno;

use self::Name::{At, Descriptor, Plain};
use super::{listener::Notification, resolve::Resolver};
use crate::FileOperation;

pub(super) const WRITING_FLAGS: [c_int; 4] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC];
/// No page is smaller, so a read that stays within this many bytes cannot run into an unmapped one.
const PAGE: usize = 4096;
/// Most paths are shorter than this.
const FIRST_READ: usize = 256;

/// The arguments that name a file, by their index.
#[derive(Clone, Copy)]
pub(super) enum Name {
    Plain(usize),
    /// A folder's descriptor, and after it a path.
    At(usize),
    Descriptor(usize),
}

/// A number is the index of an argument.
#[derive(Clone, Copy)]
pub(super) enum Call {
    Open {
        file: Name,
        flags: u8,
    },
    /// The flags begin a structure that the argument points to.
    OpenHow {
        file: Name,
        how: usize,
    },
    Truncate(Name),
    Create(Name),
    MakeFolder(Name),
    Remove(Name),
    SetMode {
        file: Name,
        mode: usize,
    },
    Rename {
        from: Name,
        to: Name,
        flags: Option<usize>,
    },
    HardLink {
        from: Name,
        to: Name,
        flags: Option<usize>,
    },
}

/// Calls that write through a descriptor are absent: its open came first.
pub(super) const CALLS: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open { file: At(0), flags: 2 }),
    (libc::SYS_openat2, Call::OpenHow { file: At(0), how: 2 }),
    (libc::SYS_truncate, Call::Truncate(Plain(0))),
    (libc::SYS_mkdirat, Call::MakeFolder(At(0))),
    (libc::SYS_mknodat, Call::Create(At(0))),
    (libc::SYS_symlinkat, Call::Create(At(1))),
    (libc::SYS_unlinkat, Call::Remove(At(0))),
    (libc::SYS_fchmod, Call::SetMode { file: Descriptor(0), mode: 1 }),
    (libc::SYS_fchmodat, Call::SetMode { file: At(0), mode: 2 }),
    (libc::SYS_fchmodat2, Call::SetMode { file: At(0), mode: 2 }),
    (RENAMEAT, Call::Rename { from: At(0), to: At(2), flags: None }),
    (libc::SYS_renameat2, Call::Rename { from: At(0), to: At(2), flags: Some(4) }),
    (libc::SYS_linkat, Call::HardLink { from: At(0), to: At(2), flags: Some(4) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open { file: Plain(0), flags: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Call::Truncate(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::MakeFolder(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Call::Create(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Call::Create(Plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Call::Remove(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Call::Remove(Plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Call::SetMode { file: Plain(0), mode: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Rename { from: Plain(0), to: Plain(1), flags: None }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::HardLink { from: Plain(0), to: Plain(1), flags: None }),
];

/// The libc crate does not name this call on every architecture that has it.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

impl Call {
    /// For an open, the argument whose flags say whether it writes.
    pub fn flags_argument(&self) -> Option<u8> {
        match self {
            Self::Open { flags, .. } => Some(*flags),
            _ => None,
        }
    }
}

pub(super) fn makes_folder(notification: &Notification) -> bool {
    CALLS.iter().any(|(number, call)| *number == notification.number && matches!(call, Call::MakeFolder(_)))
}

/// Whether the path of the keeper's probe can be read.
pub(super) fn can_read(probe: &Notification) -> bool {
    read_path(probe.thread, probe.arguments[1]).is_ok()
}

/// The change that a call makes. `None` for one that changes no file after all.
pub(super) fn operation(notification: &Notification, resolver: &Resolver) -> Result<Option<FileOperation>, Errno> {
    let Some((_, call)) = CALLS.iter().find(|(number, _)| *number == notification.number) else { return Ok(None) };
    let Notification { thread, arguments, .. } = *notification;
    let locate = |name, follow| -> Result<PathBuf, Errno> {
        let (folder, path) = match name {
            Plain(index) => (libc::AT_FDCWD, read_path(thread, arguments[index])?),
            At(index) => (arguments[index] as c_int, read_path(thread, arguments[index + 1])?),
            Descriptor(index) => (arguments[index] as c_int, PathBuf::new()),
        };
        // An empty path names nothing, and least of all the working folder. Git removes one as it signs.
        if folder == libc::AT_FDCWD && path.as_os_str().is_empty() {
            return Err(Errno::NOENT);
        }
        resolver.resolve(thread, folder, Path::new(&path), follow)
    };
    let has = |flags: Option<usize>, flag: u64| flags.is_some_and(|index| arguments[index] & flag != 0);
    let open = |file, flags: c_int| {
        let is_set = |flag: c_int| flags & flag == flag;
        if is_set(libc::O_TMPFILE) || !WRITING_FLAGS.into_iter().any(is_set) {
            Ok(None)
        } else if is_set(libc::O_CREAT | libc::O_EXCL) {
            locate(file, false).map(FileOperation::Create).map(Some)
        } else {
            locate(file, !is_set(libc::O_NOFOLLOW)).map(FileOperation::Write).map(Some)
        }
    };
    Ok(Some(match *call {
        Call::Open { file, flags } => return open(file, arguments[usize::from(flags)] as c_int),
        Call::OpenHow { file, how } => {
            let mut flags = [0; 8];
            read_memory(thread, arguments[how], &mut flags)?;
            return open(file, u64::from_ne_bytes(flags) as c_int);
        }
        Call::Truncate(file) => FileOperation::Write(locate(file, true)?),
        Call::Create(file) | Call::MakeFolder(file) => FileOperation::Create(locate(file, false)?),
        Call::Remove(file) => FileOperation::Remove(locate(file, false)?),
        Call::SetMode { file, mode } => FileOperation::SetMode(locate(file, true)?, arguments[mode] as u32),
        Call::Rename { from, to, flags } if has(flags, libc::RENAME_EXCHANGE.into()) => {
            FileOperation::Exchange(locate(from, false)?, locate(to, false)?)
        }
        Call::Rename { from, to, .. } => FileOperation::Rename { from: locate(from, false)?, to: locate(to, false)? },
        Call::HardLink { from, to, flags } => {
            let from = locate(from, has(flags, libc::AT_SYMLINK_FOLLOW as u64))?;
            FileOperation::HardLink { from, to: locate(to, false)? }
        }
    }))
}

fn read_path(thread: u32, address: u64) -> Result<PathBuf, Errno> {
    let mut bytes = Vec::new();
    while bytes.len() < libc::PATH_MAX as usize {
        let start = bytes.len();
        let next = address.wrapping_add(start as u64);
        let rest_of_page = PAGE - next as usize % PAGE;
        bytes.resize(start + if start == 0 { rest_of_page.min(FIRST_READ) } else { rest_of_page }, 0);
        read_memory(thread, next, &mut bytes[start..])?;
        if let Some(end) = bytes[start..].iter().position(|byte| *byte == 0) {
            bytes.truncate(start + end);
            return Ok(OsString::from_vec(bytes).into());
        }
    }
    Err(Errno::NAMETOOLONG)
}

#[allow(unsafe_code)]
pub(super) fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
    let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: buffer.len() };
    // SAFETY: the kernel writes only into `buffer`, and checks the other process's address itself.
    match unsafe { libc::process_vm_readv(thread as libc::pid_t, &ours, 1, &theirs, 1, 0) } {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::FAULT)),
        _ => Ok(()),
    }
}
