//! Decides when watched work starts: once no person is waited for, its lane is free and its session has no owner.
//!
//! In a long-lived process the supervisor is a job that starts whatever can start. A command starts only the work that
//! it has set up itself, with [`Supervisor::start`]. Either way `runner` then takes the work to its end. The supervisor
//! knows no feature: a [`WatchHandler`] says what each kind of ending means.

mod lanes;
mod pass;
mod runner;

use std::{collections::HashSet, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use jiff::SignedDuration;
use parking_lot::Mutex;
use tiller_protocol::{Result, SessionId, Time, Topic};
use tiller_sessions::{NextRun, ScheduledJob, Sessions, now};
use tiller_store::{Change, Record, RecordView, Records};
use tokio::sync::Semaphore;

use self::runner::Runner;
pub(crate) use self::{
    lanes::{Busy, Lanes},
    pass::Pass,
};
use crate::watch::{RunResult, Watch};

/// More routines than this, in one process, wait their turn.
const ROUTINES_AT_ONCE: usize = 4;

/// What the features do with their watched work.
pub(crate) trait WatchHandler: Send + Sync {
    /// The work itself, for a kind of work that runs no turn.
    fn run_without_session<'a>(&'a self, watch: &'a Watch) -> Option<BoxFuture<'a, Result<RunResult>>>;

    /// Does what cannot be done in a transaction. After a crash it is called again, so it must be safe to repeat.
    fn before_end<'a>(&'a self, watch: &'a Watch, result: &'a RunResult) -> BoxFuture<'a, Result<()>>;

    /// Called exactly once, in the transaction that removes the watch.
    fn record_end(&self, records: &Records<'_>, watch: &Watch, result: RunResult) -> Result<()>;
}

/// Runs watched work. Clones are cheap.
#[derive(Clone)]
pub struct Supervisor {
    sessions: Sessions,
    runner: Runner,
    lanes: Lanes,
    routine_permits: Arc<Semaphore>,
    /// The sessions whose owner the last pass found in the way.
    awaited: Arc<Mutex<HashSet<SessionId>>>,
}

impl Supervisor {
    pub(crate) fn new(sessions: Sessions, handler: impl WatchHandler + 'static) -> Self {
        Self {
            runner: Runner { sessions: sessions.clone(), handler: Arc::new(handler) },
            lanes: Lanes::new(sessions.clone()),
            routine_permits: Arc::new(Semaphore::new(ROUTINES_AT_ONCE)),
            awaited: Arc::default(),
            sessions,
        }
    }

    pub(crate) fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    pub(crate) fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// Runs the work in the background. If it cannot start now, a later pass starts it.
    pub(crate) fn start(&self, watch: &Watch) -> Result<()> {
        self.try_start(watch).map(drop)
    }

    /// The same for the newest work in a lane.
    pub(crate) async fn start_lane(&self, lane: String) -> Result<()> {
        let newest = self.sessions.store().view(move |records| records.latest::<Watch>(lane, 1)).await?;
        newest.first().map_or(Ok(()), |watch| self.start(watch))
    }

    /// Starts all that can start, and stops the routines that have waited for a person past their deadline.
    pub(crate) async fn start_all(&self, pass: &mut Pass) -> Result<()> {
        let mut awaited = HashSet::new();
        for (watch, is_blocked) in self.sessions.store().view(open_watches).await? {
            if is_blocked {
                match self.enforce_deadline(&watch).await {
                    Ok(deadline) => pass.note_deadline(deadline),
                    Err(error) => pass.note_failure(&error),
                }
                continue;
            }
            match self.try_start(&watch) {
                Ok(Ok(())) => pass.note_start(Ok(())),
                Ok(Err(busy)) => {
                    pass.note_start(Err(busy));
                    if !self.lanes.is_working_in(&watch.lane) {
                        awaited.insert(watch.session);
                    }
                }
                Err(error) => pass.note_failure(&error),
            }
        }
        *self.awaited.lock() = awaited;
        Ok(())
    }

    fn try_start(&self, watch: &Watch) -> Result<Result<(), Busy>> {
        if self.lanes.is_working_in(&watch.lane) || self.sessions.runs_here(&watch.session) {
            return Ok(Err(Busy::Here));
        }
        if self.sessions.store().is_owned(&watch.session) {
            return Ok(Err(Busy::Elsewhere));
        }
        let permit = watch.routine().map(|_| self.routine_permits.clone().try_acquire_owned());
        let Ok(permit) = permit.transpose() else { return Ok(Err(Busy::Here)) };
        let lane = match self.lanes.try_take(&watch.lane)? {
            Ok(lane) => lane,
            Err(busy) => return Ok(Err(busy)),
        };
        let supervisor = self.clone();
        let watch = watch.clone();
        self.sessions.tasks().spawn(async move {
            let outcome = supervisor.runner.run(watch.id()).await;
            // Releasing the lane also wakes whoever waits for this permit.
            drop(permit);
            match outcome {
                Ok(has_ended) => {
                    drop(lane);
                    if has_ended && let Err(error) = supervisor.start_lane(watch.lane).await {
                        tracing::warn!("unattended work: {}", error.with_causes());
                    }
                }
                Err(error) => {
                    tracing::warn!(session = %watch.session, "unattended work: {}", error.with_causes());
                    lane.release_after_failure();
                }
            }
        });
        Ok(Ok(()))
    }

    /// For work that waits for a person. Gives its deadline, if that is still to come.
    async fn enforce_deadline(&self, watch: &Watch) -> Result<Option<Time>> {
        let Some(routine) = watch.routine() else { return Ok(None) };
        let now = now()?;
        if watch.blocked_since.is_none() {
            self.runner.update(watch, move |watch| watch.blocked_since = Some(now)).await?;
        }
        let Some(minutes) = routine.wait_minutes else { return Ok(None) };
        let deadline = Time(watch.blocked_since.unwrap_or(now).0 + SignedDuration::from_mins(minutes.into()));
        if now < deadline {
            return Ok(Some(deadline));
        }
        self.runner.update(watch, |watch| watch.expired = true).await?;
        self.sessions.stop(&watch.session).await?;
        Ok(None)
    }
}

/// Each watch, oldest first, and whether its session waits for a person.
fn open_watches(records: &RecordView<'_>) -> Result<Vec<(Watch, bool)>> {
    let mut open = Vec::new();
    for watch in records.all::<Watch>()? {
        let is_blocked = !records.requests_blocking(&watch.session)?.is_empty();
        open.push((watch, is_blocked));
    }
    Ok(open)
}

impl ScheduledJob for Supervisor {
    fn name(&self) -> &'static str {
        "watched work"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let mut pass = Pass::default();
            self.start_all(&mut pass).await?;
            Ok(pass.next_run())
        }
        .boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        match change {
            Change::Topic(topic) => matches!(topic, Topic::Watches | Topic::Inbox),
            // A turn's every event is such a change, but only its owner's leaving matters here.
            Change::Session(session) => {
                self.awaited.lock().contains(session) && !self.sessions.store().is_owned(session)
            }
        }
    }
}

impl tiller_sessions::Supervisor for Supervisor {
    fn resume<'a>(&'a self, session: &'a SessionId) -> BoxFuture<'a, Result<bool>> {
        async move {
            let watches = self.sessions.store().view(|records| records.all::<Watch>()).await?;
            let Some(watch) = watches.iter().find(|watch| watch.session == *session) else { return Ok(false) };
            self.start(watch)?;
            Ok(true)
        }
        .boxed()
    }
}
