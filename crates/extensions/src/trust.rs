//! What trusting a workspace would load, and giving or taking back that trust.

use std::sync::Arc;

use tiller_agent::Engine;
use tiller_io::blocking;
use tiller_knowledge::{Location, instructions};
use tiller_protocol::{
    Loadable, LoadableKind, Result, TrustOperations, TrustWorkspace, Unapproved, Workspace, WorkspaceRef,
};
use tiller_sessions::{Sessions, agents};
use tiller_workspace::Workspaces;

use crate::{
    definitions::{Approvals, WORKSPACE_HOOKS, WORKSPACE_SERVERS},
    knowledge,
};

/// Beside its knowledge, all by which a folder could steer an agent or start a program.
const LOADABLE: &[(LoadableKind, &[&str])] = &[
    (LoadableKind::Skills, &[".agents/skills"]),
    (LoadableKind::Agents, agents::FOLDERS),
    (LoadableKind::Servers, &[WORKSPACE_SERVERS]),
    (LoadableKind::Hooks, &[WORKSPACE_HOOKS, tiller_git::SETUP_SCRIPT]),
];

pub struct Trust {
    engine: Arc<Engine>,
    workspaces: Workspaces,
    approvals: Approvals,
}

impl Trust {
    pub(crate) fn new(sessions: &Sessions, approvals: Approvals) -> Self {
        Self { engine: sessions.engine().clone(), workspaces: sessions.workspaces().clone(), approvals }
    }
}

impl TrustOperations for Trust {
    async fn workspace_inspect(&self, WorkspaceRef { workspace }: WorkspaceRef) -> Result<Vec<Loadable>> {
        let workspace = self.workspaces.project(workspace)?;
        let location = knowledge::workspace_location(&self.engine, &workspace, true).await?;
        let mut loadable = blocking(move || Ok(loadable_files(&location))).await?;
        let (servers, hooks) = self.approvals.defined_by(&workspace).await?;
        loadable.extend(servers.iter().map(|server| loadable_program(LoadableKind::Servers, server)));
        loadable.extend(hooks.iter().map(|hook| loadable_program(LoadableKind::Hooks, hook)));
        Ok(loadable)
    }

    /// Trust covers the servers and hooks as they are when it is given.
    async fn workspace_trust(&self, TrustWorkspace { workspace, trusted }: TrustWorkspace) -> Result<Workspace> {
        let workspace = self.workspaces.project(workspace)?;
        let fingerprints = if trusted { self.approvals.present_fingerprints(&workspace).await? } else { Vec::new() };
        self.approvals.replace(&workspace, fingerprints).await?;
        self.engine.store.trust_workspace(&workspace, trusted).await?;
        self.engine.store.workspace(&workspace).await
    }
}

fn loadable_files(location: &Location) -> Vec<Loadable> {
    let mut files = knowledge::loadable(location);
    let nested = instructions::nested(location).into_iter();
    files.extend(nested.map(|path| Loadable { kind: LoadableKind::Instructions, path }));
    for &(kind, paths) in LOADABLE {
        files.extend(location.find(paths).map(|path| Loadable { kind, path }));
    }
    files
}

fn loadable_program(kind: LoadableKind, Unapproved { file, name, target, .. }: &Unapproved) -> Loadable {
    Loadable { kind, path: format!("{file}, {name}: {target}") }
}
