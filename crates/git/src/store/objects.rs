//! Contents, compressed and named by their hash.

use std::collections::HashMap;
use std::fmt;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};
use tiller_protocol::{Result, text};

use super::Store;
use crate::error::gone;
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
        self.find(id)?.ok_or_else(gone)
    }

    /// Reads an object. `None` for an object that is large, missing or damaged. A damaged one is dropped.
    pub fn find(&self, id: Id) -> Result<Option<Vec<u8>>> {
        let pending = self.pending.lock().objects.get(&id).cloned();
        let stored = |db: &mut Connection| {
            let mut select = db.prepare_cached("SELECT CAST(data AS BLOB) FROM objects WHERE id = ?")?;
            select.query_row([id.0], |row| row.get::<_, Vec<u8>>(0)).optional()
        };
        let packed = if pending.is_some() { pending } else { self.with_db(|| text!("doing-read-checkpoint"), stored)? };
        let Some(packed) = packed else { return Ok(None) };
        let bytes = lz4_flex::decompress_size_prepended(&packed).ok().filter(|bytes| Id::of(bytes) == id);
        if bytes.is_none() {
            self.drop_damaged(id);
        }
        Ok(bytes)
    }

    /// Whether the object is there and whole, whatever its size.
    pub fn has(&self, id: Id) -> Result<bool> {
        Ok(self.find(id)?.is_some() || self.has_large(id))
    }

    /// An object that is there already is written again if it differs, which mends a damaged one.
    pub fn flush(&self) -> Result<()> {
        const INSERT: &str =
            "INSERT INTO objects VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET data = ?2 WHERE data != ?2";
        if self.pending.lock().objects.is_empty() {
            return Ok(());
        }
        let mut objects = HashMap::new();
        self.with_db(
            || text!("doing-write-checkpoint"),
            |db| {
                objects.extend(std::mem::take(&mut *self.pending.lock()).objects);
                let batch = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                for (id, packed) in &objects {
                    batch.prepare_cached(INSERT)?.execute((id.0, packed))?;
                }
                batch.commit()
            },
        )
    }
}
