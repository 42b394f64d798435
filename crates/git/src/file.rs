//! Files as they are on disk: exact bytes, permissions, and links that are never followed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tiller_protocol::{Error, Result, text};

use crate::error::OrFail;
use crate::store::Id;

/// The mode of a symbolic link, whose content is its target. Any other mode is permissions.
pub(crate) const LINK: u32 = 0o120_000;
const FOLDER: u32 = 0o040_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub id: Id,
    pub mode: u32,
}

impl Version {
    const NO_CONTENT: Id = Id([0; 32]);

    /// A trail treats a folder as one more thing that a path can hold. A record lists folders apart.
    pub fn folder(mode: u32) -> Self {
        Self { id: Self::NO_CONTENT, mode: FOLDER | mode }
    }

    /// One side of a change to a file's permissions alone, whatever its content.
    pub fn mode_only(mode: u32) -> Self {
        Self { id: Self::NO_CONTENT, mode }
    }

    /// Stands for a file that was not read. It equals another only while the file is unchanged.
    pub fn unread(stamp: &Stamp) -> Self {
        let Stamp { size, modified, changed, identity, mode } = *stamp;
        let id = Id::of([size, modified as u64, changed as u64, identity].map(u64::to_le_bytes).as_flattened());
        Self { id, mode }
    }

    /// The permissions, if it is a folder.
    pub fn folder_mode(self) -> Option<u32> {
        (self.mode & FOLDER != 0).then_some(self.mode & !FOLDER)
    }

    /// With the mode that git would record.
    pub fn as_in_git(self) -> Self {
        Self { mode: git_mode(self.mode), ..self }
    }

    pub fn is_mode_only(self) -> bool {
        self.id == Self::NO_CONTENT && self.folder_mode().is_none()
    }
}

/// The metadata that tells that a file has not changed, without reading it. Times are in nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub mode: u32,
    pub size: u64,
    pub modified: i64,
    /// Unlike `modified`, no program can set it back.
    pub changed: i64,
    /// Identifies the file itself, and stays the same when it is renamed.
    pub identity: u64,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let modified = file.modified().map_or(0, nanoseconds);
        let born = file.created().map_or(0, nanoseconds) as u64;
        #[cfg(unix)]
        let (permissions, changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let changed = file.ctime().saturating_mul(1_000_000_000);
            (file.mode() & 0o777, changed.saturating_add(file.ctime_nsec()), file.ino())
        };
        #[cfg(not(unix))]
        let (permissions, changed, inode) = (0o644, modified.max(born as i64), 0_u64);
        let mode = if file.is_symlink() { LINK } else { permissions };
        Self { mode, size: file.len(), modified, changed, identity: born ^ inode.rotate_left(32) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        fs::symlink_metadata(path).ok().map(|file| Self::of(&file))
    }
}

/// How far behind the clock the times can be of a file system that gave this one.
pub(crate) fn clock_lag(time: i64) -> i64 {
    if time % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 }
}

/// When `path` last changed or, if it is gone, the folder that it left.
pub(crate) fn last_change(path: &Path) -> i64 {
    path.ancestors().find_map(Stamp::at).unwrap_or_default().changed
}

pub(crate) fn now() -> i64 {
    nanoseconds(SystemTime::now())
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// The content of the file or link that `stamp` was taken of.
pub(crate) fn read(path: &Path, stamp: &Stamp, max_bytes: u64) -> io::Result<Vec<u8>> {
    if stamp.mode == LINK {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let mut bytes = Vec::with_capacity(stamp.size.min(max_bytes) as usize + 1);
    open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

/// The version of a regular file of any size, which is read in parts and not stored.
pub(crate) fn hash(path: &Path) -> io::Result<Version> {
    let file = open(path)?;
    let mode = Stamp::of(&file.metadata()?).mode;
    let hash = blake3::Hasher::new().update_reader(file)?.finalize();
    Ok(Version { id: Id(hash.into()), mode })
}

/// Opens a regular file for reading.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // The file may have become a link or a pipe since it was looked at.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

#[cfg(unix)]
pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub(crate) fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

/// A temporary folder that only its owner can enter, at a path with no link in it.
pub(crate) fn temp_folder() -> Result<tempfile::TempDir> {
    let make = || {
        let folder = tempfile::tempdir_in(tiller_io::canonicalize(std::env::temp_dir())?)?;
        set_mode(folder.path(), 0o700).map(|()| folder)
    };
    make().or_fail(|| text!("doing-make-temporary-folder"))
}

/// What a path in a workspace holds.
pub(crate) enum Found {
    Nothing,
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Folder,
    /// The file cannot be read, or is too large to keep.
    Opaque,
}

pub(crate) fn find(root: &Path, path: &str, max_bytes: u64) -> Found {
    if obstacle(root, path).is_some() {
        return Found::Nothing;
    }
    let path = root.join(path);
    match fs::symlink_metadata(&path) {
        Ok(file) if file.is_dir() => Found::Folder,
        Ok(file) if (file.is_file() && file.len() <= max_bytes) || file.is_symlink() => {
            let stamp = Stamp::of(&file);
            let found = |bytes| Found::File { bytes, mode: stamp.mode };
            read(&path, &stamp, max_bytes).map_or(Found::Opaque, found)
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Found::Nothing,
        _ => Found::Opaque,
    }
}

/// The file or link that stands where `path` needs a folder.
pub(crate) fn obstacle<'a>(root: &Path, path: &'a str) -> Option<&'a str> {
    parents(path).find(|parent| fs::symlink_metadata(root.join(parent)).is_ok_and(|metadata| !metadata.is_dir()))
}

/// The folders that lead to `path`, outermost first.
pub(crate) fn parents(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// `path` as a workspace names it, if it lies in `root`.
pub(crate) fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts = path.strip_prefix(root).ok()?.iter().map(|part| part.to_str());
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}

/// `path` as the records of `root` name it: relative if it lies inside, and otherwise absolute.
pub(crate) fn record_name(root: &Path, path: &Path) -> Option<String> {
    relative(root, path).or_else(|| Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")))
}

/// Refuses a path that would lead out of the workspace, or into a `.git`.
pub(crate) fn check_path(path: &str) -> Result<()> {
    let bad = |part: &str| {
        let is_other_on_windows = || tiller_io::windows::effective_name(part) != part || part.contains('\\');
        matches!(part, "" | "." | "..")
            || tiller_io::is_git_folder_name(part)
            || part.contains('\0')
            || (cfg!(windows) && (is_other_on_windows() || tiller_io::windows::is_share_or_device(part)))
    };
    if path.split('/').any(bad) {
        return Err(Error::bad_input(text!("not-a-workspace-file", path)));
    }
    Ok(())
}

/// The mode that git records: of a file's permissions, it knows only whether the file is executable.
pub(crate) fn git_mode(mode: u32) -> u32 {
    match mode {
        LINK => LINK,
        _ if mode & 0o100 != 0 => 0o755,
        _ => 0o644,
    }
}
