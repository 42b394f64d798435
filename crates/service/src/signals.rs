//! Tells clients what changed, at most once a frame.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tiller_protocol::{Draft, SessionId, Signal, Topic};
use tiller_store::Change;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::{Service, turns::Open};

pub(crate) const BACKLOG: usize = 1024;
const FRAME: Duration = Duration::from_millis(16);

pub struct Signals(broadcast::Receiver<Signal>);

impl Signals {
    /// All that has come, once there is any. A client that fell behind is told to read afresh.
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

impl Service {
    pub fn signals(&self) -> Signals {
        Signals(self.0.signals.subscribe())
    }

    pub(crate) fn signal(&self, signal: Signal) {
        self.0.signals.send(signal).ok();
    }

    pub(crate) async fn signal_changes(self) {
        let mut changes = self.store().changes();
        loop {
            let mut sessions = BTreeSet::new();
            let mut topics = BTreeSet::new();
            while (sessions.is_empty() && topics.is_empty()) || !changes.is_empty() {
                match changes.recv().await {
                    Ok(Change::Session(session)) => drop(sessions.insert(session)),
                    Ok(Change::Topic(topic)) => drop(topics.insert(topic)),
                    Err(RecvError::Lagged(_)) => topics.extend(Topic::ALL.iter().copied()),
                    Err(RecvError::Closed) => return,
                }
            }
            for id in sessions.iter().filter(|_| self.0.signals.receiver_count() > 0) {
                if let Ok(session) = self.store().session(id).await {
                    self.signal(Signal::Session { session: session.into() });
                }
            }
            if !topics.is_empty() {
                self.signal(Signal::Changed { topics: topics.into_iter().collect() });
            }
            tokio::time::sleep(FRAME).await;
        }
    }

    /// Sends what a draft has gained since the last frame, for as long as it is polled.
    pub(crate) async fn signal_drafts(self, session: SessionId, open: Arc<Open>) {
        let mut drafts = open.runtime.watch_draft();
        let (masker, mut source) = (self.engine().masker().await, None);
        while drafts.changed().await.is_ok() {
            let mut whole = drafts.borrow_and_update().clone();
            for text in [&mut whole.text, &mut whole.reasoning] {
                *text = masker.mask_known(text).into_owned();
            }
            masker.mask_in_place(&mut whole.output);
            let is_same_draft = source.replace(whole.revision) == Some(whole.revision);
            {
                let mut sent = open.draft.lock();
                whole.revision = sent.as_ref().map_or(1, |sent| sent.revision + 1);
                let gain = sent.as_ref().filter(|_| is_same_draft).and_then(|sent| gain(sent, &whole));
                let fresh = gain.is_none();
                self.signal(Signal::Draft {
                    session: session.clone(),
                    fresh,
                    draft: gain.unwrap_or_else(|| whole.clone()),
                });
                *sent = Some(whole);
            }
            tokio::time::sleep(FRAME).await;
        }
    }
}

/// `None` unless `now` only extends `before`.
fn gain(before: &Draft, now: &Draft) -> Option<Draft> {
    Some(Draft {
        revision: now.revision,
        after: now.after,
        text: now.text.strip_prefix(&before.text)?.into(),
        reasoning: now.reasoning.strip_prefix(&before.reasoning)?.into(),
        output: now.output.strip_prefix(&before.output)?.into(),
        paused: now.paused.clone(),
    })
}
