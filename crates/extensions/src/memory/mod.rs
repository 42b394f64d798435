//! Memory: what may be kept, when it is stale, and who gets to see it.

mod distill;
mod expiry;
mod operations;
mod project_scope;
mod save;
mod staleness;
mod tool;

use std::{future::ready, path::Path, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use tiller_agent::{State, ToolProvider, TurnContext, TurnSetup};
use tiller_io::blocking;
use tiller_protocol::{Memory, MemoryStatus, Purpose, Result, Time};
use tiller_sessions::Sessions;
use tiller_store::Store;
use tiller_tools::{Tool, ToolInfo};

use self::{distill::DistillFinished, expiry::EraseExpired, tool::RememberTool};

pub(crate) const TOOLS: &[ToolInfo] = &[RememberTool::INFO];

/// The scope of what is known of the person, in every project.
const USER_SCOPE: &str = "user";
const BOT_SCOPE_PREFIX: &str = "bot:";
/// How a memory's id starts where it stands among the library's paths.
const PATH_PREFIX: &str = "memory:";
/// The most tags that a memory has, and the most files and parents.
const MOST_LINKS: usize = 20;

#[derive(Clone)]
pub struct Memories {
    sessions: Sessions,
}

impl Memories {
    pub(crate) fn new(sessions: &Sessions) -> Self {
        let memories = Self { sessions: sessions.clone() };
        sessions.scheduler().add(EraseExpired(sessions.store().clone()));
        sessions.scheduler().add(DistillFinished(memories.clone()));
        memories
    }

    /// The memories that a model may see: accepted, and not expired.
    pub(crate) async fn active(
        &self,
        workspace: &str,
        folder: &Path,
        own_scope: Option<String>,
    ) -> Result<Vec<Memory>> {
        let mut memories = self.list(workspace, folder, own_scope).await?;
        memories.retain(|memory| memory.status == MemoryStatus::Active && memory.expires > Time::now());
        Ok(memories)
    }

    /// The project's, the person's and those of one more scope, each marked if it is stale in `folder`.
    async fn list(&self, workspace: &str, folder: &Path, extra_scope: Option<String>) -> Result<Vec<Memory>> {
        let store = self.store();
        if !store.has_memories().await? {
            return Ok(Vec::new());
        }
        let mut scopes = vec![project_scope::find(store, workspace).await?, USER_SCOPE.into()];
        scopes.extend(extra_scope);
        let mut memories = store.memories(scopes).await?;
        let folder = folder.to_owned();
        blocking(move || {
            staleness::mark_stale(&mut memories, &folder);
            Ok(memories)
        })
        .await
    }

    fn store(&self) -> &Store {
        self.sessions.store()
    }
}

impl ToolProvider for Memories {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        let scope = own_scope(turn);
        if turn.agent.is_none() || scope.is_some() {
            setup.tools.push(Arc::new(RememberTool { memories: self.clone(), session: turn.session.clone(), scope }));
        }
        ready(Ok(())).boxed()
    }
}

/// The scope of an agent that keeps a memory of its own.
pub(crate) fn own_scope(turn: &TurnContext) -> Option<String> {
    let agent = turn.agent.as_ref().filter(|agent| agent.memory)?;
    let name = match &turn.session.purpose {
        Purpose::Bot { bot, .. } | Purpose::Member { bot, .. } => bot,
        _ => &agent.name,
    };
    Some(format!("{BOT_SCOPE_PREFIX}{name}"))
}

pub(crate) fn is_bot_scope(scope: &str) -> bool {
    scope.starts_with(BOT_SCOPE_PREFIX)
}
