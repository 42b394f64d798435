//! How far one target has come.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiller_protocol::{NotifyProgress, Result, Text, Time, Topic};
use tiller_store::{LogPosition, Record, Store};

/// A new target hears of what happened this long before its first pass.
const BACKLOG: Duration = Duration::from_secs(24 * 3600);
const LONGEST_BACKOFF_SECONDS: u64 = 60;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cursor {
    #[serde(rename = "place")]
    pub position: LogPosition,
    pub progress: NotifyProgress,
}

impl Record for Cursor {
    const KIND: &str = "notify_cursor";
    /// A cursor mostly moves past events that concern no target, which no client needs to hear of.
    const TOPIC: Option<Topic> = None;

    fn id(&self) -> String {
        self.progress.name.clone()
    }
}

impl Cursor {
    pub async fn load(store: &Store, name: &str) -> Result<Self> {
        let progress =
            NotifyProgress { name: name.into(), delivered: 0, pending: 0, attempts: 0, error: None, retry: None };
        let new = Self { position: LogPosition::at(Time(Time::now().0 - BACKLOG)), progress };
        store.view(move |records| Ok(records.get(new.id())?.unwrap_or(new))).await
    }

    pub async fn save(&self, store: &Store) -> Result<()> {
        let cursor = self.clone();
        store.transact(move |records| records.put(&cursor)).await
    }

    pub fn note_delivery(&mut self, position: LogPosition) {
        self.position = position;
        self.progress.delivered += 1;
        self.progress.attempts = 0;
        self.progress.error = None;
        self.progress.retry = None;
    }

    pub fn note_failure(&mut self, why: Text) {
        let backoff = 2u64.saturating_pow(self.progress.attempts).min(LONGEST_BACKOFF_SECONDS);
        self.progress.attempts += 1;
        self.progress.error = Some(why);
        self.progress.retry = Some(Time(Time::now().0 + Duration::from_secs(backoff)));
    }
}
