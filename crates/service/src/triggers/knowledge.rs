//! The work of a trigger that needs no model.

use tiller_protocol::{
    EventBody, KnowledgeOperations, Mode, Result, SessionChanges, SessionId, Severity, Trigger, TriggerTarget,
    TurnStatus, WorkspaceRef,
};
use tiller_store::Records;

use crate::{Service, bots, unattended::Ending};

const MOST_LISTED: usize = 20;

impl Service {
    /// Mends what can be mended, and tells what is left. An error that is left is a failure.
    pub(crate) async fn keep_knowledge(&self, workspace: &str) -> Result<Ending> {
        let mended = self.knowledge_mend(WorkspaceRef { workspace: workspace.into() }).await?;
        let health = self.knowledge_lint(WorkspaceRef { workspace: workspace.into() }).await?;
        let (score, files, left) = (health.score, health.files, health.findings.len());
        let mut text =
            format!("Health: {score} of 100. Files: {files}. Mended: {}. Findings left: {left}.\n", mended.len());
        let findings = health.findings.iter().map(|it| format!("\n- `{}`: {}", it.path, it.message));
        text.extend(mended.iter().map(|it| format!("\n- Mended `{it}`")).chain(findings).take(MOST_LISTED));
        let is_sound = health.findings.iter().all(|finding| finding.severity != Severity::Error);
        let status = if is_sound { TurnStatus::Done } else { TurnStatus::Failed };
        Ok(Ending { status, text: self.without_secrets(&text).await? })
    }

    /// Every report is in some log. This archived session holds those of a trigger that had no run.
    pub(super) fn notebook(&self, records: &Records<'_>, trigger: &Trigger) -> Result<SessionId> {
        let id = SessionId::from(format!("ses_{}", trigger.id));
        let title = Some(trigger.plan.name.clone());
        let shelved = SessionChanges { title, archived: Some(true), deleted: Some(false), ..Default::default() };
        let mut bodies = vec![EventBody::SessionUpdated(shelved)];
        if records.session(&id).is_err() {
            let workspace = match &trigger.plan.target {
                TriggerTarget::Knowledge { workspace } => Ok(workspace.clone()),
                TriggerTarget::Bot { bot, .. } => bots::bot(records, bot).map(|bot| bot.workspace),
                TriggerTarget::Message { session, .. } => records.session(session).map(|session| session.workspace),
            };
            let (workspace, model) = (workspace.unwrap_or_default(), self.usual_model());
            bodies.insert(0, EventBody::SessionCreated { workspace, mode: Mode::Plan, model, trusted: false });
        }
        records.log(&id, bodies).map(|()| id)
    }
}
