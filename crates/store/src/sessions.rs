//! The list of sessions.

use std::path::Path;

use rusqlite::{Connection, Row, params};
use tiller_protocol::{Error, MoveSession, Result, Session, SessionId, SessionQuery, SessionStatus, Topic, text};

use crate::{
    Store,
    database::{execute, json, limit, readable_rows, rows},
    error::StoreResult,
    locks,
    transaction::Durability,
};

impl Store {
    pub async fn session(&self, id: &SessionId) -> Result<Session> {
        let id = id.clone();
        let home = self.home().to_owned();
        self.read(move |db| Ok(with_live_status(&home, get(db, &id)?))).await
    }

    pub async fn sessions(&self, query: SessionQuery) -> Result<Vec<Session>> {
        let SessionQuery { workspace, archived, deleted, owner, offset, limit: most } = query;
        // A statement for each case, so that each walks its own index.
        let by_owner = if owner.as_deref() == Some("*") { "?6 = '*'" } else { "owner = ?6" };
        let by_workspace = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let clause = format!(
            "{by_owner} AND {by_workspace} AND deleted = ?2 AND archived = coalesce(?3, archived)
             ORDER BY pinned DESC, position DESC LIMIT ?4 OFFSET ?5"
        );
        self.select(clause, (workspace, deleted, archived, limit(most), offset, owner.unwrap_or_default())).await
    }

    pub async fn forks(&self, of: &SessionId) -> Result<Vec<Session>> {
        self.select("forked_from = ? AND NOT deleted ORDER BY position".into(), [of.to_string()]).await
    }

    /// The sessions whose log has a turn that has not ended, whether or not its owner lives.
    pub async fn running_sessions(&self) -> Result<Vec<SessionId>> {
        let id = |row: &Row<'_>| Ok(SessionId::from(row.get::<_, String>(0)?));
        self.read(move |db| rows(db, "SELECT id FROM sessions WHERE running", [], id)).await
    }

    pub async fn move_session(&self, MoveSession { session, to }: MoveSession) -> Result<()> {
        self.write(Durability::PowerLoss, move |db| {
            let moved = get(db, &session)?;
            let target = get(db, &to)?.position;
            let between = rows(
                db,
                "SELECT id, position FROM sessions
                 WHERE workspace = ? AND position BETWEEN ? AND ? ORDER BY position",
                params![moved.workspace, moved.position.min(target), moved.position.max(target)],
                |row| Ok((row.get::<_, String>(0)?, row.get::<_, u32>(1)?)),
            )?;
            let (mut ids, positions): (Vec<_>, Vec<_>) = between.into_iter().unzip();
            if moved.position < target {
                ids.rotate_left(1)
            } else {
                ids.rotate_right(1)
            }
            for (id, position) in ids.iter().zip(positions) {
                db.change(Topic::Sessions, "UPDATE sessions SET position = ? WHERE id = ?", params![position, id])?;
            }
            Ok(())
        })
        .await
    }

    async fn select(&self, clause: String, parameters: impl rusqlite::Params + Send + 'static) -> Result<Vec<Session>> {
        let home = self.home().to_owned();
        let sql = format!("SELECT data, position FROM sessions WHERE {clause}");
        self.read(move |db| readable_rows(db, &sql, parameters, |row| Ok(with_live_status(&home, session(row)?)))).await
    }
}

/// The log cannot record that a turn's owner died, so that is looked up as the session is read.
pub(crate) fn with_live_status(home: &Path, mut session: Session) -> Session {
    session.status = match session.status {
        _ if session.waiting > 0 => SessionStatus::Waiting,
        SessionStatus::Running if locks::is_owned(home, &session.id) => SessionStatus::Running,
        SessionStatus::Running | SessionStatus::Waiting => SessionStatus::Interrupted,
        status => status,
    };
    session
}

pub(crate) fn get(db: &Connection, id: &SessionId) -> StoreResult<Session> {
    let found = rows(db, "SELECT data, position FROM sessions WHERE id = ?", [id.as_str()], session)?;
    let missing = || text!("no-such-session", id);
    Ok(found.into_iter().next().ok_or_else(|| Error::not_found(missing()))?)
}

fn session(row: &Row<'_>) -> StoreResult<Session> {
    Ok(Session { position: row.get(1)?, ..json(row, 0)? })
}

/// Puts a new session at the top of the list.
pub(crate) fn insert(db: &Connection, session: Session) -> StoreResult<Session> {
    execute(
        db,
        "INSERT INTO sessions (id, workspace, pinned, archived, deleted, running, position, data)
         VALUES (?, ?, 0, 0, 0, 0, (SELECT max(id) FROM events), '')",
        [session.id.as_str(), &session.workspace],
    )?;
    Ok(session)
}

pub(crate) fn update(db: &Connection, before: &Session, after: &Session) -> StoreResult<()> {
    fn indexed_columns(session: &Session) -> (&str, &str, bool, bool, bool, bool, Option<&str>) {
        let running = session.status == SessionStatus::Running;
        let origin = session.forked_from.as_ref().map(|point| point.session.as_str());
        (
            session.id.as_str(),
            &session.workspace,
            session.pinned,
            session.archived,
            session.deleted.is_some(),
            running,
            origin,
        )
    }
    let data = serde_json::to_string(after)?;
    execute(db, "UPDATE sessions SET data = ? WHERE id = ?", [&data, after.id.as_str()])?;
    // Setting an indexed column rewrites its indexes even when the value is the same.
    if before.purpose != after.purpose {
        let owner = after.purpose.owner().unwrap_or_default();
        execute(db, "UPDATE sessions SET owner = ? WHERE id = ?", [&owner, after.id.as_str()])?;
    }
    if indexed_columns(before) != indexed_columns(after) {
        execute(
            db,
            "UPDATE sessions SET workspace = ?2, pinned = ?3, archived = ?4, deleted = ?5,
                                 running = ?6, forked_from = ?7 WHERE id = ?1",
            indexed_columns(after),
        )?;
    }
    Ok(())
}
