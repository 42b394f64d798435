//! What a long-lived host looks after: dead owners' sessions, idle ones, backups and deletions.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use tiller_protocol::{Result, SessionId, Time};
use tokio::time::interval;

use crate::{Service, turns::Open};

/// Each is four processes, so few are kept between turns: the latest, and first those that ran a command.
const IDLE_SANDBOXES: usize = 8;

impl Service {
    pub(crate) async fn keep_house(self) {
        let (mut often, mut hourly) = (interval(Duration::from_secs(2)), interval(Duration::from_secs(3600)));
        let mut resting = interval(Duration::from_secs(8));
        for timer in [&mut often, &mut resting, &mut hourly] {
            timer.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        }
        loop {
            let done = tokio::select! {
                biased;
                _ = often.tick() => self.close_idle().await.and(self.recover_orphans().await),
                _ = resting.tick() => {
                    self.release_memory();
                    Ok(())
                }
                _ = hourly.tick() => {
                    tokio::spawn(self.clone().distill_finished());
                    self.tidy().await
                }
            };
            done.unwrap_or_else(|error| tracing::warn!("upkeep: {error}"));
        }
    }

    /// Writes down where each dead owner's turn got to, so that the person can go on with it.
    pub async fn recover_orphans(&self) -> Result<()> {
        let _alone = self.store().lock("recovery").await?;
        for session in self.store().orphans().await? {
            if let Some(ownership) = self.store().own(&session)? {
                tracing::info!(%session, "recovering");
                self.engine().recover(&ownership).await?;
            }
        }
        Ok(())
    }

    /// Comes before anything is left to a session's owner, since one that only recovers it would not act on that.
    pub(crate) async fn finish_recovery(&self) {
        self.recover_orphans().await.unwrap_or_else(|error| tracing::warn!("recovering: {error}"));
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        self.store().purge(Time::now()).await?;
        self.erase_expired_memories().await?;
        self.store().back_up_daily().await
    }

    /// What a burst of work has freed goes back to the system.
    fn release_memory(&self) {
        if !self.is_working() {
            let store = self.store().clone();
            tokio::task::spawn_blocking(move || {
                store.shrink();
                tiller_sandbox::release_memory();
            });
        }
    }

    /// Forgets the sessions in which nothing runs, and so ends their sandboxes.
    async fn close_idle(&self) -> Result<()> {
        let is_idle = |open: &Arc<Open>| Arc::strong_count(open) == 1 && !open.runtime.shell.has_jobs();
        let describe =
            |(id, open): (&SessionId, &Arc<Open>)| (*open.used.lock(), id.clone(), open.runtime.shell.sandbox());
        let idle: Vec<_> = self.0.open.lock().iter().filter(|(_, open)| is_idle(open)).map(describe).collect();
        let (mut running, mut closing) = (Vec::new(), Vec::new());
        for (used, id, sandbox) in idle {
            match sandbox {
                Some(sandbox) if sandbox.is_running().await => {
                    running.push((Reverse((sandbox.was_used().await, used)), id))
                }
                _ => closing.push(id),
            }
        }
        running.sort();
        closing.extend(running.into_iter().skip(IDLE_SANDBOXES).map(|(_, id)| id));
        for id in closing {
            let mut open = self.0.open.lock();
            if open.get(&id).is_some_and(is_idle) {
                open.remove(&id);
            }
        }
        Ok(())
    }
}
