//! Knowledge upkeep, the one kind of trigger that needs no model.

use tiller_extensions::Knowledge;
use tiller_protocol::{KnowledgeOperations, Result, Severity, Text, TurnStatus, WorkspaceRef, text};
use tiller_sessions::Sessions;

use crate::watch::RunResult;

const MOST_LISTED: usize = 20;

/// An error that is left after mending makes the run a failure.
pub(crate) async fn run_upkeep(sessions: &Sessions, knowledge: &Knowledge, workspace: &str) -> Result<RunResult> {
    let workspace = WorkspaceRef { workspace: workspace.into() };
    let mended = knowledge.knowledge_mend(workspace.clone()).await?;
    let health = knowledge.knowledge_lint(workspace).await?;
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
