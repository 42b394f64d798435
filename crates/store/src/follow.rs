//! Hears of changes: at once from this process, and within a poll from others.

use std::{
    collections::HashMap,
    sync::{Arc, Once, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::Connection;
use tiller_protocol::{Event, Result, Seq, SessionId};
use tokio::sync::{broadcast, watch};

use crate::{Shared, Store, database::rows, failure::Attempt};

/// SQLite cannot wake another process, so this is the one thing that Tiller polls.
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Session(SessionId),
    /// Workspaces, rules, secrets, settings or the order of sessions.
    Other,
}

/// The newest events of a session. Empty when another process wrote them.
type Tail = Arc<[Event]>;

pub(crate) struct Watchers {
    changes: broadcast::Sender<Change>,
    tails: Mutex<HashMap<SessionId, watch::Sender<Tail>>>,
    polling: Once,
}

impl Default for Watchers {
    fn default() -> Self {
        Self { changes: broadcast::Sender::new(1024), tails: Mutex::default(), polling: Once::new() }
    }
}

/// Reads a session's log as it grows: every event, once, in order.
pub struct Follower {
    store: Store,
    session: SessionId,
    seen: Seq,
    tail: watch::Receiver<Tail>,
    is_behind: bool,
}

impl Follower {
    /// Waits for at least one event. Cancel safe.
    pub async fn next(&mut self) -> Result<Vec<Event>> {
        loop {
            if self.is_behind {
                let events = self.catch_up().await?;
                if !events.is_empty() {
                    return Ok(events);
                }
            }
            // The store keeps the sender for as long as there is a receiver.
            self.tail.changed().await.ok();
            let tail = self.tail.borrow_and_update().clone();
            match (tail.first(), tail.last()) {
                (Some(first), Some(last)) if first.seq == self.seen + 1 => {
                    self.seen = last.seq;
                    return Ok(tail.to_vec());
                }
                _ => self.is_behind = true,
            }
        }
    }

    /// What is in the log by now, without waiting.
    pub async fn catch_up(&mut self) -> Result<Vec<Event>> {
        let events = self.store.events_after(&self.session, self.seen).await?;
        self.seen = events.last().map_or(self.seen, |event| event.seq);
        self.is_behind = false;
        Ok(events)
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let mut tails = self.store.0.watchers.tails.lock();
        if tails.get(&self.session).is_some_and(|tail| tail.receiver_count() == 1) {
            tails.remove(&self.session);
        }
    }
}

impl Store {
    pub fn follow(&self, session: &SessionId, after: Seq) -> Follower {
        self.start_polling();
        let tail = self.0.watchers.tails.lock().entry(session.clone()).or_default().subscribe();
        Follower { store: self.clone(), session: session.clone(), seen: after, tail, is_behind: true }
    }

    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.start_polling();
        self.0.watchers.changes.subscribe()
    }

    pub fn announce(&self, change: Change) {
        self.0.watchers.changes.send(change).ok();
    }

    pub(crate) fn publish(&self, events: &[Event]) {
        if let Some(first) = events.first() {
            self.wake(&first.session, events);
        }
    }

    fn wake(&self, session: &SessionId, events: &[Event]) {
        if let Some(tail) = self.0.watchers.tails.lock().get(session) {
            tail.send_replace(events.into());
        }
        self.announce(Change::Session(session.clone()));
    }

    fn start_polling(&self) {
        self.0.watchers.polling.call_once(|| {
            let store = Arc::downgrade(&self.0);
            let seen = self.0.database.read(Mark::now).unwrap_or_default();
            std::thread::spawn(move || poll(&store, seen));
        });
    }
}

/// How far the database had come.
#[derive(Default)]
struct Mark {
    event: i64,
    revision: i64,
}

impl Mark {
    fn now(db: &Connection) -> Attempt<Self> {
        let sql = "SELECT (SELECT coalesce(max(id), 0) FROM events), number FROM revision";
        let mark = |row: &rusqlite::Row<'_>| Ok(Self { event: row.get(0)?, revision: row.get(1)? });
        Ok(db.prepare_cached(sql)?.query_row([], mark)?)
    }
}

fn poll(store: &Weak<Shared>, mut seen: Mark) {
    let mut settings = None;
    loop {
        std::thread::sleep(POLL);
        let Some(store) = store.upgrade().map(Store) else { return };
        let news = store.0.database.read(|db| {
            let now = Mark::now(db)?;
            let sql = "SELECT DISTINCT session FROM events NOT INDEXED WHERE id > ?";
            Ok((now, rows(db, sql, [seen.event], |row| Ok(row.get::<_, String>(0)?))?))
        });
        let Ok((now, sessions)) = news else { continue };
        for session in sessions {
            store.wake(&session.into(), &[]);
        }
        let stamp = store.settings().stamp();
        if now.revision != seen.revision || settings.replace(stamp).is_some_and(|last| last != stamp) {
            store.announce(Change::Other);
        }
        seen = now;
    }
}
