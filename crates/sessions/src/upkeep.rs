//! The jobs that keep sessions in order: recovering dead owners' turns, closing idle sessions, and backups.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{Result, Time, Topic};
use tiller_store::{Change, Store};

use crate::{Job, NextRun, Sessions};

const SHORT_INTERVAL: Duration = Duration::from_secs(2);
const IDLE_INTERVAL: Duration = Duration::from_secs(30);
const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn schedule(sessions: &Sessions) {
    let scheduler = sessions.scheduler();
    scheduler.add(RecoverOrphans(sessions.clone()));
    scheduler.add(CloseIdle(sessions.clone()));
    scheduler.add(PurgeAndBackUp(sessions.store().clone()));
}

struct RecoverOrphans(Sessions);

impl Job for RecoverOrphans {
    fn name(&self) -> &'static str {
        "recovery"
    }

    /// A process that dies announces nothing, so its sessions are looked at for as long as they run.
    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            self.0.recover_orphans().await?;
            let runs_here = |session| self.0.runs_here(session);
            let running = self.0.store().running_sessions().await?;
            Ok(if running.iter().all(runs_here) { NextRun::OnChange } else { NextRun::After(SHORT_INTERVAL) })
        }
        .boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Session(_))
    }

    fn least_interval(&self) -> Duration {
        SHORT_INTERVAL
    }
}

struct CloseIdle(Sessions);

impl Job for CloseIdle {
    fn name(&self) -> &'static str {
        "idle sessions"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let open = &self.0.0.open;
            open.close_idle().await;
            Ok(if open.is_empty() { NextRun::OnChange } else { NextRun::After(IDLE_INTERVAL) })
        }
        .boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Session(_) | Change::Topic(Topic::Jobs))
    }

    fn least_interval(&self) -> Duration {
        SHORT_INTERVAL
    }
}

struct PurgeAndBackUp(Store);

impl Job for PurgeAndBackUp {
    fn name(&self) -> &'static str {
        "backup"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            self.0.purge(Time::now()).await?;
            self.0.back_up_daily().await?;
            Ok(NextRun::After(HOUR))
        }
        .boxed()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }
}
