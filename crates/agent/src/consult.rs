//! Model calls beside the conversation: summaries, titles and commit messages.

use tiller_protocol::{
    Budgets, EventBody, ModelChoice, Origin, Part, Reply, Result, SessionId, Settings, Usage,
};
use tiller_providers::{Conversation, Message, Progress, Watcher};

use crate::{Engine, Limits, budget::Purse};

pub struct Consultation<'a> {
    pub purpose: &'a str,
    pub model: &'a ModelChoice,
    pub instructions: &'a str,
    pub prompt: String,
}

impl Engine {
    /// Gives the reply's text. The call is budgeted and logged like any other of the session.
    pub async fn consult(
        &self,
        session: &SessionId,
        consultation: Consultation<'_>,
    ) -> Result<String> {
        let mut purse = Purse::new(self.store.clone(), session.clone(), Limits::default());
        let (text, event) =
            consultation.make(self, &*self.store.settings().get()?, &mut purse).await?;
        self.log(session, vec![event]).await?;
        Ok(text)
    }
}

impl Consultation<'_> {
    /// The reply's text, and the event that records the call.
    pub(crate) async fn make(
        self,
        engine: &Engine,
        settings: &Settings,
        purse: &mut Purse,
    ) -> Result<(String, EventBody)> {
        let prompt = engine.secrets.redact(&self.prompt).into_owned();
        let mut conversation = conversation(self.instructions, &prompt);
        let mut watcher = Thrifty { purse, budgets: &settings.budgets };
        let reply: Reply =
            engine.providers.reply(settings, self.model, &mut conversation, &mut watcher).await?;
        purse.count_step();
        purse.pay(reply.usage, reply.cost_usd, conversation.size().total());
        let (purpose, instructions) = (self.purpose.into(), self.instructions.into());
        Ok((
            reply.text().trim().into(),
            EventBody::ModelConsulted { purpose, instructions, prompt, reply },
        ))
    }
}

pub(crate) fn conversation(instructions: &str, prompt: &str) -> Conversation {
    let mut conversation = Conversation::default();
    conversation.set_context(instructions.into(), Vec::new());
    conversation.push(Message::User(vec![Part::Text { text: prompt.into() }]));
    conversation
}

/// Watches nothing but the money.
struct Thrifty<'a> {
    purse: &'a mut Purse,
    budgets: &'a Budgets,
}

impl Watcher for Thrifty<'_> {
    fn progress(&mut self, _: Progress<'_>) {}

    async fn admit(&mut self, origin: &Origin) -> Result<()> {
        self.purse.admit(self.budgets, origin).await
    }

    fn wasted(&mut self, _: &Origin, usage: Usage, usd: Option<f64>) {
        self.purse.pay(Some(usage), usd, 0);
    }
}
