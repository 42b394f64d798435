//! Keeping the store within its size.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use rusqlite::Connection;
use tiller_protocol::Result;

use super::{Checkpoints, Id, State, Store};
use crate::error::OrFail;
use crate::snapshot::{Folder, Node};
use crate::turn::Trail;

/// A finished turn's trail only matters to the turns that ran beside it.
const TRAIL_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

impl Checkpoints {
    /// The bytes that the objects take on disk.
    pub fn size(&self) -> u64 {
        let size = |name| fs::metadata(self.path(name)).map_or(0, |file| file.len());
        size("objects.db") + size("objects.db-wal")
    }

    /// Once the store is larger than `max_bytes`, drops what nothing refers to, and then the oldest
    /// checkpoints. A running turn keeps its own. While the store is busy, it does nothing.
    pub fn prune(&self, max_bytes: u64) -> Result<()> {
        self.drop_old_trails()?;
        if self.size() <= max_bytes {
            return Ok(());
        }
        let store = self.open()?;
        store.unpin();
        if store.pin.0.try_lock().is_err() {
            return Ok(());
        }
        // Leave some room, or every turn from here on would prune.
        let room = max_bytes / 4 * 3;
        let mut marks = Marks { store: &store, live: HashSet::new(), bytes: 0 };
        let mut full = false;
        let roots = roots(&store.db.lock()).or_fail("prune the checkpoints")?;
        for Root { key, tree, open } in roots {
            let mut found = Vec::new();
            let before = marks.bytes;
            match tree {
                // It only saves time, so it goes alone when it does not fit.
                Some(tree) => marks.tree(tree, &mut found),
                None if full => {}
                None => marks.record(&key, &mut found),
            }
            if open || (marks.bytes <= room && (tree.is_some() || !full)) {
                continue;
            }
            marks.bytes = before;
            for id in &found {
                marks.live.remove(id);
            }
            if tree.is_some() {
                store.write("DELETE FROM latest WHERE root = ?", [&key])?;
            } else {
                full = true;
                store.forget(&key)?;
            }
        }
        sweep(&mut store.db.lock(), &marks.live).or_fail("prune the checkpoints")
    }

    fn drop_old_trails(&self) -> Result<()> {
        for trail in fs::read_dir(self.path("trails")).into_iter().flatten().flatten() {
            let age = trail.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > TRAIL_LIFE) {
                let id = trail.file_name().to_string_lossy().into_owned();
                let record = self.open()?.settled(&id)?;
                if record.is_none_or(|record| record.summary().is_some()) {
                    let _ = fs::remove_file(trail.path());
                }
            }
        }
        Ok(())
    }
}

/// A record, or a workspace's latest tree.
struct Root {
    key: String,
    tree: Option<Id>,
    open: bool,
}

/// Those that matter most come first: what is open, then records, which cannot be made again.
fn roots(db: &Connection) -> rusqlite::Result<Vec<Root>> {
    let mut select = db.prepare(
        "SELECT id, NULL, open, 1 AS rank, time FROM records
         UNION ALL SELECT root, tree, 0, 0, time FROM latest
         ORDER BY open DESC, rank DESC, time DESC",
    )?;
    let roots = select.query_map((), |row| {
        Ok(Root { key: row.get(0)?, tree: row.get::<_, Option<_>>(1)?.map(Id), open: row.get(2)? })
    })?;
    roots.collect()
}

fn sweep(db: &mut Connection, live: &HashSet<Id>) -> rusqlite::Result<()> {
    let batch = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    let ids: Vec<[u8; 32]> =
        (batch.prepare("SELECT id FROM objects")?).query_map((), |row| row.get(0))?.collect::<Result<_, _>>()?;
    for id in ids.into_iter().filter(|id| !live.contains(&Id(*id))) {
        batch.prepare_cached("DELETE FROM objects WHERE id = ?")?.execute([id])?;
    }
    batch.commit()?;
    db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    db.pragma_update(None, "wal_checkpoint", "TRUNCATE")
}

struct Marks<'a> {
    store: &'a Store,
    live: HashSet<Id>,
    bytes: u64,
}

impl Marks<'_> {
    /// Whether the object is new to the marks.
    fn object(&mut self, id: Id, found: &mut Vec<Id>) -> bool {
        const ROW: u64 = 100;
        if !self.live.insert(id) {
            return false;
        }
        let length: rusqlite::Result<u32> = (self.store.db.lock())
            .prepare_cached("SELECT length(data) FROM objects WHERE id = ?")
            .and_then(|mut select| select.query_row([id.0], |row| row.get(0)));
        self.bytes += ROW + u64::from(length.unwrap_or(0));
        found.push(id);
        true
    }

    fn tree(&mut self, id: Id, found: &mut Vec<Id>) {
        if !self.object(id, found) {
            return;
        }
        for entry in Folder::load(self.store, id).unwrap_or_default().entries {
            match entry.node {
                Node::Folder(id) => self.tree(id, found),
                Node::File(id) => drop(self.object(id, found)),
                _ => {}
            }
        }
    }

    fn record(&mut self, id: &str, found: &mut Vec<Id>) {
        let versions: Vec<_> = match self.store.record(id).ok().flatten().map(|found| found.state) {
            Some(State::Recording { tree, .. }) => {
                self.tree(tree, found);
                Trail::read(&self.store.checkpoints, id).kept.into_values().flatten().collect()
            }
            Some(State::Applying(changes) | State::Done(changes)) => {
                changes.files.iter().flat_map(|file| [file.before, file.after]).flatten().collect()
            }
            Some(State::Settled(settled)) => settled.versions().collect(),
            Some(State::Failed(_)) | None => Vec::new(),
        };
        for version in versions {
            self.object(version.id, found);
        }
    }
}
