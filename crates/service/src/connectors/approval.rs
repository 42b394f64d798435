//! Which of a workspace's own servers and hooks the person has approved.

use serde::{Deserialize, Serialize};
use tiller_agent::TurnContext;
use tiller_protocol::{EventBody, Loadable, LoadableKind, Result, Session, Unapproved};
use tiller_store::Record;

use super::definitions::{Definitions, WORKSPACE_HOOKS};
use crate::Service;

/// What may run, for a workspace or for one session.
#[derive(Serialize, Deserialize)]
struct Approved {
    holder: String,
    fingerprints: Vec<String>,
}

impl Record for Approved {
    const KIND: &str = "approved_connectors";
    const TOPIC: Option<tiller_protocol::Topic> = Some(tiller_protocol::Topic::Connectors);

    fn id(&self) -> String {
        self.holder.clone()
    }
}

impl Service {
    /// Each command and address that trusting the workspace would let run.
    pub(crate) fn loadable_connectors(&self, workspace: &str) -> impl Iterator<Item = Loadable> + use<> {
        Definitions::read(&self.engine().tools, self.store().home(), &self.enclosing(workspace))
            .foreign()
            .into_iter()
            .map(|it| Loadable {
                kind: if it.file.ends_with(WORKSPACE_HOOKS) { LoadableKind::Hooks } else { LoadableKind::Servers },
                path: format!("{}, {}: {}", it.file, it.name, it.target),
            })
    }

    /// Trust covers the servers and hooks as they are when it is given.
    pub(crate) async fn pin_connectors(&self, workspace: &str, is_trusted: bool) -> Result<()> {
        let now = Definitions::read(&self.engine().tools, self.store().home(), &self.enclosing(workspace)).foreign();
        self.approve(workspace, now.into_iter().filter(|_| is_trusted).map(|it| it.fingerprint).collect()).await
    }

    pub(super) async fn approve(&self, holder: &str, fingerprints: Vec<String>) -> Result<()> {
        let approved = Approved { holder: holder.into(), fingerprints };
        self.store().transact(move |records| records.put(&approved)).await
    }

    pub(super) async fn approved(&self, holder: &str) -> Result<Vec<String>> {
        let holder = holder.to_owned();
        Ok(self
            .store()
            .view(|records| records.get::<Approved>(holder))
            .await?
            .map(|it| it.fingerprints)
            .unwrap_or_default())
    }

    pub(super) async fn admit_for(
        &self,
        defined: &mut Definitions,
        turn_context: &TurnContext,
    ) -> Result<Vec<Unapproved>> {
        let (session, all) = (&turn_context.session, defined.foreign());
        if all.is_empty() || !turn_context.is_trusted {
            return Ok(defined.keep(&[]));
        }
        let mut approved = self.approved(&session.workspace).await?;
        if session.trusted {
            approved.extend(self.approved(session.root().as_str()).await?);
            if all.iter().any(|it| !approved.contains(&it.fingerprint)) && self.was_just_trusted(session).await? {
                approved = all.into_iter().map(|it| it.fingerprint).collect();
                self.approve(session.id.as_str(), approved.clone()).await?;
            }
        }
        Ok(defined.keep(&approved))
    }

    /// Whether this is its first turn since `--trust`, so that its own agent cannot have written the files.
    async fn was_just_trusted(&self, session: &Session) -> Result<bool> {
        let events = self.store().events_after(&session.id, 0).await?;
        let since = events.iter().rev().take_while(|event| match &event.body {
            EventBody::SessionUpdated(changes) => changes.trusted != Some(true),
            _ => true,
        });
        let turns = since.filter(|event| matches!(event.body, EventBody::TurnStarted { .. })).count();
        Ok(turns <= 1 && session.purpose.owner().is_none())
    }
}
