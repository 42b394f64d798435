use tiller_git::Scope;
use tiller_protocol::{
    Applied, ChangeOperations, Changes, CommitDraftQuery, CommitFiles, CommitInfo, FileChange, FileDiff, OpenFile,
    Result, Revert, ReviewDiffQuery, ReviewQuery, ReviewScope, Session, TurnRecord, UndoChange, Undoable,
    UndoableDiffQuery, UndoableRef, WorkspaceRef,
};

use crate::{
    Service,
    undo::{DEFAULT_CONTEXT, reminder},
    workspace_path,
};

impl ChangeOperations for Service {
    async fn changes_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Undoable>> {
        let workspace = workspace_path(workspace)?;
        self.with_checkpoints(move |checkpoints| checkpoints.undoable(workspace.as_ref())).await
    }

    async fn changes_files(&self, UndoableRef { record }: UndoableRef) -> Result<Vec<FileChange>> {
        self.with_checkpoints(move |checkpoints| checkpoints.undoable_files(&record)).await
    }

    async fn changes_diff(&self, UndoableDiffQuery { record, path, context }: UndoableDiffQuery) -> Result<FileDiff> {
        let context = context.unwrap_or(DEFAULT_CONTEXT);
        self.with_checkpoints(move |checkpoints| checkpoints.undoable_diff(&record, &path, context)).await
    }

    async fn changes_undo(&self, UndoChange { record, resolution }: UndoChange) -> Result<Applied> {
        self.changing_files(move |checkpoints| checkpoints.undo(&record, &resolution)).await
    }

    async fn changes_redo(&self, UndoChange { record, resolution }: UndoChange) -> Result<Applied> {
        self.changing_files(move |checkpoints| checkpoints.redo(&record, &resolution)).await
    }

    async fn review_list(&self, ReviewQuery { session, scope }: ReviewQuery) -> Result<Changes> {
        let session = self.store().session(&session).await?;
        let scope = self.scope(&session, scope).await?;
        self.with_checkpoints(move |checkpoints| checkpoints.review(session.folder(), &scope)).await
    }

    async fn review_diff(
        &self,
        ReviewDiffQuery { session, scope, path, context }: ReviewDiffQuery,
    ) -> Result<FileDiff> {
        let session = self.store().session(&session).await?;
        let (scope, context) = (self.scope(&session, scope).await?, context.unwrap_or(DEFAULT_CONTEXT));
        self.with_checkpoints(move |checkpoints| checkpoints.review_diff(session.folder(), &scope, &path, context))
            .await
    }

    async fn review_revert(&self, Revert { session: id, scope, path, hunk, context }: Revert) -> Result<Applied> {
        let session = self.store().session(&id).await?;
        let (scope, context) = (self.scope(&session, scope).await?, context.unwrap_or(DEFAULT_CONTEXT));
        let what = if hunk.is_some() {
            "The person reverted one of the changes to"
        } else {
            "The person reverted the changes to"
        };
        let applied = self
            .changing_files(move |it| {
                it.revert(session.folder(), &scope, &path, hunk.as_ref().map(|hunk| (hunk, context)))
            })
            .await?;
        self.engine().log(&id, Vec::from_iter(reminder(what, &applied))).await?;
        Ok(applied)
    }

    async fn commit_draft(&self, query: CommitDraftQuery) -> Result<String> {
        self.draft_commit(query).await
    }

    async fn commit_create(&self, input: CommitFiles) -> Result<CommitInfo> {
        self.commit_files(input).await
    }

    async fn file_open(&self, input: OpenFile) -> Result<()> {
        self.open_in_editor(input).await
    }
}

impl Service {
    /// Tells the clients afterwards, since no session's log will.
    pub(crate) async fn changing_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&tiller_git::Checkpoints) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let outcome = self.with_checkpoints(work).await;
        self.store().announce(tiller_store::Change::Topic(tiller_protocol::Topic::Files));
        outcome
    }

    pub(crate) async fn scope(&self, session: &Session, scope: ReviewScope) -> Result<Scope> {
        let event = match scope {
            ReviewScope::Uncommitted => return Ok(Scope::Uncommitted),
            ReviewScope::Branch => return Ok(Scope::Branch),
            ReviewScope::Session => None,
            ReviewScope::Turn { seq } => Some(seq),
        };
        let timeline = self.timeline(&session.id).await?;
        let runs = timeline.runs.iter().filter(|run| !run.rewound);
        let runs: Vec<_> = match event.map(|seq| timeline.turn_holding(seq)).transpose()? {
            Some(turn) => runs.filter(|run| run.turn == turn.seq).collect(),
            None => runs
                .filter(|run| timeline.ran_here(run) && !matches!(run.record, Some(TurnRecord::Failed { .. })))
                .collect(),
        };
        Ok(Scope::Records(timeline.records(&runs)?))
    }
}
