//! Worktrees, and the sessions that work in them.

mod attempts;
mod checkout;
mod confined_git;
mod equip;

use std::path::Path;

use tiller_git::{Checkpoints, Committer, Place, SETUP_SCRIPT, Scope, Worktrees};
use tiller_protocol::{
    Applied, Changes, CreateWorktree, Error, FileDiff, Handover, MergeWorktree, Merged, Mode, NewWorktree, Removal,
    RemoveWorktree, Result, Session, SessionQuery, SessionRef, UndoMerge, WorkspaceRef, Worktree, WorktreeDiffQuery,
    WorktreeOperations, WorktreeRef,
};
use tokio::runtime::Handle;

use crate::{Service, blocking, chore::Chore, commit::Commit, undo::DEFAULT_CONTEXT, workspace_path};

impl WorktreeOperations for Service {
    async fn worktree_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Worktree>> {
        self.states(self.places(&workspace).await?).await
    }

    async fn worktree_create(&self, input: CreateWorktree) -> Result<NewWorktree> {
        self.make_worktree(input, self.settings()?.mode).await
    }

    async fn worktree_changes(&self, WorktreeRef { workspace, name }: WorktreeRef) -> Result<Changes> {
        let place = self.place(&workspace, name).await?;
        self.with_checkpoints(move |checkpoints| checkpoints.review(&place.path, &Scope::Branch)).await
    }

    async fn worktree_diff(
        &self,
        WorktreeDiffQuery { workspace, name, path, context }: WorktreeDiffQuery,
    ) -> Result<FileDiff> {
        let (place, context) = (self.place(&workspace, name).await?, context.unwrap_or(DEFAULT_CONTEXT));
        self.with_checkpoints(move |checkpoints| checkpoints.review_diff(&place.path, &Scope::Branch, &path, context))
            .await
    }

    async fn worktree_merge(
        &self,
        MergeWorktree { workspace, name, resolution, message, branch }: MergeWorktree,
    ) -> Result<Merged> {
        let (place, mode) = (self.place(&workspace, name).await?, self.settings()?.mode);
        let workspace = self.project(workspace)?;
        let commit = message.map(|message| Commit { workspace, folder: place.project.clone(), message, mode });
        commit.iter().try_for_each(Commit::check)?;
        let (service, runtime) = (self.clone(), Handle::current());
        self.changing_files(move |checkpoints| {
            branch.iter().try_for_each(|branch| tiller_git::require_branch(&place.project, branch))?;
            let mut committer =
                commit.map(|commit| move |index: &Path| runtime.block_on(service.commit_index(&commit, index)));
            Worktrees::new(checkpoints).merge(&place, &resolution, committer.as_mut().map(|it| it as Committer))
        })
        .await
    }

    async fn worktree_unmerge(&self, UndoMerge { workspace, name, resolution }: UndoMerge) -> Result<Applied> {
        let place = self.place(&workspace, name).await?;
        self.changing_files(move |checkpoints| Worktrees::new(checkpoints).undo_merge(&place, &resolution)).await
    }

    async fn worktree_handover(&self, WorktreeRef { workspace, name }: WorktreeRef) -> Result<Handover> {
        let place = self.place(&workspace, name).await?;
        self.changing_files(move |checkpoints| Worktrees::new(checkpoints).hand_over(&place)).await
    }

    async fn worktree_remove(&self, RemoveWorktree { workspace, name, force }: RemoveWorktree) -> Result<Removal> {
        let place = self.place(&workspace, name.clone()).await?;
        let (mut owned, mut caches) = (Vec::new(), vec![self.engine().cache(&place.path)]);
        for session in self.worktree_sessions().await?.iter().filter(|session| works_in(session, &place)) {
            owned.push(self.own_idle(&session.id).await?);
            caches.push(self.engine().cache(session.folder()));
        }
        let remove = move |checkpoints: &Checkpoints| {
            let removal = Worktrees::new(checkpoints).remove(&place, force, trash)?;
            for cache in caches.iter().filter(|_| removal.removed) {
                std::fs::remove_dir_all(cache).ok();
            }
            Ok(removal)
        };
        let removal = self.changing_files(remove).await?;
        for ownership in owned {
            if removal.removed {
                let session = ownership.session();
                self.close_terminal(session);
                self.stop_commands(session).await;
                self.engine().abandon(&ownership).await?;
                self.engine().log(session, checkout::leaving(&name)).await?;
            }
            self.release(ownership).await?;
        }
        Ok(removal)
    }

    async fn session_worktree(&self, SessionRef { session }: SessionRef) -> Result<Option<Worktree>> {
        let place = self.worktrees().locate(self.store().session(&session).await?.folder());
        let Some(place) = place else { return Ok(None) };
        Ok(self.states(vec![place]).await?.pop())
    }
}

impl Service {
    fn worktrees(&self) -> Worktrees {
        Worktrees::new(&self.checkpoints(None))
    }

    pub(crate) async fn place(&self, workspace: &str, name: String) -> Result<Place> {
        let (worktrees, workspace) = (self.worktrees(), workspace_path(workspace)?);
        blocking(move || worktrees.find(workspace.as_ref(), &name)).await
    }

    async fn places(&self, workspace: &str) -> Result<Vec<Place>> {
        let (worktrees, workspace) = (self.worktrees(), workspace_path(workspace)?);
        blocking(move || worktrees.list(workspace.as_ref())).await
    }

    /// Newest first.
    async fn worktree_sessions(&self) -> Result<Vec<Session>> {
        let mut sessions = self.store().sessions(SessionQuery::all()).await?;
        sessions.retain(|session| session.checkout.is_some());
        sessions.sort_by_key(|session| std::cmp::Reverse(session.created));
        Ok(sessions)
    }

    async fn states(&self, places: Vec<Place>) -> Result<Vec<Worktree>> {
        let all = if places.is_empty() { Vec::new() } else { self.worktree_sessions().await? };
        let states = places.into_iter().map(|place| {
            let sessions: Vec<_> = all.iter().filter(|it| works_in(it, &place)).map(|it| it.id.clone()).collect();
            let in_use = sessions.iter().any(|session| self.store().is_owned(session));
            blocking(move || Ok(Worktree { sessions, in_use, ..place.state() }))
        });
        futures_util::future::try_join_all(states).await
    }

    /// `mode` is that of the session to come: it says whether the set-up script is confined.
    async fn make_worktree(
        &self,
        CreateWorktree { workspace, name, from, trust }: CreateWorktree,
        mode: Mode,
    ) -> Result<NewWorktree> {
        let workspace = self.project(workspace)?;
        let (project, worktrees) = (workspace.clone(), Worktrees::new(&self.checkpoints(Some(&workspace))));
        let mut new =
            self.changing_files(move |_| worktrees.create(project.as_ref(), name.as_deref(), from.as_deref())).await?;
        let Some(line) = tiller_git::setup_command(new.worktree.project.as_ref()) else { return Ok(new) };

        if !trust && !self.trusts(&workspace).await? {
            new.notes.push(format!("{SETUP_SCRIPT} was not run, because the workspace is not trusted.").into());
            return Ok(new);
        }
        let variables = vec![("TILLER_PROJECT", new.worktree.project.clone())];
        let (folder, line) = (new.worktree.path.as_ref(), format!("set -e\n{line}"));
        let chore = Chore { workspace: &workspace, folder, line, variables, confined: self.confines(mode) };
        let ran = self.run_chore(chore, &format!("{SETUP_SCRIPT} failed.")).await;
        new.notes.extend(ran.err().map(|error| error.message));
        Ok(new)
    }
}

fn works_in(session: &Session, place: &Place) -> bool {
    session.folder().starts_with(&place.path)
}

fn trash(path: &Path) -> Result<()> {
    trash::delete(path).map_err(|cause| {
        Error::conflict(format!("{} could not be moved to the trash, so the worktree stays: {cause}", path.display()))
    })
}
