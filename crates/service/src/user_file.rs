//! Files that a person names: where a name leads, and saving an export there.

use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use tiller_protocol::{Error, Result};

/// With a leading `~` replaced by the person's home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// A relative name is refused: a client cannot know which folder the service was started in.
pub(crate) fn locate(name: &str) -> Result<PathBuf> {
    let refuse =
        || Error::bad_input(format!("`{name}` is a relative path. Give a whole one, or one that starts with `~/`."));
    Some(expand_home(name.as_ref())).filter(|path| path.is_absolute()).ok_or_else(refuse)
}

pub(crate) fn in_downloads(name: &str) -> Result<PathBuf> {
    let folder = dirs::download_dir().or_else(std::env::home_dir);
    Ok(folder.ok_or_else(|| Error::bad_input("Say which file to write."))?.join(name))
}

/// Writes the whole file or nothing, and gives its path. One that exists is replaced only with `force`.
pub(crate) fn save(path: &Path, content: &[u8], force: bool) -> Result<String> {
    let shown = path.display().to_string();
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::bad_input(format!("{shown} is a folder or a device. Name a file.")));
    }
    let saved = if force { replace_file(path, content) } else { create_file(path, content) };
    match saved {
        Ok(()) => Ok(shown),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(Error::conflict(format!(
            "{shown} exists, and was left as it is. Choose another name, or replace it with --force."
        ))),
        Err(cause) => Err(Error::bad_input(format!("{shown} cannot be written: {cause}. Choose another place."))),
    }
}

/// Writes a file in one step, for its owner's eyes only.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    draft(path, content)?.persist(path)?;
    Ok(())
}

fn create_file(path: &Path, content: &[u8]) -> io::Result<()> {
    draft(path, content)?.persist_noclobber(path)?;
    Ok(())
}

fn draft(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
