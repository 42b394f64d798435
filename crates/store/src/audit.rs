//! The gate's decisions, across all sessions.

use rusqlite::params;
use tiller_protocol::{AuditEntry, AuditQuery, Decision, Event, Result, Ruling, SessionId, Time, Topic};

use crate::{
    Store,
    database::{json, limit, micros, readable_rows, time},
    error::StoreResult,
    transaction::{Durability, Transaction},
};

/// How long a decision that belongs to no session is kept: 90 days.
const WORKSPACE_KEPT_MICROS: i64 = 90 * 24 * 60 * 60 * 1_000_000;

impl Store {
    /// Newest first.
    pub async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.read(move |db| {
            readable_rows(
                db,
                "SELECT audit.id, time, sessions.id, coalesce(data ->> 'title', ''),
                        coalesce(sessions.workspace, audit.workspace) AS project, ruling
                 FROM audit LEFT JOIN sessions ON sessions.id = session
                 WHERE audit.id < ?1
                   AND project = coalesce(?2, project)
                   AND session = coalesce(?3, session)
                   AND decision = coalesce(?4, decision)
                   AND (?5 IS NULL OR instr(
                       lower(concat_ws(' ', ruling ->> 'tool', ruling ->> 'subject',
                                       coalesce(ruling ->> '$.reason.\"$english\"', ruling ->> 'reason'))),
                       lower(?5)))
                 ORDER BY audit.id DESC LIMIT ?6",
                params![
                    query.before.unwrap_or(u32::MAX),
                    query.workspace,
                    query.session.as_ref().map(SessionId::as_str),
                    query.decision.map(name),
                    query.text,
                    limit(query.limit),
                ],
                |row| {
                    Ok(AuditEntry {
                        cursor: row.get(0)?,
                        time: time(row, 1)?,
                        session: row.get::<_, Option<String>>(2)?.map(Into::into),
                        session_title: row.get(3)?,
                        workspace: row.get(4)?,
                        ruling: json(row, 5)?,
                    })
                },
            )
        })
        .await
    }

    /// Records a decision about a command that belongs to no session. No purge takes these, so they expire.
    pub async fn audit_workspace(&self, workspace: String, ruling: Ruling) -> Result<()> {
        self.write(Durability::Crash, move |db| {
            let now = micros(Time::now());
            db.change(
                Topic::Audit,
                "DELETE FROM audit WHERE session = '' AND time < ?",
                [now - WORKSPACE_KEPT_MICROS],
            )?;
            db.change(
                Topic::Audit,
                "INSERT INTO audit (session, workspace, time, decision, ruling) VALUES ('', ?, ?, ?, ?)",
                params![workspace, now, name(ruling.decision), serde_json::to_string(&ruling)?],
            )
            .map(drop)
        })
        .await
    }
}

pub(crate) fn record(db: &Transaction<'_>, event: &Event, ruling: &Ruling) -> StoreResult<()> {
    let data = serde_json::to_string(ruling)?;
    db.change(
        Topic::Audit,
        "INSERT INTO audit (session, time, decision, ruling) VALUES (?, ?, ?, ?)",
        params![event.session.as_str(), micros(event.time), name(ruling.decision), data],
    )
    .map(drop)
}

fn name(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "allow",
        Decision::Ask => "ask",
        Decision::Deny => "deny",
    }
}
