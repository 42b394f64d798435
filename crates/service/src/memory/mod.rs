//! Memory: what may be kept, when it is stale, and who gets to see it.

mod distill;
mod operations;
mod project;
mod tool;

use std::{collections::HashMap, path::Path};

use jiff::SignedDuration;
use tiller_agent::TurnContext;
use tiller_knowledge::{looks_secret, one_line, version};
use tiller_protocol::{
    Error, Memory, MemoryDraft, MemoryFile, MemoryId, MemoryKind, MemoryParent, MemorySource, MemoryStatus, Purpose,
    Result, Time,
};
pub(crate) use tool::{REMEMBER, Remember};

use crate::{Service, blocking};

const PERSON: &str = "user";
const LONGEST_CONTENT: usize = 5_000;
const LONGEST_TITLE: usize = 120;
const MOST_LINKS: usize = 20;
const LARGEST_HASHED: u64 = 16 << 20;

/// Where a record is made, and by whom.
struct Origin<'a> {
    workspace: &'a str,
    /// Where its files are: the workspace, or a worktree of it.
    folder: &'a Path,
    source: MemorySource,
    /// In place of the project's.
    scope: Option<String>,
}

/// The scope of an agent that keeps a memory of its own.
pub(crate) fn own_scope(turn_context: &TurnContext) -> Option<String> {
    let agent = turn_context.agent.as_ref().filter(|agent| agent.memory)?;
    match &turn_context.session.purpose {
        Purpose::Bot { bot, .. } | Purpose::Member { bot, .. } => Some(format!("bot:{bot}")),
        _ => Some(format!("bot:{}", agent.name)),
    }
}

impl Service {
    /// Those that are active and have not expired.
    pub(crate) async fn memories_to_give(
        &self,
        workspace: &str,
        folder: &Path,
        own: Option<String>,
    ) -> Result<Vec<Memory>> {
        let mut memories = self.memories(workspace, folder, own).await?;
        memories.retain(|memory| memory.status == MemoryStatus::Active && memory.expires > Time::now());
        Ok(memories)
    }

    /// The project's, the person's and those of one more scope, each marked if it is stale.
    async fn memories(&self, workspace: &str, folder: &Path, more: Option<String>) -> Result<Vec<Memory>> {
        if !self.store().has_memories().await? {
            return Ok(Vec::new());
        }
        let scopes = [self.project_scope(workspace, false).await?, PERSON.into()].into_iter().chain(more).collect();
        let (mut memories, folder) = (self.store().memories(scopes).await?, folder.to_owned());
        blocking(move || {
            mark_stale(&mut memories, &folder);
            Ok(memories)
        })
        .await
    }

    /// Makes a record, or the next revision of `old`.
    async fn remember(&self, origin: Origin<'_>, draft: MemoryDraft, old: Option<Memory>) -> Result<Memory> {
        self.check_draft(&draft).await?;
        let MemoryDraft { kind, title, content, tags, files, parents, days } = draft;
        let scope = match origin.scope.or_else(|| Some(old.as_ref()?.scope.clone()).filter(|it| it.starts_with("bot:")))
        {
            Some(own) => own,
            None if kind == MemoryKind::User => PERSON.into(),
            None => self.project_scope(origin.workspace, true).await?,
        };
        let content = content.trim().replace("\r\n", "\n");
        let is_twin = |it: &Memory| {
            old.is_none() && it.content == content && it.status != MemoryStatus::Deprecated && it.expires > Time::now()
        };
        let twin = self.store().memories(vec![scope.clone()]).await?.into_iter().find(is_twin);
        // A bot's record of its own work is no inference, and nobody is there to accept it between runs.
        let is_own_work = scope.starts_with("bot:") && matches!(kind, MemoryKind::Task | MemoryKind::Episodic);
        let status = if origin.source == MemorySource::UserStated || is_own_work {
            MemoryStatus::Active
        } else {
            MemoryStatus::Candidate
        };
        let old = match twin {
            Some(twin) if twin.status == status || twin.status == MemoryStatus::Active => return Ok(twin),
            twin => old.or(twin),
        };
        let now = Time::now();
        let memory = Memory {
            id: old.as_ref().map_or_else(MemoryId::random, |old| old.id.clone()),
            revision: old.as_ref().map_or(1, |old| old.revision + 1),
            title: one_line(
                if title.trim().is_empty() { content.lines().next().unwrap_or_default() } else { &title },
                LONGEST_TITLE,
            ),
            files: files.iter().map(|path| linked_file(origin.folder, path)).collect::<Result<_>>()?,
            parents: self.parents(parents).await?,
            created: old.as_ref().map_or(now, |old| old.created),
            updated: now,
            expires: after(now, days.unwrap_or(kind.default_days())),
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

    async fn check_draft(
        &self,
        MemoryDraft { title, content, tags, files, parents, days, .. }: &MemoryDraft,
    ) -> Result<()> {
        let all = format!("{title}\n{content}\n{}", tags.join("\n"));
        let why = if content.trim().is_empty() || content.chars().count() > LONGEST_CONTENT {
            format!("A memory holds 1 to {LONGEST_CONTENT} characters. Put a longer text into a note in .agents/.")
        } else if days.is_some_and(|days| !(1..=365).contains(&days)) {
            "A memory lasts 1 to 365 days. It can be renewed.".into()
        } else if [tags.len(), files.len(), parents.len()].iter().any(|count| *count > MOST_LINKS)
            || all.len() > 5 * LONGEST_CONTENT
        {
            format!("A memory has at most {MOST_LINKS} short tags, and as many files and parents.")
        } else if looks_secret(&all) || self.engine().masker().await.mask(&all) != all {
            "This looks like it holds a secret, so it was not kept. Say where the secret is stored, not what it is."
                .into()
        } else {
            return Ok(());
        };
        Err(Error::bad_input(why))
    }

    async fn parents(&self, ids: Vec<MemoryId>) -> Result<Vec<MemoryParent>> {
        let mut parents = Vec::new();
        for id in ids {
            let parent = self.store().memory(&id.as_str().trim_start_matches("memory:").to_owned().into()).await?;
            parents.push(MemoryParent { hash: version(&parent.content), id: parent.id });
        }
        Ok(parents)
    }
}

fn after(time: Time, days: u32) -> Time {
    Time(time.0.checked_add(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(time.0))
}

fn linked_file(folder: &Path, path: &str) -> Result<MemoryFile> {
    let inside =
        || Some(dunce::canonicalize(folder.join(path)).ok()?.strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"));
    let file = inside().and_then(|path| Some(MemoryFile { hash: hash(&folder.join(&path))?, path }));
    file.ok_or_else(|| Error::bad_input(format!("{path} is no file of the workspace, or is over 16 MB. Link another.")))
}

/// Line ends do not count, since they differ between checkouts.
fn hash(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|facts| facts.is_file() && facts.len() <= LARGEST_HASHED)?;
    let mut bytes = std::fs::read(file).ok()?;
    bytes.retain(|byte| *byte != b'\r');
    Some(version(bytes))
}

fn mark_stale(memories: &mut [Memory], folder: &Path) {
    let mut hashes = HashMap::new();
    for memory in memories.iter_mut() {
        let mut files = memory.files.iter();
        let changed = files.find(|it| {
            hashes.entry(it.path.clone()).or_insert_with(|| hash(&folder.join(&it.path))).as_ref() != Some(&it.hash)
        });
        memory.stale = changed.map(|file| format!("{} has changed", file.path).into());
    }
    let places: HashMap<_, _> = memories.iter().enumerate().map(|(place, it)| (it.id.clone(), place)).collect();
    let doubt = |memories: &[Memory], parent: &MemoryParent| {
        let now = &memories[*places.get(&parent.id)?];
        let is_retired = now.status == MemoryStatus::Deprecated || now.expires <= Time::now() || now.stale.is_some();
        (is_retired || version(&now.content) != parent.hash)
            .then(|| format!("“{}”, which it derives from, has changed or is stale", now.title))
    };
    let next = |memories: &[Memory]| {
        let mut sound = memories.iter().enumerate().filter(|(_, memory)| memory.stale.is_none());
        sound.find_map(|(place, memory)| {
            Some((place, memory.parents.iter().find_map(|parent| doubt(memories, parent))?))
        })
    };
    while let Some((place, why)) = next(memories) {
        memories[place].stale = Some(why.into());
    }
}
