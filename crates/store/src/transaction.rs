//! The one way to write to the database. A transaction notes what it changed, and announces that as it commits.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref};

use rusqlite::{Connection, Params, TransactionBehavior};
use tiller_protocol::{Event, Result, Topic};

use crate::{Change, Store, database::execute, error::StoreResult, fault_point};

/// What a write must survive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Durability {
    Crash,
    PowerLoss,
}

pub(crate) struct Transaction<'a> {
    db: &'a Connection,
    topics: RefCell<BTreeSet<Topic>>,
    /// Each batch is of one session.
    logged: RefCell<Vec<Vec<Event>>>,
}

impl<'a> Transaction<'a> {
    /// `db` must be in a transaction already.
    pub fn new(db: &'a Connection) -> Self {
        Self { db, topics: RefCell::default(), logged: RefCell::default() }
    }

    /// Runs a statement and counts the rows that it changed. If there are any, `topic` is announced.
    pub fn change(&self, topic: impl Into<Option<Topic>>, sql: &str, parameters: impl Params) -> StoreResult<usize> {
        let changed = execute(self.db, sql, parameters)?;
        if changed > 0 {
            self.announce(topic.into());
        }
        Ok(changed)
    }

    pub fn announce(&self, topics: impl IntoIterator<Item = Topic>) {
        self.topics.borrow_mut().extend(topics);
    }

    /// Hands events of one session to its followers, once they are committed.
    pub fn publish(&self, events: &[Event]) {
        if !events.is_empty() {
            self.logged.borrow_mut().push(events.to_vec());
        }
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.db
    }
}

impl Store {
    /// Writes all or nothing. SQLite syncs nothing for a transaction that changed no row.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(move |store| store.write_blocking(durability, work)).await
    }

    pub(crate) fn write_blocking<T>(
        &self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> StoreResult<T> {
        let mut db = self.0.database.writer.lock();
        let level = if durability == Durability::PowerLoss { "FULL" } else { "NORMAL" };
        db.pragma_update(None, "synchronous", level)?;
        let open = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let transaction = Transaction::new(&open);
        let value = work(&transaction)?;

        let logged = transaction.logged.into_inner();
        let topics = transaction.topics.into_inner();
        let sessions = logged.iter().map(|events| Change::Session(events[0].session.clone()));
        let changes: Vec<_> = sessions.chain(topics.iter().copied().map(Change::Topic)).collect();
        // Posted first and held back until the commit, so that a kill right after it loses no announcement.
        let delivery = self.post(&changes);
        fault_point();
        open.commit()?;
        fault_point();
        drop(delivery);

        for events in logged {
            self.notify_followers(&events[0].session.clone(), events.into());
        }
        for change in changes {
            self.notify_subscribers(change);
        }
        Ok(value)
    }
}
