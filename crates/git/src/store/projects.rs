//! The store by project: how much each takes, and forgetting one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tiller_protocol::{Result, text};

use super::prune::Marks;
use super::{Checkpoints, Id, State, Store};

/// A record that is not open.
struct Finished {
    id: String,
    root: PathBuf,
}

impl Checkpoints {
    /// The bytes that each folder's checkpoints take. What several share counts for the one that used it last.
    pub fn bytes_by_root(&self) -> Result<BTreeMap<PathBuf, u64>> {
        let mut sizes = BTreeMap::new();
        if self.size() == 0 {
            return Ok(sizes);
        }
        let store = self.open()?;
        let mut marks = Marks::new(&store);
        for Finished { id, root } in store.finished_records()? {
            let before = marks.bytes;
            marks.record(&id)?;
            *sizes.entry(root).or_default() += marks.bytes - before;
        }
        for (root, tree) in store.latest_trees()? {
            let before = marks.bytes;
            marks.tree(tree);
            *sizes.entry(root).or_default() += marks.bytes - before;
        }
        Ok(sizes)
    }

    /// Drops the checkpoints of each folder for which `is_unwanted` holds. A running turn's stay,
    /// and so does what a worktree's next merge needs. Gives false, and does nothing, while the store is in use.
    pub fn discard(&self, is_unwanted: impl Fn(&Path) -> bool) -> Result<bool> {
        if self.size() == 0 {
            return Ok(true);
        }
        let store = self.open()?;
        if !store.try_take_alone() {
            return Ok(false);
        }
        let mut roots = BTreeSet::new();
        for Finished { id, root } in store.finished_records()? {
            if is_unwanted(&root) && !store.is_needed_to_merge(&id)? {
                store.forget(&id)?;
                roots.insert(root);
            }
        }
        for (root, _) in store.latest_trees()? {
            if is_unwanted(&root) {
                store.write("DELETE FROM latest WHERE root = ?", [root.to_string_lossy()])?;
                roots.insert(root);
            }
        }
        for gone in roots.iter().filter(|root| !root.exists()) {
            fs::remove_file(self.path(&format!("locks/{}", Id::of(gone.as_os_str().as_encoded_bytes())))).ok();
        }
        if !roots.is_empty() {
            self.sweep(&store, u64::MAX, u64::MAX)?;
        }
        Ok(true)
    }
}

impl Store {
    /// Newest first.
    fn finished_records(&self) -> Result<Vec<Finished>> {
        let select = "SELECT id, root FROM records WHERE open = 0 ORDER BY time DESC";
        let read = |row: &rusqlite::Row| Ok(Finished { id: row.get(0)?, root: row.get::<_, String>(1)?.into() });
        self.with_db(|| text!("doing-read-checkpoints"), |db| db.prepare(select)?.query_map((), read)?.collect())
    }

    /// Each folder's latest checkpoint, newest first.
    fn latest_trees(&self) -> Result<Vec<(PathBuf, Id)>> {
        let select = "SELECT root, tree FROM latest ORDER BY time DESC";
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?.into(), Id(row.get(1)?)));
        self.with_db(|| text!("doing-read-checkpoints"), |db| db.prepare(select)?.query_map((), read)?.collect())
    }

    fn is_needed_to_merge(&self, id: &str) -> Result<bool> {
        Ok(self.record(id)?.is_some_and(|record| matches!(record.state, State::Settled(_)) && record.root.is_dir()))
    }
}
