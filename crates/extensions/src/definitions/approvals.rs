//! Which of a workspace's own servers and hooks the person has approved.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tiller_agent::{Engine, TurnContext};
use tiller_protocol::{EventBody, NoticeKind, Result, Session, Topic, Unapproved, text};
use tiller_sessions::Sessions;
use tiller_store::Record;
use tiller_workspace::Workspaces;

use super::{HookDefinitions, ServerDefinitions};

/// What may run, for a workspace or for one session.
#[derive(Serialize, Deserialize)]
struct Approved {
    /// A workspace's path, or a session's id.
    holder: String,
    fingerprints: Vec<String>,
}

impl Record for Approved {
    const KIND: &str = "approved_connectors";
    const TOPIC: Option<Topic> = Some(Topic::Connectors);

    fn id(&self) -> String {
        self.holder.clone()
    }
}

#[derive(Clone)]
pub struct Approvals {
    engine: Arc<Engine>,
    workspaces: Workspaces,
}

impl Approvals {
    pub fn new(sessions: &Sessions) -> Self {
        Self { engine: sessions.engine().clone(), workspaces: sessions.workspaces().clone() }
    }

    /// The servers, and then the hooks, that a workspace's files now define.
    pub async fn defined_by(&self, workspace: &str) -> Result<(Vec<Unapproved>, Vec<Unapproved>)> {
        let folders = self.workspaces.enclosing(workspace);
        let servers = ServerDefinitions::read(&self.engine, folders.clone()).await?;
        let hooks = HookDefinitions::read(&self.engine, folders).await?;
        Ok((servers.needing_approval(), hooks.needing_approval()))
    }

    pub async fn present_fingerprints(&self, workspace: &str) -> Result<Vec<String>> {
        let (servers, hooks) = self.defined_by(workspace).await?;
        Ok(servers.into_iter().chain(hooks).map(|item| item.fingerprint).collect())
    }

    /// The fingerprints that count for a trusted workspace outside any session.
    pub async fn for_workspace(&self, workspace: &str) -> Result<Vec<String>> {
        if self.workspaces.is_trusted_at_launch(workspace) {
            self.present_fingerprints(workspace).await
        } else {
            self.stored(workspace).await
        }
    }

    /// The fingerprints that count in a turn that has read the definitions `found`. A session with trust of its own
    /// approves for itself all that is there at its first turn.
    pub async fn for_turn(&self, turn: &TurnContext, found: &[Unapproved]) -> Result<Vec<String>> {
        let session = &turn.session;
        if found.is_empty() || !turn.is_trusted {
            return Ok(Vec::new());
        }
        let mut approved = self.stored(&session.workspace).await?;
        if session.trusted {
            approved.extend(self.stored(session.root().as_str()).await?);
            let lacks_any = found.iter().any(|item| !approved.contains(&item.fingerprint));
            if lacks_any && self.was_just_trusted(session).await? {
                approved = self.present_fingerprints(&session.workspace).await?;
                self.replace(session.id.as_str(), approved.clone()).await?;
            }
        }
        Ok(approved)
    }

    pub async fn add(&self, workspace: String, fingerprint: String) -> Result<()> {
        let store = &self.engine.store;
        store
            .transact(move |records| {
                let known = records.get::<Approved>(&workspace)?;
                let mut approved = known.unwrap_or(Approved { holder: workspace, fingerprints: Vec::new() });
                approved.fingerprints.push(fingerprint);
                records.put(&approved)
            })
            .await
    }

    pub async fn replace(&self, holder: &str, fingerprints: Vec<String>) -> Result<()> {
        let approved = Approved { holder: holder.into(), fingerprints };
        self.engine.store.transact(move |records| records.put(&approved)).await
    }

    async fn stored(&self, holder: &str) -> Result<Vec<String>> {
        let holder = holder.to_owned();
        let approved = self.engine.store.view(|records| records.get::<Approved>(holder)).await?;
        Ok(approved.map(|approved| approved.fingerprints).unwrap_or_default())
    }

    /// Whether this is the session's first turn since `--trust`, so that its own agent cannot have written the files.
    async fn was_just_trusted(&self, session: &Session) -> Result<bool> {
        let events = self.engine.store.events_after(&session.id, 0).await?;
        let since = events.iter().rev().take_while(|event| match &event.body {
            EventBody::SessionUpdated(changes) => changes.trusted != Some(true),
            _ => true,
        });
        let turns = since.filter(|event| matches!(event.body, EventBody::TurnStarted { .. })).count();
        Ok(turns <= 1 && session.purpose.owner().is_none())
    }
}

/// Tells the person of each definition among `found` that a turn leaves out.
pub fn left_out_notices(found: &[Unapproved], approved: &[String], is_trusted: bool) -> Vec<EventBody> {
    let notice = |Unapproved { name, file, target, .. }: &Unapproved| {
        if is_trusted {
            EventBody::notice(NoticeKind::Connector, text!("definition-unapproved", name, file, target))
        } else {
            EventBody::notice(NoticeKind::Untrusted, text!("definitions-untrusted", file))
        }
    };
    let mut notices: Vec<_> = found.iter().filter(|item| !approved.contains(&item.fingerprint)).map(notice).collect();
    notices.dedup();
    notices
}
