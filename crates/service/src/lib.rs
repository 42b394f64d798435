//! The operations, implemented once, and their HTTP face.
//!
//! The window, the page and the command line each hold a [`Service`] and add nothing but a way to
//! reach it.

mod chat;
mod connectors;
mod doctor;
mod handlers;
pub mod http;
mod key_file;
mod logging;
mod operations;
mod transition;

use std::{path::Path, sync::Arc};

pub use chat::{ChatMessage, Chatter};
use serde_json::Value;
use tiller_agent::{Engine, ToolProvider};
pub use tiller_agent::{Finished, LaunchOptions, Limits, OnAsk, TurnOptions};
use tiller_automation::Automation;
pub use tiller_automation::preview_schedule;
use tiller_extensions::{Extensions, Reader};
use tiller_protocol::{
    Caller, Error, Guarded, ModelChoice, ModuleRun, NotifyStatus, Result, RunModule, SandboxStatus, Settings,
};
pub use tiller_providers::parse_choice;
use tiller_sessions::{
    Agents, Attempts, Features, Goals, History, Inbox, Jobs, Reviews, Rewinds, Sessions, Turns, WorktreeRemover,
    messages,
};
pub use tiller_sessions::{
    Assignment, HeadlessRun as Run, Signals, Update as Heard,
    agents::{definition::Policy, read_agent},
};
use tiller_store::Store;
pub use tiller_store::default_home;
use tiller_tools::Registry;
use tiller_workspace::{Folders, Layers, Rules, Storage, UndoableChanges, Workspaces, WorktreeManager};
pub use tiller_workspace::{expand_home, workspace_path};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

/// The program that holds the service.
#[derive(Clone, Default)]
pub struct Host {
    pub setting: LaunchOptions,
    /// A person is watching, and it runs until they end it: the window or a server.
    pub attended: bool,
    /// The defaults of new sessions.
    pub workspace: Option<String>,
    pub model: Option<ModelChoice>,
    pub trust: bool,
}

#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    host: Host,
    sessions: Sessions,
    agents: Agents,
    attempts: Attempts,
    changes: UndoableChanges,
    folders: Folders,
    goals: Goals,
    history: History,
    inbox: Inbox,
    jobs: Jobs,
    layers: Layers,
    storage: Storage,
    reviews: Reviews,
    rewinds: Rewinds,
    rules: Rules,
    turns: Turns,
    worktree_remover: WorktreeRemover,
    worktrees: WorktreeManager,

    automation: Automation,

    extensions: Extensions,

    chats: chat::Chats,
    sandbox: OnceCell<SandboxStatus>,
}

/// Every tool of Tiller's.
pub fn tool_registry() -> Registry {
    let mut registry = Registry::built_in();
    tiller_extensions::register_tools(&mut registry);
    tiller_automation::register_tools(&mut registry);
    registry
}

impl Service {
    /// Call it inside a Tokio runtime.
    pub fn open(home: &Path, host: Host) -> Result<Self> {
        tiller_providers::load_catalog_ahead();
        let engine = Arc::new(Engine::new(Store::open(home)?, host.setting.clone(), tool_registry()));
        logging::start(engine.store.home(), engine.log_masker());
        engine.checkpoints.recover();
        if let Some(repaired) = engine.store.repaired() {
            tracing::warn!("{repaired}");
        }
        let workspaces = Workspaces::new(engine.clone(), host.workspace.as_deref().filter(|_| host.trust));
        let defaults = tiller_sessions::Host {
            attended: host.attended,
            workspace: host.workspace.clone(),
            model: host.model.clone(),
        };
        let sessions = Sessions::new(engine.clone(), workspaces.clone(), defaults);
        let extensions = Extensions::new(&sessions);
        let service = Self(Arc::new(Shared {
            host,
            agents: sessions.agents(),
            attempts: Attempts { sessions: sessions.clone() },
            changes: UndoableChanges { workspaces: workspaces.clone() },
            folders: Folders { workspaces: workspaces.clone() },
            goals: Goals::new(sessions.clone()),
            history: History { sessions: sessions.clone() },
            inbox: Inbox { sessions: sessions.clone() },
            jobs: Jobs { sessions: sessions.clone() },
            storage: Storage::new(engine.store.clone(), engine.checkpoints.clone()),
            layers: Layers { home: engine.store.home().into() },
            reviews: Reviews { sessions: sessions.clone() },
            rewinds: Rewinds { sessions: sessions.clone() },
            rules: Rules { workspaces: workspaces.clone() },
            turns: Turns { sessions: sessions.clone() },
            worktree_remover: WorktreeRemover { sessions: sessions.clone() },
            worktrees: WorktreeManager { workspaces },
            sessions: sessions.clone(),

            automation: Automation::new(&sessions, extensions.knowledge.clone()),
            extensions,

            chats: chat::Chats::default(),
            sandbox: OnceCell::new(),
        }));
        let Shared { extensions, automation, .. } = &*service.0;
        let mut tool_providers: Vec<Arc<dyn ToolProvider>> = vec![Arc::new(sessions.checkouts())];
        tool_providers.extend(extensions.tool_providers());
        tool_providers.extend(automation.tool_providers());
        sessions.install(Features {
            tool_providers,
            agent_providers: vec![automation.agent_provider(), extensions.agent_provider()],
            supervisor: Some(Arc::new(automation.supervisor.clone())),
        });
        if service.0.host.attended {
            sessions.scheduler().start();
        }
        Ok(service)
    }

    /// Runs an operation to its end, even if the caller goes away. A panic costs only this call.
    ///
    /// It is no `async fn`, so that the operations are compiled here once, and not in each program again.
    #[inline(never)]
    pub fn call(&self, operation: String, input: Value) -> impl Future<Output = Result<Value>> + use<> {
        let service = Guarded(self.clone());
        let running = tokio::spawn(async move {
            let output = tiller_protocol::dispatch(&service, &operation, input).await;
            output.inspect_err(|error| tracing::info!(operation, code = ?error.code, "refused"))
        });
        let fault = || Error::internal("Tiller hit a fault of its own. Its log, in TILLER_HOME/logs, has the details.");
        async move { running.await.map_err(|_| fault())? }
    }

    /// Whether a turn is under way in this process.
    pub fn is_working(&self) -> bool {
        self.sessions().tasks().is_busy()
    }

    pub fn signals(&self) -> Signals {
        self.sessions().signals()
    }

    /// Waits for the turns that this process started.
    pub async fn settle(&self) {
        self.sessions().tasks().wait_until_idle().await;
    }

    /// Lets those turns end by themselves, and then shuts down.
    pub async fn finish(&self) {
        self.settle().await;
        self.shut_down().await;
    }

    /// Stops what runs, before the process ends. What waits for a person stays in the inbox.
    pub async fn shut_down(&self) {
        self.sessions().shut_down().await;
        self.0.extensions.shut_down().await;
    }

    pub async fn reader(&self, workspace: &str, watches: bool) -> Result<Reader> {
        self.0.extensions.knowledge.reader(workspace, watches).await
    }

    pub async fn embed(&self, reader: &Reader, query: &str) -> Result<usize> {
        self.0.extensions.knowledge.embed(reader, query).await
    }

    pub async fn run_module(&self, request: RunModule, quit: CancellationToken) -> Result<ModuleRun> {
        self.0.extensions.modules.run(request, quit).await
    }

    /// Works on the boards until only a person can help.
    pub async fn work_until_idle(&self) -> Result<()> {
        self.0.automation.work_until_idle().await
    }

    pub async fn notify_once(&self) -> Result<NotifyStatus> {
        self.0.automation.notifications.deliver_once().await
    }

    pub async fn notify_watch(&self, quit: CancellationToken) -> Result<()> {
        self.0.automation.notifications.watch(quit).await
    }

    pub async fn notify_stop(&self) -> Result<()> {
        self.0.automation.notifications.stop_watcher().await
    }

    pub fn store(&self) -> &Store {
        self.sessions().store()
    }

    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.sessions().settings()
    }

    fn sessions(&self) -> &Sessions {
        &self.0.sessions
    }

    fn engine(&self) -> &Arc<Engine> {
        self.sessions().engine()
    }
}

impl Caller for Service {
    fn check_person(&self) -> Result<()> {
        self.engine().check_person()
    }
}
