//! A session's log in the hands of its owner: what is appended, by anyone, is folded in at once.

use std::sync::Arc;

use tiller_protocol::{Event, EventBody, Result, Session};
use tiller_secrets::Masker;
use tiller_store::Ownership;

use crate::{Engine, State, masking::SecretSearch};

pub(crate) struct Journal {
    engine: Arc<Engine>,
    pub session: Session,
    pub state: State,
    /// Masks what is appended. A turn renews it whenever it reads the rules.
    pub masker: Masker,
}

impl Journal {
    pub async fn open(engine: Arc<Engine>, ownership: &Ownership) -> Result<Self> {
        let session = engine.store.session(ownership.session()).await?;
        let state = State::of(engine.store.line(&session.id, session.last_seq).await?);
        let masker = engine.masker_for(&session.id).await?;
        Ok(Self { engine, session, state, masker })
    }

    /// For a turn, whose state goes to a model.
    pub async fn open_masked(engine: Arc<Engine>, ownership: &Ownership, search: &SecretSearch) -> Result<Self> {
        let session = engine.store.session(ownership.session()).await?;
        let line = engine.store.line(&session.id, session.last_seq).await?;
        let state = engine.masked_state(&session, line, search).await?;
        let masker = engine.masker_for(&session.id).await?;
        Ok(Self { engine, session, state, masker })
    }

    pub async fn append(&mut self, bodies: Vec<EventBody>) -> Result<()> {
        if bodies.is_empty() {
            return Ok(());
        }
        let events = self.engine.log_masked(&self.session.id, &self.masker, bodies).await?;
        if events.first().is_some_and(|first| first.seq == self.session.last_seq + 1) {
            self.fold(events);
            return Ok(());
        }
        let with_others = self.engine.store.events_after(&self.session.id, self.session.last_seq).await?;
        self.fold(with_others);
        Ok(())
    }

    /// Waits until someone else appends. Cancel safe.
    pub async fn changed(&mut self) -> Result<()> {
        let events = self.engine.store.follow(&self.session.id, self.session.last_seq).next().await?;
        self.fold(events);
        Ok(())
    }

    fn fold(&mut self, events: Vec<Event>) {
        for event in events {
            tiller_store::advance(&mut self.session, &event);
            self.state.apply(event);
        }
    }
}
