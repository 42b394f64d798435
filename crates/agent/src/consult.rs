//! Model calls beside the conversation: summaries, titles and commit messages.

use tiller_protocol::{EventBody, ModelChoice, Part, Result, SessionId, Settings};
use tiller_providers::{ChatMessage, Conversation};
use tokio_util::sync::CancellationToken;

use crate::{
    Engine, Limits,
    budget::TurnBudget,
    model_call::{Ending, ModelCall},
};

pub struct Consultation<'a> {
    pub purpose: &'a str,
    pub model: &'a ModelChoice,
    pub instructions: &'a str,
    pub prompt: String,
}

pub(crate) struct Consulted {
    /// The reply's text.
    pub text: String,
    /// The record of the call, for the log.
    pub event: EventBody,
}

impl Engine {
    /// Gives the reply's text. The call is budgeted and logged like any other of the session.
    pub async fn consult(&self, session: &SessionId, consultation: Consultation<'_>) -> Result<String> {
        self.learn_secret_files(&self.store.session(session).await?, Vec::new()).await?;
        let settings = self.store.settings().get()?;
        let mut budget = TurnBudget::new(self.store.clone(), session.clone(), Limits::default());
        let never_stopped = CancellationToken::new();
        let Some(Consulted { text, event }) = consultation.make(self, &settings, &mut budget, &never_stopped).await?
        else {
            unreachable!("nothing holds the token that stops it");
        };
        self.log(session, vec![event]).await?;
        Ok(text)
    }
}

impl Consultation<'_> {
    /// `None` if it was stopped.
    pub(crate) async fn make(
        self,
        engine: &Engine,
        settings: &Settings,
        budget: &mut TurnBudget,
        stop: &CancellationToken,
    ) -> Result<Option<Consulted>> {
        let prompt = engine.masker().await.mask(&self.prompt).into_owned();
        let call = ModelCall { engine, settings, model: self.model, budget, stop, display: None };
        let reply = match call.make(&mut conversation(self.instructions, &prompt)).await? {
            Ending::Replied(reply) => reply,
            Ending::Stopped { .. } => return Ok(None),
            Ending::OverBudget { error, .. } => return Err(error),
        };
        let text = reply.text().trim().into();
        let purpose = self.purpose.into();
        let instructions = self.instructions.into();
        Ok(Some(Consulted { text, event: EventBody::ModelConsulted { purpose, instructions, prompt, reply } }))
    }
}

pub(crate) fn conversation(instructions: &str, prompt: &str) -> Conversation {
    let mut conversation = Conversation::default();
    conversation.set_context(instructions.into(), Vec::new());
    conversation.push(ChatMessage::User(vec![Part::Text { text: prompt.into() }]));
    conversation
}
