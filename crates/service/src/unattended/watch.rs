//! The record of a piece of unwatched work, and what its log says must happen next.

use serde::{Deserialize, Serialize};
use tiller_orchestration::floor::Call;
use tiller_protocol::{
    Delivery, Error, Event, EventBody, GroupId, ItemId, MessageId, NoticeKind, Part, Report, Result, Seq, SessionId,
    TaskId, Time, TurnStatus,
};
use tiller_store::{Record, Records};

use crate::triggers::Firing;

/// So that a run which brings Tiller down does not do so for ever.
const MOST_RESUMES: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Watch {
    pub(super) message: MessageId,
    pub session: SessionId,
    /// The session's last event before this work.
    pub(super) since: Seq,
    /// Of the work in one lane, only one piece runs at a time, in all processes.
    pub(super) lane: String,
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
        task: TaskId,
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

pub(super) enum Next {
    Run,
    /// Its process died.
    Resume,
    End(Ending),
}

impl Record for Watch {
    const KIND: &str = "watch";
    const TOPIC: Option<tiller_protocol::Topic> = Some(tiller_protocol::Topic::Watches);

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

    pub(super) fn routine(&self) -> Option<&Firing> {
        if let Cause::Trigger(firing) = &self.cause { Some(firing).filter(|it| it.is_routine) } else { None }
    }

    /// For work that neither runs nor waits for a person.
    pub(super) fn next(&self, events: Vec<Event>) -> Next {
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
                    _ => next = Next::End(Ending { status, text: error.map_or(text, |error| error.to_string()) }),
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
        Self { status: TurnStatus::Failed, text: error.to_string() }
    }

    pub fn report(self, title: String) -> EventBody {
        EventBody::Reported(Report { item: ItemId::random(), title, text: self.text.into(), status: self.status })
    }
}

fn stopped() -> Ending {
    Ending { status: TurnStatus::Interrupted, text: "It was stopped before it finished.".into() }
}
