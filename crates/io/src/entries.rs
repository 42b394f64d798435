//! Renaming, linking and removing one entry, where Windows needs more than the standard library does.

use std::{fs, io, path::Path, thread, time::Duration};

const RETRY_PAUSES_MS: &[u64] = &[10, 20, 50, 100, 200, 400, 800];
const ERROR_SHARING_VIOLATION: i32 = 32;

/// On Windows a virus scanner or an indexer opens each new file for a moment, and no rename works meanwhile.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let is_held = |cause: &io::Error| {
        cause.kind() == io::ErrorKind::PermissionDenied || cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
    };
    for pause in RETRY_PAUSES_MS {
        match fs::rename(&from, &to) {
            Err(cause) if cfg!(windows) && is_held(&cause) => thread::sleep(Duration::from_millis(*pause)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// Removes a file or a link. To Windows, a link to a folder is a folder.
pub fn remove_file(path: &Path) -> io::Result<()> {
    #[cfg(windows)]
    if std::os::windows::fs::FileTypeExt::is_symlink_dir(&path.symlink_metadata()?.file_type()) {
        return fs::remove_dir(path);
    }
    fs::remove_file(path)
}

#[cfg(unix)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

/// Windows makes a symbolic link only in Developer Mode. Without that, a folder gets a junction, which anyone may make.
#[cfg(windows)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};

    const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;
    let target: std::path::PathBuf = target.components().collect();
    let reached = path.with_file_name("").join(&target);
    let linked = if reached.is_dir() { symlink_dir(&target, path) } else { symlink_file(&target, path) };
    match linked {
        Err(cause) if cause.raw_os_error() != Some(ERROR_PRIVILEGE_NOT_HELD) => Err(cause),
        Err(_) if reached.is_dir() => junction::create(reached, path),
        Err(_) => Err(io::Error::other(tiller_protocol::text!("links-need-developer-mode"))),
        Ok(()) => Ok(()),
    }
}
