//! The session that `tiller run --continue` goes on with.

use std::cmp::Reverse;

use tiller_protocol::{
    Error, EventBody, EventQuery, Purpose, Result, Session, SessionId, SessionQuery, SessionStatus, text,
};
use tiller_workspace::workspace_path;

use crate::Sessions;

/// Narrows a workspace's sessions to those that a person can mean.
pub(crate) struct Latest<'a> {
    /// The workspace, or its copy in a worktree, which stands for that worktree.
    pub folder: &'a str,
    pub worktree: Option<&'a str>,
    /// An agent's name. A bot's runs count only if it is named, since most are started by a schedule.
    pub agent: Option<&'a str>,
}

impl Latest<'_> {
    /// The session that was last talked in.
    pub async fn find(&self, sessions: &Sessions) -> Result<SessionId> {
        let (workspace, checkout) = sessions.workspaces().locate(workspace_path(self.folder)?);
        let worktree = self.worktree.or(checkout.as_ref().map(|checkout| checkout.worktree.as_str()));
        let query = SessionQuery { workspace: Some(workspace.clone()), archived: Some(false), ..SessionQuery::all() };
        let mut candidates = sessions.store().sessions(query).await?;
        candidates.retain(|session| self.can_mean(session, worktree));
        candidates.sort_by_key(|session| Reverse(session.updated.0));

        // `updated` also moves when a session is renamed or recovered, so it is only an upper bound.
        let mut latest = None;
        for Session { id, updated, created, .. } in candidates {
            if latest.as_ref().is_some_and(|(time, _)| *time >= updated.0) {
                break;
            }
            let query = EventQuery { session: id.clone(), after: None, before: None, limit: None };
            let events = sessions.store().events(query).await?.events;
            let talk = events.iter().rfind(|event| is_talk(&event.body)).or(events.first());
            // A fork or an import is as new as the day it was made, however old its events are.
            let time = talk.map_or(created.0, |event| event.time.0.max(created.0));
            latest = latest.max(Some((time, id)));
        }
        let none = || match worktree {
            Some(worktree) => text!("no-session-to-continue-in-worktree", worktree),
            None => text!("no-session-to-continue", workspace),
        };
        latest.map(|(_, id)| id).ok_or_else(|| Error::not_found(none()))
    }

    fn can_mean(&self, session: &Session, worktree: Option<&str>) -> bool {
        let is_the_persons = match session.purpose {
            Purpose::Person => true,
            Purpose::Bot { test, .. } => self.agent.is_some() && !test,
            Purpose::Child(_) | Purpose::Builder { .. } | Purpose::Member { .. } | Purpose::Task { .. } => false,
        };
        let works_in = session.checkout.as_ref().map(|checkout| checkout.worktree.as_str());
        is_the_persons
            && session.status != SessionStatus::New
            && (worktree.is_none() || worktree == works_in)
            && (self.agent.is_none() || self.agent == session.agent.as_deref())
    }
}

fn is_talk(body: &EventBody) -> bool {
    matches!(body, EventBody::UserMessage { .. } | EventBody::ModelReplied { .. })
}
