//! Rebuilds a request, or the size of the next one, from the log.

use tiller_protocol::{
    ContextMeter, ContextQuery, ContextSize, Error, Event, EventBody, EventQuery, PastRequest, Reply, Result, Seq,
    Session, SessionId, text,
};
use tiller_providers::Conversation;

use crate::{Engine, State, consult, masking::SecretSearch};

impl Engine {
    pub async fn past_request(&self, ContextQuery { session, step }: ContextQuery) -> Result<PastRequest> {
        let session = self.store.session(&session).await?;
        let mut calls = self.store.events_after(&session.id, 0).await?;
        calls.retain(|event| matches!(event.body, EventBody::ModelReplied { .. } | EventBody::ModelConsulted { .. }));
        let count = calls.len();
        let call = step.checked_sub(1).and_then(|index| calls.into_iter().nth(index as usize));
        let missing = || Error::not_found(text!("no-such-step", step, count));
        let call = call.ok_or_else(missing)?;
        match call.body {
            EventBody::ModelReplied { reply, seen } => self.rebuild_step(&session, &reply, seen).await,
            EventBody::ModelConsulted { instructions, prompt, reply, .. } => {
                self.rebuild(&consult::conversation(&instructions, &prompt), &reply)
            }
            _ => Err(missing()),
        }
    }

    /// A request held the log as it is, unless its turn found secrets there and masked them.
    async fn rebuild_step(&self, session: &Session, reply: &Reply, seen: Seq) -> Result<PastRequest> {
        let rebuild = |mut state: State| {
            state.take_notes(seen);
            self.rebuild(&state.conversation, reply)
        };
        let as_logged = rebuild(State::of(self.store.line(&session.id, seen).await?))?;
        if as_logged.exact {
            return Ok(as_logged);
        }
        let mut line = self.store.line(&session.id, seen).await?;
        let start = line.iter().rposition(|event| matches!(event.body, EventBody::TurnStarted { .. }));
        let turn = line.split_off(start.unwrap_or_default());
        let mut state = self.masked_state(session, line, &SecretSearch::default()).await?;
        turn.into_iter().for_each(|event| state.apply(event));
        rebuild(state)
    }

    fn rebuild(&self, conversation: &Conversation, reply: &Reply) -> Result<PastRequest> {
        let rebuilt = self.providers.rebuild(conversation, reply)?;
        Ok(PastRequest { body: rebuilt.body, exact: rebuilt.exact })
    }

    pub async fn meter(&self, session: &SessionId) -> Result<ContextMeter> {
        let session = self.store.session(session).await?;
        let latest = EventQuery { session: session.id.clone(), after: None, before: None, limit: None };
        let size = match size_after(self.store.events(latest).await?.events) {
            Some(size) => size,
            None => State::of(self.store.line(&session.id, session.last_seq).await?).conversation.size(),
        };
        let settings = self.store.settings().get()?;
        let window = self.providers.window(&settings, &tiller_providers::session_model(&settings, &session));
        Ok(ContextMeter { window, size })
    }
}

/// A reply knows the size of its request, so what came before it need not be read. A compaction, or a
/// withdrawn message, needs it all.
fn size_after(mut events: Vec<Event>) -> Option<ContextSize> {
    let is_landmark = |event: &Event| match &event.body {
        EventBody::ModelReplied { reply, .. } => reply.usage.is_some_and(|usage| usage.input_tokens > 0),
        body => matches!(body, EventBody::Compacted { .. }),
    };
    // Some providers count nothing.
    let last_reply = || events.iter().rposition(|event| matches!(event.body, EventBody::ModelReplied { .. }));
    let since = events.split_off(events.iter().rposition(is_landmark).or_else(last_reply)?);
    if since.iter().any(|event| matches!(event.body, EventBody::MessageWithdrawn { .. })) {
        return None;
    }
    let EventBody::ModelReplied { reply, .. } = &since[0].body else { return None };
    let mut state = State::default();
    state.conversation = Conversation::sized_before(reply)?;
    since.into_iter().for_each(|event| state.apply(event));
    Some(state.conversation.size())
}
