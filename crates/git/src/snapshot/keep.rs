//! Taking a checkpoint: which files get its time and its bytes.
//!
//! A small project is read as it comes. In a larger one, only small files with changes that git lacks are read during the
//! walk. The others wait until it is over, smallest first. What cannot be read in time is linked or cloned if possible.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use rayon::prelude::*;
use tiller_protocol::{Error, Result, SkipReason};

use super::{Entry, Node};
use crate::file::{self, LINK, clock_lag, now};
use crate::repository::{self, Indexes};
use crate::store::{Id, Limits, Sharing, Store};

const SMALL_FILE: u64 = 1 << 20;
/// Files are read as they come until one of this many parts of the time or the bytes is spent.
const PARTS: u32 = 8;

pub(super) struct FileSaver<'a> {
    store: &'a Store,
    limits: Limits,
    /// How many bytes the scan may write to the store's disk: half of the room, so that the agent's work has some too.
    disk_room: u64,
    indexes: &'a Indexes,
    started: (Instant, i64),
    bytes: AtomicU64,
    /// The files that wait for the walk's end, each with its name in records.
    deferred: Mutex<Vec<(PathBuf, String, Entry)>>,
    failure: OnceLock<Error>,
}

impl<'a> FileSaver<'a> {
    pub fn new(store: &'a Store, limits: Limits, indexes: &'a Indexes) -> Self {
        Self {
            store,
            limits,
            disk_room: store.checkpoints.room() / 2,
            indexes,
            started: (Instant::now(), now()),
            bytes: AtomicU64::new(0),
            deferred: Mutex::default(),
            failure: OnceLock::new(),
        }
    }

    /// Fills in `entry`, or leaves it as skipped until [`FileSaver::keep_deferred`].
    pub fn keep(&self, path: &Path, name: String, entry: &mut Entry) {
        let size = entry.stamp.size;
        let is_early = self.bytes.load(Relaxed) + size <= self.limits.bytes.min(self.disk_room) / u64::from(PARTS)
            && self.started.0.elapsed() < self.limits.time / PARTS;
        let is_object = repository::is_object(&name);
        if !is_early && is_object && self.share(path, &name, entry) {
            return;
        }
        if is_early || (size <= SMALL_FILE && !is_object && !self.indexes.is_clean(path, &entry.stamp)) {
            return self.read_or_share(path, &name, entry);
        }
        entry.node = Node::Skipped(SkipReason::OverLimit);
        self.deferred.lock().push((path.into(), name, entry.clone()));
    }

    /// Gives the entries that were put off, each with its name in records.
    pub fn keep_deferred(&self) -> Vec<(String, Entry)> {
        let mut deferred = std::mem::take(&mut *self.deferred.lock());
        deferred.sort_by_key(|(.., entry)| entry.stamp.size);
        // A bridge hands the files out in order, where `par_iter_mut` would start a thread on the largest.
        deferred.iter_mut().par_bridge().for_each(|(path, name, entry)| self.read_or_share(path, name, entry));
        deferred.into_iter().map(|(_, name, entry)| (name, entry)).collect()
    }

    pub fn is_over(&self) -> bool {
        self.failure.get().is_some() || self.started.0.elapsed() > self.limits.time
    }

    /// A store that cannot be written fails the whole checkpoint, once all threads are back.
    pub fn stored(&self, id: Result<Id>, node: fn(Id) -> Node) -> Node {
        id.map(node).unwrap_or_else(|failure| {
            let _ = self.failure.set(failure);
            Node::Skipped(SkipReason::Unreadable)
        })
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    fn read_or_share(&self, path: &Path, name: &str, entry: &mut Entry) {
        let stamp = entry.stamp;
        if let Err(reason) = self.reserve(stamp.size) {
            entry.node = Node::Skipped(reason);
            // Trying costs a call for each file, which is too much for all that a slow walk has left over.
            if stamp.size > SMALL_FILE || !self.is_over() {
                self.share(path, name, entry);
            }
        } else if let Ok(bytes) = file::read(path, &stamp, self.limits.file) {
            entry.fresh = stamp.changed + clock_lag(stamp.changed) >= self.started.1;
            entry.node = self.stored(self.store.put(&bytes), Node::File);
        } else {
            entry.node = Node::Skipped(SkipReason::Unreadable);
        }
    }

    /// Counts a file of this size as read, or says why it may not be.
    fn reserve(&self, size: u64) -> Result<(), SkipReason> {
        if size > self.limits.file {
            return Err(SkipReason::TooLarge);
        }
        if self.is_over() {
            return Err(SkipReason::OverLimit);
        }
        let most = self.limits.bytes.min(self.disk_room);
        let reserved = self.bytes.fetch_update(Relaxed, Relaxed, |bytes| Some(bytes + size).filter(|sum| *sum <= most));
        reserved
            .map(drop)
            .map_err(|_| if most < self.limits.bytes { SkipReason::DiskFull } else { SkipReason::OverLimit })
    }

    fn share(&self, path: &Path, name: &str, entry: &mut Entry) -> bool {
        let sharing = if repository::is_object(name) { Sharing::Link } else { Sharing::Clone };
        let shared = (entry.stamp.mode != LINK).then(|| self.store.share(path, sharing)).flatten();
        let Some((id, stamp)) = shared else { return false };
        entry.node = Node::Shared(id);
        entry.stamp = stamp;
        true
    }
}
