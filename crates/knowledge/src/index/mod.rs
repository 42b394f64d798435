//! The search index: a cache that is told what should be in it, and catches up.
//!
//! A few changes go into a layer in memory, which hides their old versions on disk. So one edit costs
//! the same at any size, a small library never touches the disk, and no search depends on a lock
//! that another process holds.

mod layer;
mod rank;
mod terms;

use std::path::{Path, PathBuf};

pub use rank::{Query, Ranked};
use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::TantivyDocument;

use self::layer::{Layer, Segment};

/// Change it with the schema, the terms or the records.
const FORMAT: &str = "2";
const MOST_IN_MEMORY: usize = 32;

pub type Key = u64;
/// A kind of document, as one bit. A search takes any number of them.
pub type Class = u8;
pub const ANY: Class = Class::MAX;

pub struct Doc {
    /// Differs whenever the document does.
    pub stamp: u64,
    pub class: Class,
    pub title: String,
    pub summary: String,
    pub tags: String,
    pub stored: Stored,
}

pub struct Stored {
    /// Whatever its owner wants back with a hit.
    pub record: String,
    pub body: String,
}

/// A full-text index. The default one lives in memory alone.
#[derive(Default)]
pub struct Index {
    folder: Option<PathBuf>,
    disk: Layer,
    fresh: Layer,
    /// The documents that differ from the disk. `None` is a removal.
    pending: FxHashMap<Key, Option<TantivyDocument>>,
}

pub fn key(name: &str) -> Key {
    Key::from_le_bytes(blake3::hash(name.as_bytes()).as_bytes().first_chunk().copied().unwrap_or_default())
}

/// The name under which an index in this folder is opened. `None` if it is of another format, or no index.
pub fn name_of_folder(folder: &str) -> Option<&str> {
    folder.strip_suffix(FORMAT)?.strip_suffix('-')
}

impl Index {
    pub fn open(cache: &Path, name: &str) -> Self {
        let folder = cache.join(format!("{name}-{FORMAT}"));
        let disk = folder
            .join("meta.json")
            .exists()
            .then(|| Layer::open(&folder).inspect_err(|cause| discard(&folder, cause)).ok());
        Self { disk: disk.flatten().unwrap_or_default(), folder: Some(folder), ..Self::default() }
    }

    /// Makes it hold what is `wanted`, each with its stamp. With `suspects`, only those can have changed.
    pub fn sync<T: Sync>(
        &mut self,
        wanted: &FxHashMap<Key, (T, u64)>,
        suspects: Option<Vec<Key>>,
        load: impl Fn(&T, u64) -> Option<Doc> + Sync,
    ) {
        let load = |key| wanted.get(&key).and_then(|(source, stamp)| load(source, *stamp));
        let mut changed = self.differences(wanted, suspects);
        if changed.is_empty() {
            return;
        }
        let all: FxHashSet<_> = changed.iter().chain(self.pending.keys()).copied().collect();
        if let Some(folder) = self.folder.as_ref().filter(|_| all.len() > MOST_IN_MEMORY) {
            match Layer::write(folder, &Vec::from_iter(all), load) {
                Ok(Some(disk)) => {
                    self.disk = disk;
                    self.fresh = Layer::default();
                    self.pending = FxHashMap::default();
                    // Another process may have written or deleted it meanwhile.
                    changed = self.differences(wanted, None);
                }
                Ok(None) => {}
                Err(cause) => discard(folder, &cause),
            }
        }
        for key in changed {
            self.disk.hide(key);
            self.pending.insert(key, load(key).map(|doc| layer::document(key, doc)));
        }
        if !self.pending.is_empty() {
            let fresh = Layer::in_memory(self.pending.values().flatten());
            self.fresh = fresh.inspect_err(|cause| tracing::warn!("indexing: {cause}")).unwrap_or_default();
        }
    }

    /// The keys that are missing, out of date, or no longer wanted.
    pub fn differences<T>(&self, wanted: &FxHashMap<Key, (T, u64)>, suspects: Option<Vec<Key>>) -> Vec<Key> {
        let unwanted = self.disk.slots.keys().chain(self.fresh.slots.keys()).filter(|key| !wanted.contains_key(key));
        let mut keys = suspects.unwrap_or_else(|| wanted.keys().chain(unwanted).copied().collect());
        let stamp = |key: &Key| self.fresh.slots.get(key).or_else(|| self.disk.slots.get(key)).map(|slot| slot.stamp);
        keys.retain(|key| stamp(key) != wanted.get(key).map(|(_, stamp)| *stamp));
        keys
    }

    pub fn get(&self, key: Key, classes: Class) -> Option<Stored> {
        self.fresh.get(key, classes).or_else(|| self.disk.get(key, classes))
    }

    pub fn all(&self, classes: Class) -> impl Iterator<Item = Stored> {
        self.segments().flat_map(move |segment| {
            let docs = (0..).zip(&segment.classes).filter(move |(_, class)| *class & classes != 0);
            docs.filter_map(|(doc, _)| segment.stored(doc))
        })
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.disk.segments.iter().chain(&self.fresh.segments)
    }
}

fn discard(folder: &Path, cause: &tantivy::TantivyError) {
    tracing::warn!("{} will be rebuilt: {cause}", folder.display());
    std::fs::remove_dir_all(folder).ok();
}
