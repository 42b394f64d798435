//! The merges, overwrites and reverts that Tiller made in a project, each of which can be undone.

use tiller_protocol::{
    Applied, ChangeOperations, FileChange, FileDiff, Patch, Result, UndoChange, Undoable, UndoableDiffQuery,
    UndoableRef, WorkspaceRef,
};

use crate::{Workspaces, workspace_path};

/// How many unchanged lines stand around a diff's hunk, unless the client says.
pub const DEFAULT_DIFF_CONTEXT: u32 = 3;

pub struct UndoableChanges {
    pub workspaces: Workspaces,
}

impl ChangeOperations for UndoableChanges {
    async fn changes_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Undoable>> {
        let workspace = workspace_path(workspace)?;
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.undoable(workspace.as_ref())).await
    }

    async fn changes_files(&self, UndoableRef { record }: UndoableRef) -> Result<Vec<FileChange>> {
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.undoable_files(&record)).await
    }

    async fn changes_diff(&self, UndoableDiffQuery { record, path, context }: UndoableDiffQuery) -> Result<FileDiff> {
        let context = context.unwrap_or(DEFAULT_DIFF_CONTEXT);
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.undoable_diff(&record, &path, context)).await
    }

    async fn changes_patch(&self, UndoableRef { record }: UndoableRef) -> Result<Patch> {
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.undoable_patch(&record)).await
    }

    async fn changes_undo(&self, UndoChange { record, resolution }: UndoChange) -> Result<Applied> {
        self.workspaces.change_files(move |checkpoints| checkpoints.undo(&record, &resolution)).await
    }

    async fn changes_redo(&self, UndoChange { record, resolution }: UndoChange) -> Result<Applied> {
        self.workspaces.change_files(move |checkpoints| checkpoints.redo(&record, &resolution)).await
    }
}
