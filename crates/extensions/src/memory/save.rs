//! Checks a draft, and keeps it as a memory.

use std::path::Path;

use tiller_io::blocking;
use tiller_knowledge::{looks_secret, one_line, version};
use tiller_protocol::{
    Error, Memory, MemoryDraft, MemoryFile, MemoryId, MemoryKind, MemoryParent, MemorySource, MemoryStatus, Result,
    Time, text,
};

use super::{
    MOST_LINKS, Memories, PATH_PREFIX, USER_SCOPE, expiry::days_after, is_bot_scope, project_scope,
    staleness::link_file,
};

const LONGEST_CONTENT: usize = 5_000;
const LONGEST_TITLE: usize = 120;

/// Where a memory is made, and by whom.
pub struct Origin<'a> {
    pub workspace: &'a str,
    /// Where its files are: the workspace, or a worktree of it.
    pub folder: &'a Path,
    pub source: MemorySource,
    /// In place of the project's.
    pub scope: Option<String>,
}

impl Memories {
    /// Makes a memory, or the next revision of `old`.
    pub(super) async fn save(&self, origin: Origin<'_>, draft: MemoryDraft, old: Option<Memory>) -> Result<Memory> {
        self.check_draft(&draft).await?;
        let MemoryDraft { kind, title, content, tags, files, parents, days } = draft;
        let content = content.trim().replace("\r\n", "\n");
        let old_bot_scope = old.as_ref().map(|old| old.scope.clone()).filter(|scope| is_bot_scope(scope));
        let scope = match origin.scope.or(old_bot_scope) {
            Some(own) => own,
            None if kind == MemoryKind::User => USER_SCOPE.into(),
            None => project_scope::renew(self.store(), origin.workspace).await?,
        };
        // A bot's record of its own work is no inference, and nobody is there to accept it between runs.
        let is_own_work = is_bot_scope(&scope) && matches!(kind, MemoryKind::Task | MemoryKind::Episodic);
        let is_accepted = origin.source == MemorySource::UserStated || is_own_work;
        let status = if is_accepted { MemoryStatus::Active } else { MemoryStatus::Candidate };
        let old = match old {
            Some(old) => Some(old),
            None => match self.duplicate(&scope, &content).await? {
                // The candidate is accepted by its next revision.
                Some(duplicate) if is_accepted && duplicate.status == MemoryStatus::Candidate => Some(duplicate),
                Some(duplicate) => return Ok(duplicate),
                None => None,
            },
        };
        let title = if title.trim().is_empty() { content.lines().next().unwrap_or_default() } else { &title };
        let now = Time::now();
        let memory = Memory {
            id: old.as_ref().map_or_else(MemoryId::random, |old| old.id.clone()),
            revision: old.as_ref().map_or(1, |old| old.revision + 1),
            title: one_line(title, LONGEST_TITLE),
            files: link_files(origin.folder, files).await?,
            parents: self.link_parents(parents).await?,
            created: old.as_ref().map_or(now, |old| old.created),
            updated: now,
            expires: days_after(now, days.unwrap_or(kind.default_days())),
            source: origin.source,
            stale: None,
            scope,
            kind,
            status,
            content,
            tags,
        };
        self.store().save_memory(memory).await
    }

    async fn check_draft(&self, draft: &MemoryDraft) -> Result<()> {
        let MemoryDraft { title, content, tags, files, parents, days, .. } = draft;
        let whole = format!("{title}\n{content}\n{}", tags.join("\n"));
        let most_links = tags.len().max(files.len()).max(parents.len());
        let why = if content.trim().is_empty() || content.chars().count() > LONGEST_CONTENT {
            text!("memory-length", longest_content = LONGEST_CONTENT)
        } else if days.is_some_and(|days| !(1..=365).contains(&days)) {
            text!("memory-lifetime")
        } else if most_links > MOST_LINKS || whole.len() > 5 * LONGEST_CONTENT {
            text!("memory-too-many-links", most_links = MOST_LINKS)
        } else if looks_secret(&whole) || self.sessions.engine().masker().await.mask(&whole) != whole {
            text!("memory-holds-secret")
        } else {
            return Ok(());
        };
        Err(Error::bad_input(why))
    }

    /// A memory of this scope that says the same, and is neither deprecated nor expired.
    async fn duplicate(&self, scope: &str, content: &str) -> Result<Option<Memory>> {
        let holds = |memory: &Memory| memory.status != MemoryStatus::Deprecated && memory.expires > Time::now();
        let memories = self.store().memories(vec![scope.into()]).await?;
        Ok(memories.into_iter().find(|memory| memory.content == content && holds(memory)))
    }

    /// A model may give a parent's path in place of its id.
    async fn link_parents(&self, ids: Vec<MemoryId>) -> Result<Vec<MemoryParent>> {
        let mut parents = Vec::new();
        for id in ids {
            let id = MemoryId::from(id.as_str().trim_start_matches(PATH_PREFIX).to_owned());
            let parent = self.store().memory(&id).await?;
            parents.push(MemoryParent { hash: version(&parent.content), id: parent.id });
        }
        Ok(parents)
    }
}

async fn link_files(folder: &Path, paths: Vec<String>) -> Result<Vec<MemoryFile>> {
    let folder = folder.to_owned();
    blocking(move || paths.iter().map(|path| link_file(&folder, path)).collect()).await
}
