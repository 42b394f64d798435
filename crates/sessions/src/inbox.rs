//! Lists and answers what waits for a person, and lets the session that asked go on.

use tiller_protocol::{
    Answer, AnswerItem, Error, InboxItem, InboxOperations, Nothing, Purpose, RecordedAnswer, ResolveCall, Result,
    Session, SessionId, SessionStatus, text,
};

use crate::Sessions;

#[derive(Clone)]
pub struct Inbox {
    pub sessions: Sessions,
}

impl InboxOperations for Inbox {
    /// A crash can leave a call with an unknown outcome, which is in the inbox only after recovery.
    async fn inbox_list(&self, _: Nothing) -> Result<Vec<InboxItem>> {
        self.sessions.recover_orphans().await?;
        self.sessions.store().inbox().await
    }

    async fn inbox_answer(&self, input: AnswerItem) -> Result<()> {
        let is_report = input.answer == Answer::Acknowledged;
        let asker = self.record(input).await?;
        if asker.status == SessionStatus::Interrupted && !is_report {
            self.resume(&asker).await?;
        }
        Ok(())
    }

    async fn inbox_record(&self, input: AnswerItem) -> Result<RecordedAnswer> {
        let asker = self.record(input).await?;
        Ok(RecordedAnswer {
            session: asker.root().clone(),
            running: self.sessions.store().is_owned(asker.root()),
            for_task: matches!(asker.purpose, Purpose::Task { .. }),
        })
    }

    async fn inbox_resolve(&self, ResolveCall { call, done }: ResolveCall) -> Result<()> {
        self.sessions.recover_orphans().await?;
        let missing = || Error::not_found(text!("call-outcome-known", call));
        let item = self.sessions.store().outcome_question(&call).await?.ok_or_else(missing)?;
        self.inbox_answer(AnswerItem { item, answer: Answer::Resolved { done } }).await
    }
}

impl Inbox {
    /// Gives the session that asked, as it is after the answer.
    async fn record(&self, AnswerItem { item, mut answer }: AnswerItem) -> Result<Session> {
        let engine = self.sessions.engine();
        if let Answer::Reply { text } | Answer::Deny { reason: Some(text) } = &mut answer {
            *text = self.sessions.mask_message(text).await?;
        }
        // A request from the midst of a command expires with the process that ran it.
        self.sessions.recover_orphans().await?;
        let asker = engine.store.answer(item, answer).await?;
        engine.store.session(&asker).await
    }

    async fn resume(&self, asker: &Session) -> Result<()> {
        let root: &SessionId = asker.root();
        if let Some(supervisor) = &self.sessions.plugins().supervisor
            && supervisor.resume(root).await?
        {
            return Ok(());
        }
        // An owner that has just ended its turn to wait for this answer will not look at it again.
        let Some(claim) = self.sessions.claim_once_released(root).await? else { return Ok(()) };
        if self.sessions.store().session(&asker.id).await?.last_seq == asker.last_seq {
            self.sessions.start_claimed(claim).await?;
        }
        Ok(())
    }
}
