//! Where a path leads for a thread inside the sandbox, whose `/tmp` and `/proc` are not Tiller's.

use std::{
    ffi::OsString,
    os::{fd::OwnedFd, unix::ffi::OsStringExt},
    path::{Component, Path, PathBuf},
};

use rustix::{
    fs::{CWD, Mode, OFlags, ResolveFlags, StatVfsMountFlags},
    io::Errno,
};

use crate::policy::MOST_LINKS;

pub(super) struct Resolver {
    /// The sandbox's `/`.
    root: OwnedFd,
}

impl Resolver {
    pub fn new(thread: u32) -> Result<Self, Errno> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self { root: rustix::fs::open(format!("/proc/{thread}/root"), flags, Mode::empty())? })
    }

    /// `path` starts from the thread's descriptor `folder`. With `follow`, a link in the last place is followed too.
    /// The sandbox mounts each writable folder at its own path, so there the result holds for Tiller as well.
    pub fn resolve(&self, thread: u32, folder: libc::c_int, path: &Path, follow: bool) -> Result<PathBuf, Errno> {
        let start = match folder {
            _ if path.is_absolute() => PathBuf::new(),
            libc::AT_FDCWD => own_link(thread, Path::new("cwd"))?,
            _ => own_link(thread, Path::new(&format!("fd/{folder}"))).map_err(|error| match error {
                Errno::NOENT => Errno::BADF,
                other => other,
            })?,
        };
        let whole: PathBuf = start.join(path).components().collect();
        // A slash at the end names the folder that a link leads to.
        let follow = follow || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        if self.is_direct(&whole, follow) {
            return Ok(whole);
        }
        let mut resolved = PathBuf::new();
        self.walk(thread, &mut resolved, &whole, follow, &mut 0)?;
        Ok(resolved)
    }

    /// A handle to what a resolved path names inside.
    pub fn open(&self, path: &Path) -> Result<OwnedFd, Errno> {
        let way = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        rustix::fs::openat2(&self.root, path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty(), way)
    }

    /// Whether a resolved path, or the folder in which it would be made, lies on a read-only mount.
    pub fn is_read_only(&self, path: &Path) -> bool {
        let mount = path.ancestors().take(2).find_map(|path| rustix::fs::fstatvfs(self.open(path).ok()?).ok());
        mount.is_some_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
    }

    /// Nearly every path passes no link, which one call can tell.
    fn is_direct(&self, path: &Path, follow: bool) -> bool {
        let last = if follow { OFlags::empty() } else { OFlags::NOFOLLOW };
        let way = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        let open = || rustix::fs::openat2(&self.root, path, OFlags::PATH | OFlags::CLOEXEC | last, Mode::empty(), way);
        path.components().all(|part| part != Component::ParentDir) && matches!(open(), Ok(_) | Err(Errno::NOENT))
    }

    fn walk(
        &self,
        thread: u32,
        resolved: &mut PathBuf,
        path: &Path,
        follow: bool,
        links: &mut usize,
    ) -> Result<(), Errno> {
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => _ = resolved.pop(),
                _ => resolved.push(part),
            }
            let is_followed = follow || parts.peek().is_some();
            if let Some(target) = is_followed.then(|| self.link_target(thread, resolved)).flatten() {
                *links += 1;
                if *links > MOST_LINKS {
                    return Err(Errno::LOOP);
                }
                resolved.pop();
                self.walk(thread, resolved, &target, true, links)?;
            }
        }
        Ok(())
    }

    fn link_target(&self, thread: u32, path: &Path) -> Option<PathBuf> {
        // The sandbox's `/proc` does not know Tiller, so to Tiller its `self` leads nowhere.
        match ["/proc/self", "/proc/thread-self"].iter().find_map(|own| path.strip_prefix(own).ok()) {
            Some(rest) => own_link(thread, rest).ok(),
            None => read_link(&self.root, path.strip_prefix("/").ok()?).ok(),
        }
    }
}

/// A link in the thread's folder of `/proc`.
fn own_link(thread: u32, name: &Path) -> Result<PathBuf, Errno> {
    read_link(CWD, &Path::new(&format!("/proc/{thread}")).join(name))
}

fn read_link(folder: impl std::os::fd::AsFd, path: &Path) -> Result<PathBuf, Errno> {
    Ok(OsString::from_vec(rustix::fs::readlinkat(folder, path, Vec::new())?.into_bytes()).into())
}
