//! Model calls beside the conversation: summaries, titles and commit messages.

use tiller_protocol::{Budgets, EventBody, ModelChoice, NoticeKind, Origin, Part, Reply, Result, SessionId, Settings};
use tiller_providers::{Conversation, Message, Progress, Watcher};

use crate::{Engine, Limits, budget::TurnBudget};

pub struct Consultation<'a> {
    pub purpose: &'a str,
    pub model: &'a ModelChoice,
    pub instructions: &'a str,
    pub prompt: String,
}

impl Engine {
    /// Gives the reply's text. The call is budgeted and logged like any other of the session.
    pub async fn consult(&self, session: &SessionId, consultation: Consultation<'_>) -> Result<String> {
        self.learn_secret_files(&self.store.session(session).await?, Vec::new()).await?;
        let mut budget = TurnBudget::new(self.store.clone(), session.clone(), Limits::default());
        let (text, event) = consultation.make(self, &*self.store.settings().get()?, &mut budget).await?;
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
        budget: &mut TurnBudget,
    ) -> Result<(String, EventBody)> {
        let prompt = engine.masker().await.mask(&self.prompt).into_owned();
        let mut conversation = conversation(self.instructions, &prompt);
        let mut watcher = Thrifty { engine, budget, budgets: &settings.budgets, switches: Vec::new() };
        let reply: Reply = engine.providers.reply(settings, self.model, &mut conversation, &mut watcher).await?;
        budget.count_step();
        budget.pay(&reply);
        let (purpose, instructions) = (self.purpose.into(), self.instructions.into());
        Ok((reply.text().trim().into(), EventBody::ModelConsulted { purpose, instructions, prompt, reply }))
    }
}

pub(crate) fn conversation(instructions: &str, prompt: &str) -> Conversation {
    let mut conversation = Conversation::default();
    conversation.set_context(instructions.into(), Vec::new());
    conversation.push(Message::User(vec![Part::Text { text: prompt.into() }]));
    conversation
}

/// Watches the money, and who is paid.
struct Thrifty<'a> {
    engine: &'a Engine,
    budget: &'a mut TurnBudget,
    budgets: &'a Budgets,
    switches: Vec<EventBody>,
}

impl Watcher for Thrifty<'_> {
    fn progress(&mut self, progress: Progress<'_>) {
        if let Progress::Switch { reason } = progress {
            self.switches.push(EventBody::notice(NoticeKind::Switch, reason));
        }
    }

    async fn admit(&mut self, origin: &Origin) -> Result<()> {
        if !self.switches.is_empty() {
            self.engine.log(&self.budget.session, std::mem::take(&mut self.switches)).await?;
        }
        self.budget.admit(self.budgets, origin).await
    }

    async fn wasted(&mut self, reply: Reply) {
        self.budget.write_off(reply).await;
    }
}
