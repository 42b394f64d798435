//! Sees work through that nobody watches: runs of bots, triggers, turns in a group, and tasks.
//!
//! Such work has a [`Watch`] from the transaction that sets it up to the one that records its end.
//! What to do next is read from its log, so any process can take it up, also after a crash.

use std::time::Duration;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use tiller_agent::{OnAsk, Options};
use tiller_orchestration::floor::Call;
use tiller_protocol::{
    Delivery, Error, Event, EventBody, GroupId, ItemId, MessageId, NoticeKind, Part, Report, Result, Seq, SessionId,
    SessionRef, Time, TurnOperations, TurnStatus,
};
use tiller_store::{Change, Ownership, Record, Records};
use tokio_util::sync::CancellationToken;

use crate::{
    Service,
    triggers::{self, Firing},
    turns::holds_up,
};

/// Timers stand still while the machine sleeps, so the wall clock is read this often.
const TICK: Duration = Duration::from_secs(1);
pub(crate) const BREATH: Duration = Duration::from_millis(50);
/// More routines than this, in one process, wait their turn.
pub(crate) const ROUTINES_AT_ONCE: usize = 4;
/// So that a run which brings Tiller down does not do so for ever.
const MOST_RESUMES: u32 = 3;
const LONGEST_NAME: usize = 128;
const LONGEST_TEXT: usize = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Watch {
    message: MessageId,
    pub session: SessionId,
    /// The session's last event before this work.
    since: Seq,
    /// Of the work in one lane, only one piece runs at a time, in all processes.
    lane: String,
    pub cause: Cause,
    /// Since when it has waited for a person.
    pub blocked: Option<Time>,
    /// It waited past its deadline.
    pub expired: bool,
    pub resumes: u32,
    /// Its session has no message, only calls or checks of Tiller's own.
    wordless: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Cause {
    Test,
    Hand {
        bot: String,
    },
    Trigger(Firing),
    Group {
        group: GroupId,
        call: Call,
    },
    Task {
        task: tiller_protocol::TaskId,
    },
    /// News for a team's lead.
    Letter,
}

#[derive(Clone)]
pub(crate) struct Ending {
    pub status: TurnStatus,
    /// The final answer, or why there is none.
    pub text: String,
}

enum Next {
    Run,
    /// Its process died.
    Resume,
    End(Ending),
}

impl Record for Watch {
    const KIND: &str = "watch";

    fn id(&self) -> String {
        self.message.to_string()
    }

    fn scope(&self) -> String {
        self.lane.clone()
    }
}

impl Watch {
    /// Queues the task, and notes that somebody must see it through.
    pub fn begin(
        records: &Records<'_>,
        id: &SessionId,
        lane: String,
        cause: Cause,
        task: Option<String>,
    ) -> Result<Self> {
        let (message, session) = (MessageId::random(), records.session(id)?);
        let wordless = task.is_none();
        if let Some(text) = task {
            // A person's own turn is left to end first.
            let delivery = if session.purpose.owner().is_none() { Delivery::Queue } else { Delivery::Steer };
            let parts = vec![Part::Text { text }];
            records.log(id, vec![EventBody::MessageQueued { message: message.clone(), parts, delivery }])?;
        }
        let (session, since) = (session.id, session.last_seq);
        let watch = Self { message, session, since, lane, cause, blocked: None, expired: false, resumes: 0, wordless };
        records.put(&watch).map(|()| watch)
    }

    fn routine(&self) -> Option<&Firing> {
        if let Cause::Trigger(firing) = &self.cause { Some(firing).filter(|it| it.is_routine) } else { None }
    }

    /// For work that neither runs nor waits for a person.
    fn next(&self, events: Vec<Event>) -> Next {
        let (mut next, mut is_queued, mut is_cut) = (Next::Run, !self.wordless, false);
        for event in events {
            match event.body {
                EventBody::MessageWithdrawn { message } if message == self.message => return Next::End(stopped()),
                EventBody::UserMessage { message, .. } if message == self.message => is_queued = false,
                EventBody::TurnStarted { .. } => (next, is_cut) = (Next::Resume, false),
                EventBody::Notice { kind: NoticeKind::CutOff, .. } => is_cut = true,
                EventBody::TurnFinished { status, text, error, .. } => match status {
                    TurnStatus::Waiting => next = Next::Run,
                    TurnStatus::Interrupted if is_cut => (next, is_cut) = (Next::Resume, false),
                    TurnStatus::Interrupted => next = Next::End(stopped()),
                    TurnStatus::Done if is_queued => next = Next::Run,
                    TurnStatus::Done => return Next::End(Ending { status, text }),
                    _ => next = Next::End(Ending { status, text: error.map_or(text, |error| error.message) }),
                },
                _ => {}
            }
        }
        match next {
            Next::Run | Next::Resume if self.expired => Next::End(stopped()),
            Next::Resume if self.resumes >= MOST_RESUMES => {
                Next::End(Ending { text: "Tiller ended during it again and again.".into(), ..stopped() })
            }
            next => next,
        }
    }
}

impl Ending {
    pub fn failed(error: Error) -> Self {
        Self { status: TurnStatus::Failed, text: error.message }
    }

    pub fn report(self, title: String) -> EventBody {
        EventBody::Reported(Report { item: ItemId::random(), title, text: self.text, status: self.status })
    }
}

fn stopped() -> Ending {
    Ending { status: TurnStatus::Interrupted, text: "It was stopped before it finished.".into() }
}

impl Service {
    /// The loop of a long-lived host.
    pub(crate) async fn attend(self) {
        let mut changes = self.store().changes();
        loop {
            for done in [self.fire_due().await, self.work_boards().await, self.look_after().await] {
                done.unwrap_or_else(|error| tracing::warn!("unattended work: {error}"));
            }
            let other_change = async { while let Ok(Change::Session(_)) = changes.recv().await {} };
            if tokio::time::timeout(TICK, other_change).await.is_ok() {
                tokio::time::sleep(BREATH).await;
                changes = changes.resubscribe();
            }
        }
    }

    /// Whether anything would be cut off, or not start, if this process ended.
    pub async fn has_standing_work(&self) -> Result<bool> {
        let look = |records: &Records<'_>| {
            Ok(!records.all::<Watch>()?.is_empty() || triggers::any_ahead(records)? || crate::tasks::any_open(records)?)
        };
        self.store().view(look).await
    }

    /// Goes on with a session whose request has been answered. Watched work waits for its lane.
    pub(crate) async fn go_on(&self, session: &SessionId) -> Result<()> {
        let watches = self.store().view(|records| records.all::<Watch>()).await?;
        match watches.iter().find(|watch| watch.session == *session) {
            Some(watch) => self.take_up(watch),
            None => self.start(session),
        }
    }

    /// Watched work that the end of this process stops goes on with the next one.
    pub(crate) async fn leave_for_later(&self, session: &SessionId) -> Result<()> {
        let session = session.clone();
        let note = move |records: &Records<'_>| match records.all::<Watch>()?.iter().any(|it| it.session == session) {
            true => records.log(&session, vec![EventBody::notice(NoticeKind::CutOff, "Tiller was closed.")]),
            false => Ok(()),
        };
        self.store().transact(note).await
    }

    pub(crate) fn own_lane(&self, lane: &str) -> Result<Option<Ownership>> {
        if self.0.closing.is_cancelled() { Ok(None) } else { self.store().own(&format!("lane_{lane}").into()) }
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
            self.session_stop(SessionRef { session: watch.session }).await?;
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
        self.0.turns.spawn(async move {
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
            let Some(ownership) = self.store().own(&watch.session)? else { return Ok(false) };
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
                    _ if self.0.closing.is_cancelled() => return Ok(false),
                    Ok(_) => continue,
                    Err(error) => Ending::failed(error),
                },
            };
            return self.conclude(watch, ending).await.map(|()| true);
        }
    }

    async fn work_on(&self, watch: &Watch, ownership: Ownership, was_cut: bool) -> Result<TurnStatus> {
        self.live_session(&watch.session).await?;
        if was_cut || watch.blocked.is_some() {
            self.note(watch, move |it| (it.blocked, it.resumes) = (None, it.resumes + u32::from(was_cut))).await?;
        }
        // A routine's run that needs a person leaves its lane to later ones.
        let on_ask = if self.0.host.attended && watch.routine().is_none() { OnAsk::Wait } else { OnAsk::Stop };
        let finished = self.drive(ownership, Options { on_ask, ..Options::default() }, CancellationToken::new()).await;
        if let Some(open) = self.opened(&watch.session).filter(|_| watch.routine().is_some()) {
            open.seat.shell.shut_down().await;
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

/// Of a trigger or a group.
pub(crate) fn check_name(name: &str) -> Result<String> {
    match name.trim().chars().count() {
        1..=LONGEST_NAME => Ok(name.trim().into()),
        _ => Err(Error::bad_input(format!("`name` takes 1 to {LONGEST_NAME} characters."))),
    }
}

pub(crate) fn check_text(text: &str) -> Result<&str> {
    match text.trim().len() {
        0 => Err(Error::bad_input("The message is empty. Say what should be done.")),
        1..=LONGEST_TEXT => Ok(text.trim()),
        _ => Err(Error::bad_input(format!(
            "The message is over {} KB. Save the text in the workspace, and name the file instead.",
            LONGEST_TEXT >> 10
        ))),
    }
}
