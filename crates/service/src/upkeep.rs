//! What a long-lived host looks after: dead owners' sessions, idle ones, backups and deletions.

use std::{sync::Arc, time::Duration};

use tiller_protocol::{Result, Time};
use tokio::time::interval;

use crate::Service;

impl Service {
    pub(crate) async fn keep_house(self) {
        let (mut often, mut hourly) = (interval(Duration::from_secs(2)), interval(Duration::from_secs(3600)));
        often.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        hourly.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let done = tokio::select! {
                biased;
                _ = often.tick() => self.close_idle().await.and(self.recover_orphans().await),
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
        for session in self.store().orphans().await? {
            if let Some(ownership) = self.store().own(&session)? {
                tracing::info!(%session, "recovering");
                self.engine().recover(&ownership).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        self.store().purge(Time::now()).await?;
        self.erase_expired_memories().await?;
        self.store().back_up_daily().await
    }

    /// Forgets the sessions whose sandbox has stopped for lack of use.
    async fn close_idle(&self) -> Result<()> {
        let open: Vec<_> = self.0.open.lock().iter().map(|(id, open)| (id.clone(), open.seat.shell.clone())).collect();
        for (id, shell) in open {
            let has_sandbox = match shell.sandbox() {
                Some(sandbox) => sandbox.is_running().await,
                None => false,
            };
            let mut open = self.0.open.lock();
            if !has_sandbox && !shell.has_jobs() && open.get(&id).is_some_and(|it| Arc::strong_count(it) == 1) {
                open.remove(&id);
            }
        }
        Ok(())
    }
}
