//! The connectors that this process keeps between turns. All who see the same definition share one.
//!
//! Callers see different servers: an editor brings its own, and a session may have trust of its own. So a connector
//! is not dropped because one caller does not want it, but only when its definition is gone or may no longer run.

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tiller_agent::Engine;
use tiller_connectors::mcp::{Connector, StartOptions};
use tiller_protocol::Settings;

use crate::definitions::Server;

pub struct Pool {
    engine: Arc<Engine>,
    members: Mutex<Vec<Member>>,
}

struct Member {
    workspace: String,
    server: Server,
    connector: Arc<Connector>,
    /// A session with trust of its own has used it, so it does not depend on the workspace's trust.
    has_session_trust: bool,
}

/// What one caller sees in a workspace.
pub struct Demand<'a> {
    pub workspace: &'a str,
    /// Every server that anyone could want there, approved or not.
    pub defined: &'a [Server],
    pub wanted: &'a [Server],
    pub trust: WorkspaceTrust,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WorkspaceTrust {
    None,
    /// Every caller has it.
    Shared,
    OfSession,
}

impl Pool {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, members: Mutex::default() }
    }

    /// The wanted connectors that are switched on. It starts none. One that it drops ends with its last user.
    pub async fn acquire(&self, demand: Demand<'_>, settings: &Settings) -> Vec<Arc<Connector>> {
        self.members.lock().retain(|member| member.is_current(&demand, settings));
        let variables = self.engine.variables().await;
        let secrets = self.engine.secrets().await;
        for server in demand.wanted {
            server.entry.learn_secrets(variables, secrets);
        }
        let mut connectors = Vec::new();
        for server in demand.wanted.iter().filter(|server| server.is_on(settings)) {
            let options = self.start_options(demand.workspace.as_ref(), server, settings).await;
            connectors.push(self.get_or_add(&demand, server, options));
        }
        connectors
    }

    /// Drops the person's own connector of this name, in every workspace.
    pub fn remove_own(&self, name: &str) {
        self.members.lock().retain(|member| member.server.name != name || member.server.source.is_workspace());
    }

    /// Stops each connector of this name. It starts afresh with its next call.
    pub async fn restart(&self, name: &str) {
        let named = |member: &Member| (member.server.name == name).then(|| member.connector.clone());
        let connectors: Vec<_> = self.members.lock().iter().filter_map(named).collect();
        join_all(connectors.iter().map(|connector| connector.stop())).await;
    }

    pub async fn stop_all(&self) {
        let members = std::mem::take(&mut *self.members.lock());
        join_all(members.iter().map(|member| member.connector.stop())).await;
    }

    fn get_or_add(&self, demand: &Demand, server: &Server, options: StartOptions) -> Arc<Connector> {
        let has_session_trust = demand.trust == WorkspaceTrust::OfSession;
        let mut members = self.members.lock();
        let known = members.iter_mut().find(|member| member.workspace == demand.workspace && member.server == *server);
        if let Some(member) = known {
            member.has_session_trust |= has_session_trust;
            return member.connector.clone();
        }
        let connector = Arc::new(Connector::new(server.name.clone(), server.entry.clone(), options));
        members.push(Member {
            workspace: demand.workspace.into(),
            server: server.clone(),
            connector: connector.clone(),
            has_session_trust,
        });
        connector
    }

    async fn start_options(&self, workspace: &Path, server: &Server, settings: &Settings) -> StartOptions {
        let home = self.engine.store.home();
        let folder = server.source.folder(workspace);
        StartOptions {
            folder: folder.into(),
            origin: if server.source.is_workspace() { folder.into() } else { home.into() },
            home: home.into(),
            variables: self.engine.variables().await.clone(),
            inherited: self.engine.environment(settings).await,
            secrets: self.engine.secrets().await.clone(),
        }
    }
}

impl Member {
    fn is_current(&self, demand: &Demand, settings: &Settings) -> bool {
        if self.workspace != demand.workspace {
            return true;
        }
        let needs_shared_trust = self.server.source.is_workspace() && !self.has_session_trust;
        let has_lost_trust = needs_shared_trust && demand.trust == WorkspaceTrust::None;
        demand.defined.contains(&self.server) && self.server.is_on(settings) && !has_lost_trust
    }
}
