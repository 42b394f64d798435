//! The record of a piece of work that nobody watches, and what its session's log says must happen next.
//!
//! Work has a [`Watch`] from the transaction that sets it up to the one that records its end. The watch keeps almost no
//! progress of its own: [`Watch::next`] reads that from the log, so any process can go on, also after a crash.

use serde::{Deserialize, Serialize};
use tiller_protocol::{
    Delivery, Error, Event, EventBody, GroupId, ItemId, MessageId, NoticeKind, Part, QueuedMessage, Report, Result,
    Seq, SessionId, TaskId, Text, Time, Topic, TriggerId, TurnStatus, text,
};
use tiller_store::{Record, Records};

/// So that a run which brings Tiller down does not do so for ever.
const MOST_RESUMES: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Watch {
    /// The message that asks for the work. It is the watch's id, also where no such message was sent.
    pub message: MessageId,
    pub session: SessionId,
    /// The session's last event before this work.
    pub since: Seq,
    /// Of the work in one lane, only one piece runs at a time, in all processes.
    pub lane: String,
    pub cause: Cause,
    /// Since when a routine has waited for a person.
    #[serde(rename = "blocked")]
    pub blocked_since: Option<Time>,
    /// A routine waited past its deadline.
    pub expired: bool,
    /// How often the work was resumed after its process had ended.
    pub resumes: u32,
    /// The session has no message to answer, only calls or checks of Tiller's own.
    #[serde(rename = "wordless")]
    pub has_no_message: bool,
}

/// Who set the work up, with what that feature needs to record its end.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    /// A test of a bot's draft.
    Test,
    /// A bot's run that a person started.
    #[serde(rename = "hand")]
    Manual {
        bot: String,
    },
    Trigger(Firing),
    Group {
        group: GroupId,
        #[serde(rename = "call")]
        turn: SpeakingTurn,
    },
    Task {
        task: TaskId,
    },
    /// News for a team's lead.
    Letter,
}

/// The occurrence of a trigger that the work is for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Firing {
    pub trigger: TriggerId,
    pub occurrence: String,
    pub began: Time,
    /// It runs a bot.
    pub is_routine: bool,
    /// How long a routine waits for a person.
    pub wait_minutes: Option<u32>,
    /// The workspace whose knowledge is kept up.
    pub upkeep: Option<String>,
}

/// A member's turn to speak in a group.
#[derive(Clone, Serialize, Deserialize)]
pub struct SpeakingTurn {
    pub bot: String,
    /// The bots whose requests led here, outermost first. The last one gets the answer.
    pub askers: Vec<String>,
    /// The turn opens a direct conversation, so its answer goes to the other bot unasked.
    pub opens: bool,
}

/// How the work ended.
#[derive(Clone, Debug, PartialEq)]
pub struct RunResult {
    pub status: TurnStatus,
    /// The final answer, or why there is none.
    pub text: Text,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Run,
    /// Run it again, since its process ended during a turn.
    Resume,
    End(RunResult),
}

impl Record for Watch {
    const KIND: &str = "watch";
    const TOPIC: Option<Topic> = Some(Topic::Watches);

    fn id(&self) -> String {
        self.message.to_string()
    }

    fn scope(&self) -> String {
        self.lane.clone()
    }
}

impl Watch {
    /// Queues `prompt` in the session, and stores the watch that gets it run.
    pub fn begin(
        records: &Records<'_>,
        session: &SessionId,
        lane: String,
        cause: Cause,
        prompt: Option<String>,
    ) -> Result<Self> {
        let session = records.session(session)?;
        let watch = Self {
            message: MessageId::random(),
            session: session.id,
            since: session.last_seq,
            lane,
            cause,
            blocked_since: None,
            expired: false,
            resumes: 0,
            has_no_message: prompt.is_none(),
        };
        if let Some(text) = prompt {
            // A person's own turn is left to end first.
            let delivery = if session.purpose.owner().is_none() { Delivery::Queue } else { Delivery::Steer };
            let parts = vec![Part::Text { text }];
            let queued = EventBody::MessageQueued { message: watch.message.clone(), parts, delivery };
            records.log(&watch.session, vec![queued])?;
        }
        records.put(&watch)?;
        Ok(watch)
    }

    pub(crate) fn routine(&self) -> Option<&Firing> {
        match &self.cause {
            Cause::Trigger(firing) if firing.is_routine => Some(firing),
            _ => None,
        }
    }

    /// What to do with work that neither runs nor waits for a person.
    ///
    /// `events` are the session's since the watch began, on whatever branch. `queue` is what the session has queued
    /// now. `last_run` is the last event before the caller's previous run of the session, if there was one.
    pub fn next(&self, events: &[Event], queue: &[QueuedMessage], last_run: Option<Seq>) -> Next {
        let is_ours = |id: &MessageId| *id == self.message;
        let mut next = Next::Run;
        let mut is_unread = !self.has_no_message;
        let mut was_cut_off = false;
        for event in events {
            match &event.body {
                // The loop withdraws a message that it has read if that does not fit, and its turn then says so.
                EventBody::MessageWithdrawn { message } if is_ours(message) && is_unread => {
                    return Next::End(RunResult::stopped());
                }
                EventBody::UserMessage { message, .. } if is_ours(message) => is_unread = false,
                // A branch empties the queue and drops the open calls. Later turns are about something else.
                EventBody::Branched { .. } if is_unread || !matches!(next, Next::End(_)) => {
                    return Next::End(RunResult::stopped());
                }
                EventBody::Branched { .. } => return next,
                EventBody::TurnStarted { .. } => {
                    next = Next::Resume;
                    was_cut_off = false;
                }
                EventBody::Notice { kind: NoticeKind::CutOff, .. } => was_cut_off = true,
                EventBody::TurnFinished { status, text, error, .. } => {
                    let text = error.as_ref().map_or_else(|| Text::verbatim(text), |error| error.message.clone());
                    let result = RunResult { status: *status, text };
                    next = match status {
                        TurnStatus::Waiting => Next::Run,
                        TurnStatus::Done if is_unread => Next::Run,
                        TurnStatus::Done => return Next::End(result),
                        TurnStatus::Interrupted if was_cut_off => Next::Resume,
                        TurnStatus::Interrupted => Next::End(RunResult::stopped()),
                        TurnStatus::Failed | TurnStatus::Budget => Next::End(result),
                    };
                    was_cut_off = false;
                }
                _ => {}
            }
        }
        let is_dropped = is_unread && !queue.iter().any(|queued| is_ours(&queued.message));
        let is_stalled =
            last_run.is_some_and(|seq| !events.iter().any(|event| event.seq > seq && is_progress(&event.body)));
        match next {
            Next::End(_) => next,
            _ if self.expired || is_dropped => Next::End(RunResult::stopped()),
            _ if is_stalled => Next::End(RunResult { status: TurnStatus::Failed, text: text!("run-made-no-progress") }),
            Next::Resume if self.resumes >= MOST_RESUMES => {
                Next::End(RunResult { status: TurnStatus::Interrupted, text: text!("cut-off-repeatedly") })
            }
            _ => next,
        }
    }
}

/// Whether an event shows that a turn did more than start and end.
fn is_progress(body: &EventBody) -> bool {
    body.request().is_some()
        || matches!(
            body,
            EventBody::UserMessage { .. }
                | EventBody::ModelReplied { .. }
                | EventBody::ToolFinished(_)
                | EventBody::ChildActed { .. }
                | EventBody::Checked { .. }
        )
}

impl RunResult {
    pub(crate) fn failed(error: Error) -> Self {
        Self { status: TurnStatus::Failed, text: error.message }
    }

    fn stopped() -> Self {
        Self { status: TurnStatus::Interrupted, text: text!("run-stopped") }
    }

    /// The event that puts this into the inbox.
    pub(crate) fn into_report(self, title: String) -> EventBody {
        EventBody::Reported(Report { item: ItemId::random(), title, text: self.text, status: self.status })
    }
}
