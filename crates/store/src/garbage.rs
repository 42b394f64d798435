//! Removes from the database and beside it what nothing needs any more. Other processes may work meanwhile.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use jiff::SignedDuration;
use rusqlite::Connection;
use tiller_protocol::{Answer, Error, EventBody, Occurrence, Result, Session, SessionId, Time, Topic};

use crate::{
    Record, Store,
    database::{execute, json, readable_rows, rows},
    error::StoreResult,
    locks, log, mailbox,
    transaction::{Durability, Transaction},
};

const RESTORABLE_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
/// An image is stored before the message that holds it is sent, so a new blob needs no reference.
const BLOB_GRACE: Duration = Duration::from_secs(24 * 3600);
/// For each trigger.
const KEPT_OCCURRENCES: u32 = 1000;
/// An older report leaves the inbox, and stays in its session's log.
const KEPT_REPORTS: u32 = 500;

impl Store {
    /// Removes the sessions that were deleted 30 days before `now`, old occurrences and reports, the blobs that
    /// nothing refers to, old outputs, and the files of free locks.
    pub async fn collect_garbage(&self, now: Time) -> Result<()> {
        self.erase_deleted(move |_, deleted| now.0.duration_since(deleted.0) > RESTORABLE_FOR).await?;
        self.write(Durability::Crash, |db| {
            drop_old_occurrences(db)?;
            expire_old_reports(db)
        })
        .await?;
        self.blocking(move |store| {
            store.remove_unused_blobs(now)?;
            store.outputs().remove_old(SystemTime::try_from(now.0).map_err(Error::internal)?);
            mailbox::remove_abandoned(store.home());
            Ok(locks::remove_free(store.home())?)
        })
        .await
    }

    /// Erases a workspace's deleted sessions now, so that they cannot be restored.
    pub async fn erase_deleted_sessions(&self, workspace: &str) -> Result<()> {
        let workspace = workspace.to_owned();
        self.erase_deleted(move |session, _| session.workspace == workspace).await?;
        self.blocking(|store| store.remove_unused_blobs(Time::now())).await
    }

    /// Gives the database's unused pages back to the disk, if they are a quarter of it. Writers wait meanwhile.
    pub async fn compact(&self) -> Result<()> {
        self.blocking(|store| {
            let db = store.0.database.writer.lock();
            let pages = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
            if pages("freelist_count")? >= pages("page_count")? / 4 {
                db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(())
        })
        .await
    }

    /// `is_due` is given each deleted session, whoever it belongs to, and the time of its deletion.
    async fn erase_deleted(&self, is_due: impl Fn(&Session, Time) -> bool + Send + 'static) -> Result<()> {
        self.blocking(move |store| {
            let deleted = |db: &Connection| rows(db, "SELECT id FROM sessions WHERE deleted", [], session_id);
            for id in store.0.database.read(deleted)? {
                // A transaction for each, so that no writer waits long. The session may have been restored meanwhile.
                store.write_blocking(Durability::Crash, |db| {
                    let sql = "SELECT data FROM sessions WHERE id = ?";
                    let session: Option<Session> = readable_rows(db, sql, [id.as_str()], |row| json(row, 0))?.pop();
                    if !session.is_some_and(|session| session.deleted.is_some_and(|time| is_due(&session, time))) {
                        return Ok(());
                    }
                    let tree = with_descendants(db, &id)?;
                    if tree.iter().any(|session| store.is_owned(session)) {
                        return Ok(());
                    }
                    for session in &tree {
                        store.outputs().remove_all_of(session)?;
                        erase(db, session)?;
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })
        .await
    }

    fn remove_unused_blobs(&self, now: Time) -> StoreResult<()> {
        let written_before = SystemTime::try_from(now.0).map_err(Error::internal)? - BLOB_GRACE;
        let mut unused = self.blobs().written_before(written_before);
        if unused.is_empty() {
            return Ok(());
        }
        self.0.database.read(|db| drop_mentioned(db, &mut unused))?;
        Ok(self.blobs().remove(&unused, written_before)?)
    }
}

fn session_id(row: &rusqlite::Row<'_>) -> StoreResult<SessionId> {
    Ok(row.get::<_, String>(0)?.into())
}

fn with_descendants(db: &Connection, root: &SessionId) -> StoreResult<Vec<SessionId>> {
    let sql = "WITH RECURSIVE tree (id) AS (
                   VALUES (?) UNION SELECT sessions.id FROM tree JOIN sessions ON owner = tree.id
               ) SELECT id FROM tree";
    rows(db, sql, [root.as_str()], session_id)
}

/// The session's usage stays, since the money was spent.
fn erase(db: &Transaction<'_>, session: &SessionId) -> StoreResult<()> {
    let id = [session.as_str()];
    for table in ["events", "inbox", "queue", "audit", "memory_distilled"] {
        execute(db, &format!("DELETE FROM {table} WHERE session = ?"), id)?;
    }
    execute(db, "DELETE FROM records WHERE id = ?1 OR scope = ?1", id)?;
    db.change(Topic::Rules, "DELETE FROM rules WHERE json_valid(data) AND data ->> '$.scope.session' = ?", id)?;
    db.change(Topic::Sessions, "DELETE FROM sessions WHERE id = ?", id)?;
    Ok(())
}

/// An occurrence whose work has not ended is named by a watch, and stays.
fn drop_old_occurrences(db: &Transaction<'_>) -> StoreResult<()> {
    let sql = "DELETE FROM records WHERE rowid IN (
                   SELECT row FROM (
                       SELECT rowid AS row, id, row_number() OVER (PARTITION BY scope ORDER BY rowid DESC) AS rank
                       FROM records WHERE kind = ?1
                   ) AS ranked
                   WHERE rank > ?2 AND NOT EXISTS (SELECT 1 FROM records WHERE kind = 'watch' AND instr(data, ranked.id))
               )";
    db.change(Occurrence::TOPIC, sql, (Occurrence::KIND, KEPT_OCCURRENCES)).map(drop)
}

fn expire_old_reports(db: &Transaction<'_>) -> StoreResult<()> {
    let sql = "SELECT session, id FROM inbox WHERE request ->> 'kind' = 'report' ORDER BY time DESC LIMIT -1 OFFSET ?";
    let old = rows(db, sql, [KEPT_REPORTS], |row| Ok((session_id(row)?, row.get::<_, String>(1)?)))?;
    for (session, item) in old {
        log::append(db, &session, vec![EventBody::Answered { item: item.into(), answer: Answer::Expired }])?;
    }
    Ok(())
}

/// Searches the stored text itself, so that a blob which only an unknown event names stays too.
fn drop_mentioned(db: &Connection, hashes: &mut BTreeSet<String>) -> StoreResult<()> {
    let mut statement = db.prepare("SELECT data FROM events UNION ALL SELECT data FROM records")?;
    let mut texts = statement.query([])?;
    while !hashes.is_empty()
        && let Some(row) = texts.next()?
    {
        let text = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
        for string in text.split('"').filter(|string| string.len() == 2 * blake3::OUT_LEN) {
            hashes.remove(string);
        }
    }
    Ok(())
}
