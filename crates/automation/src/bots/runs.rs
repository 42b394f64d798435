//! Starts a bot by hand, and tells what its runs came to.

use tiller_protocol::{
    BotOperations, BotRef, BotRun, BotRunQuery, EventBody, Part, Purpose, Result, ReviewOperations, ReviewQuery,
    ReviewScope, RunBot, Session, SessionId, SessionQuery, Text, TurnRecord,
};
use tiller_sessions::{Reviews, agents::check_input, messages::check_message};
use tiller_store::{Records, SpentOn};

use super::{Bots, drafts};
use crate::watch::{Cause, Watch};

const DEFAULT_LIMIT: u32 = 20;

impl Bots {
    pub(super) async fn run_by_hand(&self, RunBot { bot, task, test }: RunBot) -> Result<SessionId> {
        check_message(&[Part::Text { text: task.clone() }])?;
        let sessions = self.sessions.clone();
        let task = self.sessions.mask_message(&task).await?;
        let launch = move |records: &Records<'_>| {
            let mut bot = super::get(records, &bot)?;
            let agent = match test {
                true => drafts::check_granted(&bot).map(|()| bot.draft.clone())?,
                false => super::runnable_revision(records, &bot, None)?.agent,
            };
            check_input(&agent, &task)?;
            let purpose = Purpose::Bot { bot: bot.name.clone(), test };
            let session = super::create_session(&sessions, records, &bot, agent, purpose, None)?;
            if test {
                bot.test = Some(session.clone());
                records.put(&bot)?;
            }
            let cause = if test { Cause::Test } else { Cause::Manual { bot: bot.name } };
            Watch::begin(records, &session, session.to_string(), cause, Some(task))
        };
        let watch = self.sessions.store().transact(launch).await?;
        self.supervisor.start(&watch)?;
        Ok(watch.session)
    }

    pub(super) async fn runs(&self, BotRunQuery { bot, limit }: BotRunQuery) -> Result<Vec<BotRun>> {
        let owner = format!("bot:{}", self.bot_get(BotRef { bot }).await?.name);
        let query = SessionQuery { limit: limit.or(Some(DEFAULT_LIMIT)), ..SessionQuery::owned_by(owner) };
        let mut runs = Vec::new();
        for session in self.sessions.store().sessions(query).await? {
            runs.push(self.summarize(session).await?);
        }
        Ok(runs)
    }

    async fn summarize(&self, session: Session) -> Result<BotRun> {
        let mut revision = String::new();
        let mut result = Text::default();
        let mut changed_files = false;
        for event in self.sessions.line(&session).await? {
            match event.body {
                EventBody::Assigned { revision: id, .. } => revision = id,
                EventBody::TurnStarted { .. } => result = Text::default(),
                EventBody::TurnFinished { text, error, .. } => {
                    result = error.map_or(Text::verbatim(text), |error| error.message)
                }
                EventBody::FilesChanged { record: TurnRecord::Kept { files: 1.., .. } } => changed_files = true,
                _ => {}
            }
        }
        let mut artifacts = Vec::new();
        if changed_files {
            // Its checkpoints may have been pruned, or its folder removed.
            let query = ReviewQuery { session: session.id.clone(), scope: ReviewScope::Session };
            let changes = Reviews { sessions: self.sessions.clone() }.review_list(query).await;
            artifacts.extend(changes.into_iter().flat_map(|changes| changes.files).map(|file| file.path));
        }
        let spent = self.sessions.store().spent(SpentOn::Session(session.id.clone())).await?;
        Ok(BotRun { session, revision, result, tokens: spent.tokens, usd: spent.usd, artifacts })
    }
}
