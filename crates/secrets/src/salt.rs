//! The random key with which a mask is derived from its secret.
//!
//! With it, a mask is no help in guessing a password. It is kept in a file, because a mask that one
//! process gave the model may be turned back into its secret by another.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

type Key = [u8; blake3::KEY_LEN];

#[derive(Default)]
pub struct Salt {
    file: Option<PathBuf>,
    key: OnceLock<Key>,
}

impl Salt {
    pub fn kept_in(file: PathBuf) -> Self {
        Self { file: Some(file), key: OnceLock::new() }
    }

    /// Hashes a value with the home's key. If the key's file cannot be used, the key lasts only as long as the process.
    /// Masks still hide their secrets then, and a write that holds an older one is refused.
    pub fn hash(&self, value: &str) -> blake3::Hash {
        let key = self.key.get_or_init(|| {
            let mut fresh = Key::default();
            getrandom::fill(&mut fresh).expect("the system has a source of randomness");
            self.file.as_deref().and_then(|file| load_or_save(file, fresh).ok()).unwrap_or(fresh)
        });
        blake3::keyed_hash(key, value.as_bytes())
    }
}

fn load_or_save(file: &Path, fresh: Key) -> io::Result<Key> {
    if !file.exists() {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        draft.write_all(&fresh)?;
        draft.as_file().sync_data()?;
        // If another process was faster, its key holds.
        draft.persist_noclobber(file).ok();
    }
    Key::try_from(std::fs::read(file)?).map_err(|_| io::ErrorKind::InvalidData.into())
}
