//! Knowledge upkeep, the one kind of trigger that needs no model.

use futures_util::{FutureExt, future::BoxFuture};
use tiller_protocol::{KnowledgeHealth, KnowledgeOperations, Result, Severity, Text, TurnStatus, WorkspaceRef, text};
use tiller_sessions::Sessions;

use crate::watch::RunResult;

const MOST_LISTED: usize = 20;

/// What upkeep needs of a workspace's knowledge.
pub trait KnowledgeUpkeep: Send + Sync {
    /// Mends what can be mended. Gives the files that were changed, and the health afterwards.
    fn mend_and_lint(&self, workspace: WorkspaceRef) -> BoxFuture<'_, Result<(Vec<String>, KnowledgeHealth)>>;
}

impl<T: KnowledgeOperations + Send + Sync> KnowledgeUpkeep for T {
    fn mend_and_lint(&self, workspace: WorkspaceRef) -> BoxFuture<'_, Result<(Vec<String>, KnowledgeHealth)>> {
        async move {
            let mended = self.knowledge_mend(workspace.clone()).await?;
            Ok((mended, self.knowledge_lint(workspace).await?))
        }
        .boxed()
    }
}

/// An error that is left after mending makes the run a failure.
pub(crate) async fn run_upkeep(
    sessions: &Sessions,
    knowledge: &dyn KnowledgeUpkeep,
    workspace: &str,
) -> Result<RunResult> {
    let (mended, health) = knowledge.mend_and_lint(WorkspaceRef { workspace: workspace.into() }).await?;
    let summary = text!(
        "upkeep-summary",
        score = health.score,
        files = health.files,
        mended = mended.len(),
        left = health.findings.len()
    );
    let mended = mended.iter().map(|path| text!("upkeep-mended", path));
    let findings =
        health.findings.iter().map(|finding| text!("upkeep-finding", path = finding.path, message = finding.message));
    let text = Text::paragraphs([summary, Text::lines(mended.chain(findings).take(MOST_LISTED))]);
    let is_sound = health.findings.iter().all(|finding| finding.severity != Severity::Error);
    let status = if is_sound { TurnStatus::Done } else { TurnStatus::Failed };
    let masker = sessions.engine().masker().await;
    masker.learn_message(&text);
    Ok(RunResult { status, text: text.masked(&|words| masker.mask(words)) })
}
