//! Asks a model what of a finished session is worth keeping. All that it yields is a candidate.

use jiff::SignedDuration;
use tiller_agent::Consultation;
use tiller_knowledge::one_line;
use tiller_protocol::{
    Error, ErrorCode, EventBody, Memory, MemoryDraft, MemoryId, MemorySource, Result, Session, SessionQuery,
    SessionStatus, Time,
};
use tiller_providers::role_or;

use super::Origin;
use crate::{Service, messages::spoken};

const INSTRUCTIONS: &str = "From this conversation, pick at most three things that would help in later work on the project \
    and that its code does not show: a lasting fact (kind \"project\"), a preference that the person stated (\"user\"), a \
    mistake and its remedy (\"failure\") or a way to do something (\"procedural\"). Most conversations have none. No \
    secrets. Reply with a JSON array alone: [{\"kind\", \"title\", \"content\"}].";
const MOST_MESSAGES: usize = 20;
const LONGEST_MESSAGE: usize = 2_000;
const MOST_YIELDED: usize = 3;
const RESTED: std::ops::Range<SignedDuration> = SignedDuration::from_mins(10)..SignedDuration::from_hours(24);

impl Service {
    /// Those of the past day, if the person has turned it on.
    pub(crate) async fn distill_finished(self) -> Result<()> {
        if !self.settings()?.knowledge.distill {
            return Ok(());
        }
        for session in self.store().sessions(SessionQuery::default()).await? {
            let is_due = session.status == SessionStatus::Done
                && RESTED.contains(&Time::now().0.duration_since(session.updated.0));
            if is_due && let Err(error) = self.distill(&session).await {
                tracing::warn!(session = %session.id, "distilling: {error}");
            }
        }
        Ok(())
    }

    /// Reads each message once, so what was rejected or forgotten is not proposed again.
    pub(super) async fn distill(&self, session: &Session) -> Result<Vec<Memory>> {
        let (seen, line) = (self.store().distilled(&session.id).await?, self.sessions().masked_line(session).await?);
        let said: Vec<_> = line.iter().filter(|event| event.seq > seen).filter_map(spoken).collect();
        if said.is_empty() {
            return Ok(Vec::new());
        }
        let recent = &said[said.len().saturating_sub(MOST_MESSAGES)..];
        let prompt = recent.iter().map(|(who, text)| format!("{who}: {}\n", one_line(text, LONGEST_MESSAGE))).collect();
        let model = role_or(&*self.settings()?, "fast", &session.model);
        let consultation = Consultation { purpose: "distill", model: &model, instructions: INSTRUCTIONS, prompt };
        let reply = self.engine().consult(&session.id, consultation).await?;
        self.store().set_distilled(&session.id, session.last_seq).await?;

        let list = reply.find('[').zip(reply.rfind(']')).and_then(|(start, end)| reply.get(start..=end));
        let drafts: Vec<MemoryDraft> = list.and_then(|list| serde_json::from_str(list).ok()).ok_or_else(|| {
            Error::new(
                ErrorCode::Provider,
                "The model gave no list of memories. Choose another model for the `fast` role.",
            )
        })?;
        // What it learned may repeat a memory that it was given, and must then be forgotten with it.
        let given = line
            .iter()
            .filter_map(|it| if let EventBody::KnowledgeGiven { items, .. } = &it.body { Some(items) } else { None });
        let given: Vec<MemoryId> =
            given.flatten().filter_map(|it| Some(it.path.strip_prefix("memory:")?.to_owned().into())).collect();
        let mut parents = Vec::new();
        for id in given {
            match self.store().memory(&id).await {
                Ok(_) if !parents.contains(&id) && parents.len() < super::MOST_LINKS => parents.push(id),
                Err(error) if error.code == ErrorCode::NotFound => return Ok(Vec::new()),
                _ => {}
            }
        }
        let mut made = Vec::new();
        for draft in drafts.into_iter().take(MOST_YIELDED) {
            let source = MemorySource::Distilled { session: session.id.clone() };
            let origin = Origin { workspace: &session.workspace, folder: session.folder(), source, scope: None };
            made.extend(self.remember(origin, MemoryDraft { parents: parents.clone(), ..draft }, None).await.ok());
        }
        Ok(made)
    }
}
