//! The operations on bots.

use tiller_protocol::{
    Agent, Bot, BotDraft, BotOperations, BotRef, BotRevision, BotRun, BotRunQuery, BotState, BotVersion,
    CompareRevisions, CreateBot, Diff, EditBot, Error, Nothing, PublishFile, Result, RunBot, SessionId, SetBotState,
    text,
};
use tiller_sessions::agents::definition;
use tiller_store::{RecordView, Records};

use super::{
    Bots,
    drafts::{self, Draft},
};
use crate::triggers;

const DIFF_CONTEXT: u32 = 3;
const DIFF_LINES: u32 = 5000;

impl BotOperations for Bots {
    async fn bot_list(&self, _: Nothing) -> Result<Vec<Bot>> {
        self.sessions.store().view(|records| records.all()).await
    }

    async fn bot_get(&self, BotRef { bot }: BotRef) -> Result<Bot> {
        self.sessions.store().view(move |records| super::get(records, &bot)).await
    }

    async fn bot_templates(&self, _: Nothing) -> Result<Vec<Agent>> {
        Ok(definition::bot_templates().collect())
    }

    async fn bot_create(&self, CreateBot { workspace, draft }: CreateBot) -> Result<Bot> {
        let bot = drafts::new_bot(
            self.sessions.workspaces().project(workspace)?,
            self.read_draft(&text!("the-draft"), draft).await?,
        );
        let create = move |records: &Records<'_>| match super::get(records, &bot.name) {
            Ok(Bot { name, .. }) => Err(Error::conflict(text!("bot-exists", name))),
            Err(_) => records.put(&bot).map(|()| bot),
        };
        self.sessions.store().transact(create).await
    }

    async fn bot_edit(&self, EditBot { bot, draft }: EditBot) -> Result<Bot> {
        let draft = self.read_draft(&bot, draft).await?;
        self.change_bot(bot, |_, bot| drafts::edit(bot, draft)).await
    }

    async fn bot_builder(&self, BotRef { bot }: BotRef) -> Result<SessionId> {
        self.builder_session(bot).await
    }

    async fn bot_grant(&self, BotVersion { bot, revision }: BotVersion) -> Result<Bot> {
        self.change_bot(bot, move |_, bot| {
            drafts::check_seen(bot, &revision)?;
            bot.granted = true;
            Ok(())
        })
        .await
    }

    async fn bot_publish(&self, BotVersion { bot, revision }: BotVersion) -> Result<Bot> {
        self.change_bot(bot, move |records, bot| {
            drafts::check_seen(bot, &revision)?;
            drafts::check_granted(bot)?;
            drafts::check_tested(records, bot)?;
            drafts::publish(records, bot)
        })
        .await
    }

    async fn bot_publish_file(&self, PublishFile { file, text, workspace }: PublishFile) -> Result<Bot> {
        let draft = self.read_draft(&file, BotDraft::File { text }).await?;
        let named = workspace.map(|folder| self.sessions.workspaces().project(folder)).transpose()?;
        let usual = self.sessions.host().workspace.clone().map(|folder| self.sessions.workspaces().locate(folder).0);
        let publish = move |records: &Records<'_>| {
            let mut bot = match records.get::<Bot>(draft.agent.name.to_lowercase())? {
                Some(mut bot) => {
                    drafts::edit(&mut bot, draft)?;
                    Bot { workspace: named.unwrap_or(bot.workspace), ..bot }
                }
                None => {
                    let missing = || Error::bad_input(text!("bot-needs-workspace"));
                    drafts::new_bot(named.or(usual).ok_or_else(missing)?, draft)
                }
            };
            bot.granted = true;
            drafts::publish(records, &mut bot)?;
            records.put(&bot)?;
            Ok(bot)
        };
        self.sessions.store().transact(publish).await
    }

    async fn bot_revisions(&self, BotRef { bot }: BotRef) -> Result<Vec<BotRevision>> {
        self.sessions.store().view(move |records| records.within(super::get(records, &bot)?.name)).await
    }

    async fn bot_diff(&self, CompareRevisions { bot, from, to }: CompareRevisions) -> Result<Diff> {
        let compare = move |records: &RecordView<'_>| {
            let bot = super::get(records, &bot)?;
            // Both sides in one layout, so that only what differs in meaning shows.
            let text = |id: String| match id == bot.draft_id {
                true => Ok(definition::write(&bot.draft)),
                false => super::revision(records, &bot, &id).map(|revision| definition::write(&revision.agent)),
            };
            let old = from.map(text).transpose()?.unwrap_or_default();
            Ok(tiller_git::diff_text(&old, &text(to)?, DIFF_CONTEXT, DIFF_LINES))
        };
        self.sessions.store().view(compare).await
    }

    async fn bot_roll_back(&self, BotVersion { bot, revision }: BotVersion) -> Result<Bot> {
        self.change_bot(bot, move |records, bot| {
            drafts::check_not_put_away(bot)?;
            let BotRevision { id, text, agent, .. } = super::revision(records, bot, &revision)?;
            let has_own_edits = bot.current.as_ref() != Some(&bot.draft_id);
            bot.current = Some(id);
            if !has_own_edits {
                drafts::edit(bot, Draft { text, agent })?;
                bot.granted = true;
            }
            Ok(())
        })
        .await
    }

    async fn bot_set_state(&self, SetBotState { bot, state }: SetBotState) -> Result<Bot> {
        self.change_bot(bot, move |records, bot| {
            bot.state = match (state, &bot.current) {
                (BotState::Archived | BotState::Trashed, _) => {
                    triggers::pause_routines(records, &bot.name)?;
                    state
                }
                (_, None) => BotState::Draft,
                (BotState::Draft, Some(_)) => return Err(Error::conflict(text!("bot-already-published"))),
                (BotState::Active | BotState::Paused, Some(_)) => state,
            };
            Ok(())
        })
        .await
    }

    async fn bot_run(&self, input: RunBot) -> Result<SessionId> {
        self.run_by_hand(input).await
    }

    async fn bot_runs(&self, query: BotRunQuery) -> Result<Vec<BotRun>> {
        self.runs(query).await
    }
}
