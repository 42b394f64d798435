//! Contents, compressed and named by their hash.

use std::collections::HashMap;
use std::fmt;

use rusqlite::{OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};
use tiller_protocol::Result;

use super::Store;
use crate::error::{OrFail, gone};
use crate::file::{Found, Version};

/// Objects are written in batches of this many bytes, so other writers get their turn.
const BATCH: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Id(pub [u8; 32]);

impl Id {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        Ok(Self(blake3::Hash::from_hex(hex)?.into()))
    }
}

#[derive(Default)]
pub(super) struct Pending {
    objects: HashMap<Id, Vec<u8>>,
    bytes: usize,
}

impl Store {
    /// The object is on disk after the next [`Store::flush`].
    pub fn put(&self, bytes: &[u8]) -> Result<Id> {
        let id = Id::of(bytes);
        let mut packed = lz4_flex::compress_prepend_size(bytes);
        packed.shrink_to_fit();
        let mut pending = self.pending.lock();
        pending.bytes += packed.len();
        pending.objects.insert(id, packed);
        if pending.bytes >= BATCH {
            drop(pending);
            self.flush()?;
        }
        Ok(id)
    }

    /// Stores what was found, if it is a file.
    pub fn keep(&self, found: &Found) -> Result<Option<Version>> {
        let Found::File { bytes, mode } = found else { return Ok(None) };
        Ok(Some(Version { id: self.put(bytes)?, mode: *mode }))
    }

    pub fn get(&self, id: Id) -> Result<Vec<u8>> {
        let pending = self.pending.lock().objects.get(&id).cloned();
        let packed = match pending {
            Some(packed) => Some(packed),
            None => self
                .db
                .lock()
                .prepare_cached("SELECT data FROM objects WHERE id = ?")
                .and_then(|mut select| select.query_row([id.0], |row| row.get(0)).optional())
                .or_fail("read a checkpoint")?,
        };
        let bytes = packed.and_then(|packed| lz4_flex::decompress_size_prepended(&packed).ok());
        bytes.filter(|bytes| Id::of(bytes) == id).ok_or_else(gone)
    }

    pub fn flush(&self) -> Result<()> {
        let mut db = self.db.lock();
        let Pending { objects, .. } = std::mem::take(&mut *self.pending.lock());
        if objects.is_empty() {
            return Ok(());
        }
        let mut write = || {
            let batch = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (id, packed) in &objects {
                let mut insert = batch.prepare_cached("INSERT OR IGNORE INTO objects VALUES (?, ?)")?;
                insert.execute((id.0, packed))?;
            }
            batch.commit()
        };
        write().or_fail("write a checkpoint")
    }
}
