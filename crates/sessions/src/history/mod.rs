//! Branches, forks, past requests, exports and bundles.

mod atif;
mod bundle;
mod changes;
mod export;
pub(crate) mod markdown;
mod tree;

use tiller_protocol::{
    BranchSession, ContextMeter, ContextQuery, DownloadSession, EventBody, ExportSession, Exported, ForkSession,
    HistoryOperations, ImportSession, PastRequest, Result, Session, SessionChanges, SessionDownload, SessionRef,
    SessionTree,
};

pub(crate) use self::tree::current_line;
use crate::Sessions;

pub struct History {
    pub sessions: Sessions,
}

impl HistoryOperations for History {
    async fn session_branch(&self, BranchSession { session, to }: BranchSession) -> Result<()> {
        let claim = self.sessions.claim(&session).await?;
        let checkout = self.sessions.checkouts().after_branching(&session, to).await?;
        self.sessions.abandon(&claim).await?;
        let mut bodies = vec![EventBody::Branched { to }];
        bodies.extend(checkout);
        bodies.extend(self.sessions.dropped_message_notices(&session).await?);
        self.sessions.engine().log(&session, bodies).await?;
        Ok(())
    }

    async fn session_fork(&self, ForkSession { session: from, at, worktree }: ForkSession) -> Result<Session> {
        let source = self.sessions.store().session(&from).await?;
        let at = at.unwrap_or(source.last_seq).max(1);
        let past = self.sessions.store().line(&from, at).await?;
        let was_in_one = past.iter().any(|event| matches!(event.body, EventBody::CheckedOut { .. }));
        let checkout = if worktree {
            self.sessions.checkouts().fork(&source).await?
        } else if was_in_one || source.checkout.is_some() {
            vec![EventBody::CheckedOut { checkout: source.checkout }]
        } else {
            Vec::new()
        };
        // Rights are those of today, not those of the moment that it is forked at.
        let changes = SessionChanges {
            title: Some(source.title),
            workspace: Some(source.workspace),
            mode: Some(source.mode),
            model: Some(source.model),
            effort: source.effort,
            trusted: Some(source.trusted),
            ..SessionChanges::default()
        };
        let mut then = vec![EventBody::Forked { from, at }, EventBody::SessionUpdated(changes)];
        then.extend(checkout);
        self.sessions.store().copy_session(past, then).await
    }

    async fn session_tree(&self, SessionRef { session: id }: SessionRef) -> Result<SessionTree> {
        let forked_from = match self.sessions.store().session(&id).await?.forked_from {
            Some(origin) => {
                self.sessions.store().session(&origin.session).await.ok().filter(|source| source.deleted.is_none())
            }
            None => None,
        };
        let nodes = tree::nodes(&self.sessions.store().events_after(&id, 0).await?);
        Ok(SessionTree { nodes, forked_from, forks: self.sessions.store().forks(&id).await? })
    }

    async fn session_context(&self, query: ContextQuery) -> Result<PastRequest> {
        self.sessions.engine().past_request(query).await
    }

    async fn session_meter(&self, SessionRef { session }: SessionRef) -> Result<ContextMeter> {
        self.sessions.engine().meter(&session).await
    }

    async fn session_export(&self, input: ExportSession) -> Result<Exported> {
        self.export(input).await
    }

    async fn session_download(&self, input: DownloadSession) -> Result<SessionDownload> {
        self.download(input).await
    }

    async fn session_import(&self, input: ImportSession) -> Result<Session> {
        self.import(input).await
    }
}
