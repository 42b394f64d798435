//! The conversation in which a draft is written. Its agent has one tool, and that grants nothing.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};
use tiller_agent::TurnSetup;
use tiller_protocol::{
    Agent, AgentText, BotDraft, BotOperations, BotRef, EditBot, Effect, Purpose, Result, Rights, SessionId, ToolKind,
    ToolSpec,
};
use tiller_store::Records;
use tiller_tools::{DynTool, Output, Prepared, ToolContext, ToolError, ToolInfo, arguments, spec};

use crate::Service;

const INSTRUCTIONS: &str = include_str!("../../prompts/bot-builder.md");
const TOOL: &str = "edit_draft";

#[derive(Clone)]
struct EditDraft {
    service: Service,
    bot: String,
}

impl Service {
    pub(super) async fn builder_of(&self, name: String) -> Result<SessionId> {
        let service = self.clone();
        let find_or_make = move |records: &Records<'_>| {
            let mut bot = super::bot(records, &name)?;
            if let Some(session) = bot.builder.take().filter(|id| records.live_session(id).is_some()) {
                return Ok(session);
            }
            let rights = Rights { tools: Some(vec![TOOL.into()]), ..Rights::default() };
            let instructions = INSTRUCTIONS.replace("{tools}", &service.engine().tools.general_names().join(", "));
            let agent = Agent { name: "builder".into(), instructions, rights, ..Agent::default() };
            let (purpose, title) = (Purpose::Builder { bot: bot.name.clone() }, format!("Build {}", bot.name));
            let session = service.seat_bot(records, &bot, agent, purpose, Some(title))?;
            bot.builder = Some(session.clone());
            records.put(&bot).map(|()| session)
        };
        self.store().transact(find_or_make).await
    }

    /// Takes the place of all else in the kit.
    pub(super) async fn equip_builder(&self, bot: String, kit: &mut TurnSetup) -> Result<()> {
        let draft = self.bot_get(BotRef { bot: bot.clone() }).await?.text;
        let instructions = format!("\n\nThe draft as this turn began:\n<draft>\n{draft}</draft>\n");
        *kit = TurnSetup {
            instructions,
            tools: vec![Arc::new(EditDraft { service: self.clone(), bot })],
            ..TurnSetup::default()
        };
        Ok(())
    }
}

pub(crate) const EDIT_DRAFT: ToolInfo = ToolInfo::new(TOOL, Effect::Records, ToolKind::Edit);

impl DynTool for EditDraft {
    fn info(&self) -> ToolInfo {
        EDIT_DRAFT
    }

    fn spec(&self) -> ToolSpec {
        spec(TOOL, "Replace the bot's draft by this whole file.", json!({"text": {"type": "string"}}), &["text"])
    }

    fn prepare(&self, input: Value, _: ToolContext) -> BoxFuture<'_, Result<Prepared, ToolError>> {
        async {
            let (AgentText { text }, Self { service, bot }) = (arguments(input)?, self.clone());
            Ok(Prepared::new(|_| async move {
                let edit = EditBot { bot, draft: BotDraft::File { text } };
                service.bot_edit(edit).await.map_err(|error| error.message)?;
                Ok(Output::new("The draft is saved.", None))
            }))
        }
        .boxed()
    }
}
