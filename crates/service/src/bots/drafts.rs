//! The way from a draft to a revision: edit, grant, test, publish.

use tiller_protocol::{Agent, Bot, BotDraft, BotRevision, BotState, Error, Result, SessionStatus, Time};
use tiller_sessions::agents::definition;
use tiller_store::Records;

use crate::Service;

/// An agent file that has been read.
pub(super) struct Draft {
    pub text: String,
    pub agent: Agent,
}

impl Service {
    pub(super) async fn read_draft(&self, file: &str, draft: BotDraft) -> Result<Draft> {
        let text = match draft {
            BotDraft::File { text } => tiller_knowledge::frontmatter::normalize(&text).into_owned(),
            BotDraft::Form { agent } => definition::write(&agent),
        };
        // Its checks are run as they are written, so only keys are taken out. The log masks its instructions.
        let text = self.engine().secrets().await.redact(&text).into_owned();
        Ok(Draft { agent: definition::parse(file, &text, &self.engine().tools)?.agent, text })
    }

    /// All of the change or none.
    pub(super) async fn change_bot(
        &self,
        name: String,
        change: impl FnOnce(&Records<'_>, &mut Bot) -> Result<()> + Send + 'static,
    ) -> Result<Bot> {
        let work = move |records: &Records<'_>| {
            let mut bot = super::bot(records, &name)?;
            change(records, &mut bot)?;
            records.put(&bot)?;
            Ok(bot)
        };
        self.store().transact(work).await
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
    check_at_hand(bot)?;
    if agent.name.to_lowercase() != bot.name.to_lowercase() {
        return Err(Error::bad_input(format!("`name` must stay `{}`. Another name is another bot.", bot.name)));
    }
    agent.name.clone_from(&bot.name);
    bot.granted &= (&agent.rights, &agent.checks) == (&bot.draft.rights, &bot.draft.checks);
    bot.test.take_if(|_| agent != bot.draft);
    (bot.text, bot.draft_id, bot.draft) = (text, definition::revision(&agent), agent);
    Ok(())
}

pub(super) fn check_at_hand(bot: &Bot) -> Result<()> {
    let place = match bot.state {
        BotState::Archived => "archived",
        BotState::Trashed => "in the trash",
        _ => return Ok(()),
    };
    Err(Error::conflict(format!("The bot `{}` is {place}. Restore it first.", bot.name)))
}

/// The builder may have edited it since the person looked.
pub(super) fn check_seen(bot: &Bot, id: &str) -> Result<()> {
    check_at_hand(bot)?;
    if bot.draft_id == id { Ok(()) } else { Err(Error::conflict("The draft has changed meanwhile. Look at it again.")) }
}

pub(super) fn check_granted(bot: &Bot) -> Result<()> {
    check_at_hand(bot)?;
    if bot.granted { Ok(()) } else { Err(Error::conflict("The draft's rights are not granted. Grant them first.")) }
}

pub(super) fn check_tested(records: &Records<'_>, bot: &Bot) -> Result<()> {
    match bot.test.as_ref().map(|test| records.session(test)).transpose()? {
        Some(test) if test.status == SessionStatus::Done => Ok(()),
        _ => Err(Error::conflict("This draft has not passed a test. Run one first.")),
    }
}

/// A definition that was published before is the same revision again.
pub(super) fn publish(records: &Records<'_>, bot: &mut Bot) -> Result<()> {
    let (id, text, agent) = (bot.draft_id.clone(), bot.text.clone(), bot.draft.clone());
    if records.get::<BotRevision>(&id)?.is_none() {
        records.put(&BotRevision { id: id.clone(), time: Time::now(), bot: bot.name.clone(), text, agent })?;
    }
    bot.current = Some(id);
    if bot.state == BotState::Draft {
        bot.state = BotState::Active;
    }
    Ok(())
}
