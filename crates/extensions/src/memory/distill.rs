//! Asks a model what of a finished session is worth keeping. All that it yields is a candidate.

use std::{ops::Range, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use jiff::SignedDuration;
use tiller_agent::{Consultation, unfenced};
use tiller_knowledge::one_line;
use tiller_protocol::{
    Error, ErrorCode, Event, EventBody, Memory, MemoryDraft, MemoryId, MemorySource, Result, Session, SessionQuery,
    SessionStatus, Time, text,
};
use tiller_providers::role_or;
use tiller_sessions::{NextRun, ScheduledJob, messages::spoken};

use super::{MOST_LINKS, Memories, PATH_PREFIX, save::Origin};

const INSTRUCTIONS: &str = include_str!("../../prompts/distill.md");
const MOST_MESSAGES: usize = 20;
const LONGEST_MESSAGE: usize = 2_000;
const MOST_CANDIDATES: usize = 3;
/// How long ago a session must have ended to be distilled unasked.
const DUE_AGE: Range<SignedDuration> = SignedDuration::from_mins(10)..SignedDuration::from_hours(24);
const INTERVAL: Duration = Duration::from_secs(3600);

/// Distills the past day's sessions, if the person has turned that on.
pub struct DistillFinished(pub Memories);

impl ScheduledJob for DistillFinished {
    fn name(&self) -> &'static str {
        "distilling"
    }

    fn run(&self) -> BoxFuture<'_, Result<NextRun>> {
        async {
            if self.0.sessions.settings()?.knowledge.distill {
                for session in self.0.store().sessions(SessionQuery::default()).await?.into_iter().filter(is_due) {
                    if let Err(error) = self.0.distill(&session).await {
                        tracing::warn!(session = %session.id, "distilling: {error}");
                    }
                }
            }
            Ok(NextRun::After(INTERVAL))
        }
        .boxed()
    }
}

fn is_due(session: &Session) -> bool {
    session.status == SessionStatus::Done && DUE_AGE.contains(&Time::now().0.duration_since(session.updated.0))
}

impl Memories {
    /// Reads each message once, so what was rejected or forgotten is not proposed again.
    pub(super) async fn distill(&self, session: &Session) -> Result<Vec<Memory>> {
        let seen = self.store().distilled(&session.id).await?;
        let events = self.sessions.masked_line(session).await?;
        let said: Vec<_> = events.iter().filter(|event| event.seq > seen).filter_map(spoken).collect();
        if said.is_empty() {
            return Ok(Vec::new());
        }
        let recent = &said[said.len().saturating_sub(MOST_MESSAGES)..];
        let prompt = recent.iter().map(|(who, text)| format!("{who}: {}\n", one_line(text, LONGEST_MESSAGE))).collect();
        let model = role_or(&*self.sessions.settings()?, "fast", &session.model);
        let consultation = Consultation { purpose: "distill", model: &model, instructions: INSTRUCTIONS, prompt };
        let reply = self.sessions.engine().consult(&session.id, consultation).await?;
        self.store().set_distilled(&session.id, session.last_seq).await?;

        let drafts: Vec<MemoryDraft> = serde_json::from_str(unfenced(&reply))
            .map_err(|_| Error::new(ErrorCode::Provider, text!("no-list-of-memories")))?;
        let Some(parents) = self.given_memories(&events).await else { return Ok(Vec::new()) };
        let mut candidates = Vec::new();
        for draft in drafts.into_iter().take(MOST_CANDIDATES) {
            let source = MemorySource::Distilled { session: session.id.clone() };
            let origin = Origin { workspace: &session.workspace, folder: session.folder(), source, scope: None };
            match self.save(origin, MemoryDraft { parents: parents.clone(), ..draft }, None).await {
                Ok(candidate) => candidates.push(candidate),
                Err(error) => tracing::info!(code = ?error.code, "a distilled memory was refused"),
            }
        }
        Ok(candidates)
    }

    /// The memories that a session was given. What is distilled may repeat one, and must then be forgotten with it.
    /// `None` if one of them has been forgotten already.
    async fn given_memories(&self, events: &[Event]) -> Option<Vec<MemoryId>> {
        let mut given = Vec::new();
        for event in events {
            let EventBody::KnowledgeGiven { items, .. } = &event.body else { continue };
            for item in items {
                let Some(id) = item.path.strip_prefix(PATH_PREFIX) else { continue };
                let id = MemoryId::from(id.to_owned());
                match self.store().memory(&id).await {
                    Ok(_) if !given.contains(&id) && given.len() < MOST_LINKS => given.push(id),
                    Err(error) if error.code == ErrorCode::NotFound => return None,
                    _ => {}
                }
            }
        }
        Some(given)
    }
}
