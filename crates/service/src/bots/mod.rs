//! Bots: their drafts, revisions and runs.

pub(crate) mod builder;
mod drafts;
mod groups;
mod operations;
mod runs;

use tiller_agent::{TurnContext, TurnSetup};
use tiller_orchestration::tasks::graph::Terms;
use tiller_protocol::{
    Agent, AgentEntry, AgentSource, Bot, BotRevision, BotState, Error, Mode, Purpose, Result, SessionId,
};
use tiller_sessions::agents::definition::Definition;
use tiller_store::{RecordView, Records};

use crate::{Assignment, Service, agents::ListedAgent};

pub(crate) fn bot(records: &RecordView<'_>, name: &str) -> Result<Bot> {
    let missing = || Error::not_found(format!("There is no bot `{name}`. `tiller bot list` shows them."));
    records.get(name.to_lowercase())?.ok_or_else(missing)
}

pub(crate) fn revision(records: &RecordView<'_>, bot: &Bot, id: &str) -> Result<BotRevision> {
    let name = &bot.name;
    let missing = || format!("`{name}` has no revision `{id}`. `tiller bot revisions {name}` lists them.");
    let found = records.get::<BotRevision>(id)?.filter(|revision| revision.bot == *name);
    found.ok_or_else(|| Error::not_found(missing()))
}

/// The pinned revision or else the current one, unless the bot may not run.
pub(crate) fn runnable(records: &RecordView<'_>, bot: &Bot, pinned: Option<&str>) -> Result<BotRevision> {
    let why = match (bot.state, pinned.or(bot.current.as_deref())) {
        (BotState::Active, Some(id)) => return revision(records, bot, id),
        (BotState::Active | BotState::Draft, _) => "is not published. Publish it first",
        (BotState::Paused, _) => "is paused. Resume it first",
        (BotState::Archived, _) => "is archived. Restore it first",
        (BotState::Trashed, _) => "is in the trash. Restore it first",
    };
    Err(Error::conflict(format!("The bot `{}` {why}.", bot.name)))
}

impl Service {
    /// The published bots that are not put away, as agents that can be named.
    pub(crate) async fn bots_as_agents(&self) -> Result<Vec<ListedAgent>> {
        let found = |records: &RecordView<'_>, bot: Bot| {
            let agent = runnable(records, &bot, None).map(|revision| revision.agent);
            let description = agent.as_ref().unwrap_or(&bot.draft).description.clone();
            let error = agent.as_ref().err().map(|error| error.message.clone());
            let entry =
                AgentEntry { name: bot.name, description, source: AgentSource::Bot, path: None, error, warning: None };
            ListedAgent { entry, definition: agent.map(Definition::from) }
        };
        let look = move |records: &RecordView<'_>| {
            let bots = records.all::<Bot>()?.into_iter();
            let at_hand = bots.filter(|bot| matches!(bot.state, BotState::Active | BotState::Paused));
            Ok(at_hand.map(|bot| found(records, bot)).collect())
        };
        self.store().view(look).await
    }

    /// A builder gets its one tool, and a member of a group the rules of the conversation.
    pub(crate) async fn equip_bots(&self, turn_context: &TurnContext, kit: &mut TurnSetup) -> Result<()> {
        match &turn_context.session.purpose {
            Purpose::Builder { bot } => self.equip_builder(bot.clone(), kit).await,
            Purpose::Member { group, bot } => self.equip_member(group.clone(), bot.clone(), kit).await,
            _ => Ok(()),
        }
    }

    /// Makes a session for a bot's work. Whatever the usual mode is, its commands run confined.
    pub(crate) fn seat_bot(
        &self,
        records: &Records<'_>,
        bot: &Bot,
        agent: Agent,
        purpose: Purpose,
        title: Option<String>,
    ) -> Result<SessionId> {
        let model = self.model_of(&agent, &self.usual_model())?;
        let terms = Terms { mode: Mode::Auto, model, trusted: self.host_trusts(&bot.workspace) };
        let session = SessionId::random();
        records.log(&session, Assignment { agent, purpose }.opening(&bot.workspace, terms, title))?;
        Ok(session)
    }
}
