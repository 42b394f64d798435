//! Branches, forks, past requests and bundles.

mod bundle;
mod changes;
pub(crate) mod markdown;
mod tree;

use tiller_protocol::{
    BranchSession, ContextMeter, ContextQuery, DownloadSession, EventBody, ExportSession, Exported, ForkSession,
    HistoryOperations, ImportSession, PastRequest, Result, Session, SessionChanges, SessionDownload, SessionRef,
    SessionTree,
};

pub(crate) use self::{changes::looks_secret, markdown::fenced, tree::current_line};
use crate::Service;

impl HistoryOperations for Service {
    async fn session_branch(&self, BranchSession { session, to }: BranchSession) -> Result<()> {
        let ownership = self.own_idle(&session).await?;
        let checkout = self.checkout_after_branching(&session, to).await?;
        self.engine().abandon(&ownership).await?;
        self.store().append(&session, [EventBody::Branched { to }].into_iter().chain(checkout).collect()).await?;
        self.release(ownership).await
    }

    async fn session_fork(&self, ForkSession { session: from, at, worktree }: ForkSession) -> Result<Session> {
        let source = self.store().session(&from).await?;
        let at = at.unwrap_or(source.last_seq).max(1);
        let past = self.store().line(&from, at).await?;
        let was_in_one = past.iter().any(|it| matches!(it.body, EventBody::CheckedOut { .. }));
        let place = if worktree {
            self.fork_worktree(&source).await?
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
            trusted: Some(source.trusted),
            ..SessionChanges::default()
        };
        let mut then = vec![EventBody::Forked { from, at }, EventBody::SessionUpdated(changes)];
        then.extend(place);
        self.store().copy_session(past, then).await
    }

    async fn session_tree(&self, SessionRef { session: id }: SessionRef) -> Result<SessionTree> {
        let forked_from = match self.store().session(&id).await?.forked_from {
            Some(origin) => self.store().session(&origin.session).await.ok().filter(|it| it.deleted.is_none()),
            None => None,
        };
        let nodes = tree::nodes(&self.store().events_after(&id, 0).await?);
        Ok(SessionTree { nodes, forked_from, forks: self.store().forks(&id).await? })
    }

    async fn session_context(&self, query: ContextQuery) -> Result<PastRequest> {
        self.engine().past_request(query).await
    }

    async fn session_meter(&self, SessionRef { session }: SessionRef) -> Result<ContextMeter> {
        self.engine().meter(&session).await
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
