//! File and thread plumbing that several crates need, written once.
//!
//! It trusts the paths that it is given. An agent's file tools do not come here: they go through the sandbox's
//! folder handles, which follow no link, and they keep a file's exact bytes.

mod app_image;
mod entries;
pub mod macos;
mod paths;
pub mod windows;

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

pub use app_image::outside_app_image;
pub use entries::{link, remove_file, rename};
pub use paths::{
    as_stored, canonicalize, ignores_case, is_git_folder_name, name_in_other_case, split_command, usual_spelling,
    with_slashes,
};
use tiller_protocol::{Error, Result, text};

/// Reads a text file that a person may have saved. See [`decode_text`].
pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    decode_text(&fs::read(path)?)
}

/// Like [`read_text`], for a source that may be endless. It fails past `limit` bytes, and never gives a part.
pub fn read_text_limited(source: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let why = match limit >> 20 {
            0 => text!("over-kilobytes", kilobytes = limit >> 10),
            megabytes => text!("over-megabytes", megabytes),
        };
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    decode_text(&bytes)
}

/// Decodes UTF-8, or what a byte order mark announces, and drops the mark.
pub fn decode_text(bytes: &[u8]) -> io::Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(io::Error::new(io::ErrorKind::InvalidData, text!("not-utf8")));
    }
    Ok(text.into_owned())
}

/// Like [`decode_text`], but what is invalid becomes U+FFFD.
pub fn decode_text_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Replaces a file in one step, so that a reader or a crash finds the old bytes or the new, and never a part.
///
/// Missing folders are made. A link is followed, and the file keeps its permissions; a new one is private.
pub fn write_atomic(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let path = canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(fs::canonicalize(folder)?)?;
    file.write_all(bytes.as_ref())?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    // `persist` fails on Windows for a long path, and for a file that anything has open.
    let (_, draft) = file.keep()?;
    rename(&draft, &path).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Whether nothing is at this path. One that merely cannot be read is not gone.
pub fn is_gone(path: impl AsRef<Path>) -> bool {
    path.as_ref().try_exists().is_ok_and(|exists| !exists)
}

/// Removes a folder and all in it, also where a tool made it read-only, as Go does its cache.
/// A folder that is not there is no error.
pub fn remove_tree(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            make_removable(path)?;
            fs::remove_dir_all(path)
        }
        outcome => outcome,
    }
}

/// Opens each folder to its owner before entering it, since a folder may be unreadable too.
#[cfg(unix)]
fn make_removable(root: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

#[cfg(windows)]
#[expect(clippy::permissions_set_readonly_false, reason = "on Windows it clears one attribute, and grants nothing")]
fn make_removable(root: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(root) {
        let entry = entry?;
        let mut permissions = entry.metadata()?.permissions();
        if permissions.readonly() && !entry.path_is_symlink() {
            permissions.set_readonly(false);
            fs::set_permissions(entry.path(), permissions)?;
        }
    }
    Ok(())
}

/// Runs work that blocks, off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
