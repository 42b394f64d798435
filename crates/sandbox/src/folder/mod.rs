//! Reaches a file through the handle of its folder.
//!
//! The gate judges a path with every link resolved. A command in the background can swap a folder on that
//! path for a link at any moment, so the path is opened one folder at a time, and no link is followed.
//! All that is then done to the file goes through the last handle.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::{
    ffi::OsStr,
    fs::{File, TryLockError},
    io,
    path::{Component, Path, PathBuf},
    time::{Duration, Instant},
};

pub use self::system::Folder;

const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const LOCK_RETRY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
pub enum EntryKind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

/// While it is held, no session of any process replaces or deletes a file of one folder.
pub struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec holds a copy of the descriptor.
        self.0.unlock().ok();
    }
}

impl Folder {
    /// `path` is absolute and free of links, as in all functions here.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::descend(path, Self::child)
    }

    /// Makes the folders that are missing.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::descend(path, |folder, name| match folder.child(name) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => match folder.create_folder(name) {
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
                _ => folder.child(name),
            },
            other => other,
        })
    }

    fn descend(path: &Path, step: impl Fn(&Self, &OsStr) -> io::Result<Self>) -> io::Result<Self> {
        let is_root = |part: &Component| matches!(part, Component::Prefix(_) | Component::RootDir);
        let root: PathBuf = path.components().take_while(is_root).collect();
        path.components().skip_while(is_root).try_fold(Self::root(&root)?, |folder, part| match part {
            Component::Normal(name) => step(&folder, name),
            _ => Err(redirected()),
        })
    }

    fn child(&self, name: &OsStr) -> io::Result<Self> {
        self.open_folder(name).map_err(|cause| match self.kind_of(name) {
            Ok(EntryKind::Link) => redirected(),
            _ => cause,
        })
    }

    /// Opening a pipe or a device could wait forever, so only regular files are opened.
    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        let irregular = || io::Error::other("this is not a regular file");
        match self.kind_of(name)? {
            EntryKind::File => {
                let file = self.open_entry(name)?;
                if file.metadata()?.is_file() { Ok(file) } else { Err(irregular()) }
            }
            EntryKind::Link => Err(redirected()),
            EntryKind::Folder | EntryKind::Special => Err(irregular()),
        }
    }

    /// A command can take the same lock, so the wait for it is limited.
    pub fn lock(&self) -> io::Result<FolderLock> {
        let file = self.lock_file()?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => std::thread::sleep(LOCK_RETRY),
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other("another program holds a lock on its folder. Try again later"));
                }
                // A file system that has no locks can still be edited.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(FolderLock(file)),
            }
        }
    }
}

/// A file's folder, and its name there.
pub fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| io::ErrorKind::IsADirectory.into())
}

pub fn open_file(path: &Path) -> io::Result<File> {
    let (folder, name) = split(path)?;
    Folder::open(folder)?.open_file(name)
}

pub fn kind_of(path: &Path) -> io::Result<EntryKind> {
    match split(path) {
        Ok((folder, name)) => Folder::open(folder)?.kind_of(name),
        Err(_) => Folder::open(path).map(|_| EntryKind::Folder),
    }
}

fn redirected() -> io::Error {
    io::Error::other("a link on its path now leads somewhere else. Look again")
}
