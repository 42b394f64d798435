//! The old names, for the features that have not left this crate yet. Each line shows what to call instead.

use std::path::Path;

use tiller_agent::Finished;
use tiller_git::Checkpoints;
use tiller_protocol::*;
use tiller_sessions::{Assignment, HeadlessRun, agents::definition::Definition};
use tokio_util::sync::CancellationToken;

use crate::{Heard, Service};

impl Service {
    pub(crate) async fn with_checkpoints<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkpoints) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.sessions().workspaces().with_checkpoints(work).await
    }
    pub(crate) fn usual_model(&self) -> ModelChoice {
        self.sessions().default_model()
    }
    pub async fn find_agent(&self, name: &str, folder: &Path, trust: bool) -> Result<(Definition, Purpose)> {
        self.sessions().agents().find(name, folder, trust).await
    }
    pub(crate) async fn create_session(&self, input: CreateSession, agent: Option<Assignment>) -> Result<Session> {
        self.sessions().create(input, agent).await
    }
    pub(crate) async fn live_session(&self, id: &SessionId) -> Result<Session> {
        self.sessions().live(id).await
    }
    pub(crate) async fn amend(&self, session: &SessionId, changes: SessionChanges) -> Result<()> {
        self.sessions().amend(session, changes).await
    }
    pub async fn recover_orphans(&self) -> Result<()> {
        self.sessions().recover_orphans().await
    }
    pub async fn answer(&self, item: ItemId, answer: Answer) -> Result<SessionId> {
        Ok(Guarded(self.clone()).inbox_record(AnswerItem { item, answer }).await?.session)
    }
    pub async fn run(&self, run: HeadlessRun, quit: CancellationToken, show: impl FnMut(&Event)) -> Result<Finished> {
        Box::pin(run.execute(self.sessions(), quit, show)).await
    }
    pub(crate) async fn exchange(
        &self,
        session: &SessionId,
        parts: Vec<Part>,
        quit: CancellationToken,
        mut hear: impl FnMut(Heard),
    ) -> Result<Finished> {
        let mut run = self.sessions().converse(session, parts, quit).await?;
        while let Some(update) = run.next().await? {
            hear(update);
        }
        run.finished().await
    }
}
