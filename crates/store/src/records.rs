//! What lives outside any one session, such as bots, triggers and tasks: typed JSON, by id.
//!
//! A record that this version cannot read is kept. Lists leave it out, and asking for it by id is an error.

use std::ops::Deref;

use rusqlite::{Connection, Params, params};
use serde::{Serialize, de::DeserializeOwned};
use tiller_protocol::{Answer, EventBody, InboxItem, ItemId, Result, Session, SessionId, Time, Topic};

use crate::{
    Store,
    database::{json, micros, readable_rows, rows, time},
    error::StoreResult,
    inbox, log, sessions,
    transaction::{Durability, Transaction},
};

pub trait Record: Serialize + DeserializeOwned + Send + 'static {
    /// Tells the type from others. It is stored, so it never changes.
    const KIND: &str;
    /// What a change to such a record announces. `None` for bookkeeping that nobody follows.
    const TOPIC: Option<Topic>;

    fn id(&self) -> String;

    /// What the record belongs to, such as a workspace or a board.
    fn scope(&self) -> String {
        String::new()
    }

    /// When the record next needs looking at.
    fn due(&self) -> Option<Time> {
        None
    }
}

/// Reads the records, as they were at one moment.
pub struct RecordView<'a> {
    store: &'a Store,
    db: &'a Connection,
}

/// Reads and writes the records, in one transaction. It can stand in for a [`RecordView`].
pub struct Records<'a> {
    view: RecordView<'a>,
    transaction: &'a Transaction<'a>,
}

impl<'a> Deref for Records<'a> {
    type Target = RecordView<'a>;

    fn deref(&self) -> &RecordView<'a> {
        &self.view
    }
}

impl Store {
    /// Reads without waiting for writers, and sees none of what they commit meanwhile.
    pub async fn view<T: Send + 'static>(
        &self,
        look: impl FnOnce(&RecordView<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|store| store.0.database.read(|db| Ok(look(&RecordView { store, db })?))).await
    }

    /// Writes all or nothing, with no other process writing in between. Only what really changed is announced.
    pub async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Records<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        self.write(Durability::PowerLoss, move |transaction| {
            let view = RecordView { store: &store, db: transaction };
            Ok(work(&Records { view, transaction })?)
        })
        .await
    }
}

impl RecordView<'_> {
    pub fn get<R: Record>(&self, id: impl ToString) -> Result<Option<R>> {
        let sql = "SELECT data FROM records WHERE kind = ? AND id = ?";
        self.explained(rows(self.db, sql, params![R::KIND, id.to_string()], |row| json(row, 0)))
            .map(|mut one| one.pop())
    }

    /// Oldest first.
    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        self.select("true ORDER BY rowid", [R::KIND])
    }

    /// Oldest first.
    pub fn within<R: Record>(&self, scope: impl ToString) -> Result<Vec<R>> {
        self.select("scope = ?2 ORDER BY rowid", params![R::KIND, scope.to_string()])
    }

    /// The oldest `most`, oldest first.
    pub fn first<R: Record>(&self, scope: impl ToString, most: u32) -> Result<Vec<R>> {
        self.select("scope = ?2 ORDER BY rowid LIMIT ?3", params![R::KIND, scope.to_string(), most])
    }

    /// The records whose scope starts with `prefix`, oldest first.
    pub fn under<R: Record>(&self, prefix: String) -> Result<Vec<R>> {
        let end = format!("{prefix}{}", char::MAX);
        self.select("scope >= ?2 AND scope < ?3 ORDER BY +rowid", params![R::KIND, prefix, end])
    }

    /// The newest `most`, newest first.
    pub fn latest<R: Record>(&self, scope: impl ToString, most: u32) -> Result<Vec<R>> {
        self.select("scope = ?2 ORDER BY rowid DESC LIMIT ?3", params![R::KIND, scope.to_string(), most])
    }

    /// The records that are due by `now`, the earliest first.
    pub fn due<R: Record>(&self, now: Time) -> Result<Vec<R>> {
        self.select("due <= ?2 ORDER BY due, rowid", params![R::KIND, micros(now)])
    }

    /// The earliest time at which [`due`](Self::due) gives a record. It may be in the past.
    pub fn next_due<R: Record>(&self) -> Result<Option<Time>> {
        let find = || -> StoreResult<Option<Time>> {
            let sql = "SELECT due, data FROM records WHERE kind = ? AND due IS NOT NULL ORDER BY due";
            let mut statement = self.db.prepare_cached(sql)?;
            let mut candidates = statement.query([R::KIND])?;
            while let Some(row) = candidates.next()? {
                if json::<R>(row, 1).is_ok() {
                    return Ok(Some(time(row, 0)?));
                }
            }
            Ok(None)
        };
        self.explained(find())
    }

    pub fn session(&self, id: &SessionId) -> Result<Session> {
        let session = self.explained(sessions::get(self.db, id))?;
        Ok(sessions::with_live_status(self.store.home(), session))
    }

    /// The session, if it exists and is not deleted.
    pub fn live_session(&self, id: &SessionId) -> Option<Session> {
        self.session(id).ok().filter(|session| session.deleted.is_none())
    }

    /// See [`Store::requests_blocking`].
    pub fn requests_blocking(&self, session: &SessionId) -> Result<Vec<InboxItem>> {
        self.explained(inbox::blocking(self.db, session))
    }

    /// See [`Store::inbox_item`].
    pub fn inbox_item(&self, id: &ItemId) -> Result<Option<InboxItem>> {
        self.explained(inbox::item(self.db, id))
    }

    fn select<R: Record>(&self, clause: &str, parameters: impl Params) -> Result<Vec<R>> {
        let sql = format!("SELECT data FROM records WHERE kind = ?1 AND {clause}");
        self.explained(readable_rows(self.db, &sql, parameters, |row| json(row, 0)))
    }

    fn explained<T>(&self, result: StoreResult<T>) -> Result<T> {
        result.map_err(|error| error.explain(self.store.home()))
    }
}

impl Records<'_> {
    /// Putting a record as it is already stored changes nothing.
    pub fn put<R: Record>(&self, record: &R) -> Result<()> {
        let sql = "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (kind, id)
                   DO UPDATE SET scope = ?3, due = ?4, data = ?5 WHERE (scope, due, data) IS NOT (?3, ?4, ?5)";
        let data = serde_json::to_string(record).map_err(tiller_protocol::Error::internal)?;
        let row = params![R::KIND, record.id(), record.scope(), record.due().map(micros), data];
        self.explained(self.transaction.change(R::TOPIC, sql, row)).map(drop)
    }

    pub fn remove<R: Record>(&self, id: impl ToString) -> Result<()> {
        let sql = "DELETE FROM records WHERE kind = ? AND id = ?";
        self.explained(self.transaction.change(R::TOPIC, sql, params![R::KIND, id.to_string()])).map(drop)
    }

    /// Takes a session's reports out of the inbox.
    pub fn withdraw_reports(&self, session: &SessionId) -> Result<()> {
        let sql = "SELECT id FROM inbox WHERE session = ? AND request ->> 'kind' = 'report'";
        let items = self.explained(rows(self.db, sql, [session.as_str()], |row| Ok(row.get::<_, String>(0)?)))?;
        let expire = |item: String| EventBody::Answered { item: item.into(), answer: Answer::Expired };
        self.log(session, items.into_iter().map(expire).collect())
    }

    /// Appends to a session's log, or starts it, in this same transaction.
    pub fn log(&self, session: &SessionId, bodies: Vec<EventBody>) -> Result<()> {
        self.explained(log::append(self.transaction, session, bodies)).map(drop)
    }
}
