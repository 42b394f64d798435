//! Makes, finds and merges a project's worktrees. Removing one ends sessions' work, so `tiller-sessions` leads that.

use std::{cmp::Reverse, path::Path};

use futures_util::future::try_join_all;
use tiller_git::{Checkpoints, Committer, SETUP_SCRIPT, Scope, WorktreeDir, Worktrees};
use tiller_io::blocking;
use tiller_protocol::{
    Applied, Changes, Checkout, CreateWorktree, Error, FileDiff, Handover, MergeWorktree, Merged, Mode, NewWorktree,
    Patch, Removal, Result, Rights, Session, SessionQuery, SessionRef, Text, UndoMerge, WorkspaceRef, Worktree,
    WorktreeDiffQuery, WorktreeOperations, WorktreeRef, text,
};
use tokio::runtime::Handle;

use crate::{
    Commit, Commits, DEFAULT_DIFF_CONTEXT, Workspaces,
    command::{ProjectCommand, is_confined},
    workspace_path,
};

#[derive(Clone)]
pub struct WorktreeManager {
    pub(crate) workspaces: Workspaces,
}

impl WorktreeOperations for WorktreeManager {
    async fn worktree_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Worktree>> {
        self.describe(self.list(&workspace).await?).await
    }

    async fn worktree_create(&self, input: CreateWorktree) -> Result<NewWorktree> {
        self.create(input, self.default_mode()?).await
    }

    async fn worktree_changes(&self, WorktreeRef { workspace, name }: WorktreeRef) -> Result<Changes> {
        let worktree = self.find(&workspace, name).await?;
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.review(&worktree.path, &Scope::Branch)).await
    }

    async fn worktree_diff(&self, query: WorktreeDiffQuery) -> Result<FileDiff> {
        let WorktreeDiffQuery { workspace, name, path, context } = query;
        let worktree = self.find(&workspace, name).await?;
        let context = context.unwrap_or(DEFAULT_DIFF_CONTEXT);
        let diff =
            move |checkpoints: &Checkpoints| checkpoints.review_diff(&worktree.path, &Scope::Branch, &path, context);
        self.workspaces.with_checkpoints(diff).await
    }

    async fn worktree_patch(&self, WorktreeRef { workspace, name }: WorktreeRef) -> Result<Patch> {
        let worktree = self.find(&workspace, name).await?;
        self.workspaces.with_checkpoints(move |checkpoints| checkpoints.branch_patch(&worktree.path)).await
    }

    async fn worktree_merge(&self, input: MergeWorktree) -> Result<Merged> {
        let MergeWorktree { workspace, name, resolution, message, branch } = input;
        let worktree = self.find(&workspace, name).await?;
        let workspace = self.workspaces.project(workspace)?;
        let mode = self.default_mode()?;
        let commit = message.map(|message| Commit {
            workspace,
            folder: worktree.project.clone(),
            message,
            mode,
            rights: Rights::default(),
        });
        if let Some(commit) = &commit {
            commit.check()?;
        }
        let commits = Commits { workspaces: self.workspaces.clone() };
        let runtime = Handle::current();
        let merge = move |checkpoints: &Checkpoints| {
            if let Some(branch) = &branch {
                tiller_git::require_branch(&worktree.project, branch)?;
            }
            let mut committer =
                commit.map(|commit| move |index: &Path| runtime.block_on(commits.commit_index(&commit, index)));
            let committer = committer.as_mut().map(|committer| committer as Committer);
            Worktrees::new(checkpoints).merge(&worktree, &resolution, committer)
        };
        self.workspaces.change_files(merge).await
    }

    async fn worktree_unmerge(&self, UndoMerge { workspace, name, resolution }: UndoMerge) -> Result<Applied> {
        let worktree = self.find(&workspace, name).await?;
        let undo = move |checkpoints: &Checkpoints| Worktrees::new(checkpoints).undo_merge(&worktree, &resolution);
        self.workspaces.change_files(undo).await
    }

    async fn worktree_handover(&self, WorktreeRef { workspace, name }: WorktreeRef) -> Result<Handover> {
        let worktree = self.find(&workspace, name).await?;
        self.workspaces.change_files(move |checkpoints| Worktrees::new(checkpoints).hand_over(&worktree)).await
    }

    async fn session_worktree(&self, SessionRef { session }: SessionRef) -> Result<Option<Worktree>> {
        let session = self.workspaces.engine.store.session(&session).await?;
        let Some(worktree) = self.git().locate(session.folder()) else { return Ok(None) };
        Ok(self.describe(vec![worktree]).await?.pop())
    }
}

impl WorktreeManager {
    pub async fn find(&self, workspace: &str, name: String) -> Result<WorktreeDir> {
        let git = self.git();
        let workspace = workspace_path(workspace)?;
        blocking(move || git.find(workspace.as_ref(), &name)).await
    }

    pub async fn list(&self, workspace: &str) -> Result<Vec<WorktreeDir>> {
        let git = self.git();
        let workspace = workspace_path(workspace)?;
        blocking(move || git.list(workspace.as_ref())).await
    }

    /// Where the worktree `name` has its copy of the workspace.
    pub async fn checkout(&self, workspace: &str, name: &str) -> Result<Checkout> {
        let worktree = self.find(workspace, name.into()).await?;
        let folder = worktree.copy(Path::new(workspace)).unwrap_or(worktree.path).display().to_string();
        Ok(Checkout { worktree: worktree.name, folder })
    }

    /// Makes a worktree for a stranger's commit. It is not set up, and never trusted.
    pub async fn create_foreign(
        &self,
        CreateWorktree { workspace, name, from, .. }: CreateWorktree,
    ) -> Result<NewWorktree> {
        let workspace = self.workspaces.project(workspace)?;
        let git = Worktrees::new(&self.workspaces.checkpoints(Some(&workspace)));
        let create = move |_: &Checkpoints| git.create_foreign(workspace.as_ref(), name.as_deref(), from.as_deref());
        self.workspaces.change_files(create).await
    }

    /// Makes a worktree that is to have the files of the session `source`.
    pub async fn create_from(&self, source: &Session, input: CreateWorktree) -> Result<NewWorktree> {
        if self.workspaces.is_foreign(source.folder()) {
            return self.create_foreign(input).await;
        }
        self.create(input, source.mode).await
    }

    /// Makes a worktree and sets it up. `mode` is that of the session to come: it says whether the script is confined.
    pub async fn create(&self, input: CreateWorktree, mode: Mode) -> Result<NewWorktree> {
        let CreateWorktree { workspace, name, from, trust } = input;
        let workspace = self.workspaces.project(workspace)?;
        let git = Worktrees::new(&self.workspaces.checkpoints(Some(&workspace)));
        let project = workspace.clone();
        let create = move |_: &Checkpoints| git.create(project.as_ref(), name.as_deref(), from.as_deref());
        let mut new = self.workspaces.change_files(create).await?;

        let Some(script) = tiller_git::setup_command(new.worktree.project.as_ref()) else { return Ok(new) };
        if !self.workspaces.is_trusted(&new.folder, trust).await? {
            new.notes.push(text!("setup-script-untrusted", setup_script = SETUP_SCRIPT));
            return Ok(new);
        }
        let engine = &self.workspaces.engine;
        let mut confined = is_confined(engine, mode);
        if confined && tiller_sandbox::probe().await.is_err() {
            // An agent may edit the project's script unasked, but no command of its own commits it unasked here.
            if tiller_git::setup_command(new.worktree.path.as_ref()).as_ref() != Some(&script) {
                new.notes.push(text!("setup-script-uncommitted", setup_script = SETUP_SCRIPT));
                return Ok(new);
            }
            new.notes.push(text!("setup-script-unconfined", setup_script = SETUP_SCRIPT));
            confined = false;
        }
        let command = ProjectCommand {
            workspace: &workspace,
            rights: Rights::default(),
            folder: new.worktree.path.as_ref(),
            line: format!("set -e\n{script}"),
            variables: vec![("TILLER_PROJECT", new.worktree.project.clone())],
            confined,
            transfers: Vec::new(),
        };
        if let Err(error) = command.run(engine, text!("setup-script-failed", setup_script = SETUP_SCRIPT)).await {
            new.notes.push(error.message);
        }
        Ok(new)
    }

    /// Removes a worktree with the build output of `sessions`, in which nothing may run meanwhile.
    pub async fn remove(&self, worktree: WorktreeDir, sessions: &[Session], force: bool) -> Result<Removal> {
        let folders = sessions.iter().map(Session::folder).chain([worktree.path.as_path()]);
        let caches: Vec<_> = folders.map(|folder| self.workspaces.engine.cache(folder)).collect();
        let remove = move |checkpoints: &Checkpoints| {
            let removal = Worktrees::new(checkpoints).remove(&worktree, force, move_to_trash)?;
            if removal.removed {
                for cache in &caches {
                    tiller_io::remove_tree(cache).unwrap_or_else(|cause| tracing::warn!("removing a cache: {cause}"));
                }
            }
            Ok(removal)
        };
        self.workspaces.change_files(remove).await
    }

    /// For each of `worktrees`, the sessions that work in it, newest first.
    pub async fn sessions_in(&self, worktrees: &[WorktreeDir]) -> Result<Vec<Vec<Session>>> {
        if worktrees.is_empty() {
            return Ok(Vec::new());
        }
        let mut sessions = self.workspaces.engine.store.sessions(SessionQuery::all()).await?;
        sessions.retain(|session| session.checkout.is_some());
        sessions.sort_by_key(|session| Reverse(session.created));
        let working_in = |worktree: &WorktreeDir| {
            sessions.iter().filter(|session| session.folder().starts_with(&worktree.path)).cloned().collect()
        };
        Ok(worktrees.iter().map(working_in).collect())
    }

    /// A project may get its hooks after a worktree was made. If they cannot run there, this says why.
    pub async fn copy_hooks(&self, folder: &Path) -> Option<Text> {
        let worktree = self.git().locate(folder)?;
        let name = worktree.name.clone();
        let note = match blocking(move || worktree.copy_hooks()).await {
            Ok(note) => note?,
            Err(error) => error.message,
        };
        Some(text!("worktree-note", name, note))
    }

    async fn describe(&self, worktrees: Vec<WorktreeDir>) -> Result<Vec<Worktree>> {
        let store = &self.workspaces.engine.store;
        let sessions = self.sessions_in(&worktrees).await?;
        let states = worktrees.into_iter().zip(sessions).map(|(worktree, sessions)| {
            let sessions: Vec<_> = sessions.into_iter().map(|session| session.id).collect();
            let in_use = sessions.iter().any(|session| store.is_owned(session));
            blocking(move || Ok(Worktree { sessions, in_use, ..worktree.state() }))
        });
        try_join_all(states).await
    }

    fn git(&self) -> Worktrees {
        Worktrees::new(&self.workspaces.checkpoints(None))
    }

    fn default_mode(&self) -> Result<Mode> {
        Ok(self.workspaces.engine.store.settings().get()?.mode)
    }
}

fn move_to_trash(path: &Path) -> Result<()> {
    tiller_tools::trash(path)
        .map_err(|cause| Error::conflict(text!("worktree-not-trashed", path = path.display(), cause)))
}
