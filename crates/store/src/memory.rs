//! Memory's records, and forgetting them for good.

use std::{collections::HashSet, fs::File, io::Write, path::Path};

use rusqlite::{Connection, params};
use tiller_protocol::{Error, Memory, MemoryId, Result, Seq, SessionId, Topic, text};

use crate::{
    Store, backup,
    database::{execute, json, readable_rows, rows},
    error::StoreResult,
    locks,
    transaction::Durability,
};

/// The ids that were forgotten, one a line. The file is outside the database, so a backup cannot bring them back.
const FORGOTTEN: &str = "forgotten";

impl Store {
    pub async fn has_memories(&self) -> Result<bool> {
        self.read(|db| Ok(db.query_row("SELECT EXISTS (SELECT 1 FROM memory)", [], |row| row.get(0))?)).await
    }

    /// The records whose scope matches one of these globs, as they stand, newest first.
    pub async fn memories(&self, scopes: Vec<String>) -> Result<Vec<Memory>> {
        let sql = "SELECT data, max(revision) FROM memory WHERE scope GLOB ? GROUP BY id";
        let mut all = self.read_memories(sql, scopes).await?;
        all.sort_by_key(|memory| std::cmp::Reverse(memory.updated));
        Ok(all)
    }

    /// Newest first.
    pub async fn memory_revisions(&self, id: &MemoryId) -> Result<Vec<Memory>> {
        self.read_memories("SELECT data FROM memory WHERE id = ? ORDER BY revision DESC", vec![id.to_string()]).await
    }

    pub async fn memory(&self, id: &MemoryId) -> Result<Memory> {
        let missing = || Error::not_found(text!("no-such-memory", id));
        self.memory_revisions(id).await?.into_iter().next().ok_or_else(missing)
    }

    async fn read_memories(&self, sql: &'static str, keys: Vec<String>) -> Result<Vec<Memory>> {
        let home = self.home().to_owned();
        let (restored, kept): (Vec<Memory>, _) = self
            .read(move |db| {
                let found: StoreResult<Vec<Vec<Memory>>> =
                    keys.iter().map(|key| readable_rows(db, sql, [key], |row| json(row, 0))).collect();
                let forgotten = forgotten(&home);
                Ok(found?.into_iter().flatten().partition(|memory| forgotten.contains(memory.id.as_str())))
            })
            .await?;
        if !restored.is_empty() {
            self.forget(restored.into_iter().map(|memory| memory.id).collect()).await?;
        }
        Ok(kept)
    }

    /// Fails unless `memory` is the next revision of its record.
    pub async fn save_memory(&self, memory: Memory) -> Result<Memory> {
        self.write(Durability::PowerLoss, move |db| {
            let id = memory.id.as_str();
            let last: Option<u32> =
                db.query_row("SELECT max(revision) FROM memory WHERE id = ?", [id], |row| row.get(0))?;
            if last.unwrap_or(0) + 1 != memory.revision {
                return Err(Error::conflict(text!("memory-changed-meanwhile", id)).into());
            }
            let row = params![id, memory.revision, memory.scope, serde_json::to_string(&memory)?];
            with_secure_delete(db, || db.change(Topic::Memory, "INSERT INTO memory VALUES (?, ?, ?, ?)", row))?;
            Ok(memory)
        })
        .await
    }

    /// Erases every revision of these records: from the database, its write-ahead log and the backups.
    pub async fn forget(&self, ids: Vec<MemoryId>) -> Result<()> {
        let list = self.home().join(FORGOTTEN);
        let erased = ids.clone();
        self.write(Durability::PowerLoss, move |db| {
            let mut file = File::options().create(true).append(true).open(list)?;
            file.write_all(erased.iter().flat_map(|id| ["\n", id.as_str()]).collect::<String>().as_bytes())?;
            file.sync_all()?;
            db.announce([Topic::Memory]);
            erase(db, &erased)
        })
        .await?;
        self.blocking(move |store| {
            store.0.database.writer.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
            let _changing = locks::lock(store.home(), backup::LOCK)?;
            for path in backup::newest_first(store.home()) {
                let taken = path.metadata()?.modified()?;
                // A backup from before there was memory has no such table.
                if erase(&Connection::open(&path)?, &ids).is_ok() {
                    File::options().write(true).open(path)?.set_modified(taken)?;
                }
            }
            Ok(())
        })
        .await
    }

    /// The sessions in whose log one of these records is named.
    pub async fn sessions_naming(&self, ids: &[MemoryId]) -> Result<Vec<SessionId>> {
        let ids = serde_json::to_string(ids).map_err(Error::internal)?;
        let sql = "SELECT DISTINCT session FROM events WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(events.data, value))";
        self.read(move |db| rows(db, sql, [ids], |row| Ok(row.get::<_, String>(0)?.into()))).await
    }

    /// The project that is known by this key: its folder's identity, its first commit or its path.
    pub async fn project_by_key(&self, key: String) -> Result<Option<String>> {
        let sql = "SELECT project FROM memory_projects WHERE mark = ?";
        self.read(move |db| Ok(rows(db, sql, [key], |row| Ok(row.get(0)?))?.pop())).await
    }

    /// Records the keys by which a project is known again after a move, or in another checkout.
    pub async fn set_project_keys(&self, project: String, keys: Vec<String>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO memory_projects VALUES (?, ?)";
        self.write(Durability::PowerLoss, move |db| {
            keys.iter().try_for_each(|key| execute(db, sql, [key, &project]).map(drop))
        })
        .await
    }

    /// The last event that memories were distilled from.
    pub async fn distilled(&self, session: &SessionId) -> Result<Seq> {
        let sql = "SELECT seq FROM memory_distilled WHERE session = ?";
        let session = session.to_string();
        self.read(move |db| Ok(rows(db, sql, [session], |row| Ok(row.get(0)?))?.pop().unwrap_or(0))).await
    }

    pub async fn set_distilled(&self, session: &SessionId, seq: Seq) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO memory_distilled VALUES (?, ?)";
        let session = session.to_string();
        self.write(Durability::PowerLoss, move |db| execute(db, sql, params![session, seq]).map(drop)).await
    }
}

fn forgotten(home: &Path) -> HashSet<String> {
    std::fs::read_to_string(home.join(FORGOTTEN)).unwrap_or_default().lines().map(String::from).collect()
}

fn erase(db: &Connection, ids: &[MemoryId]) -> StoreResult<()> {
    with_secure_delete(db, || {
        ids.iter().try_for_each(|id| execute(db, "DELETE FROM memory WHERE id = ?", [id.as_str()]).map(drop))
    })
}

/// SQLite otherwise leaves old bytes where a row was, also when an insert moves it.
fn with_secure_delete<T>(db: &Connection, write: impl FnOnce() -> StoreResult<T>) -> StoreResult<T> {
    db.execute_batch("PRAGMA secure_delete = ON")?;
    let done = write();
    db.execute_batch("PRAGMA secure_delete = OFF")?;
    done
}
