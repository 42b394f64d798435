//! A session's life: it is created, sent messages, run, stopped, answered, followed, recovered and shut down here.
//!
//! Only this crate takes and gives up a session's ownership. [`Sessions::claim`] takes it, and [`Sessions::run`] is the
//! one driver round the loop, for a person's turn, a headless run, a child and unwatched work alike. Background work
//! belongs to [`Tasks`], so that one cancellation ends it all, and whatever waits for a change or a time is a
//! [`ScheduledJob`] of the [`Scheduler`].
//!
//! It knows no feature. What adds tools to a turn, offers agents or supervises sessions is handed in with
//! [`Sessions::install`].

pub mod agents;
mod attempts;
mod checkouts;
mod children;
mod claim;
mod drafts;
mod goals;
mod headless;
mod history;
mod inbox;
mod jobs;
mod latest;
mod manage;
pub mod messages;
mod model_reviews;
mod open;
mod outputs;
mod plans;
mod proofs;
mod reviews;
mod rewind;
mod run;
mod scheduler;
mod served_ports;
mod side_questions;
mod signals;
mod tasks;
mod terminals;
mod turns;
mod upkeep;

use std::sync::{Arc, OnceLock};

pub use agents::{Agents, Assignment};
pub use attempts::Attempts;
pub use checkouts::{Checkouts, WorktreeRemover, entering_events};
pub use children::{ChildCall, ChildTask, Children};
pub use claim::Claim;
use futures_util::future::BoxFuture;
pub use goals::{Goals, goal_events};
pub use headless::HeadlessRun;
pub use history::{
    History,
    markdown::{fenced, render as transcript_markdown},
};
pub use inbox::Inbox;
pub use jobs::Jobs;
pub use model_reviews::ModelReviews;
pub use plans::Plans;
pub use proofs::Proofs;
pub use reviews::Reviews;
pub use rewind::Rewinds;
pub use run::{Run, Update};
pub use scheduler::{NextRun, ScheduledJob, Scheduler, now};
use serde::{Deserialize, Serialize};
pub use signals::Signals;
pub use tasks::Tasks;
pub use terminals::Terminals;
use tiller_agent::{Engine, LaunchOptions, ToolProvider};
use tiller_protocol::{InboxItem, ModelChoice, Result, SessionId, Settings, Signal};
use tiller_store::Store;
use tiller_workspace::Workspaces;
pub use turns::Turns;

use crate::{agents::AgentProvider, open::OpenSessions, signals::Broadcaster};

/// The program that holds the engine.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Host {
    pub launch: LaunchOptions,
    /// A person is watching, and the process runs until they end it: the window or a server.
    pub attended: bool,
    /// The workspace of a new session that names none.
    pub workspace: Option<String>,
    /// The model of a new session that names none.
    pub model: Option<ModelChoice>,
    /// Whether `workspace` is trusted for as long as the program runs.
    pub trust: bool,
    /// The person is at another machine, so a port that is opened on this one would serve only its other users.
    pub is_remote: bool,
}

/// What the crates above add to every session.
#[derive(Default)]
pub struct Plugins {
    /// In the order in which their instructions and tools reach the model.
    pub tool_providers: Vec<Arc<dyn ToolProvider>>,
    pub agent_providers: Vec<Arc<dyn AgentProvider>>,
    pub supervisor: Option<Arc<dyn Supervisor>>,
    pub proposals: Option<Arc<dyn ProposalHandler>>,
}

pub trait ProposalHandler: Send + Sync {
    /// Makes what an inbox item proposes and answers the item, in one transaction.
    fn accept(&self, item: InboxItem) -> BoxFuture<'_, Result<()>>;
}

/// Decides when the sessions of unwatched work run.
pub trait Supervisor: Send + Sync {
    /// Goes on with a session whose request was answered. `false` if the session is not one that it supervises.
    fn resume<'a>(&'a self, session: &'a SessionId) -> BoxFuture<'a, Result<bool>>;
}

/// All the sessions of one home, as one process sees them. Clones are cheap.
#[derive(Clone)]
pub struct Sessions(Arc<Shared>);

struct Shared {
    engine: Arc<Engine>,
    workspaces: Workspaces,
    host: Host,
    /// Plugins hold `Sessions` themselves, so they can only be added once it exists.
    plugins: OnceLock<Plugins>,
    open: OpenSessions,
    terminals: Terminals,
    broadcaster: Broadcaster,
    tasks: Tasks,
    scheduler: Scheduler,
}

impl Sessions {
    /// Call it inside a Tokio runtime.
    pub fn new(engine: Arc<Engine>, workspaces: Workspaces, host: Host) -> Self {
        let tasks = Tasks::new(tokio::runtime::Handle::current());
        let sessions = Self(Arc::new(Shared {
            plugins: OnceLock::new(),
            open: OpenSessions::new(engine.clone()),
            terminals: Terminals::new(engine.clone()),
            broadcaster: Broadcaster::new(engine.store.clone(), tasks.clone()),
            scheduler: Scheduler::new(engine.store.clone(), tasks.clone()),
            engine,
            workspaces,
            host,
            tasks,
        }));
        upkeep::schedule(&sessions);
        sessions
    }

    /// Call it once, before any session runs.
    pub fn install(&self, plugins: Plugins) {
        let is_first = self.0.plugins.set(plugins).is_ok();
        assert!(is_first, "plugins are installed once, before they are used");
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    pub fn store(&self) -> &Store {
        &self.0.engine.store
    }

    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.store().settings().get()
    }

    pub fn workspaces(&self) -> &Workspaces {
        &self.0.workspaces
    }

    pub fn host(&self) -> &Host {
        &self.0.host
    }

    pub fn tasks(&self) -> &Tasks {
        &self.0.tasks
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub fn terminals(&self) -> &Terminals {
        &self.0.terminals
    }

    pub fn agents(&self) -> Agents {
        Agents::new(self.clone())
    }

    pub fn checkouts(&self) -> Checkouts {
        Checkouts::new(self.store().clone(), self.workspaces().clone())
    }

    /// What changes from now on, for a client.
    pub fn signals(&self) -> Signals {
        self.0.broadcaster.subscribe()
    }

    /// Tells clients of something that is in no store.
    pub fn announce(&self, signal: Signal) {
        self.0.broadcaster.announce(signal);
    }

    /// Stops all that runs, before the process ends. What waits for a person stays in the inbox.
    pub async fn shut_down(&self) {
        self.0.terminals.close_all();
        self.0.tasks.shut_down().await;
        self.0.open.close_all().await;
    }

    fn plugins(&self) -> &Plugins {
        self.0.plugins.get_or_init(Plugins::default)
    }
}
