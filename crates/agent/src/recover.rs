//! Closes what a crash or a stop left open, so that every call has a result and none runs twice.

use std::sync::Arc;

use tiller_protocol::{
    Answer, CallId, Doubt, EventBody, ItemId, NoticeKind, Outcome, Reach, Result, SessionStatus, ToolResult,
    TurnStatus, Usage,
};
use tiller_store::Ownership;

use crate::{Engine, State, journal::Journal, state::OpenCall};

pub(crate) const NOT_RUN: &str = "Not run: the turn was interrupted first.";
const UNKNOWN: &str = "Interrupted: Tiller ended while this ran, so its outcome is unknown and it may have \
                       had effects. Look at what it did before you repeat it.";

impl Engine {
    /// Writes down what became of a turn whose owner died. The turn can then be resumed.
    pub async fn recover(self: &Arc<Self>, ownership: &Ownership) -> Result<()> {
        let mut journal = Journal::open(self.clone(), ownership).await?;
        journal.append(journal.state.recovery()).await?;
        let state = &journal.state;
        if state.ended.is_some() || journal.session.status == SessionStatus::New {
            return Ok(());
        }
        let status = if state.waiting.is_empty() { TurnStatus::Interrupted } else { TurnStatus::Waiting };
        let cut_off = EventBody::notice(NoticeKind::CutOff, "Tiller ended during this turn.");
        journal.append(vec![cut_off, finished(status)]).await
    }

    /// Ends a turn that waits with nobody running it.
    pub async fn abandon(self: &Arc<Self>, ownership: &Ownership) -> Result<()> {
        let mut journal = Journal::open(self.clone(), ownership).await?;
        journal.append(journal.state.recovery()).await?;
        let mut bodies = journal.state.cancellation();
        if !bodies.is_empty() || (journal.state.ended.is_none() && journal.state.needs_reply) {
            bodies.push(finished(TurnStatus::Interrupted));
        }
        journal.append(bodies).await
    }
}

impl State {
    /// Once a call was cut off, those after it do not run: they may have counted on it.
    pub(crate) fn recovery(&self) -> Vec<EventBody> {
        if self.calls.iter().all(|open| open.started.is_none()) {
            return Vec::new();
        }
        self.calls.iter().flat_map(|open| self.close(open)).collect()
    }

    /// Nothing more runs, and nothing waits.
    pub(crate) fn cancellation(&self) -> Vec<EventBody> {
        let expired = self.waiting.iter().map(|request| expire(request.id()));
        expired.chain(self.calls.iter().map(|open| result(open, Outcome::Cancelled, NOT_RUN))).collect()
    }

    /// Takes back all that this call has asked and not been told.
    pub(crate) fn expiry(&self, call: &CallId) -> Vec<EventBody> {
        self.waiting.iter().filter(|it| it.call() == call).map(|it| expire(it.id())).collect()
    }

    fn close(&self, open: &OpenCall) -> Vec<EventBody> {
        let mut bodies = self.expiry(&open.call.id);
        bodies.push(match open.started {
            None => result(open, Outcome::Cancelled, NOT_RUN),
            Some(Reach::None) => result(open, Outcome::Cancelled, "Interrupted, with no effect. Call it again."),
            Some(Reach::Workspace | Reach::Outside) => result(open, Outcome::Unknown, UNKNOWN),
        });
        if open.started == Some(Reach::Outside) {
            let (call, tool, subject) = (open.call.id.clone(), open.call.tool.clone(), open.subject.clone());
            bodies.push(EventBody::OutcomeAsked(Doubt { item: ItemId::random(), call, tool, subject }));
        }
        bodies
    }
}

fn expire(item: &ItemId) -> EventBody {
    EventBody::Answered { item: item.clone(), answer: Answer::Expired }
}

fn result(open: &OpenCall, outcome: Outcome, text: &str) -> EventBody {
    EventBody::ToolFinished(ToolResult::plain(open.call.id.clone(), outcome, text))
}

fn finished(status: TurnStatus) -> EventBody {
    EventBody::TurnFinished { status, text: String::new(), usage: Usage::default(), error: None }
}
