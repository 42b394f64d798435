//! Images and other large things, as files named by their hash.

use std::{
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use tiller_protocol::{Error, Result};

use crate::failure::{Attempt, Failure};

#[derive(Clone)]
pub struct Blobs {
    home: PathBuf,
}

impl Blobs {
    pub(crate) fn new(home: &Path) -> Self {
        Self { home: home.into() }
    }

    pub fn read(&self, hash: &str) -> Result<Vec<u8>> {
        let missing = || Error::not_found(format!("The stored file `{hash}` is gone. Attach it again."));
        let name = blake3::Hash::from_hex(hash).map_err(|_| missing())?.to_string();
        std::fs::read(self.home.join("blobs").join(name)).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => missing(),
            _ => Failure::Io(cause).explain(&self.home),
        })
    }

    /// Gives the hash once the bytes are on disk.
    pub fn write(&self, bytes: &[u8]) -> Result<String> {
        let hash = blake3::hash(bytes).to_string();
        let path = self.home.join("blobs").join(&hash);
        if !path.exists() {
            replace(&path, bytes).map_err(|failure| failure.explain(&self.home))?;
        }
        Ok(hash)
    }
}

/// Writes a whole file or nothing.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Attempt<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|failed| failed.error)?;
    Ok(())
}
