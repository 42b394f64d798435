//! The way from a draft to a revision: edit, grant, test, publish.

use tiller_protocol::{Agent, Bot, BotDraft, BotRevision, BotState, Error, Result, SessionStatus, Time, text};
use tiller_sessions::agents::definition;
use tiller_store::Records;

use super::Bots;

/// An agent file that has been read.
pub(super) struct Draft {
    pub text: String,
    pub agent: Agent,
}

impl Bots {
    pub(super) async fn read_draft(&self, file: &str, draft: BotDraft) -> Result<Draft> {
        let text = match draft {
            BotDraft::File { text } => tiller_knowledge::frontmatter::normalize(&text).into_owned(),
            BotDraft::Form { agent } => definition::write(&agent),
        };
        // Its checks are run as they are written, so only keys are taken out. The log masks its instructions.
        let text = self.sessions.engine().secrets().await.redact(&text).into_owned();
        Ok(Draft { agent: definition::parse(file, &text, &self.sessions.engine().tools)?.agent, text })
    }

    /// Changes a bot in one transaction.
    pub(super) async fn change_bot(
        &self,
        name: String,
        change: impl FnOnce(&Records<'_>, &mut Bot) -> Result<()> + Send + 'static,
    ) -> Result<Bot> {
        let work = move |records: &Records<'_>| {
            let mut bot = super::get(records, &name)?;
            change(records, &mut bot)?;
            records.put(&bot)?;
            Ok(bot)
        };
        self.sessions.store().transact(work).await
    }
}

pub(super) fn new_bot(workspace: String, Draft { text, agent }: Draft) -> Bot {
    Bot {
        name: agent.name.clone(),
        workspace,
        state: BotState::Draft,
        text,
        draft_id: definition::revision(&agent),
        draft: agent,
        granted: false,
        test: None,
        current: None,
        builder: None,
    }
}

/// Any edit voids the test, and one of what it may do voids the grant.
pub(super) fn edit(bot: &mut Bot, Draft { text, mut agent }: Draft) -> Result<()> {
    check_not_put_away(bot)?;
    if agent.name.to_lowercase() != bot.name.to_lowercase() {
        return Err(Error::bad_input(text!("bot-name-must-stay", name = bot.name)));
    }
    agent.name.clone_from(&bot.name);
    bot.granted &= (&agent.rights, &agent.checks) == (&bot.draft.rights, &bot.draft.checks);
    if agent != bot.draft {
        bot.test = None;
    }
    bot.text = text;
    bot.draft_id = definition::revision(&agent);
    bot.draft = agent;
    Ok(())
}

pub(super) fn check_not_put_away(bot: &Bot) -> Result<()> {
    match bot.state {
        BotState::Archived => Err(Error::conflict(text!("bot-is-archived", name = bot.name))),
        BotState::Trashed => Err(Error::conflict(text!("bot-is-in-trash", name = bot.name))),
        BotState::Draft | BotState::Active | BotState::Paused => Ok(()),
    }
}

/// The builder may have edited the draft since the person looked.
pub(super) fn check_seen(bot: &Bot, id: &str) -> Result<()> {
    check_not_put_away(bot)?;
    if bot.draft_id == id { Ok(()) } else { Err(Error::conflict(text!("draft-changed-meanwhile"))) }
}

pub(super) fn check_granted(bot: &Bot) -> Result<()> {
    check_not_put_away(bot)?;
    if bot.granted { Ok(()) } else { Err(Error::conflict(text!("draft-not-granted"))) }
}

pub(super) fn check_tested(records: &Records<'_>, bot: &Bot) -> Result<()> {
    match bot.test.as_ref().map(|test| records.session(test)).transpose()? {
        Some(test) if test.status == SessionStatus::Done => Ok(()),
        _ => Err(Error::conflict(text!("draft-not-tested"))),
    }
}

/// A definition that was published before is the same revision again.
pub(super) fn publish(records: &Records<'_>, bot: &mut Bot) -> Result<()> {
    let id = bot.draft_id.clone();
    if records.get::<BotRevision>(&id)?.is_none() {
        records.put(&BotRevision {
            id: id.clone(),
            time: Time::now(),
            bot: bot.name.clone(),
            text: bot.text.clone(),
            agent: bot.draft.clone(),
        })?;
    }
    bot.current = Some(id);
    if bot.state == BotState::Draft {
        bot.state = BotState::Active;
    }
    Ok(())
}
