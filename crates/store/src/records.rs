//! What lives outside any one session, such as bots, triggers and tasks: typed JSON, by id.

use std::cell::RefCell;

use rusqlite::{Connection, Params, params};
use serde::{Serialize, de::DeserializeOwned};
use tiller_protocol::{Event, EventBody, Result, Session, SessionId, Time};

use crate::{
    Store,
    database::{execute, json, micros, rows},
    failure::Attempt,
    log, sessions,
};

pub trait Record: Serialize + DeserializeOwned + Send + 'static {
    /// Tells it from other types. It is stored, so it never changes.
    const KIND: &str;

    fn id(&self) -> String;

    /// What it belongs to.
    fn scope(&self) -> String {
        String::new()
    }

    /// When it next needs looking at.
    fn due(&self) -> Option<Time> {
        None
    }
}

/// The records as one transaction sees them.
pub struct Records<'a> {
    store: &'a Store,
    db: &'a Connection,
    logged: RefCell<Vec<Vec<Event>>>,
}

impl Store {
    pub async fn view<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Records<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|store| store.0.database.read(|db| Ok(look(&Records { store, db, logged: RefCell::default() })?)))
            .await
    }

    /// All of it or none, and no other process writes in between.
    pub async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Records<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.clone();
        let change = self.change(move |db| {
            let records = Records { store: &store, db, logged: RefCell::default() };
            Ok((work(&records)?, records.logged.into_inner()))
        });
        let (value, logged) = change.await?;
        logged.iter().for_each(|events| self.publish(events));
        Ok(value)
    }
}

impl Records<'_> {
    pub fn get<R: Record>(&self, id: impl ToString) -> Result<Option<R>> {
        Ok(self.select("id = ?2", params![R::KIND, id.to_string()])?.pop())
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

    /// Those whose scope starts so, oldest first.
    pub fn under<R: Record>(&self, start: String) -> Result<Vec<R>> {
        self.select(
            "scope >= ?2 AND scope < ?3 ORDER BY +rowid",
            params![R::KIND, start, format!("{start}{}", char::MAX)],
        )
    }

    /// The newest `most`, newest first.
    pub fn latest<R: Record>(&self, scope: impl ToString, most: u32) -> Result<Vec<R>> {
        self.select("scope = ?2 ORDER BY rowid DESC LIMIT ?3", params![R::KIND, scope.to_string(), most])
    }

    /// Those that were due first come first.
    pub fn due<R: Record>(&self, now: Time) -> Result<Vec<R>> {
        self.select("due <= ?2 ORDER BY due, rowid", params![R::KIND, micros(now)])
    }

    pub fn put<R: Record>(&self, record: &R) -> Result<()> {
        let sql = "INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, id)
                   DO UPDATE SET scope = excluded.scope, due = excluded.due, data = excluded.data";
        self.attempt(|db| {
            let data = serde_json::to_string(record)?;
            execute(db, sql, params![R::KIND, record.id(), record.scope(), record.due().map(micros), data]).map(drop)
        })
    }

    pub fn remove<R: Record>(&self, id: impl ToString) -> Result<()> {
        let sql = "DELETE FROM records WHERE kind = ? AND id = ?";
        self.attempt(|db| execute(db, sql, params![R::KIND, id.to_string()]).map(drop))
    }

    pub fn session(&self, id: &SessionId) -> Result<Session> {
        self.attempt(|db| Ok(sessions::present(self.store.home(), sessions::get(db, id)?)))
    }

    /// The session, if it exists and is not deleted.
    pub fn live_session(&self, id: &SessionId) -> Option<Session> {
        self.session(id).ok().filter(|session| session.deleted.is_none())
    }

    /// Takes a session's reports out of the inbox.
    pub fn withdraw_reports(&self, session: &SessionId) -> Result<()> {
        let sql = "SELECT id FROM inbox WHERE session = ? AND request ->> 'kind' = 'report'";
        let items = self.attempt(|db| rows(db, sql, [session.as_str()], |row| Ok(row.get::<_, String>(0)?)))?;
        let expire = |item: String| EventBody::Answered { item: item.into(), answer: tiller_protocol::Answer::Expired };
        items.into_iter().try_for_each(|item| self.log(session, vec![expire(item)]))
    }

    /// Appends to a session's log, or starts it, in this same transaction.
    pub fn log(&self, session: &SessionId, bodies: Vec<EventBody>) -> Result<()> {
        let events = self.attempt(|db| log::append(db, session, bodies))?;
        self.logged.borrow_mut().push(events);
        Ok(())
    }

    fn select<R: Record>(&self, clause: &str, parameters: impl Params) -> Result<Vec<R>> {
        let sql = format!("SELECT data FROM records WHERE kind = ?1 AND {clause}");
        self.attempt(|db| rows(db, &sql, parameters, |row| json(row, 0)))
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> Attempt<T>) -> Result<T> {
        work(self.db).map_err(|failure| failure.explain(self.store.home()))
    }
}
