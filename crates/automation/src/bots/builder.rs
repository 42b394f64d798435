//! The conversation in which a draft is written. Its agent has one tool, and that grants nothing.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tiller_agent::TurnSetup;
use tiller_protocol::{
    Agent, BotDraft, BotOperations, BotRef, EditBot, Effect, Purpose, Result, Rights, SessionId, ToolKind,
};
use tiller_store::Records;
use tiller_tools::{Output, Prepared, Tool, ToolContext, ToolError, ToolInfo};

use super::Bots;

const INSTRUCTIONS: &str = include_str!("../../prompts/bot-builder.md");

impl Bots {
    /// Makes the session if the bot has none.
    pub(super) async fn builder_session(&self, name: String) -> Result<SessionId> {
        let sessions = self.sessions.clone();
        let find_or_make = move |records: &Records<'_>| {
            let mut bot = super::get(records, &name)?;
            if let Some(session) = bot.builder.clone().filter(|id| records.live_session(id).is_some()) {
                return Ok(session);
            }
            let rights = Rights { tools: Some(vec![EditDraft::INFO.name.into()]), ..Rights::default() };
            let instructions = INSTRUCTIONS.replace("{tools}", &sessions.engine().tools.general_names().join(", "));
            let agent = Agent { name: "builder".into(), instructions, rights, ..Agent::default() };
            let purpose = Purpose::Builder { bot: bot.name.clone() };
            let title = format!("Build {}", bot.name);
            let session = super::create_session(&sessions, records, &bot, agent, purpose, Some(title))?;
            bot.builder = Some(session.clone());
            records.put(&bot)?;
            Ok(session)
        };
        self.sessions.store().transact(find_or_make).await
    }

    /// All that a builder's turn has.
    pub(super) async fn builder_setup(&self, bot: String) -> Result<TurnSetup> {
        let draft = self.bot_get(BotRef { bot: bot.clone() }).await?.text;
        Ok(TurnSetup {
            instructions: format!("\n\nThe draft as this turn began:\n<draft>\n{draft}</draft>\n"),
            tools: vec![Arc::new(EditDraft { bots: self.clone(), bot })],
            ..TurnSetup::default()
        })
    }
}

pub(crate) struct EditDraft {
    bots: Bots,
    bot: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Input {
    text: String,
}

impl Tool for EditDraft {
    const INFO: ToolInfo = ToolInfo::new("edit_draft", Effect::Records, ToolKind::Edit);
    const DESCRIPTION: &str = "Replace the bot's draft by this whole file.";
    type Input = Input;

    async fn prepare(&self, Input { text }: Input, _: ToolContext) -> Result<Prepared, ToolError> {
        let bots = self.bots.clone();
        let edit = EditBot { bot: self.bot.clone(), draft: BotDraft::File { text } };
        Ok(Prepared::new(|_| async move {
            bots.bot_edit(edit).await.map_err(|error| error.message)?;
            Ok(Output::new("The draft is saved.", None))
        }))
    }
}
