//! Tells clients what changed, at most once a frame.

use std::{
    collections::BTreeSet,
    sync::{Arc, Once},
};

use tiller_protocol::{SessionId, Signal, Topic};
use tiller_store::{Change, Store};
use tokio::sync::broadcast::{Receiver, Sender, error::RecvError};

use crate::{
    Tasks,
    drafts::{DraftChange, DraftReader, FRAME},
    open::OpenSession,
};

const BACKLOG: usize = 1024;

/// One client's subscription.
pub struct Signals(Receiver<Signal>);

impl From<Receiver<Signal>> for Signals {
    fn from(receiver: Receiver<Signal>) -> Self {
        Self(receiver)
    }
}

impl Signals {
    /// All that has come, once there is any. A client that fell behind is told to read everything afresh.
    pub async fn next(&mut self) -> Option<Vec<Signal>> {
        let mut batch = Vec::new();
        while batch.is_empty() || !self.0.is_empty() {
            batch.push(match self.0.recv().await {
                Ok(signal) => signal,
                Err(RecvError::Lagged(_)) => Signal::everything_changed(),
                Err(RecvError::Closed) => return None,
            });
        }
        Some(batch)
    }
}

pub(crate) struct Broadcaster {
    store: Store,
    tasks: Tasks,
    signals: Sender<Signal>,
    /// The store is not listened to until there is a client.
    started: Once,
}

impl Broadcaster {
    pub fn new(store: Store, tasks: Tasks) -> Self {
        Self { store, tasks, signals: Sender::new(BACKLOG), started: Once::new() }
    }

    pub fn subscribe(&self) -> Signals {
        let receiver = self.signals.subscribe();
        self.started.call_once(|| {
            let sending = send_changes(self.store.clone(), self.store.changes(), self.signals.clone());
            self.tasks.spawn_until_shutdown(sending);
        });
        Signals(receiver)
    }

    pub fn announce(&self, signal: Signal) {
        self.signals.send(signal).ok();
    }

    /// Sends what a session's draft gains, for as long as the future is polled.
    pub fn send_drafts(
        &self,
        session: SessionId,
        open: Arc<OpenSession>,
        mut drafts: DraftReader,
    ) -> impl Future<Output = ()> + use<> {
        let signals = self.signals.clone();
        async move {
            loop {
                let DraftChange { fresh, mut draft } = drafts.next().await;
                // The lock is held while sending, so that a client that reads the draft misses no signal after it.
                let mut sent = open.sent_draft.lock();
                draft.revision = sent.as_ref().map_or(1, |sent| sent.revision + 1);
                match sent.as_mut().filter(|_| !fresh) {
                    Some(sent) => sent.extend(&draft),
                    None => *sent = Some(draft.clone()),
                }
                signals.send(Signal::Draft { session: session.clone(), fresh, draft }).ok();
            }
        }
    }
}

async fn send_changes(store: Store, mut changes: Receiver<Change>, signals: Sender<Signal>) {
    loop {
        let mut sessions = BTreeSet::new();
        let mut topics = BTreeSet::new();
        while (sessions.is_empty() && topics.is_empty()) || !changes.is_empty() {
            match changes.recv().await {
                Ok(Change::Session(session)) => sessions.extend([session]),
                Ok(Change::Topic(topic)) => topics.extend([topic]),
                Err(RecvError::Lagged(_)) => topics.extend(Topic::ALL.iter().copied()),
                Err(RecvError::Closed) => return,
            }
        }
        if signals.receiver_count() > 0 {
            for id in &sessions {
                if let Ok(session) = store.session(id).await {
                    signals.send(Signal::Session { session: session.into() }).ok();
                }
            }
            if !topics.is_empty() {
                signals.send(Signal::Changed { topics: topics.into_iter().collect() }).ok();
            }
        }
        tokio::time::sleep(FRAME).await;
    }
}
