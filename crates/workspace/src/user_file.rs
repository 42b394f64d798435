//! Files that a person names: where a name leads, and saving an export there.

use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use tiller_protocol::{Error, Result, text};

/// With a leading `~` replaced by the person's home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// A relative name is refused: a client cannot know which folder the service was started in.
pub fn locate(name: &str) -> Result<PathBuf> {
    let refuse = || Error::bad_input(text!("relative-path", name));
    Some(expand_home(name.as_ref())).filter(|path| path.is_absolute()).ok_or_else(refuse)
}

pub fn in_downloads(name: &str) -> Result<PathBuf> {
    let folder = dirs::download_dir().or_else(std::env::home_dir);
    Ok(folder.ok_or_else(|| Error::bad_input(text!("name-file-to-write")))?.join(name))
}

/// Writes the whole file or nothing, and gives its path. One that exists is replaced only with `force`.
pub fn save(path: &Path, content: &[u8], force: bool) -> Result<String> {
    let shown = path.display().to_string();
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::bad_input(text!("not-a-file-path", shown)));
    }
    let saved = if force { tiller_io::write_atomic(path, content) } else { create_file(path, content) };
    match saved {
        Ok(()) => Ok(shown),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(Error::conflict(text!("file-exists", shown))),
        Err(cause) => Err(Error::bad_input(text!("file-unwritable", shown, cause))),
    }
}

/// Makes a file in one step, for its owner alone, and fails if there is one.
fn create_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}
