//! The list of sessions.

use std::path::Path;

use jiff::SignedDuration;
use rusqlite::{Connection, Row, params};
use tiller_protocol::{Error, MoveSession, Result, Session, SessionId, SessionQuery, SessionStatus, Time, Topic};

use crate::{
    Store,
    database::{execute, json, limit, readable_rows, rows},
    error::StoreResult,
    locks,
    transaction::Durability,
};

const RESTORABLE_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

impl Store {
    pub async fn session(&self, id: &SessionId) -> Result<Session> {
        let (id, home) = (id.clone(), self.home().to_owned());
        self.read(move |db| Ok(with_live_status(&home, get(db, &id)?))).await
    }

    pub async fn sessions(&self, query: SessionQuery) -> Result<Vec<Session>> {
        let SessionQuery { workspace, archived, deleted, owner, offset, limit: most } = query;
        // A statement for each case, so that each walks its own index.
        let whose = if owner.as_deref() == Some("*") { "?6 = '*'" } else { "owner = ?6" };
        let place = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let clause = format!(
            "{whose} AND {place} AND deleted = ?2 AND archived = coalesce(?3, archived)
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
            let (moved, target) = (get(db, &session)?, get(db, &to)?.position);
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

    /// Erases the sessions that were deleted more than 30 days before `now`.
    pub async fn purge(&self, now: Time) -> Result<()> {
        let deleted = self.sessions(SessionQuery { deleted: true, ..Default::default() }).await?;
        let is_due = |when: Time| now.0.duration_since(when.0) > RESTORABLE_FOR;
        let mut due: Vec<_> = deleted.into_iter().filter(|session| session.deleted.is_some_and(is_due)).collect();
        while let Some(session) = due.pop() {
            due.extend(self.sessions(SessionQuery::owned_by(&session.id)).await?);
            self.write(Durability::PowerLoss, move |db| {
                let id = [session.id.as_str()];
                for table in ["events", "inbox", "queue", "audit"] {
                    db.execute(&format!("DELETE FROM {table} WHERE session = ?"), id)?;
                }
                db.change(Topic::Sessions, "DELETE FROM sessions WHERE id = ?", id)
            })
            .await?;
        }
        Ok(())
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
    let missing = || format!("There is no session `{id}`. `tiller session list` shows them.");
    Ok(found.into_iter().next().ok_or_else(|| Error::not_found(missing()))?)
}

fn session(row: &Row<'_>) -> StoreResult<Session> {
    Ok(Session { position: row.get(1)?, ..json(row, 0)? })
}

/// Puts it at the top of the list.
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
    fn keys(it: &Session) -> (&str, &str, bool, bool, bool, bool, Option<&str>) {
        let running = it.status == SessionStatus::Running;
        let origin = it.forked_from.as_ref().map(|point| point.session.as_str());
        (it.id.as_str(), &it.workspace, it.pinned, it.archived, it.deleted.is_some(), running, origin)
    }
    let data = serde_json::to_string(after)?;
    execute(db, "UPDATE sessions SET data = ? WHERE id = ?", [&data, after.id.as_str()])?;
    // Setting an indexed column rewrites its indexes even when the value is the same.
    if before.purpose != after.purpose {
        let owner = after.purpose.owner().unwrap_or_default();
        execute(db, "UPDATE sessions SET owner = ? WHERE id = ?", [&owner, after.id.as_str()])?;
    }
    if keys(before) != keys(after) {
        execute(
            db,
            "UPDATE sessions SET workspace = ?2, pinned = ?3, archived = ?4, deleted = ?5,
                                 running = ?6, forked_from = ?7 WHERE id = ?1",
            keys(after),
        )?;
    }
    Ok(())
}
