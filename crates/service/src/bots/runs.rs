//! Starts a bot by hand, and tells what its runs came to.

use tiller_protocol::{
    BotOperations, BotRef, BotRun, BotRunQuery, EventBody, Part, Purpose, Result, ReviewOperations, ReviewQuery,
    ReviewScope, RunBot, Session, SessionId, SessionQuery, TurnRecord,
};
use tiller_store::{Records, SpentOn};

use super::drafts;
use crate::{
    Service,
    children::check_input,
    messages::check_message,
    unattended::{Cause, Watch},
};

const DEFAULT_LIMIT: u32 = 20;

impl Service {
    pub(super) async fn run_by_hand(&self, RunBot { bot, task, test }: RunBot) -> Result<SessionId> {
        check_message(&[Part::Text { text: task.clone() }])?;
        let (service, task) = (self.clone(), self.without_secrets(&task).await?);
        let launch = move |records: &Records<'_>| {
            let mut bot = super::bot(records, &bot)?;
            let agent = match test {
                true => drafts::check_granted(&bot).map(|()| bot.draft.clone())?,
                false => super::runnable(records, &bot, None)?.agent,
            };
            check_input(&agent, &task)?;
            let session = service.seat_bot(records, &bot, agent, Purpose::Bot { bot: bot.name.clone(), test }, None)?;
            if test {
                bot.test = Some(session.clone());
                records.put(&bot)?;
            }
            let cause = if test { Cause::Test } else { Cause::Hand { bot: bot.name } };
            Watch::begin(records, &session, session.to_string(), cause, Some(task))
        };
        let watch = self.store().transact(launch).await?;
        self.take_up(&watch)?;
        Ok(watch.session)
    }

    pub(super) async fn runs(&self, BotRunQuery { bot, limit }: BotRunQuery) -> Result<Vec<BotRun>> {
        let owner = format!("bot:{}", self.bot_get(BotRef { bot }).await?.name);
        let query = SessionQuery { limit: limit.or(Some(DEFAULT_LIMIT)), ..SessionQuery::owned_by(owner) };
        let mut runs = Vec::new();
        for session in self.store().sessions(query).await? {
            runs.push(self.sum_up(session).await?);
        }
        Ok(runs)
    }

    async fn sum_up(&self, session: Session) -> Result<BotRun> {
        let (mut revision, mut result, mut changed_files) = (String::new(), String::new(), false);
        for event in self.sessions().line(&session).await? {
            match event.body {
                EventBody::Assigned { revision: id, .. } => revision = id,
                EventBody::TurnStarted { .. } => result.clear(),
                EventBody::TurnFinished { text, error, .. } => result = error.map_or(text, |error| error.to_string()),
                EventBody::FilesChanged { record: TurnRecord::Kept { files: 1.., .. } } => changed_files = true,
                _ => {}
            }
        }
        let mut artifacts = Vec::new();
        if changed_files {
            // Its checkpoints may have been pruned, or its folder removed.
            let changes = self
                .0
                .reviews
                .review_list(ReviewQuery { session: session.id.clone(), scope: ReviewScope::Session })
                .await;
            artifacts.extend(changes.into_iter().flat_map(|changes| changes.files).map(|file| file.path));
        }
        let spent = self.store().spent(SpentOn::Session(session.id.clone())).await?;
        Ok(BotRun { session, revision, result: result.into(), tokens: spent.tokens, usd: spent.usd, artifacts })
    }
}
