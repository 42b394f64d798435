//! The jobs that keep sessions in order: recovering dead owners' turns, closing idle sessions, backups and cleaning up.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{Result, Topic};
use tiller_store::{Change, Store};
use tiller_workspace::Storage;

use crate::{NextRun, ScheduledJob, Sessions};

const SHORT_INTERVAL: Duration = Duration::from_secs(2);
const IDLE_INTERVAL: Duration = Duration::from_secs(30);
const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn schedule(sessions: &Sessions) {
    let scheduler = sessions.scheduler();
    scheduler.add(RecoverOrphans(sessions.clone()));
    scheduler.add(CloseIdle(sessions.clone()));
    scheduler.add(BackUp(sessions.store().clone()));
    scheduler.add(CleanUp(Storage::new(sessions.store().clone(), sessions.engine().checkpoints.clone())));
}

struct RecoverOrphans(Sessions);

impl ScheduledJob for RecoverOrphans {
    fn name(&self) -> &'static str {
        "recovery"
    }

    /// A process that dies announces nothing, so its sessions are looked at for as long as they run.
    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            self.0.recover_orphans().await?;
            let running = self.0.store().running_sessions().await?;
            let all_run_here = running.iter().all(|session| self.0.runs_here(session));
            Ok(if all_run_here { NextRun::OnChange } else { NextRun::After(SHORT_INTERVAL) })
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

impl ScheduledJob for CloseIdle {
    fn name(&self) -> &'static str {
        "idle sessions"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            let open = &self.0.0.open;
            open.close_idle().await;
            if !self.0.tasks().is_busy() {
                let store = self.0.store().clone();
                tokio::task::spawn_blocking(move || store.shrink());
            }
            Ok(if open.is_empty() { NextRun::OnChange } else { NextRun::After(IDLE_INTERVAL) })
        }
        .boxed()
    }

    fn is_woken_by(&self, change: &Change) -> bool {
        matches!(change, Change::Session(_) | Change::Topic(Topic::Jobs))
    }

    fn frees_resources(&self) -> bool {
        true
    }

    fn least_interval(&self) -> Duration {
        SHORT_INTERVAL
    }
}

struct BackUp(Store);

impl ScheduledJob for BackUp {
    fn name(&self) -> &'static str {
        "backup"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            self.0.back_up_daily().await?;
            Ok(NextRun::After(HOUR))
        }
        .boxed()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }
}

struct CleanUp(Storage);

impl ScheduledJob for CleanUp {
    fn name(&self) -> &'static str {
        "storage"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        self.0.clean_daily().map(|cleaned| cleaned.map(|()| NextRun::After(HOUR))).boxed()
    }

    fn is_housekeeping(&self) -> bool {
        true
    }
}
