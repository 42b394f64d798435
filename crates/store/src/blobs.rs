//! Images and other large things, as files named by their hash.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::SystemTime,
};

use tiller_protocol::{Error, Result, text};

use crate::{error::StoreError, locks};

#[derive(Clone)]
pub struct Blobs {
    home: PathBuf,
}

impl Blobs {
    pub(crate) fn new(home: &Path) -> Self {
        Self { home: home.into() }
    }

    pub fn read(&self, hash: &str) -> Result<Vec<u8>> {
        let missing = || Error::not_found(text!("blob-gone", hash));
        let name = blake3::Hash::from_hex(hash).map_err(|_| missing())?.to_string();
        fs::read(self.folder().join(name)).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => missing(),
            _ => StoreError::Io(cause).explain(&self.home),
        })
    }

    /// Gives the hash once the bytes are on disk.
    pub fn write(&self, bytes: &[u8]) -> Result<String> {
        let hash = blake3::hash(bytes).to_string();
        self.write_as(&hash, bytes).map_err(|cause| StoreError::Io(cause).explain(&self.home))?;
        Ok(hash)
    }

    fn write_as(&self, hash: &str, bytes: &[u8]) -> io::Result<()> {
        let _writing = locks::lock_shared(&self.home, locks::BLOBS)?;
        let path = self.folder().join(hash);
        match File::options().write(true).open(&path) {
            // The blob counts as new again, so that it is not removed before an event refers to it.
            Ok(existing) => existing.set_modified(SystemTime::now()),
            Err(_) => tiller_io::write_atomic(&path, bytes),
        }
    }

    pub(crate) fn written_before(&self, time: SystemTime) -> BTreeSet<String> {
        let entries = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        let old = entries.filter(|entry| is_older(&entry.path(), time));
        old.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// Spares the blobs that were written again since `written_before`.
    pub(crate) fn remove(&self, hashes: &BTreeSet<String>, written_before: SystemTime) -> io::Result<()> {
        let _alone = locks::lock(&self.home, locks::BLOBS)?;
        let paths = hashes.iter().map(|hash| self.folder().join(hash));
        paths.filter(|path| is_older(path, written_before)).try_for_each(fs::remove_file)
    }

    fn folder(&self) -> PathBuf {
        self.home.join("blobs")
    }
}

fn is_older(path: &Path, time: SystemTime) -> bool {
    path.metadata().and_then(|file| file.modified()).is_ok_and(|modified| modified < time)
}
