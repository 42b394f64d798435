//! Rebuilds a request from the log alone.

use tiller_protocol::{ContextMeter, ContextQuery, Error, EventBody, PastRequest, Result, SessionId};

use crate::{Engine, State, consult};

impl Engine {
    pub async fn past_request(&self, ContextQuery { session, step }: ContextQuery) -> Result<PastRequest> {
        self.store.session(&session).await?;
        let mut calls = self.store.events_after(&session, 0).await?;
        calls.retain(|it| matches!(it.body, EventBody::ModelReplied { .. } | EventBody::ModelConsulted { .. }));
        let count = calls.len();
        let call = step.checked_sub(1).and_then(|index| calls.into_iter().nth(index as usize));
        let missing =
            || Error::not_found(format!("There is no step {step}. Steps count from 1, and this session has {count}."));
        let call = call.ok_or_else(missing)?;
        let (conversation, reply) = match call.body {
            EventBody::ModelReplied { reply, seen } => {
                let mut state = State::of(self.store.line(&session, seen).await?);
                state.take_asides(seen);
                (state.conversation, reply)
            }
            EventBody::ModelConsulted { instructions, prompt, reply, .. } => {
                (consult::conversation(&instructions, &prompt), reply)
            }
            _ => return Err(missing()),
        };
        let rebuilt = self.providers.rebuild(&conversation, &reply)?;
        Ok(PastRequest { body: rebuilt.body, exact: rebuilt.exact })
    }

    pub async fn meter(&self, session: &SessionId) -> Result<ContextMeter> {
        let session = self.store.session(session).await?;
        let state = State::of(self.store.line(&session.id, session.last_seq).await?);
        let settings = self.store.settings().get()?;
        let window = self.providers.window(&settings, &tiller_providers::session_model(&settings, &session));
        Ok(ContextMeter { window, size: state.conversation.size() })
    }
}
