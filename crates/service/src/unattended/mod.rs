//! Sees work through that nobody watches: runs of bots, triggers, turns in a group, and tasks.
//!
//! Such work has a [`Watch`] from the transaction that sets it up to the one that records its end.
//! What to do next is read from its log, so any process can take it up, also after a crash.

mod watch;

use std::time::Duration;

use jiff::SignedDuration;
use tiller_agent::{OnAsk, TurnOptions};
use tiller_protocol::{Result, SessionId, Topic, TurnStatus};
use tiller_store::{Change, Lock, Record, Records};
use tokio_util::sync::CancellationToken;

use self::watch::Next;
pub(crate) use self::watch::{Cause, Ending, Watch};
use crate::{
    Service,
    triggers::{self, Firing},
};

/// Timers stand still while the machine sleeps, so the wall clock is read this often.
const TICK: Duration = Duration::from_secs(1);
pub(crate) const BREATH: Duration = Duration::from_millis(50);
/// More routines than this, in one process, wait their turn.
pub(crate) const ROUTINES_AT_ONCE: usize = 4;

impl Service {
    /// The loop of a long-lived host.
    pub(crate) async fn attend(self) {
        let mut changes = self.store().changes();
        loop {
            for done in [self.fire_due().await, self.work_boards().await, self.look_after().await] {
                done.unwrap_or_else(|error| tracing::warn!("unattended work: {error}"));
            }
            let other_change = async {
                while let Ok(Change::Session(_) | Change::Topic(Topic::Audit | Topic::Usage)) = changes.recv().await {}
            };
            if tokio::time::timeout(TICK, other_change).await.is_ok() {
                tokio::time::sleep(BREATH).await;
                changes = changes.resubscribe();
            }
        }
    }

    /// Goes on with a session whose request has been answered. Watched work waits for its lane.
    pub(crate) async fn go_on(&self, session: &SessionId) -> Result<bool> {
        let watches = self.store().view(|records| records.all::<Watch>()).await?;
        let Some(watch) = watches.iter().find(|watch| watch.session == *session) else { return Ok(false) };
        self.take_up(watch)?;
        Ok(true)
    }

    pub(crate) fn own_lane(&self, lane: &str) -> Result<Option<Lock>> {
        if self.is_closing() { Ok(None) } else { self.store().try_lock(&format!("lane {lane}")) }
    }

    pub(crate) async fn look_after(&self) -> Result<()> {
        let watches = self.store().view(|records| records.all::<Watch>()).await?;
        let inbox = if watches.is_empty() { Vec::new() } else { self.store().inbox().await? };
        for watch in watches {
            let tended = match inbox.iter().any(|item| holds_up(item, &watch.session)) {
                true => self.mind_deadline(watch).await,
                false => self.take_up(&watch),
            };
            tended.unwrap_or_else(|error| tracing::warn!("unattended work: {error}"));
        }
        Ok(())
    }

    async fn mind_deadline(&self, watch: Watch) -> Result<()> {
        let (Some(routine), now) = (watch.routine(), triggers::now()?) else { return Ok(()) };
        let Some(since) = watch.blocked else { return self.note(&watch, move |it| it.blocked = Some(now)).await };
        if routine.wait_minutes.is_some_and(|it| now.0.duration_since(since.0) >= SignedDuration::from_mins(it.into()))
        {
            self.note(&watch, |watch| watch.expired = true).await?;
            self.sessions().stop(&watch.session).await?;
        }
        Ok(())
    }

    async fn note(&self, watch: &Watch, change: impl FnOnce(&mut Watch) + Send + 'static) -> Result<()> {
        let id = watch.id();
        let note = move |records: &Records<'_>| {
            let Some(mut watch) = records.get::<Watch>(id)? else { return Ok(()) };
            change(&mut watch);
            records.put(&watch)
        };
        self.store().transact(note).await
    }

    pub(crate) async fn take_up_lane(&self, lane: String) -> Result<()> {
        let watches = self.store().view(move |records| records.within::<Watch>(lane)).await?;
        watches.last().map_or(Ok(()), |watch| self.take_up(watch))
    }

    /// Works on it in the background, unless somebody does, or it must wait its turn.
    pub(crate) fn take_up(&self, watch: &Watch) -> Result<()> {
        let Ok(place) = watch.routine().map(|_| self.0.routines.clone().try_acquire_owned()).transpose() else {
            return Ok(());
        };
        if self.store().is_owned(&watch.session) {
            return Ok(());
        }
        let Some(lane) = self.own_lane(&watch.lane)? else { return Ok(()) };
        let (service, watch) = (self.clone(), watch.clone());
        self.sessions().tasks().spawn(async move {
            let ended = service.see_through(watch.id()).await;
            drop((lane, place));
            let going_on = match ended {
                Ok(true) => service.take_up_lane(watch.lane).await,
                other => other.map(drop),
            };
            going_on.unwrap_or_else(|error| tracing::warn!("unattended work: {error}"));
        });
        Ok(())
    }

    /// Says whether it has ended. Call it with the lane held.
    async fn see_through(&self, id: String) -> Result<bool> {
        loop {
            let id = id.clone();
            let Some(watch) = self.store().view(move |records| records.get::<Watch>(id)).await? else {
                return Ok(false);
            };
            let Some(ownership) = self.sessions().try_claim(&watch.session).await? else { return Ok(false) };
            if self.store().inbox().await?.iter().any(|item| holds_up(item, &watch.session)) {
                return Ok(false);
            }
            let next = match &watch.cause {
                Cause::Trigger(Firing { upkeep: Some(workspace), .. }) => {
                    Next::End(self.keep_knowledge(workspace).await.unwrap_or_else(Ending::failed))
                }
                _ => watch.next(self.store().events_after(&watch.session, watch.since).await?),
            };
            let ending = match next {
                Next::End(ending) => {
                    drop(ownership);
                    ending
                }
                next => match self.work_on(&watch, ownership, matches!(next, Next::Resume)).await {
                    Ok(TurnStatus::Waiting) => return Ok(false),
                    _ if self.is_closing() => return Ok(false),
                    Ok(_) => continue,
                    Err(error) => Ending::failed(error),
                },
            };
            return self.conclude(watch, ending).await.map(|()| true);
        }
    }

    async fn work_on(&self, watch: &Watch, claim: tiller_sessions::Claim, was_cut: bool) -> Result<TurnStatus> {
        self.live_session(&watch.session).await?;
        if was_cut || watch.blocked.is_some() {
            self.note(watch, move |it| (it.blocked, it.resumes) = (None, it.resumes + u32::from(was_cut))).await?;
        }
        // A routine's run that needs a person leaves its lane to later ones.
        let on_ask = if self.0.host.attended && watch.routine().is_none() { OnAsk::Wait } else { OnAsk::Stop };
        let finished = self
            .sessions()
            .run(claim, TurnOptions { on_ask, ..TurnOptions::default() }, CancellationToken::new())
            .await?
            .finished()
            .await;
        if watch.routine().is_some() {
            self.sessions().stop_commands(&watch.session).await;
        }
        Ok(finished?.status)
    }

    async fn conclude(&self, watch: Watch, ending: Ending) -> Result<()> {
        self.store().withdraw(&watch.session, Some(watch.message.clone())).await?;
        if let Cause::Task { task } = &watch.cause {
            self.conclude_visit(task, &watch.session, ending.clone()).await?;
        }
        let service = self.clone();
        let record = move |records: &Records<'_>| {
            records.remove::<Watch>(watch.id())?;
            match &watch.cause {
                Cause::Test | Cause::Task { .. } | Cause::Letter => Ok(()),
                Cause::Hand { bot } => records.log(&watch.session, vec![ending.report(bot.clone())]),
                Cause::Trigger(firing) => triggers::conclude(records, &watch, firing, ending),
                Cause::Group { group, call } => service.hear_member(records, group, call.clone(), ending),
            }
        };
        self.store().transact(record).await
    }
}

fn holds_up(item: &tiller_protocol::InboxItem, session: &SessionId) -> bool {
    (item.session == *session || item.root == *session) && !matches!(item.request, tiller_protocol::Request::Report(_))
}
