//! One message and the turn that answers it, as it happens. The chat API, `tiller chat` and editors share it.

use std::sync::Arc;

use tiller_agent::{Finished, TurnOptions};
use tiller_protocol::{Draft, Error, Event, EventBody, Part, Result, Seq, SessionId};
use tiller_store::Follower;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    Service,
    messages::{check_message, steering},
    turns::Open,
};

pub enum Heard {
    /// More of the model's reply.
    Text(String),
    Event(Box<Event>),
}

impl Service {
    /// Whatever needs a person waits in the inbox meanwhile.
    pub async fn exchange(
        &self,
        session: &SessionId,
        parts: Vec<Part>,
        quit: CancellationToken,
        hear: impl FnMut(Heard),
    ) -> Result<Finished> {
        check_message(&parts)?;
        let (ownership, settings) = (self.own_idle(session).await?, self.settings()?);
        self.engine().providers.check(&settings, &self.live_session(session).await?.model)?;
        let seen = self.engine().log(session, vec![steering(parts)]).await?.last().map_or(0, |event| event.seq);

        let open = self.open_session(session);
        let (follower, drafts) = (self.store().follow(session, seen), open.runtime.watch_draft());
        let mut ear = Ear {
            masker: self.engine().masker().await,
            follower,
            drafts,
            hear,
            seen,
            replied: seen,
            told: String::new(),
            _open: open,
        };
        let service = self.clone();
        let mut driving =
            self.0.turns.spawn(async move { service.drive(ownership, TurnOptions::default(), quit).await });
        let finished = loop {
            tokio::select! {
                finished = &mut driving => break finished,
                events = ear.follower.next() => ear.take(events?),
                Ok(()) = ear.drafts.changed() => {}
            }
            ear.take_draft();
        };
        let rest = ear.follower.catch_up().await?;
        ear.take(rest);
        finished.map_err(Error::internal)?
    }
}

/// Puts drafts and events into one order, with each piece of text once.
struct Ear<F> {
    masker: tiller_secrets::Masker,
    follower: Follower,
    drafts: watch::Receiver<Draft>,
    hear: F,
    seen: Seq,
    /// Drafts from before this event are obsolete.
    replied: Seq,
    /// What has been passed on of the reply that is under way.
    told: String,
    _open: Arc<Open>,
}

impl<F: FnMut(Heard)> Ear<F> {
    fn take(&mut self, events: Vec<Event>) {
        for event in events {
            self.seen = event.seq;
            if let EventBody::ModelReplied { reply, .. } = &event.body {
                self.tell(reply.text());
                (self.replied, self.told) = (event.seq, String::new());
            }
            (self.hear)(Heard::Event(Box::new(event)));
        }
    }

    fn take_draft(&mut self) {
        let draft = self.drafts.borrow_and_update();
        if (self.replied..=self.seen).contains(&draft.after) {
            let text = self.masker.mask_known(&draft.text).into_owned();
            drop(draft);
            self.tell(text);
        }
    }

    fn tell(&mut self, whole: String) {
        if self.told.starts_with(&whole) {
            return;
        }
        // A reply that broke off and starts over cannot be taken back.
        let gain = whole.strip_prefix(&self.told).map_or_else(|| format!("\n{whole}"), Into::into);
        self.told = whole;
        (self.hear)(Heard::Text(gain));
    }
}
