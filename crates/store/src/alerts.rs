//! The events that someone must hear of, across all sessions, in the order in which they were logged.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use tiller_protocol::{Event, Result, Time};

use crate::{
    Store,
    database::{micros, rows, time},
    log,
};

/// How far a reader has come in the events of all sessions.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogPosition {
    row: i64,
    time: Time,
}

impl LogPosition {
    pub fn at(time: Time) -> Self {
        Self { row: 0, time }
    }
}

impl Store {
    /// Requests for a person, and turns that failed or ran out of budget. The last position is past all of them.
    pub async fn alerts(&self, after: LogPosition, most: u32) -> Result<(Vec<(LogPosition, Event)>, LogPosition)> {
        self.read(move |db| {
            // A purge or a repair may renumber the rows. Then the time tells, which at worst repeats an event.
            let sql = "SELECT coalesce((SELECT id FROM events WHERE id = ?1 AND time = ?2),
                                       (SELECT min(id) - 1 FROM events WHERE time >= ?2), (SELECT max(id) FROM events), 0)";
            let start: i64 = db.query_row(sql, params![after.row, micros(after.time)], |row| row.get(0))?;
            let sql = "SELECT id, time FROM events ORDER BY id DESC LIMIT 1";
            let end = rows(db, sql, [], |row| Ok(LogPosition { row: row.get(0)?, time: time(row, 1)? }))?.pop().unwrap_or(after);
            let sql = "SELECT session, seq, parent, time, data, id FROM events WHERE id > ? AND id <= ? AND json_valid(data) AND (
                         data ->> 'type' IN ('approval_requested', 'question_asked', 'outcome_asked', 'gate_reached', 'reported')
                         OR (data ->> 'type' = 'turn_finished' AND data ->> 'status' IN ('failed', 'budget')))
                       ORDER BY id LIMIT ?";
            let found = rows(db, sql, params![start, end.row, most], |row| {
                Ok((LogPosition { row: row.get(5)?, time: time(row, 3)? }, log::event(row)?))
            })?;
            let end = found.last().filter(|_| found.len() == most as usize).map_or(end, |(position, _)| *position);
            Ok((found, end))
        })
        .await
    }
}
