//! Builds the engine and its features, and hands each operation to the feature that implements it.
//!
//! The window, the page and the command line each hold a [`Service`] and add nothing but a way to reach it. No feature
//! holds it, so none can call another through it. The only operations that are implemented here are about Tiller
//! itself: its health, its settings, its models and their use.

mod app;
mod doctor;
mod features;
mod key_file;
mod logging;
mod models;
mod usage;

use std::{path::Path, sync::Arc};

use serde_json::Value;
use tiller_agent::Engine;
pub use tiller_agent::{Finished, LaunchOptions, Limits, OnAsk, TurnOptions};
pub use tiller_automation::preview_schedule;
use tiller_extensions::{McpConnectors, Reader};
use tiller_protocol::{
    Caller, Error, Event, Guarded, ModelChoice, ModuleRun, NotifyStatus, Result, RunModule, Settings, Text, text,
};
pub use tiller_providers::parse_choice;
use tiller_remote::Link;
use tiller_sessions::Sessions;
pub use tiller_sessions::{
    HeadlessRun, Host, Signals, Update,
    agents::{definition::Policy, read_agent},
};
use tiller_store::Store;
pub use tiller_store::default_home;
use tiller_tools::Registry;
pub use tiller_tools::parse_pdf_if_asked;
use tiller_workspace::Workspaces;
pub use tiller_workspace::{expand_home, workspace_path};
use tokio_util::sync::CancellationToken;

use crate::features::Features;

/// Clones are cheap. For typed operations, wrap one in [`Guarded`].
#[derive(Clone)]
pub struct Service(Arc<Features>);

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
        tiller_sandbox::allow_more_descriptors();
        tiller_providers::load_catalog_ahead();
        let engine = Arc::new(Engine::new(Store::open(home)?, host.launch.clone(), tool_registry()));
        logging::start(engine.store.home(), engine.log_masker());
        engine.checkpoints.recover();
        if let Some(repaired) = engine.store.repaired() {
            tracing::warn!("{repaired}");
        }
        let workspaces = Workspaces::new(engine.clone(), host.workspace.as_deref().filter(|_| host.trust));
        let sessions = Sessions::new(engine, workspaces, host);
        let features = Features::build(&sessions);
        if sessions.host().attended {
            sessions.scheduler().start();
        }
        Ok(Self(Arc::new(features)))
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
        async move { running.await.map_err(|_| Error::internal(text!("internal-fault")))? }
    }

    pub fn signals(&self) -> Signals {
        self.0.sessions.signals()
    }

    /// What `settings/get` gives, for code that cannot wait.
    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.0.sessions.settings()
    }

    /// What was done about a damaged database as the service opened.
    pub fn repair_notice(&self) -> Option<Text> {
        self.0.sessions.store().repaired().cloned()
    }

    /// Whether a turn is under way in this process.
    pub fn is_working(&self) -> bool {
        self.0.sessions.tasks().is_busy()
    }

    /// Waits for the turns that this process started.
    pub async fn wait_until_idle(&self) {
        self.0.sessions.tasks().wait_until_idle().await;
    }

    /// Lets those turns end by themselves, and then shuts down.
    pub async fn finish(&self) {
        self.wait_until_idle().await;
        self.shut_down().await;
    }

    /// Stops what runs, before the process ends. What waits for a person stays in the inbox.
    pub async fn shut_down(&self) {
        self.0.remotes.shut_down().await;
        self.0.sessions.shut_down().await;
        self.0.extensions.shut_down().await;
        self.0.sessions.engine().finish_refreshes().await;
    }
}

/// What a command does in its own process, in the foreground. These are no operations, since they stream, take a
/// token that cancels them, or read the caller's files.
impl Service {
    /// `show` is given each event as it is logged.
    pub async fn run(&self, run: HeadlessRun, quit: CancellationToken, show: impl FnMut(&Event)) -> Result<Finished> {
        Box::pin(run.execute(&self.0.sessions, quit, show)).await
    }

    /// A link to a remote's engine, which is opened for this caller as `host` says.
    pub fn open_link(&self, remote: &str, host: Host) -> Result<Link> {
        self.0.remotes.open_link(remote, host)
    }

    /// Takes the keys from a file, and deletes it.
    pub fn consume_key_file(&self, path: &Path, model: Option<&ModelChoice>) -> Result<()> {
        key_file::consume(self.0.sessions.engine(), path, model)
    }

    pub async fn run_module(&self, request: RunModule, quit: CancellationToken) -> Result<ModuleRun> {
        self.0.extensions.modules.run(request, quit).await
    }

    pub async fn reader(&self, workspace: &str, watches: bool) -> Result<Reader> {
        self.0.extensions.knowledge.reader(workspace, watches).await
    }

    pub async fn embed(&self, reader: &Reader, query: &str) -> Result<usize> {
        self.0.extensions.knowledge.embed(reader, query).await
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
}

/// For `tiller-servers`, whose protocols follow a run as it streams. The binaries do not call these.
impl Service {
    pub fn sessions(&self) -> &Sessions {
        &self.0.sessions
    }

    pub fn mcp_connectors(&self) -> &McpConnectors {
        &self.0.extensions.mcp
    }
}

impl Caller for Service {
    fn check_person(&self) -> Result<()> {
        self.0.sessions.engine().check_person()
    }
}
