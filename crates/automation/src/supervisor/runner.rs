//! Takes one piece of watched work to its end, or as far as it goes without a person.

use std::sync::Arc;

use tiller_agent::{OnAsk, TurnOptions};
use tiller_protocol::Result;
use tiller_sessions::{Claim, Sessions};
use tiller_store::{Record, Records};
use tokio_util::sync::CancellationToken;

use super::WatchHandler;
use crate::watch::{Next, RunResult, Watch};

#[derive(Clone)]
pub(super) struct Runner {
    pub sessions: Sessions,
    pub handler: Arc<dyn WatchHandler>,
}

impl Runner {
    /// Says whether the work has ended. The caller holds the watch's lane.
    pub async fn run(&self, id: String) -> Result<bool> {
        let store = self.sessions.store();
        let mut last_run = None;
        let (watch, result) = loop {
            let id = id.clone();
            let Some(watch) = store.view(move |records| records.get::<Watch>(id)).await? else { return Ok(false) };
            if let Some(result) = self.run_without_session(&watch).await {
                break (watch, result);
            }
            let Some(claim) = self.sessions.try_claim(&watch.session).await? else { return Ok(false) };
            if !store.requests_blocking(&watch.session).await?.is_empty() {
                return Ok(false);
            }
            let queue = store.queue(&watch.session).await?;
            let events = store.events_after(&watch.session, watch.since).await?;
            let is_resumed = match watch.next(&events, &queue, last_run) {
                Next::End(result) => break (watch, result),
                next => next == Next::Resume,
            };
            last_run = Some(events.last().map_or(watch.since, |event| event.seq));
            drop(events);
            let outcome = self.run_session(&watch, claim, is_resumed).await;
            if self.sessions.tasks().is_shutting_down() {
                return Ok(false);
            }
            if let Err(error) = outcome {
                break (watch, RunResult::failed(error));
            }
        };
        self.end(watch, result).await?;
        Ok(true)
    }

    /// Changes the stored watch, unless its work has ended meanwhile.
    pub async fn update(&self, watch: &Watch, change: impl FnOnce(&mut Watch) + Send + 'static) -> Result<()> {
        let id = watch.id();
        let update = move |records: &Records<'_>| {
            let Some(mut watch) = records.get::<Watch>(id)? else { return Ok(()) };
            change(&mut watch);
            records.put(&watch)
        };
        self.sessions.store().transact(update).await
    }

    async fn run_without_session(&self, watch: &Watch) -> Option<RunResult> {
        let work = self.handler.run_without_session(watch)?;
        Some(work.await.unwrap_or_else(RunResult::failed))
    }

    async fn run_session(&self, watch: &Watch, claim: Claim, is_resumed: bool) -> Result<()> {
        self.sessions.live(&watch.session).await?;
        if is_resumed || watch.blocked_since.is_some() {
            let note_start = move |watch: &mut Watch| {
                watch.blocked_since = None;
                watch.resumes += u32::from(is_resumed);
            };
            self.update(watch, note_start).await?;
        }
        // A routine's run that needs a person leaves its lane to later runs.
        let is_routine = watch.routine().is_some();
        let on_ask = if self.sessions.host().attended && !is_routine { OnAsk::Wait } else { OnAsk::Stop };
        let options = TurnOptions { on_ask, ..TurnOptions::default() };
        let finished = self.sessions.run(claim, options, CancellationToken::new()).await?.finished().await;
        if is_routine {
            self.sessions.stop_commands(&watch.session).await;
        }
        finished.map(drop)
    }

    async fn end(&self, watch: Watch, result: RunResult) -> Result<()> {
        let store = self.sessions.store();
        store.withdraw(&watch.session, Some(watch.message.clone())).await?;
        self.handler.before_end(&watch, &result).await?;
        let handler = self.handler.clone();
        let record = move |records: &Records<'_>| {
            records.remove::<Watch>(watch.id())?;
            handler.record_end(records, &watch, result)
        };
        store.transact(record).await
    }
}
