//! Removes a worktree, and takes the sessions that worked in it back to their project.

use tiller_protocol::{EventBody, NoticeKind, Removal, RemoveWorktree, Result, WorktreeRemovalOperations, text};

use crate::Sessions;

pub struct WorktreeRemover {
    pub sessions: Sessions,
}

impl WorktreeRemovalOperations for WorktreeRemover {
    async fn worktree_remove(&self, RemoveWorktree { workspace, name, force }: RemoveWorktree) -> Result<Removal> {
        let sessions = &self.sessions;
        let worktrees = sessions.workspaces().worktrees();
        let worktree = worktrees.find(&workspace, name.clone()).await?;
        let working = worktrees.sessions_in(std::slice::from_ref(&worktree)).await?.concat();
        let mut claims = Vec::new();
        // Oldest first, so that a parent is claimed before its child, as everywhere.
        for session in working.iter().rev() {
            claims.push(sessions.claim(&session.id).await?);
        }
        let removal = worktrees.remove(worktree, &working, force).await?;
        if !removal.removed {
            return Ok(removal);
        }
        // Children are let go first, since abandoning a parent's turn claims them.
        while let Some(claim) = claims.pop() {
            sessions.terminals().close(claim.session());
            sessions.stop_commands(claim.session()).await;
            sessions.abandon(&claim).await?;
            sessions.engine().log(claim.session(), leaving_events(&name)).await?;
        }
        Ok(removal)
    }
}

fn leaving_events(name: &str) -> Vec<EventBody> {
    let text = text!("worktree-removed", name);
    let reminder = EventBody::reminder(text.to_string());
    vec![EventBody::CheckedOut { checkout: None }, EventBody::notice(NoticeKind::Checkpoint, text), reminder]
}
