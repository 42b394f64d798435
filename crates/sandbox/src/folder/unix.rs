//! A folder's handle on Unix: a descriptor for the `*at` calls.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::Path,
};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};

use super::EntryKind;

/// On Linux, passing through a folder needs no right to list it.
#[cfg(target_os = "linux")]
const PASSING: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASSING: OFlags = OFlags::RDONLY;

pub struct Folder(OwnedFd);

impl Folder {
    pub(super) fn root(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, PASSING | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub(super) fn open_folder(&self, name: &OsStr) -> io::Result<Self> {
        self.open_at(name, PASSING | OFlags::DIRECTORY).map(Self)
    }

    pub(super) fn create_folder(&self, name: &OsStr) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o777))?)
    }

    pub(super) fn open_entry(&self, name: &OsStr) -> io::Result<File> {
        self.open_at(name, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY).map(File::from)
    }

    pub(super) fn lock_file(&self) -> io::Result<File> {
        self.open_entry(".".as_ref())
    }

    /// Fails if the name is taken.
    pub fn create_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_at(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL).map(File::from)
    }

    pub(crate) fn create_executable(&self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, Mode::from_raw_mode(0o777))?.into())
    }

    pub(crate) fn is_executable(file: &File) -> io::Result<bool> {
        Ok(Mode::from_raw_mode(fs::fstat(file)?.st_mode).contains(Mode::XUSR))
    }

    /// Opens a file to be read, and written in place.
    pub(crate) fn update_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_at(name, OFlags::RDWR | OFlags::NONBLOCK | OFlags::NOCTTY).map(File::from)
    }

    pub(crate) fn create_link(&self, name: &OsStr, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    pub(crate) fn read_link(&self, name: &OsStr) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub fn kind_of(&self, name: &OsStr) -> io::Result<EntryKind> {
        Ok(match FileType::from_raw_mode(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Folder,
            FileType::Symlink => EntryKind::Link,
            _ => EntryKind::Special,
        })
    }

    pub fn names(&self) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in fs::Dir::new(self.open_entry(".".as_ref())?)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            names.extend((name != "." && name != "..").then_some(name));
        }
        Ok(names)
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        Ok(fs::renameat(&self.0, from, &self.0, to)?)
    }

    /// Moves an entry to a place that no command can change. Fails if that is taken.
    #[cfg(target_os = "linux")]
    pub fn move_out(&self, name: &OsStr, to: &Path) -> io::Result<()> {
        Ok(fs::renameat_with(&self.0, name, fs::CWD, to, fs::RenameFlags::NOREPLACE)?)
    }

    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    fn open_at(&self, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(fs::openat(&self.0, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?)
    }
}
