//! What a person does with memories, on the Memory page or with `tiller memory`.

use tiller_io::blocking;
use tiller_protocol::{
    Forgotten, Memory, MemoryId, MemoryOperations, MemoryRef, MemorySource, MemoryStatus, Result, ReviewMemory,
    SaveMemory, SessionId, SessionRef, Time, WorkspaceRef,
};
use tiller_workspace::workspace_path;

use super::{BOT_SCOPE_PREFIX, Memories, expiry::days_after, save::Origin, staleness::link_file};

impl MemoryOperations for Memories {
    async fn memory_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Memory>> {
        let workspace = workspace_path(workspace)?;
        self.list(&workspace, workspace.as_ref(), Some(format!("{BOT_SCOPE_PREFIX}*"))).await
    }

    async fn memory_history(&self, MemoryRef { id }: MemoryRef) -> Result<Vec<Memory>> {
        self.store().memory(&id).await?;
        self.store().memory_revisions(&id).await
    }

    async fn memory_save(&self, SaveMemory { workspace, replaces, draft }: SaveMemory) -> Result<Memory> {
        let old = match replaces {
            Some(edited) => Some(Memory { revision: edited.revision, ..self.store().memory(&edited.id).await? }),
            None => None,
        };
        let workspace = workspace_path(workspace)?;
        let origin =
            Origin { workspace: &workspace, folder: workspace.as_ref(), source: MemorySource::UserStated, scope: None };
        self.save(origin, draft, old).await
    }

    async fn memory_review(&self, ReviewMemory { workspace, id, status }: ReviewMemory) -> Result<Memory> {
        let old = self.store().memory(&id).await?;
        let workspace = workspace_path(workspace)?;
        let mut new = Memory { revision: old.revision + 1, updated: Time::now(), status, ..old };
        if status == MemoryStatus::Active {
            self.renew(&mut new, workspace).await?;
        }
        self.store().save_memory(new).await
    }

    async fn memory_forget(&self, MemoryRef { id }: MemoryRef) -> Result<Forgotten> {
        self.store().memory(&id).await?;
        // Every revision counts: a memory that once derived from this one may still quote it.
        let mut revisions = Vec::new();
        for memory in self.store().memories(vec!["*".into()]).await? {
            revisions.extend(self.store().memory_revisions(&memory.id).await?);
        }
        let erased = with_descendants(id, &revisions);
        self.store().forget(erased.clone()).await?;
        revisions.retain(|revision| erased.contains(&revision.id));
        let sessions = self.sessions_quoting(&erased, revisions).await?;
        Ok(Forgotten { erased, sessions })
    }

    async fn memory_distill(&self, SessionRef { session }: SessionRef) -> Result<Vec<Memory>> {
        self.distill(&self.sessions.live(&session).await?).await
    }
}

impl Memories {
    /// Starts a memory's expiry again, and links it to its files and parents as they are now.
    async fn renew(&self, memory: &mut Memory, workspace: String) -> Result<()> {
        memory.expires = days_after(memory.updated, memory.kind.default_days()).max(memory.expires);
        let files = std::mem::take(&mut memory.files);
        let relink =
            move || Ok(files.iter().filter_map(|file| link_file(workspace.as_ref(), &file.path).ok()).collect());
        memory.files = blocking(relink).await?;
        for link in &mut memory.parents {
            if let Ok(parent) = self.store().memory(&link.id).await {
                link.hash = tiller_knowledge::version(parent.content);
            }
        }
        Ok(())
    }

    /// The sessions that were given one of these memories or made one of their revisions, and are not deleted.
    async fn sessions_quoting(&self, ids: &[MemoryId], revisions: Vec<Memory>) -> Result<Vec<SessionId>> {
        let mut found = self.store().sessions_naming(ids).await?;
        found.extend(revisions.into_iter().filter_map(|revision| match revision.source {
            MemorySource::AgentInferred { session } | MemorySource::Distilled { session } => Some(session),
            MemorySource::UserStated => None,
        }));
        let mut sessions = Vec::new();
        for id in found {
            if !sessions.contains(&id) && self.store().session(&id).await.is_ok_and(|session| session.deleted.is_none())
            {
                sessions.push(id);
            }
        }
        Ok(sessions)
    }
}

/// A memory, and all that derive from it at any remove.
fn with_descendants(id: MemoryId, revisions: &[Memory]) -> Vec<MemoryId> {
    let mut family = vec![id];
    let is_new_child = |revision: &Memory, family: &[MemoryId]| {
        !family.contains(&revision.id) && revision.parents.iter().any(|parent| family.contains(&parent.id))
    };
    while let Some(child) = revisions.iter().find(|revision| is_new_child(revision, &family)) {
        family.push(child.id.clone());
    }
    family
}
