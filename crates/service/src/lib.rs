//! The operations, implemented once, and their HTTP face.
//!
//! The window, the page and the command line each hold a [`Service`] and add nothing but a way to
//! reach it.

mod agents;
mod bots;
mod chat;
mod children;
mod chore;
mod commit;
mod connectors;
mod doctor;
mod editor;
mod exchange;
mod goals;
mod headless;
mod history;
pub mod http;
mod key_file;
mod kit;
mod knowledge;
mod logging;
mod memory;
mod messages;
mod modules;
mod operations;
mod overview;
mod scripts;
mod served_ports;
mod settings;
mod signals;
mod tasks;
mod terminal;
mod triggers;
mod turns;
mod unattended;
mod undo;
mod upkeep;
mod user_file;
mod worktrees;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

pub use agents::{Assignment, read_agent};
pub use chat::{ChatMessage, Chatter};
pub use exchange::Heard;
pub use headless::Run;
pub use kit::tool_registry;
use parking_lot::Mutex;
use serde_json::Value;
pub use signals::Signals;
use tiller_agent::Engine;
pub use tiller_agent::{Finished, LaunchOptions, Limits, OnAsk, TurnOptions};
pub use tiller_orchestration::definition::Policy;
use tiller_protocol::{Caller, Error, Guarded, Mode, ModelChoice, Result, SandboxStatus, SessionId, Settings, Signal};
pub use tiller_providers::parse_choice;
use tiller_store::Store;
pub use tiller_store::default_home;
use tokio::sync::{OnceCell, broadcast};
use tokio_util::task::TaskTracker;
pub use triggers::preview as preview_schedule;
pub use user_file::expand_home;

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
    engine: Arc<Engine>,
    host: Host,
    open: Mutex<HashMap<SessionId, Arc<turns::Open>>>,
    turns: TaskTracker,
    /// The process is ending, so it takes up no more work.
    closing: AtomicBool,
    routines: Arc<tokio::sync::Semaphore>,
    terminals: terminal::Terminals,
    hub: connectors::Hub,
    chats: chat::Chats,
    shelves: knowledge::Shelves,
    signals: broadcast::Sender<Signal>,
    sandbox: OnceCell<SandboxStatus>,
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
        let service = Self(Arc::new(Shared {
            engine,
            host,
            open: Mutex::default(),
            turns: TaskTracker::new(),
            closing: Default::default(),
            routines: tokio::sync::Semaphore::new(unattended::ROUTINES_AT_ONCE).into(),
            terminals: Mutex::default(),
            hub: connectors::Hub::default(),
            chats: chat::Chats::default(),
            shelves: knowledge::Shelves::default(),
            signals: broadcast::Sender::new(signals::BACKLOG),
            sandbox: OnceCell::new(),
        }));
        if service.0.host.attended {
            tokio::spawn(service.clone().signal_changes());
            tokio::spawn(service.clone().keep_house());
            tokio::spawn(service.clone().attend());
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
        !self.0.turns.is_empty()
    }

    /// A workspace, and each folder above it up to the root of its checkout. All of them can define things for it.
    fn enclosing(&self, workspace: impl AsRef<Path>) -> Vec<PathBuf> {
        let policy = self.engine().policy(&self.settings().unwrap_or_default(), workspace.as_ref(), Mode::Plan);
        policy.workspace().ancestors().take_while(|it| it.starts_with(policy.checkout())).map(PathBuf::from).collect()
    }

    pub fn store(&self) -> &Store {
        &self.0.engine.store
    }

    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.store().settings().get()
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    /// That of a new session which names none.
    fn usual_model(&self) -> ModelChoice {
        self.0.host.model.clone().unwrap_or_default()
    }

    /// For text that is kept outside a log, which a model will see.
    async fn without_secrets(&self, text: &str) -> Result<String> {
        let masker = self.engine().masker().await;
        masker.learn_message(text);
        Ok(masker.mask(text).into_owned())
    }
}

impl Caller for Service {
    fn check_person(&self) -> Result<()> {
        self.engine().check_person()
    }
}

/// A folder's canonical path, which is its id as a workspace.
pub fn workspace_path(folder: impl AsRef<Path>) -> Result<String> {
    let folder = folder.as_ref();
    let refuse = |why: &str| Error::bad_input(format!("{} {why}. Choose another folder.", folder.display()));
    let path = dunce::canonicalize(expand_home(folder)).map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => refuse("does not exist"),
        _ => refuse(&format!("cannot be opened: {cause}")),
    })?;
    if !path.is_dir() {
        return Err(refuse("is not a folder"));
    }
    path.into_os_string().into_string().map_err(|_| refuse("has a name that is not UTF-8"))
}

/// Runs work that blocks, off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
