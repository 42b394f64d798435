//! Images and other large things, as files named by their hash.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use tiller_protocol::{Error, Result};

use crate::error::StoreError;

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
            _ => StoreError::Io(cause).explain(&self.home),
        })
    }

    /// Gives the hash once the bytes are on disk.
    pub fn write(&self, bytes: &[u8]) -> Result<String> {
        let hash = blake3::hash(bytes).to_string();
        let path = self.home.join("blobs").join(&hash);
        if !path.exists() {
            tiller_io::write_atomic(&path, bytes).map_err(|cause| StoreError::Io(cause).explain(&self.home))?;
        }
        Ok(hash)
    }
}
