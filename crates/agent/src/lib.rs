//! The loop: project the context, call the model, run the tools.
//!
//! All that a turn knows is a [`State`], a fold over the session's log. It acts by appending events
//! and folding them in, so going on after a crash is the same code as going on after a step. It does
//! not know which client is watching.

mod budget;
mod command_gate;
mod compact;
mod consult;
mod goal_state;
mod instructions;
mod journal;
mod knowledge_state;
mod masking;
mod past;
mod recover;
mod runtime;
pub mod schema;
mod setup;
mod state;
mod turn;

use std::{path::Path, sync::Arc};

pub use budget::{Limits, Used};
pub use consult::Consultation;
pub use goal_state::GoalState;
pub use knowledge_state::KnowledgeState;
use parking_lot::Mutex;
pub use runtime::SessionRuntime;
pub use setup::{PendingCall, ToolProvider, TurnContext, TurnHook, TurnSetup};
pub use state::State;
use tiller_git::Checkpoints;
use tiller_protocol::{Event, EventBody, Mode, ModelChoice, Result, Session, SessionId, Settings};
use tiller_providers::Providers;
use tiller_sandbox::{Environment, Layer, Policy, git::TOKEN_VARIABLES};
use tiller_secrets::{Masker, Secrets};
use tiller_store::Store;
use tiller_tools::Registry;
use tokio::sync::OnceCell;
pub use turn::{Finished, OnAsk, Turn, TurnOptions};

/// Marks an agent's commands with the home that they belong to.
const AGENT_OF: &str = "TILLER_AGENT_OF";
/// Tiller's own variables that hold a secret.
const OWN_KEYS: &[&str] = &["TILLER_API_KEY", "TILLER_TOKEN", "TILLER_CHAT_TOKEN"];

/// What all sessions of a process share.
pub struct Engine {
    pub store: Store,
    pub providers: Providers,
    pub checkpoints: Checkpoints,
    pub tools: Registry,
    pub launch: LaunchOptions,
    secrets: Arc<Secrets>,
    environment: OnceCell<Environment>,
    /// The settings whose keys `secrets` has been told of.
    keys_known_for: Mutex<Option<Arc<Settings>>>,
}

/// How this process was started.
#[derive(Clone, Default)]
pub struct LaunchOptions {
    /// From a desktop icon, so without the person's shell profile.
    pub from_desktop: bool,
    /// A container around Tiller was declared to be the boundary.
    pub external_sandbox: bool,
    /// More variables for commands, beside those of `sandbox.pass_env`.
    pub pass_env: Vec<String>,
}

impl Engine {
    pub fn new(store: Store, launch: LaunchOptions, tools: Registry) -> Self {
        let secrets = Arc::new(Secrets::new(store.home()));
        Self {
            providers: Providers::new(store.clone(), secrets.clone()),
            checkpoints: Checkpoints::new(store.home()).with_fault_point(tiller_store::fault_point),
            keys_known_for: Mutex::default(),
            tools,
            environment: OnceCell::new(),
            store,
            secrets,
            launch,
        }
    }

    /// The way into the log for all that may hold text from outside.
    pub async fn log(&self, session: &SessionId, bodies: Vec<EventBody>) -> Result<Vec<Event>> {
        let masker = self.masker_for(session).await?;
        self.store.append(session, bodies.into_iter().map(|body| self.redacted(&masker, body)).collect()).await
    }

    /// An event as it may be logged: with secrets masked in its text, and Tiller's own keys nowhere in it.
    pub fn redacted(&self, masker: &Masker, mut body: EventBody) -> EventBody {
        masking::mask_event(masker, &mut body);
        let Ok(json) = serde_json::to_string(&body) else { return body };
        if self.secrets.redact(&json) == json {
            return body;
        }
        let mut value = serde_json::json!(body);
        self.secrets.redact_strings(&mut value);
        serde_json::from_value(value).unwrap_or(body)
    }

    /// The person's whole environment, keys included.
    pub async fn variables(&self) -> &Environment {
        let read = || async {
            if self.launch.from_desktop { Environment::from_login_shell().await } else { Environment::inherited() }
        };
        self.environment.get_or_init(read).await
    }

    /// What a child process inherits: no variable that holds a key, under whatever name.
    pub async fn environment(&self, settings: &Settings) -> Environment {
        self.environment_beside(settings, None).await
    }

    /// The same where `model` is in use, whose provider the settings need not name.
    async fn environment_beside(&self, settings: &Settings, model: Option<&ModelChoice>) -> Environment {
        let whole = self.variables().await;
        let mut names = withheld_keys(settings, model);
        names.extend(OWN_KEYS.iter().map(|name| name.to_string()));
        let keys: Vec<_> = names.iter().filter_map(|name| whole.get(name)).map(str::trim).collect();
        // A credential that the person passes is redacted like a key, but it stays.
        let passed = self.passed(settings).filter(|name| tiller_sandbox::is_credential(name));
        let mut passed: Vec<_> = passed.filter_map(|name| whole.get(name)).map(str::trim).collect();
        // So does a forge's token, under any name that keeps it out of the sandbox.
        let mut tokens: Vec<_> = TOKEN_VARIABLES.iter().filter_map(|name| whole.get(name)).map(str::trim).collect();
        let is_key =
            |value: &str| keys.iter().any(|key| !key.is_empty() && (key.contains(value) || value.contains(key)));
        passed.retain(|value| !is_key(value) && !is_word(value));
        tokens.retain(|value| !is_key(value) && !is_word(value));
        keys.iter().chain(&passed).chain(&tokens).for_each(|secret| self.secrets.learn(secret));
        let holds_secret = |text: &str| self.secrets.redact(text) != text;
        let rest = |name: &str, value: &str| {
            let staying = passed.iter().chain(tokens.iter().filter(|_| tiller_sandbox::is_credential(name)));
            staying.fold(value.to_owned(), |rest, staying| rest.replace(staying, ""))
        };
        let copies = whole.iter().filter(|(name, value)| holds_secret(value) && holds_secret(&rest(name, value)));
        names.extend(copies.map(|(name, _)| name.to_owned()));
        whole.clone().withholding(names)
    }

    fn passed<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a String> {
        settings.sandbox.pass_env.iter().chain(&self.launch.pass_env)
    }

    /// The same for an agent's commands, which are marked as such.
    async fn agents_environment(&self, settings: &Settings, session: &Session) -> Environment {
        self.environment_beside(settings, Some(&session.model))
            .await
            .with(AGENT_OF, self.store.home().to_string_lossy())
    }

    /// For another vendor's agent, which needs its own provider's key, and none of Tiller's.
    pub async fn external_environment(&self) -> Environment {
        let whole = self.variables().await.clone();
        whole.without(OWN_KEYS.iter().copied()).with(AGENT_OF, self.store.home().to_string_lossy())
    }

    /// Refuses a `tiller` that one of this home's agents started. The sandbox hides the home from a confined
    /// command anyway; this turns away an unconfined one that does not go out of its way to deceive.
    pub fn check_person(&self) -> Result<()> {
        match std::env::var_os(AGENT_OF).is_some_and(|home| self.store.home() == home) {
            true => {
                Err(tiller_protocol::Error::conflict("Only a person can decide this, and an agent ran this command."))
            }
            false => Ok(()),
        }
    }

    /// The keychain, and what redacts Tiller's own keys. It knows each key that the settings find in the environment.
    pub async fn secrets(&self) -> &Arc<Secrets> {
        let settings = self.store.settings().get().unwrap_or_default();
        let is_known = self.keys_known_for.lock().as_ref().is_some_and(|known| Arc::ptr_eq(known, &settings));
        if !is_known {
            self.environment(&settings).await;
            *self.keys_known_for.lock() = Some(settings);
        }
        &self.secrets
    }

    /// Keeps a key for as long as this process lives. It wins over the environment and the keychain.
    pub fn lend_key(&self, name: &str, key: &str) {
        self.secrets.lend(name, key);
    }

    /// For Tiller's own log file, which cannot wait. It hides each key from the moment that anything has read it.
    pub fn log_masker(&self) -> Masker {
        Masker::new(self.secrets.clone())
    }

    /// The boundaries of work in `folder`.
    pub fn policy(&self, settings: &Settings, folder: &Path, mode: Mode) -> Policy {
        let memory_bytes = settings.sandbox.max_megabytes.map(|megabytes| u64::from(megabytes) << 20);
        Policy::of_project(folder, self.store.home())
            .limits(tiller_sandbox::Limits { memory_bytes, processes: settings.sandbox.max_processes.map(u64::from) })
            .read_only(mode == Mode::Plan)
            .writable(&settings.sandbox.writable)
            .secrets(&settings.sandbox.secret_paths)
            .passing(self.passed(settings))
    }

    /// The same for a session, within its rights.
    pub fn policy_for(&self, settings: &Settings, session: &Session) -> Policy {
        self.policy(settings, session.folder(), session.mode).only(session.rights.paths.as_deref())
    }

    /// Where confined commands in `folder` keep what they write outside it.
    pub fn layer(&self, folder: &Path) -> Layer {
        Layer::of(self.store.home(), folder)
    }

    /// Where they keep the build output that is that folder's alone.
    pub fn cache(&self, folder: &Path) -> std::path::PathBuf {
        self.layer(folder).workspace_cache(folder)
    }
}

/// The variables that hold a provider's key. A forge's token is one only if a provider in use takes it.
pub fn withheld_keys(settings: &Settings, model: Option<&ModelChoice>) -> Vec<String> {
    let in_use = tiller_providers::key_variables_in_use(settings, model);
    let mut names = tiller_providers::key_variables(settings);
    names.retain(|name| !TOKEN_VARIABLES.contains(&name.as_str()) || in_use.contains(name));
    names
}

/// A password such as `postgres` stands in code too, which its redaction would garble.
fn is_word(value: &str) -> bool {
    value.len() < 16 && value.bytes().all(|letter| letter.is_ascii_alphabetic())
}
