//! A folder's handle on Windows. Each folder on its path is held open without the right to delete, so that
//! none can be renamed or replaced, and the path keeps its meaning.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    os::windows::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::EntryKind;

const FILE_SHARE_READ_WRITE: u32 = 0x1 | 0x2;
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;

pub struct Folder {
    path: PathBuf,
    held: Vec<Arc<File>>,
}

impl Folder {
    pub(super) fn root(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.into(), held: Vec::new() })
    }

    pub(super) fn open_folder(&self, name: &OsStr) -> io::Result<Self> {
        let path = self.path.join(name);
        let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
        let handle = File::options().read(true).share_mode(FILE_SHARE_READ_WRITE).custom_flags(flags).open(&path)?;
        if !handle.metadata()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { path, held: self.held.iter().cloned().chain([Arc::new(handle)]).collect() })
    }

    pub(super) fn create_folder(&self, name: &OsStr) -> io::Result<()> {
        fs::create_dir(self.path.join(name))
    }

    pub(super) fn open_entry(&self, name: &OsStr) -> io::Result<File> {
        File::options().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(self.path.join(name))
    }

    /// Windows cannot lock a folder, so one file stands for all of them.
    pub(super) fn lock_file(&self) -> io::Result<File> {
        File::options().read(true).append(true).create(true).open(std::env::temp_dir().join("tiller-edits.lock"))
    }

    /// Fails if the name is taken.
    pub fn create_file(&self, name: &OsStr) -> io::Result<File> {
        File::create_new(self.path.join(name))
    }

    /// Windows has no such mode.
    pub(crate) fn create_executable(&self, name: &OsStr) -> io::Result<File> {
        self.create_file(name)
    }

    pub(crate) fn is_executable(_: &File) -> io::Result<bool> {
        Ok(false)
    }

    /// Opens a file to be read, and written in place.
    pub(crate) fn update_file(&self, name: &OsStr) -> io::Result<File> {
        File::options().read(true).write(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(self.path.join(name))
    }

    /// Always fails, since making a link takes an administrator's rights.
    pub(crate) fn create_link(&self, _name: &OsStr, _target: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn read_link(&self, name: &OsStr) -> io::Result<Vec<u8>> {
        Ok(self.path.join(name).read_link()?.into_os_string().into_encoded_bytes())
    }

    pub fn kind_of(&self, name: &OsStr) -> io::Result<EntryKind> {
        Ok(match self.path.join(name).symlink_metadata()?.file_type() {
            kind if kind.is_symlink() => EntryKind::Link,
            kind if kind.is_dir() => EntryKind::Folder,
            kind if kind.is_file() => EntryKind::File,
            _ => EntryKind::Special,
        })
    }

    pub fn names(&self) -> io::Result<Vec<OsString>> {
        self.path.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        tiller_io::rename(self.path.join(from), self.path.join(to))
    }

    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        tiller_io::remove_file(&self.path.join(name))
    }
}
