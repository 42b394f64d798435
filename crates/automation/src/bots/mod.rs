//! Bots: agents with a draft, published revisions, and runs that nobody watches.

mod builder;
mod drafts;
mod operations;
mod runs;

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_protocol::{
    Agent, AgentEntry, AgentSource, Bot, BotRevision, BotState, Error, Mode, Purpose, Result, SessionId, Text, text,
};
use tiller_sessions::{
    Assignment, Sessions,
    agents::{AgentProvider, ListedAgent, Terms, definition::Definition},
};
use tiller_store::{RecordView, Records};

pub(crate) use self::builder::EditDraft;
use crate::supervisor::Supervisor;

#[derive(Clone)]
pub struct Bots {
    sessions: Sessions,
    supervisor: Supervisor,
}

impl Bots {
    pub(crate) fn new(sessions: Sessions, supervisor: Supervisor) -> Self {
        Self { sessions, supervisor }
    }
}

impl AgentProvider for Bots {
    fn source(&self) -> AgentSource {
        AgentSource::Bot
    }

    /// The bots that are published, and neither archived nor in the trash.
    fn agents(&self) -> BoxFuture<'_, Result<Vec<ListedAgent>>> {
        let list = |records: &RecordView<'_>| {
            let mut bots = records.all::<Bot>()?;
            bots.retain(|bot| matches!(bot.state, BotState::Active | BotState::Paused));
            Ok(bots.into_iter().map(|bot| as_agent(records, bot)).collect())
        };
        self.sessions.store().view(list).boxed()
    }
}

impl ToolProvider for Bots {
    /// A builder gets its one tool, in place of all that other providers gave.
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        async move {
            if let Purpose::Builder { bot } = &turn.session.purpose {
                *setup = self.builder_setup(bot.clone()).await?;
            }
            Ok(())
        }
        .boxed()
    }
}

fn as_agent(records: &RecordView<'_>, bot: Bot) -> ListedAgent {
    let agent = runnable_revision(records, &bot, None).map(|revision| revision.agent);
    let description = Text::verbatim(&agent.as_ref().unwrap_or(&bot.draft).description);
    let error = agent.as_ref().err().map(|error| error.message.clone());
    let entry = AgentEntry { name: bot.name, description, source: AgentSource::Bot, path: None, error, warning: None };
    ListedAgent { entry, definition: agent.map(Definition::from) }
}

pub(crate) fn get(records: &RecordView<'_>, name: &str) -> Result<Bot> {
    records.get(name.to_lowercase())?.ok_or_else(|| Error::not_found(text!("no-such-bot", name)))
}

fn revision(records: &RecordView<'_>, bot: &Bot, id: &str) -> Result<BotRevision> {
    let found = records.get::<BotRevision>(id)?.filter(|revision| revision.bot == bot.name);
    found.ok_or_else(|| Error::not_found(text!("no-such-bot-revision", name = bot.name, id)))
}

/// The pinned revision or else the current one, unless the bot may not run.
pub(crate) fn runnable_revision(records: &RecordView<'_>, bot: &Bot, pinned: Option<&str>) -> Result<BotRevision> {
    drafts::check_not_put_away(bot)?;
    match (bot.state, pinned.or(bot.current.as_deref())) {
        (BotState::Active, Some(id)) => revision(records, bot, id),
        (BotState::Paused, _) => Err(Error::conflict(text!("bot-is-paused", name = bot.name))),
        _ => Err(Error::conflict(text!("bot-is-unpublished", name = bot.name))),
    }
}

/// Makes a session for a bot's work. Whatever the usual mode is, its commands run confined.
pub(crate) fn create_session(
    sessions: &Sessions,
    records: &Records<'_>,
    bot: &Bot,
    agent: Agent,
    purpose: Purpose,
    title: Option<String>,
) -> Result<SessionId> {
    let model = sessions.agents().model_of(&agent, &sessions.default_model())?;
    let trusted = sessions.workspaces().is_trusted_at_launch(&bot.workspace);
    let terms = Terms { mode: Mode::Auto, model, trusted };
    let session = SessionId::random();
    records.log(&session, Assignment { agent, purpose }.opening(&bot.workspace, terms, title))?;
    Ok(session)
}
