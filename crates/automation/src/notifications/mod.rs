//! Takes critical events to each `[notify.NAME]` target, in order and at least once: a target's stored cursor moves
//! past an event only when that has been delivered.
//!
//! One process delivers at a time, under a lock. `tiller notify --stop` leaves it a request among the records.

mod cursor;
mod delivery;

use std::time::Duration;

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use serde::{Deserialize, Serialize};
use tiller_protocol::{
    Error, Event, Nothing, NotifyOperations, NotifyProgress, NotifyStatus, NotifyTarget, Result, Settings, Time, Topic,
    text,
};
use tiller_sessions::{NextRun, ScheduledJob, Sessions};
use tiller_store::{Change, Lock, Record, Store};
use tokio_util::sync::CancellationToken;

use self::{cursor::Cursor, delivery::deliver};

const BATCH: u32 = 1000;
/// Held by the process that delivers.
const DELIVERY_LOCK: &str = "notify delivery";
/// Held while deliveries are started or stopped, so that a start cannot clear the request of a stop that still waits.
const CONTROL_LOCK: &str = "notify control";

/// Asks the watcher to end. There is at most one.
#[derive(Serialize, Deserialize)]
struct StopRequest {}

impl StopRequest {
    const ID: &str = "stop";
}

impl Record for StopRequest {
    const KIND: &str = "notify_stop";
    const TOPIC: Option<Topic> = Some(Topic::Notifications);

    fn id(&self) -> String {
        Self::ID.into()
    }
}

pub struct Notifications {
    sessions: Sessions,
}

impl NotifyOperations for Notifications {
    async fn notify_status(&self, _: Nothing) -> Result<NotifyStatus> {
        let settings = self.sessions.settings()?;
        let mut targets = Vec::new();
        for (name, target) in &settings.notify {
            let Cursor { position, progress } = Cursor::load(self.store(), name).await?;
            let (events, _) = self.store().alerts(position, BATCH).await?;
            let pending = events.iter().filter(|(_, event)| concerns(&settings, target, event)).count() as u32;
            targets.push(NotifyProgress { pending, ..progress });
        }
        Ok(NotifyStatus { watching: self.store().is_locked(DELIVERY_LOCK), targets })
    }
}

impl Notifications {
    pub(crate) fn new(sessions: Sessions) -> Self {
        Self { sessions }
    }

    /// Makes one attempt at all that is pending, whether or not a retry is due.
    pub async fn deliver_once(&self) -> Result<NotifyStatus> {
        let lock = self.lock_delivery().await?;
        self.deliver_all(false).await?;
        // A session that was notified has a turn to finish.
        self.sessions.tasks().wait_until_idle().await;
        drop(lock);
        self.notify_status(Nothing {}).await
    }

    /// Delivers events as they come, until `quit` is cancelled or some process calls [`Self::stop_watcher`].
    pub async fn watch(&self, quit: CancellationToken) -> Result<()> {
        let lock = self.lock_delivery().await?;
        self.announce_status();
        let outcome = tokio::select! {
            never = self.sessions.scheduler().run_forever(self) => match never {},
            outcome = self.wait_for_stop_request() => outcome,
            () = quit.cancelled() => Ok(()),
        };
        drop(lock);
        self.announce_status();
        outcome
    }

    /// Returns once no watcher runs.
    pub async fn stop_watcher(&self) -> Result<()> {
        let store = self.store();
        let _control = store.lock(CONTROL_LOCK).await?;
        if store.is_locked(DELIVERY_LOCK) {
            store.transact(|records| records.put(&StopRequest {})).await?;
            drop(store.lock(DELIVERY_LOCK).await?);
        }
        self.clear_stop_request().await
    }

    async fn lock_delivery(&self) -> Result<Lock> {
        if self.sessions.settings()?.notify.is_empty() {
            return Err(Error::bad_input(text!("no-notify-target")));
        }
        let _control = self.store().lock(CONTROL_LOCK).await?;
        let lock = self.store().try_lock(DELIVERY_LOCK)?;
        let lock = lock.ok_or_else(|| Error::conflict(text!("notify-already-running")))?;
        // A stop that was itself interrupted has left its request behind.
        self.clear_stop_request().await?;
        Ok(lock)
    }

    async fn clear_stop_request(&self) -> Result<()> {
        self.store().transact(|records| records.remove::<StopRequest>(StopRequest::ID)).await
    }

    async fn wait_for_stop_request(&self) -> Result<()> {
        let mut changes = self.store().changes();
        while self.store().view(|records| records.get::<StopRequest>(StopRequest::ID)).await?.is_none() {
            while changes.recv().await.is_ok_and(|change| change != Change::Topic(Topic::Notifications)) {}
        }
        Ok(())
    }

    /// Gives the time of the earliest retry.
    async fn deliver_all(&self, waits_for_retries: bool) -> Result<Option<Time>> {
        let settings = self.sessions.settings()?;
        let each =
            settings.notify.iter().map(|(name, target)| self.deliver_to(&settings, name, target, waits_for_retries));
        let retries = join_all(each).await.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(retries.into_iter().flatten().min())
    }

    /// Gives the time of the retry, if an event could not be delivered.
    async fn deliver_to(
        &self,
        settings: &Settings,
        name: &str,
        target: &NotifyTarget,
        waits_for_retry: bool,
    ) -> Result<Option<Time>> {
        let store = self.store();
        let mut cursor = Cursor::load(store, name).await?;
        if waits_for_retry && cursor.progress.retry.is_some_and(|due| due > Time::now()) {
            return Ok(cursor.progress.retry);
        }
        loop {
            let (events, end) = store.alerts(cursor.position, BATCH).await?;
            for (position, event) in events.iter().filter(|(_, event)| concerns(settings, target, event)) {
                match deliver(&self.sessions, settings, target, event).await {
                    Ok(()) => cursor.note_delivery(*position),
                    Err(why) => {
                        let secrets = self.sessions.engine().secrets().await;
                        cursor.note_failure(why.masked(&|words| secrets.redact(words)));
                    }
                }
                cursor.save(store).await?;
                self.announce_status();
                if cursor.progress.retry.is_some() {
                    return Ok(cursor.progress.retry);
                }
            }
            if cursor.position != end {
                cursor.position = end;
                cursor.save(store).await?;
            }
            if events.len() < BATCH as usize {
                return Ok(None);
            }
        }
    }

    fn announce_status(&self) {
        self.store().announce(Change::Topic(Topic::Notifications));
    }

    fn store(&self) -> &Store {
        self.sessions.store()
    }
}

impl ScheduledJob for Notifications {
    fn name(&self) -> &'static str {
        "notifications"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let retry = self.deliver_all(true).await?;
            let delay = |due: Time| Duration::try_from(due.0.duration_since(Time::now().0)).unwrap_or_default();
            Ok(retry.map(delay).map_or(NextRun::OnChange, NextRun::After))
        }
        .boxed()
    }

    /// Every critical event either enters the inbox or ends a turn.
    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Topic(Topic::Inbox | Topic::Turns | Topic::Settings))
    }
}

/// No session hears of a session that is notified itself, or the two would wake each other without end.
fn concerns(settings: &Settings, target: &NotifyTarget, event: &Event) -> bool {
    let is_source = |other: &NotifyTarget| matches!(other, NotifyTarget::Session(session) if *session == event.session);
    !matches!(target, NotifyTarget::Session(_)) || !settings.notify.values().any(is_source)
}
