//! Tells this process of changes, wherever they were made.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tiller_protocol::{Event, Result, Seq, SessionId, Topic};
use tokio::sync::{broadcast, watch};

use crate::{
    Store,
    listener::Listener,
    mailbox::{self, Delivery},
};

/// How many changes a subscriber may fall behind before it is told that it lagged.
const BACKLOG: usize = 1024;

/// A hint that something is worth reading again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The session's log grew, or its owner gave it up.
    Session(SessionId),
    Topic(Topic),
}

/// The newest events of a session. Empty when another process wrote them.
type Tail = Arc<[Event]>;

pub(crate) struct Subscribers {
    changes: broadcast::Sender<Change>,
    tails: Mutex<HashMap<SessionId, watch::Sender<Tail>>>,
    /// Started with the first subscriber, so that a command which only reads or writes pays nothing for it.
    listener: OnceLock<Listener>,
}

impl Default for Subscribers {
    fn default() -> Self {
        Self { changes: broadcast::Sender::new(BACKLOG), tails: Mutex::default(), listener: OnceLock::new() }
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
        let mut tails = self.store.0.subscribers.tails.lock();
        if tails.get(&self.session).is_some_and(|tail| tail.receiver_count() == 1) {
            tails.remove(&self.session);
        }
    }
}

impl Store {
    pub fn follow(&self, session: &SessionId, after: Seq) -> Follower {
        self.listen();
        let tail = self.0.subscribers.tails.lock().entry(session.clone()).or_default().subscribe();
        Follower { store: self.clone(), session: session.clone(), seen: after, tail, is_behind: true }
    }

    /// Every change from now on, made by any process. A receiver that lagged must assume that everything changed.
    pub fn changes(&self) -> broadcast::Receiver<Change> {
        self.listen();
        self.0.subscribers.changes.subscribe()
    }

    /// Tells every process of a change outside the database. A transaction announces its own.
    pub fn announce(&self, change: Change) {
        drop(self.post(std::slice::from_ref(&change)));
        self.notify_subscribers(change);
    }

    fn listen(&self) {
        self.0.subscribers.listener.get_or_init(|| Listener::start(self));
    }

    /// Writes to the other processes' mailboxes. They read it once the delivery is dropped.
    pub(crate) fn post(&self, changes: &[Change]) -> Option<Delivery> {
        if changes.is_empty() {
            return None;
        }
        let own = self.0.subscribers.listener.get().map(Listener::mailbox_name);
        let delivery = mailbox::post(self.home(), own, changes);
        delivery.inspect_err(|cause| tracing::warn!("other processes cannot be told of a change: {cause}")).ok()
    }

    pub(crate) fn notify_subscribers(&self, change: Change) {
        self.0.subscribers.changes.send(change).ok();
    }

    pub(crate) fn notify_followers(&self, session: &SessionId, events: Tail) {
        if let Some(tail) = self.0.subscribers.tails.lock().get(session) {
            tail.send_replace(events);
        }
    }

    /// Passes on a change that another process made.
    pub(crate) fn receive(&self, change: Change) {
        if let Change::Session(session) = &change {
            self.notify_followers(session, Tail::default());
        }
        self.notify_subscribers(change);
    }

    /// For when other processes' changes may have been missed.
    pub(crate) fn assume_everything_changed(&self) {
        let followed: Vec<_> = self.0.subscribers.tails.lock().keys().cloned().collect();
        let sessions = followed.into_iter().map(Change::Session);
        for change in sessions.chain(Topic::ALL.iter().copied().map(Change::Topic)) {
            self.receive(change);
        }
    }
}
