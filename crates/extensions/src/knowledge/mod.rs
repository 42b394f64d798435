//! A project's knowledge in a turn: its instructions, rules, skills and notes, with the memories that a model may see.
//!
//! What always holds is the turn's [`Preamble`], in the prefix. What comes to matter later is found by [`Retrieval`]
//! before a request, and the model can search and load the rest with its tool.

mod embeddings;
mod operations;
mod preamble;
mod reader;
mod retrieval;
mod session_search;
mod tool;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
pub(crate) use preamble::loadable;
pub use reader::Reader;
use tiller_agent::{Engine, State, ToolProvider, TurnContext, TurnSetup};
use tiller_io::blocking;
use tiller_knowledge::{Location, index::Index};
use tiller_protocol::{Memory, Mode, Result};
use tiller_providers::session_model;
use tiller_sandbox::{Policy, Zone};
use tiller_secrets::Masker;
use tiller_sessions::Sessions;
use tiller_tools::{Tool, ToolInfo};
use tiller_workspace::workspace_path;

use self::{
    preamble::{Preamble, skill_list},
    reader::OpenLibraries,
    retrieval::{Retrieval, Sources},
    tool::KnowledgeTool,
};
use crate::memory::{Memories, own_scope};

pub(crate) const TOOLS: &[ToolInfo] = &[KnowledgeTool::INFO];

/// In tokens, for a model whose window is not known.
const ASSUMED_WINDOW: u32 = 128_000;

/// Clones share their open libraries.
#[derive(Clone)]
pub struct Knowledge {
    sessions: Sessions,
    memories: Memories,
    libraries: Arc<OpenLibraries>,
    session_index: Arc<Mutex<Option<Index>>>,
    /// Held while texts are being embedded.
    embedding: Arc<tokio::sync::Mutex<()>>,
}

impl Knowledge {
    pub(crate) fn new(sessions: Sessions, memories: Memories) -> Self {
        Self { sessions, memories, libraries: Arc::default(), session_index: Arc::default(), embedding: Arc::default() }
    }

    /// For a person, who needs no trust to read a workspace. With `watches`, a large library is watched for changes
    /// instead of being scanned for each use, as it always is in the window.
    pub async fn reader(&self, workspace: &str, watches: bool) -> Result<Reader> {
        let workspace = workspace_path(workspace)?;
        let memories = self.memories.active(&workspace, Path::new(&workspace), None).await?;
        let location = workspace_location(self.sessions.engine(), &workspace, true).await?;
        let mut reader = self.reader_at(location, memories)?;
        reader.watches |= watches;
        Ok(reader)
    }

    fn reader_at(&self, location: Location, memories: Vec<Memory>) -> Result<Reader> {
        Ok(Reader {
            library: self.libraries.slot(&location),
            location,
            cache: self.index_folder(),
            watches: self.sessions.host().attended,
            memories: memories.into(),
            embedding_model: embeddings::model(&*self.sessions.settings()?),
        })
    }

    fn index_folder(&self) -> PathBuf {
        self.sessions.store().home().join("index")
    }

    async fn add_to_turn(&self, turn: &TurnContext, setup: &mut TurnSetup) -> Result<()> {
        let TurnContext { session, agent, .. } = turn;
        if agent.as_ref().is_some_and(|agent| agent.is_module) {
            return Ok(());
        }
        let memories = self.memories.active(&session.workspace, session.folder(), own_scope(turn)).await?;
        let reader = self.reader_at(turn_location(self.sessions.engine(), turn).await, memories)?;
        let listed = agent.as_ref().map(|agent| agent.knowledge.clone()).unwrap_or_default();
        let reading = reader.clone();
        let preamble = blocking(move || Ok(Preamble::read(&reading, &listed))).await?;
        let Preamble { mut given, notices, left_out, path_rules, callables, has_library } = preamble;
        setup.instructions += &std::mem::take(&mut given.text);
        setup.notices.extend(notices);
        setup.left_out.extend(left_out);

        let callables = Arc::new(callables);
        let is_searchable = has_library || !reader.memories.is_empty();
        if is_searchable {
            setup.tools.push(Arc::new(KnowledgeTool { reader: reader.clone(), callables: callables.clone() }));
            if session.rights.allows_tool(KnowledgeTool::INFO.name) {
                setup.instructions += &skill_list(&callables);
            }
        }
        let room = self.room_for_reference(turn, is_searchable);
        let sources = Sources { reader, path_rules, callables, is_searchable };
        setup.hooks.push(Arc::new(Retrieval::new(self.clone(), sources, given, room)));
        Ok(())
    }

    /// How many tokens of notes a turn may be given unasked. The catalog is consulted only if there are notes.
    fn room_for_reference(&self, TurnContext { session, settings, .. }: &TurnContext, is_searchable: bool) -> usize {
        let providers = &self.sessions.engine().providers;
        let window = if is_searchable { providers.window(settings, &session_model(settings, session)) } else { None };
        window.unwrap_or(ASSUMED_WINDOW) as usize * settings.knowledge.share.min(100) as usize / 100
    }
}

impl ToolProvider for Knowledge {
    fn provide<'a>(
        &'a self,
        turn: &'a TurnContext,
        _: &'a State,
        setup: &'a mut TurnSetup,
    ) -> BoxFuture<'a, Result<()>> {
        self.add_to_turn(turn, setup).boxed()
    }
}

/// Where a workspace's knowledge lies, outside any turn.
pub(crate) async fn workspace_location(engine: &Engine, workspace: &str, is_trusted: bool) -> Result<Location> {
    let policy = engine.policy(&*engine.store.settings().get()?, workspace.as_ref(), Mode::Plan);
    Ok(location(Arc::new(policy), engine.masker().await, is_trusted))
}

pub(crate) async fn turn_location(engine: &Engine, turn: &TurnContext) -> Location {
    location(turn.tool_context.policy.clone(), engine.masker().await, turn.is_trusted)
}

fn location(policy: Arc<Policy>, masker: Masker, is_trusted: bool) -> Location {
    Location {
        workspace: policy.workspace().into(),
        checkout: policy.checkout().into(),
        home: std::env::home_dir(),
        is_secret: Arc::new(move |path| policy.access(path).zone == Zone::Secret),
        masker,
        is_trusted,
    }
}
