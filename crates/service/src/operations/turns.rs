use tiller_agent::{Consultation, Turn, TurnOptions};
use tiller_protocol::{
    Answer, AnswerItem, CallId, Draft, Error, EventBody, InboxItem, ItemId, MessageId, MessageRef, ModelChoice,
    Nothing, Part, QueuedMessage, ResolveCall, Result, SendMessage, Session, SessionChanges, SessionId, SessionRef,
    SessionStatus, TurnOperations,
};
use tokio_util::sync::CancellationToken;

use crate::{Service, blocking, messages::check_message};

const MOST_ATTACHMENTS: usize = 100;
const TITLE: &str =
    "Name this task for a list of tasks, in its own language and at most six words. Reply with the name alone.";

impl TurnOperations for Service {
    async fn session_draft(&self, SessionRef { session }: SessionRef) -> Result<Option<Draft>> {
        Ok(self.opened(&session).and_then(|open| open.draft.lock().clone()))
    }

    async fn session_resume(&self, SessionRef { session }: SessionRef) -> Result<()> {
        self.live_session(&session).await?;
        self.settings()?;
        self.finish_recovery().await;
        self.start(&session)
    }

    async fn session_stop(&self, SessionRef { session }: SessionRef) -> Result<Vec<QueuedMessage>> {
        self.store().session(&session).await?;
        let queued = self.store().withdraw(&session, None).await;
        // This needs no write, so it works on a full disk too.
        if let Some(stop) = self.opened(&session).and_then(|open| open.stop.lock().clone()) {
            stop.cancel();
            return queued;
        }
        self.finish_recovery().await;
        if let Some(ownership) = self.store().own(&session)? {
            self.engine().abandon(&ownership).await?;
            self.release(ownership).await?;
        } else {
            self.store().append(&session, vec![EventBody::StopRequested]).await?;
        }
        queued
    }

    async fn session_compact(&self, SessionRef { session }: SessionRef) -> Result<()> {
        let ownership = self.own_idle(&session).await?;
        let compacted =
            self.with_turn(&ownership, TurnOptions::default(), CancellationToken::new(), Turn::compact).await;
        self.release(ownership).await.and(compacted)
    }

    async fn message_send(&self, input: SendMessage) -> Result<MessageId> {
        let (session, delivery) = (self.live_session(&input.session).await?, input.delivery);
        let parts = self.parts(&session, input).await?;
        check_message(&parts)?;
        let message = MessageId::random();
        let queued = EventBody::MessageQueued { message: message.clone(), parts, delivery };
        self.finish_recovery().await;
        let logged = self.engine().log(&session.id, vec![queued]).await?.pop().map(|event| event.body);
        self.start(&session.id)?;
        if session.title.is_empty()
            && self.0.host.attended
            && self.settings()?.roles.contains_key("fast")
            && let Some(EventBody::MessageQueued { parts, .. }) = logged
        {
            tokio::spawn(self.clone().name(session.id, parts));
        }
        Ok(message)
    }

    async fn message_list(&self, SessionRef { session }: SessionRef) -> Result<Vec<QueuedMessage>> {
        self.store().queue(&session).await
    }

    async fn message_withdraw(&self, MessageRef { session, message }: MessageRef) -> Result<QueuedMessage> {
        let withdrawn = self.store().withdraw(&session, Some(message)).await?.pop();
        withdrawn.ok_or_else(|| Error::conflict("That message is no longer queued: the model has it."))
    }

    async fn inbox_list(&self, _: Nothing) -> Result<Vec<InboxItem>> {
        self.store().inbox().await
    }

    async fn inbox_answer(&self, AnswerItem { item, answer }: AnswerItem) -> Result<()> {
        self.finish_recovery().await;
        let is_report = answer == Answer::Acknowledged;
        let asker = self.store().session(&self.answer(item, answer).await?).await?;
        match asker.status {
            SessionStatus::Interrupted if !is_report => self.go_on(asker.root()).await,
            _ => Ok(()),
        }
    }

    async fn inbox_resolve(&self, ResolveCall { call, done }: ResolveCall) -> Result<()> {
        self.inbox_answer(AnswerItem { item: self.doubt_about(&call).await?, answer: Answer::Resolved { done } }).await
    }
}

impl Service {
    /// Records an answer, and starts nothing. It is no operation, so it checks for a person itself.
    pub async fn answer(&self, item: ItemId, mut answer: Answer) -> Result<SessionId> {
        self.engine().check_person()?;
        if let Answer::Reply { text } | Answer::Deny { reason: Some(text) } = &mut answer {
            let masker = self.engine().masker().await;
            masker.learn_message(text);
            masker.mask_in_place(text);
        }
        self.store().answer(item, answer).await
    }

    /// The inbox item that asks what became of this call.
    pub async fn doubt_about(&self, call: &CallId) -> Result<ItemId> {
        self.recover_orphans().await?;
        let missing =
            || Error::not_found(format!("`{call}` is no call with an unknown outcome. `tiller inbox` lists those."));
        self.store().outcome_question(call).await?.ok_or_else(missing)
    }

    async fn parts(
        &self,
        session: &Session,
        SendMessage { text, pastes, files, images, .. }: SendMessage,
    ) -> Result<Vec<Part>> {
        if pastes.len() + files.len() + images.len() > MOST_ATTACHMENTS {
            return Err(Error::bad_input(format!(
                "A message takes up to {MOST_ATTACHMENTS} attachments. Send it in parts."
            )));
        }
        let policy = self.engine().policy(&*self.settings()?, session.folder(), session.mode);
        let (blobs, masker) = (self.store().blobs().clone(), self.engine().masker_for(&session.id).await?);
        blocking(move || {
            let mut parts = Vec::from_iter((!text.trim().is_empty()).then_some(Part::Text { text }));
            parts.extend(pastes.into_iter().map(|text| Part::Paste { text }));
            for file in &files {
                parts.push(tiller_tools::attach(&policy, &blobs, &masker, file).map_err(Error::bad_input)?);
            }
            parts.extend(images.into_iter().map(|image| Part::Image { image }));
            Ok(parts)
        })
        .await
    }

    /// Has the `fast` model improve on the message's first line, unless the person renames it first.
    async fn name(self, session: SessionId, parts: Vec<Part>) -> Result<()> {
        let (model, prompt) = (&ModelChoice::Role { role: "fast".into() }, tiller_store::title(&parts));
        let consultation = Consultation { purpose: "title", model, instructions: TITLE, prompt: prompt.clone() };
        let text = self.engine().consult(&session, consultation).await?;
        let title = tiller_store::title(&[Part::Text { text: text.trim_matches(['"', '*', '#', '.']).into() }]);
        if !title.is_empty() && self.store().session(&session).await?.title == prompt {
            self.amend(&session, SessionChanges { title: Some(title), ..SessionChanges::default() }).await?;
        }
        Ok(())
    }
}
