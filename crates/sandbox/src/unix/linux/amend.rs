//! Adds mounts to a sandbox that is running, so that a new repository or a rewritten secret file
//! does not cost the session its servers. A short-lived helper does it from outside: nothing
//! inside ever has the right to mount.

use std::{
    ffi::{CStr, CString},
    io,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
    ptr::null,
};

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, MS_REMOUNT};
use rustix::{
    fs::StatVfsMountFlags,
    thread::{LinkNameSpaceType, move_into_link_name_space},
};

use crate::{policy::Rule, system::helper};

pub const ARGUMENT: &str = "--amend-sandbox";

pub(super) async fn request(mounts: &OwnedFd, changes: &[(PathBuf, Rule)]) -> io::Result<()> {
    let mut command = tokio::process::Command::new(helper::program()?);
    helper::isolate(&mut command).arg(ARGUMENT).arg(serde_json::to_string(changes)?).stdin(mounts.try_clone()?);
    let done = command.output().await?;
    if done.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&done.stderr).trim())) }
}

/// The helper's side. Its input is the mount namespace.
pub fn run() -> io::Result<()> {
    let changes: Vec<(PathBuf, Rule)> = serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
    let mounts = io::stdin();
    move_into_link_name_space(owner_of(&mounts)?.as_fd(), Some(LinkNameSpaceType::User))?;
    move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;
    changes.iter().try_for_each(|(path, rule)| apply(path, *rule))
}

/// Every mount here only takes rights away, so a link swapped in meanwhile gains nothing.
fn apply(path: &Path, rule: Rule) -> io::Result<()> {
    let target = CString::new(path.as_os_str().as_bytes())?;
    match rule {
        Rule::Writable | Rule::Readable | Rule::Layered => {
            return Err(io::Error::other("a folder of the workspace was replaced"));
        }
        // It lies in a folder that the sandbox does not see.
        Rule::Hidden | Rule::Blank if !path.exists() => return Ok(()),
        Rule::Hidden | Rule::Blank if path.is_dir() => {
            return mount(c"tmpfs", &target, MS_RDONLY | MS_NOSUID | MS_NODEV);
        }
        Rule::Blank => return mount(c"/dev/null", &target, MS_BIND),
        Rule::Pinned => return mount(&target, &target, MS_BIND | MS_REC),
        Rule::Hidden => mount(c"/dev/null", &target, MS_BIND)?,
        Rule::Frozen => mount(&target, &target, MS_BIND | MS_REC)?,
    }
    // A remount may not lift what the host has set.
    let no_exec = rustix::fs::statvfs(path)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    let flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV;
    mount(c"none", &target, if no_exec { flags | MS_NOEXEC } else { flags })
}

#[allow(unsafe_code)]
pub(super) fn mount(source: &CStr, target: &CStr, flags: libc::c_ulong) -> io::Result<()> {
    // SAFETY: the strings outlive the call. A bind ignores the type.
    match unsafe { libc::mount(source.as_ptr(), target.as_ptr(), c"tmpfs".as_ptr(), flags, null()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The user namespace that a namespace belongs to.
#[allow(unsafe_code)]
pub(super) fn owner_of(namespace: &impl AsRawFd) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument, and gives a new descriptor that nobody else owns.
    match unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) } {
        -1 => Err(io::Error::last_os_error()),
        owner => Ok(unsafe { OwnedFd::from_raw_fd(owner) }),
    }
}
