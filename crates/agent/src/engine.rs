//! What all sessions of a process share, and the boundaries that it gives each.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tiller_git::Checkpoints;
use tiller_protocol::{Mode, Result, Session, Settings};
use tiller_providers::Providers;
use tiller_sandbox::{Layer, Policy};
use tiller_secrets::Secrets;
use tiller_store::Store;
use tiller_tools::{Gatekeeper, Registry};

use crate::environment::Variables;

pub struct Engine {
    pub store: Store,
    pub providers: Providers,
    pub checkpoints: Checkpoints,
    pub tools: Registry,
    pub launch: LaunchOptions,
    /// Others reach it through [`Engine::secrets`], so that it knows every key before it redacts.
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) variables: Variables,
}

/// How this process was started.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LaunchOptions {
    /// From a desktop icon, so without the person's shell profile.
    pub from_desktop: bool,
    /// A container around Tiller was declared to be the boundary.
    pub external_sandbox: bool,
    /// More variables for commands, beside those of `sandbox.pass_env`.
    pub pass_env: Vec<String>,
    /// The jobs that no sandbox of Tiller's confines go on when this process ends.
    pub keep_jobs: bool,
}

impl Engine {
    pub fn new(store: Store, launch: LaunchOptions, tools: Registry) -> Self {
        let secrets = Arc::new(Secrets::new(store.home()));
        Self {
            providers: Providers::new(store.clone(), secrets.clone()),
            checkpoints: Checkpoints::new(store.home()).with_fault_point(tiller_store::fault_point),
            tools,
            variables: Variables::default(),
            store,
            secrets,
            launch,
        }
    }

    /// The boundaries of work in `folder`.
    pub fn policy(&self, settings: &Settings, folder: &Path, mode: Mode) -> Policy {
        let memory_bytes = settings.sandbox.max_megabytes.map(|megabytes| u64::from(megabytes) << 20);
        Policy::of_project(folder, self.store.home())
            .limits(tiller_sandbox::Limits { memory_bytes, processes: settings.sandbox.max_processes.map(u64::from) })
            .read_only(mode == Mode::Plan)
            .writable(&settings.sandbox.writable)
            .secrets(&settings.sandbox.secret_paths)
            .passing(self.passed_variables(settings))
    }

    /// The boundaries of a session's work, within its rights.
    pub fn policy_for(&self, settings: &Settings, session: &Session) -> Policy {
        self.policy(settings, session.folder(), session.mode)
            .only(session.rights.paths.as_deref())
            .host_limit(session.rights.hosts.is_some())
            .outputs(&self.store.outputs().folder_of(&session.id))
    }

    /// The gate for one call of a session, by the rules as they are now.
    pub(crate) async fn gatekeeper(
        &self,
        settings: &Settings,
        session: &Session,
        policy: Arc<Policy>,
    ) -> Result<Gatekeeper> {
        Gatekeeper::for_session(&self.store, self.masker().await, settings, session, policy).await
    }

    /// Where confined commands in `folder` keep what they write outside it.
    pub fn layer(&self, folder: &Path) -> Layer {
        Layer::of(self.store.home(), folder)
    }

    /// Where confined commands keep the build output that is that folder's alone.
    pub fn cache(&self, folder: &Path) -> PathBuf {
        self.layer(folder).workspace_cache(folder)
    }
}
