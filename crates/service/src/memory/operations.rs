use tiller_protocol::{
    Forgotten, Memory, MemoryId, MemoryOperations, MemoryRef, MemorySource, MemoryStatus, Result, ReviewMemory,
    SaveMemory, SessionRef, Time, WorkspaceRef,
};

use super::{Origin, after, linked_file};
use crate::{Service, workspace_path};

/// So long an expired record can still be renewed.
const GRACE_DAYS: u32 = 30;

impl MemoryOperations for Service {
    async fn memory_list(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Memory>> {
        let workspace = workspace_path(workspace)?;
        self.memories(&workspace, workspace.as_ref(), Some("bot:*".into())).await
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
        self.remember(origin, draft, old).await
    }

    async fn memory_review(&self, ReviewMemory { workspace, id, status }: ReviewMemory) -> Result<Memory> {
        let (old, workspace) = (self.store().memory(&id).await?, workspace_path(workspace)?);
        let mut new = Memory { revision: old.revision + 1, updated: Time::now(), status, ..old };
        if status == MemoryStatus::Active {
            new.expires = after(new.updated, new.kind.default_days()).max(new.expires);
            new.files = new.files.iter().filter_map(|file| linked_file(workspace.as_ref(), &file.path).ok()).collect();
            for parent in &mut new.parents {
                if let Ok(now) = self.store().memory(&parent.id).await {
                    parent.hash = tiller_knowledge::version(now.content);
                }
            }
        }
        self.store().save_memory(new).await
    }

    async fn memory_forget(&self, MemoryRef { id }: MemoryRef) -> Result<Forgotten> {
        self.store().memory(&id).await?;
        // Every revision counts: a record that once derived from this one may still quote it.
        let mut all = Vec::new();
        for memory in self.store().memories(vec!["*".into()]).await? {
            all.extend(self.store().memory_revisions(&memory.id).await?);
        }
        let mut erased = vec![id];
        let derives = |it: &Memory, erased: &[MemoryId]| {
            !erased.contains(&it.id) && it.parents.iter().any(|it| erased.contains(&it.id))
        };
        while let Some(child) = all.iter().find(|memory| derives(memory, &erased)) {
            erased.push(child.id.clone());
        }
        self.store().forget(erased.clone()).await?;

        let mut holders = self.store().sessions_naming(&erased).await?;
        holders.extend(all.into_iter().filter(|it| erased.contains(&it.id)).filter_map(|memory| match memory.source {
            MemorySource::AgentInferred { session } | MemorySource::Distilled { session } => Some(session),
            MemorySource::UserStated => None,
        }));
        let mut sessions = Vec::new();
        for id in holders {
            if !sessions.contains(&id) && self.store().session(&id).await.is_ok_and(|it| it.deleted.is_none()) {
                sessions.push(id);
            }
        }
        Ok(Forgotten { erased, sessions })
    }

    async fn memory_distill(&self, SessionRef { session }: SessionRef) -> Result<Vec<Memory>> {
        self.distill(&self.live_session(&session).await?).await
    }
}

impl Service {
    pub(crate) async fn erase_expired_memories(&self) -> Result<()> {
        let all = self.store().memories(vec!["*".into()]).await?;
        let expired: Vec<_> =
            all.into_iter().filter(|it| after(it.expires, GRACE_DAYS) < Time::now()).map(|it| it.id).collect();
        if expired.is_empty() { Ok(()) } else { self.store().forget(expired).await }
    }
}
