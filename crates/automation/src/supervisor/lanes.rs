//! Keeps each piece of work to one process at a time.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tiller_protocol::{Result, Topic};
use tiller_sessions::Sessions;
use tiller_store::{Change, Lock};

/// How long a lane stays taken after its work failed, so that the failure is not repeated at once.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Lanes {
    sessions: Sessions,
    /// The lanes in which this process is working.
    working: Arc<Mutex<HashSet<String>>>,
}

/// The right to work in a lane. Dropping it announces [`Topic::Watches`], which wakes whoever waits for the lane.
pub(crate) struct Lane {
    name: String,
    lock: Option<Lock>,
    lanes: Lanes,
}

/// Why work cannot start now.
pub(crate) enum Busy {
    /// This process will announce when it can.
    Here,
    /// Another process will, unless it dies.
    Elsewhere,
}

impl Lanes {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, working: Arc::default() }
    }

    pub fn is_working_in(&self, name: &str) -> bool {
        self.working.lock().contains(name)
    }

    /// No lane is given out during shutdown.
    pub fn try_take(&self, name: &str) -> Result<Result<Lane, Busy>> {
        let mut working = self.working.lock();
        if working.contains(name) || self.sessions.tasks().is_shutting_down() {
            return Ok(Err(Busy::Here));
        }
        let Some(lock) = self.sessions.store().try_lock(&format!("lane {name}"))? else {
            return Ok(Err(Busy::Elsewhere));
        };
        working.insert(name.into());
        Ok(Ok(Lane { name: name.into(), lock: Some(lock), lanes: self.clone() }))
    }
}

impl Lane {
    /// Stops working in the lane at once, but lets nobody else in for a while.
    pub fn release_after_failure(mut self) {
        let lock = self.lock.take();
        let store = self.lanes.sessions.store().clone();
        self.lanes.sessions.tasks().spawn_until_shutdown(async move {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            drop(lock);
            store.announce(Change::Topic(Topic::Watches));
        });
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        drop(self.lock.take());
        self.lanes.working.lock().remove(&self.name);
        self.lanes.sessions.store().announce(Change::Topic(Topic::Watches));
    }
}
