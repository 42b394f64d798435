//! How much room the sessions of each workspace take.

use tiller_protocol::Result;

use crate::{Store, database::rows};

/// The bytes of the events of one workspace's sessions.
pub struct LogSize {
    pub workspace: String,
    pub live: u64,
    /// Of the sessions that are deleted and can still be restored, and of their children.
    pub deleted: u64,
}

impl Store {
    /// The workspaces that have a session of any kind.
    pub async fn session_workspaces(&self) -> Result<Vec<String>> {
        self.read(|db| rows(db, "SELECT DISTINCT workspace FROM sessions", [], |row| Ok(row.get(0)?))).await
    }

    pub async fn log_sizes(&self) -> Result<Vec<LogSize>> {
        let sql = "WITH RECURSIVE deleted (id) AS (
                       SELECT id FROM sessions WHERE sessions.deleted
                       UNION SELECT sessions.id FROM deleted JOIN sessions ON owner = deleted.id
                   ), sized AS (
                       SELECT workspace, id IN deleted AS is_deleted,
                              (SELECT sum(octet_length(data)) FROM events WHERE session = sessions.id) AS bytes
                       FROM sessions
                   )
                   SELECT workspace, total(iif(is_deleted, 0, bytes)), total(iif(is_deleted, bytes, 0))
                   FROM sized GROUP BY workspace";
        self.read(|db| {
            rows(db, sql, [], |row| {
                let bytes = |column| row.get::<_, f64>(column).map(|bytes| bytes as u64);
                Ok(LogSize { workspace: row.get(0)?, live: bytes(1)?, deleted: bytes(2)? })
            })
        })
        .await
    }
}
